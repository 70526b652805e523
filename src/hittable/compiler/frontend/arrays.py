"""Small NumPy arrays in compiled code. NumPy itself indexes and broadcasts them, as arrays of symbolic numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import BOOL
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.numpy_scalars import from_scalar, to_scalar
from hittable.compiler.codegen.structures import (
    OUTSIDE,
    LocalList,
    Maybe,
    Sites,
    SmallArray,
    Symbolic,
    describe,
    is_leaf,
    leaves,
    nested_tuples,
)
from hittable.compiler.codegen.values import Value, dtype_of
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.frontend.lists import appended
from hittable.compiler.frontend.sequences import length, min_or_max, sum_, truth
from hittable.compiler.intrinsics import maths
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.tables import TableView, check_index, pick, whole_index
from hittable.kernel import Vec3

LARGEST = 256
"""The most numbers in an array that compiled code computes with. Each takes a register."""
Boxed = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Selection(Symbolic):
    """The items of a vector that a mask picks, whose number varies. It has only these members, and a `len`."""

    items: Any

    @property
    def size(self) -> Any:
        return length(self.items)

    def __getitem__(self, index: Any) -> Any:
        return pick(self.items, index)

    def min(self) -> Any:
        return min_or_max(False, self.items)

    def max(self) -> Any:
        return min_or_max(True, self.items)

    def sum(self) -> Any:
        return sum_(self.items)


def is_array(x: Any) -> bool:
    """Whether something is a NumPy array in Python."""
    return isinstance(x, SmallArray | np.ndarray) or (isinstance(x, TableView) and x.rule == "array")


def is_of_bools(x: Any) -> bool:
    return isinstance(x, SmallArray) and dtype_of(leaves(x.items)[0]) is BOOL


def boxed(x: Any) -> Boxed:
    """Return a number, or any regular nest of sequences, as a NumPy array of symbolic numbers."""
    if isinstance(x, np.ndarray | TableView) and is_array(x) and math.prod(x.shape) > LARGEST:
        raise Unsupported(f"an array of over {LARGEST} numbers can only be indexed; write a for loop over it")
    if is_leaf(x) or (isinstance(x, np.ndarray | np.generic) and not x.ndim):
        array = np.empty((), object)
        array[()] = x.item() if isinstance(x, np.ndarray) and x.dtype == object else from_scalar(x)
        return array
    if x is None or isinstance(x, Maybe | str | dict):
        raise Unsupported(f"an array holds numbers, not {describe(x)}")
    rows = [boxed(row) for row in (x if isinstance(x, np.ndarray) else items_of(x))]
    if len({row.shape for row in rows}) != 1:
        raise Unsupported("an array needs rows that all have the same length")
    return np.stack(rows)


def unboxed(array: Any, sites: Sites | None = None) -> Any:
    """Return the number or the `SmallArray` that a boxed array stands for. It is a new one, unless it has `sites`."""
    if not isinstance(array, np.ndarray) or not array.ndim:
        return array.item() if isinstance(array, np.ndarray) else array
    if not 0 < array.size <= LARGEST:
        raise Unsupported(f"an array that is made in compiled code holds from 1 to {LARGEST} numbers, not {array.size}")
    if any(dtype_of(x).is_float for x in array.flat):
        array = _each(as_float, array)
    return SmallArray(nested_tuples(array.tolist()), sites or emitter().site)


def as_float(x: Any) -> Any:
    return maths.real(x) if isinstance(x, Value) else float(x)


def _each(function: Callable[..., Any], *arrays: Boxed) -> Any:
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(arrays), 1)(*arrays)


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply a function of numbers with broadcasting."""
    return unboxed(_each(function, *map(boxed, operands)))


def like_operands(result: Any, *operands: Any) -> Any:
    """Return a Vec3 in place of three numbers if any operand was one, as `Vec3.__array_ufunc__` does."""
    if isinstance(result, SmallArray) and result.shape == (3,) and any(isinstance(x, Vec3) for x in operands):
        return result if dtype_of(result.items[0]) is BOOL else Vec3(*result.items)
    return result


def as_ndarray(x: Any) -> Any:
    """Return a constant `SmallArray` as NumPy's own, and anything else as it is."""
    if isinstance(x, SmallArray):
        return np.array([to_scalar(number) for number in leaves(x.items)]).reshape(x.shape)
    return type(x)(map(as_ndarray, x)) if type(x) in (tuple, list) else to_scalar(x)


