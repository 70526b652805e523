"""What a for loop can run over."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hittable.compiler.emitter import Unsupported
from hittable.compiler.structures import Symbolic, describe
from hittable.compiler.values import Value, dtype_of, select

LONGEST_UNROLLED = 8


@dataclass(frozen=True, eq=False)
class Unrolled(Symbolic):
    """The items still to come in a loop that is written out once for each."""

    items: tuple[Any, ...]

    def advance(self) -> tuple[Any, Any, Unrolled]:
        """Whether there is an item, the item, and what remains."""
        return bool(self.items), self.items[0] if self.items else None, Unrolled(self.items[1:])


@dataclass(frozen=True, eq=False)
class Counter(Symbolic):
    """A range that is counted at run time. With `items`, it yields those in place of their indices."""

    position: Any
    stop: Any
    step: Any
    items: Any = None

    def advance(self) -> tuple[Any, Any, Counter]:
        more = select(self.step > 0, self.position < self.stop, self.position > self.stop)
        item = self.position if self.items is None else self.items[self.position]
        return more, item, Counter(self.position + self.step, self.stop, self.step, self.items)


def make_range(*bounds: Any) -> range | Counter:
    if not any(isinstance(bound, Value) for bound in bounds):
        return range(*bounds)
    if any(dtype_of(bound).is_float for bound in bounds):
        raise Unsupported("range() needs integers, not floats")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return Counter(start, stop, step)


def iterator(source: Any) -> Unrolled | Counter:
    if isinstance(source, Unrolled | Counter):
        return source
    if isinstance(source, range) and len(source) > LONGEST_UNROLLED:
        return Counter(source.start, source.stop, source.step)
    if isinstance(source, Symbolic) and hasattr(source, "shape"):
        return Counter(0, source.shape[0], 1, source)
    return Unrolled(items_of(source))


def items_of(source: Any) -> tuple[Any, ...]:
    """The items of something whose length is a constant."""
    if isinstance(source, Unrolled):
        return source.items
    if isinstance(source, Counter) and not any(
        isinstance(x, Value) for x in (source.position, source.stop, source.step)
    ):
        return tuple(range(source.position, source.stop, source.step))
    if isinstance(source, np.ndarray):
        return tuple(source.tolist())
    if isinstance(source, tuple | list | range | str | dict):
        return tuple(source)
    if isinstance(source, Symbolic):
        raise Unsupported("this needs a sequence whose length is a constant; use a plain for loop")
    raise Unsupported(f"cannot iterate over {describe(source)}")
