"""Digests of what users' code computes as plain Python for the objects' rows, from files or from anything else."""

import hashlib
from collections import defaultdict
from typing import Any

import numpy as np

from hittable.fields.derived import derived_of
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_users_member
from hittable.geometry.shapes.implicit import Implicit
from hittable.rendering.checkpoint.digests import digest, plain_digest
from hittable.rendering.checkpoint.scene_digest import SceneDigest
from hittable.scene.origin import points_of

_CHUNK = 2**16


def derived_digests(scene: SceneDigest) -> list[dict[str, str]]:
    """Return, for each of the user's classes in a digested scene, a digest of each attribute over all its objects."""
    found: dict[type, dict[str, set[bytes]]] = {cls: defaultdict(set) for cls in scene.classes}
    names = {cls: _computed_names(cls) for cls in set(map(type, scene.objects))}
    for thing in scene.objects:
        for name in names[type(thing)]:
            # Recentring makes a copy, which computes a kept value again, from a file that may since have changed.
            may_be_old = name in vars(thing) and points_of(thing)
            for each in (thing, thing._replace()) if may_be_old else (thing,):
                if value := _over_rows(each, name):
                    found[type(thing)][name].add(scene.of(thing) + value)
    return [{name: digest(*sorted(each)).hex() for name, each in values.items()} for values in found.values()]


def _computed_names(cls: type[Any]) -> list[str]:
    """List the user's own derived values and properties that stand for fields. Ours follow from these."""
    fields = {field.name for base in cls.__mro__ for field in vars(base).get("_declared_fields", ())}
    names = derived_of(cls).keys() | (fields - {field.name for field in cls._all_fields} - set(cls._keywords))
    own = [name for name in names if is_users_member(cls, name)]
    return sorted(own) + ["bounds"] * issubclass(cls, Implicit)  # whose box is part of its surface


def _over_rows(thing: Plugin, name: str) -> bytes:
    """Digest an attribute of each row. Plain Python computes it, since compiled code rounds as each CPU does."""
    hashed, count = hashlib.sha256(), 1 if thing._rows is None else thing._rows
    for start in range(0, count, _CHUNK):
        numbers, tables = list[Any](), list[bytes]()
        for row in range(start, min(start + _CHUNK, count)):
            try:
                value = getattr(thing._row(row), name)
                _flatten(value() if callable(value) else value, numbers, tables)
            except Exception:  # it reads a texture, so it is compiled; or building the scene reports this
                return b""
        hashed.update(digest(plain_digest(np.array(numbers, float)) or b"", *tables))
    return hashed.digest()


def _flatten(value: Any, numbers: list[Any], others: list[bytes]) -> None:
    if isinstance(value, float | int):
        numbers.append(value)
    elif isinstance(value, tuple | list):
        for item in value:
            _flatten(item, numbers, others)
    else:
        others.append(SceneDigest().of(value))
