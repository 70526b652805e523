"""A shape class's `intersect`, run eight shapes to a ray in a leaf, or one shape to many rays in a list."""

import math
from typing import Annotated, Any

from hittable.accel.layouts import LEAF_SIZE, MOVED, PART, PLACEMENT, QUERY, SHAPE_EXTRAS
from hittable.accel.rays import Search, times
from hittable.accel.traverse.single_ray import precedes
from hittable.compiler.codegen.dtypes import ADDRESS, F32, I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.codegen.values import Value, emit
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import bits, i32, lane_numbers, least, lowest_bit, spread
from hittable.compiler.intrinsics.maths import smaller
from hittable.compiler.intrinsics.memory import Pointer, layout
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, invoke
from hittable.compiler.targets.parameters import Array
from hittable.kernel import length
from hittable.kernel.ray import Ray
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import Queue

LISTED = layout(placement="i4", row="i4")

_JUST_UNDER, _JUST_OVER = 1 - 2.0**-22, 1 + 2.0**-22


@staged
def shape_row(form: Form, rows: Pointer, row: Any) -> Any:
    return (rows.cast(layout(words=("f4", word_count(form) + SHAPE_EXTRAS))) + row).cast(rows.element)


def read_shape(form: Form, rows: Pointer, row: Any) -> Any:
    return unpack(form, shape_row(form, rows, row).words(word_count(form)))


def first_crossing(shape: Any, ray: Ray, scale: Any, t_max: float) -> Any:
    """t is in units of a direction that is `scale` times as long as the ray's."""
    t = invoke(shape, "intersect", NUMBER, ray, 0.0, t_max * scale)
    return math.inf if t <= 0.0 else t * (1.0 / scale)


def next_crossing(shape: Any, ray: Ray, scale: Any, t_min: float, t_max: float, ties_count: bool) -> Any:
    """The first crossing past `t_min`, or at it if `ties_count`."""
    start, end = t_min * scale * (_JUST_UNDER if ties_count else _JUST_OVER), t_max * scale * _JUST_OVER
    while True:
        distance = invoke(shape, "intersect", NUMBER, ray, start, end)
        if distance <= start:
            return math.inf
        t = distance * (1.0 / scale)
        if not (t < t_min or (t == t_min and not ties_count)):
            return t
        start = distance


@staged
def read_leaf(form: Form, rows: Pointer, first: Any, count: Any) -> Any:
    """A shape in each of eight lanes. The last is repeated."""
    addresses = Value("poison", ADDRESS, LEAF_SIZE)
    for k in range(LEAF_SIZE):  # scalar addresses, since taking them out of a vector is slow
        row = shape_row(form, rows, first + (smaller(k, count - 1) if k else 0))
        addresses = emit(f"insertelement {addresses}, {row.address}, i32 {k}", ADDRESS, LEAF_SIZE)
    return unpack(form, Pointer(addresses, F32).words(word_count(form)))


def _leaf_crossings(form: Form, part: Any, query: Any) -> Any:
    shape, ray = read_leaf(form, part.rows, query.first, query.count), Ray(query.origin, query.unit_direction)
    if query.t_min == 0.0:
        return first_crossing(shape, ray, query.scale, query.t * _JUST_OVER)
    rows = query.first + min(lane_numbers(LEAF_SIZE), query.count - 1)
    ties_count = precedes(query.after_placement, query.after_primitive, query.base + part.placement, rows)
    return next_crossing(shape, ray, query.scale, query.t_min, query.t, ties_count)


def intersect_leaf(first: Pointer, second: Pointer, form: Form) -> bool:
    """Returns whether the search is over. Whether there is a hit is too hard to predict to branch on."""
    part, query = first.cast(PART)[0], second.cast(QUERY)[0]
    if on_gpu():
        return _test_in_turn(form, part, query)
    t = spread(_leaf_crossings(form, part, query), LEAF_SIZE)
    if bits(math.isnan(t)):
        query.faults[fault_number(form)] = 1
    nearest = least(min(math.inf, t))
    best = query.t, query.placement, query.primitive
    new = nearest, query.base + part.placement, query.first + lowest_bit(bits(t == nearest) | 1 << LEAF_SIZE)
    found = (new[0] < best[0]) | (new[0] == best[0]) & (new[0] < math.inf) & precedes(*new[1:], *best[1:])
    kept = [old ^ (old ^ value) & -i32(found) for old, value in zip(best[1:], new[1:], strict=True)]
    query.t, query.placement, query.primitive = min(best[0], new[0]), *kept
    return bool(found & (query.any_hit != 0))


def _test_in_turn(form: Form, part: Any, query: Any) -> bool:
    ray, fault, before = Ray(query.origin, query.unit_direction), query.faults + fault_number(form), query.placement
    for row in range(query.first, query.first + query.count):
        shape = read_shape(form, part.rows, row)
        intersect_shape(query, shape, ray, query.scale, query.base + part.placement, row, fault, Search.NEXT)
    return bool((query.placement != before) & (query.any_hit != 0))


def intersect_list(
    rays: Queue,
    listed: Annotated[Array, LISTED],
    count: int,
    placements: Annotated[Array, PLACEMENT],
    faults: Annotated[Array, I32],
    form: Form,
    search: Search,
) -> None:
    """Intersect every ray with each of a few shapes of one form, which are in no BVH."""
    for k in range(count):
        number, row = listed[k].placement, listed[k].row
        placement = placements[number]
        shape = read_shape(form, placement.rows, row)
        frame = (placement.position, placement.to_local)
        if placement.flags & MOVED:
            each(0, rays.count[0], _trace_span, rays, faults + fault_number(form), shape, frame, number, row, search)
        else:
            each(0, rays.count[0], _trace_span, rays, faults + fault_number(form), shape, None, number, row, search)


def _trace_span(
    span: Span, rays: Any, fault: Pointer, shape: Any, frame: Any, number: int, row: int, search: Search
) -> None:
    ray = rays[span].ray
    origin, direction, scale = ray.origin, ray.direction, 1.0
    if frame is not None:
        origin, direction = times(frame[1], origin - frame[0]), times(frame[1], direction)
        scale = length(direction)
        direction = direction * (1.0 / scale)
    intersect_shape(ray, shape, Ray(origin, direction), scale, number, row, fault, search)


def intersect_shape(
    ray: Any, shape: Any, unit_direction: Ray, scale: Any, number: int, row: int, fault: Pointer, search: Search
) -> None:
    """Update the columns of `ray` if it crosses that placement's row."""
    best = ray.t
    if search is Search.NEXT:
        ties_count = precedes(ray.after_placement, ray.after_primitive, number, row)
        t = next_crossing(shape, unit_direction, scale, ray.t_min, best, ties_count)
        wins = (t < best) | (t == best) & precedes(number, row, ray.placement, ray.primitive)
    else:
        t = first_crossing(shape, unit_direction, scale, best)
        wins = t < best
    if math.isnan(t) & (best > 0.0):
        fault[0] = 1
    if wins:
        if search is Search.ANY:
            ray.t = -1.0
        else:
            ray.t, ray.placement, ray.primitive = t, number, row
