"""Walking the root's tree with many rays in turn, one step of each at a time.

A ray that walks alone waits for every node to load and mispredicts most branches. Here a step has no branch that
depends on the data, the steps of different rays overlap in the processor, and a node is fetched a round ahead.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.binned_sah import STACK_SIZE
from hittable.accel.intersect import triangles
from hittable.accel.layouts import HEADER, LAST, LINKS, NODE_WORDS, PACK_WORDS
from hittable.accel.rays import Search, scratch_of
from hittable.accel.traverse import packets
from hittable.accel.traverse.leaf_batches import BATCH_BYTES, MOST_VISITS, TESTER, batch_in
from hittable.accel.traverse.shape_bvh import Root, Walk, entering
from hittable.accel.traverse.single_ray import Slab, children_met, node_at, sort_keys
from hittable.compiler.codegen.dtypes import F32, I32, U8
from hittable.compiler.intrinsics.columns import STRIDE, Columns, Span, append, each
from hittable.compiler.intrinsics.lanes import (
    active_bits,
    bits,
    bits_as_int,
    count_bits,
    lane_numbers,
    lowest_bit,
    permute,
    where,
    width,
)
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, address_of, allocate, layout, local
from hittable.compiler.targets.parameters import Array, Struct
from hittable.runtime.queues import Queue

IN_FLIGHT = MOST_VISITS

_DONE = -(2**31)
"""The link and the key at the bottom of every stack."""

_STACK_WORDS = (STACK_SIZE + 16) // 32 * 32 + 48  # an odd number of cache lines, so that stacks share no cache set
_QUEUE_STRIDE = IN_FLIGHT + 16
_STEP = layout(ray="i4", top="i4", link="i4")
_PREPARED = layout(
    waiting="i4",  # the numbers of the rays that meet the tree's box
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
"""Most of a tree of fewer nodes stays in the cache, and fetching ahead then only costs time."""

_KEYS_AT = _PREPARED.itemsize * STRIDE
_SCRATCH_BYTES = _KEYS_AT + 2 * 4 * IN_FLIGHT * _STACK_WORDS

MET_LAST = np.argsort(np.arange(256)[:, None] >> np.arange(8) & 1, axis=1, kind="stable").astype(np.int32)
"""For each set of children that a ray meets, an order of the eight that ends with those."""


class StreamRoot(Struct):
    """A BVH with what stream traversal needs besides. `gap` is the widest packet that is worth tracing."""

    tree: Root
    orders: Annotated[Array, I32]
    testers: Annotated[Array, TESTER]
    tester_count: int
    is_large: int
    gap: float


class _Queue(NamedTuple):
    size: Pointer
    steps: Columns


class _Walk(NamedTuple):
    """Stacks grow downward, and a step's `top` is the first entry that waits."""

    root: StreamRoot
    rays: Queue
    prepared: Columns
    keys: Pointer
    links: Pointer
    at_nodes: _Queue
    at_leaves: _Queue
    idle: _Queue


