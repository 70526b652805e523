"""Loading meshes and orienting them as Mitsuba does, where the shading normal says which side is the front."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.formats.mesh_parts import part_of
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.serialized import read_serialized
from hittable.formats.obj.meshes import read_obj_geometry, read_obj_parts
from hittable.formats.ply.geometry import read_ply
from hittable.geometry.mesh.mesh import Mesh

_SEGMENTS = 256
# Each face of the cube: its normal, and the directions in which Mitsuba's u and v grow.
_CUBE = np.array(
    [
        [(0, -1, 0), (0, 0, 1), (1, 0, 0)],
        [(0, 1, 0), (-1, 0, 0), (0, 0, -1)],
        [(1, 0, 0), (0, 1, 0), (0, 0, -1)],
        [(0, 0, 1), (0, 1, 0), (1, 0, 0)],
        [(-1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
    ],
    float,
)


class Surface(NamedTuple):
    """An oriented mesh. `flipped` says that its v is 1 minus Mitsuba's."""

    mesh: Mesh
    flipped: bool


class Meshes:
    """Reads each file once, and makes each variation on it once."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, str, int, str, bool], tuple[Mesh, bool]] = {}
        self._parts: dict[tuple[str, bool], dict[str, Mesh]] = {}
        self._made: dict[tuple[Any, ...], Surface] = {}

    def surface(self, node: Node, is_mirrored: bool, has_normal_map: bool, part: Mesh | None = None) -> Surface:
        """Return the oriented mesh of the whole shape, or of one of its `parts`."""
        given = _CUBE_MESH if node.type == "cube" else part
        mesh, is_flat = self._file(node) if given is None else (given, False)
        is_flat = node.boolean("face_normals", is_flat)
        flipped = node.boolean("flip_tex_coords", node.type == "obj") and mesh.uvs is not None
        # Normals that Mitsuba works out for itself follow the winding after the transform, which a mirror turns.
        is_computed = is_flat or (mesh.normals is None and node.type != "cube")
        inverted = node.boolean("flip_normals") != (is_mirrored and is_computed)
        key = id(mesh), is_flat, flipped, inverted, has_normal_map, has_normal_map and is_mirrored
        if key not in self._made:
            with node.element.error_context():
                surface = Surface(_oriented(mesh, is_flat or node.type == "cube", inverted), flipped)
                self._made[key] = _right_handed(surface, is_mirrored) if has_normal_map else surface
        return self._made[key]

    def parts(self, node: Node, with_materials: bool = False) -> dict[str, Mesh]:
        """Read an OBJ's meshes, by the names of their materials."""
        if (key := (os.path.realpath(path := node.file()), with_materials)) not in self._parts:
            self._parts[key] = node.element.call(read_obj_parts, path, with_materials)
        return self._parts[key]

    def _file(self, node: Node) -> tuple[Mesh, bool]:
        path, index = node.file(), node.integer("shape_index", 0) if node.type == "serialized" else 0
        linear_kinds = _linear_kinds(node) if node.type == "ply" else ""
        if (key := (node.type, os.path.realpath(path), index, linear_kinds, node.is_old)) not in self._read:
            with node.element.error_context():
                if node.type == "serialized":
                    self._read[key] = read_serialized(path, index, node.is_old)
                    return self._read[key]
                mesh = read_obj_geometry(path) if node.type == "obj" else read_ply(path, linear_kinds)
            if not isinstance(mesh, Mesh):
                raise node.element.error(f"{path}: it has no faces")
            self._read[key] = part_of(mesh, slice(None), None), False  # face colours would hide the BSDF
        return self._read[key]


def _linear_kinds(node: Node) -> str:
    """Return the dtype kinds of linear PLY colours. Mitsuba 3 decodes none; we keep integers sRGB, or they glare."""
    if not node.boolean("srgb", True):
        return "fiu"
    return "" if node.is_old else "f"


@functools.cache
def tessellated(kind: str, inverted: bool) -> Mesh:
    """Tessellate Mitsuba's unit sphere, cylinder or disk, with its texture coordinates."""
    rows = {"sphere": _SEGMENTS // 2, "cylinder": 1, "disk": 32}[kind]
    along, around = (grid.ravel() for grid in np.mgrid[0 : 1 : (rows + 1) * 1j, 0 : 1 : (_SEGMENTS + 1) * 1j])
    angle = 2 * np.pi * (around % 1.0)  # so that the seam closes exactly
    ring, up = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle]), np.array([0.0, 0.0, 1.0])
    t = along[:, None]
    places: dict[str, Callable[[], tuple[NDArray[Any], NDArray[Any]]]] = {
        "sphere": lambda: (np.sin(np.pi * np.minimum(t, 1 - t)) * ring + np.cos(np.pi * t) * up,) * 2,
        "cylinder": lambda: (ring + t * up, ring),
        "disk": lambda: (t * ring, 0 * ring + up),
    }
    vertices, normals = places[kind]()
    first = (np.arange(rows)[:, None] * (_SEGMENTS + 1) + np.arange(_SEGMENTS)).reshape(-1, 1, 1)
    faces = (first + np.array([(0, 1, _SEGMENTS + 2), (0, _SEGMENTS + 2, _SEGMENTS + 1)])).reshape(-1, 3)
    uvs = np.column_stack([along, around] if kind == "disk" else [around, along])
    return _oriented(Mesh(vertices, faces, normals, uvs), False, inverted)


def _oriented(mesh: Mesh, is_flat: bool, inverted: bool) -> Mesh:
    turned = np.full(len(mesh.faces), inverted)
    normals: Any = None if is_flat else "smooth"
    if mesh.normals is not None and not is_flat:
        a, b, c = (mesh.vertices[corner].astype(np.float64) for corner in mesh.faces.T)
        shading = sum(mesh.normals[corner].astype(np.float64) for corner in mesh.faces.T)
        turned ^= np.einsum("ij,ij->i", np.cross(b - a, c - a), shading) < 0
        normals = -mesh.normals if inverted else mesh.normals
    if normals is mesh.normals and not turned.any():
        return mesh
    faces = np.where(turned[:, None], mesh.faces[:, [0, 2, 1]], mesh.faces)
    return Mesh(mesh.vertices, faces, normals, mesh.uvs, colors=mesh.colors)


def _right_handed(surface: Surface, is_mirrored: bool) -> Surface:
    """Flip v if needed so that it grows along normal x tangent, where green points in Mitsuba's normal maps."""
    mesh = surface.mesh
    if mesh.uvs is None:
        return surface
    a, b, c = (mesh.uvs[corner].astype(np.float64) for corner in mesh.faces.T)
    (ub, vb), (uc, vc) = (b - a).T, (c - a).T
    if ((ub * vc - uc * vb).sum() < 0) == is_mirrored:
        return surface
    turned = Mesh(mesh.vertices, mesh.faces, mesh.normals, mesh.uvs * (1, -1) + (0, 1), colors=mesh.colors)
    return Surface(turned, not surface.flipped)


def _cube() -> Mesh:
    uvs = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
    vertices = _CUBE[:, :1] + (2 * uvs - 1) @ _CUBE[:, 1:]
    faces = 4 * np.arange(6)[:, None, None] + np.array([(0, 1, 2), (3, 0, 2)])
    return Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), uvs=np.tile(uvs, (6, 1)))


_CUBE_MESH = _cube()
