"""The solids that light can enter: where they are, and their sizes, which decide between those that overlap."""

from collections.abc import Hashable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.partition import transformed_boxes
from hittable.accel.build.parts import LARGEST_COORDINATE, Part, shape_boxes
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import VECTOR, allocate, allocated, layout
from hittable.compiler.objects.batch import Batch
from hittable.compiler.targets.parameters import Array, Struct
from hittable.fields.cached_property import cached_property
from hittable.fields.methods import provides
from hittable.geometry.mesh.mesh import Mesh
from hittable.kernel import Vec3, length
from hittable.scene.contents import NONE
from hittable.scene.sites import union
from hittable.wavefront.materials import DEFAULT_COUNT

UNBOUNDED = LARGEST_COORDINATE
"""The size of a solid such as a half-space."""

_SCALED = layout(start="i4", step="i4", scale=VECTOR)
"""A placement's boxes are at `start` plus `step` times the primitive, and it scales their sides by `scale`."""

Boxes = NDArray[np.float64]


class SolidSizes(Struct):
    """The size of the solid that each face belongs to: the diagonal of the box around it, in its own frame."""

    placements: Annotated[Array, _SCALED]
    sides: Annotated[Array, VECTOR]

    def at(self, placement: int, primitive: int) -> Any:
        own = self.placements[placement]
        return call(_diagonal, own.scale, self.sides[own.start + own.step * primitive])


def _diagonal(scale: Vec3, sides: Vec3) -> float:
    return UNBOUNDED if max(*sides, *scale) >= UNBOUNDED else length(scale * sides)


class _Use(NamedTuple):
    """Placements of a part that differ only by transform, and the number of each member's medium, or NONE."""

    placements: NDArray[np.intp]
    part: Part
    media: NDArray[np.intp]


class Solids:
    """The shapes and meshes whose material may have an interior.

    materials: the numbers of those materials.
    are_alike: whether there is at most one medium, so that it does not matter which solid counts.
    """

    def __init__(self, accelerator: Accelerator) -> None:
        self._world, self._host, self._uses = accelerator, accelerator.host_placements, list[_Use]()
        self._is_clear, self._known_boxes = dict[Part, NDArray[np.bool_]](), dict[Part, Boxes]()
        numbers, media = dict[Hashable, int](), np.full(len(accelerator.materials) + DEFAULT_COUNT, NONE)
        for k, material in enumerate(accelerator.materials):
            if (medium := _medium_of(material)) is not None:
                media[k] = numbers.setdefault(medium, len(numbers))
        self.materials = np.flatnonzero(media != NONE)
        self.are_alike = len(numbers) < 2 and all(isinstance(medium, tuple) for medium in numbers)
        for placements, part, assigned in accelerator.material_assignments() if numbers else ():
            if (media[assigned] != NONE).any():
                self._uses.append(_Use(placements, part, media[assigned]))
                is_clear = self._is_clear.setdefault(part, np.zeros(len(part.members), bool))
                is_clear[_selected(self._host["row"][placements[0]])] |= media[assigned] != NONE

    @cached_property
    def sizes(self) -> SolidSizes:
        sides = [np.ones((1, 3)), *map(self._sides, self._is_clear)]
        starts = dict(zip(self._is_clear, np.cumsum([len(some) for some in sides]), strict=False))
        scaled = allocate(len(self._host), _SCALED)
        for placements, part, _ in self._uses:
            linear, solid = self._host["matrix"][placements, :3, :3], self._host["solid"][placements]
            in_csg = np.asarray(solid.any(axis=(1, 2)))
            edges = np.where(in_csg[:, None, None], linear @ np.nan_to_num(solid), linear)
            scaled["start"][placements], scaled["step"][placements] = starts[part] * ~in_csg, ~in_csg
            scaled["scale"][placements] = np.where(np.isinf(solid[:, 0]), UNBOUNDED, np.linalg.norm(edges, axis=1))
        return SolidSizes(scaled, allocated(np.concatenate(sides), np.float32))

    def may_meet(self, box: Boxes) -> bool:
        """Return whether any may reach into a box. Open surfaces of one medium may enclose a solid between them."""
        open_boxes: dict[int, list[Boxes]] = {}
        for placements, part, media in self._uses:
            first, matrices = self._host[placements[0]], self._host["matrix"][placements]
            members = part.members_at(first["row"])
            boxes = self._boxes(part)[_selected(first["row"])] - np.tile(first["origin"], 2)
            counts = [member.size if part.form else 1 for member in members]
            clear = boxes[np.repeat(media != NONE, counts)]
            for k in placements[self._host["motion"][placements] != NONE]:
                swept = self._world.swept(k, union(clear)[None])
                if _overlap(transformed_boxes(swept, self._host["matrix"][k : k + 1]), box).any():
                    return True
            near = matrices[_overlap(transformed_boxes(union(clear)[None], matrices), box)]
            if any(_overlap(clear, local).any() for local in transformed_boxes(box[None], np.linalg.inv(near))):
                return True
            is_open = [k != NONE and bool(x.leaf._solid_complaint()) for x, k in zip(members, media, strict=True)]
            for medium in set(media[is_open].tolist()):
                own = union(boxes[np.repeat(is_open & (media == medium), counts)])
                open_boxes.setdefault(medium, []).append(union(transformed_boxes(own[None], matrices)))
        return any(_overlap(union(np.array(boxes)), box) for boxes in open_boxes.values())

    def _sides(self, part: Part) -> NDArray[Any]:
        """Return the sides of the box around the solid that each row or face belongs to."""
        if part.form:
            boxes = self._boxes(part)[part.rows.view(np.int32)[:, -1]]
            return np.minimum(boxes[:, 3:] - boxes[:, :3], UNBOUNDED)
        are_split = self._is_clear[part] & (not self.are_alike)
        return np.concatenate([_face_sides(x.leaf, split) for x, split in zip(part.members, are_split, strict=True)])

    def _boxes(self, part: Part) -> Boxes:
        """Return the box of each shape or mesh of a part, in the order of its members. An opaque one gets zeros."""
        if part not in self._known_boxes:
            leaves = [part.members[k].leaf for k in np.flatnonzero(self._is_clear[part]).tolist()]
            is_clear = np.repeat(self._is_clear[part], [member.size if part.form else 1 for member in part.members])
            boxes = self._known_boxes[part] = np.zeros((len(is_clear), 6))
            boxes[is_clear] = (
                shape_boxes(Batch.of(leaves)) if part.form else [x._swept_bounds().ravel() for x in leaves]
            )
        return self._known_boxes[part]


def _selected(row: int) -> slice:
    """Return which of a part's members a placement has."""
    return slice(None) if row == NONE else slice(row, row + 1)


def _overlap(boxes: Boxes, box: Boxes) -> Any:
    return ~((boxes[..., :3] > box[3:]) | (boxes[..., 3:] < box[:3])).any(axis=-1)


def _face_sides(mesh: Mesh, is_split: bool) -> NDArray[Any]:
    if is_split and mesh._is_closed:
        return mesh._piece_sides
    low, high = mesh.bounds()
    return np.broadcast_to(np.array(high - low, np.float32), (len(mesh.faces), 3))


def _medium_of(material: Any) -> Hashable:
    """Return a material's medium as a tuple, None if it has none, or its identity if that varies from hit to hit."""
    if not provides(type(material), "interior"):
        return None
    try:
        ior, absorption = material.interior()
        return (float(ior), *map(float, Vec3(0.0, 0.0, 0.0) + absorption)) if ior > 0 else None
    except (TypeError, ValueError, AttributeError, ArithmeticError):  # it met a texture or an array
        return id(material)
