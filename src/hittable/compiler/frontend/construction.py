"""Making objects in compiled code: named tuples, dataclasses, plugins, and objects of users' ordinary classes."""

import dataclasses
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    OUTSIDE,
    LocalList,
    Record,
    Sites,
    Symbolic,
    as_vector,
    describe,
    is_leaf,
)
from hittable.compiler.frontend.attributes import class_member
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.frontend.operators import as_python, is_constant
from hittable.fields.constructors import has_own_init
from hittable.fields.convert import convert
from hittable.fields.dependencies import default_value, signature_of
from hittable.fields.kinds import Kind, Varying
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in, is_installed
from hittable.fields.wording import near_miss
from hittable.kernel import Hit, Ray, Vec3

Initialise = Callable[..., tuple[Any, Record]]
"""Calls a method on an object, and returns its result and the object as the method has left it."""
_VECTORS = (Kind.POINT, Kind.VECTOR, Kind.COLOR)


def is_constructible(cls: type) -> bool:
    if issubclass(cls, tuple):
        return hasattr(cls, "_fields")
    is_ordinary = not is_installed(cls.__module__) and cls.__new__ is object.__new__ and type(cls) is type
    return is_ordinary or dataclasses.is_dataclass(cls) or issubclass(cls, Plugin)


def construct(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], initialise: Initialise) -> Any:
    if issubclass(cls, Symbolic):
        return cls(*arguments, **keywords)
    if issubclass(cls, tuple):
        return _named_tuple(cls, arguments, keywords)
    if issubclass(cls, Plugin):
        return _plugin(cls, arguments, keywords, initialise)
    sites = _new_sites(cls)
    if not isinstance(init := cls.__init__, FunctionType):
        return Record(cls, _bound(cls, arguments, keywords), sites)
    if not init.__code__.co_qualname.startswith("__create_fn__"):
        return initialise(class_member(cls, "__init__"), Record(cls, {}, sites), *arguments, **keywords)[1]
    made = Record(cls, _bound(cls, arguments, keywords), sites)
    if not hasattr(cls, "__post_init__"):
        return made
    if sites is OUTSIDE:
        raise Unsupported(f"{cls.__name__} is frozen and has a __post_init__, so compiled code cannot make one")
    return initialise(class_member(cls, "__post_init__"), made)[1]


def _new_sites(cls: Any) -> Sites:
    """Return the allocation site of an object that is made here, unless it is frozen."""
    is_frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    return OUTSIDE if is_frozen else emitter().site


def _named_tuple(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if cls is not Ray and "_fields" not in next(vars(base) for base in cls.__mro__ if "__new__" in vars(base)):
        raise Unsupported(f"{cls.__name__} has its own __new__, so compiled code cannot make one")
    if keywords or len(arguments) != len(cls._fields):
        arguments = tuple(_bound(cls, arguments, keywords).values())
    if cls is Ray:
        arguments = tuple(map(_triple, arguments))
    if cls is Vec3 and not all(map(is_leaf, arguments)):
        raise Unsupported(f"a Vec3 holds three numbers, not {', '.join(map(describe, arguments))}")
    return tuple.__new__(cls, arguments)


def _triple(value: Any) -> Any:
    value = as_vector(value)
    return value if isinstance(value, Vec3) else _named_tuple(Vec3, items_of(value), {})


def _plugin(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], initialise: Initialise) -> Record:
    """Make a shape, a material or a texture, so that a method can call its methods. Nothing checks its fields."""
    defaults = {field.name: field.default for field in cls._all_fields if not field.required}
    if has_own_init(cls):
        init, empty = inspect.unwrap(class_member(cls, "__init__")), Record(cls, defaults, emitter().site)
        values = dict(initialise(init, empty, *arguments, **keywords)[1].values)
    else:
        values = defaults | _given(cls, arguments, keywords)
    for field in cls._all_fields:
        value = values[field.name]
        if isinstance(value, Varying) or (isinstance(value, Record) and issubclass(value.cls, Varying)):
            if field.takes_texture:
                raise Unsupported(
                    f"{cls.__name__}() cannot be given a texture here; give it the texture's value_at(hit)"
                )
        elif is_constant(value) and not isinstance(value, Symbolic):
            values[field.name] = convert(cls.__name__, field, value, rows=False)
        elif field.kind in _VECTORS:
            values[field.name] = Vec3(value, value, value) if is_leaf(value) else _triple(value)
    return Record(cls, values)


def replaced(original: Any, changes: dict[str, Any]) -> Record:
    """Return what `dataclasses.replace` does."""
    if not (isinstance(original, Record) and dataclasses.is_dataclass(original.cls)):
        advice = "; call its _replace" if hasattr(original, "_fields") else ""
        raise Unsupported(f"dataclasses.replace takes a hit or another dataclass, not {describe(original)}{advice}")
    cls, names = original.cls, [field.name for field in dataclasses.fields(original.cls)]
    if unknown := [name for name in changes if name not in names]:
        raise Unsupported(f"{cls.__name__} has no field '{unknown[0]}'{near_miss(unknown[0], names)}")
    if hasattr(cls, "__post_init__") and not is_built_in(cls):
        raise Unsupported(f"dataclasses.replace cannot run {cls.__name__}.__post_init__; call {cls.__name__}(...)")
    if cls is Hit:
        changes = {name: _triple(x) if isinstance(original.values[name], Vec3) else x for name, x in changes.items()}
    return Record(cls, original.values | changes, _new_sites(cls))


def _given(cls: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(signature_of(cls).bind(*arguments, **keywords).arguments)
    except TypeError as error:
        advice = "; make one with ht.Hit.at(ray, t, outward_normal)" if cls is Hit else ""
        takes = f"; it takes {', '.join(signature_of(cls).parameters) or 'nothing'}"
        raise Unsupported(f"{cls.__name__}(): {error}{advice or takes}") from None


def _bound(cls: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    given = _given(cls, arguments, keywords)
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if field.default_factory is not dataclasses.MISSING and field.name not in given:
            made, sites = (
                emitter().frames[-1].call(field.default_factory),
                frozenset((*x, field.name) for x in emitter().site),
            )
            given[field.name] = LocalList(made, sites) if isinstance(made, list) else made  # type: ignore[arg-type]
    return {
        name: as_python(given[name] if name in given else emitter().dependencies.read(default_value, cls, name))
        for name in signature_of(cls).parameters
    }
