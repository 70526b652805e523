"""Tracking the Python globals and attributes that a kernel read while compiling, to notice when it is stale."""

import hashlib
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

MISSING = object()


class Dependencies:
    def __init__(self) -> None:
        self._seen: dict[tuple[Any, int, str], tuple[Callable[[Any, str], Any], Any, str, Any]] = {}

    def read(self, getter: Callable[[Any, str], Any], owner: Any, name: str) -> Any:
        """Return `getter(owner, name)`, and remember it."""
        value = getter(owner, name)
        if (getter, id(owner), name) not in self._seen:
            self._seen[getter, id(owner), name] = getter, owner, name, _snapshot(value)
        return value

    def unchanged(self) -> bool:
        return all(_snapshot(getter(owner, name)) == old for getter, owner, name, old in self._seen.values())


def _snapshot(value: Any) -> Any:
    """Return a key that compares equal for as long as `value` would compile to the same code."""
    if value is None or value is MISSING:  # the commonest come first, since every render checks hundreds
        return value
    if isinstance(value, FunctionType):
        return value, value.__code__, _snapshot(value.__defaults__), _snapshot(value.__kwdefaults__)
    if isinstance(value, int | float | str | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, tuple | list):
        return type(value), [_snapshot(item) for item in value]
    if isinstance(value, dict):
        return _snapshot(list(value.items()))
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, BuiltinFunctionType):  # a bound one is a new object at each read
        return value, _snapshot(value.__self__) if isinstance(value.__self__, dict | np.ndarray) else None
    if isinstance(value, staticmethod | classmethod | property):  # a notebook's autoreload swaps the code within
        return value, _snapshot(value.fget if isinstance(value, property) else value.__func__)
    if isinstance(value, MethodType):
        return id(value.__self__), _snapshot(value.__func__)
    return id(value), [value]  # holding the object keeps its id from being reused
