"""A three-dimensional array of samples, its trilinear interpolation, and the range of its values in each block."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.convert import numbers
from hittable.fields.table import Table
from hittable.kernel import Vec3

BLOCK_BITS = 3
"""A block of `Voxels.blocks` has two to this power of cells along each axis."""


class Voxels(Table):
    """Finite samples, of shape (x, y, z) or, for colours, (x, y, z, 3). `lowest` is the least of them."""

    def __init__(self, values: Any) -> None:
        super().__init__(values)
        self.lowest = float(self._array.min())

    @classmethod
    def of(cls, values: Any) -> "Voxels":
        """Convert a field's value."""
        if isinstance(values, Voxels):
            return values
        array = numbers(values, "a 3D array of numbers")
        array = array[..., 0] if array.shape[3:] == (1,) else array
        if array.ndim < 3 or array.shape[3:] not in ((), (3,)) or not array.size:
            raise InvalidValueError(f"must be a 3D array, not one of shape {array.shape}")
        if array.size >= 2**31:
            raise InvalidValueError(f"has {array.size:,} numbers, and the limit is {2**31 - 1:,}")
        if array.dtype.kind == "f" and not max(-float(array.min()), float(array.max())) < 1e38:
            place = np.unravel_index(np.argmin(np.abs(array) < np.float32(1e38)), array.shape)
            raise InvalidValueError(f"must be finite, but has {array[place]} at {list(map(int, place))}")
        return cls(array.view(np.uint8) if array.dtype.kind == "b" else array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Voxels, (self._array,)

    @cached_property
    def blocks(self) -> Table:
        """The least and the greatest value in each block of cells, along a last axis."""
        starts = [np.arange(0, size - 1, 1 << BLOCK_BITS) for size in self.shape]
        spans = [np.column_stack([first, first + (1 << BLOCK_BITS)]) for first in starts]
        return Table(np.stack(ranges_in(self._array, spans), axis=-1).astype(np.float32))


def ranges_in(array: NDArray[Any], spans: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the least and greatest values in boxes. Each of three axes has rows of a first and a last index."""
    found = []
    for reduce in (np.min, np.max):
        reduced = array
        for rows in spans:
            slabs = [reduce(reduced[first : last + 1], axis=0) for first, last in rows.tolist()]
            reduced = np.stack(slabs, axis=2)  # the next axis is now first
        found.append(reduced)
    return found[0], found[1]


def corners_of(values: Table, i: int, j: int, k: int, *channel: int) -> list[float]:
    """Return the samples at a cell's eight corners, with z changing fastest."""
    return [float(values[(i + x, j + y, k + z, *channel)]) for x in (0, 1) for y in (0, 1) for z in (0, 1)]


def trilinear(values: Table, place: Vec3, *channel: int) -> float:
    """Interpolate at a place that is counted in samples. Beyond the outermost it is constant."""
    cell = [math.floor(x) for x in place]
    corners = corners_of(values, cell[0], cell[1], cell[2], *channel)
    for axis in (2, 1, 0):
        share = place[axis] - cell[axis]
        corners = [a + (b - a) * share for a, b in zip(corners[::2], corners[1::2], strict=True)]
    return corners[0]
