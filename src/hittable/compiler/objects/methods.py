"""The engine's calls into a class's methods, with what they return checked."""

import inspect
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import Maybe, Record, as_vector, describe, is_leaf, leaves, staged
from hittable.compiler.codegen.values import Value
from hittable.compiler.frontend.attributes import Method
from hittable.compiler.frontend.interpreter import call, read
from hittable.compiler.frontend.sequences import truth
from hittable.compiler.intrinsics.maths import real
from hittable.fields.plugin import is_outdated, provides
from hittable.kernel import Vec3

NUMBER = 0.0
TRIPLE = Vec3(0.0, 0.0, 0.0)
_ADVICE_FOR_NONE = {"intersect": "; return math.inf for a miss", "scatter": "; an attenuation of 0 absorbs the ray"}


@staged
def invoke(owner: Record, name: str, template: Any, *arguments: Any) -> Any:
    """Call `owner.name(*arguments)` and coerce the result to the type of `template`. A number may stand for a Vec3."""
    method = read(owner, name)
    try:
        with emitter().calling_method():
            result = call(method, *arguments)
        converted = _coerce(template, result)
        if converted is None:
            advice = _ADVICE_FOR_NONE.get(name, "") if result is None or isinstance(result, Maybe) else ""
            raise Unsupported(f"it must return {_wanted(template)}, not {_given(result)}{advice}")
    except Unsupported as failure:
        code = getattr(inspect.unwrap(method.function if isinstance(method, Method) else method), "__code__", None)
        if code and not failure.trail:
            failure.trail.append((code, code.co_firstlineno, owner.cls))
        raise
    return converted


def _coerce(template: Any, value: Any) -> Any:
    value = as_vector(value)
    if isinstance(template, bool):
        return truth(value) if is_leaf(value) else None
    if is_leaf(template):
        return (real(value) if isinstance(value, Value) else float(value)) if is_leaf(value) else None
    if isinstance(template, Vec3) and is_leaf(value):
        value = (value,) * 3
    if not isinstance(value, tuple | list) or len(value) != len(template):
        return None
    parts = [_coerce(*pair) for pair in zip(template, value, strict=True)]
    return None if any(part is None for part in parts) else tuple.__new__(type(template), parts)


def _given(value: Any) -> str:
    if isinstance(value, tuple | list) and not isinstance(value, Vec3):
        return f"{type(value).__name__ if hasattr(value, '_fields') else ''}({', '.join(map(_given, value))})"
    return describe(value)


def _wanted(template: Any) -> str:
    if is_leaf(template):
        return "a bool" if isinstance(template, bool) else "a number"
    if type(template) is tuple:
        return f"({', '.join(map(_wanted, template))})"
    return f"a {type(template).__name__}" + ("" if isinstance(template, Vec3) else f"({', '.join(template._fields)})")


@staged
def has(owner: Record | type, name: str) -> bool:
    """Whether the class has an optional method that is not outdated."""
    cls = owner.cls if isinstance(owner, Record) else owner
    return bool(emitter().dependencies.read(provides, cls, name))


@staged
def has_outdated(owner: Record, name: str) -> bool:
    """Whether the class inherits a method that no longer matches one which it overrides."""
    return bool(emitter().dependencies.read(is_outdated, owner.cls, name))


@staged
def all_finite(*values: Any) -> Any:
    total = sum(number * 0.0 for number in leaves(values))
    return total == 0.0
