"""A level's shapes, sorted by form and narrowed to float32 about an origin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.batch import Batch, batches
from hittable.scene.contents import Member
from hittable.scene.origin import origin_among, origins_near, points_of, recentred
from hittable.tracing.parts import Part, entries_of, shape_boxes, shape_rows


class ShapeGroup(NamedTuple):
    """`positions` are those of its members in the list that was sorted. `boxes` has a row for each shape."""

    batch: Batch
    members: list[Member]
    positions: list[int]
    boxes: NDArray[np.float64]

    def moved(self, origins: NDArray[np.float64]) -> ShapeGroup:
        """Relative to one origin, or to one for each member."""
        if not origins.any():
            return self
        each = np.broadcast_to(origins, (len(self.members), 3))
        batch = Batch.of([recentred(*pair) for pair in zip(self.batch.members, each, strict=True)])
        return self._replace(batch=batch, boxes=self.boxes - np.tile(origins, 2))

    def rows(self) -> NDArray[np.float32]:
        return shape_rows(self.batch, self.boxes)

    def part(self, rows: NDArray[np.float32]) -> Part:
        return Part(self.batch.form, rows, entries_of(self.members, True), self.members, self.batch.tables)

    def own_origins(self) -> NDArray[np.float64]:
        """An origin near each of its single shapes."""
        movable = np.isfinite(self.boxes).all(axis=1) & bool(points_of(self.batch.members[0]))
        origins, (low, high) = np.zeros((len(self.boxes), 3)), np.hsplit(self.boxes[movable], 2)
        origins[movable] = origins_near((low + high) / 2, (high - low).max(axis=1, keepdims=True))
        return origins


def shape_groups(members: Sequence[Member]) -> list[ShapeGroup]:
    found = batches(member.leaf for member in members)
    return [ShapeGroup(batch, [members[k] for k in some], some, shape_boxes(batch)) for batch, some in found]


def shared_origin(groups: list[ShapeGroup], instance_boxes: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    points = [point for group in groups for point in points_of(group.batch.members[0])]
    if not points and not instance_boxes:
        return np.zeros(3)
    boxes = [group.boxes for group in groups] + instance_boxes
    origin = origin_among(boxes[0] if len(boxes) == 1 else np.concatenate(boxes))
    if origin is None:
        return origins_near(np.reshape(points[0], (-1, 3))[0], 1.0) if points else np.zeros(3)
    return origin
