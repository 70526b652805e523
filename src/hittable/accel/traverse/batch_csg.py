"""Ray intersection with a CSG solid for a batch of rays, with a ray in each SIMD lane. It takes the steps of `csg`."""

import math
from typing import Annotated, Any

from hittable.accel.layouts import LAST, MISS, RAY
from hittable.accel.rays import Search, copy_hit, record_hit, scratch_of
from hittable.accel.traverse import csg
from hittable.accel.traverse.batch_operands import BATCH_SIZE, BATCH_STRIDE, PIECE, PROBE, crosses_box, set_slabs
from hittable.accel.traverse.shape_bvh import Root, ray_in_root
from hittable.compiler.codegen.dtypes import I32, U8
from hittable.compiler.intrinsics.columns import Columns, Span, each
from hittable.compiler.intrinsics.lanes import active_bits, where, width
from hittable.compiler.intrinsics.memory import VECTOR, Layout, Pointer, Row, View, layout, local, pointer_to
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import Vec3, length
from hittable.runtime.queues import Item, Queue, for_each, new_queue

MOST_OPERANDS = 128
"""A node with more is traced one ray at a time, which keeps a thread's scratch memory small."""

SOLID = layout(
    kernel=pointer_to(), node=pointer_to(csg.NODE), pieces=pointer_to(PIECE), ends=pointer_to(I32), is_any="i4"
)
"""A solid is a CSG node as `intersect_batch`, its `kernel`, needs it. `ends` says where each operand's pieces end."""

_BATCHED = layout(
    ray=RAY,  # in the node's frame
    base="i4",
    number="i4",  # in the caller's queue
    origin=VECTOR,  # from here on, the ray is as `csg.restarted` gives it
    direction=VECTOR,
    inverse=VECTOR,
    entering=VECTOR,
    leaving=VECTOR,
    skipped="f4",
    size="f4",
    limit="f4",
    start="f4",  # the end of the hits that are being passed, or infinity once the ray is done
)
_BATCH_BYTES = Queue(0, _BATCHED, BATCH_STRIDE).nbytes
SCRATCH_BYTES = _BATCH_BYTES + MOST_OPERANDS * csg.STATE.itemsize * BATCH_STRIDE
"""The batch and its operands' states come first in a thread's scratch memory. Few of these pages are ever touched."""


class _Rows(Struct):
    """An array of structures for one ray or for a `Span` of them: one set of columns after another."""

    memory: Pointer
    item: Layout
    stride: int
    rays: Any

    def __getitem__(self, k: int) -> Any:
        return Columns(self.memory + k * self.item.itemsize * self.stride, self.item, self.stride)[self.rays]


def new_batch(scratch: Pointer) -> Queue:
    batch = Queue(scratch, _BATCHED, BATCH_STRIDE)
    batch.count[0] = 0
    return batch


def add_ray(batch: Queue, ray: View, number: int, in_node: tuple[Vec3, Vec3], base: int, search: Search) -> None:
    item = batch.push()
    (item.ray.origin, item.ray.direction), item.number, item.base = in_node, number, base
    cursor = (ray.t_min, ray.after_placement, ray.after_primitive) if search is Search.NEXT else (0.0, LAST, 0)
    item.ray.t_min, item.ray.after_placement, item.ray.after_primitive = cursor
    copy_hit(ray, item.ray)


def trace_batch(solid: Row, batch: Queue, rays: Queue) -> None:
    """Empty a batch, and give its hits to the rays that it was made from."""
    if batch.count[0]:
        solid.kernel.call(solid, batch.start)
        for k in range(batch.count[0]):
            copy_hit(batch[k].ray, rays[batch[k].number].ray)
        batch.count[0] = 0


def traverse_solid(rays: Queue, root: Root, solid: Annotated[Array, SOLID], search: Search) -> None:
    """Trace a queue's rays through a root that is a CSG solid."""
    batch, count = new_batch(scratch_of(rays)), rays.count[0]

    def add(span: Span) -> None:
        origin, direction, hits_box, _ = ray_in_root(root, rays[span].ray)
        if hits_box:
            add_ray(batch, rays[span].ray, span.index, (origin, direction), root.placement, search)

    for first in range(0, count, width()):
        each(first, min(first + width(), count), add)
        if batch.count[0] > BATCH_SIZE - width() or first + width() >= count:
            trace_batch(solid[0], batch, rays)


