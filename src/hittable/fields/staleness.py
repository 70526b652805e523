"""Dropping the values that objects of users' classes have computed and kept, once what they read has changed."""

import functools
import weakref
from typing import Any

from hittable.fields.dependencies import Dependencies
from hittable.fields.possible_reads import possible_reads
from hittable.fields.provenance import is_built_in, is_users_member

_watched: dict[type, dict[str, tuple[Dependencies, weakref.WeakValueDictionary[int, Any]]]] = {}
"""For each class and attribute, what it was computed from, and the objects that keep it."""


def watch(instance: object, name: str) -> None:
    """Note that an object keeps a computed attribute in its `__dict__`."""
    if is_built_in(cls := type(instance)):
        return
    attributes = _watched.setdefault(cls, {})
    if (entry := attributes.get(name)) is None:
        # One of our own may call any method, and compile it too.
        member = name if is_users_member(cls, name) else None
        entry = attributes[name] = possible_reads([cls], member), weakref.WeakValueDictionary()
    entry[1][id(instance)] = instance


def forget_stale() -> None:
    """Drop each value whose inputs have changed, so that it is computed again when it is next read."""
    for cls in list(_watched):
        _forget(cls, in_place_too=True)


def forget_reassigned(cls: type) -> None:
    """Do as `forget_stale` for one class, but quickly enough for each ray, without looking into containers."""
    if cls in _watched:
        _forget(cls, in_place_too=False)


def _forget(cls: type, in_place_too: bool) -> None:
    attributes = _watched.get(cls, {})
    for name, (reads, instances) in list(attributes.items()):
        if (instances or not in_place_too) and reads.unchanged(in_place_too):
            continue
        attributes.pop(name, None)
        for instance in (reference() for reference in instances.valuerefs()):
            kept = getattr(instance, "__dict__", {})
            for key in list(kept):
                if key == name or isinstance(getattr(cls, key, None), functools.cached_property):
                    kept.pop(key, None)
    if not attributes:
        _watched.pop(cls, None)