def thread_memory(size: int, *ray_sets: int) -> NDArray[np.uint8]:
    """Zeros, with sets of rays at those offsets ready to be traced."""
    start = -(-size // 64) * 64
    memory = allocate(start + _SCRATCH_BYTES, np.uint8)
    for offset in ray_sets:
        memory[offset : offset + HEADER.itemsize].view(HEADER)["scratch"] = address_of(memory) + start
    return memory


def _new_queue() -> _Queue:
    size = local(I32)
    size[0] = 0
    return _Queue(size, Columns(local(I32, 3 * _QUEUE_STRIDE), _STEP, _QUEUE_STRIDE))


def trace_tree(rays: Queue, root: StreamRoot, kind: Walk, search: Search) -> None:
    scratch = scratch_of(rays.start)
    keys = (scratch + _KEYS_AT).cast(I32)
    queues = _new_queue(), _new_queue(), _new_queue()
    walk = _Walk(root, rays, Columns(scratch, _PREPARED), keys, keys + IN_FLIGHT * _STACK_WORDS, *queues)
    total, started = local(I32), 0
    total[0] = 0
    each(0, rays.count[0], _prepare, walk, total, kind, search)
    walk.idle.size[0] = min(total[0], IN_FLIGHT)
    for k in range(walk.idle.size[0]):
        bottom = (k + 1) * _STACK_WORDS - 8
        walk.keys[bottom], walk.links[bottom], walk.idle.steps[k].top = _DONE, _DONE, bottom + 1
    while started < total[0] or walk.at_nodes.size[0] or walk.at_leaves.size[0]:
        free = walk.idle.size[0]
        walk.idle.size[0] = kept = max(free - (total[0] - started), 0)
        each(kept, free, _start, walk, started - kept)
        started += free - kept
        _step_nodes(walk, kind, search)
        _route(walk, walk.at_nodes)
        if walk.at_leaves.size[0] < 2 * walk.at_nodes.size[0]:  # each class should have enough to fill its lanes
            continue
        if kind is Walk.TRIANGLES:
            _test_triangles(walk, search)
        else:
            _test_parts(walk, search)
        _leave_leaves(walk, kind, search)
        _route(walk, walk.at_leaves)


def _prepare(span: Span, walk: _Walk, total: Pointer, kind: Walk, search: Search) -> None:
    ray, own = walk.rays[span].ray, walk.prepared[span]
    origin, direction, slabs, meets_box, far = entering(walk.root.tree, ray)
    if not active_bits(meets_box):
        return
    own.inverse, own.entering, own.leaving, own.near_side = zip(*slabs, strict=True)
    if kind is Walk.TRIANGLES:
        sheared = triangles.sheared(origin, direction)
        own.columns, own.origin, own.direction, own.shear = *sheared[:3], sheared[3:]
        if search is Search.CLOSEST:
            ray.t_min, ray.after_placement, ray.after_primitive = 0.0, LAST, 0
    else:
        own.origin, own.direction = origin, direction
    if packets.are_close(origin, direction, slabs, far, walk.root.gap):
        test = _test_pack if kind is Walk.TRIANGLES else _test_leaf
        nodes = walk.root.tree.target[0].nodes
        if packets.walk(nodes, origin, slabs, lambda: ray.t, lambda leaf: test(walk, span, leaf, search)):
            return
    if meets_box:
        walk.prepared[append(total)].waiting = span.index


def _test_pack(walk: _Walk, span: Span, leaf: int, search: Search) -> None:
    instance = walk.root.tree
    pack = triangles.pack_at(instance.target[0].packs, leaf)
    for k in range(span.first, span.first + width()):
        ray = walk.rays[k].ray
        if search is Search.ANY:
            sheared = _sheared(walk.prepared[k])
            if passed := triangles.passed_through(pack, sheared):
                _block(ray, passed, triangles.distances(pack, sheared))
        else:
            triangles.test_pack(pack, _sheared(walk.prepared[k]), ray, instance.placement)


def _block(ray: Any, passed: int, t: Any) -> None:
    ray.t = where(passed & bits((t > 0.0) & (t < ray.t)) != 0, -1.0, ray.t)


def _test_leaf(walk: _Walk, span: Span, leaf: int, search: Search) -> None:
    batch, tester = local(U8, BATCH_BYTES), walk.root.testers
    while leaf >> 3 >= tester[0].target[0].end:
        tester += 1
    count, visits = batch_in(batch)
    visit, ray = visits[Span(0)], walk.rays[span].ray
    count[0], visit.first, visit.count = width(), (leaf >> 3) - tester[0].target[0].start, (leaf & 7) + 1
    _lend(ray, walk.prepared[span], visit.ray, search)
    tester[0].test.call(tester, batch)
    ray.t, ray.placement, ray.primitive = visit.ray.t, visit.ray.placement, visit.ray.primitive


def _lend(ray: Any, own: Any, copy: Any, search: Search) -> None:
    copy.origin, copy.direction = own.origin, own.direction
    copy.t, copy.placement, copy.primitive = ray.t, ray.placement, ray.primitive
    if search is Search.NEXT:
        copy.t_min, copy.after_placement, copy.after_primitive = ray.t_min, ray.after_placement, ray.after_primitive


def _start(span: Span, walk: _Walk, offset: int) -> None:
    top, ray = walk.idle.steps[span].top, walk.prepared[Span(span.first + offset)].waiting
    step = walk.at_nodes.steps[append(walk.at_nodes.size)]
    step.ray, step.top, step.link = ray, top - 1, 0


def _step_nodes(walk: _Walk, kind: Walk, search: Search) -> None:
    tree, orders = walk.root.tree.target[0], walk.root.orders
    nodes, packs = tree.nodes, tree.packs
    for k in range(walk.at_nodes.size[0]):
        step = walk.at_nodes.steps[k]
        ray, own, top, node = walk.rays[step.ray].ray, walk.prepared[step.ray], step.top, node_at(nodes, step.link)
        slabs = [Slab(*numbers) for numbers in zip(own.inverse, own.entering, own.leaving, own.near_side, strict=True)]
        met, near = children_met(node, slabs, ray.t_min if search is Search.NEXT else 0.0, ray.t)
        hits, children = bits(met), (node + LINKS).cast(I32).vector(0, 8)
        place = top - count_bits(hits)
        if search is Search.ANY:
            walk.links[top - 8] = permute(children, orders.vector(8 * hits, 8))
        else:
            place = where(hits == 0, _next_place(walk, top, ray.t), place)
            keys = sort_keys(where(met, bits_as_int(near) & 0x7FFFFFF8 | lane_numbers(8), -1), descending=False)
            walk.keys[top - 8], walk.links[top - 8] = keys, permute(children, keys & 7)
        _move(walk, step, place, nodes, packs, kind)


def _next_place(walk: _Walk, top: int, reach: float) -> Any:
    """The first waiting entry that begins within reach."""
    limit = bits_as_int(reach) | 7
    while not (within := bits(walk.keys.vector(top, 8) <= limit)):
        top += 8
    return top + lowest_bit(within)


def _move(walk: _Walk, step: Any, place: int, nodes: Pointer, packs: Pointer, kind: Walk) -> None:
    step.link = link = walk.links[place]
    step.top = place + 1
    if walk.root.is_large:
        child = node_at(nodes, max(link, 0))
        if kind is Walk.TRIANGLES:
            child = where(link >= 0, child, triangles.pack_at(packs, where(link == _DONE, 0, ~link)))
        for line in range(0, PACK_WORDS if kind is Walk.TRIANGLES else NODE_WORDS, 16):
            child.prefetch(line)


def _route(walk: _Walk, queue: _Queue) -> None:
    count = queue.size[0]
    queue.size[0] = 0
    each(0, count, _route_span, walk, queue)


def _route_span(span: Span, walk: _Walk, queue: _Queue) -> None:
    old = queue.steps[span]
    ray, top, link = old.ray, old.top, old.link
    if link == _DONE:
        walk.idle.steps[append(walk.idle.size)].top = top
    elif link >= 0:
        _enqueue(walk.at_nodes, ray, top, link)
    else:
        _enqueue(walk.at_leaves, ray, top, link)


def _enqueue(queue: _Queue, ray: int, top: int, link: int) -> None:
    step = queue.steps[append(queue.size)]
    step.ray, step.top, step.link = ray, top, link


def _sheared(own: Any) -> triangles.Sheared:
    return triangles.Sheared(own.columns, own.origin, own.direction, *own.shear)


def _test_triangles(walk: _Walk, search: Search) -> None:
    """Each loop keeps the rays that the next one needs: those in line with a triangle, then those in reach of it."""
    packs, base = walk.root.tree.target[0].packs, walk.root.tree.placement
    passing, count = local(I32, 2 * IN_FLIGHT + 2), 0
    for k in range(walk.at_leaves.size[0]):
        step = walk.at_leaves.steps[k]
        inside = triangles.passed_through(triangles.pack_at(packs, ~step.link), _sheared(walk.prepared[step.ray]))
        passing[2 * count], passing[2 * count + 1] = k, inside
        count += inside != 0
    measured, crossed = local(F32, 8 * IN_FLIGHT + 8), 0
    for k in range(count):
        step = walk.at_leaves.steps[passing[2 * k]]
        pack, ray = triangles.pack_at(packs, ~step.link), walk.rays[step.ray].ray
        t = triangles.distances(pack, _sheared(walk.prepared[step.ray]))
        if search is Search.ANY:
            _block(ray, passing[2 * k + 1], t)
        else:
            hits = passing[2 * k + 1] & triangles.in_reach(t, ray)
            passing[2 * crossed], passing[2 * crossed + 1], measured[8 * crossed] = passing[2 * k], hits, t
            crossed += hits != 0
    for k in range(crossed):
        step = walk.at_leaves.steps[passing[2 * k]]
        pack, ray = triangles.pack_at(packs, ~step.link), walk.rays[step.ray].ray
        triangles.offer_each(pack, measured.vector(8 * k, 8), passing[2 * k + 1], ray, base)


def _test_parts(walk: _Walk, search: Search) -> None:
    batch = local(U8, BATCH_BYTES)
    count, visits = batch_in(batch)
    for number in range(walk.root.tester_count):
        tester, count[0] = walk.root.testers[number], 0
        each(0, walk.at_leaves.size[0], _add_visits, walk, tester.target[0].start, tester.target[0].end, batch)
        for k in range(count[0]):
            _lend(walk.rays[visits[k].number].ray, walk.prepared[visits[k].number], visits[k].ray, search)
        tester.test.call(tester, batch)
        for k in range(count[0]):
            copy, ray = visits[k].ray, walk.rays[visits[k].number].ray
            ray.t, ray.placement, ray.primitive = copy.t, copy.placement, copy.primitive


def _add_visits(span: Span, walk: _Walk, start: int, end: int, batch: Pointer) -> None:
    step, (count, visits) = walk.at_leaves.steps[span], batch_in(batch)
    leaf = ~step.link
    if start <= leaf >> 3 < end:
        visit = visits[append(count)]
        visit.number, visit.first, visit.count = step.ray, (leaf >> 3) - start, (leaf & 7) + 1


def _leave_leaves(walk: _Walk, kind: Walk, search: Search) -> None:
    tree = walk.root.tree.target[0]
    nodes, packs = tree.nodes, tree.packs.cast(F32)
    for k in range(walk.at_leaves.size[0]):
        step = walk.at_leaves.steps[k]
        top, reach = step.top, walk.rays[step.ray].ray.t
        if search is Search.ANY:
            place = where(reach < 0.0, (top // _STACK_WORDS + 1) * _STACK_WORDS - 8, top)
        else:
            place = _next_place(walk, top, reach)
        _move(walk, step, place, nodes, packs, kind)
