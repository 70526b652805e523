"""Leaving out the rows of an array of shapes that hold NaN, as measured data does where it has gaps."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import HittableWarning
from hittable.fields.kinds import Kind

_DIMENSIONS: dict[Kind, tuple[int, ...]] = dict.fromkeys((Kind.POINT, Kind.VECTOR, Kind.COLOR), (2,))
_DIMENSIONS |= dict.fromkeys((Kind.FLOAT, Kind.SCALAR, Kind.INT, Kind.BOOL), (1, 2))
"""The dimensions of an array that gives a field of each kind rows."""


def _as_numbers(value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return np.zeros(())
    return array if array.dtype.kind in "biuf" else np.zeros(())


def holds_nan(value: Any) -> bool:
    array = _as_numbers(value)
    return array.ndim > 0 and bool(np.isnan(array).any())


def without_nan(cls: Any, given: dict[str, Any], color: Any) -> tuple[dict[str, Any], Any, dict[str, Any]]:
    """Return a shape's arguments without those rows, its `color`, and the attributes that record what was left out.

    The colours keep all their rows, as a material does, since a shape keeps its number.
    """
    kinds = {field.name: _DIMENSIONS.get(field.kind, ()) for field in cls._all_fields}
    arrays = {name: array for name, value in given.items() if (array := _as_numbers(value)).ndim in kinds.get(name, ())}
    colors = [array] if (array := _as_numbers(color)).ndim == 2 else []
    if not arrays or len(counts := {len(array) for array in (*arrays.values(), *colors)}) > 1:
        return given, color, {}  # which the constructor then refuses
    (count,) = counts
    is_missing = np.any([np.isnan(x).reshape(count, -1).any(axis=1) for x in (*arrays.values(), *colors)], axis=0)
    if not is_missing.any():
        return given, color, {}
    message = (
        f"{is_missing.sum():,} of {count:,} rows hold NaN and are left out, the first being row {is_missing.argmax()}"
    )
    warnings.warn(f"{cls.__name__}: {message}", HittableWarning, stacklevel=3)
    kept = np.flatnonzero(~is_missing)
    color = np.where(is_missing[:, None], 0.0, colors[0]) if colors else color
    return given | {name: x[kept] for name, x in arrays.items()}, color, {"_row_numbers": kept, "_given_rows": count}


def with_nan(arguments: dict[str, Any], numbers: NDArray[np.intp], count: int) -> dict[str, Any]:
    """Return a shape's arguments with the rows that were left out put back."""
    restored = {name: np.full((count, *x.shape[1:]), np.nan) for name, x in arguments.items() if type(x) is np.ndarray}
    for name, array in restored.items():
        array[numbers] = arguments[name]
    return arguments | restored
