"""Python's operators on numbers, vectors and tuples."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler import maths
from hittable.compiler.emitter import Unsupported
from hittable.compiler.iteration import items_of
from hittable.compiler.structures import describe, is_leaf, leaves
from hittable.compiler.tables import constant_table, pick
from hittable.compiler.values import Value, negate
from hittable.fields.table import Table
from hittable.kernel.vec3 import Vec3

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


def is_constant(x: Any) -> bool:
    return not any(isinstance(leaf, Value) for leaf in leaves(x))


def plain(x: Any) -> Any:
    """NumPy's numbers as Python's."""
    return x.item() if isinstance(x, np.generic) or (isinstance(x, np.ndarray) and not x.ndim) else x


def operate(symbol: str, a: Any, b: Any) -> Any:
    a, b = (Vec3(*x.tolist()) if isinstance(x, np.ndarray) and x.shape == (3,) else x for x in (a, b))
    if symbol in ("==", "!="):
        return equal(a, b) if symbol == "==" else negate(equal(a, b))
    if symbol == "**" and not is_constant((a, b)):
        if is_leaf(a) and is_leaf(b):
            return maths.power(a, b)
        return Vec3(
            *(operate("**", *pair) for pair in zip(*((x,) * 3 if is_leaf(x) else x for x in (a, b)), strict=True))
        )
    function: Callable[[Any, Any], Any] = getattr(operator, f"__{METHOD_NAMES[symbol]}__")
    try:
        return plain(function(a, b))
    except TypeError:
        raise Unsupported(f"{symbol} does not work on {describe(a)} and {describe(b)}") from None


def equal(a: Any, b: Any) -> Any:
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and functools.reduce(operator.and_, map(equal, a, b), True)
    return a == b


def identical(a: Any, b: Any) -> Any:
    """`is`. A run-time number is no object, but `t is math.inf` and `flag is True` mean equality."""
    return a == b if is_leaf(a) and is_leaf(b) and not is_constant((a, b)) else a is b


def contains(container: Any, item: Any) -> Any:
    if is_constant((container, item)):
        return item in container
    options = sorted(container) if isinstance(container, frozenset) else items_of(container)
    return functools.reduce(operator.or_, (equal(item, option) for option in options), False)


def subscript(container: Any, index: Any) -> Any:
    if not is_constant(index):
        if isinstance(container, Table):
            container = constant_table(container.array, "clamp")
        elif isinstance(container, np.ndarray):
            container = constant_table(container)
        elif isinstance(container, tuple | list):
            return pick(container, index)
    if is_leaf(container) or container is None:
        raise Unsupported(f"{describe(container)} cannot be indexed")
    return plain(container[index])
