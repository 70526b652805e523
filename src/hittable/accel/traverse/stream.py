"""Stream traversal of the root BVH and of the meshes that it instances: many rays take turns, a step each at a time.

A single ray waits for every node to load and mispredicts most branches. Here a step has no branch that depends on
the data, the steps of different rays overlap in the CPU, and nodes are prefetched some steps ahead.
"""

from typing import Any

from hittable.accel.layouts import LAST, LINKS, NODE_WORDS
from hittable.accel.rays import just_past
from hittable.accel.traverse import packets
from hittable.accel.traverse.leaf_batches import BATCH_STRIDE, IN_FLIGHT
from hittable.accel.traverse.shape_bvh import ray_in_root
from hittable.accel.traverse.single_ray import SORTING_NETWORK, child_keys, intersect_children, node_at
from hittable.accel.traverse.stream_leaves import enter_instances, intersect_parts, intersect_triangles
from hittable.accel.traverse.stream_state import (
    DONE,
    STACK_WORDS,
    Stream,
    StreamRoot,
    each_step,
    enqueue,
    new_stream,
    set_frame,
    slabs_in,
)
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import (
    active_bits,
    bits,
    bits_as_int,
    lane_numbers,
    lowest_bit,
    permute,
    where,
    width,
)
from hittable.compiler.intrinsics.memory import Pointer, layout, local
from hittable.runtime.queues import Item, Queue, for_each, new_queue

_KEYS = layout(keys=("i4", 8))
_SORTED = layout(order="i4", count="i4", nearest="i4")
_PUSH = layout(step="i4", top="i4", order="i4")


def traverse_stream(rays: Queue, root: StreamRoot) -> None:
    stream = new_stream(root, rays)
    each(0, rays.count[0], _prepare, stream)
    total, started = stream.waiting.count[0], 0
    stream.idle.count[0] = in_flight = min(total, IN_FLIGHT)
    for k in range(in_flight):
        stream.keys[_bottom(2 * k)], stream.links[_bottom(2 * k)], stream.idle[k].frame = DONE, DONE, 2 * k
    while started < total or stream.idle.count[0] < in_flight:
        free = stream.idle.count[0]
        stream.idle.count[0] = kept = max(free - (total - started), 0)
        each(kept, free, _start, stream, started - kept)
        started += free - kept
        _step_nodes(stream)
        at_leaves = stream.at_triangles.count[0] + stream.at_instances.count[0] + stream.at_parts.count[0]
        if at_leaves >= stream.at_nodes.count[0]:  # enough to fill each kind's SIMD lanes
            _step_leaves(stream)
        _pop(stream)


def _prepare(span: Span, stream: Stream) -> None:
    """Trace a vector of rays as a packet, or else queue those that hit the root's bounds."""
    ray, root = stream.rays[span].ray, stream.root
    origin, direction, hits_box, far = ray_in_root(root.bvh, ray)
    if not active_bits(hits_box):
        return
    if not root.has_cursors:
        ray.t_min, ray.after_placement, ray.after_primitive = 0.0, LAST, 0
    is_packet = packets.are_close(origin, direction, far, root.gap)
    if is_packet and packets.trace_packet(stream, span.first, origin, direction):
        return
    if hits_box:
        waiting = stream.waiting.push()
        waiting.ray, waiting.origin, waiting.direction = span.index, origin, direction
        waiting.t_min, waiting.t_max = ray.t_min, just_past(ray.t)


def _start(span: Span, stream: Stream, offset: int) -> None:
    frame, new, bvh = stream.idle[span].frame, stream.waiting[Span(span.first + offset)], stream.root.bvh
    ray = new.origin, new.direction
    set_frame(stream.frames[frame], new, ray, bvh.target[0], bvh.placement, 0, not stream.root.has_parts)
    enqueue(stream.at_nodes, frame, _bottom(frame), 0)


def _bottom(frame: int) -> int:
    return ((frame >> 1) + 1) * STACK_WORDS - 8


