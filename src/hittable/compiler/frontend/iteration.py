"""The iterators of compiled for loops."""

from __future__ import annotations

from collections.abc import MappingView
from dataclasses import dataclass
from typing import Any

import numpy as np

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.numpy_scalars import as_plain, from_scalar
from hittable.compiler.codegen.structures import (
    OUTSIDE,
    Ragged,
    Record,
    Sites,
    SmallArray,
    Symbolic,
    describe,
    is_leaf,
    sites_of,
)
from hittable.compiler.codegen.values import Value, dtype_of, select
from hittable.compiler.intrinsics.tables import TableView
from hittable.fields.table import Table

MAX_UNROLL = 8


@dataclass(frozen=True, eq=False)
class Unrolled(Symbolic):
    """The iterator of an unrolled loop. It holds the remaining items: all of `items`, or the first `count`."""

    items: tuple[Any, ...]
    count: Any = None
    sites: Sites = OUTSIDE

    def advance(self) -> tuple[Any, Any, Unrolled]:
        """Return whether there is a next item, that item, and the advanced iterator."""
        if not self.items:
            return False, None, self
        more, left = (True, None) if self.count is None else (self.count > 0, self.count - 1)
        return more, self.items[0], Unrolled(self.items[1:], left, self.sites)


@dataclass(frozen=True, eq=False)
class Counter(Symbolic):
    """The iterator of a loop that is counted at run time. With `items`, it yields those in place of their indices."""

    position: Any
    stop: Any
    step: Any
    items: Any = None
    sites: Sites = OUTSIDE

    def advance(self) -> tuple[Any, Any, Counter]:
        more = (self.step > 0) & (self.position < self.stop) | (self.step < 0) & (self.position > self.stop)
        item = self.position if self.items is None else self.items[self.position]
        following = self.position + self.step
        if emitter().is_checked and (isinstance(self.step, Value) or abs(self.step) > 1):
            following = select((following < self.position) != (self.step < 0), self.stop, following)  # it overflowed
        return more, item, Counter(following, self.stop, self.step, self.items)


def make_range(*bounds: Any) -> range | Counter:
    if not any(isinstance(bound, Value) for bound in bounds):
        return range(*bounds)
    for bound in bounds:
        if not is_leaf(bound) or dtype_of(bound).is_float:
            raise Unsupported(f"range() needs integers, not {describe(bound)}; convert it with int()")
    start, stop, step = map(as_plain, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    if emitter().is_checked:
        check(step == 0, "has a range with a step of zero")
    return Counter(start, stop, step)


def iterator(source: Any) -> Unrolled | Counter:
    if isinstance(source, Counter):
        return Counter(source.position, source.stop, source.step, source.items)
    if isinstance(source, Unrolled):
        return source
    if isinstance(source, range) and len(source) > (1 if _may_suspend() else MAX_UNROLL):
        return Counter(source.start, source.stop, source.step)
    if isinstance(source, TableView):
        return Counter(0, source.shape[0], 1, source)
    return unrolled(source)


def _may_suspend() -> bool:
    """Whether this code may suspend a coroutine. Each copy of a loop that does would wait apart from the others."""
    out = emitter()
    return out.is_checked and any(getattr(type(x), "suspends", False) for x in out.frames[-1].variables.values())


def unrolled(source: Any) -> Unrolled:
    if isinstance(source, Ragged):
        return Unrolled(source.items, source.count, source.sites)
    return source if isinstance(source, Unrolled) else Unrolled(items_of(source), None, sites_of(source))


def items_of(source: Any) -> tuple[Any, ...]:
    """Return the items of an iterable whose length is a compile-time constant."""
    if isinstance(source, (tuple, list, range, str, dict, MappingView, Table)):
        return tuple(source)  # type: ignore[arg-type]
    if isinstance(source, np.ndarray):
        return tuple(map(from_scalar, source) if source.ndim == 1 else source)
    if isinstance(source, Unrolled) and source.count is None:
        return source.items
    if isinstance(source, Counter) and not any(
        isinstance(x, Value) for x in (source.position, source.stop, source.step)
    ):
        positions = range(source.position, source.stop, source.step)
        return tuple(k if source.items is None else source.items[k] for k in positions)
    if isinstance(source, SmallArray):
        return source.rows()
    if isinstance(source, Record) and hasattr(source.cls, "__iter__"):
        return items_of(emitter().frames[-1].call_method(source, "__iter__"))
    if isinstance(source, TableView):
        if isinstance(source.shape[0], Value):
            raise Unsupported("a table's length is not a constant; index it, or use a plain for loop")
        return items_of(iterator(source))
    if isinstance(source, Counter | Unrolled | Ragged):
        raise Unsupported(
            "this needs a sequence whose length is a constant, which a field is not; "
            "use a plain for loop, or make the list in __init__"
        )
    advice = "; give its class an __iter__" if isinstance(source, Record) else ""
    raise Unsupported(f"cannot iterate over {describe(source)}{advice}")
