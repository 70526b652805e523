"""The engine's calls into a class's methods, with what they return checked."""

from typing import Any

from hittable.compiler.attributes import Method
from hittable.compiler.emitter import Unsupported, emitter
from hittable.compiler.interpreter import call, read
from hittable.compiler.library import truth
from hittable.compiler.maths import real
from hittable.compiler.structures import Record, describe, is_leaf, leaves, staged
from hittable.compiler.values import Value
from hittable.fields.plugin import provides
from hittable.kernel.vec3 import Vec3

NUMBER = 0.0
TRIPLE = Vec3(0.0, 0.0, 0.0)


@staged
def invoke(owner: Record, name: str, model: Any, *arguments: Any) -> Any:
    """`owner.name(*arguments)`, as a value built like `model`. A number may stand for a Vec3. None checks nothing."""
    method = read(owner, name)
    try:
        result = call(method, *arguments)
        converted = result if model is None else _like(model, result)
        if converted is None:
            raise Unsupported(f"it must return {_wanted(model)}, not {describe(result)}")
    except Unsupported as failure:
        if not failure.trail:
            code = (method.function if isinstance(method, Method) else method).__code__
            failure.trail.append((code, code.co_firstlineno, owner.cls))
        raise
    return converted


def _like(model: Any, value: Any) -> Any:
    if isinstance(model, bool):
        return truth(value) if is_leaf(value) else None
    if is_leaf(model):
        return (real(value) if isinstance(value, Value) else float(value)) if is_leaf(value) else None
    if isinstance(model, Vec3) and is_leaf(value):
        value = (value,) * 3
    if not isinstance(value, tuple | list) or len(value) != len(model):
        return None
    parts = [_like(*pair) for pair in zip(model, value, strict=True)]
    return None if any(part is None for part in parts) else tuple.__new__(type(model), parts)


def _wanted(model: Any) -> str:
    if is_leaf(model):
        return "a bool" if isinstance(model, bool) else "a number"
    return f"({', '.join(map(_wanted, model))})" if type(model) is tuple else f"a {type(model).__name__}"


@staged
def has(owner: Record | type, name: str) -> bool:
    """Whether the class has an optional method."""
    cls = owner.cls if isinstance(owner, Record) else owner
    return bool(emitter().dependencies.read(provides, cls, name))


@staged
def all_finite(*values: Any) -> Any:
    total = sum(number * 0.0 for number in leaves(values))
    return total == 0.0
