"""Looking into any Python value, to tell later whether it has changed."""

import enum
import functools
import hashlib
import marshal
import math
from collections.abc import Mapping, MappingView
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType, WrapperDescriptorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.provenance import is_built_in

MISSING = object()

_WRAPPERS: dict[type, tuple[str, ...]] = {
    FunctionType: ("__defaults__", "__kwdefaults__"),
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}
_NUMBERS_AND_TEXT = (int, float, str, complex, range)
_CONSTANT = (type, ModuleType, WrapperDescriptorType, MethodDescriptorType, np.ufunc, np.dtype, enum.Enum)
_CONVERSIONS = ("__float__", "__index__", "__bool__", "__len__")
_DEEPEST = 64


def snapshot(value: Any, is_exact: bool = True, outer: tuple[int, ...] = ()) -> Any:
    """Return a key that compares equal for as long as the value and its contents stay the same.

    Attributes are left out, since those who read them track them one by one. Unless `is_exact`, so is what may have to
    be computed or read from disk. `outer` has the identities of the values that hold this one.
    """
    if value is None or value is MISSING:  # the commonest come first, since every render checks hundreds
        return value
    if isinstance(value, _NUMBERS_AND_TEXT):
        return repr(value)
    identity = id(value), [value]  # holding the object keeps its id from being reused
    if isinstance(value, _CONSTANT) or id(value) in outer or len(outer) > _DEEPEST:
        return identity
    outer = *outer, id(value)
    if isinstance(value, FunctionType):  # a notebook's autoreload swaps its code
        held = value.__defaults__, value.__kwdefaults__, getattr(value, "__wrapped__", None)
        return value, value.__code__, any(held) and snapshot(held, is_exact, outer)
    if isinstance(value, BuiltinFunctionType):  # a bound one is a new object at each read
        return value.__name__, snapshot(value.__self__, is_exact, outer)
    if isinstance(value, np.memmap) and not is_exact:
        return identity
    if (array := array_of(value, is_exact)) is not None:
        return type(value), array.shape, array.dtype, hashlib.sha256(array.ravel().view(np.uint8).data).digest()
    if type(value) in (list, tuple) and set(map(type, value)) <= {int, float}:  # a long one is slow item by item
        return type(value), marshal.dumps(value, 2)  # later versions also record which items are shared
    parts = [snapshot(part, is_exact, outer) for part in parts_of(value)]
    if isinstance(value, MethodType) or (isinstance(value, tuple | list | dict) and not hasattr(value, "__dict__")):
        return type(value), parts  # these too may be new at each read
    return identity, parts, repr(conversions_of(value)) if is_exact else None


def array_of(value: Any, converts: bool = True) -> NDArray[Any] | None:
    """Return the memory of an array or a buffer, such as an `array.array`, unless it holds objects.

    If it `converts`, it does so too for other libraries' arrays.
    """
    array = None
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
    elif not isinstance(value, tuple | list | dict | FunctionType) and not is_built_in(type(value)):
        with suppress(Exception):
            array = np.asarray(value if converts and hasattr(type(value), "__array__") else memoryview(value))
    return None if array is None or array.dtype.hasobject else array


def parts_of(value: Any) -> list[Any]:
    """List what a container or a function's wrapper holds. A mapping gives each key and then its value.

    A container that is written in Python gives nothing, since its methods read attributes like any other code.
    """
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, tuple | list | set | frozenset):
        return list(value)
    for cls, attributes in _WRAPPERS.items():
        if isinstance(value, cls):
            return [getattr(value, name) for name in attributes]
    if isinstance(value, np.ndarray):
        return [value.shape, value.ravel().tolist()] if value.dtype.hasobject else []
    if isinstance(value, (*_NUMBERS_AND_TEXT, *_CONSTANT)):
        return []
    if "__wrapped__" in getattr(value, "__dict__", ()):
        return [value.__wrapped__]
    cls = type(value)
    is_indexed = hasattr(cls, "__getitem__") and not isinstance(cls.__getitem__, FunctionType)
    if isinstance(value, MappingView) or (is_indexed and hasattr(cls, "__len__") and array_of(value, False) is None):
        with suppress(Exception):
            return parts_of(dict(value)) if isinstance(value, Mapping) else list(value)
    return []


def conversions_of(value: Any) -> list[Any]:
    """List what `float`, `bool` and the like make of an object, which they do without any tracking."""
    results = []
    for name in () if is_built_in(type(value)) else _CONVERSIONS:
        if method := getattr(type(value), name, None):
            try:
                results.append(method(value))
            except Exception:
                results.append(math.nan)
    return results
