"""Walking combinations of solids, and cut-aways. Both are data: the operands are reached through their own kernels."""

import math
from typing import Any

from hittable.compiler.lanes import where
from hittable.compiler.memory import VECTOR, Pointer, layout, local, pointer_to
from hittable.kernel import dot
from hittable.scene.contents import Operation
from hittable.tracing.layouts import INSTANCE, LAST, MISS, QUERY
from hittable.tracing.surfaces import largest
from hittable.tracing.traversal import offer

NODE = layout(
    walk=pointer_to(),
    inside=pointer_to(),
    first=INSTANCE,  # only moved, so that it shares the query's direction
    second=INSTANCE,
    operation="i4",
    magnitude="f4",  # of the result's coordinates
    normal=VECTOR,  # a cut-away keeps the points whose dot product with this is at most `height`
    height="f4",
    caps="i4",  # how far past a member's placement that of its cap is
)

_TOGETHER = 2.0**-20
"""Crossings that are closer than this share of the coordinates are applied as one."""


def _contains(operand: Any, query: Any, point: Any) -> tuple[bool, int, int]:
    """Whether the operand contains the point, and which placement and primitive does."""
    probe = local(QUERY)[0]
    probe.origin, probe.direction, probe.faults = point - operand.position, query.direction, query.faults
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    probe.placement, probe.primitive = MISS, 0
    return operand.target[0].inside.call(operand.target, probe) != 0, probe.placement, probe.primitive


def _crossing(operand: Any, query: Any, cursor: Any, limit: float, any_hit: Any = 0) -> tuple[float, int, int]:
    """The operand's first crossing past the cursor; without one, `limit` and MISS."""
    probe = local(QUERY)[0]
    probe.origin, probe.faults, probe.any_hit = query.origin - operand.position, query.faults, any_hit
    probe.direction, probe.heading, probe.stretch = query.direction, query.heading, query.stretch
    probe.base, probe.first, probe.count = query.base + operand.placement, operand.row, 1
    probe.t_min, probe.after_placement, probe.after_primitive = cursor
    probe.t, probe.placement, probe.primitive = limit, MISS, 0
    operand.target[0].walk.call(operand.target, probe)
    return probe.t, probe.placement, probe.primitive


def _onward(operand: Any, query: Any, start: float, limit: float, size: float) -> tuple[bool, tuple[float, int, int]]:
    """Whether the ray is inside the operand from `start` to its next crossing, and that crossing.

    Asking halfway there, not counting crossings, copes with touches, with overlapping members and with rounding.
    """
    t, placement, primitive = _crossing(operand, query, (start, LAST, 0), limit)
    middle = 0.5 * (start + min(t, 3.0 * start + 4.0 * size))
    is_inside = _contains(operand, query, query.origin + middle * query.direction)[0]
    return is_inside, (where(placement == MISS, math.inf, t), placement, primitive)


def _combined(operation: int, in_first: bool, in_second: bool) -> bool:
    return in_first & (in_second == (operation == Operation.INTERSECTION.value))


def walk_combination(first: Pointer, second: Pointer) -> bool:
    node, query = first.cast(NODE)[0], second.cast(QUERY)[0]
    size = (largest(query.origin) + node.magnitude) / query.stretch + 1e-30
    # From a little before the cursor, so that the crossings around it are grouped as they were when it was found.
    start = max(query.t_min - 2.0 * _TOGETHER * (size + query.t_min), 0.0)
    limit = query.t + 4.0 * _TOGETHER * (size + query.t)
    in_first, a = _onward(node.first, query, start, limit, size)
    if not in_first:
        if a[0] == math.inf:
            return False
        start = max(start, a[0] - 4.0 * _TOGETHER * (size + a[0]))  # the second cannot matter any sooner
    in_second, b = False, (math.inf, MISS, 0)
    if node.operation != Operation.UNION.value:
        in_second, b = _onward(node.second, query, start, limit, size)
    while min(a[0], b[0]) < math.inf and (in_first or a[0] < math.inf):
        end = min(a[0], b[0]) * (1.0 + _TOGETHER) + _TOGETHER * size
        was_inside, was_in_first, from_first, from_second = (
            _combined(node.operation, in_first, in_second),
            in_first,
            a,
            b,
        )
        if a[0] <= end:
            in_first, a = _onward(node.first, query, end, max(limit, end), size)
        if b[0] <= end:
            in_second, b = _onward(node.second, query, end, max(limit, end), size)
        if _combined(node.operation, in_first, in_second) != was_inside:
            t, placement, primitive = where(in_first != was_in_first, from_first, from_second)
            if offer(query, t, placement, primitive):
                return bool(query.any_hit)
    return False


def in_combination(first: Pointer, second: Pointer) -> bool:
    node, query = first.cast(NODE)[0], second.cast(QUERY)[0]
    in_first, query.placement, query.primitive = _contains(node.first, query, query.origin)
    if not in_first or node.operation == Operation.UNION.value:
        return in_first
    return _combined(node.operation, True, _contains(node.second, query, query.origin)[0])


def walk_cut(first: Pointer, second: Pointer) -> bool:
    node, query = first.cast(NODE)[0], second.cast(QUERY)[0]
    depth, approach = node.height - dot(node.normal, query.origin), dot(node.normal, query.direction)
    cursor, limit = (query.t_min, query.after_placement, query.after_primitive), query.t * (1.0 + 2.0**-22)
    t = depth / approach
    # What lies in the plane gives way to the cap, so the solid is looked at just behind it.
    slack = _TOGETHER * (largest(query.origin) + node.magnitude + abs(t) * query.stretch)
    behind = t - slack / math.copysign(max(abs(approach), query.stretch / 64), approach)
    if depth < 0.0:
        if approach >= 0.0 or t > limit:
            return False
        if t >= query.t_min and _offer_cap(node, query, t, behind):
            return bool(query.any_hit)
        if behind > query.t_min:
            cursor = behind, LAST, 0
    leaves = depth >= 0.0 and approach > 0.0 and t < limit
    found = _crossing(node.first, query, cursor, behind if leaves else limit, query.any_hit)
    if found[1] != MISS:
        return offer(query, *found) and bool(query.any_hit)
    return leaves and t >= query.t_min and _offer_cap(node, query, t, behind) and bool(query.any_hit)


def _offer_cap(node: Any, query: Any, t: float, behind: float) -> bool:
    is_inside, placement, primitive = _contains(node.first, query, query.origin + behind * query.direction)
    return is_inside and offer(query, t, placement + node.caps, primitive)


def in_cut(first: Pointer, second: Pointer) -> bool:
    node, query = first.cast(NODE)[0], second.cast(QUERY)[0]
    if dot(node.normal, query.origin) > node.height:
        return False
    is_inside, query.placement, query.primitive = _contains(node.first, query, query.origin)
    return is_inside