def intersect_batch(solid: Annotated[Row, SOLID], memory: Pointer) -> None:
    batch, node, goes_on = Queue(memory, _BATCHED, BATCH_STRIDE), solid.node[0], local(I32)
    probes, states = new_queue(PROBE, BATCH_STRIDE), memory + _BATCH_BYTES
    stack = _Rows(local(csg.RESULT, MOST_OPERANDS * width()).cast(U8), csg.RESULT, width(), Span(0))

    def ask(span: Span, k: int, is_first: bool) -> None:
        item, state = batch[span], _Rows(states, csg.STATE, BATCH_STRIDE, span)[k]
        if item.start < math.inf:
            limit = max(item.limit, item.start)
            if is_first:
                state.is_inside, state.next.t = 0, math.inf
            state.was_inside = state.is_inside
            if crosses_box(item, node.operands[k], item.start, limit) if is_first else state.next.t <= item.start:
                probe = probes.push()
                probe.origin, probe.direction, probe.start, probe.found.t = (
                    item.origin,
                    item.direction,
                    item.start,
                    limit,
                )
                probe.size, probe.number = item.size, span.index

    def decide(span: Span, is_first: bool) -> None:
        item, own, first = batch[span], _Rows(states, csg.STATE, BATCH_STRIDE, span), math.inf
        if item.start < math.inf:
            for k in range(node.operand_count):
                first = min(first, own[k].next.t)
            if not is_first and _record_boundary(solid, item, own, stack):
                first = math.inf
            item.start = csg.group_end(first, item.size)
            goes_on[0] |= active_bits(first < math.inf)

    for_each(batch, lambda item: _begin(item, node))
    is_first = goes_on[0] = 1
    while goes_on[0]:
        for k in range(node.operand_count):
            each(0, batch.count[0], ask, k, is_first)
            if probes.count[0]:
                _advance(solid, probes, k, states)
        goes_on[0] = 0
        each(0, batch.count[0], decide, is_first)
        is_first = 0


def _begin(item: Item, node: Row) -> None:
    is_near, item.origin, item.skipped, item.size, t, item.limit = csg.restarted(
        node, item.ray, length(item.ray.direction)
    )
    item.direction, item.start = item.ray.direction, where(is_near, t, math.inf)
    set_slabs(item)


def _advance(solid: Row, probes: Queue, operand: int, states: Pointer) -> None:
    """Empty the probes: find each one's next hit on an operand, and whether it is inside that until then."""
    first, end = solid.ends[operand], solid.ends[operand + 1]

    def prepare(probe: Item) -> None:
        set_slabs(probe)
        probe.found.placement, probe.is_inside = MISS, 0

    def aim(probe: Item) -> None:
        probe.point = probe.origin + csg.halfway(probe.start, probe.found.t, probe.size) * probe.direction
        probe.found.t = where(probe.found.placement == MISS, math.inf, probe.found.t)

    for_each(probes, prepare)
    for k in range(first, end):
        solid.pieces[k].intersect.call(solid.pieces[k], probes.start)
    for_each(probes, aim)
    for k in range(first, end):
        solid.pieces[k].contains.call(solid.pieces[k], probes.start)
    for k in range(probes.count[0]):
        found, state = probes[k].found, _Rows(states, csg.STATE, BATCH_STRIDE, probes[k].number)[operand]
        csg.set_hit(state.last, state.next.t, state.next.placement, state.next.primitive)
        csg.set_hit(state.next, found.t, found.placement, found.primitive)
        state.is_inside = probes[k].is_inside
    probes.count[0] = 0


def _record_boundary(solid: Row, item: Item, states: _Rows, stack: _Rows) -> bool:
    """Keep the hit at which a ray has entered or left the result, if it has. Returns whether that ends its search."""
    result = csg.evaluate(solid.node[0], states, stack)
    if result.was_inside == result.is_inside:
        return False
    words = csg.STATE.itemsize // 4 * BATCH_STRIDE
    hit = Columns(states.memory, csg.STATE, BATCH_STRIDE)[result.operand * words + states.rays.index].last
    is_kept = record_hit(item.ray, item.skipped + hit.t, item.base + hit.placement, hit.primitive)
    if is_kept & (solid.is_any != 0):
        item.ray.t = -item.ray.t
    return is_kept
