"""Plugin classes that have an `__init__` of their own, or a dataclass's. What it assigns becomes the fields."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.dependencies import signature_of
from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.fields.provenance import defining_class, is_built_in
from hittable.fields.wording import near_miss

UNDER_CONSTRUCTION = "_is_under_construction"
"""While an object's `__dict__` has this key, its attributes may be assigned."""
_VARIADIC = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


def has_own_init(cls: type) -> bool:
    owner = defining_class(cls, "__init__")
    return owner is not None and not is_built_in(owner)


def own_signature(cls: type[Any]) -> inspect.Signature:
    signature = signature_of(cls.__init__)
    return signature.replace(parameters=list(signature.parameters.values())[1:])


def adopt_init(cls: type[Any]) -> None:
    """Wrap a class's own `__init__`. This waits for the first object, since `@dataclass` adds it to a class."""
    if has_own_init(cls) and not hasattr(cls.__init__, "_collects_fields"):
        cls.__init__ = _collecting_fields(cls.__init__)
    if cls.__hash__ is None:  # a dataclass's, though caches need one
        cls.__hash__ = object.__hash__


def _collecting_fields(init: Callable[..., None]) -> Callable[..., None]:
    signature = signature_of(init)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())

    @functools.wraps(init)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        if UNDER_CONSTRUCTION in self.__dict__:  # a subclass has called it
            return init(self, *args, **kwargs)
        # The base's keywords, such as `material` and `emission`, need not be passed on.
        inherited = [] if takes_any else [x for x in _base_keywords(type(self)) if x not in signature.parameters]
        others = {name: kwargs.pop(name) for name in inherited if name in kwargs}
        try:
            bound = signature.bind(self, *args, **kwargs)
        except TypeError as error:
            known = [*list(signature.parameters)[1:], *inherited]
            unknown = [name for name in kwargs if name not in known and not takes_any]
            cause = f"it takes no {unknown[0]!r}{near_miss(unknown[0], known)}" if unknown else error
            raise InvalidValueError(f"{type(self).__name__}: {cause}") from None
        self.__dict__[UNDER_CONSTRUCTION] = True
        init(self, *args, **kwargs)
        del self.__dict__[UNDER_CONSTRUCTION]
        self._finish(others, dict(list(bound.arguments.items())[1:]))
        return None

    __init__._collects_fields = True  # type: ignore[attr-defined]
    return __init__


def _base_keywords(cls: type[Any]) -> list[str]:
    return [*cls._keywords, *(field.name for field in cls._all_fields if field.keyword_only)]


def parameters_of(cls: type[Any]) -> tuple[Field, ...]:
    """Describe what a plugin class's constructor takes, besides its `_keywords`. Usually that is its fields."""
    if not has_own_init(cls):
        return cls._all_fields  # type: ignore[no-any-return]
    declared, found = {field.name: field for field in cls._all_fields}, {}
    parameters = own_signature(cls).parameters
    for name, parameter in parameters.items():
        if parameter.kind not in _VARIADIC and name not in cls._keywords:
            is_required = parameter.default is parameter.empty
            default = None if is_required else parameter.default
            found[name] = replace(declared.get(name, Field(name, Kind.ANY)), required=is_required, default=default)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    others = [
        replace(x, required=False) for x in cls._all_fields if x.name not in found and (x.keyword_only or takes_any)
    ]
    return *found.values(), *others


def arguments_of(plugin: Any) -> dict[str, Any]:
    """Return the arguments, by name, that make an object again, without its `_keywords` and its defaults."""
    stated = {
        x.name: value for x in type(plugin)._all_fields if not x.is_default(value := getattr(plugin, x.name, None))
    }
    if plugin._arguments is None:
        return stated
    given, parameters = dict(plugin._arguments), own_signature(type(plugin)).parameters
    if any(parameters[name].kind is inspect.Parameter.VAR_POSITIONAL for name in given):  # it passes them on
        return stated
    for name in [name for name in given if parameters[name].kind is inspect.Parameter.VAR_KEYWORD]:
        given |= given.pop(name)
    given |= {name: getattr(plugin, name) for name in plugin._changed}
    inherited = {name: stated[name] for name in _base_keywords(type(plugin)) if name in stated.keys() - parameters}
    return {name: value for name, value in (given | inherited).items() if name not in plugin._keywords}
