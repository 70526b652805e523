"""This implements `math` without calls or branches, since a call to the C library serves one SIMD lane at a time."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import F64, I32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.values import convert, dtype_of, intrinsic, negate, select
from hittable.compiler.intrinsics.lanes import bits_as_float, bits_as_int

_LN2_HIGH = 0.693359375
_PI_PARTS = 3.140625, 0.00096893310546875, -1.2814998626708984e-06, 1.984187159361081e-09
"""Pi is split for Cody-Waite range reduction: 8-bit pieces, whose multiples are exact, and the remainder."""

_ERFC = (
    0.510791355,
    0.343580469,
    0.139735871,
    0.0182178453,
    -0.010752537,
    -0.00321687611,
    0.00152513515,
    0.000360677998,
    -0.00026839112,
    2.64348618e-05,
)
"""This is a least-squares fit of erfc(x) exp(x**2) / t, in 2t - 1 with t = 1 / (1 + x / 2), for x from 0 to 10."""


def real(x: Any) -> Any:
    return convert(x, dtype_of(x) if hasattr(x, "dtype") and x.dtype.is_float else emitter().real)


def _series(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Use the decorated series for float32 only. Float64 runs only on the host, and calls the C library's `name`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def choose(*arguments: Any) -> Any:
            numbers = [real(x) for x in arguments]
            return intrinsic(name, *numbers) if numbers[0].dtype is F64 else function(*numbers)

        return choose

    return decorate


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    return functools.reduce(lambda total, c: total * x + c, reversed(coefficients))


def smaller(a: Any, b: Any) -> Any:
    return select(b < a, b, a)


def larger(a: Any, b: Any) -> Any:
    return select(b > a, b, a)


def _within(x: Any, limit: float) -> Any:
    return smaller(larger(x, -limit), limit)


def rounded(how: str, x: Any) -> Any:
    """Round `x` to an int, as Python does. `how` names LLVM's floor, ceil, trunc or rint."""
    if not dtype_of(x).is_float:
        return x
    whole = intrinsic(how, x)
    result = convert(whole, I32)
    result.as_float = whole + 0.0  # an int has no -0
    if emitter().is_checked:
        largest = 2**31 - (128 if whole.dtype is not F64 else 1)  # the last float below 2**31
        result.bounds = -largest, largest
        check(negate(abs(whole) <= largest), "makes an int of NaN, or of a number beyond 2**31", [result])
    return result


def sqrt(x: Any) -> Any:
    return intrinsic("sqrt", x)


def copysign(x: Any, sign: Any) -> Any:
    return intrinsic("copysign", x, sign)


def _sine(x: Any, half_turns: Any, flips: Any) -> Any:
    for part in _PI_PARTS:
        x = x - half_turns * part
    x = _within(x, 2.0)  # past ten million a float32 no longer says where in the turn it is
    value = x * _polynomial(x * x, [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    return _within(select(convert(flips, I32) & 1 == 1, -value, value), 1.0)


@_series("sin")
def sin(x: Any) -> Any:
    k = intrinsic("rint", x * (1 / math.pi))
    return _sine(x, k, k)


@_series("cos")
def cos(x: Any) -> Any:
    k = intrinsic("floor", x * (1 / math.pi))
    return _sine(x, k + 0.5, k + 1)


def _scaled(x: Any, exponent: Any) -> Any:
    """Return `x * 2**exponent`, for an int within 250 of zero. Two factors reach the denormals and infinity."""
    half = exponent >> 1
    return x * bits_as_float(half + 127 << 23) * bits_as_float(exponent - half + 127 << 23)


def _small_exp(x: Any) -> Any:
    return _polynomial(x, [1 / math.factorial(n) for n in range(8)])


@_series("exp")
def exp(x: Any) -> Any:
    x = _within(x, 110.0)
    k = intrinsic("rint", x * (1 / math.log(2)))
    return _scaled(_small_exp(x - k * _LN2_HIGH - k * (math.log(2) - _LN2_HIGH)), convert(k, I32))


@_series("exp2")
def exp2(x: Any) -> Any:
    x = _within(x, 160.0)
    k = intrinsic("rint", x)
    return _scaled(_small_exp((x - k) * math.log(2)), convert(k, I32))


def _logarithm(x: Any, of_two: float) -> Any:
    """Return the logarithm of `x`, to the base in which the logarithm of 2 is `of_two`."""
    denormal = x < 2.0**-126
    word = bits_as_int(select(denormal, x * 2.0**24, x))
    k = word - 0x3F3504F3 >> 23  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = bits_as_float(word - (k << 23))
    s = (mantissa - 1) / (mantissa + 1)
    terms = [2 / n * of_two / math.log(2) for n in range(1, 11, 2)]
    value = select(denormal, k - 24, k) * of_two + s * _polynomial(s * s, terms)
    return select((x > 0) & (x < math.inf), value, select(x == 0, -math.inf, select(x < 0, math.nan, x)))


@_series("log")
def _natural_log(x: Any) -> Any:
    return _logarithm(x, math.log(2))


@_series("log2")
def log2(x: Any) -> Any:
    return _logarithm(x, 1.0)


@_series("log10")
def log10(x: Any) -> Any:
    """Return the base-10 logarithm. It is exact at the powers of ten, which `floor` would otherwise get wrong."""
    value = _logarithm(x, math.log10(2))
    whole = intrinsic("rint", value)
    return select(_whole_power(10.0, convert(_within(whole, 50.0), I32)) == x, whole, value)


def log(x: Any, base: Any = None) -> Any:
    return _natural_log(x) if base is None else log2(x) / log2(base)


def log1p(x: Any) -> Any:
    total = 1 + real(x)
    return select((total == 1) | (x == math.inf), x, log(total) * (x / (total - 1)))


def expm1(x: Any) -> Any:
    return select(abs(x) < 0.5, x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 14)]), exp(x) - 1)


