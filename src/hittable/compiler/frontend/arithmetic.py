"""Python's operators on single numbers, as users' code has them: they give Python's answer, or report a fault."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen import integers, numpy_scalars
from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import BOOL
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.integers import OPERATIONS, is_integer
from hittable.compiler.codegen.numpy_scalars import as_numpy, as_plain, from_scalar, is_numpy, to_scalar
from hittable.compiler.codegen.structures import is_leaf
from hittable.compiler.codegen.values import Value, dtype_of, emit, intrinsic, select
from hittable.compiler.intrinsics import maths
from hittable.kernel import Vec3

Operator = Callable[[Any, Any], Any]
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_ON_VECTORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.pow)


def apply(function: Operator, a: Any, b: Any) -> Any:
    """Return `function(a, b)` for a function of the module `operator`, and operands of any kind."""
    if not emitter().is_checked:
        return function(a, b)
    if is_leaf(a) and is_leaf(b):
        return _on_numbers(function, a, b)
    if function in _ON_VECTORS and (isinstance(a, Vec3) or isinstance(b, Vec3)) and not isinstance(a, list):
        triples = [(x,) * 3 if is_leaf(x) else x for x in (a, b)]
        if all(isinstance(x, tuple | list) and len(x) == 3 for x in triples):
            return Vec3(*(apply(function, *pair) for pair in zip(*triples, strict=True)))
    return function(a, b)


def _on_numbers(function: Operator, a: Any, b: Any) -> Any:
    if not (isinstance(a, Value) or isinstance(b, Value)):
        return folded(function, a, b)
    are_integers = is_integer(a) and is_integer(b)
    if function is operator.pow and not (are_integers and isinstance(b, int) and 0 <= b <= 64):
        return power(as_plain(a), as_plain(b), are_integers)
    if are_integers and function in OPERATIONS:
        return (numpy_scalars.operate if is_numpy(a) or is_numpy(b) else OPERATIONS[function])(function, a, b)
    if function is operator.truediv or _is_float_in_python(a) or _is_float_in_python(b):
        a, b = _as_float(a), _as_float(b)
    if function in _DIVISIONS:
        check_divisor(b)
    result = function(as_plain(a), as_plain(b))
    return as_numpy(result, frozenset({np.bool_})) if result.dtype is BOOL and (is_numpy(a) or is_numpy(b)) else result


def _is_float_in_python(x: Any) -> bool:
    return dtype_of(x).is_float and getattr(x, "as_float", None) is None


def _as_float(x: Any) -> Any:
    return x.as_float if isinstance(x, Value) and x.as_float is not None else x


def folded(function: Callable[..., Any], *constants: Any) -> Any:
    with np.errstate(over="ignore"):
        result = function(*map(to_scalar, constants))
    return from_scalar(result) if isinstance(result, np.generic) else result


def check_divisor(b: Any) -> None:
    check(maths.real(b) == 0 if isinstance(b, Value) else b == 0, "divides by zero, which gives infinity or NaN")


def power(a: Any, b: Any, are_integers: bool = False) -> Any:
    """Return `a ** b` as a float."""
    result = maths.power(a, b)
    if emitter().is_checked and isinstance(result, Value):
        check((b < 0) & (b > -math.inf) & (a == 0), "raises zero to a negative power, which gives infinity")
        if are_integers:
            complaint = "raises an int to a power above 2**24, which is rounded to float32; use a float base, or <<"
            real, result = result, emit(f"freeze {result}", result.dtype, result.lanes)
            result.as_float = real  # where Python would make it a float too, it is read instead and needs no check
            check(abs(real) > 2.0**24, complaint, [result])
        elif not is_integer(b):
            fraction = b - intrinsic("floor", b) if isinstance(b, Value) else b % 1
            complaint = "raises a negative number to a fractional power, which gives NaN"
            check((a < 0) & (a > -math.inf) & (fraction > 0), complaint)
    return result


def negative(x: Any) -> Any:
    if isinstance(x, Vec3) and emitter().is_checked:
        return Vec3(*map(negative, x))
    if not (emitter().is_checked and is_integer(x)):
        return -x
    if is_numpy(x) and x.dtype.classes == {np.bool_}:
        raise Unsupported("- does not work on NumPy's bools; write `not`, or convert with int()")
    return apply(operator.sub, 0, x) if isinstance(x, Value) else folded(operator.neg, x)


def absolute(x: Any) -> Any:
    if isinstance(x, Vec3) and emitter().is_checked:
        return Vec3(*map(absolute, x))
    if not (emitter().is_checked and is_integer(x)):
        return abs(x)
    if not isinstance(x, Value):
        return folded(abs, x)
    if is_numpy(x):
        return x if integers.bounds_of(x)[0] >= 0 else select(x < 0, negative(x), x)
    return integers.absolute(x)


def inverted(x: Any) -> Any:
    if not (emitter().is_checked and isinstance(x, Value)):
        return folded(operator.invert, x)
    if is_numpy(x):
        return numpy_scalars.inverted(x)
    check(x.dtype is BOOL, "applies ~ to a bool, which gives the opposite here but -1 or -2 in Python; write `not`")
    return apply(operator.xor, x, -1) if is_integer(x) and x.dtype is not BOOL else ~x
