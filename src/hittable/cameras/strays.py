"""Leaving outliers, such as a scan's stray points, out of what a camera frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shape import Shape, row_boxes
from hittable.geometry.support import Bounds, Leaf, LeafSet, Placed, box_support
from hittable.kernel import Vec3, length

Boxes = NDArray[np.floating[Any]]
"""The lowest and highest corners of some parts, of shape (N, 6)."""

_FEWEST_PARTS = 10
_MOST_STRAYS = 0.02
"""The share of the parts that may be strays. One always may."""

_FAR = 3.0
"""A stray lies this many times as far from the middle as any part of the bulk,"""

_SMALL = 1 / 50
"""and is no larger than this share of its distance, so that it would cover a few pixels at most."""

_MOST_SAMPLED = 4096


class _Bulk(NamedTuple):
    """A leaf that stands for another's parts, less its strays."""

    boxes: Boxes

    def bounds(self) -> Bounds:
        return Vec3(*self.boxes[:, :3].min(axis=0).tolist()), Vec3(*self.boxes[:, 3:].max(axis=0).tolist())

    def _support(self, direction: Vec3) -> float:
        return float(box_support(self.boxes[:, :3], self.boxes[:, 3:], direction).max())


def without_strays(placed: Sequence[Placed]) -> Sequence[Placed]:
    """Drop stray rows, triangles and leaves from bounded leaves, if that more than halves their extent."""
    kept = _kept(placed, {})
    return kept if kept is not placed and _diagonal(kept) < _diagonal(placed) / 2 else placed


def _kept(placed: Sequence[Placed], trimmed: dict[int, Leaf]) -> Sequence[Placed]:
    """Return the leaves without their strays, or `placed` itself if it has none. `trimmed` has those done so far."""
    for leaf, _ in placed:
        if id(leaf) not in trimmed:
            trimmed[id(leaf)] = _trimmed(leaf, trimmed)
    kept = [(trimmed[id(leaf)], matrix) for leaf, matrix in placed]
    counts = np.array([leaf.count if isinstance(leaf, LeafSet) else 1 for leaf, _ in kept], float)
    if counts.sum() >= _FEWEST_PARTS:
        boxes = LeafSet(kept).boxes
        # A set of leaves weighs as much as they do together.
        steps = int(min(counts.sum(), max(len(boxes), _MOST_SAMPLED)))
        sample = boxes[np.searchsorted(counts.cumsum(), (np.arange(steps) + 0.5) * (counts.sum() / steps))]
        kept = [kept[k] for k in np.flatnonzero(~_are_strays(boxes, *_reach(sample)))]
    is_same = len(kept) == len(placed) and all(new is old for (new, _), (old, _) in zip(kept, placed, strict=True))
    return placed if is_same else kept


def _trimmed(leaf: Leaf, trimmed: dict[int, Leaf]) -> Leaf:
    if isinstance(leaf, LeafSet):
        kept = _kept(leaf.placed, trimmed)
        return leaf if kept is leaf.placed else LeafSet(kept)
    count = len(leaf.faces) if isinstance(leaf, Mesh) else (leaf._rows or 1) if isinstance(leaf, Shape) else 1
    if count < _FEWEST_PARTS:
        return leaf
    middle, reach = _reach(_part_boxes(leaf, -(-count // _MOST_SAMPLED)))
    if np.linalg.norm(np.abs(np.array(leaf.bounds()) - middle).max(axis=0)) <= reach:
        return leaf
    boxes = _part_boxes(leaf, 1)
    strays = _are_strays(boxes, middle, reach)
    return _Bulk(boxes[~strays]) if strays.any() else leaf


def _part_boxes(leaf: Any, step: int) -> Boxes:
    if not isinstance(leaf, Mesh):
        return row_boxes(leaf)[::step]
    a, b, c = (leaf.vertices[corner] for corner in leaf.faces[::step].T)
    return np.hstack([np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)])


def _reach(boxes: Boxes) -> tuple[NDArray[np.float64], float]:
    """Return the middle of the parts, and the distance from it beyond which one is far."""
    middle = np.median((boxes[:, :3] + boxes[:, 3:]).astype(np.float64) / 2, axis=0)
    distances, sizes = _measured(boxes, middle)
    return middle, _FAR * float(np.sort(distances + sizes / 2)[-1 - max(int(_MOST_STRAYS * len(boxes)), 1)])


def _are_strays(boxes: Boxes, middle: NDArray[np.float64], reach: float) -> NDArray[np.bool_]:
    distances, sizes = _measured(boxes, middle)
    return (distances > reach) & (sizes <= _SMALL * distances)  # type: ignore[no-any-return]


def _measured(boxes: Boxes, middle: NDArray[np.float64]) -> tuple[Any, Any]:
    """Return each box's distance from a point, and its longest side."""
    low, high = boxes[:, :3], boxes[:, 3:]
    return np.linalg.norm((low + high) / 2 - middle, axis=1), (high - low).max(axis=1)


def _diagonal(placed: Sequence[Placed]) -> float:
    low, high = LeafSet(placed).bounds()
    return length(high - low)
