"""Runs Python functions on symbolic values to emit their IR. Every call is inlined."""

import dataclasses
import functools
import inspect
import statistics
from pkgutil import resolve_name
from types import CellType, FunctionType, MethodType
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    Choice,
    Maybe,
    Record,
    RunningSum,
    Symbolic,
    as_vector,
    describe,
    leaves,
    same,
    staged,
)
from hittable.compiler.codegen.values import Value, negate
from hittable.compiler.frontend import arithmetic, iterators, library, operators
from hittable.compiler.frontend.array_functions import call_array_function, is_array_function
from hittable.compiler.frontend.attributes import Method, Property, attribute
from hittable.compiler.frontend.closures import Closure
from hittable.compiler.frontend.complex_numbers import Complex
from hittable.compiler.frontend.construction import construct, is_constructible, replaced
from hittable.compiler.frontend.flow import Divergence
from hittable.compiler.frontend.frame import Frame, overload_of
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.frontend.randomness import library_of, replacement
from hittable.compiler.frontend.sequences import truth
from hittable.compiler.intrinsics.memory import View
from hittable.compiler.intrinsics.random_sources import draw_triple, starting_with
from hittable.compiler.intrinsics.tables import pick
from hittable.fields.methods import provides
from hittable.kernel import Vec3
from hittable.kernel.random_numbers import drawing_from, has_drawn, random_triple

