"""Adding samples up: in a unit of work by a compiled stage, and in the whole picture on the host."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.dtypes import F32, F64
from hittable.compiler.lanes import f64, lane, lane_numbers, spread, where
from hittable.compiler.memory import Pointer
from hittable.images.image import Image
from hittable.rendering.job import JOB
from hittable.rendering.wave import wave_in

SUMS = 5
"""Red, green, blue, the camera rays that missed, and the samples."""


class Unit(NamedTuple):
    """A tile, and a range of its samples."""

    x: int
    y: int
    width: int
    height: int
    first_sample: int
    samples: int

    @property
    def slot_count(self) -> int:
        return self.width * self.height * self.samples


def resolve(first: Pointer, second: Pointer) -> None:
    """Sum each pixel's finite samples, and clear them for the next unit."""
    limit, work = first.cast(JOB)[0].clamp, wave_in(second).unit
    slots, pixels, samples = work.slots, work.pixels, work.samples
    for pixel in range(work.slot_count // samples):
        total, count = f64(spread(0.0, 4)), 0
        for slot in range(pixel * samples, (pixel + 1) * samples):
            place = (slots + slot).cast(F32)
            sample, place[0] = place.vector(0, 4), spread(0.0, 4)
            red, green, blue = [lane(sample, k) for k in range(3)]
            if abs(red + green + blue) < math.inf:
                if max(red, green, blue) > limit:
                    sample *= where(lane_numbers(4) < 3, limit / max(red, green, blue), 1.0)
                total, count = total + f64(sample), count + 1
        sums = (pixels + pixel).cast(F64)
        sums[0], sums[4] = total, count


class Film:
    def __init__(self, size: tuple[int, int]) -> None:
        self._sums = np.zeros((size[1], size[0], SUMS))

    def add(self, unit: Unit, sums: NDArray[np.float64]) -> None:
        self._sums[unit.y : unit.y + unit.height, unit.x : unit.x + unit.width] += sums

    def image(self) -> Image:
        counts = np.maximum(self._sums[..., 4], 1.0)
        return Image(self._sums[..., :3] / counts[..., None], 1.0 - self._sums[..., 3] / counts)
