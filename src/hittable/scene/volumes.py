"""Separating a world into its surfaces and the solids that volumes fill."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.ray_origins import origin_bounds
from hittable.errors import InvalidValueError
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.cut_materials import CutMaterials
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.overlap import placed_half_spaces
from hittable.geometry.csg.polyhedron import HalfSpaces
from hittable.geometry.csg.union import Union
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.mesh.pieces import inside_out_faces
from hittable.geometry.motion import Motions
from hittable.geometry.moving import Moving
from hittable.geometry.nesting import check_expansion, recursing
from hittable.geometry.shapes.box import Box
from hittable.geometry.support import BOX_DIRECTIONS
from hittable.geometry.transform import IDENTITY, Matrix, inverse
from hittable.materials.material import Material
from hittable.materials.volume import Volume
from hittable.textures.texture import Texture

Corners = NDArray[np.float64]
"""A low and a high corner, as two rows."""

MOST_VOLUMES = 2**18
_UNCLIPPED = np.empty((0, 4))
_REACH = 100.0
"""What is unbounded is filled to this many times the size of what is not."""


class FilledSolid(NamedTuple):
    """A solid with its volume. `frame` leads from the coordinates of the volume's textures, in which `box` bounds it.

    holder: the material that has the volume `inside`, or None if the solid has no surface.
    planes: the half-spaces that it is clipped to. They are kept apart, since one cap cannot close parts that overlap.
    motions: those of its textures, in their coordinates.
    """

    solid: Hittable
    volume: Volume
    holder: Material | None
    frame: Matrix
    box: Corners
    planes: HalfSpaces = _UNCLIPPED
    motions: Motions = ()

    def keeps(self, point: Any) -> bool:
        return bool((self.planes @ (*point, 1.0) <= 0.0).all())


class Separated(NamedTuple):
    """A hittable without its volumes, or None if that leaves nothing; and those volumes."""

    surfaces: Hittable | None
    solids: list[FilledSolid]


def holders_in(material: Material) -> Iterator[Any]:
    """Yield a material and those in its fields, if they have a volume inside."""
    for name, part in material._parts().items():
        yield from [material] if name == "inside" and isinstance(part, Volume) else holders_in(part)


def is_textured(volume: Volume) -> bool:
    return any(isinstance(value, Texture) for value in vars(volume).values())


def separated(world: Hittable) -> tuple[Hittable, list[FilledSolid]]:
    """Return a world's surfaces and its filled solids. An `inside` needs a solid only if it has textures."""
    materials = {id(node.material): node.material for node in world._with_descendants() if node.material is not None}
    if not any(map(_volumes_of, materials.values())):
        return world, []
    with recursing("the scene's volumes are", check_expansion(world)):
        surfaces, solids = _Separator().of(world, None, False)
    if not all(np.isfinite(each.box).all() for each in solids):
        reach = Box(*_within_reach(_finite_bounds(world, np.empty((0, 3)))))
        solids = [x if np.isfinite(x.box).all() else _with_solid(x, x.solid & reach) for x in solids]
    return Group() if surfaces is None else surfaces, [x for x in solids if (x.box[0] < x.box[1]).all()]


def fog_box(world: Hittable, up: str, camera: BaseCamera, size: tuple[int, int]) -> Corners:
    """Return the world's bounds with the camera in them. They end at the top of what is bounded, so the sky shows."""
    camera_box = origin_bounds(camera, size).reshape(2, 3)
    bounds, points = np.array(world.bounds()), camera_box[np.isfinite(camera_box).all(axis=1)]
    nearest = np.clip(points, *bounds) if (bounds[0] <= bounds[1]).all() else points
    finite = _finite_bounds(world, np.vstack([points, nearest]))
    box = np.where(bounds == [[-np.inf], [np.inf]], _within_reach(finite), finite)
    box[1, "xyz".index(up)] = finite[1, "xyz".index(up)]
    return box + np.array([[-1e-4], [1e-4]]) * (np.linalg.norm(finite[1] - finite[0]) or 1.0)  # type: ignore[no-any-return]


def _finite_bounds(world: Hittable, points: NDArray[np.float64]) -> Corners:
    """Return the box around some points and what is bounded in a world, or around the origin if that is nothing."""
    corners = np.reshape(world._finite_support(BOX_DIRECTIONS), (2, 3)) * [[-1.0], [1.0]]
    points = np.vstack([points, corners]) if np.isfinite(corners).all() else points
    return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else np.zeros((2, 3))


def _within_reach(box: Corners) -> Corners:
    return box + np.array([[-_REACH], [_REACH]]) * (np.linalg.norm(box[1] - box[0]) or 1.0)  # type: ignore[no-any-return]


def _volumes_of(material: Material | None) -> list[tuple[Volume, Material | None]]:
    if isinstance(material, Volume):
        return [(material, None)]
    return [(x.inside, x) for x in holders_in(material)] if material else []


def _with_solid(filled: FilledSolid, solid: Hittable) -> FilledSolid:
    return filled._replace(solid=solid, box=np.array(Instance(solid, inverse(filled.frame)).bounds()))


