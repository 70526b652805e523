"""NumPy's functions of vectors and small arrays, and those arrays' attributes."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import SmallArray, is_leaf, leaves, same, staged
from hittable.compiler.codegen.values import Value, negate
from hittable.compiler.frontend import arithmetic, library, sequences
from hittable.compiler.frontend.arrays import (
    LARGEST,
    as_float,
    as_ndarray,
    boxed,
    elementwise,
    like_operands,
    reduced,
    unboxed,
)
from hittable.compiler.frontend.operators import as_python, is_constant, on_items, operate
from hittable.compiler.intrinsics.lanes import where

_SYMBOLS = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.floor_divide: "//",
    np.mod: "%",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
    np.equal: "==",
    np.not_equal: "!=",
}
_OF_NUMBERS: dict[Any, Callable[..., Any]] = {
    **{ufunc: functools.partial(on_items, symbol) for ufunc, symbol in _SYMBOLS.items()},
    np.negative: arithmetic.negative,
    np.square: lambda x: operate("*", x, x),
    np.logical_and: lambda a, b: sequences.truth(a) & sequences.truth(b),
    np.logical_or: lambda a, b: sequences.truth(a) | sequences.truth(b),
    np.logical_not: lambda x: negate(sequences.truth(x)),
    np.where: lambda condition, a, b: where(sequences.truth(condition), a, b),
    np.round: lambda x, decimals=0: library.call_numeric(round, (as_float(x), decimals), {}),
}


def _of_numbers(function: Any, *numbers: Any) -> Any:
    if is_constant(numbers):
        return as_python(arithmetic.folded(function, *numbers))
    return _OF_NUMBERS[function](*numbers) if function in _OF_NUMBERS else library.call_numeric(function, numbers, {})


def _array(items: Any, dtype: Any = None) -> Any:
    kind = None if dtype is None else np.dtype(dtype).kind
    converters: dict[Any, Callable[[Any], Any]] = {
        None: lambda x: x,
        "f": as_float,
        "i": functools.partial(_of_numbers, int),
        "b": sequences.truth,
    }
    if kind not in converters:
        raise Unsupported(f"a compiled array holds floats, ints or bools, not {np.dtype(dtype)}")
    return elementwise(converters[kind], items)


def _as_array(items: Any, dtype: Any = None) -> Any:
    converted = _array(items, dtype)
    is_same = isinstance(items, SmallArray) and all(map(same, leaves(items.items), leaves(converted.items)))
    return items if is_same else converted


def _is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return elementwise(lambda x, y: (x == y) | (abs(x - y) <= atol + rtol * abs(y)), a, b)


def _full_like(template: Any, value: Any, dtype: Any = None) -> Any:
    is_float = dtype is None and library.class_of(boxed(_array(template)).flat[0]) is float
    return _array(elementwise(lambda _, x: x, template, value), float if is_float else dtype)


def _reduction(function: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    return lambda array, axis=None: reduced(function, boxed(array), axis)


def _folding(function: Any) -> Callable[..., Any]:
    return _reduction(functools.partial(functools.reduce, functools.partial(_of_numbers, function)))


def _position(largest: bool) -> Callable[..., Any]:
    return _reduction(lambda xs: sequences.min_or_max(largest, list(enumerate(xs)), key=operator.itemgetter(1))[0])


def _norm(array: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    if ord is not None and not (ord == 2 and (axis is not None or boxed(array).ndim == 1)):
        raise Unsupported("np.linalg.norm takes no ord here; write it out with np.abs, np.sum and np.max")
    if keepdims:
        return unboxed(
            np.expand_dims(boxed(_norm(array, None, axis)), tuple(range(boxed(array).ndim)) if axis is None else axis)
        )
    return reduced(lambda xs: _of_numbers(np.sqrt, _dot(xs, xs)), boxed(array), axis)


def _dot(a: Any, b: Any) -> Any:
    return operate("*" if is_leaf(a) or is_leaf(b) else "@", _array(a), _array(b))


def _cross(a: Any, b: Any) -> Any:
    a, b = boxed(a), boxed(b)
    if a.shape != (3,) or b.shape != (3,):
        raise Unsupported(f"np.cross takes two vectors of three numbers, not shapes {a.shape} and {b.shape}")
    products = [operate("*", unboxed(np.roll(a, k)), unboxed(np.roll(b, -k))) for k in (-1, 1)]
    return operate("-", *products)


def _determinant(matrix: Any) -> Any:
    rows = boxed(matrix)
    if rows.shape not in ((2, 2), (3, 3)):
        raise Unsupported(f"np.linalg takes a 2 x 2 or a 3 x 3 matrix here, not {rows.shape}; use an @ht.derived value")
    return _dot(unboxed(rows[0]), _cofactors(rows)[0])


def _cofactors(rows: Any) -> list[Any]:
    if len(rows) == 3:
        return [_cross(rows[k - 2], rows[k - 1]) for k in range(3)]
    (a, b), (c, d) = rows.tolist()
    return [(d, arithmetic.negative(c)), (arithmetic.negative(b), a)]


def _inverse(matrix: Any) -> Any:
    determinant = _determinant(matrix)
    return operate("/", unboxed(boxed(_cofactors(boxed(matrix))).T), determinant)


def _search_sorted(edges: Any, value: Any, side: str = "left") -> Any:
    return elementwise(
        lambda x: sequences.sum_([operate("<" if side == "left" else "<=", edge, x) for edge in boxed(edges)]), value
    )


def _interpolated(value: Any, places: Any, heights: Any) -> Any:
    points = list(zip(boxed(places), map(as_float, boxed(heights)), strict=True))

    def at(x: Any) -> Any:
        height = points[0][1]
        for (x0, y0), (x1, y1) in itertools.pairwise(points):
            height = where(x >= x1, y1, where(x > x0, y0 + (y1 - y0) * on_items("/", x - x0, x1 - x0), height))
        return height

    return elementwise(at, value)


def _along_last_axis(function: Callable[[list[Any]], Any]) -> Callable[[Any], Any]:
    def applied(array: Any) -> Any:
        rows = boxed(array)
        return unboxed(boxed([function(row.tolist()) for row in rows.reshape(-1, rows.shape[-1])]).reshape(rows.shape))

    return applied


def _joining(function: Any) -> Callable[..., Any]:
    return lambda arrays, **options: unboxed(function([boxed(array) for array in arrays], **options))


def _view(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda array, *rest: unboxed(function(boxed(array), *rest), getattr(array, "sites", None))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.array: _array,
    np.copy: _array,
    np.asarray: _as_array,
    np.full: lambda shape, value, dtype=None: _array(elementwise(lambda _, x: x, np.zeros(shape), value), dtype),
    np.full_like: _full_like,
    np.zeros_like: lambda x, dtype=None: _full_like(x, 0, dtype),
    np.ones_like: lambda x, dtype=None: _full_like(x, 1, dtype),
    np.dot: _dot,
    np.inner: lambda a, b: _dot(a, unboxed(boxed(b).T)),
    np.allclose: lambda a, b, **limits: _FUNCTIONS[np.all](_is_close(a, b, **limits)),
    np.isclose: _is_close,
    np.matmul: lambda a, b: like_operands(operate("@", _array(a), _array(b)), a, b),
    np.outer: lambda a, b: operate("*", unboxed(boxed(a)[:, None]), _array(b)),
    np.cross: _cross,
    np.linalg.norm: _norm,
    np.linalg.det: _determinant,
    np.linalg.inv: _inverse,
    np.linalg.solve: lambda matrix, vector: operate("@", _inverse(matrix), _array(vector)),
    np.sum: _reduction(sequences.sum_),
    np.prod: _reduction(sequences.product),
    np.mean: _reduction(lambda xs: operate("/", sequences.sum_(xs), len(xs))),
    **dict.fromkeys((np.min, np.amin), _folding(np.minimum)),
    **dict.fromkeys((np.max, np.amax), _folding(np.maximum)),
    np.argmin: _position(False),
    np.argmax: _position(True),
    np.any: _reduction(sequences.any_),
    np.all: _reduction(sequences.all_),
    np.searchsorted: _search_sorted,
    np.interp: _interpolated,
    np.sort: _along_last_axis(sequences.sorted_),
    np.argsort: _along_last_axis(
        lambda xs: [k for k, _ in sequences.sorted_(list(enumerate(xs)), key=operator.itemgetter(1))]
    ),
    np.cumsum: lambda array: unboxed(
        boxed(list(itertools.accumulate(boxed(array).flat, functools.partial(operate, "+"))))
    ),
    np.transpose: _view(np.transpose),
    np.reshape: _view(np.reshape),
    np.roll: lambda array, shift: unboxed(np.roll(boxed(array), shift)),
    np.append: lambda array, more: unboxed(np.append(boxed(array), boxed(more))),
    **{function: _joining(function) for function in (np.concatenate, np.stack, np.column_stack, np.vstack, np.hstack)},
}
_OF_CONSTANTS = (np.zeros, np.ones, np.eye, np.identity, np.arange, np.linspace, np.diag)
_METHODS = {
    **{
        name: getattr(np, name)
        for name in [
            "dot",
            "sum",
            "prod",
            "mean",
            "min",
            "max",
            "argmin",
            "argmax",
            "any",
            "all",
            "clip",
            "copy",
            "round",
            "argsort",
            "cumsum",
        ]
    },
    "astype": np.array,
    "transpose": np.transpose,
}


def is_array_function(function: Any, arguments: tuple[Any, ...]) -> bool:
    if function in _FUNCTIONS or function in _OF_NUMBERS or function in _OF_CONSTANTS:
        return True
    is_numpys = isinstance(function, np.ufunc) or function is np.clip
    if function is abs and arguments and isinstance(arguments[0], SmallArray):
        return True
    return is_numpys and function in library.NUMERIC and not all(map(is_leaf, arguments))


def call_array_function(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Emit a call to a function for which `is_array_function` holds."""
    if "out" in keywords:
        raise Unsupported("out= cannot be compiled; assign the result")
    is_view = function in (np.asarray, np.transpose, np.reshape) and isinstance(arguments[0], SmallArray)
    if is_constant((arguments, keywords)) and not is_view:
        with np.errstate(all="ignore"):
            result = function(*as_ndarray(arguments), **keywords)
        is_small = isinstance(result, np.ndarray) and 0 < result.size <= LARGEST
        return unboxed(boxed(result)) if is_small else as_python(result)
    try:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*arguments, **keywords)
        if function not in _OF_CONSTANTS and not keywords:
            result = elementwise(functools.partial(_of_numbers, function), *arguments)
            return like_operands(result, *arguments) if isinstance(function, np.ufunc) else result
    except TypeError:
        pass
    varying = "a value that varies" if any(isinstance(x, Value) for x in leaves(arguments)) else "them"
    raise Unsupported(f"np.{function.__name__}() cannot take {', '.join(keywords) or varying} in compiled code")


def array_attribute(array: Any, name: str) -> Any:
    """Return an attribute of a small array. A method comes back bound to it."""
    if name in _METHODS:
        return functools.partial(_METHODS[name], array)
    if name in ("shape", "ndim", "size"):
        return getattr(np.broadcast_to(0, array.shape), name)
    if name == "reshape":
        return functools.partial(
            staged(lambda x, *shape: _FUNCTIONS[np.reshape](x, shape[0] if len(shape) == 1 else shape)), array
        )
    if name == "T":
        return _FUNCTIONS[np.transpose](array)
    if name == "tolist":
        return functools.partial(list, boxed(array).tolist())
    raise Unsupported(f"a compiled array has no '{name}', only {', '.join(_METHODS)}, T, shape, size and tolist")
