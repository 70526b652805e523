"""Finding the intervals in which a ray is inside volumes.

A ray carries no list of the volumes that it is in. It is followed through all boundaries to infinity, and a solid that
it leaves without having entered holds its origin. So a camera, a shadow ray or a photon may start anywhere.
"""

import math
from typing import Any

from hittable.accel.layouts import LAST, MISS
from hittable.accel.rays import header_of
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import where
from hittable.kernel import Vec3, dot
from hittable.materials.lobes import WHITE
from hittable.runtime.queues import Item, Queue
from hittable.wavefront.volume_layouts import ANY_MEDIUM, NONE, VolumeTable
from hittable.wavefront.volumes.tracking import box_span


def start_over(item: Item, table: VolumeTable) -> None:
    """Put a segment at its origin. Its first interval is in the medium of the solid around it, or else in the fog."""
    ray, interval, number = item.ray, item.interval, int(item.medium)
    item.weight, item.pdf_ratios, item.weighted_until, item.collision.volume = WHITE, WHITE, 0.0, NONE
    item.crossed = 0
    start, end = box_span(table.entries[0], ray.origin, ray.direction)
    start, end = where(number == 0, (max(start, 0.0), end), (0.0, math.inf))
    group = table.entries[max(number, 0) if table.has_media else 0].group
    interval.group = group = where((number >= 0) & (start < min(end, item.length)), group, NONE)
    interval.volume, interval.primitive, interval.count, interval.start, interval.end = number, 0, 1.0, start, end
    if table.most_open:
        ray.t_min, ray.after_placement, ray.after_primitive = 0.0, LAST, 0
        item.is_done, item.overflow.count = item.length <= 0.0, 0
        item.set_words("open", [0.0] * (4 * table.most_open))
        _search(item, (group == NONE) & (item.length > 0.0))


def _search(item: Item, goes_on: bool) -> None:
    item.ray.t, item.ray.placement, item.ray.second_t = where(goes_on, math.inf, -1.0), MISS, math.inf


def cross_boundaries(segments: Queue, table: VolumeTable) -> bool:
    """Take each segment over the boundary that its ray has found. Returns whether any has yet to find an interval."""

    def step(span: Span) -> None:
        item = segments[span]
        if item.ray.t >= 0.0:
            item.is_done = is_done = item.ray.placement == MISS
            if not is_done:
                _cross(item, table)
            _search(item, goes_on := (item.interval.group == NONE) & (not is_done))
            if goes_on:
                header_of(segments).goes_on = 1

    header_of(segments).goes_on = 0
    each(0, segments.count[0], step)
    return bool(header_of(segments).goes_on)


def _cross(item: Item, table: VolumeTable) -> None:
    """Close the interval that ends at a boundary. Solids of one volume share a place in the list of open ones."""
    ray, number = item.ray, table.by_material[item.surface.material]
    ray.t_min, ray.after_placement, ray.after_primitive = ray.t, ray.placement, ray.primitive
    item.crossed += 1
    entry, enters = table.entries[number], dot(ray.direction, item.surface.normal) < 0.0
    primitive = where(entry.step != 0, item.surface.primitive, 0)
    words, key = item.words("open", 4 * table.most_open), (float(number), float(primitive))
    places = [tuple(words[k : k + 4]) for k in range(0, len(words), 4)]
    own, count, start = NONE, 0.0, 0.0
    for k, place in reversed(list(enumerate(places))):
        own = where(place[2] == 0.0, k, own)
    for k, place in enumerate(places):
        own, count, start = where((place[:2] == key) & (place[2] > 0.0), (k, place[2], place[3]), (own, count, start))
    changed = (*key, max(count + where(enters, 1.0, -1.0), 0.0), ray.t)
    item.set_words("open", [x for k, place in enumerate(places) for x in where(own == k, changed, place)])
    overflow = item.overflow
    if enters and own == NONE:
        overflow.count, overflow.t = overflow.count + 1, ray.t
    if not enters and count == 0.0:
        count, start = 1.0, where(overflow.count > 0, overflow.t, 0.0)
        overflow.count = max(overflow.count - 1, 0)
    start, end = _clipped(ray, entry, table, start, ray.t)
    if (count > 0.0) & (start < min(end, item.length)) & ((entry.medium == ANY_MEDIUM) | (entry.medium == item.medium)):
        interval = item.interval
        interval.group, interval.volume, interval.primitive = entry.group, number, primitive
        interval.count, interval.start, interval.end = count, start, end


def _clipped(ray: Any, entry: Any, table: VolumeTable, start: float, end: float) -> tuple[float, float]:
    for k in range(table.most_planes):
        if k < entry.plane_count:
            x, y, z, offset = table.planes[entry.first_plane + k]
            height, climb = dot(ray.origin, Vec3(x, y, z)) + offset, dot(ray.direction, Vec3(x, y, z))
            t = -height / where(climb == 0.0, 1e-30, climb)
            start, end = where(climb < 0.0, (max(start, t), end), (start, min(end, t)))
    return start, end


def resume(segments: Queue, table: VolumeTable) -> bool:
    """Go on from the intervals that have been tracked. Returns whether any segment does.

    One starts over if its weights reach past a collision that was found later. It draws the same numbers again.
    """

    def step(span: Span) -> None:
        item = segments[span]
        item.interval.group = NONE
        _search(item, item.is_done == 0)
        if item.is_done != 0 and item.weighted_until > item.length:
            start_over(item, table)
        if item.is_done == 0:
            header_of(segments).goes_on = 1

    header_of(segments).goes_on = 0
    each(0, segments.count[0], step)
    return bool(header_of(segments).goes_on)
