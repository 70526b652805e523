"""Building an 8-wide BVH on several threads. The result does not depend on how many."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.binned_sah import JOB, RANGE, build_nodes
from hittable.accel.layouts import LINKS, NODE_WORDS
from hittable.compiler.intrinsics.memory import address_of, allocate
from hittable.compiler.targets.kernels import kernel
from hittable.errors import InvalidValueError
from hittable.runtime.threads import in_parallel

MOST_BOXES = 2**28 - 1
NUMBER_MARK = 0x40000000
"""This bit is set in a box's number, so that as a float it is no denormal, which some CPUs are slow on."""

BOX_PADDING = 2.0**-21
"""Boxes grow by this share of their greatest coordinate, which covers the rounding in testing them."""

_FEWEST_IN_PARALLEL = 50_000
_JOBS = 16


class Bvh(NamedTuple):
    """A BVH's nodes, and the boxes' numbers in the `order` of its leaves. A leaf is `~(first << 3 | count - 1)`."""

    nodes: NDArray[np.float32]
    order: NDArray[np.int32]

    @property
    def links(self) -> NDArray[np.int32]:
        return self.nodes.view(np.int32)[:, LINKS : LINKS + 8]


def new_boxes(count: int) -> NDArray[np.float32]:
    if count > MOST_BOXES:
        raise InvalidValueError(f"one mesh or group holds {count:,} primitives, and the limit is {MOST_BOXES:,}")
    return allocate(8 * count, np.float32).reshape(count, 8)


def half_areas(boxes: NDArray[Any]) -> NDArray[Any]:
    x, y, z = (boxes[:, :3] + boxes[:, 4:7]).T
    return np.asarray(x * y + y * z + z * x)


def child_boxes(nodes: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the low and high corners of eight children for each node. An empty place has its low above its high."""
    return nodes[:, :LINKS].reshape(-1, 3, 2, 8).transpose(0, 3, 2, 1).reshape(-1, 6).astype(np.float64)


def cover(nodes: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the up to 64 boxes that are two levels below a BVH's root, or are leaves above that."""
    links = nodes[0].view(np.int32)[LINKS : LINKS + 8]
    boxes = np.concatenate([child_boxes(nodes[:1])[links < 0], child_boxes(nodes[links[links > 0]])])
    return boxes[boxes[:, 0] <= boxes[:, 3]]


def reduce_upward(links: NDArray[np.int32], values: NDArray[Any], operation: np.ufunc) -> None:
    """Fill in the value of each child that is a node from those of its own eight, given those of the leaves."""
    levels: list[NDArray[Any]] = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        levels.append(links[levels[-1]][links[levels[-1]] > 0])
    for level in reversed(levels):
        rows, places = np.nonzero(links[level] > 0)
        values[level[rows], places] = operation.reduce(values[links[level[rows], places]], axis=1)


def build(boxes: NDArray[np.float32], threads: int, alone_from: float = np.inf) -> Bvh:
    """Build the BVH over at least one box, laid out as `binned_sah` describes. `boxes` is reordered."""
    run = kernel("BVH construction", build_nodes)

    def subtree(whole: Any, defer_below: int = 0) -> tuple[NDArray[np.float32], NDArray[Any]]:
        size = int(whole[1] - whole[0])
        # Enough for any BVH, but the system only provides the pages that are written to.
        nodes, deferred = np.empty((size, NODE_WORDS), np.float32), np.empty(size if defer_below else 0, RANGE)
        job = np.array([(address_of(boxes), whole, alone_from, defer_below, address_of(deferred), 0)], JOB)
        return nodes[: run(job, nodes)].copy(), deferred[: job["deferred_count"][0]]

    top, deferred = subtree((0, len(boxes), 0, 0), len(boxes) // _JOBS if len(boxes) > _FEWEST_IN_PARALLEL else 0)
    pieces = [top, *(nodes for nodes, _ in in_parallel(subtree, deferred.tolist(), threads))]
    starts = np.cumsum([0, *map(len, pieces)])
    nodes = allocate(starts[-1] * NODE_WORDS, np.float32).reshape(-1, NODE_WORDS)
    hierarchy = Bvh(nodes, boxes.view(np.int32)[:, 3] & ~np.int32(NUMBER_MARK))
    for piece, start in zip(pieces, starts.tolist(), strict=False):
        nodes[start : start + len(piece)] = piece
        links = hierarchy.links[start : start + len(piece)]
        links += (links > 0) * np.int32(start)
    nodes.view(np.int32).reshape(-1)[deferred["link"]] = starts[1:-1]
    return hierarchy
