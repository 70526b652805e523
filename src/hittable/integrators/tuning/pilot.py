"""The pilot pass: a small image of one sample for each pixel, with a log of where each path found its light."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.lanes import active_bits, lowest_bit, where
from hittable.compiler.intrinsics.memory import VECTOR, allocate, layout, spill
from hittable.compiler.targets.parameters import Array, Struct
from hittable.film.film import Film, WorkUnit
from hittable.kernel import dot
from hittable.runtime.device import Device
from hittable.runtime.queues import Item
from hittable.wavefront.wave import Wave

DEPTHS = 6
"""The vertices of a path that are logged."""

_VERTEX = layout(point=VECTOR, before="f4", normal=VECTOR, light="f4")
"""`before` is the radiance that its path had before its light sample, and `light` is that light's index plus 1."""

_DEPARTURE = layout(direction=VECTOR, after="f4")
"""The ray that left a vertex, and the radiance that its path had then, which is kept above zero."""

_BLOCK = 16
"""Radiance is relative to the mean of a square of this side. A work unit is a row of them."""


class PilotLog(Struct):
    """The vertices of each pixel's path, depth by depth, and the rays that left them. Zeros mean none."""

    vertices: Annotated[Array, np.dtype(("f4", _VERTEX.itemsize // 4))]
    departures: Annotated[Array, np.dtype(("f4", _DEPARTURE.itemsize // 4))]
    paths: int

    @classmethod
    def for_size(cls, size: tuple[int, int]) -> "PilotLog":
        paths = math.prod(size)
        return cls(allocate(DEPTHS * paths, _VERTEX), allocate(DEPTHS * paths, _DEPARTURE), paths)


class PilotRays(NamedTuple):
    """The rays that left a pilot's vertices. `radiance` is what each one's path gathered at its far end.

    A ray whose `length` is NaN met no surface that takes light. It may have left through a window.
    """

    origin: NDArray[Any]
    normal: NDArray[Any]
    direction: NDArray[Any]
    length: NDArray[Any]
    radiance: NDArray[np.float64]


class Pilot(NamedTuple):
    """What a pilot has found. Radiance is relative to that of the path's part of the image.

    light, direct: for each vertex, the index of the light that it sampled, and what that brought.
    total: for each path that hit something, all that it gathered from there on.
    """

    rays: PilotRays
    light: NDArray[np.int32]
    direct: NDArray[np.float64]
    total: NDArray[np.float64]


def size_for(size: tuple[int, int], paths: int) -> tuple[int, int]:
    """Return a size of about so many pixels, in whole blocks, and of about the same shape as another."""
    blocks = paths // _BLOCK**2
    across = int(np.clip(round(math.sqrt(blocks * size[0] / size[1])), 1, min(blocks, 64)))
    return across * _BLOCK, blocks // across * _BLOCK


def work_for(size: tuple[int, int], sample: int) -> list[WorkUnit]:
    return [WorkUnit(0, y, size[0], _BLOCK, sample, 1) for y in range(0, size[1], _BLOCK)]


def _gathered(item: Item, wave: Wave) -> Any:
    red, green, blue, _ = wave.unit.slots[item.slot]
    return red + green + blue


def _place(item: Item, wave: Wave, log: PilotLog, depth: int) -> Any:
    return depth * log.paths + wave.unit.y * wave.unit.width + item.slot


def _store(array: Any, place: int, value: Any) -> None:
    lanes, spilled = active_bits(True), spill((place, value))
    while lanes:
        own_place, own_value = spilled[lowest_bit(lanes)]
        array[own_place] = own_value
        lanes &= lanes - 1


def log_vertex(item: Item, wave: Wave, log: PilotLog, has_lights: bool) -> None:
    """Log a hit that has been shaded, before its shadow ray is traced."""
    if item.depth < DEPTHS:
        surface = item.surface
        normal = where(dot(item.ray.direction, surface.normal) < 0.0, surface.normal, -surface.normal)
        words = *surface.point, _gathered(item, wave), *normal, item.light.index + 1.0 if has_lights else 1.0
        _store(log.vertices, _place(item, wave, log, item.depth), words)


def log_departure(item: Item, wave: Wave, log: PilotLog) -> None:
    """Log a path that goes on, after its shadow ray has been traced."""
    if 0 < item.depth <= DEPTHS:
        words = *item.ray.direction, max(_gathered(item, wave), 1e-30)
        _store(log.departures, _place(item, wave, log, item.depth - 1), words)


def read_log(log: PilotLog, film: Film, device: Device) -> Pilot:
    device.fetch(log.vertices)
    device.fetch(log.departures)
    totals, places = film.sums[..., :3].sum(axis=2), np.flatnonzero(log.vertices["light"])
    places = places[film.counts.ravel()[places % log.paths] > 0]  # a dropped sample counts for nothing
    total, scale = (values.ravel()[places % log.paths] for values in (totals, 1.0 / _brightness(totals)))
    vertices, departures = _taken(log.vertices, places), _taken(log.departures, places)
    after = np.where(departures["after"] > 0, departures["after"], total)
    direct, onward = (after - vertices["before"]) * scale, (total - vertices["before"]) * scale

    starts = np.flatnonzero((departures["after"] > 0) & (places < len(log.vertices) - log.paths))
    ends = np.minimum(np.searchsorted(places, places[starts] + log.paths), len(places) - 1)
    has_end, origin = places[ends] == places[starts] + log.paths, vertices["point"][starts]
    offset = vertices["point"][ends] - origin
    length = np.where(has_end, np.einsum("nc,nc->n", offset, direction := departures["direction"][starts]), np.nan)
    radiance = (np.where(has_end, after[ends], total[starts]) - after[starts]) * scale[starts]
    rays = PilotRays(origin, vertices["normal"][starts], direction, length, radiance)
    return Pilot(rays, vertices["light"].astype(np.int32) - 1, direct, onward[places < log.paths])


def _taken(rows: NDArray[Any], places: NDArray[np.intp]) -> NDArray[Any]:
    """Return `rows[places]`, copying each row at once and not field by field."""
    return rows.view(np.dtype((np.void, rows.itemsize))).take(places).view(rows.dtype)


def _brightness(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mean of each pixel's block, and more: errors in what is far darker than the rest count for less."""
    height, width = values.shape
    means = np.abs(values).reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK).mean(axis=(1, 3))
    typical = np.median(means[means > 0]) if means.any() else 1.0
    return (means + 0.5 * typical).repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)  # type: ignore[no-any-return]