def power(x: Any, y: Any) -> Any:
    if isinstance(y, int | float) and abs(y) <= 64 and y % 1 == 0:
        value = _repeated(x if isinstance(y, int) and y >= 0 else real(x), abs(int(y)))
        return value if y >= 0 else 1 / value
    if isinstance(y, float) and y == 0.5:
        return sqrt(x)
    if dtype_of(y).is_float:
        return _real_power(x, y)
    # Always a float, since the exponent may be negative.
    return select(abs(y) < 256, _whole_power(x, y), _real_power(x, y))


def _whole_power(x: Any, y: Any) -> Any:
    """Return `x ** y` by squaring, for an int `y` within 255 of zero. It is exact wherever the result can be."""
    value, x, size = real(1.0), real(x), abs(y)
    for bit in range(8):
        value, x = select(size >> bit & 1 == 1, value * x, value), x * x
    return select(y < 0, 1 / value, value)


def _repeated(x: Any, times: int) -> Any:
    if times < 2:
        return x if times else 1
    return _repeated(x * x, times // 2) * x if times & 1 else _repeated(x * x, times // 2)


@_series("pow")
def _real_power(x: Any, y: Any) -> Any:
    size = select(abs(x) == 1, 1.0, exp2(y * log2(abs(x))))
    is_whole = y == intrinsic("floor", y)
    is_odd = is_whole & (y * 0.5 != intrinsic("floor", y * 0.5))
    value = select(negate(is_whole) & (x < 0) & (x > -math.inf), math.nan, select(is_odd, copysign(size, x), size))
    return select(y == 0, 1.0, value)


@_series("atan2")
def atan2(y: Any, x: Any) -> Any:
    low, high = smaller(abs(x), abs(y)), larger(abs(x), abs(y))
    ratio = select(low == high, select(high == 0, 0.0, 1.0), low / high)
    far = ratio > math.tan(math.pi / 8)
    t = select(far, (ratio - 1) / (ratio + 1), ratio)
    angle = t * _polynomial(t * t, [(-1) ** k / (2 * k + 1) for k in range(8)]) + select(far, math.pi / 4, 0.0)
    angle = select(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = select(bits_as_int(x) < 0, math.pi - angle, angle)
    return select(isnan(x) | isnan(y), math.nan, copysign(angle, y))


def cosh(x: Any) -> Any:
    root = exp(abs(real(x)) / 2)  # exp(x) itself overflows a little sooner than the result
    return root / 2 * root + 0.5 / root / root


def sinh(x: Any) -> Any:
    grown = expm1(abs(real(x)))
    return copysign(select(abs(x) < 20, (grown + grown / (grown + 1)) / 2, cosh(x)), x)


def acosh(x: Any) -> Any:
    return select(x > 1e9, log(x) + math.log(2), log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)))


