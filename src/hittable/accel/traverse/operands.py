"""Queries on a CSG operand. It is an INSTANCE that is only translated, and so shares the query's direction."""

from hittable.accel.layouts import MISS, QUERY, Query
from hittable.accel.rays import HitKey
from hittable.compiler.intrinsics.memory import Row, local
from hittable.kernel import Vec3

COINCIDENT = 2.0**-20
"""Hits that are closer together than this share of the coordinates count as one."""


def is_within(point: Vec3, low: Vec3, high: Vec3) -> bool:
    return min(*(point - low), *(high - point)) >= 0.0


def operand_contains(operand: Row, query: Query, point: Vec3) -> tuple[bool, int, int]:
    """Return whether the operand contains a point, and which placement and primitive does."""
    probe = local(QUERY)[0]
    probe.origin, probe.direction, probe.faults = point - operand.position, query.direction, query.faults
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    probe.placement, probe.primitive, probe.time = MISS, 0, query.time
    return operand.target[0].contains.call(operand.target, probe) != 0, probe.placement, probe.primitive


def intersect_operand(operand: Row, query: Query, cursor: HitKey, limit: float, any_hit: int = 0) -> HitKey:
    """Return the operand's closest hit past the cursor; without one, `limit` and MISS. Updates `second_t`."""
    probe = local(QUERY)[0]
    probe.origin, probe.faults, probe.any_hit = query.origin - operand.position, query.faults, any_hit
    probe.direction, probe.unit_direction, probe.scale = query.direction, query.unit_direction, query.scale
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    (probe.t_min, probe.after_placement, probe.after_primitive), probe.time = cursor, query.time
    probe.t, probe.placement, probe.primitive, probe.second_t = limit, MISS, 0, query.second_t
    operand.target[0].intersect.call(operand.target, probe)
    query.second_t = probe.second_t
    return probe.t, probe.placement, probe.primitive