class _Separator:
    """Separates each hittable once for each material that it may inherit, so that instances still share theirs."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int, bool], Separated] = {}
        self._cut_materials = CutMaterials()

    def of(self, node: Hittable, material: Material | None, override: bool) -> Separated:
        if (key := (id(node), id(material), override)) not in self._known:
            if node.material is not None and not override:
                material, override = node.material, getattr(node, "override", False) and bool(node._children())
            is_leaf = not (node._children() or isinstance(node, Group | Union))
            found = self._known[key] = _leaf(node, material) if is_leaf else self._composite(node, material, override)
            if len(found.solids) > MOST_VOLUMES:
                raise InvalidValueError(
                    f"the scene has over {MOST_VOLUMES:,} volumes, which is the limit; use an array"
                )
        return self._known[key]

    def _composite(self, node: Hittable, material: Material | None, override: bool) -> Separated:
        # An operand that takes the material of what it cuts only cuts, so it gets no volume from around it either.
        inherited = [material if override or x is None else None for x in self._cut_materials.of(node)]
        parts = [self.of(child, x, override) for child, x in zip(node._children(), inherited, strict=True)]
        if isinstance(node, Difference | Intersection):
            return _cut(node, parts)
        solids, kept = [x for part in parts for x in part.solids], [x for x, _ in parts if x is not None]
        if isinstance(node, Instance):
            solids = [_transformed(x, node) for x in solids]
        elif isinstance(node, Moving):
            solids = [_moving(x, node) for x in solids]
        elif isinstance(node, Clipped):
            solids = [x._replace(planes=np.vstack([x.planes, node._half_spaces()])) for x in solids]
        elif isinstance(node, Union):
            solids = _merged(solids)
        return Separated(_with_children(node, kept) if kept else None, solids)


def _leaf(leaf: Hittable, material: Material | None) -> Separated:
    if not (volumes := _volumes_of(material)):
        return Separated(leaf, [])
    complaint = leaf._solid_complaint()
    volumes = [(volume, holder) for volume, holder in volumes if holder is None or is_textured(volume)]
    if isinstance(leaf, Mesh) and volumes and not complaint:
        complaint = "has holes, or faces that are turned the wrong way" if not leaf._is_closed else None
        complaint = complaint or ("has a Volume for each face" if volumes[0][0]._rows else None)
    if complaint:
        raise InvalidValueError(f"a Volume fills a solid, but {leaf._describe()} {complaint}")
    solid, box = _facing_out(leaf) if isinstance(leaf, Mesh) and volumes else leaf, np.array(leaf.bounds())
    box = leaf._swept_bounds() if isinstance(leaf, Mesh) else box
    surfaces = None if isinstance(material, Volume) else leaf
    return Separated(surfaces, [FilledSolid(solid, volume, holder, IDENTITY, box) for volume, holder in volumes])


def _facing_out(mesh: Mesh) -> Mesh:
    if not len(mesh.faces) or not (is_turned := inside_out_faces(mesh.vertices, mesh.faces)).any():
        return mesh
    turned = Mesh(mesh.vertices, np.where(is_turned[:, None], mesh.faces[:, ::-1], mesh.faces))
    return turned._with(_later_vertices=mesh._later_vertices)


def _transformed(filled: FilledSolid, instance: Instance) -> FilledSolid:
    matrix = instance.transform
    planes = placed_half_spaces(filled.planes, instance._inverse) if len(filled.planes) else _UNCLIPPED
    return filled._replace(solid=Instance(filled.solid, matrix), frame=matrix @ filled.frame, planes=planes)


def _moving(filled: FilledSolid, node: Moving) -> FilledSolid:
    motions = node._motion.within(filled.frame), *filled.motions
    solid = Moving(_clipped(filled), node.poses)
    vars(solid)["_motion"] = node._motion  # which may stretch about the centre of more than this solid
    return filled._replace(solid=solid, planes=_UNCLIPPED, motions=motions)


def _cut(node: Hittable, parts: list[Separated]) -> Separated:
    """Separate a difference or an intersection. One operand supplies what is in it, and the others cut that."""
    operands, filled = node._children(), [k for k, part in enumerate(parts) if part.solids]
    main = filled[0] if filled and isinstance(node, Intersection) else 0
    surfaces, solids = parts[main]
    if surfaces is not None and any(x.surfaces is not operands[k] for k, x in enumerate(parts) if k != main):
        raise InvalidValueError(f"{type(node).__name__}: a Volume cannot cut a surface; give that operand a material")

    def around(operand: Hittable) -> Hittable:
        return _with_children(node, [*operands[:main], operand, *operands[main + 1 :]])

    solids = [_single(x, node)._replace(solid=around(x.solid)) for x in solids]
    return Separated(None if surfaces is None else around(surfaces), solids)


def _merged(solids: list[FilledSolid]) -> list[FilledSolid]:
    """Unite the solids that share a volume, so that it counts once where they overlap."""
    alike: dict[tuple[int, int], list[FilledSolid]] = {}
    for each in solids:
        alike.setdefault((id(each.volume), id(each.holder)), []).append(each)
    united = [(some[0], Union(*map(_clipped, some))) for some in alike.values()]
    return [_with_solid(_single(first, union)._replace(planes=_UNCLIPPED), union) for first, union in united]


def _single(filled: FilledSolid, node: Hittable) -> FilledSolid:
    if filled.volume._rows is not None:
        raise InvalidValueError(f"{type(node).__name__}: an operand's Volume cannot have rows")
    return filled


def _clipped(filled: FilledSolid) -> Hittable:
    solid = filled.solid
    for plane in filled.planes:
        solid = solid.clipped(-plane[3] * plane[:3], plane[:3])
    return solid


def _with_children(node: Hittable, children: Sequence[Hittable]) -> Hittable:
    """Return a composite with other children. The copy stands for the original in the `object_id` pass."""
    if list(map(id, children)) == list(map(id, node._children())):
        return node
    name, value = (
        ("child", children[0]) if isinstance(node, Instance | Moving | Clipped) else ("operands", tuple(children))
    )
    copy = object.__new__(type(node))
    vars(copy).update(vars(node), **{"_members" if isinstance(node, Group) else name: value}, _original=node)
    return copy
