"""Python's operators on numbers, vectors and tuples."""

import functools
import operator
from typing import Any

import numpy as np

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import ADDRESS, BOOL
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.numpy_scalars import from_scalar
from hittable.compiler.codegen.structures import (
    Maybe,
    Ragged,
    Record,
    SmallArray,
    as_vector,
    describe,
    is_leaf,
    leaves,
    nodes,
)
from hittable.compiler.codegen.values import Value, dtype_of, negate
from hittable.compiler.frontend import arithmetic, arrays
from hittable.compiler.frontend.complex_numbers import Complex
from hittable.compiler.frontend.sequences import entries, equal, less, sum_
from hittable.compiler.intrinsics import maths
from hittable.compiler.intrinsics.tables import TableView, constant_table, pick
from hittable.fields.table import Table
from hittable.kernel import Vec3

METHOD_NAMES = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
    "==": "eq",
    "!=": "ne",
}
_NUMBERS = (Value, int, float)
_FUNCTIONS = {symbol: getattr(operator, f"__{name}__") for symbol, name in METHOD_NAMES.items()}


def present(x: Any, doing: str) -> Any:
    """Return the value of something that may be None. Where it is, that is a fault, and the value is all zeros."""
    if not isinstance(x, Maybe):
        return x
    if not emitter().is_checked:
        raise Unsupported(f"it {doing} what may be None; test it with `is None` first")
    check(negate(x.present), f"{doing} None, and goes on with zeros")
    emitter().has_null_rows |= any(getattr(leaf, "dtype", None) is ADDRESS for leaf in leaves(x.value))
    return x.value


def is_constant(x: Any) -> bool:
    return not any(isinstance(node, Value) for node in nodes(x))


def as_python(x: Any) -> Any:
    """Convert a NumPy scalar to a Python number, and a complex one to ours. Return anything else as it is."""
    if isinstance(x, complex):
        return Record(Complex, {"real": float(x.real), "imag": float(x.imag)})
    return from_scalar(x) if isinstance(x, (np.generic, np.ndarray)) and not x.ndim else x


def operate(symbol: str, a: Any, b: Any) -> Any:
    if isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS):
        if emitter().is_checked:
            return arithmetic.apply(_FUNCTIONS[symbol], a, b)
        if symbol not in ("**", "!="):
            return _FUNCTIONS[symbol](a, b)
    if _is_on_arrays(symbol, a, b):
        if symbol == "@":
            return arrays.like_operands(arrays.matrix_product(a, b, sum_, functools.partial(operate, "*")), a, b)
        return arrays.like_operands(arrays.elementwise(functools.partial(on_items, symbol), a, b), a, b)
    if isinstance(a, Vec3) or isinstance(b, Vec3) or not emitter().is_checked:
        a, b = as_vector(a), as_vector(b)
    if symbol in ("==", "!=") and {type(a), type(b)} == {str, Vec3}:
        raise Unsupported(
            "a colour is compared with a string; to keep a colour's name as text, annotate it with Literal"
        )
    if symbol in ("==", "!="):
        return equal(a, b) if symbol == "==" else negate(equal(a, b))
    if isinstance(a, Maybe) or isinstance(b, Maybe):
        return operate(symbol, *[present(x, f"applies {symbol} to") for x in (a, b)])
    if symbol == "**" and not emitter().is_checked and not is_constant((a, b)):
        if is_leaf(a) and is_leaf(b):
            return maths.power(a, b)
        if isinstance(a, Vec3) or isinstance(b, Vec3):
            pairs = zip(*((x,) * 3 if is_leaf(x) else x for x in (a, b)), strict=True)
            return Vec3(*(operate("**", *pair) for pair in pairs))
    if symbol in ("<", "<=", ">", ">=") and isinstance(a, tuple | list):
        strictly = less(a, b) if "<" in symbol else less(b, a)
        return strictly | equal(a, b) if "=" in symbol else strictly
    try:
        return as_python(arithmetic.apply(_FUNCTIONS[symbol], a, b))
    except TypeError:
        raise Unsupported(f"{symbol} does not work on {describe(a)} and {describe(b)}") from None


def on_items(symbol: str, a: Any, b: Any) -> Any:
    """Apply an operator to arrays' items. NumPy, unlike Python, divides by zero without raising."""
    if symbol in ("+", "*") and dtype_of(a) is dtype_of(b) is BOOL:
        return a | b if symbol == "+" else a & b
    if symbol != "/":
        return operate(symbol, a, b)
    with np.errstate(all="ignore"):
        return float(np.divide(float(a), float(b))) if is_constant((a, b)) else arrays.as_float(a) / arrays.as_float(b)


def _is_on_arrays(symbol: str, a: Any, b: Any) -> bool:
    if any(x is None or isinstance(x, Maybe | Record | str) for x in (a, b)):
        return False
    if any(arrays.is_array(x) and not isinstance(x, np.ndarray) for x in (a, b)) or (
        symbol == "@" and Vec3 in (type(a), type(b))
    ):
        return True
    sizes = [x.size for x in (a, b) if isinstance(x, np.ndarray)]
    return emitter().is_checked and bool(sizes) and (max(sizes) <= arrays.LARGEST or not is_constant((a, b)))


def identical(a: Any, b: Any) -> Any:
    """Evaluate `is`. Numbers and tuples have no identity, so `t is math.inf` and `color is BLACK` mean equality."""
    if isinstance(b, Maybe):
        a, b = b, a
    if isinstance(a, Maybe):
        return negate(a.present) if b is None else a.present & identical(a.value, b)
    if is_leaf(a) and is_leaf(b):
        return a == b
    if isinstance(a, tuple) and isinstance(b, tuple):  # merging paths rebuilds them
        return equal(a, b) if a is not b and type(a) is type(b) else a is b
    return a is b


def contains(container: Any, item: Any) -> Any:
    if is_constant((container, item)) and not isinstance(container, SmallArray):
        return item in container
    options = entries(sorted(container, key=repr) if isinstance(container, set | frozenset) else container)
    return functools.reduce(operator.or_, (present & equal(item, option) for present, option in options), False)


def subscript(container: Any, index: Any) -> Any:
    container, index = present(container, "indexes"), present(index, "indexes with")
    if isinstance(index, slice) and not is_constant((index.start, index.stop, index.step)):
        raise Unsupported("the bounds of a slice must be constants; index one item at a time")
    indices = index if isinstance(index, tuple) else (index,)
    if isinstance(container, np.ndarray) and not all(map(is_leaf, indices)) and emitter().is_checked:
        bounds = [(k.start, k.stop) if isinstance(k, slice) else k for k in indices]
        if is_constant(bounds):
            return as_python(container[arrays.as_ndarray(indices)])
        container = constant_table(container)
    if isinstance(container, SmallArray) or (
        isinstance(container, TableView) and arrays.is_array(container) and not all(map(is_leaf, indices))
    ):
        return arrays.item_of(container, index)
    if isinstance(container, Ragged):
        return pick(container, index)
    if not is_constant(index):
        if isinstance(container, Table):
            container = constant_table(container.array, "clamp")
        elif isinstance(container, np.ndarray):
            container = constant_table(container)
        elif isinstance(container, tuple | list):
            return pick(container, index)
        elif isinstance(container, dict | str | range):
            raise Unsupported(f"only a constant can index a {type(container).__name__}; use a tuple")
    if not hasattr(container, "__getitem__"):
        advice = "; make it a Vec3, or give its class a __getitem__" if isinstance(container, Record) else ""
        raise Unsupported(f"{describe(container)} cannot be indexed{advice}")
    return as_python(container[index])
