"""An array that methods can index."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief


class Table:
    """A read-only array that all rows of an object share: a height field, an image.

    `table[i, j]` and `table[i][j]` give a Python number. Indices are clamped to the shape, so -1 means 0. uint8 and
    uint16 are kept, other integers become int32 and floats float32.
    """

    __slots__ = ("__weakref__", "_array")
    _array: NDArray[Any]

    def __init__(self, values: ArrayLike) -> None:
        self._array = values._array if isinstance(values, Table) else _narrowed(values)

    @property
    def array(self) -> NDArray[Any]:
        """The values, C-contiguous."""
        return self._array

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._array.shape

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: float | tuple[float, ...]) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > self._array.ndim:
            raise IndexError(f"{len(indices)} indices are too many for a table of shape {self.shape}")
        part = self._array[tuple(int(min(max(0, i), size - 1)) for i, size in zip(indices, self.shape, strict=False))]
        if part.ndim == 0:
            return part.item()
        view = Table.__new__(Table)
        view._array = part
        return view

    def __iter__(self) -> Iterator[Any]:
        # Without this, iteration would wait for an IndexError that clamping never gives.
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._array,)

    def __repr__(self) -> str:
        return f"<{' x '.join(map(str, self.shape))} table>"


def _narrowed(values: ArrayLike) -> NDArray[Any]:
    try:
        given = np.asarray(values)
    except ValueError:
        raise InvalidValueError("a table's rows must all have the same length") from None
    if given.dtype.kind not in "biuf" or given.ndim == 0 or given.size == 0:
        raise InvalidValueError(f"a table must be an array of at least one number, not {brief(values)}")
    dtype: DTypeLike
    if given.dtype.kind == "f":
        dtype = np.float32
        if np.isnan(given).any():
            raise InvalidValueError(
                f"a table cannot hold NaN, as it does at {np.argwhere(np.isnan(given))[0].tolist()}"
            )
    elif given.dtype.kind == "u" and given.itemsize <= 2:
        dtype = np.uint8 if given.itemsize == 1 else np.uint16
    else:
        dtype = np.int32
        if int(given.min()) < -(2**31) or int(given.max()) >= 2**31:
            raise InvalidValueError("a table's integers must fit in 32 bits")
    with np.errstate(over="ignore"):
        array = np.array(given, dtype=dtype, order="C")
    array.flags.writeable = False
    return array
