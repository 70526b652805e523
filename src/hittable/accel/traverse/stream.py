"""Stream traversal of the root BVH: many rays take turns, one step of each at a time.

A single ray waits for every node to load and mispredicts most branches. Here a step has no branch that depends on
the data, the steps of different rays overlap in the CPU, and a node is prefetched a round ahead.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.intersect import triangles
from hittable.accel.layouts import HEADER, LAST, LINKS, NODE_WORDS, PACK_WORDS, STACK_SIZE
from hittable.accel.rays import Search, copy_hit, just_past
from hittable.accel.traverse import packets
from hittable.accel.traverse.leaf_batches import BATCH_STRIDE, IN_FLIGHT, INTERSECTOR, VISIT
from hittable.accel.traverse.shape_bvh import BvhKind, Root, ray_in_root
from hittable.accel.traverse.single_ray import Slab, intersect_children, node_at, sorted_keys
from hittable.compiler.codegen.dtypes import F32, I32, U8
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.columns import STRIDE, Columns, Span, append, each
from hittable.compiler.intrinsics.lanes import (
    active_bits,
    bits,
    bits_as_int,
    count_bits,
    lowest_bit,
    permute,
    where,
    width,
)
from hittable.compiler.intrinsics.memory import VECTOR, Layout, Pointer, View, address_of, allocate, layout, local
from hittable.compiler.targets.parameters import Array, Struct
from hittable.runtime.queues import HEADER_BYTES, Queue

_DONE = -(2**31)
"""This is the link and the key at the bottom of every stack."""

_STACK_WORDS = (STACK_SIZE + 16) // 32 * 32 + 48  # an odd number of cache lines, so that stacks share no cache set
_STEP = layout(ray="i4", top="i4", link="i4")
_PREPARED = layout(
    waiting="i4",  # the numbers of the rays that hit the BVH's bounds
    inverse=VECTOR,
    entering=VECTOR,
    leaving=VECTOR,
    near_side=("i4", 3),
    origin=VECTOR,
    direction=VECTOR,
    columns=("i4", 3),
    shear=VECTOR,
)
LEAST_PREFETCHED = 4096
"""Most of a BVH of fewer nodes stays in the cache, and prefetching then only costs time."""

_KEYS_AT = _PREPARED.itemsize * STRIDE
_SCRATCH_BYTES = _KEYS_AT + 2 * 4 * IN_FLIGHT * _STACK_WORDS

HITS_LAST = np.argsort(np.arange(256)[:, None] >> np.arange(8) & 1, axis=1, kind="stable").astype(np.int32)
"""For each bit mask of children that are hit, this has an order of the eight that ends with those."""


class StreamRoot(Struct):
    """A BVH with what stream traversal needs besides. `gap` is the widest packet that is worth tracing."""

    bvh: Root
    orders: Annotated[Array, I32]
    intersectors: Annotated[Array, INTERSECTOR]
    intersector_count: int
    is_large: int
    gap: float


class _Stream(NamedTuple):
    """The state of a stream. Stacks grow downward, and a step's `top` is the next entry to pop."""

    root: StreamRoot
    rays: Queue
    prepared: Columns
    keys: Pointer
    links: Pointer
    at_nodes: Queue
    at_leaves: Queue
    idle: Queue


