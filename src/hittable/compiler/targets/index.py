"""The cache's index, which finds a kernel's machine code without translating the kernel.

Its keys cover a kernel's function and constants, and each module of ours that those or the compiler can reach. So it
serves only kernels that are all our own code. Any other is translated, and found by the hash of its IR.

An entry is JSON: the key of the machine code, and the reads that translation made, which are made again. A process
stops using the index once one of those modules changes or holds a user's code.
"""

import enum
import json
import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from hittable.compiler.targets import cache
from hittable.compiler.targets.description import Description, is_immutable_type
from hittable.compiler.targets.package_digest import PackageDigest
from hittable.fields.dependencies import Dependencies, Getter, Read, attribute_value, default_value, own_member
from hittable.fields.methods import is_outdated, provides
from hittable.fields.provenance import package_of
from hittable.fields.table import Table

_COMPILER = "hittable.compiler.targets.kernels"
_GETTERS: dict[str, Getter] = {
    getter.__name__: getter for getter in (own_member, attribute_value, default_value, getattr, provides, is_outdated)
}

_package = PackageDigest()


class Key(NamedTuple):
    """An entry's name in the cache, and the classes among the kernel's constants that no module has a name for."""

    name: str
    classes: tuple[type, ...]


class Entry(NamedTuple):
    """What translating a kernel gives: the key of its machine code, and the `Kernel`'s other fields."""

    code_key: str
    reads: frozenset[str]
    dependencies: Dependencies


def key_of(origin: tuple[Any, ...], occasion: object = None) -> Key | None:
    """Return the key for a kernel that is made from these values, or None if it must be translated.

    `PackageDigest.of` explains `occasion`.
    """
    try:
        description = Description()
        digest = description.digest(description.of(origin))
        package = _package.of({_COMPILER, *description.modules}, occasion)
    except Exception:  # describing an unforeseen object may raise anything
        return None
    return Key(cache.key_of("index", sys.version, np.__version__, package, digest), tuple(description.unnamed))


def fetch(key: Key) -> Entry | None:
    """Return an entry, with its reads made again, unless it is missing or one of them gives another value."""
    try:
        code_key, reads, sources = json.loads(cache.fetch(key.name) or b"")
        dependencies = Dependencies()
        for getter, module, cls, name, expected in sources:
            owner = _owner(key, module, cls)
            if _outside_value(owner, dependencies.read(_GETTERS[getter], owner, name)) != expected:
                return None
        return Entry(str(code_key), frozenset(reads), dependencies)
    except Exception:
        return None


def keep(key: Key, entry: Entry) -> None:
    """Store an entry, unless another process could not make its reads again."""
    try:
        sources = [_source(key, read) for read in entry.dependencies if not _is_immutable(read.owner)]
    except Exception:
        return
    cache.keep(key.name, json.dumps([entry.code_key, sorted(entry.reads), sources]).encode())


def _is_immutable(owner: Any) -> bool:
    if isinstance(owner, type):
        return is_immutable_type(owner)
    return isinstance(owner, tuple | frozenset | str | Table | np.dtype | enum.Enum)


def _owner(key: Key, module: str, cls: str | int) -> Any:
    """Return a module, a class in it, or one of the key's classes by its number."""
    if isinstance(cls, int):
        return key.classes[cls]
    return vars(sys.modules[module])[cls] if cls else sys.modules[module]


def _source(key: Key, read: Read) -> tuple[str, str, str | int, str, str]:
    """Return a read's getter, its owner's module and class, its name, and what it must give."""
    getter, owner = read.getter.__name__, read.owner
    module, name = (owner.__name__, "") if isinstance(owner, ModuleType) else (owner.__module__, owner.__qualname__)
    cls = key.classes.index(owner) if owner in key.classes else name
    if _owner(key, module, cls) is not owner or _GETTERS[getter] is not read.getter:
        raise LookupError(read)
    return getter, module, cls, read.name, _outside_value(owner, read.value)


def _outside_value(owner: Any, value: Any) -> str:
    """Return a digest of what was read from another package, such as `math.pi`. The key covers our own."""
    if package_of(owner.__name__ if isinstance(owner, ModuleType) else owner.__module__) == "hittable":
        return ""
    description = Description("")
    return description.digest(description.of(value))