def _step_nodes(stream: Stream) -> None:
    """Test each ray's node. A ray goes on to the nearest child that it hits, and pushes any others."""
    steps, sorted_, pushes = stream.at_nodes, new_queue(_SORTED, BATCH_STRIDE), new_queue(_PUSH, BATCH_STRIDE)
    keys, children = local(I32, 8 * BATCH_STRIDE), local(I32, 8 * BATCH_STRIDE)

    def node_of(k: int) -> Pointer:
        return node_at(stream.frames[steps[k].frame].nodes, steps[k].link)

    def test(k: int) -> None:
        frame, node = stream.frames[steps[k].frame], node_of(k)
        keys[8 * k] = child_keys(*intersect_children(node, slabs_in(frame), frame.t_min, frame.t_max))
        children[8 * k] = (node + LINKS).cast(I32).vector(0, 8)

    def descend(span: Span) -> None:
        frame, top, own = steps[span].frame, steps[span].top, sorted_[span]
        count, link = own.count, own.nearest
        if count > 1:
            push = pushes.push()
            push.step, push.top, push.order = span.index, top, own.order
        if count == 0:
            enqueue(stream.at_pops, frame, top)
        else:
            _route(stream, frame, top - count + 1, link)

    each_step(steps, test, node_of, NODE_WORDS)
    end, steps.count[0] = steps.count[0], 0
    for first in range(0, end, width()):
        order, count = _sorted((keys.cast(_KEYS) + first)[lane_numbers(width())].keys)
        nearest = (children + 8 * first)[8 * lane_numbers(width()) + (order >> 3 * (8 - max(count, 1)) & 7)]
        own = sorted_[Span(first)]
        own.order, own.count, own.nearest = order, count, nearest
    each(0, end, descend)
    for k in range(pushes.count[0]):
        step, top, order = pushes[k].step, pushes[k].top, pushes[k].order >> 3 * lane_numbers(8) & 7
        stream.keys[top - 8] = permute(keys.vector(8 * step, 8), order)
        stream.links[top - 8] = permute(children.vector(8 * step, 8), order)


@staged
def _sorted(unsorted: tuple[Any, ...]) -> tuple[Any, Any]:
    """Sort each SIMD lane's eight keys. Returns the children, misses first and three bits each, and how many hit."""
    keys = list(unsorted)
    for a, b in (pair for partners in SORTING_NETWORK for pair in enumerate(partners) if pair[0] < pair[1]):
        keys[a], keys[b] = where(keys[a] < keys[b], (keys[a], keys[b]), (keys[b], keys[a]))
    return sum((key & 7) << 3 * k for k, key in enumerate(keys)), 8 + sum(key >> 31 for key in unsorted)


def _route(stream: Stream, frame: int, top: int, link: int) -> None:
    """Send a ray to the queue for its next step."""
    root = stream.root
    if link >= 0:
        enqueue(stream.at_nodes, frame, top, link)
    elif frame & 1 if root.has_instances else root.has_triangles:
        enqueue(stream.at_triangles, frame, top, link)
    elif root.has_instances and ~link >> 3 >= root.first_instance:
        enqueue(stream.at_instances, frame, top, link)
    else:
        enqueue(stream.at_parts, frame, top, link)


def _step_leaves(stream: Stream) -> None:
    def leave(steps: Queue) -> None:
        for_each(steps, lambda step: enqueue(stream.at_pops, step.frame, step.top))
        steps.count[0] = 0

    if stream.root.has_triangles:
        intersect_triangles(stream)
        leave(stream.at_triangles)
    if stream.root.has_instances:
        enter_instances(stream)
    if stream.root.has_parts and stream.at_parts.count[0]:
        intersect_parts(stream)
        leave(stream.at_parts)


def _pop(stream: Stream) -> None:
    """Pop each stack to the first entry that its ray enters before its hit. That may take it out of an instance."""
    steps = stream.at_pops
    for k in range(steps.count[0]):
        number, top = steps[k].frame, steps[k].top
        stream.links.prefetch(top)
        t_max = just_past(stream.rays[stream.frames[number].ray].ray.t)
        for frame in (number & ~1, number | 1) if stream.root.has_instances else (number,):
            stream.frames[frame].t_max = t_max
        while not (within := bits(stream.keys.vector(top, 8) <= bits_as_int(t_max) | 7)):
            top += 8
        top += lowest_bit(within)
        if stream.root.has_instances:
            steps[k].frame = where(top < stream.frames[number].stack_end, number, number & ~1)
        steps[k].top = top

    def go_on(step: Item) -> None:
        if (link := stream.links[step.top]) == DONE:
            stream.idle.push().frame = step.frame
        else:
            _route(stream, step.frame, step.top + 1, link)

    for_each(steps, go_on)
    steps.count[0] = 0