MAX_INLINE_DEPTH = 56
_NUMERIC = (Value, int, float, Vec3)
_REFLECTED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def call(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if library_of(owner := callee.owner if isinstance(callee, Method) else _owner(callee)):
        return call(replacement(owner, getattr(callee, "function", callee).__name__), *arguments, **keywords)
    if isinstance(callee, Method):
        return call(callee.function, callee.owner, *arguments, **keywords)
    if isinstance(callee, Choice):
        return call(_call_chosen, callee.index, callee.options, arguments, keywords)
    if isinstance(callee, Closure):
        return _inline(callee, arguments, keywords)
    if getattr(callee, "is_staged", False) or (
        isinstance(callee, MethodType) and isinstance(callee.__self__, Symbolic)
    ):
        return callee(*arguments, **keywords)
    if isinstance(callee, FunctionType) and not _module(callee).startswith("numpy."):
        if stand_in := _STAND_INS.get(callee) or getattr(callee, "compiled_as", None):
            return call(resolve_name(stand_in) if isinstance(stand_in, str) else stand_in, *arguments, **keywords)
        return _inline(callee, arguments, keywords)
    if isinstance(callee, MethodType):
        return call(callee.__func__, callee.__self__, *arguments, **keywords)
    callee = Complex if callee is complex else callee
    if isinstance(callee, type) and is_constructible(callee):
        return construct(callee, arguments, keywords, call_changing)
    if isinstance(callee, functools.partial):
        return call(callee.func, *callee.args, *arguments, **(callee.keywords | keywords))
    if not isinstance(callee, type) and (method := overload_of(callee, "__call__")):
        return call(method, callee, *arguments, **keywords)
    if not callable(callee):
        raise Unsupported(f"{describe(callee)} cannot be called")
    result = _call_library(callee, arguments, keywords)
    return iterators.as_iterator(result, arguments) if callee in (zip, map, enumerate, reversed) else result


def _call_chosen(index: int, options: tuple[Any, ...], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if len(options) == 1 or index == 0:
        return options[0](*arguments, **keywords)
    return _call_chosen(index - 1, options[1:], arguments, keywords)


def call_changing(method: FunctionType, owner: Record, /, *arguments: Any, **keywords: Any) -> tuple[Any, Record]:
    """Call a method that may assign to its object's attributes. Returns its result, and the object as it is then."""
    sites: Any = frozenset((*site, "self") for site in emitter().site)
    caller = emitter().frames[-1]
    caller.lent = owner
    result, changed = _inline(method, (Record(owner.cls, owner.values, sites), *arguments), keywords, returns_self=True)
    caller.lent = None
    old, new = leaves(owner.values), leaves(changed.values)
    is_same = owner.values.keys() == changed.values.keys() and len(old) == len(new) and all(map(same, old, new))
    changed = owner if is_same else Record(owner.cls, changed.values, owner.sites)
    return changed if isinstance(result, Record) and result.sites == sites else result, changed


@staged
def _drawing_from(u: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    with starting_with(as_vector(u)):
        return call(function, *arguments, **keywords)


_STAND_INS: dict[Any, Any] = {
    dataclasses.replace: staged(lambda original, /, **changes: replaced(original, changes)),
    drawing_from: _drawing_from,
    random_triple: draw_triple,
    has_drawn: staged(lambda: bool(emitter().draws)),
    provides: staged(lambda cls, name: emitter().dependencies.read(provides, cls, name)),
}
"""What compiled code calls in place of some functions. One in a higher layer names its own, as `compiled_as`."""


def _call_library(callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if callee in library.STRUCTURAL:
        if keywords.get("key") is not None:
            keywords["key"] = functools.partial(call, keywords["key"])
        return library.STRUCTURAL[callee](*arguments, **keywords)
    if is_array_function(callee, arguments):
        return call_array_function(callee, arguments, keywords)
    if callee is map:
        return tuple(call(arguments[0], *items) for items in zip(*map(items_of, arguments[1:]), strict=False))
    if callee is pow and len(arguments) == 2:
        return operate("**", *arguments)
    if callee is abs and (method := overload_of(arguments[0], "__abs__")):
        return call(method, *arguments)
    if callee is setattr and isinstance(arguments[0], View):
        return setattr(*arguments)
    if callee in (hasattr, getattr):
        return _reflect(callee, *arguments)
    if library.is_pure(callee) and (operators.is_constant((arguments, keywords)) or isinstance(_owner(callee), dict)):
        return operators.as_python(arithmetic.folded(functools.partial(callee, **keywords), *arguments))
    if callee in library.NUMERIC:
        return library.call_numeric(callee, arguments, keywords)
    if hasattr(callee, "cache_info"):
        return call(callee.__wrapped__, *arguments, **keywords)
    raise library.unsupported_call(callee, _module(callee))


def _module(function: Any) -> str:
    """Return the name of a function's module with a dot after it, so that a package and its modules start alike."""
    return f"{getattr(function, '__module__', None) or type(_owner(function)).__module__}."


def operate(symbol: str, a: Any, b: Any) -> Any:
    """Apply a binary operator, which a user's own class may overload."""
    if isinstance(a, _NUMERIC) and isinstance(b, _NUMERIC):
        return operators.operate(symbol, a, b)
    if symbol not in ("==", "!="):
        a, b = [operators.present(x, f"applies {symbol} to") for x in (a, b)]
    name = operators.METHOD_NAMES[symbol]
    for owner, other, method in ((a, b, name), (b, a, _REFLECTED.get(name, f"r{name}"))):
        overload = overload_of(owner, f"__{method}__")
        if overload and (result := call(overload, owner, other)) is not NotImplemented:
            return result
    if symbol == "!=" and (overload_of(a, "__eq__") or overload_of(b, "__eq__")):
        return negate(truth(operate("==", a, b)))
    return operators.operate(symbol, a, b)


def read(owner: Any, name: str) -> Any:
    owner = operators.present(owner, f"reads '{name}' of") if isinstance(owner, Maybe) else owner
    if isinstance(owner, Choice):
        values = [read(option, name) for option in owner.options]
        is_method = isinstance(values[0], Method | MethodType)
        return Choice(owner.index, tuple(values)) if is_method else pick(values, owner.index)
    value = attribute(owner, name)
    return call(value.function, value.owner) if isinstance(value, Property) else value


def _owner(method: Any) -> Any:
    return getattr(method, "__self__", None)


def _reflect(function: Any, owner: Any, name: str, *default: Any) -> Any:
    library.class_of(owner)  # refuses what may be None
    try:
        attribute(owner, name)
    except Unsupported:
        if function is getattr and not default:
            raise
        return default[0] if default else False
    return read(owner, name) if function is getattr else True


def _bind(function: FunctionType | Closure, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    code = function.code if isinstance(function, Closure) else function.__code__
    variadic = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    if len(arguments) == code.co_argcount and not (keywords or variadic or code.co_kwonlyargcount):
        return dict(zip(code.co_varnames, arguments, strict=False))
    if not (keywords or code.co_kwonlyargcount) and variadic == inspect.CO_VARARGS:
        count = code.co_argcount
        if len(arguments) >= count:
            return dict(zip(code.co_varnames, (*arguments[:count], arguments[count:]), strict=False))
    if isinstance(function, Closure):
        model = FunctionType(code, {}, None, function.defaults, tuple(CellType() for _ in code.co_freevars))
        model.__kwdefaults__ = function.keyword_defaults
    else:
        model = function
    try:
        bound = inspect.signature(model, follow_wrapped=False).bind(*arguments, **keywords)
    except TypeError as error:
        raise Unsupported(f"{code.co_name}(): {error}") from None
    bound.apply_defaults()
    return {name: operators.as_python(value) for name, value in bound.arguments.items()}


def _inline(
    function: FunctionType | Closure, arguments: tuple[Any, ...], keywords: dict[str, Any], returns_self: bool = False
) -> Any:
    out = emitter()
    frame, outer = _Frame(function, arguments[0] if arguments else None, returns_self), (out.in_method, out.is_checked)
    out.in_method, out.is_checked = frame.in_method, frame.is_checked
    try:
        result = _run(frame, _bind(function, arguments, keywords))
        if isinstance(result, Maybe) and frame.function.__module__ == "colorsys":  # whose cases leave none out
            return result.value
        is_generator = frame.code.co_flags & inspect.CO_GENERATOR and not isinstance(result, RunningSum)
        return iterators.as_iterator(result, (function, arguments, keywords)) if is_generator else result
    finally:
        out.in_method, out.is_checked = outer


def _run(frame: Frame, variables: dict[str, Any]) -> Any:
    out = emitter()
    if len(out.frames) > MAX_INLINE_DEPTH:
        raise _failure(RecursionError())
    restore, mask = out.checkpoint(), out.branch_mask
    out.frames.append(frame)
    try:
        try:
            return frame.run(variables)
        except Divergence:
            restore()
            out.divergent.add(frame.code)
            return frame.run(variables)
    except Exception as error:  # constants are worked out by Python, which may raise anything
        failure = error if isinstance(error, Unsupported) else _failure(error)
        frame.line = frame.line if failure.trail else failure.line or frame.line
        if failure.trail or failure.culprit in (None, frame):
            failure.trail.append(frame.place)
        if failure is error:
            raise
        raise failure from error
    finally:
        out.frames.pop()
        out.branch_mask = mask


def _failure(error: Exception) -> Unsupported:
    """Describe an exception as a reason not to compile. Recursion is blamed on the first of the recursive calls."""
    if isinstance(error, RecursionError):
        failure, frames = Unsupported("compiled code cannot recurse; use a loop"), emitter().frames
        code = statistics.mode(each.code for each in frames)
        failure.culprit = next(each for each in frames if each.code is code)
        return failure
    reason = f"there is no key {error}" if isinstance(error, KeyError) else str(error)
    return Unsupported(reason or type(error).__name__)


class _Frame(Frame):
    call, call_changing = staticmethod(call), staticmethod(call_changing)
    operate, read = staticmethod(operate), staticmethod(read)
