"""Grouping a BVH's shapes by form, and narrowing them to float32 about an origin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.parts import LARGEST_COORDINATE, Part, entries_of, shape_boxes
from hittable.accel.layouts import SHAPE_EXTRAS
from hittable.compiler.objects.batch import Batch, batches
from hittable.fields.snapshot import snapshot
from hittable.runtime.device import Device
from hittable.scene.contents import Member
from hittable.scene.origin import origin_among, origin_of, origins_near, points_of, recentred


class ShapeGroup(NamedTuple):
    """The shapes of one form. `positions` are its members' in the list that was grouped; `boxes` has one per shape."""

    batch: Batch
    members: list[Member]
    positions: list[int]
    boxes: NDArray[np.float64]

    def moved(self, origins: NDArray[np.float64]) -> ShapeGroup:
        """Return the group relative to one origin, or to one for each member."""
        if not origins.any():
            return self
        each = np.broadcast_to(origins, (len(self.members), 3))
        batch = Batch.of([recentred(*pair) for pair in zip(self.batch.members, each, strict=True)])
        return self._replace(batch=batch, boxes=self.boxes - np.tile(origins, 2))

    def rows(self, device: Device) -> NDArray[np.float32]:
        """Lay out the shapes' rows, each followed by its `SHAPE_EXTRAS`."""
        rows = self.batch.rows(SHAPE_EXTRAS, device.address_of)
        for axis in range(3):
            magnitude = np.maximum(-self.boxes[:, axis], self.boxes[:, 3 + axis])
            if not (bounded := magnitude < LARGEST_COORDINATE).all():
                magnitude = np.where(bounded, magnitude, _point_magnitudes(self.batch, axis))
            rows[:, axis - SHAPE_EXTRAS] = magnitude
        rows.view(np.int32)[:, -1] = np.arange(len(rows))
        return rows

    def snapshot(self) -> object:
        """Return a key that compares equal for groups with the same boxes and rows."""
        tables = [table.array for table in self.batch.tables]
        return self.batch.form, snapshot([self.boxes, self.batch.rows(locate=lambda _: 0), tables])

    def part(self, rows: NDArray[np.float32]) -> Part:
        entries, boxes = entries_of(self.members, True), self.boxes[rows.view(np.int32)[:, -1]]
        return Part(self.batch.form, rows, entries, self.members, self.batch.tables, boxes)

    def own_origins(self) -> NDArray[np.float64]:
        """Return an origin near each member, which must be a single shape."""
        if not points_of(self.batch.members[0]):
            return np.zeros((len(self.boxes), 3))
        origins, bounded = np.empty((len(self.boxes), 3)), np.isfinite(self.boxes).all(axis=1)
        origins[bounded] = origin_of(self.boxes[bounded])
        for k in np.flatnonzero(~bounded):
            origins[k] = origins_near(_first_point(self.batch.members[k]), 1.0)
        return origins


def shape_groups(members: Sequence[Member]) -> list[ShapeGroup]:
    found = batches(member.leaf for member in members)
    return [ShapeGroup(batch, [members[k] for k in some], some, shape_boxes(batch)) for batch, some in found]


def shared_origin(
    groups: list[ShapeGroup], finite_boxes: list[NDArray[np.float64]], anchors: Iterable[NDArray[np.float64]]
) -> NDArray[np.float64]:
    """Choose an origin among the shapes and `finite_boxes`; if none is bounded, near a shape's point or an anchor."""
    movable = [group.batch.members[0] for group in groups if points_of(group.batch.members[0])]
    boxes = [group.boxes for group in groups] + finite_boxes
    origin = origin_among(boxes[0] if len(boxes) == 1 else np.concatenate(boxes)) if movable or finite_boxes else None
    if origin is not None:
        return origin
    return origins_near(_first_point(movable[0]) if movable else next(iter(anchors), np.zeros(3)), 1.0)


def _first_point(shape: Any) -> NDArray[np.float64]:
    return np.reshape(points_of(shape)[0], (-1, 3))[0]  # type: ignore[no-any-return]


def _point_magnitudes(batch: Batch, axis: int) -> NDArray[np.float64]:
    found = []
    for member, count in zip(batch.members, batch.counts, strict=True):
        coordinates = [np.abs(np.asarray(point)[..., axis]) + np.zeros(count) for point in points_of(member)]
        found.append(np.max([np.zeros(count), *coordinates], axis=0))
    return np.concatenate(found)
