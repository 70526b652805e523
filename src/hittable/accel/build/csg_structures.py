"""The levels of combined solids and of cut-aways."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.partition import box_around
from hittable.accel.build.structure import Level, Store, walks_of
from hittable.accel.intersect.surfaces import ROUNDING
from hittable.accel.layouts import CAP, IN_CSG, INVERTED
from hittable.accel.traverse import clipped, csg
from hittable.accel.traverse.shape_bvh import Walk
from hittable.compiler.intrinsics.memory import allocated
from hittable.scene.contents import check_count, joined
from hittable.scene.expressions import Step
from hittable.scene.origin import origins_near

Box = NDArray[np.float64]


class _Term(NamedTuple):
    box: Box
    operands: range


def combination_level(store: Store, steps: list[Step], operands: list[Level]) -> Level:
    sites, stack, number = [operand.sites.copy() for operand in operands], list[_Term](), 0
    for step in steps:
        if step is Step.OPERAND:
            stack.append(_Term(operands[number].placed_box, range(number, number + 1)))
            number += 1
            continue
        right, left = stack.pop(), stack.pop()
        for k in right.operands if step is Step.DIFFERENCE else ():
            sites[k]["flags"] ^= INVERTED
        stack.append(_Term(_combined_box(step, left.box, right.box), range(left.operands.start, number)))
    box = stack[0].box
    core = box if np.isfinite(box).all() else box_around([x.core for x in operands if x.core is not None])
    origin = (
        operands[0].origin if core is None else origins_near((core[:3] + core[3:]) / 2, (core[3:] - core[:3]).max())
    )
    starts = np.cumsum([0, *map(len, sites)])
    records = [
        (_instance(x, origin, k), *_padded(x.placed_box, origin)) for x, k in zip(operands, starts, strict=False)
    ]
    tables = allocated(np.array(records, csg.OPERAND), csg.OPERAND), allocated(np.array(steps), np.int32)
    store.memory += tables
    fields: dict[str, Any] = dict(zip(("low", "high"), _padded(box, origin), strict=True))
    fields |= {
        "operands": store.device.address_of(tables[0]),
        "steps": store.device.address_of(tables[1]),
        "operand_count": len(operands),
    }
    return _level(store, "CSG", csg, operands, fields, origin, box, core, sites, csg.room_for(len(operands)))


def _combined_box(step: Step, left: Box, right: Box) -> Box:
    if step is Step.DIFFERENCE:
        return left
    if step is Step.UNION:
        return np.concatenate([np.minimum(left[:3], right[:3]), np.maximum(left[3:], right[3:])])
    low = np.maximum(left[:3], right[:3])
    return np.concatenate([low, np.maximum(low, np.minimum(left[3:], right[3:]))])


def _padded(box: Box, origin: NDArray[np.float64]) -> tuple[Box, Box]:
    """By far more than the tolerance of crossings, so that a ray's state at the box is never in doubt."""
    low, high = box[:3] - origin, box[3:] - origin
    padding = 2.0**-12 * np.abs([low, high]).max()
    return low - padding, high + padding


def cut_level(store: Store, whole: Level, point: NDArray[np.float64], normal: NDArray[np.float64]) -> Level:
    """Each member has a twin for its cap, which keeps the material and the id, and holds the plane in its own frame."""
    origin = origins_near(point, 1.0) if whole.core is None else whole.origin
    caps = whole.sites[: np.flatnonzero(whole.sites["flags"] & CAP == 0).max(initial=-1) + 1].copy()
    gradient = normal @ caps["matrix"][:, :3, :3]
    heights = (point - caps["matrix"][:, :3, 3]) @ normal
    caps["cap"] = np.column_stack([gradient, heights]) / np.linalg.norm(gradient, axis=1, keepdims=True)
    caps["flags"] = CAP
    fields = {"solid": _instance(whole, origin, 0), "normal": normal, "caps": len(whole.sites)}
    fields["height"] = normal @ (point - origin)
    return _level(store, "clipped", clipped, [whole], fields, origin, whole.placed_box, whole.core, [whole.sites, caps])


def _instance(level: Level, origin: NDArray[np.float64], first_site: int) -> tuple[Any, ...]:
    return level.target.address, level.origin - origin, np.identity(3), first_site, level.row


def _level(
    store: Store,
    title: str,
    kernels: ModuleType,
    operands: list[Level],
    fields: dict[str, Any],
    origin: NDArray[np.float64],
    box: Box,
    core: Box | None,
    some_sites: list[NDArray[Any]],
    *constants: int,
) -> Level:
    check_count(sum(map(len, some_sites)))
    sites, bounded_box = joined(some_sites), None if core is None else core - np.tile(origin, 2)
    magnitude = 0.0 if bounded_box is None else np.abs(bounded_box).max()
    sites["flags"] |= IN_CSG
    # A ray is rounded in this frame too, which a hit's own matrix knows nothing of.
    shrinking = np.abs(np.linalg.inv(sites["matrix"][:, :3, :3])).max(axis=(1, 2), initial=0.0)
    sites["slack"] = np.maximum(sites["slack"], 6.0 * ROUNDING * magnitude * shrinking)
    targets = [operand.target for operand in operands]
    walk = store.device.callee(
        title, kernels.walk, *constants, calls=[*walks_of(targets), *(each.inside() for each in targets)]
    )
    inside = store.inside_test(title, kernels.inside, *constants, of=targets)
    (target,) = store.hold(kernels.NODE, {"walk": walk, "inside": inside, "magnitude": magnitude, **fields})
    store.allow_point_queries()
    return Level(target, Walk.OTHER, origin, box - np.tile(origin, 2), sites, bounded_box=bounded_box)
