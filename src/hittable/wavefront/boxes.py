"""A few axis-aligned boxes that cover some of a scene's surfaces, and tests of points and rays against them."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.lanes import spread, where, width
from hittable.compiler.intrinsics.memory import VECTOR, allocate, layout
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import Vec3
from hittable.scene.sites import union

Corners = NDArray[np.float64]
"""Rows of a low and a high corner."""

BOX = layout(low=VECTOR, high=VECTOR, unused=("f4", 2))


class BoxList(Struct):
    boxes: Annotated[Array, BOX]
    count: int


def box_table(corners: Corners) -> NDArray[Any]:
    table = allocate(len(corners), BOX)
    table["low"], table["high"] = corners[:, :3], corners[:, 3:]
    return table


def first_containing(boxes: Any, count: int, point: Vec3) -> Any:
    """Return the number of the first box that holds a point, or `count`."""
    found = spread(count, width())
    for k in range(count):
        box = boxes[k]
        outside = max(*(box.low - point), *(point - box.high))
        found = min(found, where(outside <= 0.0, k, count))
    return found


def crosses_any(boxes: BoxList, origin: Vec3, direction: Vec3, distance: float) -> Any:
    """Return whether a ray meets any of the boxes within a distance."""
    inverse, longest = Vec3(*[1.0 / where(x == 0.0, 1e-20, x) for x in direction]), spread(-1.0, width())
    for k in range(boxes.count):
        box = boxes.boxes[k]
        planes = list(zip((box.low - origin) * inverse, (box.high - origin) * inverse, strict=True))
        near, far = max(0.0, *[min(a, b) for a, b in planes]), min(distance, *[max(a, b) for a, b in planes])
        longest = max(longest, far - near)
    return longest >= 0.0


def are_inside(corners: Corners, points: NDArray[Any]) -> Any:
    """Return whether each of some points is in any of the boxes."""
    return ((corners[:, None, :3] <= points) & (points <= corners[:, None, 3:])).all(axis=2).any(axis=0)


def half_areas(corners: Corners) -> Any:
    sides = corners[..., 3:] - corners[..., :3]
    return (sides * np.roll(sides, 1, axis=-1)).sum(axis=-1)


def clustered(corners: Corners, most: int) -> Corners:
    """Cover boxes with at most so many, by making the splits that save the most surface area."""
    clusters = [_Cluster.of(corners)] if len(corners) else []
    while 0 < len(clusters) < most and (best := max(clusters, key=lambda cluster: cluster.saving)).saving > 0.0:
        clusters = [x for x in clusters if x is not best] + [_Cluster.of(half) for half in best.halves]
    return np.array([cluster.bounds for cluster in clusters]).reshape(-1, 6)


class _Cluster(NamedTuple):
    bounds: Corners
    halves: tuple[Corners, ...]
    saving: float

    @classmethod
    def of(cls, members: Corners) -> "_Cluster":
        halves = _split(members) if len(members) > 1 else (members,)
        return cls(union(members), halves, 0.9 * half_areas(union(members)) - sum(half_areas(union(x)) for x in halves))


def _split(members: Corners) -> tuple[Corners, Corners]:
    """Split boxes in two, by a coordinate of their centres or by their size, where the halves have the least area."""
    best, step = [], max(len(members) // 4096, 1)
    for keys in (*(members[:, :3] + members[:, 3:]).T, half_areas(members)):
        order = np.argsort(keys[::step], kind="stable")
        signed = members[::step][order] * (1, 1, 1, -1, -1, -1)
        before, after = (half_areas(np.minimum.accumulate(x) * (1, 1, 1, -1, -1, -1)) for x in (signed, signed[::-1]))
        costs = before[:-1] + after[-2::-1]
        best.append((costs.min(), (costs.argmin() + 1) * step, keys))
    _, count, keys = min(best, key=lambda option: option[0])
    order = np.argpartition(keys, count)
    return members[order[:count]], members[order[count:]]
