"""The film, which adds work units' sums up in float64."""

import threading
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import srgb
from hittable.images.bands import bands

Floats = NDArray[np.float64]


class Plane(IntEnum):
    """Four of a pixel's sums: red, green, blue and a weight. All but the first are for shadow catchers.

    IMAGE: radiance, and the camera rays that hit nothing.
    BEHIND: the background that catchers hide, and the camera rays that they stop.
    RECEIVED: the light that reaches those catchers.
    REFERENCE: the light that would, without the objects.
    """

    IMAGE, BEHIND, RECEIVED, REFERENCE = range(4)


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
    """What is behind shadow catchers, the share of each pixel that they fill, and their light over its reference."""

    rgb: Floats
    share: Floats
    light: Floats


class FilmBuffers(NamedTuple):
    """Each pixel's means, with the shadow catchers kept apart. `missed` is the share of rays that hit nothing."""

    rgb: Floats
    missed: Floats
    catch: CatcherBuffers | None
    transparent: bool

    def to_image(self) -> tuple[Floats, Floats]:
        """Return the image's colours and its alpha."""
        if self.catch is None:
            return self.rgb, 1.0 - self.missed
        behind, share, light = self.catch
        if not self.transparent:
            rgb, clear = self.rgb + light * behind, np.minimum(light.min(axis=-1), 1.0)
        else:
            # One alpha cannot tint what lies under it, so the darkest channel sets alpha and the colour gives back what
            # the others lose by that. It is exact over white where colours are blended in sRGB, as they are on screens.
            light = np.minimum(light, 1.0)
            clear = light.min(axis=-1)
            alpha = 1.0 - clear[..., None]
            tint = srgb((light - clear[..., None]) / np.maximum(alpha, 1e-30))
            rgb = self.rgb + tint * alpha * share[..., None]
        return rgb, np.maximum(1.0 - (self.missed + clear * share), 0.0)


class Film:
    """The sums of an image's samples. `total` counts them, over all pixels.

    Each pixel's samples must be added in order. Threads that add hold `lock`, and so does one that saves.
    """

    def __init__(self, size: tuple[int, int], planes: int, transparent: bool = False) -> None:
        self.transparent = transparent
        self.sums, self.lock = np.zeros((size[1], size[0], sum_count(planes))), threading.Lock()
        self.size, self.total, self._taken = size, 0, np.zeros((size[1], size[0]), np.int32)
        self._tile_ends: dict[tuple[int, int, int, int], int] = {}  # cheaper for each unit than writing its pixels

    @property
    def has_catchers(self) -> bool:
        return self.sums.shape[2] > sum_count(1)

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
        return _buffers(self.sums if pixels is None else self.sums[pixels[:, 1], pixels[:, 0]], self.transparent)

    def drained(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the image's colours and its alpha. The film gives up its memory to them, and is then of no use."""
        height, width, depth = self.sums.shape
        rgb, alpha = np.empty((height, width, 3), np.float32), np.empty((height, width), np.float32)
        for rows in reversed(bands(height, width)):
            if self.has_catchers:
                rgb[rows], alpha[rows] = _buffers(self.sums[rows], self.transparent).to_image()
            else:
                _write_means(self.sums[rows], rgb[rows], alpha[rows])
            if rows.start:
                self.sums.resize((rows.start, width, depth), refcheck=False)  # a debugger's references would count
        return rgb, alpha


def _write_means(sums: Floats, rgb: NDArray[np.float32], alpha: NDArray[np.float32]) -> None:
    """Divide a channel at a time, which NumPy does several times faster than rows of four."""
    counts = np.maximum(sums[..., -1], 1.0)
    for channel in range(3):
        rgb[..., channel] = sums[..., channel] / counts
    alpha[:] = 1.0 - sums[..., 3] / counts


def _buffers(sums: Floats, transparent: bool) -> FilmBuffers:
    means, catch = sums[..., :-1] / np.maximum(sums[..., -1:], 1.0), None
    image, *others = np.split(means, means.shape[-1] // 4, axis=-1)
    if others:
        behind, received, reference = others
        catch = CatcherBuffers(behind[..., :3], behind[..., 3], _ratio(received[..., :3], reference[..., :3]))
    return FilmBuffers(image[..., :3], image[..., 3], catch, transparent)


def _ratio(received: Floats, reference: Floats) -> Floats:
    """Divide by channel. One that the lights lack follows the others, and where no light falls there is no shadow."""
    some, whole = (x.sum(axis=-1, keepdims=True) for x in (received, reference))
    grey = np.divide(some, whole, out=np.ones_like(whole), where=whole > 0)
    return np.divide(received, reference, out=grey.repeat(3, axis=-1), where=reference > 0)  # type: ignore[no-any-return]
