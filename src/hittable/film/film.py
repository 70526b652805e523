"""The film, which adds work units' sums up in float64."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.images.bands import bands
from hittable.kernel import Vec3

LUMINANCE = Vec3(0.2126, 0.7152, 0.0722)
Floats = NDArray[np.float64]


def sum_count(planes: int) -> int:
    """Return how many sums a pixel has: four for each plane, and then the number of its samples."""
    return 4 * planes + 1


class WorkUnit(NamedTuple):
    """A tile, and a range of its samples. With `pixels`, the x and y of each, it is one row of scattered pixels."""

    x: int
    y: int
    width: int
    height: int
    first_sample: int
    samples: int
    pixels: NDArray[np.int32] | None = None

    @property
    def slot_count(self) -> int:
        return self.width * self.height * self.samples


class CatcherBuffers(NamedTuple):
    """What is behind shadow catchers, the share of each pixel that they fill, and the share of light that they get."""

    rgb: Floats
    share: Floats
    light: Floats


class FilmBuffers(NamedTuple):
    """Each pixel's means, with the shadow catchers kept apart. `missed` is the share of rays that hit nothing."""

    rgb: Floats
    missed: Floats
    catch: CatcherBuffers | None

    def to_image(self) -> tuple[Floats, Floats]:
        """Return the image's colours and its alpha."""
        if self.catch is None:
            return self.rgb, 1.0 - self.missed
        behind, share, light = self.catch
        return self.rgb + light[..., None] * behind, np.maximum(1.0 - (self.missed + light * share), 0.0)


class Film:
    """The sums of an image's samples. `total` counts them, over all pixels.

    Each pixel's samples must be added in order. Threads that add hold `lock`, and so does one that saves.
    """

    def __init__(self, size: tuple[int, int], planes: int) -> None:
        self.sums, self.lock = np.zeros((size[1], size[0], sum_count(planes))), threading.Lock()
        self.size, self.total, self._taken = size, 0, np.zeros((size[1], size[0]), np.int32)
        self._tile_ends: dict[tuple[int, int, int, int], int] = {}  # cheaper for each unit than writing its pixels

    @property
    def counts(self) -> Floats:
        """The number of each pixel's samples that were finite."""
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
        """Return the fewest and the most samples that a pixel has taken."""
        return int(self.taken.min()), int(self.taken.max())

    def awaits(self, unit: WorkUnit) -> bool:
        """Return whether a unit's samples are the next for all its pixels."""
        x, y, width, height, first, _, pixels = unit
        taken = self.taken[y : y + height, x : x + width] if pixels is None else self.taken[pixels[:, 1], pixels[:, 0]]
        return bool((taken == first).all())

    def add(self, unit: WorkUnit, sums: NDArray[np.floating[Any]]) -> None:
        x, y, width, height, first, samples, pixels = unit
        self.total += unit.slot_count
        if pixels is None:
            self.sums[y : y + height, x : x + width] += sums
            self._tile_ends[x, y, width, height] = first + samples
        else:
            flat = np.ravel_multi_index((pixels[:, 1], pixels[:, 0]), self._taken.shape)
            rows = self.sums.reshape(-1, self.sums.shape[2])
            rows[flat] = rows.take(flat, axis=0) + sums[0]
            self._taken.put(flat, first + samples)

    def buffers(self, pixels: NDArray[np.int32] | None = None) -> FilmBuffers:
        """Return the means of the whole image, or of the pixels at some x and y."""
        return _buffers(self.sums if pixels is None else self.sums[pixels[:, 1], pixels[:, 0]])

    def drained(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the image's colours and its alpha. The film gives up its memory to them, and is then of no use."""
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
