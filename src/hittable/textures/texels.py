"""How the texels of images are stored and read."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.fields.kinds import Kind, ReadBy
from hittable.fields.table import Table
from hittable.images.image_table import ImageTable

_LARGEST = 1e30


class Texels(ImageTable):
    """A bitmap's texels. 8-bit colour is (height, width) of RGBA packed in an int32, so that a texel is one read.

    Anything else is (height, width, 1, 3 or 4) of its own type.
    """

    def _arrange(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if pixels.shape[2] == 2:
            pixels = pixels[:, :, [0, 0, 0, 1]]
        if pixels.dtype == np.uint8 and pixels.shape[2] > 1:
            rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
            rgba[:, :, : pixels.shape[2]] = pixels
            return rgba.view("<i4")[:, :, 0]
        copy = np.array(pixels, order="C")
        np.nan_to_num(copy, copy=False, posinf=_LARGEST, neginf=-_LARGEST)
        return copy

    @property
    def pixels(self) -> NDArray[Any]:
        return self.array if self.array.ndim == 3 else self.array[:, :, None].view(np.uint8)


class FloatTexels(ImageTable):
    """An image as (height, width, channels) of float32. Integer levels are scaled to run from 0 to 1, not decoded."""

    def _arrange(self, pixels: NDArray[Any]) -> NDArray[Any]:
        white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
        levels: NDArray[Any] = np.divide(pixels, white, dtype=np.float32, order="C")
        np.nan_to_num(levels, copy=False, posinf=_LARGEST, neginf=-_LARGEST)
        return levels

    @property
    def pixels(self) -> NDArray[Any]:
        return self.array


ImageFile: TypeAlias = Annotated[Table, Kind.FILE, ReadBy(FloatTexels.of)]
"""A field that takes a path, the bytes of a file or an array, and holds the image as a `Table` of floats."""


def stored(texels: Table, row: int, column: int, channels: tuple[int, ...]) -> list[float]:
    """Some of a texel's red, green, blue and alpha, as stored. Only four channels have an alpha."""
    if len(texels.shape) == 2:
        word = texels[row, column]
        return [word >> 8 * channel & 255 for channel in channels]
    return [texels[row, column, channel] for channel in channels]  # clamped, so grey is all three colours


def decoded(level: float) -> float:
    """Linear light from an sRGB level between 0 and 1, within 5 parts in 100,000 and without a power."""
    t = 1.0 + (level - 1.0) * (1.0 / 1.055)
    s = math.sqrt(t)
    slope = 0.96260829 + s * (-0.35907396 + s * (0.3929676 + s * (-0.28421436 + s * 0.08810165)))
    return level * (1.0 / 12.92) if level <= 0.04045 else t * t * (1.0 + (s - 1.0) * slope)
