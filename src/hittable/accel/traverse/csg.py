"""Ray intersection and point queries for CSG. The expression is data, and operands are called through pointers."""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

from hittable.accel.intersect.surfaces import largest
from hittable.accel.layouts import INSTANCE, LAST, MISS, QUERY, Query
from hittable.accel.rays import just_past, record_hit
from hittable.accel.traverse.operands import COINCIDENT, intersect_operand, is_within, operand_contains
from hittable.accel.traverse.single_ray import intersect_box, slabs_of
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, Row, View, layout, local, pointer_to
from hittable.kernel import Vec3
from hittable.scene.csg_expression import MOST_OPERANDS, CsgOp

OPERAND = layout(instance=INSTANCE, low=VECTOR, high=VECTOR, has_holes="i4")
NODE = layout(
    intersect=pointer_to(),
    contains=pointer_to(),
    operands=pointer_to(OPERAND),
    steps=pointer_to(I32),
    operand_count="i4",
    magnitude="f4",  # of the result's coordinates
    low=VECTOR,
    high=VECTOR,
)
_Node: TypeAlias = Annotated[Row, NODE]

HIT = layout(t="f4", placement="i4", primitive="i4")
STATE = layout(was_inside="i4", is_inside="i4", last=HIT, next=HIT)
RESULT = layout(was_inside="i4", is_inside="i4", operand="i4")

_BESIDE = 2.0**-12
"""An operand with holes is tested at most this share of the coordinates away from a hit."""


def room_for(operand_count: int) -> int:
    """Return how many operands to reserve stack for. A GPU does so for every resident thread, so it is kept small."""
    return 16 if operand_count <= 16 else MOST_OPERANDS


def set_hit(target: View, t: float, placement: int, primitive: int) -> None:
    target.t, target.placement, target.primitive = t, placement, primitive


def halfway(start: float, t: float, size: float) -> float:
    """Return where to ask whether a ray is inside an operand, whose next hit past `start` is at `t` or beyond."""
    return 0.5 * (start + min(t, 3.0 * start + 4.0 * size))


def group_end(t: float, size: float) -> float:
    """Return how far past a hit others count as the same."""
    return t * (1.0 + COINCIDENT) + COINCIDENT * size


def _advance(state: Row, operand: Row, ray: Query, start: float, size: float, reach: float | None = None) -> None:
    """Find the operand's next hit, and whether the ray is inside it until then.

    A point query halfway there, unlike counting hits, copes with grazing rays, overlapping members and rounding.
    With a `reach`, the query is no farther on than that.
    """
    t, placement, primitive = intersect_operand(operand, ray, (start, LAST, 0), max(ray.t, start))
    middle = halfway(start, t, size) if reach is None else min(halfway(start, t, size), start + reach)
    state.is_inside = operand_contains(operand, ray, ray.origin + middle * ray.direction)[0]
    set_hit(state.next, where(placement == MISS, math.inf, t), placement, primitive)


def _pass_holed(state: Row, operand: Row, ray: Query, before: float, t: float, end: float, size: float) -> None:
    """Take an operand with holes past the hits from `t` to `end`. No operand has any from `before` to `t`.

    A ray may enter or leave it by a hole, so what held at the last hit need not hold here.
    """
    own, reach = state.next.t, _BESIDE * (size + t)
    beside = max(0.5 * (before + own), own - reach) if own <= end else t
    state.was_inside = state.is_inside = operand_contains(operand, ray, ray.origin + beside * ray.direction)[0]
    if own <= end:
        set_hit(state.last, own, state.next.placement, state.next.primitive)
        _advance(state, operand, ray, end, size, reach)


def evaluate(node: _Node, states: Any, stack: Any) -> Any:
    """Return whether the ray was and is inside the result, and the first operand that made the change."""
    top, operand = -1, 0
    for k in range(2 * node.operand_count - 1):
        step = node.steps[k]
        if step == CsgOp.OPERAND.value:
            top, state, result = top + 1, states[operand], stack[top + 1]
            result.was_inside, result.is_inside, result.operand = state.was_inside, state.is_inside, operand
            operand += 1
        else:
            top, left, right = top - 1, stack[top - 1], stack[top]
            left.operand = where(left.was_inside != left.is_inside, left.operand, right.operand)
            left.was_inside = _applied(step, left.was_inside, right.was_inside)
            left.is_inside = _applied(step, left.is_inside, right.is_inside)
    return stack[0]


