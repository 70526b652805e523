"""Structures of arrays, with a field to a column, and the loops that run one item's code over all items."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hittable.compiler.codegen.dtypes import BOOL, F32, I32, U8, DType
from hittable.compiler.codegen.emitter import MUST_SKIP, Unsupported, emitter
from hittable.compiler.codegen.structures import Symbolic, staged
from hittable.compiler.codegen.values import Value, call_llvm, convert, select
from hittable.compiler.intrinsics import shuffles
from hittable.compiler.intrinsics.blocks import barrier, block_size, fetch_and_add, on_gpu, set_in_step, thread_number
from hittable.compiler.intrinsics.lanes import active_bits, count_bits, lane_numbers, shuffle, width
from hittable.compiler.intrinsics.memory import Layout, Pointer, View, load, offset, store

CAPACITY = 1024
"""The most items in a set of columns. The columns that one stage touches should fit in the second-level cache."""

STRIDE = CAPACITY + 16
"""The words from one column to the next: room for an overhanging vector, and no power of two, which caches dislike."""

_AHEAD = 128
"""How many bytes ahead appending prefetches. A store that misses the first-level cache holds up all later stores."""


@dataclass(frozen=True, eq=False)
class Span(Symbolic):
    """Consecutive items, one for each lane. With `packing`, stores pack the active lanes together from `first` on.

    `packing` has a pair for each register of a vector: how many active lanes come before it, and the order of its own.
    """

    first: Any
    packing: tuple[tuple[Any, Any], ...] = ()

    @property
    def index(self) -> Any:
        return self.first + lane_numbers(width())


@dataclass(eq=False, init=False)
class Items(View):
    """One item, or one for each lane, of a set of columns. Stores leave inactive lanes' items alone."""

    _lanes: str
    _packing: Any
    _stride: int

    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        for name in ("word", "words", "set_word", "set_words"):
            if name in (self._layout.fields or ()):
                raise Unsupported(f"a column cannot be named '{name}', which is a method of the items")

    def _part(self, kind: Layout, start: int) -> View:
        return Items(self._column(start), kind, self._lanes, self._packing, self._stride)

    def _column(self, start: int) -> Value:
        return offset(self._address, start * self._stride, 1)

    def _load(self, start: int, dtype: DType) -> Value:
        return load(self._column(start), dtype, width() if self._lanes == "all" else 1)

    def _store(self, start: int, value: Value) -> None:
        if self._lanes == "all":
            value = convert(value, value.dtype, width())
            if self._packing:
                return self._store_packed(self._column(start), value)
            # A blend, because a masked store is several times slower on some CPUs.
            value = select(emitter().mask, value, self._load(start, value.dtype))
        return store(self._column(start), value)

    def _store_packed(self, column: Value, value: Value) -> None:
        emitter().cost += MUST_SKIP
        Pointer(column).prefetch(_AHEAD)
        for k, (before, order) in enumerate(self._packing):
            register = shuffle(value, tuple(range(k * order.lanes, (k + 1) * order.lanes)))
            store(offset(column, before, 4), shuffles.permuted(register, order))

    def words(self, name: str, count: int) -> list[Value]:
        """Load `count` columns from that of the field `name` on."""
        return [self._load(self._field(name)[1] + 4 * k, F32) for k in range(count)]

    def word(self, number: Any) -> Value:
        """Load the column with a number, which need not be a constant."""
        return self._load(4 * number, I32)

    def set_word(self, number: Any, word: Value) -> None:
        self._store(4 * number, word)

    def set_words(self, name: str, words: list[Value]) -> None:
        for k, word in enumerate(words):
            self._store(self._field(name)[1] + 4 * k, word if isinstance(word, Value) else convert(word, F32))


@dataclass(frozen=True, eq=False)
class Columns(Symbolic):
    """Items of the structure `layout`, all of whose numbers have 32 bits."""

    start: Pointer
    layout: Layout
    stride: int = STRIDE

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, Span):
            return Items(offset(self.start.address, item.first, 4), self.layout, "all", item.packing, self.stride)
        return Items(offset(self.start.address, item, 4), self.layout, "one", (), self.stride)


def each(start: int, end: int, body: Callable[..., None], *arguments: Any) -> None:
    """Run `body(span, *arguments)` for the items from `start` to `end`, as many at a time as there are lanes."""
    _shared_out(start, end, width(), _within, end, body, arguments)


def any_item(start: int, end: int, test: Callable[[Span], Any]) -> bool:
    """Return whether `test(span)` holds for any of the items from `start` to `end`. It is for the CPU only."""
    found = 0
    for first in range(start, end, width()):
        found |= active_bits((Span(first).index < end) & test(Span(first)))
    return found != 0


def one_by_one(start: int, end: int, body: Callable[..., None], *arguments: Any) -> None:
    """Run `body(number, *arguments)` for the items from `start` to `end`, with no lanes."""
    _shared_out(start, end, 1, body, *arguments)


def _shared_out(start: int, end: int, step: int, body: Callable[..., None], *arguments: Any) -> None:
    barrier()
    set_in_step(False)
    for first in range(start + thread_number(), end, step * block_size()):
        body(first, *arguments)
    set_in_step(True)
    barrier()


def sift(count: Pointer, read: Callable[..., Any], keep: Callable[..., None], *arguments: Any) -> None:
    """Empty a set, and run `keep(read(first, *arguments), *arguments)` for its items, a vector at a time.

    `keep` may append to the same set: it overwrites only items that have been read. `read` must do nothing but load.
    """
    end = count[0]
    count[0] = 0
    for start in range(0, end, width() * block_size()):
        first = start + thread_number()
        item = read(first, *arguments)
        barrier()
        set_in_step(False)
        _keep(first + lane_numbers(width()) < end, keep, item, arguments)
        set_in_step(True)
    barrier()


def _keep(is_there: bool, keep: Callable[..., None], item: Any, arguments: tuple[Any, ...]) -> None:
    if is_there:
        keep(item, *arguments)


def _within(first: int, end: int, body: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    if Span(first).index < end:
        body(Span(first), *arguments)


@staged
def append(counter: Pointer) -> Span:
    """Reserve places for the active lanes after the `counter[0]` items that a set of columns holds."""
    if on_gpu():
        return Span(fetch_and_add(counter, 1))
    lanes, active = width(), active_bits(True)
    first = fetch_and_add(counter, count_bits(active))
    if emitter().has_avx512:
        name, mask = f"llvm.experimental.vector.compress.{I32.suffix(lanes)}", convert(emitter().mask, BOOL, lanes)
        return Span(first, ((0, call_llvm(name, I32, lanes, lane_numbers(lanes), mask, convert(0, I32, lanes))),))
    starts = range(0, lanes, 8)
    return Span(
        first, tuple((k and count_bits(active & (1 << k) - 1), set_bits_first(active >> k & 255)) for k in starts)
    )


@staged
def set_bits_first(byte: Any) -> Any:
    """Return eight lanes that list the bits of a byte that are set, and then the rest."""
    return convert(Pointer(shuffles.bit_orders(), U8).vector(8 * byte, 8), I32)
