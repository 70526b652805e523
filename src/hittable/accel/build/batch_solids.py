"""Laying out a CSG node for tracing in batches, with each small operand as a list of its shapes.

A small operand has up to 40 shapes. A solid with over 128 operands, or a mesh with holes, gets no batches.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.csg_structures import padded
from hittable.accel.build.partition import transformed_boxes
from hittable.accel.build.parts import Part
from hittable.accel.build.structure import Structure
from hittable.accel.layouts import IN_CSG
from hittable.accel.traverse import batch_csg, batch_operands
from hittable.compiler.intrinsics.memory import address_of, allocate, allocated
from hittable.compiler.targets.kernels import kernel
from hittable.scene.contents import NONE

_MOST_PIECES = 40
"""An operand with more shapes is traced ray by ray, through its BVH."""

_Shape = tuple[int, Part, int]
"""This is a shape's placement, part and row."""


class BatchSolid:
    """A CSG structure's pieces, whose kernels are compiled. It owns the memory that its SOLIDs point to."""

    def __init__(self, structure: Structure, parts: Sequence[Part], faults: NDArray[np.int32]) -> None:
        pieces, ends, first = list[dict[str, Any]](), [0], 0
        assert structure.operand_rows is not None
        for k, operand in enumerate(structure.operands):
            if shapes := _shapes_of(operand, parts):
                pieces += [_piece(operand, shape, structure.origin, first) for shape in shapes]
            else:
                kernels = batch_operands.intersect_whole, batch_operands.whole_contains
                intersect, contains = (kernel("CSG", function).address for function in kernels)
                operand.target.intersect(), operand.target.contains()
                pieces.append(
                    {"intersect": intersect, "contains": contains, "whole": address_of(structure.operand_rows[k:])}
                )
            ends.append(len(pieces))
            first += len(operand.placements)
        self._pieces, self._ends = allocate(len(pieces), batch_operands.PIECE), allocated(np.array(ends), np.int32)
        self._pieces["faults"], self._node = address_of(faults), structure.target.address
        for k, piece in enumerate(pieces):
            for name, value in piece.items():
                self._pieces[name][k] = value

    def record(self, is_any: bool) -> tuple[Any, ...]:
        """Return the fields of its SOLID."""
        intersect = kernel("CSG", batch_csg.intersect_batch).address
        return intersect, self._node, address_of(self._pieces), address_of(self._ends), is_any


def _shapes_of(operand: Structure, parts: Sequence[Part]) -> list[_Shape] | None:
    """List an operand's shapes in the order of their hits at equal t, if it has only a few and nothing else."""
    shapes: list[_Shape] = []
    if len(operand.placements) > _MOST_PIECES:
        return None
    for k, (number, row, flags) in enumerate(operand.placements[["part", "row", "flags"]].tolist()):
        if (part := parts[number]).boxes is None or flags & IN_CSG:
            return None
        shapes += [(k, part, each) for each in (range(len(part.rows)) if row == NONE else [row])]
    return shapes if len(shapes) <= _MOST_PIECES else None


def _piece(operand: Structure, shape: _Shape, origin: NDArray[np.float64], first_placement: int) -> dict[str, Any]:
    number, part, row = shape
    assert part.form and part.boxes is not None
    matrix = operand.placements["matrix"][number]
    low, high = padded(transformed_boxes(part.boxes[row : row + 1], matrix[None])[0], origin)
    return {
        "intersect": kernel(part.form.title, batch_operands.intersect_shape, part.form).address,
        "contains": kernel(part.form.title, batch_operands.shape_contains, part.form).address,
        "rows": address_of(part.rows),
        "row": row,
        "placement": first_placement + number,
        "position": matrix[:3, 3] - origin,
        "to_local": np.linalg.inv(matrix[:3, :3]),
        "low": low,
        "high": high,
    }
