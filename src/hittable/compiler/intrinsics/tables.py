"""This module indexes arrays with run-time numbers. An index is clamped, so users' code cannot read out of bounds."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import ADDRESS, I32, I64
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import Ragged, Symbolic, describe, is_leaf, leaves, zip_leaves
from hittable.compiler.codegen.values import Value, convert, dtype_of, select
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import Pointer
from hittable.kernel import Vec3


@dataclass(frozen=True, eq=False)
class TableView(Symbolic):
    """Indexes a C-contiguous array. A negative index counts from the end if `rule` is "python", else it is 0."""

    data: Pointer
    shape: tuple[Any, ...]
    rule: str = "clamp"

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise Unsupported(f"{len(indices)} indices for a table of {len(self.shape)} dimensions")
        position: Any = 0
        for k, size in zip(indices, self.shape, strict=False):
            if self.rule == "python":
                k = select(whole_index(k) < 0, k + size, k)
            elif is_leaf(k):
                k = k.as_float if getattr(k, "as_float", None) is not None else k  # it may not fit in an int
            else:
                raise Unsupported(f"an index must be a number, not {describe(k)}")
            position = position * size + _clamped(k, size)
        if rest := self.shape[len(indices) :]:
            view = TableView(self.data + position * math.prod(rest), rest, self.rule)
            return Vec3(view[0], view[1], view[2]) if self.rule == "python" and rest == (3,) else view
        item = self.data[position]
        return convert(item, emitter().real if item.dtype.is_float else I64 if item.dtype is I64 else I32)


def _clamped(index: Any, size: Any) -> Any:
    index = select(index > 0, index, 0)
    return select(index < size, convert(index, I32), size - 1)


def whole_index(index: Any) -> Any:
    if not is_leaf(index) or dtype_of(index).is_float:
        raise Unsupported(f"an index must be an int, not {describe(index)}; convert it with int()")
    return index


def constant_table(array: NDArray[Any], rule: str = "python") -> TableView:
    """Copy an array that a method reaches by name into the module."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise Unsupported("only a non-empty array of numbers can be indexed while rendering")
    fits = np.abs(array.astype(float)).max() < 2**31
    dtype = emitter().real if array.dtype.kind == "f" else I32 if fits else I64
    with np.errstate(over="ignore"):
        data = array.astype(f"<{'f' if dtype.is_float else 'i'}{dtype.bits // 8}").tobytes()
    name, text = f"@table.{hashlib.sha256(data).hexdigest()[:16]}", data.hex("\\")
    emitter().preamble[name] = f'{name} = internal constant [{len(data)} x i8] c"\\{text}", align 8'
    return TableView(Pointer(Value(name, ADDRESS, 1), dtype), array.shape, rule)


def pick(source: tuple[Any, ...] | list[Any] | Ragged, index: Any) -> Any:
    """Return `source[index]`, where the index or the length is not a constant."""
    items, count = (source.items, source.count) if isinstance(source, Ragged) else (source, len(source))
    index = select(whole_index(index) < 0, index + count, index)
    if len(items) > 8 and not any(isinstance(leaf, Value) for leaf in leaves(items)):
        return zip_leaves(lambda *column: constant_table(np.array(column), "clamp")[index], *items)
    chosen = items[0]
    for k in range(1, len(items)):
        chosen = where(index >= k, items[k], chosen)
    return chosen
