"""Asking an operand of a carved solid. It is an INSTANCE that is only moved, and so shares the query's direction."""

from hittable.accel.layouts import MISS, QUERY, Query
from hittable.accel.rays import HitKey
from hittable.compiler.intrinsics.memory import Row, local
from hittable.kernel import Vec3

COINCIDENT = 2.0**-20
"""Crossings that are closer than this share of the coordinates are applied as one."""


def operand_contains(operand: Row, query: Query, point: Vec3) -> tuple[bool, int, int]:
    """Whether the operand contains the point, and which placement and primitive does."""
    probe = local(QUERY)[0]
    probe.origin, probe.direction, probe.faults = point - operand.position, query.direction, query.faults
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    probe.placement, probe.primitive = MISS, 0
    return operand.target[0].contains.call(operand.target, probe) != 0, probe.placement, probe.primitive


def intersect_operand(operand: Row, query: Query, cursor: HitKey, limit: float, any_hit: int = 0) -> HitKey:
    """The operand's first crossing past the cursor; without one, `limit` and MISS."""
    probe = local(QUERY)[0]
    probe.origin, probe.faults, probe.any_hit = query.origin - operand.position, query.faults, any_hit
    probe.direction, probe.unit_direction, probe.scale = query.direction, query.unit_direction, query.scale
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    probe.t_min, probe.after_placement, probe.after_primitive = cursor
    probe.t, probe.placement, probe.primitive = limit, MISS, 0
    operand.target[0].intersect.call(operand.target, probe)
    return probe.t, probe.placement, probe.primitive
