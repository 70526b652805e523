"""Pointers, and structures that are declared once, as NumPy types, for both the host and compiled code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F32, I32, I64, U8, U32, DType, from_numpy
from hittable.compiler.codegen.emitter import MUST_SKIP, emitter
from hittable.compiler.codegen.structures import Symbolic, leaves, staged
from hittable.compiler.codegen.values import Value, any_lane, call_llvm, convert, dtype_of, emit, reinterpret, select
from hittable.compiler.intrinsics import shuffles
from hittable.compiler.intrinsics.blocks import barrier, on_gpu
from hittable.kernel import Vec3

Layout = np.dtype[Any]
VECTOR: Layout = np.dtype(("f4", 3))
MATRIX: Layout = np.dtype(("f4", (3, 3)))
SWITCH = "@SWITCH"
"""On a GPU, this stands for the function that calls a kernel by its number."""

_SLACK = 512


def layout(**fields: DTypeLike) -> Layout:
    return np.dtype(list(fields.items()), align=True)


def pointer_to(element: DType | Layout = U8) -> Layout:
    return np.dtype(np.uint64, metadata={"element": element})


def allocate(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, with slack behind them so that a vector load may overhang the end."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64 + _SLACK, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype)


def allocated(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Return a copy of `array` in memory from `allocate`."""
    copy = allocate(array.size, dtype).reshape(array.shape)
    copy[...] = array
    return copy


def address_of(array: NDArray[Any] | None) -> int:
    return 0 if array is None else int(array.ctypes.data)


def offset(address: Value, index: Any, size: int) -> Value:
    lanes = max(address.lanes, getattr(index, "lanes", 1))
    step = index if getattr(index, "dtype", None) is I32 else convert(index, I64)
    result = emit(f"getelementptr [{size} x i8], {address}, {step}", ADDRESS, lanes)
    if address.name in emitter().anchored:
        emitter().anchored.add(result.name)
    if address.lanes < lanes and step.dtype is I32:
        emitter().indexed[result.name] = address, step, size, 0
    elif lanes > getattr(index, "lanes", 1) and (known := emitter().indexed.get(address.name)):
        emitter().indexed[result.name] = *known[:3], known[3] + index * size
    return result


def readable(addresses: Value, size: int) -> Value:
    """Return each active lane's address, and for the others one at which `size` bytes can be read."""
    mask = emitter().mask
    if addresses.name not in emitter().indexed:
        return select(mask, addresses, shuffles.zeros(size))  # type: ignore[no-any-return]
    base, index, step, start = emitter().indexed[addresses.name]
    base = select(any_lane(mask), offset(base, start, 1), shuffles.zeros(size))
    return shuffles.indexed(base, select(mask, index, 0), step)


