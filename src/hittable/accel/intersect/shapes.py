"""Ray intersection with shape classes. A CPU tests one ray against eight shapes, or a vector of rays against one."""

import math
from typing import Annotated, Any, NamedTuple

from hittable.accel.intersect.motion import unmoved_ray
from hittable.accel.layouts import LAST, LEAF_SIZE, MISS, MOVED, PLACEMENT, SHAPE_EXTRAS, PartRow, Query
from hittable.accel.rays import Search, just_past, occlude, precedes, times
from hittable.compiler.codegen.dtypes import ADDRESS, F32, I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.codegen.values import Value, emit
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.columns import Span, any_item, each
from hittable.compiler.intrinsics.lanes import bits, i32, lane_numbers, least, lowest_bit, spread, where
from hittable.compiler.intrinsics.maths import larger, smaller
from hittable.compiler.intrinsics.memory import Pointer, layout
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, has, invoke
from hittable.compiler.targets.parameters import Array, Matrix
from hittable.kernel import Ray, Vec3, length
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import Queue

LISTED = layout(placement="i4", row="i4")

_JUST_UNDER, _JUST_OVER = 1 - 2.0**-22, 1 + 2.0**-22


@staged
def shape_row(form: Form, rows: Pointer, row: int) -> Any:
    return (rows.cast(layout(words=("f4", word_count(form) + SHAPE_EXTRAS))) + row).cast(rows.element)


def read_shape(form: Form, rows: Pointer, row: int) -> Any:
    return unpack(form, shape_row(form, rows, row).words(word_count(form)))


@staged
def read_leaf(form: Form, rows: Pointer, first: int, count: int) -> Any:
    """Read a leaf's shapes, one into each of eight SIMD lanes. The last is repeated to fill them."""
    addresses = Value("poison", ADDRESS, LEAF_SIZE)
    for k in range(LEAF_SIZE):  # scalar addresses, since taking them out of a vector is slow
        row = shape_row(form, rows, first + (smaller(k, count - 1) if k else 0))
        addresses = emit(f"insertelement {addresses}, {row.address}, i32 {k}", ADDRESS, LEAF_SIZE)
    return unpack(form, Pointer(addresses, F32).words(word_count(form)))


class ShapeTest(NamedTuple):
    """A ray, with all that is needed to intersect it with the shapes of one placement.

    state: the ray's cursor and its closest hit so far, in a QUERY or in RAY columns.
    ray: the ray in the shapes' frame, with a unit direction. A t of 1 in `state` is a distance of `scale` along it.
    """

    state: Any
    ray: Ray
    scale: float
    placement: int
    faults: Pointer
    form: Form
    search: Search = Search.NEXT


def _first_distance(test: ShapeTest, shape: Any, t_max: float) -> Any:
    """Return the t of the shape's first intersection, or infinity."""
    t = invoke(shape, "intersect", NUMBER, test.ray, 0.0, t_max * test.scale)
    return math.inf if t <= 0.0 else t * (1.0 / test.scale)


def next_distance(test: ShapeTest, shape: Any, row: int) -> Any:
    """Return the t of the shape's first intersection past the cursor, or infinity."""
    state, scale = test.state, test.scale
    t_min, ties_count = state.t_min, precedes(state.after_placement, state.after_primitive, test.placement, row)
    # Another shape's hit may be only one rounding before this one's, which must still be found.
    is_own = (state.after_placement == test.placement) & (state.after_primitive == row) | (
        state.after_placement == LAST
    )
    start, end = t_min * scale * where(is_own, _JUST_OVER, _JUST_UNDER), just_past(state.t) * scale
    while True:
        distance = invoke(shape, "intersect", NUMBER, test.ray, start, end)
        if distance <= start:
            return math.inf
        t = distance * (1.0 / scale)
        if not (t < t_min or (t == t_min and not ties_count)):
            return t
        start = distance


def _record(test: ShapeTest, t: float, row: int, is_nan: bool) -> None:
    """Keep a hit if it is the closest so far, and report a class that gave NaN."""
    state, best = test.state, test.state.t
    if is_nan & (best > 0.0):
        test.faults[fault_number(test.form)] = 1
    if test.search is not Search.ANY:
        state.second_t = smaller(state.second_t, larger(t, best))
    wins = t < best
    if test.search is Search.NEXT:
        wins |= (t == best) & precedes(test.placement, row, state.placement, state.primitive)
    if wins:
        if test.search is Search.ANY:
            occlude(state, t, test.placement, row)
        else:
            state.t, state.placement, state.primitive = t, test.placement, row


