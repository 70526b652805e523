"""The methods that the renderer calls on a plugin: which a class provides, and their optional argument `u`."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from hittable.fields.provenance import defining_class
from hittable.kernel.random_numbers import drawing_from, random_triple


def provides(cls: type, method: str) -> bool:
    """Whether the class has an optional method that is not outdated. A subclass withdraws one by setting it to None."""
    return _is_defined(cls, method) and not is_outdated(cls, method)


def is_outdated(cls: type, name: str) -> bool:
    """Whether the class inherits `name` from a base, but has overridden a method of that base which it must match."""
    author = defining_class(cls, name)
    return getattr(cls, name, None) is not None and any(
        _is_defined(author, method) and _is_defined(cls, method) and getattr(author, method) != getattr(cls, method)
        for method in getattr(cls, "_must_match", {}).get(name, ())
    )


def _is_defined(cls: type | None, method: str) -> bool:
    attribute = getattr(cls, method, None)
    return callable(attribute) and not is_abstract(attribute)


def is_abstract(attribute: Any) -> bool:
    return getattr(attribute, "__isabstractmethod__", False) is True


def make_u_optional(cls: type[Any]) -> None:
    """Let the methods that are given random numbers leave `u` out, and let callers of `scatter` do so too."""
    for name, parameters in cls._signatures.items():
        method = getattr(cls, name, None)
        if not parameters.endswith("u") or not isinstance(method, FunctionType) or is_abstract(method):
            continue
        code, count = method.__code__, len(parameters.split(","))
        if code.co_flags & inspect.CO_VARARGS or hasattr(method, "_has_optional_u"):
            continue
        if code.co_argcount == count:  # with `self` in place of `u`
            setattr(cls, name, _marked(_ignoring_u(method, count - 1), method))
        elif name == "scatter" and code.co_argcount == count + 1 and not method.__defaults__:
            setattr(cls, name, _marked(_drawing_u(method), method))


def _marked(wrapper: Callable[..., Any], method: Callable[..., Any]) -> Callable[..., Any]:
    wrapper._has_optional_u = True  # type: ignore[attr-defined]
    return functools.update_wrapper(wrapper, method)


def _ignoring_u(method: Callable[..., Any], count: int) -> Callable[..., Any]:
    def without_u(self: Any, *arguments: Any, u: Any = None, **keywords: Any) -> Any:
        if len(arguments) == count + 1:
            return drawing_from(arguments[-1], method, self, *arguments[:-1])
        return drawing_from(u, method, self, *arguments, **keywords)

    return without_u


def _drawing_u(method: Callable[..., Any]) -> Callable[..., Any]:
    def scatter(self: Any, ray: Any, hit: Any, u: Any = None) -> Any:
        return method(self, ray, hit, random_triple() if u is None else u)

    return scatter
