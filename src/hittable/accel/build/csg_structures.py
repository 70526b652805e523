"""Building the acceleration structures of CSG and of clipped hittables."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.partition import finite_union
from hittable.accel.build.structure import Arena, Structure, Traversable
from hittable.accel.intersect.surfaces import ROUNDING
from hittable.accel.layouts import CAP, IN_CSG, INVERTED, SWEPT, StructureKind
from hittable.accel.traverse import batch_csg, clipped, csg
from hittable.compiler.intrinsics.memory import allocated
from hittable.scene.contents import NONE, check_count, joined
from hittable.scene.csg_expression import CsgOp
from hittable.scene.origin import origin_of, origins_near
from hittable.scene.sites import bulk_of, union

Box = NDArray[np.float64]
Point = NDArray[np.float64]


def csg_structure(arena: Arena, steps: list[CsgOp], operands: list[Structure]) -> Structure:
    placements, number = [operand.placements.copy() for operand in operands], 0
    stack: list[tuple[Box, int]] = []  # each subexpression's bounds and first operand
    for step in steps:
        if step is CsgOp.OPERAND:
            stack.append((operands[number].placed_bounds, number))
            number += 1
            continue
        (right, middle), (left, first) = stack.pop(), stack.pop()
        for subtracted in placements[middle:number] if step is CsgOp.DIFFERENCE else ():
            subtracted["flags"] ^= INVERTED
        stack.append((_csg_bounds(step, left, right), first))
    bounds, finite_boxes = stack[0][0], [x.placed_finite for x in operands if x.placed_finite is not None]
    finite = bounds if np.isfinite(bounds).all() else finite_union(finite_boxes)
    if finite is not None and (bulk := bulk_of(np.reshape(finite_boxes, (-1, 6)), finite)) is not None:
        finite = bulk
    origin = operands[0].origin if finite is None else origin_of(finite)
    starts = zip(operands, np.cumsum([0, *map(len, placements)]), strict=False)
    records = [(_instance(x, origin, k), *padded(x.placed_bounds, origin), _has_holes(arena, x)) for x, k in starts]
    tables = allocated(np.array(records, csg.OPERAND), csg.OPERAND), allocated(np.array(steps), np.int32)
    arena.memory += tables
    (low, high), (operands_at, steps_at) = padded(bounds, origin), map(arena.device.address_of, tables)
    fields = {"operands": operands_at, "steps": steps_at, "operand_count": len(operands), "low": low, "high": high}
    fields["magnitude"] = _magnitude(finite, origin)
    has_holes = bool(tables[0]["has_holes"].any())
    node = _node(arena, "CSG", csg, operands, fields, csg.room_for(len(operands)), has_holes)
    structure, sides = _structure(node, origin, bounds, finite, placements), bounds[3:] - bounds[:3]
    if len(operands) <= batch_csg.MOST_OPERANDS and not has_holes and not arena.are_moving(structure.placements).any():
        structure.kind, structure.operands, structure.operand_rows = StructureKind.CSG, operands, tables[0]
    to_local = np.linalg.inv(structure.placements["matrix"][:, :3, :3])
    structure.placements["solid"] = to_local * sides if np.isfinite(sides).all() else np.inf
    return structure


def _has_holes(arena: Arena, operand: Structure) -> bool:
    parts = [arena.parts[number] for number in np.unique(operand.placements["part"])]
    leaves = [member.leaf for part in parts if part.form is None for member in part.members]
    return any(mesh._open_surface and mesh._open_surface.boundary.size for mesh in leaves)


def _csg_bounds(step: CsgOp, left: Box, right: Box) -> Box:
    if step is CsgOp.DIFFERENCE:
        return left
    if step is CsgOp.UNION:
        return union(np.array([left, right]))
    low = np.maximum(left[:3], right[:3])
    return np.concatenate([low, np.maximum(low, np.minimum(left[3:], right[3:]))])


def padded(bounds: Box, origin: Point) -> tuple[Box, Box]:
    """Pad bounds by far more than `COINCIDENT`, so that whether a ray is inside at the box is never in doubt."""
    low, high = bounds[:3] - origin, bounds[3:] - origin
    padding = 2.0**-12 * np.abs([low, high]).max()
    return low - padding, high + padding


def clipped_structure(arena: Arena, whole: Structure, points: Point, normals: NDArray[np.float64]) -> Structure:
    """Build a clipped hittable. Each placement gets a copy for its cap in each plane, with the plane in its own frame.

    A cap therefore has the material and the id of the solid that it closes.
    """
    origin = origins_near(points[-1], 1.0) if whole.placed_finite is None else whole.origin
    members = whole.placements[: np.flatnonzero(whole.placements["flags"] & CAP == 0).max(initial=-1) + 1]
    check_count(len(whole.placements) + len(members) * len(points))
    caps = np.tile(members, (len(points), 1))
    gradients = np.einsum("pi,mij->pmj", normals, members["matrix"][:, :3, :3])
    heights = np.einsum("pmi,pi->pm", points[:, None] - members["matrix"][:, :3, 3], normals)
    caps["cap"] = np.dstack([gradients, heights]) / np.linalg.norm(gradients, axis=2, keepdims=True)
    caps["flags"], caps["motion"] = CAP | SWEPT * arena.are_moving(members), NONE
    planes = allocated(np.column_stack([normals, (normals * (points - origin)).sum(axis=1)]), np.float32)
    arena.memory.append(planes)
    fields: dict[str, Any] = {
        "solid": _instance(whole, origin, 0),
        "magnitude": _magnitude(whole.placed_finite, origin),
    }
    fields |= {"planes": arena.device.address_of(planes), "plane_count": len(planes)}
    fields |= {"caps": len(whole.placements), "cap_step": len(members)}
    node = _node(arena, "clipped", clipped, [whole], fields)
    return _structure(node, origin, whole.placed_bounds, whole.placed_finite, [whole.placements, caps])


def _instance(structure: Structure, origin: Point, first_placement: int) -> tuple[Any, ...]:
    return (
        structure.target.address,
        structure.origin - origin,
        np.identity(3),
        first_placement,
        structure.row,
        structure.kind,
        0,
    )


def _node(
    arena: Arena, title: str, kernels: ModuleType, operands: list[Structure], fields: dict[str, Any], *constants: int
) -> Traversable:
    """Lay out the NODE of a module of `traverse`, with that module's two kernels."""
    point_tests = [operand.target.contains for operand in operands]
    callees = [operand.target.intersect for operand in operands] + point_tests
    fields["intersect"] = arena.lazy(title, kernels.intersect, *constants, calls=callees)
    fields["contains"] = arena.lazy(title, kernels.contains, *constants, calls=point_tests)
    (target,) = arena.add(kernels.NODE, fields)
    for operand in operands:
        if (operand.placements["flags"] & IN_CSG).any():
            operand.target.intersect()  # now, so that no later compile recurses through a deep nest
    return target


def _magnitude(finite: Box | None, origin: Point) -> float:
    return 0.0 if finite is None else float(np.abs(finite - np.tile(origin, 2)).max())


def _structure(node: Traversable, origin: Point, bounds: Box, finite: Box | None, pieces: list[Any]) -> Structure:
    check_count(sum(map(len, pieces)))
    placements, shift = joined(pieces), np.tile(origin, 2)
    placements["flags"] |= IN_CSG
    # A ray is rounded in this frame too, which a hit's own matrix knows nothing of.
    shrinking = np.abs(np.linalg.inv(placements["matrix"][:, :3, :3])).max(axis=(1, 2), initial=0.0)
    placements["slack"] = np.maximum(placements["slack"], 6.0 * ROUNDING * _magnitude(finite, origin) * shrinking)
    finite = None if finite is None else finite - shift
    return Structure(node, StructureKind.OTHER, origin, bounds - shift, placements, finite_bounds=finite, is_cut=True)
