"""The built-in, `math` and NumPy functions that compiled code may call, and their compiled implementations."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import BOOL, I32
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.integers import is_integer
from hittable.compiler.codegen.numpy_scalars import as_numpy, as_plain, is_numpy
from hittable.compiler.codegen.structures import Choice, LocalList, Maybe, Ragged, Record, describe, is_leaf
from hittable.compiler.codegen.values import Value, convert, dtype_of, intrinsic, select
from hittable.compiler.frontend import arithmetic, sequences
from hittable.compiler.frontend.arrays import is_array
from hittable.compiler.frontend.iteration import items_of, make_range
from hittable.compiler.frontend.iterators import as_iterator
from hittable.compiler.intrinsics import maths


def class_of(x: Any) -> type:
    if is_numpy(x):
        return min(x.dtype.classes, key=repr)  # type: ignore[no-any-return]
    if isinstance(x, Value):
        return float if x.dtype.is_float else bool if x.dtype is BOOL else int
    if isinstance(x, Maybe):
        raise Unsupported("this may be None; test it with `is None` first")
    if isinstance(x, LocalList | Ragged):
        return list
    if isinstance(x, Choice):
        raise Unsupported("the class of this differs between paths; test it within each branch")
    if is_array(x):
        return np.ndarray
    if hasattr(type(x), "python_class"):
        return x.python_class()  # type: ignore[no-any-return]
    return x.cls if isinstance(x, Record) else type(x)


def _integer(x: Any) -> Any:
    return maths.rounded("trunc", x) if dtype_of(x).is_float else convert(x, I32) if x.dtype is BOOL else x


def _round(x: Any, digits: int | None = None) -> Any:
    if digits is None or (isinstance(digits, int) and digits >= 0 and not dtype_of(x).is_float):
        return maths.rounded("rint", x)
    return intrinsic("rint", x * 10.0**digits) / 10.0**digits


def _keeping_nan(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Make NumPy's function from Python's `min` or `max`, which keep a NaN only if it comes first."""
    return lambda a, b: select(b != b, b, choose(a, b))


_minimum, _maximum = _keeping_nan(maths.smaller), _keeping_nan(maths.larger)


def _numpy_power(x: Any, y: Any) -> Any:
    if emitter().is_checked and is_integer(x) and is_integer(y):
        return arithmetic.apply(operator.pow, x, y)
    return maths.power(as_plain(x), as_plain(y))


def _sign(x: Any) -> Any:
    return select(x > 0, 1, select(x < 0, -1, abs(x)))


def _has_no_remainder(x: Any, y: Any) -> Any:
    return (y == 0) & (x == x) | (abs(x) == math.inf) & (y == y)


def _numpy_test(test: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: as_numpy(test(x), frozenset({np.bool_})) if emitter().is_checked else test(x)


STRUCTURAL: dict[Any, Callable[..., Any]] = {
    len: sequences.length,
    range: make_range,
    tuple: lambda items=(): items_of(items),
    list: sequences.list_,
    itertools.product: lambda *sources, repeat=1: list(itertools.product(*map(items_of, sources), repeat=repeat)),
    np.ndindex: lambda *shape: list(np.ndindex(*shape)),
    np.errstate: lambda **_: np.errstate,
    zip: sequences.zip_,
    enumerate: sequences.enumerate_,
    reversed: sequences.reversed_,
    sorted: sequences.sorted_,
    min: functools.partial(sequences.min_or_max, False),
    max: functools.partial(sequences.min_or_max, True),
    sum: sequences.sum_,
    any: sequences.any_,
    all: sequences.all_,
    iter: lambda items: as_iterator(items_of(items), items),
    isinstance: lambda x, kinds: issubclass(class_of(x), kinds),
    type: class_of,
    bool: sequences.truth,
}
"""The built-ins that are replaced whether their arguments are constants or run-time values."""

_NUMPY_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2"}
_SHARED_WITH_NUMPY = "sqrt sin cos tan exp log log2 log10 tanh hypot copysign radians degrees"

NUMERIC: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): function for name, function in maths.BY_NAME.items() if hasattr(math, name)},
    **{getattr(np, name): maths.BY_NAME[name] for name in _SHARED_WITH_NUMPY.split()},
    **{getattr(np, theirs): maths.BY_NAME[ours] for theirs, ours in _NUMPY_NAMES.items()},
    **{getattr(np, name): _numpy_test(maths.BY_NAME[name]) for name in ("isnan", "isinf", "isfinite")},
    math.pow: lambda x, y: arithmetic.power(maths.real(x), y),
    math.prod: sequences.product,
    **({math.sumprod: sequences.sum_of_products} if hasattr(math, "sumprod") else {}),
    np.power: _numpy_power,
    np.floor: lambda x: intrinsic("floor", x) if dtype_of(x).is_float else x,
    np.ceil: lambda x: intrinsic("ceil", x) if dtype_of(x).is_float else x,
    np.abs: arithmetic.absolute,
    np.sign: _sign,
    np.float32: maths.real,
    np.float64: maths.real,
    np.minimum: _minimum,
    np.maximum: _maximum,
    np.clip: lambda x, low, high: _minimum(_maximum(x, low), high),
    abs: arithmetic.absolute,
    divmod: lambda a, b: (arithmetic.apply(operator.floordiv, a, b), arithmetic.apply(operator.mod, a, b)),
    float: maths.real,
    int: _integer,
    round: _round,
}
"""The functions that are replaced for run-time values. A call with only constants is folded by the original."""

