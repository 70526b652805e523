"""A record of the user's code and of the values that were compiled into it, and checking them against it later.

The record is a graph. It starts at the user's classes, and its edges are the reads that the compiler made: of a global,
a captured variable, a class's member, an attribute or a default. Checking repeats those reads in plain Python. So it
needs no compile, and it does not matter which methods another device, pass or release would have compiled.

Our own code counts by its public name alone.
"""

import dataclasses
import enum
import inspect
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from hittable.fields.dependencies import (
    Getter,
    Read,
    attribute_value,
    captured_value,
    default_value,
    global_value,
    own_member,
)
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in, package_of
from hittable.fields.snapshot import MISSING, array_of, conversions_of, parts_of
from hittable.fields.table import Table
from hittable.geometry.hittable import Hittable
from hittable.kernel import Vec3
from hittable.rendering.checkpoint.digests import digest, instructions_of, plain_digest
from hittable.rendering.checkpoint.scene_digest import SceneDigest

_GETTERS: dict[str, Getter] = {
    "global": global_value,
    "captured": captured_value,
    "member": own_member,
    "attribute": attribute_value,
    "default": default_value,
}
_KINDS = {getter: kind for kind, getter in _GETTERS.items()}
_DEEPEST = 16
"""Containers that are nested more deeply become nodes of their own, so one may hold itself."""

Node = tuple[str, list[int], list[tuple[str, str, int]]]
"""A value's digest, the nodes of its parts, and the kind, the name and the node of each read from it."""


def record_of(classes: Sequence[type], reads: Iterable[Read]) -> list[Node]:
    """Return the graph of some classes, which are its first nodes."""
    by_owner = defaultdict[int, list[Read]](list)
    for read in reads:
        if read.getter in _KINDS and not _is_private_to_us(read.owner, read.name):
            by_owner[id(read.owner)].append(read)
    values: list[Any] = []
    numbers: dict[int, int] = {}

    def number(value: Any) -> int:
        if numbers.setdefault(id(value := _unwrapped(value)), len(values)) == len(values):
            values.append(value)
        return numbers[id(value)]

    for cls in classes:
        number(cls)
    nodes = []
    for value in values:  # which grows
        summary = _summary_of(value)
        own = sorted(by_owner[id(value)], key=lambda read: (_KINDS[read.getter], read.name))
        parts = [number(part) for _, part in summary.parts]
        edges = dict.fromkeys((_KINDS[read.getter], read.name, number(read.value)) for read in own)
        nodes.append((summary.digest.hex(), parts, list(edges)))
    return nodes


def first_change(record: Sequence[Node], classes: Sequence[type]) -> str | None:
    """Say what differs from the record, such as "another value of ARGS.level", or return None."""
    waiting = deque[tuple[int, Any, str]](
        (k, cls, getattr(cls, "__name__", "a function")) for k, cls in enumerate(classes)
    )
    checked: dict[tuple[int, int], Any] = {}
    objects, nodes = dict[int, int](), dict[int, int]()
    while waiting:
        number, value, name = waiting.popleft()
        if (number, id(value := _unwrapped(value))) in checked:
            continue
        checked[number, id(value)] = value
        (old, parts, reads), summary = record[number], _summary_of(value)
        # Code may tell objects apart with `is`.
        is_swapped = summary.has_identity and (
            objects.setdefault(number, id(value)) != id(value) or nodes.setdefault(id(value), number) != number
        )
        if summary.digest.hex() != old or is_swapped:
            is_code = isinstance(value, FunctionType | type)
            return f"other code in {name}, or another version of Python" if is_code else f"another value of {name}"
        waiting += [(k, part, name + suffix) for k, (suffix, part) in zip(parts, summary.parts, strict=True)]
        for kind, key, target in reads:
            getter, title = _GETTERS[kind], ascii(key)[1:-1]
            title = title if kind in ("global", "captured") else f"{name}.{title}"
            try:
                waiting.append((target, getter(value, key), title))
            except Exception:
                return f"another value of {title}"
    return None


class _Summary(NamedTuple):
    """A digest of a value by itself, and the other values that it holds, each with what it adds to the value's name."""

    digest: bytes
    parts: Sequence[tuple[str, Any]] = ()
    has_identity: bool = False


