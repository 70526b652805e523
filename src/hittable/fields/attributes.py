"""Turns the values that no annotation describes, such as what `__init__` assigns, into fields."""

import copy
import dis
import enum
import functools
import hashlib
import itertools
import weakref
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.color import parse_color
from hittable.fields.convert import solid_color
from hittable.fields.field import Field
from hittable.fields.kinds import Kind, Varying
from hittable.fields.provenance import is_built_in, is_installed
from hittable.kernel import Vec3

MOST_INLINE = 16
"""An array or a list of up to so many numbers is held in registers. A longer one is read from memory."""
_DEEPEST = 16
_NUMBERS = (int, float, np.integer, np.floating)
_TEXT = "as text"
_COMPARISONS = "COMPARE_OP", "CONTAINS_OP"
_arrays: weakref.WeakValueDictionary[Any, NDArray[Any]] = weakref.WeakValueDictionary()


def inferred(cls: Any, field: Field, value: Any) -> tuple[Field, Any]:
    """Return the field that suits a value, and the value as it is stored.

    Three numbers become a Vec3, and so does a colour's name unless the class uses it as text. A texture in a material
    or a texture stands for its value at the hit, unless the class calls its `value_at`.
    """
    name, uses = field.name, _uses(cls).get(field.name, frozenset())
    if "value_at" in uses and isinstance(value, (str, tuple, list, np.ndarray, *_NUMBERS)):
        return Field(name, Kind.ANY), solid_color(value)
    if isinstance(value, Varying) and cls._takes_textures and "value_at" not in uses:
        return Field(name, Kind.COLOR, takes_texture=True), value
    if isinstance(value, str) and not uses & {_TEXT, *dir(str)}:
        with suppress(InvalidValueError):
            value = parse_color(value)
    elif type(value) in (tuple, list) and _is_triple(value):
        value = Vec3(*value)
    return Field(name, Kind.ANY), frozen(value)


def _is_triple(items: Any) -> bool:
    return len(items) == 3 and all(isinstance(x, _NUMBERS) and not isinstance(x, bool) for x in items)


def frozen(value: Any, depth: int = 0) -> Any:
    """Return a deep copy in which lists are tuples and arrays are read-only. Other libraries' objects are shared."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return value.item()
    if isinstance(value, np.ndarray):
        return _shared_copy(value) if value.dtype.kind in "biuf" else value
    if hasattr(type(value), "_as_part"):
        return type(value)._as_part(value)
    if depth > _DEEPEST:
        raise InvalidValueError(f"is nested more than {_DEEPEST} deep, or holds itself")
    if isinstance(value, tuple | list):
        items = map(float, value) if isinstance(value, Vec3) and _is_triple(value) else value
        cls: Any = type(value) if hasattr(value, "_fields") else tuple
        return tuple.__new__(cls, [frozen(x, depth + 1) for x in items])
    if type(value) is dict:
        return {key: frozen(item, depth + 1) for key, item in value.items()}
    if (members := members_of(value)) is None:
        return value
    if list(members) == ["x", "y", "z"] and _is_triple(members.values()):  # or each mix of ints would compile apart
        members = {name: float(number) for name, number in members.items()}
    value = copy.copy(value)
    for name, member in members.items():
        object.__setattr__(value, name, frozen(member, depth + 1))
    return value


def _shared_copy(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only copy. Objects that are given the same large array share one."""
    copied = np.array(array, order="C")
    copied.flags.writeable = False
    if copied.size <= MOST_INLINE:
        return copied
    return _arrays.setdefault((copied.dtype, copied.shape, hashlib.sha256(copied.data).digest()), copied)


def members_of(value: Any) -> dict[str, Any] | None:
    """Return the attributes of an object of a user's ordinary class, such as a vector. Anything else gives None."""
    cls = type(value)
    if cls is not SimpleNamespace and (is_installed(cls.__module__) or isinstance(value, enum.Enum | type | tuple)):
        return None
    slots = [name for base in cls.__mro__[:-1] for name, x in vars(base).items() if type(x) is MemberDescriptorType]
    found = {name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)}
    return found | getattr(value, "__dict__", {})


def contents_of(value: Any) -> Iterator[Any]:
    """Yield a frozen value, and all that is in its containers and ordinary objects."""
    yield value
    if not (isinstance(value, (Vec3, str, *_NUMBERS)) or hasattr(type(value), "_as_part")):
        members = value if isinstance(value, dict) else members_of(value) or {}
        for item in value if isinstance(value, tuple) else members.values():
            yield from contents_of(item)


@functools.lru_cache(256)
def _uses(cls: type) -> dict[str, frozenset[str]]:
    """Return, for each attribute that a class's code reads, what is read from it, and whether it is used as text."""
    uses: dict[str, set[str]] = {}
    for base in cls.__mro__:
        for member in () if is_built_in(base) else vars(base).values():
            while inner := getattr(member, "__wrapped__", None) or getattr(member, "fget", None):
                member = inner
            if isinstance(code := getattr(member, "__code__", None), CodeType) and code.co_name != "__init__":
                _add_uses(code, uses)
    return {name: frozenset(found) for name, found in uses.items()}


def _add_uses(code: CodeType, uses: dict[str, set[str]]) -> None:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for k, step in enumerate(steps[:-1]):
        if step.opname == "LOAD_ATTR":
            after, found = steps[k + 1], uses.setdefault(step.argval, set())
            if after.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                found.add(after.argval)
            elif after.opname in ("COPY", "BINARY_SUBSCR") or after.argrepr == "[]" or _is_text(after):
                found.add(_TEXT)  # matched, looked up or compared
            elif (_is_text(steps[k - 2]) and after.opname in _COMPARISONS) or steps[
                k - 2
            ].argval == "get":  # before `self`
                found.add(_TEXT)
            elif after.opname.startswith("STORE_FAST"):  # so it may be used in any way that the function shows
                found |= {"value_at"} & set(code.co_names)
                found |= {_TEXT for a, b in itertools.pairwise(steps) if _is_text(a) and b.opname in _COMPARISONS}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _add_uses(constant, uses)


def _is_text(step: dis.Instruction) -> bool:
    constants = step.argval if isinstance(step.argval, tuple | frozenset) else [step.argval]
    return step.opname == "LOAD_CONST" and any(isinstance(constant, str) for constant in constants)
