"""Checks what callers pass, and converts it to what a field stores.

The functions for each kind raise messages that `convert` prefixes with the class and the field.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.color import SolidColor, parse_color
from hittable.fields.field import Field
from hittable.fields.kinds import FINITE, Kind, Limits, Varying
from hittable.fields.table import Table
from hittable.fields.wording import brief, near_miss
from hittable.kernel import Vec3

_PLAIN_NUMBERS = frozenset((float, int, np.float64, np.float32))
_INT32 = Limits(-(2**31), 2**31 - 1)


def convert(owner: str, field: Field, value: Any, rows: bool = True) -> Any:
    """The value as stored: a float, int, bool, Vec3, choice, table or texture, or a read-only array of one per row."""
    if field.kind is Kind.ANY or (value is None and field.nullable):
        return value
    try:
        if field.kind is Kind.OBJECT:
            return field.holds._as_part(value)
        if isinstance(value, Varying):
            if field.takes_texture:
                return value.as_non_color() if field.non_color else value
            raise InvalidValueError("cannot be a texture; only the Color and Scalar fields that describe a surface can")
        stored = field.read(value) if field.read else _CONVERTERS[field.kind](field, value)
        if not rows and type(stored) is np.ndarray:
            raise InvalidValueError(f"must be a single value, not {brief(stored)}")
    except InvalidValueError as error:
        raise InvalidValueError(f"{owner}: {field.name} {error}") from None
    return stored


def argument(owner: str, name: str, kind: Kind, value: Any, limits: Limits | None = FINITE) -> Any:
    """A single value, checked as a field's would be, for arguments that are not fields."""
    return convert(owner, Field(name, kind, limits=limits), value, rows=False)


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not lowest <= int(value) <= highest:
        raise InvalidValueError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")
    return int(value)


