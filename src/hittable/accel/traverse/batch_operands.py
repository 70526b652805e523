"""The kernels that query a CSG operand for a batch of rays: shape by shape if it has few, or else ray by ray."""

import math
from typing import Annotated, NamedTuple, TypeAlias

from hittable.accel.intersect.shapes import ShapeTest, next_distance, read_shape
from hittable.accel.layouts import INSTANCE, LAST, QUERY
from hittable.accel.rays import times
from hittable.accel.traverse.csg import HIT
from hittable.accel.traverse.operands import intersect_operand, is_within, operand_contains
from hittable.accel.traverse.shape_bvh import set_ray
from hittable.accel.traverse.single_ray import Slab, intersect_box, slabs_of
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, Pointer, Row, layout, local, pointer_to
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import has, invoke
from hittable.kernel import Ray, length
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import Item, Queue, for_each, new_queue

BATCH_SIZE = 512
BATCH_STRIDE = BATCH_SIZE + 16

PROBE = layout(
    origin=VECTOR,
    direction=VECTOR,
    inverse=VECTOR,
    entering=VECTOR,
    leaving=VECTOR,
    start="f4",
    found=HIT,  # the closest hit past `start` so far
    point=VECTOR,
    is_inside="i4",
    size="f4",
    number="i4",  # in the batch
)
"""A probe is a ray in a CSG node's frame. An operand's `intersect` kernels update `found`, and its `contains` kernels
set `is_inside` if they hold `point`."""

PIECE = layout(
    intersect=pointer_to(),
    contains=pointer_to(),
    faults=pointer_to(I32),
    whole=pointer_to(INSTANCE),
    rows=pointer_to(F32),
    row="i4",
    placement="i4",
    position=VECTOR,
    to_local=MATRIX,
    low=VECTOR,
    high=VECTOR,
)
"""A piece is one shape of an operand, in the node's frame; or else the `whole` operand."""

_Piece: TypeAlias = Annotated[Row, PIECE]
_NEAR = layout(number="i4", t="f4")


class _Range(NamedTuple):
    t_min: float
    t: float
    after_placement: int = LAST
    after_primitive: int = 0


def probes_in(memory: Pointer) -> Queue:
    return Queue(memory, PROBE, BATCH_STRIDE)


def set_slabs(ray: Item) -> None:
    ray.inverse, ray.entering, ray.leaving, _ = zip(*slabs_of(ray.origin, ray.direction), strict=True)


def crosses_box(ray: Item, box: Row, start: float, end: float) -> bool:
    slabs = tuple(Slab(*numbers, 0) for numbers in zip(ray.inverse, ray.entering, ray.leaving, strict=True))
    near, far = intersect_box(slabs, box.low, box.high, end)
    return bool(max(near, start) <= far)


def intersect_shape(piece: _Piece, memory: Pointer, form: Form) -> None:
    """Intersect a shape with the rays that cross its bounds, packed together so that they fill the SIMD lanes."""
    probes, near, shape = probes_in(memory), new_queue(_NEAR, BATCH_STRIDE), read_shape(form, piece.rows, piece.row)

    def cull(span: Span) -> None:
        if crosses_box(probes[span], piece, probes[span].start, probes[span].found.t):
            near.push().number = span.index

    def intersect(item: Item) -> None:
        probe = probes[item.number]
        origin, direction = times(piece.to_local, probe.origin - piece.position), times(piece.to_local, probe.direction)
        scale, limits = length(direction), _Range(probe.start, probe.found.t)
        test = ShapeTest(limits, Ray(origin, direction * (1.0 / scale)), scale, piece.placement, piece.faults, form)
        item.t = t = next_distance(test, shape, piece.row)
        if math.isnan(t):
            piece.faults[fault_number(form)] = 1

    each(0, probes.count[0], cull)
    for_each(near, intersect)
    for k in range(near.count[0]):
        found, t = probes[near[k].number].found, near[k].t
        old = found.t, found.placement, found.primitive
        found.t, found.placement, found.primitive = where(t < found.t, (t, piece.placement, piece.row), old)


def shape_contains(piece: _Piece, memory: Pointer, form: Form) -> None:
    def test(probe: Item) -> None:
        if is_within(probe.point, piece.low, piece.high):
            point = times(piece.to_local, probe.point - piece.position)
            probe.is_inside |= invoke(read_shape(form, piece.rows, piece.row), "contains", True, point)

    if has(form.cls, "contains"):
        for_each(probes_in(memory), test)


def intersect_whole(piece: _Piece, memory: Pointer) -> None:
    probes, query = probes_in(memory), local(QUERY)[0]
    query.base, query.faults, query.second_t = 0, piece.faults, math.inf
    for k in range(probes.count[0]):
        probe, found = probes[k], probes[k].found
        set_ray(query, probe.origin, probe.direction)
        hit = intersect_operand(piece.whole[0], query, (probe.start, LAST, 0), found.t)
        found.t, found.placement, found.primitive = hit


def whole_contains(piece: _Piece, memory: Pointer) -> None:
    probes, query = probes_in(memory), local(QUERY)[0]
    query.base, query.faults = 0, piece.faults
    for k in range(probes.count[0]):
        query.direction = probes[k].direction
        probes[k].is_inside = operand_contains(piece.whole[0], query, probes[k].point)[0]