def _applied(step: int, left: int, right: int) -> Any:
    return where(step == CsgOp.UNION.value, left | right, left & (right ^ (step == CsgOp.DIFFERENCE.value)))


class Restart(NamedTuple):
    """A ray that starts again, `skipped` further on, to be followed from `t` to `limit` if it `is_near` the solid.

    size: the magnitude of its coordinates and the solid's, as a t.
    """

    is_near: bool
    origin: Vec3
    skipped: float
    size: float
    t: float
    limit: float


def restarted(node: _Node, ray: View, scale: float) -> Restart:
    """Start a ray again just before the node's box, where a distant origin cannot blur thin walls together."""
    near, far = intersect_box(slabs_of(ray.origin, ray.direction), node.low, node.high, just_past(ray.t))
    skipped = near * (1.0 - COINCIDENT)
    origin = ray.origin + skipped * ray.direction
    size = (largest(origin) + node.magnitude) / scale + 1e-30
    # From a little before the cursor, so that the hits around it are grouped as they were when it was found.
    t = max(ray.t_min - skipped - 2.0 * COINCIDENT * (size + ray.t_min), 0.0)
    return Restart(
        max(near, ray.t_min) <= far, origin, skipped, size, t, far - skipped + 4.0 * COINCIDENT * (size + far)
    )


def intersect(node: _Node, query: Query, room: int, has_holes: bool) -> bool:
    ray = local(QUERY)[0]
    is_near, ray.origin, skipped, size, end, ray.t = restarted(node, query, query.scale)
    if not is_near:
        return False
    ray.direction, ray.unit_direction, ray.scale = query.direction, query.unit_direction, query.scale
    ray.base, ray.faults, ray.second_t, ray.time = query.base, query.faults, math.inf, query.time
    states, stack = local(STATE, room), local(RESULT, room)
    t = _begin(node, states, ray, end, size)
    while t < math.inf:
        before, first = end, t
        end, t = group_end(t, size), math.inf
        for k in range(node.operand_count):
            state = states[k]
            state.was_inside = state.is_inside
            if has_holes and node.operands[k].has_holes:
                _pass_holed(state, node.operands[k].instance, ray, before, first, end, size)
            elif state.next.t <= end:
                set_hit(state.last, state.next.t, state.next.placement, state.next.primitive)
                _advance(state, node.operands[k].instance, ray, end, size)
            t = min(t, state.next.t)
        result = evaluate(node, states, stack)
        hit, is_boundary = states[result.operand].last, result.was_inside != result.is_inside
        if is_boundary and record_hit(query, skipped + hit.t, hit.placement, hit.primitive):
            return bool(query.any_hit)
    return False


def _begin(node: _Node, states: Pointer, ray: Query, start: float, size: float) -> float:
    """Set each operand's state at the ray's start, and return the t of the first hit on any."""
    slabs, t = slabs_of(ray.origin, ray.direction), math.inf
    for k in range(node.operand_count):
        state, operand = states[k], node.operands[k]
        state.is_inside, state.next.t = 0, math.inf
        near, far = intersect_box(slabs, operand.low, operand.high, ray.t)
        if max(near, start) <= far:
            _advance(state, operand.instance, ray, start, size)
        t = min(t, state.next.t)
    return t


def contains(node: _Node, query: Query, room: int, _: bool) -> bool:
    states, stack = local(STATE, room), local(RESULT, room)
    for k in range(node.operand_count):
        state, operand = states[k], node.operands[k]
        state.was_inside, state.is_inside = 0, 0
        if is_within(query.origin, operand.low, operand.high):
            state.is_inside, placement, primitive = operand_contains(operand.instance, query, query.origin)
            set_hit(state.last, 0.0, placement, primitive)
    result = evaluate(node, states, stack)
    if result.is_inside:
        query.placement, query.primitive = states[result.operand].last.placement, states[result.operand].last.primitive
    return bool(result.is_inside)
