"""Making named tuples and dataclasses in compiled code."""

import dataclasses
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import Record, Symbolic, describe, is_leaf
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.frontend.operators import as_python
from hittable.fields.dependencies import default_value, signature_of
from hittable.kernel import Ray, Vec3


def is_value_class(cls: type) -> bool:
    return (issubclass(cls, tuple) and hasattr(cls, "_fields")) or dataclasses.is_dataclass(cls)


def construct(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if issubclass(cls, Symbolic):
        return cls(*arguments, **keywords)
    if cls is not Ray and (method := _own_constructor(cls)):
        raise Unsupported(f"{cls.__name__} has its own {method}, so compiled code cannot make one")
    if not issubclass(cls, tuple):
        return Record(cls, _bound(cls, arguments, keywords))
    if keywords or len(arguments) != len(getattr(cls, "_fields", ())):
        arguments = tuple(_bound(cls, arguments, keywords).values())
    if cls is Ray:
        arguments = tuple(x if isinstance(x, Vec3) else construct(Vec3, items_of(x), {}) for x in arguments)
    if cls is Vec3 and not all(map(is_leaf, arguments)):
        raise Unsupported(f"a Vec3 holds three numbers, not {', '.join(map(describe, arguments))}")
    return tuple.__new__(cls, arguments)


def _own_constructor(cls: Any) -> str | None:
    if issubclass(cls, tuple):
        return None if "_fields" in next(vars(base) for base in cls.__mro__ if "__new__" in vars(base)) else "__new__"
    if hasattr(cls, "__post_init__"):
        return "__post_init__"
    return None if cls.__init__.__code__.co_qualname.startswith("__create_fn__") else "__init__"


def _bound(cls: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    try:
        given = signature_of(cls).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Unsupported(f"{cls.__name__}(): {error}") from None
    return {
        name: as_python(given[name] if name in given else emitter().dependencies.read(default_value, cls, name))
        for name in signature_of(cls).parameters
    }
