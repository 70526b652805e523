"""The kernel that builds a BVH: top down, by binned SAH splits, with eight children to a node.

A box is one vector of eight words: low x, y, z, its number, minus high x, y, z, and its label. A union is then one
minimum. Only boxes of one label share a leaf.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any

from hittable.accel.layouts import LEAF_SIZE, LINKS, MAX_SAH_DEPTH, NODE_WORDS, STACK_SIZE
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.lanes import i32, lane, shuffle, spread, where
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, local, pointer_to
from hittable.compiler.targets.parameters import Array

BINS = 16


BOX = layout(words=("f4", 8))
RANGE = layout(start="i4", end="i4", depth="i4", link="i4")
JOB = layout(
    boxes=pointer_to(F32),
    root=RANGE,
    alone_from="f4",  # each label from this one on belongs to a single box, an instance
    defer_below="i4",  # smaller ranges are left for other jobs
    deferred=pointer_to(RANGE),
    deferred_count="i4",
)


def build_nodes(job: Annotated[Row, JOB], nodes: Annotated[Array, F32]) -> int:
    """Build the nodes over a range of boxes, reordering it. Returns the number of nodes."""
    links, stack = nodes.cast(I32), local(RANGE, STACK_SIZE)
    ends, extents = local(I32, 16), local(F32, 8 * 24)
    _set_range(stack[0], job.root.start, job.root.end, job.root.depth, -1)
    top, node_count = 1, 0
    while top > 0:
        top -= 1
        depth, parent_link = stack[top].depth, stack[top].link
        if parent_link >= 0:
            links[parent_link] = node_count
        children = _children(job, stack[top].start, stack[top].end, depth, ends, extents)
        base = node_count * NODE_WORDS
        node_count += 1
        for k in range(spread(8, 1)):
            for axis in range(3):
                nodes[base + 16 * axis + k] = extents[24 * k + axis] if k < children else math.inf
                nodes[base + 16 * axis + 8 + k] = -extents[24 * k + 4 + axis] if k < children else -math.inf
            links[base + LINKS + k] = 0
        for k in range(children - 1, -1, -1):
            start, end, link = ends[2 * k], ends[2 * k + 1], base + LINKS + k
            if _is_leaf(end - start, extents + 24 * k):
                links[link] = ~(start << 3 | end - start - 1)
            elif end - start < job.defer_below:
                _set_range(job.deferred[job.deferred_count], start, end, depth + 1, link)
                job.deferred_count += 1
            else:
                _set_range(stack[top], start, end, depth + 1, link)
                top += 1
    return node_count


def _set_range(target: Row, start: int, end: int, depth: int, link: int) -> None:
    target.start, target.end, target.depth, target.link = start, end, depth, link


def _children(job: Row, start: int, end: int, depth: int, ends: Pointer, extents: Pointer) -> int:
    """Split the largest child again and again until there are eight."""
    ends[0], ends[1] = start, end
    _measure(job.boxes, start, end, extents)
    count = 1
    while count < 8:
        widest, greatest = -1, -1.0
        for k in range(count):
            size = ends[2 * k + 1] - ends[2 * k]
            weight = _half_area(extents.vector(24 * k, 8)) if depth < MAX_SAH_DEPTH else float(size)
            if not _is_leaf(size, extents + 24 * k) and not weight <= greatest:
                widest, greatest = k, weight
        if widest < 0:
            break
        start, end = ends[2 * widest], ends[2 * widest + 1]
        middle = _split(job, start, end, extents + 24 * widest) if depth < MAX_SAH_DEPTH else start
        if middle in (start, end):
            middle = (start + end) >> 1
        ends[2 * widest + 1], ends[2 * count], ends[2 * count + 1] = middle, middle, end
        _measure(job.boxes, start, middle, extents + 24 * widest)
        _measure(job.boxes, middle, end, extents + 24 * count)
        count += 1
    return count


def _measure(boxes: Pointer, start: int, end: int, extent: Pointer) -> None:
    """Write the union of the boxes, the greatest of each word, and the bounds of their doubled centroids."""
    union, greatest = spread(math.inf, 8), spread(-math.inf, 8)
    low, high = spread(math.inf, 4), spread(-math.inf, 4)
    for k in range(start, end):
        box = (boxes.cast(BOX) + k).cast(F32)
        union, greatest = min(union, box.vector(0, 8)), max(greatest, box.vector(0, 8))
        center = box.vector(0, 4) - box.vector(4, 4)
        low, high = min(low, center), max(high, center)
    extent[0], extent[8], extent[16], extent[20] = union, greatest, low, high


def _is_leaf(size: int, extent: Pointer) -> bool:
    return bool(size <= LEAF_SIZE and extent[7] == extent[15])


def _half_area(box: Any) -> Any:
    sides = shuffle(box, (0, 1, 2, 0)) + shuffle(box, (4, 5, 6, 4))
    faces = sides * shuffle(sides, (1, 2, 0, 0))
    return lane(faces, 0) + lane(faces, 1) + lane(faces, 2)


def _split(job: Row, start: int, end: int, extent: Pointer) -> int:
    boxes, size = job.boxes.cast(BOX), end - start
    bin_count = min(BINS, 4 + (size >> 2))
    low, spans = extent.vector(16, 4), extent.vector(20, 4) - extent.vector(16, 4)
    scale = where(spans > 1e-30, (bin_count - 0.01) / spans, 0.0)
    bins, counts = local(F32, 8 * 3 * BINS), local(I32, 3 * BINS)
    for k in range(bin_count):
        for axis in range(3):
            bins[8 * (axis * BINS + k)], counts[axis * BINS + k] = spread(math.inf, 8), 0
    for k in range(start, end):
        box = (boxes + k).cast(F32)
        places = i32((box.vector(0, 4) - box.vector(4, 4) - low) * scale) & BINS - 1
        for axis in range(3):
            place = axis * BINS + lane(places, axis)
            bins[8 * place] = min(bins.vector(8 * place, 8), box.vector(0, 8))
            counts[place] += 1
    axis, plane = _best_sah_plane(bins, counts, bin_count, 0 if extent[15] >= job.alone_from else 3)
    offset, factor = lane(low, axis), lane(scale, axis)
    return _partition(boxes, start, end, lambda box: (box[axis] - box[4 + axis] - offset) * factor < plane)


def _best_sah_plane(bins: Pointer, counts: Pointer, bin_count: int, leaf_shift: int) -> tuple[int, int]:
    """Return the axis and bin of the cheapest split. A side costs its area times the leaves that it would fill."""
    right_costs, spare = local(F32, BINS), (1 << leaf_shift) - 1
    least, best_axis, best_plane = math.inf, 0, 0
    for axis in range(spread(3, 1)):
        union, count = spread(math.inf, 8), 0
        for k in range(bin_count - 1, 0, -1):
            union, count = min(union, bins.vector(8 * (axis * BINS + k), 8)), count + counts[axis * BINS + k]
            right_costs[k] = _half_area(union) * (count + spare >> leaf_shift)  # NaN for an empty side, never least
        union, count = spread(math.inf, 8), 0
        for k in range(bin_count - 1):
            union, count = min(union, bins.vector(8 * (axis * BINS + k), 8)), count + counts[axis * BINS + k]
            cost = _half_area(union) * (count + spare >> leaf_shift) + right_costs[k + 1]
            least, best_axis, best_plane = where(cost < least, (cost, axis, k + 1), (least, best_axis, best_plane))
    return best_axis, best_plane


def _partition(boxes: Pointer, start: int, end: int, goes_first: Callable[[Pointer], bool]) -> int:
    """Partition boxes in place, and return the middle. All are swapped, since a branch could not be predicted."""
    middle = start
    for k in range(start, end):
        box, other = (boxes + k).cast(F32), (boxes + middle).cast(F32)
        middle += goes_first(box)
        box[0], other[0] = other.vector(0, 8), box.vector(0, 8)
    return middle
