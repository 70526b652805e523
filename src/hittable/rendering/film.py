"""Adding samples up: in a unit of work by a compiled stage, and in the whole picture on the host."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.dtypes import F32
from hittable.compiler.lanes import f64, lane, lane_numbers, spread, where
from hittable.compiler.memory import Pointer
from hittable.rendering.job import JOB
from hittable.rendering.wave import SLOTS, wave_in

Floats = NDArray[np.float64]


def sum_count(planes: int) -> int:
    """Of a pixel: four for each plane of slots, and then the number of samples."""
    return 4 * planes + 1


class Unit(NamedTuple):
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
            taken = [_taken((slots + (slot + plane * SLOTS)).cast(F32)) for plane in range(planes)]
            if abs(sum([lane(sample, k) for sample in taken for k in range(3)])) < math.inf:
                taken = [_clamped(sample, limit) for sample in taken[:2]] + taken[2:]  # a third plane is not radiance
                totals, count = [total + f64(sample) for total, sample in zip(totals, taken, strict=True)], count + 1
        sums = pixels + pixel * sum_count(planes)
        for plane, total in enumerate(totals):
            sums[4 * plane] = total
        sums[4 * planes] = count


def _taken(place: Pointer) -> Any:
    sample, place[0] = place.vector(0, 4), spread(0.0, 4)
    return sample


def _clamped(sample: Any, limit: float) -> Any:
    brightest = max([lane(sample, k) for k in range(3)])
    if brightest > limit:
        sample *= where(lane_numbers(4) < 3, limit / brightest, 1.0)
    return sample


class Catch(NamedTuple):
    """What is behind shadow catchers, the share of each pixel that they fill, and the share of light that they get."""

    rgb: Floats
    share: Floats
    light: Floats


class Negative(NamedTuple):
    """Means, with the shadow catchers kept apart. `missed` is the share of camera rays that hit nothing."""

    rgb: Floats
    missed: Floats
    catch: Catch | None

    def developed(self) -> tuple[Floats, Floats]:
        """The picture and its alpha."""
        if self.catch is None:
            return self.rgb, 1.0 - self.missed
        behind, share, light = self.catch
        return self.rgb + light[..., None] * behind, np.maximum(1.0 - (self.missed + light * share), 0.0)


class Film:
    def __init__(self, size: tuple[int, int], planes: int) -> None:
        self._sums = np.zeros((size[1], size[0], sum_count(planes)))

    @property
    def counts(self) -> Floats:
        return self._sums[..., -1]

    def add(self, unit: Unit, sums: Floats) -> None:
        if unit.places is None:
            self._sums[unit.y : unit.y + unit.height, unit.x : unit.x + unit.width] += sums
        else:
            self._sums[unit.places[:, 1], unit.places[:, 0]] += sums[0]

    def negative(self, places: NDArray[np.int32] | None = None) -> Negative:
        """Of the whole picture, or of the pixels at some x and y."""
        sums = self._sums if places is None else self._sums[places[:, 1], places[:, 0]]
        means, catch = sums[..., :-1] / np.maximum(sums[..., -1:], 1.0), None
        if means.shape[-1] > 4:
            arriving, unshadowed = sums[..., 8], sums[..., 9]
            light = np.divide(arriving, unshadowed, out=np.ones_like(arriving), where=unshadowed > 0)
            catch = Catch(means[..., 4:7], means[..., 7], np.minimum(light, 1.0))
        return Negative(means[..., :3], means[..., 3], catch)
