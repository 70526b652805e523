"""Deciding which shapes and instances go in a BVH, and which are listed, to be tested by brute force."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build import bvh
from hittable.accel.build.parts import LARGEST_COORDINATE
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.scene.sites import union

Boxes = NDArray[np.float64]
_MOST_OVERSIZED = 8
_EVERYWHERE = np.repeat([-np.inf, np.inf], 3)


class Partition(NamedTuple):
    """A BVH and what is left out of it. `orders` has each part's rows: those in it, the unbounded, then the listed."""

    nodes: NDArray[np.float32] | None
    extra_leaves: NDArray[np.int32]
    unbounded_count: int
    unlisted_count: int
    orders: list[NDArray[Any]]
    listed_counts: list[int]
    bounds: Boxes
    listed_bounds: Boxes | None

    def sorted(self, part: int, rows: NDArray[Any]) -> NDArray[Any]:
        result = allocate(rows.size, rows.dtype).reshape(rows.shape)
        return np.take(rows, self.orders[part], axis=0, out=result, mode="clip")


def transformed_boxes(parts: Boxes, matrices: NDArray[np.float64]) -> Boxes:
    """Return the bounds under each matrix of something that some boxes cover. They are tighter than one box's."""
    if not np.isfinite(parts).all():
        return np.tile(_EVERYWHERE, (len(matrices), 1))
    linear, centers, halves = matrices[:, :3, :3], (parts[:, :3] + parts[:, 3:]) / 2, (parts[:, 3:] - parts[:, :3]) / 2
    middle, half = linear @ centers.T, np.abs(linear) @ halves.T
    low, high = (middle - half).min(axis=2), (middle + half).max(axis=2)
    padding = (high - low).max(axis=1, keepdims=True) * 2.0**-19  # a ray is rounded on its way into an instance
    boxes: Boxes = np.hstack([low - padding, high + padding]) + np.tile(matrices[:, :3, 3], 2)
    return boxes


def finite_union(some_boxes: list[Boxes]) -> Boxes | None:
    """Return the union of those boxes that are finite, or None if none is."""
    boxes = np.concatenate([np.empty((0, 6)), *(np.reshape(some, (-1, 6)) for some in some_boxes)])
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    return union(boxes) if len(boxes) else None


def partitioned(boxes: list[Boxes], can_list: NDArray[np.bool_], most_listed: int, threads: int) -> Partition:
    """Build the BVH. `boxes` has an array for each part, the instances' last; `can_list` marks those of one shape."""
    counts = [len(some) for some in boxes]
    starts = np.cumsum([0, *counts])
    items, bounded = _padded(boxes, starts)
    listed = _listed(items, counts, bounded, can_list, most_listed)
    in_bvh = bounded & ~listed
    nodes, order = None, np.empty(0, np.int32)
    if in_bvh.any():
        chosen = items if in_bvh.all() else allocated(items[in_bvh], np.float32)
        nodes, order = hierarchy = bvh.build(chosen, threads, len(boxes) - 1)
    unbounded = np.flatnonzero(~bounded & ~listed)
    order = np.concatenate([order, unbounded, np.flatnonzero(listed)])
    places = np.arange(len(order), dtype=np.int32)
    if max(counts) < len(order):
        by_part = np.argsort(np.searchsorted(starts, order, side="right").astype(np.int32), kind="stable")
        places[by_part], order = places.copy(), order[by_part]
        if nodes is not None:
            is_leaf = hierarchy.links < 0
            leaves = ~hierarchy.links[is_leaf]
            hierarchy.links[is_leaf] = ~(places[leaves >> 3] << 3 | leaves & 7)
    bounds = _EVERYWHERE
    if nodes is not None and not len(unbounded):
        bounds = union(bvh.child_boxes(nodes[:1]))
    masks = np.split(listed, starts[1:-1])
    listed_boxes = np.concatenate([some[mask] for some, mask in zip(boxes, masks, strict=True)])
    return Partition(
        nodes,
        allocated(places[np.count_nonzero(in_bvh) :] << 3, np.int32),
        len(unbounded),
        len(order) - int(np.count_nonzero(listed)),
        [order[start : start + count] - start for start, count in zip(starts, counts, strict=False)],
        [int(np.count_nonzero(mask)) for mask in masks],
        bounds,
        union(listed_boxes) if len(listed_boxes) else None,
    )


def _padded(boxes: list[Boxes], starts: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the boxes, padded, in the layout of `binned_sah`, and which of them are bounded."""
    items, bounded = bvh.new_boxes(starts[-1]), np.empty(starts[-1], bool)
    for label, (some, start) in enumerate(zip(boxes, starts, strict=False)):
        for first in range(0, len(some), 16384):  # pieces that stay in the cache
            piece = np.clip(some[first : first + 16384].T, -1e30, 1e30).astype(np.float32, order="C")
            piece[3:] *= -1
            size, own = -piece.min(axis=0), slice(start + first, start + first + piece.shape[1])
            piece -= size * np.float32(bvh.BOX_PADDING)
            items[own, :3], items[own, 4:7], items[own, 7] = piece[:3].T, piece[3:].T, label
            bounded[own] = size < LARGEST_COORDINATE
    items[starts[-2] :, 7] += np.arange(len(boxes[-1]))
    items.view(np.int32)[:, 3] = np.arange(len(items), dtype=np.int32) | bvh.NUMBER_MARK
    return items, bounded


def _listed(
    items: NDArray[np.float32], counts: list[int], bounded: NDArray[np.bool_], can_list: NDArray[np.bool_], room: int
) -> NDArray[np.bool_]:
    """Choose what to list: unbounded shapes; whole parts, smallest first, while there is room; and a few huge ones."""
    if not room:
        return np.zeros(len(bounded), bool)
    possible = np.concatenate([np.ones(sum(counts[:-1]), bool), can_list])
    listed: NDArray[np.bool_] = possible & ~bounded
    candidates = np.flatnonzero(possible & bounded)
    parts = np.split(candidates, np.searchsorted(candidates, np.cumsum(counts[:-1])))
    for members in sorted(parts, key=len):
        if len(members) <= room:
            listed[members], room = True, room - len(members)
    in_bvh = np.flatnonzero(bounded & ~listed)
    if len(in_bvh) > _MOST_OVERSIZED:
        order = np.argpartition(-bvh.half_areas(items[in_bvh]), _MOST_OVERSIZED)
        largest, rest = np.split(in_bvh[order], [_MOST_OVERSIZED])
        around, others = bvh.half_areas(items[rest].min(axis=0, keepdims=True)), bvh.half_areas(items[rest]).max()
        listed[largest] = (bvh.half_areas(items[largest]) > min(0.5 * around[0], 8.0 * others)) & possible[largest]
    return listed
