"""The tables of an environment map."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.fields.cached_property import cached_property
from hittable.fields.color import srgb
from hittable.fields.table import Table
from hittable.images.image_table import ImageTable

_MAX_RADIANCE = 1e30
_MAX_BUCKETS = 2048

_COMPENSATION, _LEAST_KEPT = 0.8, 0.15
"""BSDF sampling finds an even sky well, so it is left this share of the mean (MIS compensation, Karlík et al., 2019).

Each texel keeps a share of its own density, since some light is found by light sampling alone.
"""


class PiecewiseConstant(NamedTuple):
    """Piecewise-constant distributions, one to a row.

    cdf: the probability of all cells before each, from 0 to 1.
    guide: the cell that holds each of evenly spaced values of the CDF from 0 to 1, to shorten the search.
    """

    cdf: Table
    guide: Table

    def sample(self, row: int, u: float) -> tuple[int, float]:
        """Samples a cell, and where in it `u` falls. Unlike an alias table, this preserves stratification."""
        bucket = int(u * (self.guide.shape[1] - 1))
        low, high = self.guide[row, bucket], self.guide[row, bucket + 1]
        while low < high:
            middle = low + high + 1 >> 1
            if self.cdf[row, middle] <= u:
                low = middle
            else:
                high = middle - 1
        start = self.cdf[row, low]
        return low, min((u - start) / max(self.cdf[row, low + 1] - start, 1e-30), 1.0)


class EnvironmentMap(ImageTable):
    """A table of (height + 2, width, 4): RGB and a density at each texel's centre, and in a row for each pole.

    A cell lies between four of these. Its probability is their mean density x its area, with the sine of the polar
    angle taken at its middle. The density is scaled so that the probabilities add up to 1.
    """

    def _arrange(self, pixels: NDArray[Any]) -> NDArray[Any]:
        height, width, channels = pixels.shape
        nodes = np.empty((height + 2, width, 4), np.float32)
        rgb = nodes[1:-1, :, :3]
        colors = premultiplied(pixels, self.path)[:, :, : 3 if channels >= 3 else 1]
        if pixels.dtype.kind == "u":
            colors = srgb(np.arange(2 ** (8 * pixels.itemsize), dtype=pixels.dtype))[colors]
        np.fmax(colors, 0.0, out=rgb)  # NaN too becomes 0
        if rgb.max() > _MAX_RADIANCE:
            # A sun that overflowed half precision must not outshine everything by 25 orders of magnitude.
            np.minimum(rgb, np.max(rgb, where=rgb <= _MAX_RADIANCE, initial=1.0), out=rgb)
        nodes[0, :, :3], nodes[-1, :, :3] = rgb[0].mean(axis=0, dtype=float), rgb[-1].mean(axis=0, dtype=float)
        density = nodes[:, :, 0] + nodes[:, :, 1] + nodes[:, :, 2]
        brightest = density.max()
        # The floor keeps the pdf above zero wherever the radiance is, and gives a black map a distribution.
        density = np.maximum(density / brightest, 1e-15) if brightest > 0 else np.ones_like(density)
        mean = float(_band_weights(density).sum()) / (4 * np.pi)
        density = np.maximum(density - _COMPENSATION * mean, _LEAST_KEPT * density)
        nodes[:, :, 3] = density / float(_band_weights(density).sum())
        return nodes

    @property
    def pixels(self) -> NDArray[Any]:
        return self.array[1:-1, :, :3]

    @cached_property
    def marginal(self) -> PiecewiseConstant:
        """The distribution of the rows of cells."""
        return piecewise_constant(_band_weights(self.array[:, :, 3])[None])

    @cached_property
    def conditional(self) -> PiecewiseConstant:
        """The distribution of the cells within each row."""
        edges = self.array[:-1, :, 3] + self.array[1:, :, 3]
        return piecewise_constant(edges + np.roll(edges, -1, axis=1))

    @cached_property
    def sines(self) -> Table:
        """The sine of the polar angle at the middle of each row of cells."""
        return Table(_bands(len(self) - 2)[0])


def premultiplied(pixels: NDArray[Any], path: Path | None) -> NDArray[Any]:
    """Return an EXR's colours as the file has them, with its alpha multiplied in. Other pixels are unchanged."""
    alpha = pixels[:, :, -1:]
    if path is None or path.suffix.lower() != ".exr" or pixels.shape[2] % 2 or (alpha == 1.0).all():
        return pixels
    return np.asarray(pixels[:, :, :-1] * np.where((alpha > 0.0) & (alpha < 1.0), alpha, 1.0))


def _bands(height: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sine at the middle of each row of cells, and the angle that the row spans: half a texel at a pole."""
    edges = np.clip(np.arange(height + 2) - 0.5, 0, height) * (np.pi / height)
    return np.sin((edges[:-1] + edges[1:]) / 2), np.diff(edges)


def _band_weights(density: NDArray[Any]) -> NDArray[Any]:
    sines, spans = _bands(len(density) - 2)
    means = density.mean(axis=1, dtype=float)
    weights: NDArray[Any] = (means[:-1] + means[1:]) * np.pi * sines * spans
    return weights


def piecewise_constant(weights: NDArray[Any]) -> PiecewiseConstant:
    rows, count = weights.shape
    buckets = min(1 << (count - 1).bit_length(), _MAX_BUCKETS)  # a power of two, so that u x buckets is exact
    marks = np.arange(buckets + 1, dtype=np.float32) / buckets
    cdf, guide = np.zeros((rows, count + 1), np.float32), np.empty((rows, buckets + 1), np.int32)
    for row in range(rows):
        running = np.cumsum(weights[row], dtype=float)
        cdf[row, 1:] = running / running[-1]
        guide[row] = np.searchsorted(cdf[row, 1:-1], marks, side="right")
    return PiecewiseConstant(Table(cdf), Table(guide))