def cbrt(x: Any) -> Any:
    guess = copysign(exp2(log2(abs(x)) / 3), x)
    return select((x == 0) | negate(isfinite(x)), x, guess + (x / (guess * guess) - guess) / 3)


def ldexp(x: Any, exponent: Any) -> Any:
    first = _within(exponent, 150)
    return _scaled(_scaled(real(x), first), _within(exponent - first, 150))


def modf(x: Any) -> Any:
    whole = intrinsic("trunc", x)
    return copysign(select(whole == x, 0.0, x - whole), x), whole


def tanh(x: Any) -> Any:
    grown = expm1(2 * _within(real(x), 20.0))
    return grown / (grown + 2)


def asinh(x: Any) -> Any:
    size = abs(real(x))
    return copysign(select(size > 1e9, log(size) + math.log(2), log1p(size + x * x / (1 + hypot(1.0, x)))), x)


def erfc(x: Any) -> Any:
    t = 1 / (1 + abs(real(x)) / 2)
    tail = t * _polynomial(2 * t - 1, _ERFC) * exp(-real(x) * x)
    return select(x < 0, 2 - tail, tail)


def erf(x: Any) -> Any:
    terms = [2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(11)]
    return select(abs(x) < 1, x * _polynomial(real(x) * x, terms), 1 - erfc(x))


def lgamma(x: Any) -> Any:
    """Return log|gamma(x)| from Stirling's series at x + 4, with the reflection formula for negative `x`."""
    z = select(x < 0, 1 - real(x), x)
    far = z + 4
    value = (
        (far - 0.5) * log(far)
        - far
        + math.log(math.tau) / 2
        + _polynomial(1 / (far * far), (1 / 12, -1 / 360, 1 / 1260)) / far
    )
    value = value - log(z) - log((z + 1) / far * ((z + 2) / far) * (z + 3)) - 2 * log(far)
    value = select(x < 0, log(math.pi) - log(abs(sin(math.pi * (x - intrinsic("rint", x))))) - value, value)
    return select(abs(x) == math.inf, math.inf, value)


def hypot(*sides: Any) -> Any:
    longest = functools.reduce(larger, [abs(real(side)) for side in sides])
    size = longest * sqrt(sum(_repeated(side / longest, 2) for side in sides))
    endless = functools.reduce(operator.or_, [abs(side) == math.inf for side in sides])
    return select(endless, math.inf, select(longest == 0, sum(abs(side) for side in sides), size))


def isnan(x: Any) -> Any:
    return x != x


def isfinite(x: Any) -> Any:
    return abs(x) < math.inf


def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return (a == b) | isfinite(a - b) & (abs(a - b) <= larger(rel_tol * larger(abs(a), abs(b)), abs_tol))


BY_NAME: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (sqrt, copysign, sin, cos, exp, log, log1p, expm1, atan2, tanh, asinh, erf, erfc)},
    **{f.__name__: f for f in (lgamma, hypot, isnan, isfinite, isclose, exp2, log2, log10, sinh, cosh, acosh)},
    **{f.__name__: f for f in (cbrt, ldexp, modf)},
    **{name: functools.partial(rounded, name) for name in ("floor", "ceil", "trunc")},
    "pow": lambda x, y: power(real(x), y),
    "tan": lambda x: sin(x) / cos(x),
    "atan": lambda x: atan2(x, 1.0),
    "asin": lambda x: atan2(x, sqrt((1 - x) * (1 + x))),
    "acos": lambda x: atan2(sqrt((1 - x) * (1 + x)), x),
    "atanh": lambda x: (log1p(x) - log1p(-x)) / 2,
    "gamma": lambda x: select((x < 0) & (intrinsic("floor", x) % 2.0 == 1), -1.0, 1.0) * exp(lgamma(x)),
    "fabs": lambda x: abs(real(x)),
    "fmod": lambda x, y: copysign(abs(real(x)) % abs(y), x),
    "remainder": lambda x, y: select(abs(y) == math.inf, x + x * 0.0, x - y * intrinsic("rint", x / y)),
    "fma": lambda x, y, z: intrinsic("fma", x, y, z),
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "dist": lambda p, q: hypot(*(real(a) - b for a, b in zip(p, q, strict=True))),
    "fsum": lambda items: real(sum(map(real, items))),
    "isinf": lambda x: negate(isfinite(x) | isnan(x)),
}
