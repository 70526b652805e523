"""NumPy's integers and bools in users' code. Unlike Python's, they keep their type and wrap at its width."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import BOOL, I32, I64, DType, numpy_type
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.integers import OPERATIONS, Bounds, bounded, bounds_of
from hittable.compiler.codegen.values import Value, classes_of, convert


class NumpyConstant(int):
    """A constant that is a NumPy integer or bool in Python, namely `scalar`."""

    scalar: Any

    @property
    def dtype(self) -> DType:
        return numpy_type(frozenset({type(self.scalar)}), 32 if -(2**31) <= self < 2**31 else 64)

    def __repr__(self) -> str:
        return repr(self.scalar)


def from_scalar(scalar: Any) -> Any:
    """Convert a NumPy scalar to a Python number, which in users' code remembers an integer's or a bool's type."""
    if not isinstance(scalar, np.generic | np.ndarray):  # an array may hold objects
        return scalar
    if scalar.dtype.kind not in "biu" or not emitter().is_checked:
        return scalar.item()
    constant = NumpyConstant(scalar.item())
    constant.scalar = np.asarray(scalar)[()]
    return constant


def to_scalar(x: Any) -> Any:
    """Undo `from_scalar`, so that NumPy itself can work on constants."""
    return x.scalar if isinstance(x, NumpyConstant) else x


def is_numpy(x: Any) -> bool:
    return isinstance(x, Value | NumpyConstant) and bool(x.dtype.classes)


def as_numpy(x: Any, classes: frozenset[type]) -> Value:
    """Mark an int or a bool as having one of `classes` in Python."""
    plain = convert(x, I32) if x.dtype is BOOL else x
    return Value(plain.name, numpy_type(classes, plain.dtype.bits), plain.lanes, bounds_of(x))


def as_plain(x: Any) -> Any:
    """Return the Python int that a NumPy integer or bool equals, and anything else as it is."""
    if not is_numpy(x):
        return x
    return Value(x.name, I32 if x.dtype.bits == 32 else I64, x.lanes, x.bounds) if isinstance(x, Value) else int(x)


def _range_of(cls: Any) -> Bounds:
    """Return the values that a class and compiled code both hold."""
    if cls in (bool, np.bool_):
        return 0, 1
    limits = np.iinfo(np.int64 if cls is int else cls)
    return int(limits.min), min(int(limits.max), 2**63 - 1)


def _is_outside(x: Any, cls: type) -> Any:
    (low, high), (least, greatest) = _range_of(cls), bounds_of(x)
    if isinstance(x, Value) and not x.bounds and x.dtype is I64:  # reading its high bits keeps any check of overflow
        return (x < low) | (x > high)
    return (least < low and x < low) | (greatest > high and x > high)


def _result_class(function: Callable[[Any, Any], Any], one: type, other: type) -> type:
    try:
        result = type(function(one(1), other(1)))
    except TypeError:
        result = float
    if issubclass(result, float):
        raise Unsupported(f"NumPy gives no integer for {one.__name__} and {other.__name__} here; convert with int()")
    return result


def operate(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Apply one of the integer `OPERATIONS` as NumPy does, where an operand is NumPy's and one is not a constant."""
    classes = frozenset(_result_class(function, p, q) for p in classes_of(a) for q in classes_of(b))
    ordered = sorted(classes, key=repr)
    for x in (a, b):
        for cls in ordered if int in classes_of(x) else ():
            if (is_outside := _is_outside(as_plain(x), cls)) is True:
                raise Unsupported(f"{x} does not fit in NumPy's {cls.__name__}; convert the other operand with int()")
            check(is_outside, f"mixes NumPy's {cls.__name__} with an int that does not fit in it; convert with int()")
    result = OPERATIONS[function](function, as_plain(a), as_plain(b))
    if not isinstance(result, Value):
        return from_scalar(np.array(result, ordered[0]))
    low, high = _range_of(ordered[0])
    if classes == {np.bool_}:
        result = result != 0
    elif len(classes) > 1 or high >= 2**32:  # how it wraps is not known, or lies beyond compiled integers
        for cls in ordered:
            check(_is_outside(result, cls), f"overflows NumPy's {cls.__name__}; convert the operands with int()")
    elif not low <= bounds_of(result)[0] <= bounds_of(result)[1] <= high:
        result = OPERATIONS[operator.and_](operator.and_, result, high - low)
        result = bounded((result ^ -low) + low, (low, high))
    return as_numpy(result, classes)


def inverted(x: Value) -> Any:
    """Return `~x`."""
    masks = {_range_of(cls)[1] if cls is not int and _range_of(cls)[0] == 0 else -1 for cls in x.dtype.classes}
    if len(masks) > 1 or np.uint64 in x.dtype.classes:
        raise Unsupported("~ cannot be compiled for this NumPy integer; convert it with int()")
    return as_numpy(OPERATIONS[operator.xor](operator.xor, as_plain(x), masks.pop()), x.dtype.classes)
