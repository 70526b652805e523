"""What stream traversal keeps for the rays that it has in flight: their frames, their stacks and their queues."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.filters import CANDIDATE, Filters
from hittable.accel.intersect.triangles import Sheared, sheared
from hittable.accel.layouts import HEADER, INSTANCE, STACK_SIZE
from hittable.accel.rays import header_of, scratch_of
from hittable.accel.traverse import batch_csg
from hittable.accel.traverse.leaf_batches import BATCH_STRIDE, IN_FLIGHT, INTERSECTOR, VISIT
from hittable.accel.traverse.shape_bvh import Root
from hittable.accel.traverse.single_ray import Slab, slabs_of
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.memory import (
    VECTOR,
    Pointer,
    Row,
    View,
    address_of,
    allocate,
    layout,
    pointer_to,
)
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import Vec3
from hittable.runtime.queues import Queue, aligned, new_queue

DONE = -(2**31)
"""This is the link and the key at the bottom of every stack."""

STACK_WORDS = (2 * STACK_SIZE + 16) // 32 * 32 + 48
"""A stack has room for two BVHs, in an odd number of cache lines, so that stacks share no cache set."""

FRAME = layout(
    inverse=VECTOR,
    entering=VECTOR,
    leaving=VECTOR,
    near_side=("i4", 3),
    t_min="f4",
    t_max="f4",
    nodes=pointer_to(F32),
    ray="i4",
    stack_end="i4",  # the entries from here down the stack belong to the top-level BVH
    origin=VECTOR,  # for triangles, these are as `sheared` gives them
    direction=VECTOR,
    shear=("f4", 2),
    columns=("i4", 3),
    placement="i4",
    packs=pointer_to(F32),
)
"""A frame is a ray as one BVH sees it: a cache line for nodes, and one for leaves.

Each ray in flight has an even frame for the top-level BVH, and the next for the instance that it is in.
"""

STEP = layout(frame="i4", top="i4", link="i4")
"""A step is where a ray goes next. Stacks grow downward, and `top` is the next entry to pop."""

_WAITING = layout(ray="i4", origin=VECTOR, direction=VECTOR, t_min="f4", t_max="f4")
_AHEAD = 8
"""How many steps ahead a node or a pack is prefetched."""

_HIT = layout(ray="i4", t="f4", placement="i4", primitive="i4")
_SCRATCH = layout(
    frames=("u1", 2 * IN_FLIGHT * FRAME.itemsize),
    keys=("i4", IN_FLIGHT * STACK_WORDS),
    links=("i4", IN_FLIGHT * STACK_WORDS),
    waiting=("u1", Queue(0, _WAITING).nbytes),
    hits=("u1", Queue(0, _HIT).nbytes),
    candidates=("u1", Queue(0, CANDIDATE).nbytes),
)
assert 8 * IN_FLIGHT <= CAPACITY, "each ray in flight may hit a whole pack"


class StreamRoot(Struct):
    """A BVH with what stream traversal needs besides.

    instances: the rows of the BVH's instances, whose leaves begin at `first_instance`.
    has_cursors: whether the rays have cursors. If not, they are given one at their origins.
    is_any: whether they search for any hit. It is not compiled in, so that one kernel serves every search.
    gap: the widest packet that is worth tracing.
    """

    bvh: Root
    intersectors: Annotated[Array, INTERSECTOR]
    intersector_count: int
    instances: Annotated[Array, INSTANCE]
    first_instance: int
    has_cursors: int
    is_any: int
    gap: float
    filters: Filters
    has_triangles: bool
    has_parts: bool

    @property
    def has_instances(self) -> bool:
        """Whether rays go on from the top-level BVH into instances of meshes."""
        return self.has_triangles and self.has_parts


class Stream(NamedTuple):
    """The state of a stream. Rays that hit the root's bounds are `waiting` for a frame that is `idle`."""

    root: StreamRoot
    rays: Queue
    frames: Pointer
    keys: Pointer
    links: Pointer
    waiting: Queue
    hits: Queue
    candidates: Queue
    idle: Queue
    at_nodes: Queue
    at_triangles: Queue
    at_instances: Queue
    at_parts: Queue
    at_pops: Queue


def thread_memory(size: int, *ray_queues: int) -> NDArray[np.uint8]:
    """Allocate a thread's zeroed memory and its traversal scratch, for queues of rays at those offsets."""
    start = aligned(size)
    memory = allocate(start + batch_csg.SCRATCH_BYTES + _SCRATCH.itemsize, np.uint8)
    for offset in ray_queues:
        memory[offset : offset + HEADER.itemsize].view(HEADER)["scratch"] = address_of(memory) + start
    return memory


@staged
def new_stream(root: StreamRoot, rays: Queue) -> Stream:
    scratch = scratch_of(rays) + batch_csg.SCRATCH_BYTES
    frames, keys, links, *starts = [scratch + start for _, start in dict[str, Any](_SCRATCH.fields or {}).values()]
    queues = [Queue(start, item) for start, item in zip(starts, (_WAITING, _HIT, CANDIDATE), strict=True)]
    for queue in queues:
        queue.count[0] = 0
    steps = [new_queue(STEP, BATCH_STRIDE) for _ in range(6)]
    return Stream(root, rays, frames.cast(FRAME), keys.cast(I32), links.cast(I32), *queues, *steps)


def new_visits(stream: Stream) -> Queue:
    visits = new_queue(VISIT, BATCH_STRIDE)
    header_of(visits).scratch = scratch_of(stream.rays)
    return visits


def enqueue(queue: Queue, frame: int, top: int, link: int | None = None) -> None:
    step = queue.push()
    step.frame, step.top = frame, top
    if link is not None:
        step.link = link


def each_step(steps: Queue, body: Callable[[int], None], memory_of: Callable[[int], Pointer], words: int) -> None:
    """Run `body(k)` for each step, and prefetch so many words of a later one's memory."""
    count = steps.count[0]
    for k in range(count):
        for line in tuple(range(0, words, 16)):
            memory_of(min(k + _AHEAD, count - 1)).prefetch(line)
        body(k)


def set_frame(
    frame: Row, outer: View, ray: tuple[Vec3, Vec3], bvh: Row, placement: int, stack_end: int, is_mesh: bool
) -> None:
    """Fill a frame for a ray in a BVH's coordinates. `outer` has its number and its range."""
    slabs = [*zip(*slabs_of(*ray), strict=True)]
    for_nodes = slabs, outer.t_min, outer.t_max, bvh.nodes.address, outer.ray, stack_end
    if is_mesh:
        own = sheared(*ray)
        frame.fill(for_nodes, own.origin, own.direction, own[3:], own.columns, placement, bvh.packs.address)
    else:
        frame.fill(for_nodes, ray)


def slabs_in(frame: Row) -> list[Slab]:
    return [Slab(*x) for x in zip(frame.inverse, frame.entering, frame.leaving, frame.near_side, strict=True)]


def sheared_in(frame: Row) -> Sheared:
    return Sheared(frame.columns, frame.origin, frame.direction, *frame.shear)
