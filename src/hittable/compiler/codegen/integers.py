"""Python's integers, for users' code. The engine's own simply wrap.

Each result has 32 bits if its bounds show that they are enough, and otherwise 64. Where even those may overflow, the
low bits are still right, so that is a fault only if the high ones are read.
"""

import operator
from collections.abc import Callable
from typing import Any

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import BOOL, F32, F64, I32, I64, U32, DType
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.values import Value, convert, dtype_of, intrinsic, select

Bounds = tuple[int, int]
_LONGEST_STEP = 64
"""An int of 32 bits stays so when up to this is added to it. That keeps counters and indices quick."""

_OVERFLOWS = "makes an int that needs more than {} bits; mask it first, as with & 0xFFFFFFFF"


def is_integer(x: Any) -> bool:
    return isinstance(x, int) or (isinstance(x, Value) and (x.dtype in (BOOL, I32, I64) or bool(x.dtype.classes)))


def bounds_of(x: Any) -> Bounds:
    if not isinstance(x, Value):
        return int(x), int(x)
    return x.bounds or ((0, 1) if x.dtype is BOOL else (-(1 << x.dtype.bits - 1), (1 << x.dtype.bits - 1) - 1))


def _fits(bounds: Bounds, bits: int) -> bool:
    return -(1 << bits - 1) <= bounds[0] and bounds[1] < 1 << bits - 1


def _type_for(bounds: Bounds) -> DType:
    return I32 if _fits(bounds, 32) else I64


def bounded(x: Value, bounds: Bounds) -> Value:
    """Return `x`, which is known to be within `bounds`, in the narrowest type that holds them."""
    x = convert(x, _type_for(bounds))
    return Value(x.name, x.dtype, x.lanes, bounds)


def _corners(function: Callable[[int, int], int], a: Bounds, b: Bounds) -> Bounds:
    results = [function(x, y) for x in a for y in b]
    return min(results), max(results)


def _apply(function: Callable[[Any, Any], Any], a: Any, b: Any, dtype: DType) -> Any:
    return function(convert(a, dtype), convert(b, dtype))


def _check_steps(x: Value, down: int, up: int, line: int | None = None) -> tuple[list[Value], list[Value]]:
    """Report an int that has no room for such steps. Returns lists for the results of the steps down and up."""
    lower, higher = list[Value](), list[Value]()
    check(x < -(2**31) + down, _OVERFLOWS.format(32), lower, 32, line)
    check(x > 2**31 - 1 - up, _OVERFLOWS.format(32), higher, 32, line)
    return lower, higher


def check_counter(x: Any, line: int) -> None:
    """Check an int at the top of a loop, once for all the steps that a turn may take from it."""
    if isinstance(x, Value) and x.dtype is I32 and not x.bounds:
        emitter().steps[x.name] = _check_steps(x, _LONGEST_STEP, _LONGEST_STEP, line)