def item_of(array: SmallArray | TableView, index: Any) -> Any:
    """Return `array[index]`. What is not a number is a view, which shares the array's allocation sites."""
    (first, *rest), sites = index if isinstance(index, tuple) and index else (index,), getattr(array, "sites", OUTSIDE)
    bounds = [x for k in (first, *rest) for x in ((k.start, k.stop, k.step) if isinstance(k, slice) else (k,))]
    if isinstance(array, SmallArray) and not any(isinstance(leaf, Value) for leaf in leaves(bounds)):
        return unboxed(boxed(array)[as_ndarray((first, *rest))], sites)
    if is_of_bools(first) and first.shape == array.shape and len(array.shape) == 1 and not rest:
        chosen: Any = LocalList([], emitter().site)
        for is_in, item in zip(first.items, items_of(array), strict=True):
            chosen = where(is_in, appended(chosen, item), chosen)
        return Selection(chosen)
    if is_leaf(first):
        row = array[first] if isinstance(array, TableView) else pick(array.rows(), first)
        return item_of(row, tuple(rest)) if rest else row
    if isinstance(first, slice):
        rows = [item_of(array, (k, *rest)) for k in _positions(first, array.shape[0])]
    elif first is None or (numbers := boxed(first)).ndim != 1 or dtype_of(numbers[0]) is BOOL:
        raise Unsupported("an array whose items vary cannot be indexed so; use ints, slices or np.where")
    else:  # an array of indices, which goes in step with any others
        columns = np.broadcast_arrays(numbers, *map(boxed, rest))
        rows = [item_of(array, indices) for indices in zip(*columns, strict=True)]
    return unboxed(boxed(rows), sites if isinstance(first, slice) else None)


def _positions(span: slice, size: int) -> range:
    if any(isinstance(bound, Value) for bound in (span.start, span.stop, span.step)):
        raise Unsupported("the bounds of a slice must be constants; index one item at a time")
    return range(size)[span]


def with_items(array: SmallArray, index: Any, value: Any) -> SmallArray:
    """Return the array as it is after `array[index] = value`."""
    old, new, indices = boxed(array), boxed(value), index if isinstance(index, tuple) else (index,)
    if not dtype_of(old.flat[0]).is_float and any(dtype_of(x).is_float for x in new.flat):
        raise Unsupported("an array of ints cannot take floats; make it of floats, as np.zeros(3) is")
    new = boxed(_each(truth, new)) if is_of_bools(array) else new
    if is_of_bools(index) and not new.ndim:
        mask = boxed(index)
        changed = _each(where, mask.reshape(mask.shape + (1,) * (old.ndim - mask.ndim)), new, old)
    elif any(isinstance(leaf, Value) for leaf in leaves(indices)):
        changed, sizes = old.copy(), old.shape[: len(indices)]
        for k, size in zip(indices, sizes, strict=True):
            check_index(whole_index(k), size, "assigns nothing")
        for place in np.ndindex(*sizes):
            is_it: Any = True
            for k, at, size in zip(indices, place, sizes, strict=True):
                is_it &= (k == at) | (k == at - size)
            changed[place] = _each(where, boxed(is_it), new, boxed(old[place]))
    else:
        changed = old
        changed[as_ndarray(indices)] = new if new.ndim else new.item()
    return unboxed(changed, array.sites)  # type: ignore[no-any-return]


def matrix_product(a: Any, b: Any, total: Callable[[Any], Any], times: Callable[[Any, Any], Any]) -> Any:
    """Return `a @ b` for vectors and matrices."""
    a, b = boxed(a), boxed(b)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        raise Unsupported(f"arrays of shapes {a.shape} and {b.shape} have no matrix product")
    return reduced(total, _each(times, a[..., None, :] if b.ndim == 2 else a, b.T), -1)


def reduced(function: Callable[[list[Any]], Any], array: Boxed, axis: int | None) -> Any:
    """Apply a function of a list of numbers along an axis, or to all of them."""
    rows = array.reshape(-1) if axis is None else np.moveaxis(array, axis, -1)
    result = np.empty(rows.shape[:-1], object)
    for place in np.ndindex(*result.shape):
        result[place] = function(rows[place].tolist())
    return unboxed(result)