def load(address: Value, dtype: DType, lanes: int = 1) -> Value:
    """Load consecutive numbers from one address, or one number from each lane's."""
    if address.lanes == 1:
        if address.name not in emitter().anchored:
            emitter().cost += MUST_SKIP
        # A GPU loads four words at once only from a multiple of 16, so its kernels' vectors all begin at one.
        alignment = 16 if on_gpu() and lanes > 1 else min(dtype.bits // 8, 4)
        return emit(f"load {dtype.spelled(lanes)}, {address}, align {alignment}", dtype, lanes)
    lanes = address.lanes
    if not emitter().has_avx512:
        return shuffles.gathered(readable(address, 8), dtype)
    emitter().cost += lanes
    name = f"llvm.masked.gather.{dtype.suffix(lanes)}.{ADDRESS.suffix(lanes)}"
    active = convert(emitter().mask, BOOL, lanes)
    return call_llvm(name, dtype, lanes, address, convert(1, I32), active, convert(0, dtype, lanes))


def store(address: Value, value: Value) -> None:
    out = emitter()
    if value.lanes == 1 or address.name not in out.anchored:
        out.cost += MUST_SKIP
    if value.lanes > 1 and not (out.has_avx512 or on_gpu()):
        # Or LLVM folds a load, a blend and this into AVX2's masked store, which is many times slower on AMD's CPUs.
        value = emit(f"freeze {value}", value.dtype, value.lanes)
    barrier()  # threads that are in step all store the same, after all have read and before any goes on
    out.do(f"store {value}, {address}, align {min(value.dtype.bits // 8, 4)}")
    barrier()


@dataclass(frozen=True, eq=False)
class Pointer(Symbolic):
    """An array of numbers or of structures. Nothing checks an index."""

    address: Value
    element: Any = U8

    def _at(self, index: Any) -> Value:
        size = self.element.bits // 8 if isinstance(self.element, DType) else self.element.itemsize
        return offset(self.address, index, size)

    def __add__(self, index: Any) -> Pointer:
        return Pointer(self._at(index), self.element)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.element, DType):
            return load(self._at(index), self.element)
        row = Row(self._at(index), self.element)
        return row if self.element.names else row._read(self.element, 0)

    def __setitem__(self, index: Any, value: Any) -> None:
        """Store a value. One with lanes fills consecutive elements."""
        if isinstance(self.element, DType):
            store(self._at(index), convert(value, self.element))
        else:
            Row(self._at(index), self.element)._write(self.element, 0, value)

    def cast(self, element: DType | Layout) -> Pointer:
        return Pointer(self.address, element)

    def is_null(self) -> Any:
        return convert(self.address, I64) == 0

    def vector(self, index: Any, lanes: int) -> Any:
        return load(self._at(index), self.element, lanes)

    def words(self, count: int) -> list[Value]:
        return Row(self.address, np.dtype("f4"))._words(0, count)

    def prefetch(self, index: Any = 0) -> None:
        if on_gpu():
            return
        emitter().preamble["prefetch"] = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"
        emitter().do(f"call void @llvm.prefetch.p0({self._at(index)}, i32 0, i32 3, i32 1)")

    def call(self, first: Pointer | View, second: Pointer | View) -> Any:
        """Run the kernel that this points to."""
        emitter().cost += MUST_SKIP
        a, b = (x.address if isinstance(x, Pointer) else x._address for x in (first, second))
        call = f"{SWITCH}({self.address}, {a}, {b}, ptr %status)" if on_gpu() else f"{self.address.name}({a}, {b})"
        return emit(f"call i32 {call}", I32, 1)


@dataclass(eq=False, init=False)
class View(Symbolic):
    """A structure in memory: reading an attribute loads it, and assigning to one stores it.

    Its own names start with an underscore, so that they hide no field.
    """

    _address: Value
    _layout: Layout

    def __init__(self, *fields: Any) -> None:
        vars(self).update(zip(self.__dataclass_fields__, fields, strict=True))

    def __getattr__(self, name: str) -> Any:
        if name not in (self._layout.names or ()):
            raise AttributeError(name)
        return self._read(*self._field(name))

    def __setattr__(self, name: str, value: Any) -> None:
        self._write(*self._field(name), value)

    def _field(self, name: str) -> tuple[Layout, int]:
        assert self._layout.fields
        return self._layout.fields[name][:2]

    def _read(self, kind: Layout, start: int) -> Any:
        if kind.names:
            return self._part(kind, start)
        dtype, count = from_numpy(kind.base), kind.itemsize // kind.base.itemsize
        numbers = [self._load(start + k * kind.base.itemsize, dtype) for k in range(count)]
        if dtype is ADDRESS:
            return Pointer(numbers[0], dict[str, Any](kind.metadata or {})["element"])
        if kind.shape == (3, 3):
            return tuple(Vec3(*numbers[k : k + 3]) for k in (0, 3, 6))  # type: ignore[arg-type]
        return Vec3(*numbers) if kind.shape == (3,) else tuple(numbers) if kind.shape else numbers[0]  # type: ignore[arg-type]

    def _write(self, kind: Layout, start: int, value: Any) -> None:
        dtype, count = from_numpy(kind.base), kind.itemsize // kind.base.itemsize
        numbers = leaves(value)
        for k, number in enumerate(numbers * count if len(numbers) == 1 else numbers):
            self._store(start + k * kind.base.itemsize, convert(number, dtype))

    def _part(self, kind: Layout, start: int) -> View:
        raise NotImplementedError

    def _load(self, start: int, dtype: DType) -> Value:
        raise NotImplementedError

    def _store(self, start: int, value: Value) -> None:
        raise NotImplementedError