def _arithmetic(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if function is not operator.mul and isinstance(a, Value) and a.dtype is I32 and not a.bounds:
        least, greatest = _corners(function, (0, 0), bounds_of(b))
        if max(-least, greatest) <= _LONGEST_STEP:
            lower, higher = emitter().steps.get(a.name) or _check_steps(a, max(-least, 0), max(greatest, 0))
            result = function(a, convert(b, I32))
            lower += [result] * (least < 0)
            higher += [result] * (greatest > 0)
            return result
    bounds = _corners(function, bounds_of(a), bounds_of(b))
    result = _apply(function, a, b, _type_for(bounds))
    if _fits(bounds, 64):
        return bounded(result, bounds)
    if function is operator.mul:
        overflows = abs(_apply(function, a, b, F32)) > 2.0**63 * (1 - 2.0**-21)
    else:
        overflows = (a ^ result) & (b ^ result if function is operator.add else a ^ b) < 0
    check(overflows, _OVERFLOWS.format(64), [result], 64)
    return result


def _bitwise(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if dtype_of(a) is BOOL and dtype_of(b) is BOOL:
        return function(a, b)
    both = bounds_of(a), bounds_of(b)
    masks = [high for low, high in both if low >= 0]
    if function is operator.and_ and masks:
        bits = min(masks).bit_length()
        result = bounded(_apply(function, a, b, U32 if bits <= 32 else I64), (0, min(masks)))
        emitter().masks[result.name] = bits
        return result
    size = 1 << max((~end if end < 0 else end).bit_length() for bounds in both for end in bounds)
    bounds = 0 if len(masks) == 2 else -size, size - 1
    return bounded(_apply(function, a, b, _type_for(bounds)), bounds)


def _shift(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    fewest, most = bounds_of(b)
    check(fewest < 0 and b < 0, "shifts by a negative count")
    bounds = _corners(function, bounds_of(a), (min(max(fewest, 0), 64), min(max(most, 0), 64)))
    a = convert(a, _type_for(bounds if function is operator.lshift else bounds_of(a)))
    result = a * 0 if function is operator.lshift and fewest >= 64 else function(a, b)
    if _fits(bounds, 64):
        return bounded(result, bounds)
    check(result >> b != a, _OVERFLOWS.format(64), [result], 64)
    return result


def _quotient(a: Any, b: Any) -> Any:
    """Return `a // b`, in a type that holds both."""
    (low, high), (least, greatest) = bounds_of(a), bounds_of(b)
    check(least <= 0 <= greatest and b == 0, "divides an int by zero")
    span = min(low, least), max(high, greatest)
    is_vector = max(getattr(x, "lanes", 1) for x in (a, b)) > 1
    if is_vector and _type_for(span) is I64 and _fits(span, 53):  # no CPU divides integers in vectors
        return convert(intrinsic("floor", _apply(operator.truediv, a, b, F64)), I64)
    return convert(a, _type_for(span)) // (convert(b, _type_for(span)) if isinstance(b, Value) else int(b))


def _is_power_of_two(x: Any) -> bool:
    return isinstance(x, int) and x > 0 and x & x - 1 == 0


def _floor_divide(_: Any, a: Any, b: Any) -> Any:
    if _is_power_of_two(b):
        return _shift(operator.rshift, a, b.bit_length() - 1)
    result, (low, high), (least, greatest) = _quotient(a, b), bounds_of(a), bounds_of(b)
    if least > 0:
        return bounded(result, _corners(operator.floordiv, (low, high), (least, greatest)))
    bounds = -max(-low, high), max(-low, high)
    if _fits(bounds, result.dtype.bits):
        return bounded(result, bounds)
    check((a == low) & (b == -1), _OVERFLOWS.format(result.dtype.bits), [result], result.dtype.bits)
    return result


def _modulo(_: Any, a: Any, b: Any) -> Any:
    if _is_power_of_two(b):
        return _bitwise(operator.and_, a, b - 1)
    least, greatest = bounds_of(b)
    bounds = min(least + 1, 0), max(greatest - 1, 0)
    multiple = _apply(operator.mul, b, _quotient(a, b), _type_for(bounds))
    return bounded(_apply(operator.sub, a, multiple, _type_for(bounds)), bounds)


def _power(_: Any, a: Any, times: int) -> Any:
    if times < 2:
        return _arithmetic(operator.mul, a, 1) if times else 1
    half = _power(_, _arithmetic(operator.mul, a, a), times // 2)
    return _arithmetic(operator.mul, half, a) if times & 1 else half


OPERATIONS: dict[Any, Callable[[Any, Any, Any], Any]] = {
    **dict.fromkeys((operator.add, operator.sub, operator.mul), _arithmetic),
    **dict.fromkeys((operator.and_, operator.or_, operator.xor), _bitwise),
    **dict.fromkeys((operator.lshift, operator.rshift), _shift),
    operator.floordiv: _floor_divide,
    operator.mod: _modulo,
    operator.pow: _power,
}
"""Each takes its own key and two operands, which are not both constants. An exponent is a constant from 0 up."""


def absolute(x: Value) -> Any:
    low, high = bounds_of(x)
    bounds = 0, max(-low, high)
    result = select(x < 0, _arithmetic(operator.sub, 0, x), x)
    return bounded(result, bounds) if _fits(bounds, 64) else result