def read_only(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A C-contiguous copy that nobody can change."""
    copy = np.array(array, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy


def numbers(value: Any, expected: str) -> NDArray[Any]:
    """Returns `value` as an array of real numbers, not copied."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise _not(expected, value) from None
    if array.dtype.kind not in "biuf":
        raise _not(expected, value)
    return array


def require(valid: NDArray[Any], values: NDArray[Any], expected: object) -> None:
    """Raises for the first row of `values` in which `valid` is not true throughout."""
    if not valid.all():
        row = int(np.argwhere(~valid)[0][0])
        shown = values[row].tolist()
        raise InvalidValueError(f"{_not(expected, tuple(shown) if values.ndim > 1 else shown)} (row {row})")


def _not(expected: object, value: Any) -> InvalidValueError:
    return InvalidValueError(f"must be {expected}, not {brief(value)}")


def _column(value: Any, expected: str) -> NDArray[Any]:
    """Returns `value` as an array of shape () or (N,)."""
    array = numbers(value, expected)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim > 1:
        raise _not(f"{expected}, or an array of shape (N,)", array)
    return array


def _float(field: Field, value: Any) -> Any:
    limits = field.limits
    if type(value) not in _PLAIN_NUMBERS:
        value = _column(value, "a number")
        if value.ndim:
            column = read_only(value, np.float64)
            require(limits.admit(column) if limits else ~np.isnan(column), column, limits or "a number")
            return column
    number = float(value)
    if not limits.admit(number) if limits else math.isnan(number):
        raise _not(limits or "a number", number)
    return number


def _int(field: Field, value: Any) -> Any:
    given = _column(value, "a whole number")
    column = np.atleast_1d(given).astype(np.float64)
    checks = [(_INT32.admit(column) & (column == np.floor(column)), "a whole number that fits in 32 bits")]
    if field.limits:
        checks.append((field.limits.admit(column), str(field.limits)))
    for valid, expected in checks:
        if given.ndim == 0 and not valid[0]:
            raise _not(expected, value)
        require(valid, column, expected)
    return read_only(given, np.int32) if given.ndim else int(given)


def _bool(field: Field, value: Any) -> Any:
    if type(value) is bool:
        return value
    given = _column(value, "True or False")
    valid = (given == 0) | (given == 1)
    if given.ndim:
        require(valid, given, "True or False")
        return read_only(given, np.bool_)
    if not valid:
        raise _not("True or False", value)
    return bool(given)


def _choice(field: Field, value: Any) -> Any:
    if value is None or np.isscalar(value) or not hasattr(value, "__len__"):
        for choice in field.choices:
            if choice == value:
                return choice
    listing = ", ".join(map(repr, field.choices))
    suggestion = near_miss(value, field.choices) if isinstance(value, str) else ""
    raise InvalidValueError(f"must be one of {listing}, not {brief(value)}{suggestion}")


def _plain_triple(value: Any) -> bool:
    """Whether `value` is three numbers that need no NumPy, which would take most of a constructor's time."""
    return isinstance(value, (tuple, list)) and len(value) == 3 and _PLAIN_NUMBERS.issuperset(map(type, value))


def _vec3(field: Field, x: float, y: float, z: float) -> Vec3:
    vector = tuple.__new__(Vec3, (float(x), float(y), float(z)))
    admit = field.limits.admit if field.limits else math.isfinite
    if not (admit(x) and admit(y) and admit(z)):
        raise _not(field.limits or FINITE, vector)
    return vector


def _vec3_rows(field: Field, array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        rows = read_only(array, dtype)
    limits = field.limits or FINITE
    require(limits.admit(rows), rows, limits)
    return rows


def _vector(field: Field, value: Any) -> Any:
    if _plain_triple(value):
        return _vec3(field, *value)
    array = numbers(value, "three numbers")
    if array.shape == (3,):
        return _vec3(field, *array.tolist())
    if array.shape[1:] == (3,):
        return _vec3_rows(field, array, np.float64)
    raise _not("three numbers, or an array of shape (N, 3)", value)


def _color(field: Field, value: Any) -> Any:
    if _plain_triple(value):
        return _vec3(field, *value)
    if isinstance(value, str):
        return _vec3(field, *parse_color(value, field.non_color))
    if _is_strings(value):
        value = [parse_color(text, field.non_color) for text in value]
    array = numbers(value, "a colour")
    if array.shape in ((), (3,)):
        return _vec3(field, *np.broadcast_to(array, 3).tolist())
    if array.shape[1:] in ((1,), (3,)):
        return _vec3_rows(field, np.broadcast_to(array, (len(array), 3)), np.float32)
    hint = "; ht.srgb converts a colour map's RGBA" if array.shape[-1] == 4 and array.ndim == 2 else ""
    hint = "; ht.Grid makes a texture of a 3D array" if array.ndim == 3 and field.name == "density" else hint
    expected = "a number, three numbers, a string, or an array of shape (N, 3) or (N, 1)"
    raise InvalidValueError(f"{_not(expected, value)}{hint}")


def solid_color(value: Any) -> SolidColor:
    color = _color(Field("color", Kind.COLOR), value)
    if not isinstance(color, Vec3):
        raise _not("a texture or a single colour", value)
    return SolidColor(*color)


def _is_strings(value: Any) -> bool:
    is_sequence = isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return is_sequence and len(value) > 0 and all(isinstance(item, str) for item in value)


def _pair(field: Field, value: Any) -> tuple[float, float]:
    array = numbers(value, "one number or two")
    if array.shape not in ((), (2,)):
        raise _not("one number or two", value)
    if not np.isfinite(array).all():
        raise _not(FINITE, value)
    u, v = np.broadcast_to(array, 2).tolist()
    return float(u), float(v)


def _table(field: Field, value: Any) -> Table:
    try:
        return value if isinstance(value, Table) else Table(value)
    except InvalidValueError as error:
        raise InvalidValueError(f"is not valid: {error}") from None


_CONVERTERS: dict[Kind, Callable[[Field, Any], Any]] = {
    Kind.FLOAT: _float,
    Kind.INT: _int,
    Kind.BOOL: _bool,
    Kind.CHOICE: _choice,
    Kind.POINT: _vector,
    Kind.VECTOR: _vector,
    Kind.COLOR: _color,
    Kind.SCALAR: _float,
    Kind.TABLE: _table,
    Kind.PAIR: _pair,
}