class Row(View):
    """A structure whose fields lie side by side. Each lane may have its own."""

    def _part(self, kind: Layout, start: int) -> View:
        return Row(offset(self._address, start, 1), kind)

    def _load(self, start: int, dtype: DType) -> Value:
        if self._address.lanes == 1:
            return load(offset(self._address, start, 1), dtype)
        return from_words(self._words(start // 4, dtype.bits // 32), dtype)

    def _store(self, start: int, value: Value) -> None:
        store(offset(self._address, start, 1), value)

    def fill(self, *fields: Any) -> None:
        """Store the first fields of each active lane's structure, and zeros up to the next 16 bytes."""
        numbers = [x if isinstance(x, Value) else convert(x, dtype_of(x)) for x in leaves(fields)]
        words = [convert(word, F32, self._address.lanes) for number in numbers for word in to_words(number)]
        words += [convert(0, F32, self._address.lanes)] * (-len(words) % 4)
        addresses = select(emitter().mask, self._address, local(F32, len(words)).address)
        for k in range(0, len(words), 4):
            shuffles.store_transposed(addresses, 4 * k, words[k : k + 4])

    def _words(self, first: int, count: int) -> list[Value]:
        """Load float32 words. Four at a time and transposed is several times faster than a gather for each."""
        if self._address.lanes == 1:
            return [self._load(4 * k, F32) for k in range(first, first + count)]
        safe = readable(self._address, 4 * (first + count))
        chunks = {k: shuffles.transposed(safe, 16 * k) for k in range(first // 4, (first + count + 3) // 4)}
        return [chunks[k // 4][k % 4] for k in range(first, first + count)]


def from_words(words: list[Value], dtype: DType) -> Value:
    """Return the number whose bits are in one or two float32 words."""
    if dtype.bits == 32:
        return words[0] if dtype is F32 else reinterpret(words[0], dtype)
    low, high = (convert(reinterpret(word, U32), I64) for word in words)
    joined = low | high << 32
    return convert(joined, ADDRESS) if dtype is ADDRESS else reinterpret(joined, dtype)


def to_words(number: Value) -> list[Value]:
    """Return the bits of a number as one or two float32 words."""
    if number.dtype.bits == 64:
        whole = convert(number, I64)
        return [reinterpret(convert(half, I32), F32) for half in (whole, whole >> 32)]
    return [number if number.dtype is F32 else reinterpret(convert(number, I32), F32)]


@staged
def local(element: DType | Layout, count: int = 1) -> Pointer:
    """Allocate stack memory, which is not cleared."""
    size = element.bits // 8 if isinstance(element, DType) else element.itemsize
    return Pointer(Value(emitter().allocate(size * count), ADDRESS, 1), element)


@dataclass(frozen=True, eq=False)
class Spilled(Symbolic):
    """Values with lanes, put on the stack so that a loop can take one lane's at a time."""

    places: Any

    def __getitem__(self, lane: Any) -> Any:
        return _map_places(lambda place: place[lane] if isinstance(place, Pointer) else place, self.places)


def _map_places(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [_map_places(function, part) for part in tree])
    return function(tree)


@staged
def spill(values: Any) -> Spilled:
    def put(value: Any) -> Any:
        if getattr(value, "lanes", 1) == 1:
            return value
        place = local(value.dtype, value.lanes)
        place[0] = value
        return place

    return Spilled(_map_places(put, values))
