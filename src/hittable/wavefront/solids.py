"""The solids that light can enter: where they are, and their sizes, which decide between those that overlap."""

from collections.abc import Hashable
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.partition import transformed_boxes, union
from hittable.accel.build.parts import LARGEST_COORDINATE, Part, shape_boxes
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import VECTOR, allocate, allocated, layout
from hittable.compiler.objects.batch import Batch
from hittable.compiler.targets.parameters import Array, Struct
from hittable.fields.plugin import provides
from hittable.geometry.mesh.mesh import Mesh
from hittable.kernel import Vec3, length
from hittable.scene.contents import NONE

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
    """The shapes and meshes whose material may have an interior. `materials` has those materials' numbers."""

    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator, self._uses = accelerator, list[_Use]()
        self._row_boxes: dict[Part, Boxes] = {}
        numbers, media = dict[Hashable, int](), np.full(len(accelerator.materials) + 1, NONE)
        for k, material in enumerate(accelerator.materials):
            if (medium := _medium_of(material)) is not None:
                media[k] = numbers.setdefault(medium, len(numbers))
        self.materials = np.flatnonzero(media != NONE)
        self.are_alike = len(numbers) < 2 and all(isinstance(medium, tuple) for medium in numbers)
        """Whether there is at most one medium, so that it does not matter which solid counts."""
        for placements, part, assigned in accelerator.material_assignments() if numbers else ():
            if (media[assigned] != NONE).any():
                self._uses.append(_Use(placements, part, media[assigned]))

    @cached_property
    def sizes(self) -> SolidSizes:
        host = self._accelerator.host_placements
        scaled, sides, starts = allocate(len(host), _SCALED), [np.ones((1, 3))], dict[Part, int]()
        for placements, part, _ in self._uses:
            if part not in starts:
                starts[part] = sum(map(len, sides))
                sides.append(self._sides(part))
            linear, in_csg = host["matrix"][placements, :3, :3], host["solid"][placements].any(axis=(1, 2))
            edges = np.where(in_csg[:, None, None], linear @ np.nan_to_num(host["solid"][placements]), linear)
            scaled["start"][placements], scaled["step"][placements] = starts[part] * ~in_csg, ~in_csg
            is_unbounded = np.isinf(host["solid"][placements, 0])
            scaled["scale"][placements] = np.where(is_unbounded, UNBOUNDED, np.linalg.norm(edges, axis=1))
        return SolidSizes(scaled, allocated(np.concatenate(sides), np.float32))

    def _sides(self, part: Part) -> NDArray[Any]:
        """Return the sides of the box around the solid that each row or face belongs to."""
        if part.form:
            boxes = self._boxes_of_rows(part)[part.rows.view(np.int32)[:, -1]]
            return np.minimum(boxes[:, 3:] - boxes[:, :3], UNBOUNDED)
        is_used = np.any([use.media != NONE for use in self._uses if use.part is part], axis=0) & (not self.are_alike)
        return np.concatenate(
            [_face_sides(x.leaf, is_split) for x, is_split in zip(part.members, is_used, strict=True)]
        )

    def _boxes_of_rows(self, part: Part) -> Boxes:
        if part not in self._row_boxes:
            self._row_boxes[part] = shape_boxes(Batch.of([member.leaf for member in part.members]))
        return self._row_boxes[part]

    def may_meet(self, box: Boxes) -> bool:
        """Return whether any may reach into a box. Open surfaces of one medium may enclose a solid between them."""
        host, open_boxes = self._accelerator.host_placements, dict[int, list[Boxes]]()
        for placements, part, media in self._uses:
            row, matrices = host["row"][placements[0]], host["matrix"][placements]
            members, origin = part.members_at(row), np.tile(host["origin"][placements[0]], 2)
            if part.form:
                boxes, owners = self._boxes_of_rows(part), np.repeat(range(len(members)), [x.size for x in members])
                boxes = (boxes if row == NONE else boxes[row : row + 1]) - origin
            else:
                boxes, owners = np.array([np.ravel(x.leaf.bounds()) for x in members]) - origin, np.arange(len(members))
            is_clear = media[owners] != NONE
            near = _overlap(transformed_boxes(union(boxes[is_clear]), matrices), box)
            for local in transformed_boxes(box, np.linalg.inv(matrices[near])):
                if _overlap(boxes[is_clear], local).any():
                    return True
            is_open = np.array(
                [k != NONE and bool(x.leaf._solid_complaint()) for x, k in zip(members, media, strict=True)]
            )
            for medium in np.unique(media[is_open]).tolist():
                own = union(boxes[(is_open & (media == medium))[owners]])
                open_boxes.setdefault(medium, []).append(union(transformed_boxes(own, matrices)))
        return any(_overlap(union(np.array(boxes)), box) for boxes in open_boxes.values())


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