def _intersect(test: ShapeTest, shape: Any, row: int) -> None:
    if test.search is Search.NEXT:
        t = next_distance(test, shape, row)
    else:
        t = _first_distance(test, shape, test.state.t if test.search is Search.ANY else just_past(test.state.t))
    _record(test, t, row, math.isnan(t))


def intersect_rows(test: ShapeTest, rows: Pointer, row: int, count: int) -> None:
    """Intersect `count` shapes in turn, from `row` on."""
    end = row + count
    while row < end:
        _intersect(test, read_shape(test.form, rows, row), row)
        row += 1


def intersect_leaf(part: PartRow, query: Query, form: Form) -> bool:
    """Intersect one ray with a leaf, on a CPU with a shape in each SIMD lane. Returns whether the search is over."""
    ray, first = Ray(query.origin, query.unit_direction), query.first
    test = ShapeTest(query, ray, query.scale, query.base + part.placement, query.faults, form)
    if on_gpu():
        intersect_rows(test, part.rows, first, query.count)
    else:
        shapes = read_leaf(form, part.rows, first, query.count)
        if query.t_min == 0.0:
            t = spread(_first_distance(test, shapes, just_past(query.t)), LEAF_SIZE)
        else:
            t = spread(next_distance(test, shapes, first + min(lane_numbers(LEAF_SIZE), query.count - 1)), LEAF_SIZE)
        nearest = least(min(math.inf, t))
        row, lanes = lowest_bit(bits(t == nearest) | 1 << LEAF_SIZE), lane_numbers(LEAF_SIZE)
        _record(test, nearest, first + row, bits(math.isnan(t)) != 0)
        if bits((t <= just_past(nearest)) & (t < query.second_t) & (lanes != row) & (lanes < query.count)):
            query.second_t = least(where((lanes != row) & (lanes < query.count), min(math.inf, t), math.inf))
    return bool((query.any_hit != 0) & (query.placement != MISS))


def leaf_contains(part: PartRow, query: Query, form: Form) -> bool:
    """Return whether a shape of a leaf contains the query's origin, and if so record the first that does."""
    if not has(form.cls, "contains"):
        return False
    if on_gpu():
        inside = 0
        for k in range(query.count):
            inside |= i32(invoke(read_shape(form, part.rows, query.first + k), "contains", True, query.origin)) << k
    else:
        shapes = read_leaf(form, part.rows, query.first, query.count)
        inside = bits(spread(invoke(shapes, "contains", True, query.origin), LEAF_SIZE))
    if inside:
        query.placement, query.primitive = query.base + part.placement, query.first + lowest_bit(inside)
    return bool(inside)


def intersect_list(
    rays: Queue,
    listed: Annotated[Array, LISTED],
    count: int,
    placements: Annotated[Array, PLACEMENT],
    faults: Annotated[Array, I32],
    form: Form,
    search: Search,
    is_shared: int,
    has_motion: bool,
) -> None:
    """Intersect rays with each of a few shapes of one form, which are in no BVH.

    If the work `is_shared`, a search for the next hit takes only the rays that have left their origins, and one for the
    closest hit, which is quicker, takes the rest.
    """

    def is_taken(span: Span) -> bool:
        return search is Search.ANY or (is_shared == 0) | ((rays[span].ray.t_min != 0.0) == (search is Search.NEXT))

    def intersect(span: Span, shape: Any, frame: tuple[Vec3, Matrix, Pointer] | None, number: int, row: int) -> None:
        if not is_taken(span):
            return
        ray = rays[span].ray
        origin, direction, scale = ray.origin, ray.direction, 1.0
        if frame is not None:
            origin, direction = times(frame[1], origin - frame[0]), times(frame[1], direction)
            origin, direction = unmoved_ray(frame[2], ray.time if has_motion else None, origin, direction)
            scale = length(direction)
            direction = direction * (1.0 / scale)
        _intersect(ShapeTest(ray, Ray(origin, direction), scale, number, faults, form, search), shape, row)

    if search is Search.NEXT and not on_gpu() and not any_item(0, rays.count[0], is_taken):
        return
    for k in range(count):
        number, row = listed[k].placement, listed[k].row
        placement = placements[number]
        shape = read_shape(form, placement.rows, row)
        if placement.flags & MOVED:
            frame = placement.position, placement.to_local, placement.motion
            each(0, rays.count[0], intersect, shape, frame, number, row)
        else:
            each(0, rays.count[0], intersect, shape, None, number, row)
