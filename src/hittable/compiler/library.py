"""The built-in, `math` and NumPy functions that compiled code may call, and what stands in for each."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler import maths
from hittable.compiler.dtypes import BOOL, I32
from hittable.compiler.emitter import Unsupported
from hittable.compiler.iteration import Counter, items_of, make_range
from hittable.compiler.structures import Record, Symbolic, describe, is_leaf
from hittable.compiler.tables import TableView
from hittable.compiler.values import Value, convert, dtype_of, intrinsic


def truth(x: Any) -> Any:
    return convert(x, BOOL) if isinstance(x, Value) else isinstance(x, Symbolic) or bool(x)


def class_of(x: Any) -> type:
    if isinstance(x, Value):
        return float if x.dtype.is_float else bool if x.dtype is BOOL else int
    return x.cls if isinstance(x, Record) else type(x)


def _extreme(choose: Callable[[Any, Any], Any], *arguments: Any) -> Any:
    numbers = items_of(arguments[0]) if len(arguments) == 1 else arguments
    for number in numbers:
        if not is_leaf(number):
            raise Unsupported(f"min() and max() compare numbers, not {describe(number)}")
    return functools.reduce(choose, numbers)


def _integer(x: Any) -> Any:
    return maths.rounded("trunc", x) if dtype_of(x).is_float else convert(x, I32) if x.dtype is BOOL else x


def _round(x: Any, digits: int | None = None) -> Any:
    return maths.rounded("roundeven", x) if digits is None else intrinsic("roundeven", x * 10.0**digits) / 10.0**digits


def _length(x: Any) -> Any:
    return x.shape[0] if isinstance(x, TableView) else len(items_of(x))


def _sorted(numbers: Any, *, reverse: bool = False) -> list[Any]:
    items = list(items_of(numbers))
    for end in range(1, len(items)):
        for k in range(end, 0, -1):
            items[k - 1], items[k] = maths.smaller(items[k - 1], items[k]), maths.larger(items[k], items[k - 1])
    return items[::-1] if reverse else items


def _reversed(items: Any) -> Any:
    if isinstance(items, Counter) and items.step == 1:
        return Counter(items.stop - 1, items.position - 1, -1)
    return items_of(items)[::-1]


STRUCTURAL: dict[Any, Callable[..., Any]] = {
    len: _length,
    range: make_range,
    tuple: lambda items=(): items_of(items),
    list: lambda items=(): list(items_of(items)),
    zip: lambda *sequences, strict=False: tuple(zip(*map(items_of, sequences), strict=strict)),
    enumerate: lambda items, start=0: tuple(enumerate(items_of(items), start)),
    reversed: _reversed,
    sorted: _sorted,
    sum: lambda items, start=0: functools.reduce(operator.add, items_of(items), start),
    any: lambda items: functools.reduce(operator.or_, map(truth, items_of(items)), False),
    all: lambda items: functools.reduce(operator.and_, map(truth, items_of(items)), True),
    isinstance: lambda x, kinds: issubclass(class_of(x), kinds),
    type: class_of,
    bool: truth,
}
"""These serve constants as well as run-time values."""

_NUMPY_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "power": "pow"}
_SHARED_WITH_NUMPY = "sqrt sin cos tan exp log log2 log10 tanh hypot copysign isnan isinf isfinite radians degrees"

NUMERIC: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): function for name, function in maths.BY_NAME.items() if hasattr(math, name)},
    **{getattr(np, name): maths.BY_NAME[name] for name in _SHARED_WITH_NUMPY.split()},
    **{getattr(np, theirs): maths.BY_NAME[ours] for theirs, ours in _NUMPY_NAMES.items()},
    np.floor: functools.partial(intrinsic, "floor"),
    np.ceil: functools.partial(intrinsic, "ceil"),
    np.abs: abs,
    np.minimum: maths.smaller,
    np.maximum: maths.larger,
    np.clip: lambda x, low, high: maths.smaller(maths.larger(x, low), high),
    min: functools.partial(_extreme, maths.smaller),
    max: functools.partial(_extreme, maths.larger),
    abs: abs,
    pow: maths.power,
    divmod: lambda a, b: (a // b, a % b),
    float: maths.real,
    int: _integer,
    round: _round,
}
"""Given only constants, the original is called."""


def is_pure(function: Any) -> bool:
    """Whether a call with constant arguments may be made once, while compiling."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ndarray):
        return function.__name__ in ("min", "max", "sum", "mean")
    if isinstance(owner, dict):
        return function.__name__ in ("get", "keys", "values", "items")
    return owner is math or isinstance(owner, str) or isinstance(function, np.ufunc) or function in NUMERIC
