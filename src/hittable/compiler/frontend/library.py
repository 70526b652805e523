"""The built-in, `math` and NumPy functions that compiled code may call, and their compiled implementations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen.dtypes import BOOL, I32
from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import LocalList, Maybe, Ragged, Record, describe, is_leaf
from hittable.compiler.codegen.values import Value, convert, dtype_of, intrinsic
from hittable.compiler.frontend import sequences
from hittable.compiler.frontend.iteration import items_of, make_range
from hittable.compiler.intrinsics import maths


def class_of(x: Any) -> type:
    if isinstance(x, Value):
        return float if x.dtype.is_float else bool if x.dtype is BOOL else int
    if isinstance(x, Maybe):
        raise Unsupported("this may be None; test it with `is None` first")
    if isinstance(x, LocalList | Ragged):
        return list
    return x.cls if isinstance(x, Record) else type(x)


def _integer(x: Any) -> Any:
    return maths.rounded("trunc", x) if dtype_of(x).is_float else convert(x, I32) if x.dtype is BOOL else x


def _round(x: Any, digits: int | None = None) -> Any:
    return maths.rounded("rint", x) if digits is None else intrinsic("rint", x * 10.0**digits) / 10.0**digits


STRUCTURAL: dict[Any, Callable[..., Any]] = {
    len: sequences.length,
    range: make_range,
    tuple: lambda items=(): items_of(items),
    list: sequences.list_,
    zip: sequences.zip_,
    enumerate: sequences.enumerate_,
    reversed: sequences.reversed_,
    sorted: sequences.sorted_,
    min: functools.partial(sequences.min_or_max, False),
    max: functools.partial(sequences.min_or_max, True),
    sum: sequences.sum_,
    any: sequences.any_,
    all: sequences.all_,
    isinstance: lambda x, kinds: issubclass(class_of(x), kinds),
    type: class_of,
    bool: sequences.truth,
}
"""The built-ins that are replaced whether their arguments are constants or run-time values."""

_NUMPY_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "power": "pow"}
_SHARED_WITH_NUMPY = "sqrt sin cos tan exp log log2 log10 tanh hypot copysign isnan isinf isfinite radians degrees"

NUMERIC: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): function for name, function in maths.BY_NAME.items() if hasattr(math, name)},
    **{getattr(np, name): maths.BY_NAME[name] for name in _SHARED_WITH_NUMPY.split()},
    **{getattr(np, theirs): maths.BY_NAME[ours] for theirs, ours in _NUMPY_NAMES.items()},
    np.floor: functools.partial(intrinsic, "floor"),
    np.ceil: functools.partial(intrinsic, "ceil"),
    np.abs: abs,
    np.sign: lambda x: (x > 0) - (x < 0),
    np.float32: maths.real,
    np.float64: maths.real,
    np.minimum: maths.smaller,
    np.maximum: maths.larger,
    np.clip: lambda x, low, high: maths.smaller(maths.larger(x, low), high),
    abs: abs,
    divmod: lambda a, b: (a // b, a % b),
    float: maths.real,
    int: _integer,
    round: _round,
}
"""The functions that are replaced for run-time values. A call with only constants is folded by the original."""

CANNOT_RAISE = "compiled code cannot raise; return a value that says so, such as math.inf for a miss"
_TAKE_SEQUENCES = {"abs", "dist", "sumprod", "fsum", "prod"}
_ADVICE: dict[Any, str] = {
    np.dot: "use hittable.kernel.dot",
    np.cross: "use hittable.kernel.cross",
    np.linalg.norm: "use hittable.kernel.length",
    **dict.fromkeys((np.array, np.asarray, np.zeros, np.ones), "use a Vec3, a tuple or a list"),
    np.where: "write `a if condition else b`",
    filter: "write a comprehension",
    print: "to debug, call hit() or the method itself, which run as plain Python",
}


def call_numeric(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Emit a call to one of the `NUMERIC` functions, on run-time numbers."""
    for argument in arguments:
        if not is_leaf(argument) and (function.__name__ not in _TAKE_SEQUENCES or isinstance(argument, Maybe)):
            raise Unsupported(f"{function.__name__}() takes numbers, not {describe(argument)}")
    try:
        return NUMERIC[function](*arguments, **keywords)
    except TypeError:
        raise Unsupported(f"{function.__name__}() cannot take {', '.join(map(describe, arguments))}") from None


def unsupported_call(function: Any, module: str) -> Unsupported:
    """Return the error for a function that compiled code cannot call, with what to write instead."""
    advice = "take random numbers from the argument u" if "random" in module else _ADVICE.get(function)
    if isinstance(function, type) and issubclass(function, Exception):
        return Unsupported(CANNOT_RAISE)
    if isinstance(function, type) and not advice and module != "builtins.":
        advice = "only a NamedTuple or a dataclass can be made there"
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
