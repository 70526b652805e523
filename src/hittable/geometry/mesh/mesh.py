"""Triangles that share their vertices."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.immutable import Immutable
from hittable.fields.wording import call
from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Boundary, Interior, Intervals, intervals_between, t_error_of
from hittable.geometry.keywords import checked_material, checked_name
from hittable.geometry.mesh.arrays import (
    MESH_WIDTHS,
    checked_attribute,
    checked_faces,
    checked_normals,
    checked_vertices,
)
from hittable.geometry.mesh.closure import is_closed
from hittable.geometry.mesh.deformation import later_arrays
from hittable.geometry.mesh.from_trimesh import trimesh_arguments
from hittable.geometry.mesh.pieces import piece_sides
from hittable.geometry.mesh.watertight import Crossing, crossed_from, crossings
from hittable.geometry.mesh.winding import OpenSurface
from hittable.geometry.shapes.slabs import box_interval
from hittable.geometry.support import EMPTY, Bounds, Leaf
from hittable.geometry.surface import surface_hit
from hittable.geometry.transform import Matrix
from hittable.kernel import Hit, Ray, Vec3, cross
from hittable.materials.material import Material


class Mesh(Hittable, Immutable):
    """Triangles that share vertices. No ray slips between two that share an edge; one of no area is never hit.

    A mesh is a solid, which holds the points that it winds round. It may have holes and flipped faces, as scans do,
    but one that is mostly open, such as a sheet, has no inside.

    The arrays are copied, and are read-only from then on.

    vertices: (V, 3) positions, kept as float64 unless they come as float32.
    faces: (F, 3) vertex numbers, anticlockwise as seen from outside.
    normals: (V, 3) for smooth shading, "smooth" to have them computed, or None for flat faces.
    uvs, uvs2: (V, 2) texture coordinates. Without `uvs`, a face's vertices are at (0, 0), (1, 0) and (0, 1).
    tangents: (V, 4) as in glTF: the direction of growing u, then 1 or -1 for the side that the bitangent is on.
    colors: (V, 3) linear RGB, which a material reads as `hit.color`.
    alphas: (V,) or (V, 1), from 0 to 1, which a material reads as `hit.alpha`.
    material, color: a single one, or one with a row for each face.

    A point is inside where its generalised winding number is above a half, so the mesh may pass through itself or be
    inside out. A flipped face counts as its neighbours do, and a hole stays a hole in the image. A box without its lid
    is a solid, but a bowl is not. Vertices are matched by position, to 2^-36 of the mesh's size, so split normals, uv
    seams and STL's separate triangles do no harm.

    With smooth normals, grazing rays start from the curved surface that the normals suggest, so a coarse mesh has a
    smooth shadow terminator. Where an interpolated normal faces away from the ray, the geometric one is used.
    """

    vertices: NDArray[Any]
    faces: NDArray[np.int32]
    normals: NDArray[np.float32] | None
    uvs: NDArray[np.float32] | None
    uvs2: NDArray[np.float32] | None
    tangents: NDArray[np.float32] | None
    colors: NDArray[np.float32] | None
    alphas: NDArray[np.float32] | None
    _later_vertices: NDArray[Any] | None = None
    _later_normals: NDArray[np.float32] | None = None

    def __init__(
        self,
        vertices: Any,
        faces: Any,
        normals: Any = None,
        uvs: Any = None,
        uvs2: Any = None,
        tangents: Any = None,
        colors: Any = None,
        alphas: Any = None,
        *,
        material: Material | None = None,
        color: Any = None,
        name: str | None = None,
    ) -> None:
        vertices = checked_vertices(vertices)
        faces = checked_faces(faces, len(vertices))
        attributes = {"uvs": uvs, "uvs2": uvs2, "tangents": tangents, "colors": colors, "alphas": alphas}
        self._set_up(vertices, faces, normals, material, color, name, **attributes)

    @classmethod
    def _adopting(cls, vertices: NDArray[Any], faces: NDArray[Any], **others: Any) -> Self:
        """Makes a mesh from arrays that a file reader has checked. It takes them over without copying."""
        mesh = object.__new__(cls)
        vertices = np.ascontiguousarray(vertices, np.float32 if vertices.dtype.char == "f" else np.float64)
        faces = np.ascontiguousarray(faces, np.int32)
        vertices.flags.writeable = faces.flags.writeable = False
        mesh._set_up(vertices, faces, **others)
        return mesh

    def _set_up(
        self,
        vertices: NDArray[Any],
        faces: NDArray[np.int32],
        normals: Any = None,
        material: Material | None = None,
        color: Any = None,
        name: str | None = None,
        **attributes: Any,
    ) -> None:
        self.__dict__.update(vertices=vertices, faces=faces, normals=checked_normals(normals, vertices, faces))
        for key in ("uvs", "uvs2", "tangents", "colors", "alphas"):
            self.__dict__[key] = checked_attribute(key, attributes.get(key), len(vertices))
        self.__dict__.update(
            material=checked_material("Mesh", material, color, len(faces), "faces"),
            name=checked_name("Mesh", name),
        )

    @classmethod
    def from_trimesh(
        cls,
        mesh: Any,
        normals: Any = None,
        *,
        material: Material | None = None,
        color: Any = None,
        name: str | None = None,
    ) -> Self:
        """A copy of a `trimesh.Trimesh`, with its UVs, and its vertex colours, face colours or colour texture.

        normals: as for the constructor, so faces are flat unless it is "smooth" or `mesh.vertex_normals`.
        material, color: replace its own material.
        """
        arguments = trimesh_arguments(mesh, with_material=material is None and color is None)
        return cls(**{"material": material, **arguments}, normals=normals, color=color, name=name)

    def bounds(self) -> Bounds:
        return self._bounds

    def with_material(self, material: Material) -> Hittable:
        if getattr(material, "_rows", None) is None:
            return super().with_material(material)  # an instance, which shares this mesh's BVH
        return self._with(material=checked_material("Mesh", material, None, len(self.faces), "faces"))

    def moving(self, to: Any = None, *, vertices: Any = None, normals: Any = None) -> Hittable:
        """Returns it in motion: as a whole by `to`, as any hittable moves, or deforming, or both.

        vertices: (V, 3) positions at time 1, to which each vertex moves in a straight line.
        normals: (V, 3) at time 1. Without them, the mesh's normals turn with its faces.

        A mesh that has holes cannot both deform and be cut by CSG or a plane.
        """
        if vertices is None and (to is None or normals is not None):
            raise InvalidValueError(f"moving: give {'to or vertices' if normals is None else 'vertices with normals'}")
        mesh = self if vertices is None else self._with(**later_arrays(self, vertices, normals))
        return mesh if to is None else Hittable.moving(mesh, to)

    def _with(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def _swept_bounds(self) -> NDArray[np.float64]:
        """Returns the low and high corner, as two rows, of all that it passes through while it deforms."""
        later = np.empty((0, 3)) if self._later_vertices is None else self._later_vertices[self.faces.ravel()]
        low, high = self._bounds
        return np.array(
            [np.minimum(later.min(0, initial=np.inf), low), np.maximum(later.max(0, initial=-np.inf), high)]
        )

    @property
    def _has_vertex_colors(self) -> bool:
        return self.colors is not None

    @cached_property
    def _used_vertices(self) -> NDArray[Any]:
        used = np.zeros(len(self.vertices), dtype=bool)
        used[self.faces] = True
        return self.vertices if used.all() else self.vertices[used]

    @cached_property
    def _piece_sides(self) -> NDArray[np.float32]:
        return piece_sides(self.vertices, self.faces)

    @cached_property
    def _bounds(self) -> Bounds:
        if not len(self.faces):
            return EMPTY
        columns = self._used_vertices.T
        return Vec3(*(float(column.min()) for column in columns)), Vec3(*(float(column.max()) for column in columns))

    @cached_property
    def _is_closed(self) -> bool:
        low, high = self._bounds
        return not len(self.faces) or is_closed(self.vertices, self.faces, max(high - low))

    @cached_property
    def _open_surface(self) -> OpenSurface | None:
        """What gives its winding numbers, if it is a solid though it is not closed."""
        low, high = self._bounds
        return None if self._is_closed else OpenSurface.around_solid(self.vertices, self.faces, max(high - low))

    def _solid_complaint(self) -> str | None:
        return None if self._is_closed or self._open_surface else "is mostly open, so it has no inside"

    def _support(self, direction: Vec3) -> float:
        return float((self._used_vertices @ np.array(direction)).max())

    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        yield self, matrix

    def _describe(self) -> str:
        return call(type(self).__name__, [(name, getattr(self, name)) for name in (*MESH_WIDTHS, "material", "name")])

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        for crossing in crossings(self.vertices, self.faces, ray):
            if t_min < crossing.t < t_max:
                return self._hit_at(crossing, ray)
        return None

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        # Vertices that came as float32 lie in another solid's face only to float32's precision.
        coarseness = 2.0**24 if self.vertices.dtype == np.float32 else 1.0
        boundaries = []
        for crossing in crossings(self.vertices, self.faces, ray):
            if crossing.t > start:
                hit, corners = self._hit_at(crossing, ray), self.vertices[self.faces[crossing.face]]
                magnitude = coarseness * math.hypot(*abs(corners).max(axis=0))
                t_error = crossing.t_error + t_error_of(ray, hit.t, hit.geometric_normal, magnitude)
                boundaries.append(Boundary(hit, t_error))
        if self._open_surface:
            boundaries += self._openings(self._open_surface, ray, start, [each.hit.t for each in boundaries])
            boundaries.sort(key=lambda each: each.hit.t)
        return intervals_between(boundaries, self._contains, ray, start, bounded=True)

    def _openings(self, surface: OpenSurface, ray: Ray, start: float, crossed: list[float]) -> Iterator[Boundary]:
        """Yields the boundaries at which a ray enters or leaves by a hole, given the t of each face that it crosses."""
        low, high = self._bounds
        margin = 0.01 * max(high - low)  # a hole may lie in a side of the box
        enter, leave = box_interval(low - margin, high + margin, ray)
        owner: dict[str, Any] = {"shape": self, "material": self.material and self.material._row(0), "primitive": 0}
        for t in surface.openings(ray, [max(enter, start), *crossed, leave]) if max(enter, start) < leave else ():
            yield Boundary(
                surface_hit(ray, t, ray.direction, uv=(0.0, 0.0), uv2=(0.0, 0.0), **owner), 0.0, is_hole=True
            )

    def _interior_at(self, point: Vec3) -> Interior | None:
        low, high = self._bounds
        if min(*(point - low), *(high - point)) < 0 or self._solid_complaint():
            return None
        surface = self._open_surface
        turns, face = surface.winding_number(point) if surface else crossed_from(self.vertices, self.faces, point)[:2]
        return Interior(self, self.material and self.material._row(face), face, point) if abs(turns) > 0.5 else None

    def _hit_at(self, crossing: Crossing, ray: Ray) -> Hit:
        t, face, weights, _ = crossing
        corners = self.faces[face]

        def blend(attribute: NDArray[np.float32]) -> Any:
            return (weights @ attribute[corners]).tolist()

        a, b, c = (Vec3(*vertex) for vertex in self.vertices[corners].tolist())
        uv = tuple(weights[1:].tolist() if self.uvs is None else blend(self.uvs))
        if self.tangents is None:
            tangent, handedness = self._face_tangent(corners, b - a, c - a)
        else:
            x, y, z, handedness = blend(self.tangents)
            tangent = Vec3(x, y, z)
        return surface_hit(
            ray,
            t,
            cross(b - a, c - a),
            shading=None if self.normals is None else Vec3(*blend(self.normals)),
            tangent=tangent,
            handedness=-1.0 if handedness < 0 else 1.0,
            uv=uv,
            uv2=uv if self.uvs2 is None else tuple(blend(self.uvs2)),
            color=Vec3(1.0, 1.0, 1.0) if self.colors is None else Vec3(*blend(self.colors)),
            alpha=1.0 if self.alphas is None else _exact_blend(self.alphas[corners, 0], weights),
            shape=self,
            material=self.material and self.material._row(face),
            primitive=face,
        )

    def _face_tangent(self, corners: NDArray[np.int32], edge_b: Vec3, edge_c: Vec3) -> tuple[Vec3, float]:
        """The direction of growing u on a face, and a number that is negative where the texture is mirrored."""
        if self.uvs is not None:
            uvs = self.uvs[corners].astype(np.float64)
            (ub, vb), (uc, vc) = (uvs[1:] - uvs[0]).tolist()
            if determinant := ub * vc - uc * vb:
                return (vc * edge_b - vb * edge_c) / determinant, determinant
        return edge_b, 1.0


def _exact_blend(values: NDArray[np.float32], weights: NDArray[Any]) -> float:
    """Blends three numbers so that equal ones give exactly their value, and a threshold there does not speckle."""
    return float(values[0] + weights[1:] @ (values[1:] - values[0]))
