"""Tuples, vectors and objects exist only while compiling: they are trees with numbers for leaves."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from hittable.compiler.dtypes import BOOL, DType
from hittable.compiler.emitter import Unsupported
from hittable.compiler.values import Value
from hittable.kernel.vec3 import Vec3

Function = TypeVar("Function", bound=Callable[..., Any])

UNBOUND: Any = type("Unbound", (), {})()


def staged(function: Function) -> Function:
    """Mark a function that Python itself runs while compiling, on symbolic values, to write instructions."""
    function.is_staged = True  # type: ignore[attr-defined]
    return function


class Symbolic:
    """The base of frozen dataclasses whose methods are staged and whose fields may hold run-time numbers."""

    __dataclass_fields__: Any


@dataclass(frozen=True, eq=False)
class Record(Symbolic):
    """An instance of `cls` as compiled code sees it."""

    cls: type
    values: dict[str, Any]


@dataclass(frozen=True)
class Slot:
    """The type of a leaf that changes from one turn of a loop to the next."""

    dtype: DType
    lanes: int


def describe(x: Any) -> str:
    if isinstance(x, Value | Slot):
        return "float" if x.dtype.is_float else "bool" if x.dtype is BOOL else "int"
    if type(x) in (tuple, list):
        return f"sequence of {len(x)}"
    return "None" if x is None else (x.cls if isinstance(x, Record) else type(x)).__name__


def is_leaf(x: Any) -> bool:
    return isinstance(x, Value | Slot | int | float)


def same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, int | float | str) and repr(a) == repr(b))


def zip_leaves(combine: Callable[..., Any], *trees: Any) -> Any:
    """Build one tree from several of one shape. A number stands for a Vec3 of it, and UNBOUND for zeros."""
    bound = [tree for tree in trees if tree is not UNBOUND]
    if not bound:
        return UNBOUND
    if all(map(is_leaf, bound)):
        return combine(*(False if tree is UNBOUND else tree for tree in trees))
    model = max(bound, key=lambda tree: (hasattr(tree, "_fields"), not is_leaf(tree)))
    parts = _parts(model)
    if parts is None:
        for other in bound:
            if not same(other, model):
                raise _mismatch(model, other)
        return model
    columns = zip(*(_parts_like(tree, model, len(parts)) for tree in trees), strict=True)
    merged = [zip_leaves(combine, *column) for column in columns]
    if isinstance(model, Symbolic):
        return type(model)(*merged)
    if isinstance(model, dict):
        return dict(zip(model, merged, strict=True))
    return merged if isinstance(model, list) else tuple.__new__(type(model), merged)


def _parts(tree: Any) -> list[Any] | None:
    if isinstance(tree, tuple | list):
        return list(tree)
    if isinstance(tree, dict):
        return list(tree.values())
    if isinstance(tree, Symbolic):
        return [getattr(tree, field.name) for field in dataclasses.fields(tree)]
    return None


def _parts_like(tree: Any, model: Any, count: int) -> list[Any]:
    if tree is UNBOUND or (isinstance(model, Vec3) and is_leaf(tree)):
        return [tree] * count
    alike = type(tree) is type(model) or (type(tree) in (tuple, list) and isinstance(model, tuple | list))
    if alike and isinstance(tree, dict):
        if tree.keys() == model.keys():
            return [tree[key] for key in model]
    elif alike and (parts := _parts(tree)) is not None and len(parts) == count:
        return parts
    raise _mismatch(model, tree)


def _mismatch(a: Any, b: Any) -> Unsupported:
    return Unsupported(f"a value is {describe(a)} on one path and {describe(b)} on another")


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    zip_leaves(found.append, tree)
    return found
