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

_MOST_SQUARE = 100.0
"""The edges of a lamp that is in view would otherwise outweigh all other noise."""

_BLOCK = 16
"""Radiance is relative to the mean of a square of this side. A work unit is a row of them."""


class PilotLog(Struct):
    """The vertices of each pixel's path, and the radiance that it had when it left each. Zeros mean none."""

    vertices: Annotated[Array, np.dtype(("f4", _VERTEX.itemsize // 4))]
    after: Annotated[Array, np.dtype("f4")]
    paths: int

    @classmethod
    def for_size(cls, size: tuple[int, int]) -> "PilotLog":
        paths = math.prod(size)
        return cls(allocate(DEPTHS * paths, _VERTEX), allocate(DEPTHS * paths, np.float32), paths)


class PilotVertices(NamedTuple):
    """The vertices of a pilot's paths. Radiance is relative to that of the path's part of the image.

    light: the index of the light that it sampled.
    direct: what that light sample brought.
    previous: the number of the vertex before it, or -1.
    total: for each path that hit something, all that it gathered from there on.
    """

    point: NDArray[np.float32]
    normal: NDArray[np.float32]
    light: NDArray[np.int32]
    direct: NDArray[np.float64]
    previous: NDArray[np.intp]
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


def log_vertex(item: Item, wave: Wave, log: PilotLog) -> None:
    """Log a hit that has been shaded, before its shadow ray is traced."""
    if item.depth < DEPTHS:
        surface = item.surface
        normal = where(dot(item.ray.direction, surface.normal) < 0.0, surface.normal, -surface.normal)
        words = *surface.point, _gathered(item, wave), *normal, item.light.index + 1.0
        _store(log.vertices, _place(item, wave, log, item.depth), words)


def log_departure(item: Item, wave: Wave, log: PilotLog) -> None:
    """Log a path that goes on, after its shadow ray has been traced."""
    if 0 < item.depth <= DEPTHS:
        _store(log.after, _place(item, wave, log, item.depth - 1), max(_gathered(item, wave), 1e-30))


def relative_variance(first: Film, second: Film) -> float:
    """Return the mean variance of a sample, relative to its part of the image, from two pilots."""
    a, b = _totals(first), _totals(second)
    return float(np.mean(np.minimum(np.square((a - b) / _brightness(0.5 * (a + b))), _MOST_SQUARE))) / 2


def read_log(log: PilotLog, film: Film, device: Device) -> PilotVertices:
    device.fetch(log.vertices)
    device.fetch(log.after)
    totals, places = _totals(film), np.flatnonzero(log.vertices["light"])
    places = places[film.counts.ravel()[places % log.paths] > 0]  # a dropped sample counts for nothing
    words = log.vertices.view(np.float32).reshape(len(log.vertices), -1).take(places, axis=0)  # quicker than structures
    vertices, paths, after = words.view(_VERTEX)[:, 0], places % log.paths, log.after[places]
    total, scale = totals.ravel()[paths], 1.0 / _brightness(totals).ravel()[paths]
    direct, onward = ((x - vertices["before"]) * scale for x in (np.where(after > 0, after, total), total))
    numbers = np.full(len(log.vertices) + log.paths, -1)
    numbers[places + log.paths] = np.arange(len(places))
    lights = vertices["light"].astype(np.int32) - 1
    return PilotVertices(
        vertices["point"], vertices["normal"], lights, direct, numbers[places], onward[places < log.paths]
    )


def _totals(film: Film) -> NDArray[np.float64]:
    return film.sums[..., 0] + film.sums[..., 1] + film.sums[..., 2]


def _brightness(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mean of each pixel's block, and more: errors in what is far darker than the rest count for less."""
    height, width = values.shape
    means = np.abs(values).reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK).mean(axis=(1, 3))
    typical = np.median(means[means > 0]) if means.any() else 1.0
    return (means + 0.5 * typical).repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)  # type: ignore[no-any-return]
