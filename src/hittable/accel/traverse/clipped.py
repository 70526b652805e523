"""Ray intersection and point queries for a hittable that is clipped by a plane."""

import math
from typing import Annotated, TypeAlias

from hittable.accel.intersect.surfaces import largest
from hittable.accel.layouts import INSTANCE, LAST, MISS, Query
from hittable.accel.rays import just_past, record_hit
from hittable.accel.traverse.operands import COINCIDENT, intersect_operand, operand_contains
from hittable.compiler.intrinsics.memory import VECTOR, Row, layout, pointer_to
from hittable.kernel import dot

NODE = layout(
    intersect=pointer_to(),
    contains=pointer_to(),
    solid=INSTANCE,
    magnitude="f4",  # of its coordinates
    normal=VECTOR,  # it keeps the points whose dot product with this is at most `height`
    height="f4",
    caps="i4",  # how far past a member's placement that of its cap is
)
_Node: TypeAlias = Annotated[Row, NODE]


def intersect(node: _Node, query: Query) -> bool:
    depth, approach = node.height - dot(node.normal, query.origin), dot(node.normal, query.direction)
    cursor = query.t_min, query.after_placement, query.after_primitive
    limit = query.t * (1.0 + 2.0**-22) if query.any_hit else just_past(query.t)
    t = depth / approach
    # What lies in the plane gives way to the cap, so the solid is tested just behind it.
    slack = COINCIDENT * (largest(query.origin) + node.magnitude + abs(t) * query.scale)
    behind = t - slack / math.copysign(max(abs(approach), query.scale / 64), approach)
    if depth < 0.0:
        if approach >= 0.0 or t > limit:
            return False
        if t >= query.t_min and _record_cap(node, query, t, behind):
            return bool(query.any_hit)
        if behind > query.t_min:
            cursor = behind, LAST, 0
    leaves = depth >= 0.0 and approach > 0.0 and t < limit
    found = intersect_operand(node.solid, query, cursor, behind if leaves else limit, query.any_hit)
    if found[1] != MISS:
        return record_hit(query, *found) and bool(query.any_hit)
    return leaves and t >= query.t_min and _record_cap(node, query, t, behind) and bool(query.any_hit)


def _record_cap(node: _Node, query: Query, t: float, behind: float) -> bool:
    is_inside, placement, primitive = operand_contains(node.solid, query, query.origin + behind * query.direction)
    return is_inside and record_hit(query, t, placement + node.caps, primitive)


def contains(node: _Node, query: Query) -> bool:
    if dot(node.normal, query.origin) > node.height:
        return False
    is_inside, query.placement, query.primitive = operand_contains(node.solid, query, query.origin)
    return is_inside
