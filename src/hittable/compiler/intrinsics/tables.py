"""This module indexes arrays with run-time numbers. An index is clamped, so users' code cannot read out of bounds."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import ADDRESS, F32, I32, I64
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.integers import bounded, bounds_of
from hittable.compiler.codegen.numpy_scalars import as_numpy, as_plain, is_numpy
from hittable.compiler.codegen.structures import Ragged, SmallArray, Symbolic, describe, is_leaf, leaves, zip_leaves
from hittable.compiler.codegen.values import Value, convert, dtype_of, select
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import Pointer, readable
from hittable.compiler.intrinsics.shuffles import transposed, zeros
from hittable.fields.attributes import MOST_INLINE
from hittable.kernel import Vec3


@dataclass(frozen=True, eq=False)
class TableView(Symbolic):
    """Indexes a C-contiguous array. A negative index is 0 if `rule` is "clamp", and else counts from the end.

    The other rules are "list", under which a row of three is a Vec3, and "array", under which a short row is an array.

    For a constant array of integers or bools, `integers` has their class, their least and their greatest.
    """

    data: Pointer
    shape: tuple[Any, ...]
    rule: str = "clamp"
    integers: tuple[type, Any, Any] | None = None

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise Unsupported(f"{len(indices)} indices for a table of {len(self.shape)} dimensions")
        if self._is_channel(indices):
            pixel, channels = self[indices[:-1]].data.address, self.shape[-1]
            return transposed(readable(pixel, 16), 0, channels)[min(max(indices[-1], 0), channels - 1)]
        position: Any = 0
        for k, size in zip(map(as_plain, indices), self.shape, strict=False):
            if self.rule != "clamp":
                check_index(whole_index(k), size)
                k = select(k < 0, k + size, k)
            elif is_leaf(k):
                k = k.as_float if getattr(k, "as_float", None) is not None else k  # it may not fit in an int
            else:
                raise Unsupported(f"an index must be a number, not {describe(k)}; loop over range(len(table))")
            position = position * size + _clamped(k, size)
        data, rest = self.data, self.shape[len(indices) :]
        if emitter().has_null_rows:
            position = select(is_null := data.is_null(), 0, position)
            data = data if rest else Pointer(select(is_null, zeros(8), data.address), data.element)
        if rest:
            view = TableView(data + position * math.prod(rest), rest, self.rule, self.integers)
            if self.rule == "array" and math.prod(rest) <= MOST_INLINE:
                return SmallArray(tuple(view[k] if len(rest) == 1 else view[k].items for k in range(rest[0])))
            return Vec3(view[0], view[1], view[2]) if self.rule == "list" and rest == (3,) else view
        item = data[position]
        if item.dtype.is_float:
            return convert(item, emitter().real)
        if self.integers and emitter().is_checked:
            cls, least, greatest = self.integers
            item = bounded(item, (bounds_of(least)[0], bounds_of(greatest)[1]))
            return as_numpy(item, frozenset({cls})) if self.rule == "array" else item != 0 if cls is np.bool_ else item
        return bounded(item, (0, (1 << item.dtype.bits) - 1)) if item.dtype.bits < 32 else item

    def _is_channel(self, indices: tuple[Any, ...]) -> bool:
        """Whether this reads a constant channel of pixels that vary. LLVM then shares one load between channels."""
        return (
            (self.rule, self.data.element, len(indices), len(self.shape)) == ("clamp", F32, 3, 3)
            and type(indices[2]) is type(self.shape[2]) is int
            and 1 < self.shape[2] <= 4
            and any(getattr(x, "lanes", 1) > 1 for x in (self.data.address, *indices))
            and not emitter().has_null_rows
        )


def _clamped(index: Any, size: Any) -> Any:
    index = select(index > 0, index, 0)
    return select(index < size, convert(index, I32), size - 1)


def whole_index(index: Any) -> Any:
    if not is_leaf(index) or dtype_of(index).is_float:
        raise Unsupported(f"an index must be an int, not {describe(index)}; convert it with int()")
    return index


def check_index(index: Any, size: Any, outcome: str = "reads the nearest item") -> None:
    if emitter().is_checked:
        (low, high), fewest = bounds_of(index), bounds_of(size)[0]
        check(
            (low < -fewest and index < -size) | (high >= fewest and index >= size),
            f"has an index out of range, and {outcome}",
        )


def constant_table(array: NDArray[Any], rule: str = "array") -> TableView:
    """Copy an array that a method reaches by name into the module."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise Unsupported("only a non-empty array of numbers can be indexed while rendering")
    dtype, integers = emitter().real, None
    if array.dtype.kind != "f":
        low, high = int(array.min()), int(array.max())
        if high >= 2**63:
            raise Unsupported(f"{high:#x} is too large for compiled integers; use a 32-bit hash")
        dtype, integers = I32 if max(~low, high) < 2**31 else I64, (array.dtype.type, low, high)
    with np.errstate(over="ignore"):
        data = array.astype(f"<{'f' if dtype.is_float else 'i'}{dtype.bits // 8}").tobytes()
    name, text = f"@table.{hashlib.sha256(data).hexdigest()[:16]}", data.hex("\\")
    emitter().preamble[name] = f'{name} = internal constant [{len(data)} x i8] c"\\{text}", align 8'
    return TableView(Pointer(Value(name, ADDRESS, 1), dtype), array.shape, rule, integers)


def pick(source: tuple[Any, ...] | list[Any] | Ragged, index: Any) -> Any:
    """Return `source[index]`, where the index or the length is not a constant."""
    items, count = (source.items, source.count) if isinstance(source, Ragged) else (source, len(source))
    index = as_plain(whole_index(index))
    check_index(index, count)
    index = select(index < 0, index + count, index)
    if len(items) > 8 and not any(isinstance(leaf, Value) or is_numpy(leaf) for leaf in leaves(items)):
        return zip_leaves(lambda *column: constant_table(np.array(column), "clamp")[index], *items)
    chosen = items[0]
    for k in range(1, len(items)):
        chosen = where(index >= k, items[k], chosen)
    return chosen
