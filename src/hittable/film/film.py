"""Adding samples up: in a unit of work by a compiled stage, and in the whole picture on the host."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.lanes import f64, lane, lane_numbers, spread, where
from hittable.compiler.intrinsics.memory import Pointer
from hittable.images.bands import bands
from hittable.wavefront.job import JOB
from hittable.wavefront.wave import SLOTS, wave_in

Floats = NDArray[np.float64]


def sum_count(planes: int) -> int:
    """Of a pixel: four for each plane of slots, and then the number of samples."""
    return 4 * planes + 1


class WorkUnit(NamedTuple):
    """A tile, and a range of its samples. With `places`, the x and y of each, it is one row of scattered pixels."""

    x: int
    y: int
    width: int
    height: int
    first_sample: int
    samples: int
    places: NDArray[np.int32] | None = None

    @property
    def slot_count(self) -> int:
        return self.width * self.height * self.samples


def resolve(first: Pointer, second: Pointer, planes: int) -> None:
    """Sum each pixel's finite samples, and clear them for the next unit."""
    limit, work = first.cast(JOB)[0].clamp, wave_in(second).unit
    slots, pixels, samples = work.slots, work.sums, work.samples
    for pixel in range(work.slot_count // samples):
        totals, count = [f64(spread(0.0, 4))] * planes, 0
        for slot in range(pixel * samples, (pixel + 1) * samples):
            is_finite, taken = taken_sample(slots + slot, limit, planes)
            if is_finite:
                totals, count = [total + f64(sample) for total, sample in zip(totals, taken, strict=True)], count + 1
        sums = pixels + pixel * sum_count(planes)
        for plane, total in enumerate(totals):
            sums[4 * plane] = total
        sums[4 * planes] = count


def taken_sample(slot: Pointer, limit: float, planes: int) -> tuple[bool, list[Any]]:
    """Empties a slot. Returns whether its sample is finite, and four numbers for each plane."""
    taken = [_taken((slot + plane * SLOTS).cast(F32)) for plane in range(planes)]
    is_finite = abs(sum([lane(sample, k) for sample in taken for k in range(3)])) < math.inf
    return is_finite, [_clamped(sample, limit) for sample in taken[:2]] + taken[2:]  # a third plane is not radiance


def _taken(place: Pointer) -> Any:
    sample, place[0] = place.vector(0, 4), spread(0.0, 4)
    return sample


def _clamped(sample: Any, limit: float) -> Any:
    brightest = max([lane(sample, k) for k in range(3)])
    if brightest > limit:
        sample *= where(lane_numbers(4) < 3, limit / brightest, 1.0)
    return sample


class CatcherBuffers(NamedTuple):
    """What is behind shadow catchers, the share of each pixel that they fill, and the share of light that they get."""

    rgb: Floats
    share: Floats
    light: Floats


class FilmBuffers(NamedTuple):
    """Means, with the shadow catchers kept apart. `missed` is the share of camera rays that hit nothing."""

    rgb: Floats
    missed: Floats
    catch: CatcherBuffers | None

    def to_image(self) -> tuple[Floats, Floats]:
        """The picture and its alpha."""
        if self.catch is None:
            return self.rgb, 1.0 - self.missed
        behind, share, light = self.catch
        return self.rgb + light[..., None] * behind, np.maximum(1.0 - (self.missed + light * share), 0.0)


class Film:
    """Each pixel's samples must be added in order. Threads that add hold `lock`, and so does one that saves."""

    def __init__(self, size: tuple[int, int], planes: int) -> None:
        self.sums, self.lock = np.zeros((size[1], size[0], sum_count(planes))), threading.Lock()
        self._taken = np.zeros((size[1], size[0]), np.int32)
        self._tile_ends: dict[tuple[int, int, int, int], int] = {}  # cheaper for each unit than writing its pixels

    @property
    def counts(self) -> Floats:
        """Of the samples that were finite."""
        return self.sums[..., -1]

    @property
    def taken(self) -> NDArray[np.int32]:
        """For each pixel, the number of the first sample that it lacks."""
        for (x, y, width, height), end in self._tile_ends.items():
            tile = self._taken[y : y + height, x : x + width]
            np.maximum(tile, end, out=tile)
        self._tile_ends.clear()
        return self._taken

    def sample_range(self) -> tuple[int, int]:
        """The fewest and the most that a pixel has taken."""
        return int(self.taken.min()), int(self.taken.max())

    def awaits(self, unit: WorkUnit) -> bool:
        """Whether the unit's samples are the next for all its pixels."""
        x, y, width, height, first, _, places = unit
        taken = self.taken[y : y + height, x : x + width] if places is None else self.taken[places[:, 1], places[:, 0]]
        return bool((taken == first).all())

    def add(self, unit: WorkUnit, sums: NDArray[np.floating[Any]]) -> None:
        x, y, width, height, first, samples, places = unit
        if places is None:
            self.sums[y : y + height, x : x + width] += sums
            self._tile_ends[x, y, width, height] = first + samples
        else:
            pixels = np.ravel_multi_index((places[:, 1], places[:, 0]), self._taken.shape)
            rows = self.sums.reshape(-1, self.sums.shape[2])
            rows[pixels] = rows.take(pixels, axis=0) + sums[0]
            self._taken.put(pixels, first + samples)

    def buffers(self, places: NDArray[np.int32] | None = None) -> FilmBuffers:
        """Of the whole picture, or of the pixels at some x and y."""
        return _buffers(self.sums if places is None else self.sums[places[:, 1], places[:, 0]])

    def drained(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The picture and its alpha. The film gives up its memory as they take theirs, and is of no use afterwards."""
        height, width, depth = self.sums.shape
        rgb, alpha = np.empty((height, width, 3), np.float32), np.empty((height, width), np.float32)
        for rows in reversed(bands(height, width)):
            rgb[rows], alpha[rows] = _buffers(self.sums[rows]).to_image()
            if rows.start:
                self.sums.resize((rows.start, width, depth), refcheck=False)  # a debugger's references would count
        return rgb, alpha


def _buffers(sums: Floats) -> FilmBuffers:
    means, catch = sums[..., :-1] / np.maximum(sums[..., -1:], 1.0), None
    if means.shape[-1] > 4:
        arriving, unshadowed = sums[..., 8], sums[..., 9]
        light = np.divide(arriving, unshadowed, out=np.ones_like(arriving), where=unshadowed > 0)
        catch = CatcherBuffers(means[..., 4:7], means[..., 7], np.minimum(light, 1.0))
    return FilmBuffers(means[..., :3], means[..., 3], catch)
