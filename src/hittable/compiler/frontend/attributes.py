"""Looking up names and attributes while compiling."""

import builtins
import functools
import inspect
from dataclasses import dataclass
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    OUTSIDE,
    Ragged,
    Record,
    Symbolic,
    Unusable,
    describe,
    is_leaf,
    rebuilt,
    staged,
)
from hittable.compiler.codegen.values import Value
from hittable.compiler.frontend import lists
from hittable.compiler.frontend.array_functions import array_attribute
from hittable.compiler.frontend.arrays import LARGEST, boxed, is_array, unboxed
from hittable.compiler.frontend.library import class_of
from hittable.compiler.frontend.operators import as_python, present
from hittable.fields.dependencies import attribute_value, captured_value, global_value, own_member
from hittable.fields.derived import derived
from hittable.fields.snapshot import MISSING
from hittable.fields.wording import near_miss
from hittable.kernel import Vec3

_ADVICE = {
    **{name: f"; use hittable.kernel.{name}(a, b)" for name in ("dot", "cross")},
    **dict.fromkeys(("length", "norm", "magnitude", "mag"), "; use hittable.kernel.length(v)"),
    **dict.fromkeys(("length_squared", "length2"), "; use hittable.kernel.dot(v, v)"),
    **dict.fromkeys(("unit", "normalize", "normalized", "unit_vector"), "; use hittable.kernel.unit(v)"),
    **dict.fromkeys("rgb", "; a colour's channels are x, y and z"),
    **{name: f"; use np.{name}(v)" for name in ("sum", "mean", "min", "max", "clip", "copy", "any", "all")},
    "value_at": "; to call a texture yourself, annotate its field with ht.Texture",
}
"""What to write in place of attributes that people expect of vectors."""


@dataclass(frozen=True, eq=False)
class Method(Symbolic):
    function: Any
    owner: Any


@dataclass(frozen=True, eq=False)
class Property(Method):
    """A bound method that is called when its attribute is read."""


@dataclass(frozen=True, eq=False)
class Super(Symbolic):
    after: type
    owner: Any


def outer_name(function: FunctionType, name: str, captured: bool) -> Any:
    """Look up a global, a built-in or, if `captured`, a variable of the function that encloses `function`."""
    getter = captured_value if captured else global_value
    is_internal = str(function.__globals__.get("__name__")).startswith("hittable.")
    if not is_internal:
        value = emitter().dependencies.read(getter, function, name)
    elif captured or name in function.__globals__:
        value = getter(function, name)
    else:
        value = emitter().dependencies.read(attribute_value, builtins, name)
    if value is MISSING:
        raise Unsupported(f"name '{name}' is not defined{near_miss(name, function.__globals__)}")
    return as_python(value)


def class_member(cls: type, name: str, after: type | None = None) -> Any:
    for base in cls.__mro__[cls.__mro__.index(after) + 1 if after else 0 :]:
        if (member := emitter().dependencies.read(own_member, base, name)) is not MISSING:
            return member
    return MISSING


def _bind(member: Any, owner: Any) -> Any:
    if isinstance(member, FunctionType):
        return Method(member, owner)
    if isinstance(member, staticmethod):
        return member.__func__
    if isinstance(member, classmethod):
        return Method(member.__func__, class_of(owner))
    if isinstance(member, property):
        return Property(member.fget, owner)
    if isinstance(member, functools.cached_property):
        return Property(member.func, owner)
    return Property(member._function, owner) if isinstance(member, derived) else as_python(member)


def attribute(owner: Any, name: str) -> Any:
    """Return `owner.name`, or a `Property` for the caller to call."""
    owner = present(owner, f"reads '{name}' of")
    if name in ("real", "imag") and is_leaf(owner):
        return owner if name == "real" else 0
    if name == "__class__":
        return class_of(owner)
    if isinstance(owner, list | Ragged):
        if name not in lists.METHODS:
            raise Unsupported(f"a compiled list has no '{name}', only {', '.join(lists.METHODS)}")
        return lists.Mutation(name, owner)
    if isinstance(owner, Symbolic) and is_array(owner):
        return array_attribute(owner, name)
    if isinstance(owner, np.ndarray) and emitter().is_checked and 0 < owner.size <= LARGEST and name in ("dot", "copy"):
        return array_attribute(unboxed(boxed(owner), OUTSIDE), name)
    if isinstance(owner, Super):
        member, owner = class_member(class_of(owner.owner), name, owner.after), owner.owner
        value = _bind(member, owner)
    elif isinstance(owner, Record):
        if name in owner.values:
            emitter().reads.add(f"{owner.cls.__name__}.{name}")
            if isinstance(value := owner.values[name], Unusable):
                raise Unsupported(f"{owner.cls.__name__}.{name} is {value.description}")
            return value
        value = _bind(class_member(owner.cls, name), owner)
    elif isinstance(owner, Symbolic):
        value = getattr(owner, name, MISSING)
    elif isinstance(owner, tuple) and hasattr(owner, "_fields"):
        if name in owner._fields:
            return getattr(owner, name)
        value = Method(_replace, owner) if name == "_replace" else _bind(class_member(type(owner), name), owner)
    elif isinstance(owner, Value):
        value = MISSING
    else:
        value = as_python(emitter().dependencies.read(attribute_value, owner, name))
        if isinstance(value, MethodType):
            value = Method(value.__func__, value.__self__)
    if value is MISSING:
        title = owner.__name__ if isinstance(owner, ModuleType) or inspect.isclass(owner) else describe(owner)
        advice = _ADVICE.get(name) if isinstance(owner, Vec3 | Value) else None
        raise Unsupported(f"{title} has no attribute '{name}'{advice or near_miss(name, _names(owner))}")
    return value


def _names(owner: Any) -> list[str]:
    if isinstance(owner, Record):
        return [name for name in (*owner.values, *dir(owner.cls)) if not name.startswith("_")]
    is_for_users = hasattr(type(owner), "python_class")
    return [] if isinstance(owner, Symbolic | Value) and not is_for_users else dir(owner)


@staged
def _replace(original: Any, /, **changes: Any) -> Any:
    if unknown := [name for name in changes if name not in original._fields]:
        raise Unsupported(f"{describe(original)} has no field '{unknown[0]}'{near_miss(unknown[0], original._fields)}")
    return rebuilt(original, [changes.get(name, old) for name, old in zip(original._fields, original, strict=True)])
