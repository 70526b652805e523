"""The engine's calls into a class's methods, with what they return checked."""

import inspect
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.places import PACKAGE
from hittable.compiler.codegen.structures import Maybe, Record, SmallArray, as_vector, describe, is_leaf, leaves, staged
from hittable.compiler.codegen.values import Value
from hittable.compiler.frontend.attributes import Method
from hittable.compiler.frontend.interpreter import call, read
from hittable.compiler.frontend.sequences import truth
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.maths import real
from hittable.compiler.intrinsics.random_sources import MethodSource, RandomSource, drawing
from hittable.fields.methods import is_outdated, provides
from hittable.kernel import Hit, Ray, Scatter, Vec3

NUMBER = 0.0
TRIPLE = Vec3(0.0, 0.0, 0.0)
_ADVICE_FOR_NONE = {"intersect": "; return math.inf for a miss"}
_ABSORBED = Scatter(Vec3(0.0, 1.0, 0.0), TRIPLE)


@staged
def invoke(owner: Record, name: str, template: Any, *arguments: Any, source: RandomSource | None = None) -> Any:
    """Call `owner.name(*arguments)` and coerce the result to the type of `template`. A number may stand for a Vec3.

    Its random numbers come from `source`, or else are seeded by the arguments.
    """
    with _blaming(owner, name) as method:
        with emitter().calling_method(), drawing(source or _source_for(owner, name, arguments)):
            result = call(method, *arguments)
        if name == "scatter" and (result is None or isinstance(result, Maybe)):
            scatter = result and _coerce(template, result.value)
            result = _ABSORBED if result is None else where(result.present, scatter, _ABSORBED) if scatter else result
        converted = _coerce(template, result)
        if converted is None:
            advice = _ADVICE_FOR_NONE.get(name, "") if result is None or isinstance(result, Maybe) else ""
            if isinstance(result, str) or (isinstance(result, tuple) and str in map(type, result)):
                advice = "; a colour's name works only in a field, so write a Vec3"
            raise Unsupported(f"it must return {_wanted(template)}, not {_given(result)}{advice}")
    return converted


@contextmanager
def _blaming(owner: Record, name: str) -> Iterator[Any]:
    """Yield a method, and name its first line in any error that has no place of the user's."""
    method = read(owner, name)
    code = getattr(inspect.unwrap(method.function if isinstance(method, Method) else method), "__code__", None)
    try:
        yield method
    except Unsupported as failure:
        if code and not failure.culprit and all(place[0].co_filename.startswith(PACKAGE) for place in failure.trail):
            wanted = getattr(owner.cls, "_signatures", {}).get(name)
            if wanted is not None and str(failure).startswith(f"{code.co_name}(): "):
                failure.args = (f"it must be defined as {name}({', '.join(['self', wanted]).rstrip(', ')})",)
            failure.trail.append((code, code.co_firstlineno, owner.cls))
        raise


def _source_for(owner: Record, name: str, arguments: tuple[Any, ...]) -> MethodSource:
    """Seed a method's random numbers with its ray, else with its other arguments, and with its object's fields."""
    rays = [x for x in arguments if isinstance(x, Ray)]
    places = rays or [x.values["point"] if isinstance(x, Record) and x.cls is Hit else x for x in arguments]
    u = arguments[-1] if name == "scatter" else None
    return MethodSource(zlib.crc32(owner.cls.__name__.encode()), (places, owner), u)


@staged
def own_hit(shape: Record, ray: Ray, t_min: Any, t_max: Any) -> Any:
    """Call the `hit` of a user's hittable, and check that it returns a hit or None."""
    with _blaming(shape, "hit") as method:
        result = call(method, ray, t_min, t_max)
        hit = result.value if isinstance(result, Maybe) else result
        if hit is not None and not (isinstance(hit, Record) and hit.cls is Hit):
            raise Unsupported(f"it must return ht.Hit.at(ray, t, outward_normal) or None, not {_given(result)}")
        if hit is not None and hit.values["material"] not in (None, shape.cls.material):  # type: ignore[attr-defined]
            raise Unsupported("it gives its hit a material that is not the hittable's own; assign one to self.material")
    return result


def _coerce(template: Any, value: Any) -> Any:
    value = as_vector(value)
    if isinstance(template, bool):
        return truth(value) if is_leaf(value) else None
    if is_leaf(template):
        return (real(value) if isinstance(value, Value) else float(value)) if is_leaf(value) else None
    if isinstance(template, Vec3) and is_leaf(value):
        value = (value,) * 3
    if isinstance(value, SmallArray):
        value = value.rows()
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
