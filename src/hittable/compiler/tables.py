"""Indexing with run-time numbers. An index is clamped, so users' code cannot read outside an array."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.dtypes import ADDRESS, F32, I32, I64
from hittable.compiler.emitter import Unsupported, emitter
from hittable.compiler.lanes import where
from hittable.compiler.memory import Pointer
from hittable.compiler.structures import Symbolic, describe, is_leaf, leaves
from hittable.compiler.values import Value, convert, dtype_of, select
from hittable.kernel.vec3 import Vec3


@dataclass(frozen=True, eq=False)
class TableView(Symbolic):
    """A C-contiguous array. A negative index counts from the end if `rule` is "python", else it is 0."""

    data: Pointer
    shape: tuple[Any, ...]
    rule: str = "clamp"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > self.ndim:
            raise Unsupported(f"{len(indices)} indices for a table of {self.ndim} dimensions")
        position: Any = 0
        for k, size in zip(indices, self.shape, strict=False):
            k = _whole(k)
            k = select(k < 0, k + size, k) if self.rule == "python" else k
            position = position * size + convert(select(k < 0, 0, select(k < size, k, size - 1)), I32)
        if rest := self.shape[len(indices) :]:
            return TableView(self.data + position * math.prod(rest), rest, self.rule)
        item = self.data[position]
        return convert(item, emitter().real if item.dtype.is_float else I64 if item.dtype is I64 else I32)


def _whole(index: Any) -> Any:
    if not is_leaf(index) or dtype_of(index).is_float:
        raise Unsupported(f"an index must be an int, not {describe(index)}")
    return index


def constant_table(array: NDArray[Any], rule: str = "python") -> TableView:
    """Copy an array that a method reaches by name into the module."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise Unsupported("only a non-empty array of numbers can be indexed while rendering")
    fits = np.abs(array.astype(float)).max() < 2**31
    dtype, stored = (F32, "<f4") if array.dtype.kind == "f" else (I32, "<i4") if fits else (I64, "<i8")
    data = array.astype(stored).tobytes()
    name, text = f"@table.{hashlib.sha256(data).hexdigest()[:16]}", data.hex("\\")
    emitter().preamble[name] = f'{name} = internal constant [{len(data)} x i8] c"\\{text}", align 8'
    return TableView(Pointer(Value(name, ADDRESS, 1), dtype), array.shape, rule)


def pick(items: tuple[Any, ...] | list[Any], index: Any) -> Any:
    """`items[index]` for an index that is not a constant."""
    index = _whole(index)
    if len(items) > 8 and not any(isinstance(leaf, Value) for leaf in leaves(items)):
        found = constant_table(np.array(items))[index]
        if isinstance(items[0], tuple | list) and found.ndim == 1:
            numbers = [found[k] for k in range(len(items[0]))]
            return Vec3(*numbers) if isinstance(items[0], Vec3) else tuple(numbers)
        return found
    index, chosen = select(index < 0, index + len(items), index), items[0]
    for k in range(1, len(items)):
        chosen = where(index >= k, items[k], chosen)
    return chosen