_KEEP_NUMPY_TYPES = (abs, divmod, np.abs, np.sign, np.minimum, np.maximum, np.clip, np.power, np.floor, np.ceil)
_OUT_OF_DOMAIN: dict[Any, Callable[..., Any]] = {
    math.sqrt: lambda x: x < 0,
    math.log: lambda x, base=2: (x <= 0) | (base <= 0) | (base == 1),
    math.log2: lambda x: x <= 0,
    math.log10: lambda x: x <= 0,
    math.log1p: lambda x: x <= -1,
    math.asin: lambda x: abs(x) > 1,
    math.acos: lambda x: abs(x) > 1,
    math.acosh: lambda x: x < 1,
    math.atanh: lambda x: abs(x) >= 1,
    math.fmod: _has_no_remainder,
    math.remainder: _has_no_remainder,
    math.gamma: lambda x: (x <= 0) & (x == intrinsic("floor", x)),
    math.lgamma: lambda x: (x <= 0) & (x - intrinsic("floor", x) == 0),
}
"""The arguments for which Python raises, and compiled code gives NaN or infinity."""

CANNOT_RAISE = "compiled code cannot raise; return a value that says so, such as math.inf for a miss"
_TAKE_SEQUENCES = {"abs", "dist", "sumprod", "fsum", "prod"}
_ADVICE: dict[Any, str] = {
    breakpoint: "to debug, render with compiled=False, which runs it as plain Python",
    filter: "write a comprehension",
    print: "to debug, render with compiled=False, which runs it as plain Python",
}


def call_numeric(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Emit a call to one of the `NUMERIC` functions, on run-time numbers."""
    for argument in arguments:
        if not is_leaf(argument) and (function.__name__ not in _TAKE_SEQUENCES or isinstance(argument, Maybe)):
            advice = (
                f"; np.{function.__name__} takes vectors"
                if getattr(np, function.__name__, function) is not function
                else ""
            )
            raise Unsupported(f"{function.__name__}() takes numbers, not {describe(argument)}{advice}")
    if function not in _KEEP_NUMPY_TYPES:
        arguments = tuple(map(as_plain, arguments))
    try:
        if emitter().is_checked and function in _OUT_OF_DOMAIN:
            complaint = f"calls math.{function.__name__} outside its domain, which gives NaN or infinity"
            check(_OUT_OF_DOMAIN[function](*arguments), complaint)
        return NUMERIC[function](*arguments, **keywords)
    except TypeError:
        raise Unsupported(f"{function.__name__}() cannot take {', '.join(map(describe, arguments))}") from None


def unsupported_call(function: Any, module: str) -> Unsupported:
    """Return the error for a function that compiled code cannot call, with what to write instead."""
    advice = (
        "call random.random(), which draws from the path's sampler" if "random" in module else _ADVICE.get(function)
    )
    if isinstance(function, type) and issubclass(function, Exception):
        return Unsupported(CANNOT_RAISE)
    if isinstance(function, type) and not advice and module != "builtins.":
        advice = "only objects of your own classes can be made there; write it out with loops and tuples"
    elif not advice and module != "builtins.":
        advice = "write it out with math and hittable.kernel, or compute it beforehand in __init__ or with @ht.derived"
    name = getattr(function, "__name__", describe(function))
    return Unsupported(f"{name}() cannot be called in compiled code{f'; {advice}' if advice else ''}")


def is_pure(function: Any) -> bool:
    """Whether a call with constant arguments may be constant-folded."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ndarray):
        return function.__name__ in ("min", "max", "sum", "mean")
    if isinstance(owner, dict):
        return function.__name__ in ("get", "keys", "values", "items")
    return owner is math or isinstance(owner, str) or isinstance(function, np.ufunc) or function in NUMERIC
