"""Ray intersection and point queries for a hittable that is clipped by planes."""

import math
from typing import Annotated, TypeAlias

from hittable.accel.intersect.surfaces import largest
from hittable.accel.layouts import INSTANCE, LAST, MISS, Query
from hittable.accel.rays import just_past, record_hit
from hittable.accel.traverse.operands import COINCIDENT, intersect_operand, operand_contains
from hittable.compiler.intrinsics.memory import VECTOR, Row, layout, pointer_to
from hittable.kernel import dot

PLANE = layout(normal=VECTOR, height="f4")
"""A plane keeps the points whose dot product with `normal` is at most `height`."""

NODE = layout(
    intersect=pointer_to(),
    contains=pointer_to(),
    planes=pointer_to(PLANE),
    solid=INSTANCE,
    magnitude="f4",  # of its coordinates
    plane_count="i4",
    caps="i4",  # how far past a member's placement that of its cap in the first plane is
    cap_step="i4",  # and how much farther for each plane after that
)
_Node: TypeAlias = Annotated[Row, NODE]


def intersect(node: _Node, query: Query) -> bool:
    limit = query.t * (1.0 + 2.0**-22) if query.any_hit else just_past(query.t)
    # What lies in a plane gives way to the cap, so the solid is tested from `start` to `end`, just behind the planes.
    t_in, start, plane_in = -math.inf, -math.inf, 0
    t_out, end, plane_out = math.inf, math.inf, 0
    for count in range(node.plane_count):
        k = node.plane_count - 1 - count  # of planes that coincide, the last makes the cap
        plane = node.planes[k]
        depth, approach = plane.height - dot(plane.normal, query.origin), dot(plane.normal, query.direction)
        t = depth / approach
        if depth < 0.0:
            if approach >= 0.0 or t > limit:
                return False
            if t > start:
                t_in, start, plane_in = t, _behind(node, query, t, approach), k
        elif (approach > 0.0) & (t < min(end, limit)):
            t_out, end, plane_out = t, _behind(node, query, t, approach), k
    if start > t_out or t_in > end:
        return False
    if t_in >= query.t_min and _record_cap(node, query, plane_in, t_in, start):
        return bool(query.any_hit)
    cursor = query.t_min, query.after_placement, query.after_primitive
    if start > query.t_min:
        cursor = start, LAST, 0
    found = intersect_operand(node.solid, query, cursor, min(end, limit), query.any_hit)
    if found[1] != MISS:
        return record_hit(query, *found) and bool(query.any_hit)
    return query.t_min <= t_out < limit and _record_cap(node, query, plane_out, t_out, end) and bool(query.any_hit)


def _behind(node: _Node, query: Query, t: float, approach: float) -> float:
    """Return a t that is just on the kept side of a plane which the ray meets at `t`."""
    slack = COINCIDENT * (largest(query.origin) + node.magnitude + abs(t) * query.scale)
    return t - slack / math.copysign(max(abs(approach), query.scale / 64), approach)  # type: ignore[no-any-return]


def _record_cap(node: _Node, query: Query, plane: int, t: float, behind: float) -> bool:
    is_inside, placement, primitive = operand_contains(node.solid, query, query.origin + behind * query.direction)
    return is_inside and record_hit(query, t, placement + node.caps + plane * node.cap_step, primitive)


def contains(node: _Node, query: Query) -> bool:
    for k in range(node.plane_count):
        if dot(node.planes[k].normal, query.origin) > node.planes[k].height:
            return False
    is_inside, query.placement, query.primitive = operand_contains(node.solid, query, query.origin)
    return is_inside