def _summary_of(value: Any) -> _Summary:
    held: list[Any] = []
    if data := _data_digest(value, held):
        return _Summary(data, [("", part) for part in held])
    if isinstance(value, type):
        return _class_summary(value)
    if isinstance(value, ModuleType):
        return _Summary(digest("module"))
    if _is_ours(value):
        return _Summary(digest("built-in", value.__name__))
    facts: list[Any] = [parts_of(value)]
    if isinstance(value, defaultdict) and value.default_factory:  # to which compiling may have added
        default = value.default_factory()
        is_default = [_data_digest(item, []) == (_data_digest(default, []) or b"") for item in value.values()]
        facts = [[item for item, is_so in zip(value.items(), is_default, strict=True) if not is_so], default]
    elif isinstance(value, FunctionType):
        facts.append(value.__code__)
    elif isinstance(value, Plugin | Hittable | Table):
        facts.append(SceneDigest().of(value))
    elif isinstance(value, BuiltinFunctionType | np.ufunc):
        facts.append(value.__name__)
    elif isinstance(value, str):
        facts.append(str.__str__(value))
    elif (array := array_of(value)) is not None:
        facts.append(array)
    else:
        facts += [conversions_of(value), getattr(value, "_name_", None) if isinstance(value, enum.Enum) else None]
        if package_of(type(value).__module__) in ("datetime", "decimal"):
            facts.append(repr(value))
    kind = [] if isinstance(value, Table) else [("", type(value))]  # its subclasses are private
    data = _data_digest(facts, held) or b""
    has_identity = not (facts[0] or callable(value) or isinstance(value, Plugin | Table))
    return _Summary(digest("object", data), [*(("", part) for part in held), *kind], has_identity)


def _data_digest(value: Any, held: list[Any], depth: int = 0) -> bytes | None:
    """Digest plain data, and add what else is within it to `held`. Returns None if the value itself is not plain."""
    if value is MISSING:
        return digest("missing")
    if isinstance(value, CodeType):
        return digest("code", *instructions_of(value, lambda each: _data_digest(each, []) or b""))
    if type(value) is np.ndarray and not value.dtype.hasobject:
        rounded = plain_digest(value) if value.dtype.kind == "f" else None
        return rounded or digest(str(value.dtype), str(value.shape), value.tobytes())
    if type(value) in (float, int, bool, str, bytes, complex, range, type(None)) or isinstance(value, np.generic):
        is_float = isinstance(value, float)  # 1 and 1.0 compile differently
        return digest(plain_digest(value) or repr(value), str(is_float))
    if not (type(value) in (tuple, list, dict, Vec3, slice) or isinstance(value, set | frozenset)) or depth > _DEEPEST:
        return None
    items, digests = parts_of(value), []
    if is_set := isinstance(value, set | frozenset):
        items.sort(key=lambda item: _summary_of(item).digest)
    for item in items:
        if (found := _data_digest(item, held, depth + 1)) is None:
            held.append(item)
        digests.append(found or b"")
    return digest("set" if is_set else type(value).__name__, *digests)


def _class_summary(cls: type[Any]) -> _Summary:
    if is_built_in(cls):
        return _Summary(digest("built-in", cls.__name__))
    members: dict[str, Any] = {}
    facts: list[Any] = [cls.__name__]
    if issubclass(cls, Plugin):
        # The renderer itself looks for optional methods, and for options such as `specular_when_zero`.
        for base in reversed([base for base in cls.__mro__ if not is_built_in(base)]):
            members |= {name: member for name, member in vars(base).items() if not name.startswith("_")}
        members = {name: member for name, member in sorted(members.items()) if _is_method_or_constant(member)}
        facts += [list(members), [(field.name, field.kind.value) for field in vars(cls).get("_declared_fields", ())]]
    elif dataclasses.is_dataclass(cls) or hasattr(cls, "_fields"):  # compiled code can make one
        facts.append(list(inspect.signature(cls).parameters))
    parts = [("", base) for base in cls.__bases__] + [(f".{name}", member) for name, member in members.items()]
    return _Summary(digest("class", _data_digest([*facts, len(parts)], []) or b""), parts)


def _is_method_or_constant(member: Any) -> bool:
    return hasattr(member, "__get__") or isinstance(member, int | float | str | tuple | None)


def _is_ours(value: Any) -> bool:
    return isinstance(value, FunctionType) and package_of(value.__globals__.get("__name__")) == "hittable"


def _unwrapped(value: Any) -> Any:
    """Return the user's own method, if we have wrapped it."""
    return getattr(value, "__wrapped__", value) if _is_ours(value) else value


def _is_private_to_us(owner: Any, name: str) -> bool:
    """Whether what is read there may change in another release."""
    if isinstance(owner, type):
        return is_built_in(owner)
    return name.startswith("_") and any(is_built_in(base) and name in vars(base) for base in type(owner).__mro__)
