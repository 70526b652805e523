"""Tracking the globals and attributes that something was made from, such as a kernel, to notice when it is stale."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hittable.fields.snapshot import MISSING, snapshot

Getter = Callable[[Any, str], Any]

signature_of = functools.lru_cache(maxsize=256)(inspect.signature)


def global_value(function: Any, name: str) -> Any:
    return function.__globals__.get(name, function.__builtins__.get(name, MISSING))


def captured_value(function: Any, name: str) -> Any:
    try:
        return (function.__closure__ or ())[function.__code__.co_freevars.index(name)].cell_contents
    except ValueError:
        return MISSING


def own_member(cls: Any, name: str) -> Any:
    return vars(cls).get(name, MISSING)


def attribute_value(owner: Any, name: str) -> Any:
    return getattr(owner, name, MISSING)


def default_value(cls: Any, name: str) -> Any:
    return signature_of(cls).parameters[name].default


class Read(NamedTuple):
    getter: Getter
    owner: Any
    name: str
    value: Any
    snapshot: Any


class Dependencies:
    """The values that have been read. `snapshot` explains `is_exact`."""

    def __init__(self, is_exact: bool = True) -> None:
        self._is_exact, self._reads = is_exact, dict[tuple[Getter, int, str], Read]()

    def __iter__(self) -> Iterator[Read]:
        return iter(self._reads.values())

    def read(self, getter: Getter, owner: Any, name: str) -> Any:
        """Return `getter(owner, name)` as it was when first read, and remember it."""
        if (key := (getter, id(owner), name)) not in self._reads:
            value = getter(owner, name)
            self._reads[key] = Read(getter, owner, name, value, snapshot(value, self._is_exact))
        return self._reads[key].value

    def include(self, other: "Dependencies") -> None:
        self._reads |= other._reads | self._reads

    def unchanged(self, in_place_too: bool = True) -> bool:
        """Whether all would read the same. It is quick without `in_place_too`, which looks into containers."""
        for getter, owner, name, value, old in self._reads.values():
            now = getter(owner, name)
            if (in_place_too or now is not value) and snapshot(now, self._is_exact) != old:
                return False
        return True
