"""Small NumPy arrays in compiled code. NumPy itself does the indexing and broadcasting, on arrays of symbolic numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import BOOL
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.numpy_scalars import from_scalar, to_scalar
from hittable.compiler.codegen.structures import Maybe, Sites, SmallArray, describe, is_leaf, leaves, nested_tuples
from hittable.compiler.codegen.values import Value, dtype_of
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.intrinsics import maths
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.tables import check_index, pick, whole_index
from hittable.kernel import Vec3

LARGEST = 256
"""The most numbers in an array that compiled code computes with. Each takes a register."""
Boxed = NDArray[np.object_]


def boxed(x: Any) -> Boxed:
    """Return a number, or any regular nest of sequences, as a NumPy array of symbolic numbers."""
    if isinstance(x, np.ndarray) and x.size > LARGEST:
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
    frame = emitter().frames[-1]
    return SmallArray(nested_tuples(array.tolist()), sites or frozenset({(*frame.path, frame.offset)}))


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


def item_of(array: SmallArray, index: Any) -> Any:
    """Return `array[index]`. What is not a number is a view, which shares the array's allocation sites."""
    indices = index if isinstance(index, tuple) else (index,)
    if not any(isinstance(leaf, Value) for leaf in leaves(indices)):
        return unboxed(boxed(array)[as_ndarray(indices)], array.sites)
    if not all(map(is_leaf, indices)):
        raise Unsupported("an array takes a mask, or a slice beside an index that varies, only through np.where")
    items: Any = array.items
    for k in indices:
        items = pick(items, k) if isinstance(k, Value) else items[k]
    return items if is_leaf(items) else SmallArray(items, array.sites)


def with_items(array: SmallArray, index: Any, value: Any) -> SmallArray:
    """Return the array as it is after `array[index] = value`."""
    old, new, indices = boxed(array), boxed(value), index if isinstance(index, tuple) else (index,)
    if not dtype_of(old.flat[0]).is_float and any(dtype_of(x).is_float for x in new.flat):
        raise Unsupported("an array of ints cannot take floats; make it of floats, as np.zeros(3) is")
    if isinstance(index, SmallArray) and dtype_of(leaves(index.items)[0]) is BOOL and not new.ndim:
        changed = _each(where, boxed(index), new, old)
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