def thread_memory(size: int, *ray_queues: int) -> NDArray[np.uint8]:
    """Allocate a thread's zeroed memory and its traversal scratch, for queues of rays at those offsets."""
    start = -(-size // 64) * 64
    memory = allocate(start + _SCRATCH_BYTES, np.uint8)
    for offset in ray_queues:
        memory[offset : offset + HEADER.itemsize].view(HEADER)["scratch"] = address_of(memory) + start
    return memory


@staged
def _new_queue(item: Layout) -> Queue:
    queue = Queue(local(U8, HEADER_BYTES + item.itemsize * BATCH_STRIDE), item, BATCH_STRIDE)
    queue.count[0] = 0
    return queue


def traverse_stream(rays: Queue, root: StreamRoot, kind: BvhKind, search: Search) -> None:
    scratch = rays.start.cast(HEADER)[0].scratch
    keys = (scratch + _KEYS_AT).cast(I32)
    queues = _new_queue(_STEP), _new_queue(_STEP), _new_queue(_STEP)
    stream = _Stream(root, rays, Columns(scratch, _PREPARED), keys, keys + IN_FLIGHT * _STACK_WORDS, *queues)
    total, started = local(I32), 0
    total[0] = 0
    each(0, rays.count[0], _prepare, stream, total, kind, search)
    stream.idle.count[0] = min(total[0], IN_FLIGHT)
    for k in range(stream.idle.count[0]):
        bottom = (k + 1) * _STACK_WORDS - 8
        stream.keys[bottom], stream.links[bottom], stream.idle[k].top = _DONE, _DONE, bottom + 1
    while started < total[0] or stream.at_nodes.count[0] or stream.at_leaves.count[0]:
        free = stream.idle.count[0]
        stream.idle.count[0] = kept = max(free - (total[0] - started), 0)
        each(kept, free, _start, stream, started - kept)
        started += free - kept
        _step_nodes(stream, kind, search)
        _route(stream, stream.at_nodes)
        if (
            stream.at_leaves.count[0] < 2 * stream.at_nodes.count[0]
        ):  # each class should have enough to fill its SIMD lanes
            continue
        if kind is BvhKind.TRIANGLES:
            _intersect_triangles(stream, search)
        else:
            _intersect_parts(stream, search)
        _pop_after_leaves(stream, kind, search)
        _route(stream, stream.at_leaves)


def _prepare(span: Span, stream: _Stream, total: Pointer, kind: BvhKind, search: Search) -> None:
    ray, own = stream.rays[span].ray, stream.prepared[span]
    origin, direction, slabs, hits_box, far = ray_in_root(stream.root.bvh, ray)
    if not active_bits(hits_box):
        return
    own.inverse, own.entering, own.leaving, own.near_side = zip(*slabs, strict=True)
    if kind is BvhKind.TRIANGLES:
        sheared = triangles.sheared(origin, direction)
        own.columns, own.origin, own.direction, own.shear = *sheared[:3], sheared[3:]
        if search is Search.CLOSEST:
            ray.t_min, ray.after_placement, ray.after_primitive = 0.0, LAST, 0
    else:
        own.origin, own.direction = origin, direction
    if packets.are_coherent(origin, direction, slabs, far, stream.root.gap):
        test = _packet_triangles if kind is BvhKind.TRIANGLES else _packet_leaf
        nodes = stream.root.bvh.target[0].nodes
        if packets.traverse_packet(nodes, origin, slabs, ray, lambda leaf: test(stream, span, leaf, search)):
            return
    if hits_box:
        stream.prepared[append(total)].waiting = span.index


def _packet_triangles(stream: _Stream, span: Span, leaf: int, search: Search) -> None:
    instance = stream.root.bvh
    pack = triangles.pack_at(instance.target[0].packs, leaf)
    for k in range(span.first, span.first + width()):
        ray = stream.rays[k].ray
        if search is Search.ANY:
            sheared = _sheared(stream.prepared[k])
            if passed := triangles.passed_through(pack, sheared):
                _occlude(ray, passed, triangles.distances(pack, sheared))
        else:
            triangles.intersect_pack(pack, _sheared(stream.prepared[k]), ray, instance.placement)


def _occlude(ray: View, passed: int, t: Any) -> None:
    ray.t = where(passed & bits((t > 0.0) & (t < ray.t)) != 0, -1.0, ray.t)


def _packet_leaf(stream: _Stream, span: Span, leaf: int, search: Search) -> None:
    visits, intersector = _new_queue(VISIT), stream.root.intersectors
    while leaf >> 3 >= intersector[0].target[0].end:
        intersector += 1
    visit, ray = visits[Span(0)], stream.rays[span].ray
    visits.count[0], visit.first, visit.count = width(), (leaf >> 3) - intersector[0].target[0].start, (leaf & 7) + 1
    _copy_ray(ray, stream.prepared[span], visit.ray, search)
    intersector[0].kernel.call(intersector, visits.start)
    copy_hit(visit.ray, ray)


def _copy_ray(ray: View, own: View, copy: View, search: Search) -> None:
    copy.origin, copy.direction = own.origin, own.direction
    copy_hit(ray, copy)
    if search is Search.NEXT:
        copy.t_min, copy.after_placement, copy.after_primitive = ray.t_min, ray.after_placement, ray.after_primitive


def _start(span: Span, stream: _Stream, offset: int) -> None:
    top, ray = stream.idle[span].top, stream.prepared[Span(span.first + offset)].waiting
    _enqueue(stream.at_nodes, ray, top - 1, 0)


def _step_nodes(stream: _Stream, kind: BvhKind, search: Search) -> None:
    bvh, orders = stream.root.bvh.target[0], stream.root.orders
    nodes, packs = bvh.nodes, bvh.packs
    for k in range(stream.at_nodes.count[0]):
        step = stream.at_nodes[k]
        ray, own, top, node = stream.rays[step.ray].ray, stream.prepared[step.ray], step.top, node_at(nodes, step.link)
        slabs = [Slab(*numbers) for numbers in zip(own.inverse, own.entering, own.leaving, own.near_side, strict=True)]
        t_max = ray.t if search is Search.ANY else just_past(ray.t)
        is_hit, near = intersect_children(node, slabs, ray.t_min if search is Search.NEXT else 0.0, t_max)
        hits, children = bits(is_hit), (node + LINKS).cast(I32).vector(0, 8)
        place = top - count_bits(hits)
        if search is Search.ANY:
            stream.links[top - 8] = permute(children, orders.vector(8 * hits, 8))
        else:
            place = where(hits == 0, _next_place(stream, top, t_max), place)
            keys = sorted_keys(is_hit, near, descending=False)
            stream.keys[top - 8], stream.links[top - 8] = keys, permute(children, keys & 7)
        _move(stream, step, place, nodes, packs, kind)


def _next_place(stream: _Stream, top: int, t_max: float) -> Any:
    """Return the first entry of a stack that the ray enters before `t_max`."""
    limit = bits_as_int(t_max) | 7
    while not (within := bits(stream.keys.vector(top, 8) <= limit)):
        top += 8
    return top + lowest_bit(within)


def _move(stream: _Stream, step: View, place: int, nodes: Pointer, packs: Pointer, kind: BvhKind) -> None:
    step.link = link = stream.links[place]
    step.top = place + 1
    if stream.root.is_large:
        child = node_at(nodes, max(link, 0))
        if kind is BvhKind.TRIANGLES:
            child = where(link >= 0, child, triangles.pack_at(packs, where(link == _DONE, 0, ~link)))
        for line in range(0, PACK_WORDS if kind is BvhKind.TRIANGLES else NODE_WORDS, 16):
            child.prefetch(line)


def _route(stream: _Stream, queue: Queue) -> None:
    """Empty a queue, and send each of its rays to the queue for its next step."""

    def route(span: Span) -> None:
        ray, top, link = queue[span].ray, queue[span].top, queue[span].link
        if link == _DONE:
            stream.idle.push().top = top
        elif link >= 0:
            _enqueue(stream.at_nodes, ray, top, link)
        else:
            _enqueue(stream.at_leaves, ray, top, link)

    count, queue.count[0] = queue.count[0], 0
    each(0, count, route)


def _enqueue(queue: Queue, ray: int, top: int, link: int) -> None:
    step = queue.push()
    step.ray, step.top, step.link = ray, top, link


def _sheared(own: View) -> triangles.Sheared:
    return triangles.Sheared(own.columns, own.origin, own.direction, *own.shear)


def _intersect_triangles(stream: _Stream, search: Search) -> None:
    """Intersect in three passes, each over the rays that the last one kept: edge tests, distances, then recording."""
    packs, base = stream.root.bvh.target[0].packs, stream.root.bvh.placement
    passing, count = local(I32, 2 * IN_FLIGHT + 2), 0
    for k in range(stream.at_leaves.count[0]):
        step = stream.at_leaves[k]
        inside = triangles.passed_through(triangles.pack_at(packs, ~step.link), _sheared(stream.prepared[step.ray]))
        passing[2 * count], passing[2 * count + 1] = k, inside
        count += inside != 0
    measured, crossed = local(F32, 8 * IN_FLIGHT + 8), 0
    for k in range(count):
        step = stream.at_leaves[passing[2 * k]]
        pack, ray = triangles.pack_at(packs, ~step.link), stream.rays[step.ray].ray
        t = triangles.distances(pack, _sheared(stream.prepared[step.ray]))
        if search is Search.ANY:
            _occlude(ray, passing[2 * k + 1], t)
        else:
            hits = passing[2 * k + 1] & triangles.in_range(t, ray)
            passing[2 * crossed], passing[2 * crossed + 1], measured[8 * crossed] = passing[2 * k], hits, t
            crossed += hits != 0
    for k in range(crossed):
        step = stream.at_leaves[passing[2 * k]]
        pack, ray = triangles.pack_at(packs, ~step.link), stream.rays[step.ray].ray
        triangles.record_hits(pack, measured.vector(8 * k, 8), passing[2 * k + 1], ray, base)


def _intersect_parts(stream: _Stream, search: Search) -> None:
    visits = _new_queue(VISIT)

    def add_visit(span: Span, start: int, end: int) -> None:
        step, leaf = stream.at_leaves[span], ~stream.at_leaves[span].link
        if start <= leaf >> 3 < end:
            visit = visits.push()
            visit.number, visit.first, visit.count = step.ray, (leaf >> 3) - start, (leaf & 7) + 1

    for number in range(stream.root.intersector_count):
        intersector, visits.count[0] = stream.root.intersectors[number], 0
        each(0, stream.at_leaves.count[0], add_visit, intersector.target[0].start, intersector.target[0].end)
        for k in range(visits.count[0]):
            _copy_ray(stream.rays[visits[k].number].ray, stream.prepared[visits[k].number], visits[k].ray, search)
        intersector.kernel.call(intersector, visits.start)
        for k in range(visits.count[0]):
            copy_hit(visits[k].ray, stream.rays[visits[k].number].ray)


def _pop_after_leaves(stream: _Stream, kind: BvhKind, search: Search) -> None:
    nodes, packs = stream.root.bvh.target[0].nodes, stream.root.bvh.target[0].packs
    for k in range(stream.at_leaves.count[0]):
        step = stream.at_leaves[k]
        top, t_max = step.top, stream.rays[step.ray].ray.t
        if search is Search.ANY:
            place = where(t_max < 0.0, (top // _STACK_WORDS + 1) * _STACK_WORDS - 8, top)
        else:
            place = _next_place(stream, top, just_past(t_max))
        _move(stream, step, place, nodes, packs, kind)
