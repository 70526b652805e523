"""Packing objects of one form on the host: their numbers in float64, and their rows for compiled code."""

from __future__ import annotations

import enum
import functools
import importlib
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F32, F64, I32, I64, DType, from_numpy
from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import Unusable, leaves, staged
from hittable.compiler.frontend.complex_numbers import Complex
from hittable.compiler.frontend.interpreter import call, read
from hittable.compiler.frontend.randomness import library_of
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import spread, width
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, allocate, layout, pointer_to
from hittable.compiler.objects.forms import (
    TRIPLE,
    ArrayPart,
    Fixed,
    Form,
    Part,
    TablePart,
    Textured,
    TuplePart,
    dtypes_of,
    from_float64,
    word_count,
)
from hittable.compiler.targets.kernels import kernel
from hittable.compiler.targets.status import Status
from hittable.errors import HittableError, InvalidValueError
from hittable.fields.attributes import MOST_INLINE, members_of
from hittable.fields.derived import derived_of
from hittable.fields.field import fields_of
from hittable.fields.kinds import UNDECLARED, Kind, Varying
from hittable.fields.plugin import Plugin
from hittable.fields.table import Table
from hittable.kernel import Vec3

_PARTS: dict[Kind, Part] = {
    Kind.FLOAT: F32,
    Kind.SCALAR: F32,
    Kind.INT: I32,
    Kind.BOOL: BOOL,
    **dict.fromkeys((Kind.POINT, Kind.VECTOR, Kind.COLOR), TRIPLE),
}
_derived_names: Callable[[type], tuple[str, ...]] = functools.lru_cache(maxsize=256)(lambda cls: tuple(derived_of(cls)))

MIN_COMPILED_ROWS = 200
"""Below this many rows, plain Python is quicker than compiling."""

_tables: weakref.WeakValueDictionary[int, Table] = weakref.WeakValueDictionary()
_CHUNK = 4096
_JOB = layout(inputs=pointer_to(F64), outputs=pointer_to(F64), count="i4")


@dataclass(eq=False)
class Batch:
    """Objects of one form. `numbers` lists each member's scalars and columns. `tables` keeps their arrays alive."""

    form: Form
    members: list[Any] = field(default_factory=list)
    numbers: list[list[Any]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @staticmethod
    def of(objects: Sequence[Any]) -> Batch:
        ((batch, _),) = batches(objects)
        return batch

    @property
    def counts(self) -> list[int]:
        return [1 if member._rows is None else member._rows for member in self.members]

    def rows(self, extra: int = 0, locate: Callable[[NDArray[Any]], int] = address_of) -> NDArray[np.float32]:
        """Pack each object as a row of 32-bit words, plus `extra` spare ones. `locate` gives a table's address."""
        counts, words = self.counts, word_count(self.form)
        places = {address_of(table.array): locate(table.array) for table in self.tables}
        table = allocate(sum(counts) * (words + extra), np.float32).reshape(sum(counts), words + extra)
        if all(member._rows is None for member in self.members):
            _fill(table, self.form, list(np.array(self.numbers, np.float64).T), places)
        else:
            for numbers, end, count in zip(self.numbers, np.cumsum(counts), counts, strict=True):
                _fill(table[end - count : end], self.form, numbers, places)
        return table

    def evaluate(self, method: str) -> NDArray[np.float64]:
        """Call a method without arguments on every object, and return a row of its numbers for each."""
        if all(member._rows is None for member in self.members):
            return np.array([_flat(getattr(member, method)()) for member in self.members], np.float64)
        results = [_for_each_row(member, method, True)[1].T for member in self.members if member._rows != 0]
        return results[0] if len(results) == 1 else np.concatenate(results)


def batches(objects: Iterable[Any]) -> list[tuple[Batch, list[int]]]:
    """Group objects by form. Returns each batch with its members' positions in `objects`."""
    found: dict[Form, tuple[Batch, list[int]]] = {}
    for position, member in enumerate(objects):
        numbers: list[Any] = []
        tables: list[Table] = []
        form = _encode(member, numbers, tables)
        batch, positions = found.get(form) or found.setdefault(form, (Batch(form), []))
        batch.members.append(member)
        batch.numbers.append(numbers)
        batch.tables += tables
        positions.append(position)
    return list(found.values())


def _encode(member: Any, numbers: list[Any], tables: list[Table], with_derived: bool = True) -> Form:
    member = member._lowered()
    cls, parts = type(member), []
    for spec in fields_of(member):
        value, part = getattr(member, spec.name), _PARTS.get(spec.kind)
        if spec.kind is Kind.KEYWORD:
            part = Fixed(None)
        elif spec.kind in UNDECLARED:
            part = _encode_any(value, numbers, tables)
        elif isinstance(value, Varying):
            part = Textured(_encode(value, numbers, tables), _PARTS[spec.kind])
        elif isinstance(value, np.ndarray):
            numbers += list(value.T) if value.ndim == 2 else [value]
        elif spec.kind is Kind.CHOICE or (spec.specialized and value == spec.default):
            part = Fixed(value)
        else:
            part = _encode_value(value, numbers, tables)
        parts.append((spec.name, part))
    for name in _derived_names(cls) if with_derived else ():
        try:
            parts.append((name, _encode_derived(member, name, numbers, tables)))
        except OverflowError as error:
            raise InvalidValueError(f"{cls.__name__}.{name}: {error}") from None
        except Exception:
            if not any(isinstance(part, Textured | Form) for _, part in parts):
                raise
            # It reads a texture, so it differs from hit to hit, and compiled code works it out there.
    return Form(cls, tuple(parts))  # type: ignore[arg-type]


def _encode_any(value: Any, numbers: list[Any], tables: list[Table]) -> Part:
    """Lay out a value that no annotation describes."""
    if isinstance(value, Plugin):
        return _encode(value, numbers, tables)
    if isinstance(value, int | float | Vec3 | Table) and not isinstance(value, enum.Enum) and _fits(value):
        return _encode_value(value, numbers, tables)
    if isinstance(value, complex):
        numbers += value.real, value.imag
        return Form(Complex, (("real", F32), ("imag", F32)))
    if (array := _as_array(value)) is not None:
        return _encode_array(array, "array" if array is value else "list", numbers, tables)
    if isinstance(value, tuple):
        return TuplePart(type(value), tuple(_encode_any(item, numbers, tables) for item in value))
    if (members := value if type(value) is dict else members_of(value)) is not None:
        return Form(type(value), tuple((name, _encode_any(item, numbers, tables)) for name, item in members.items()))
    if library := library_of(value):
        return Fixed(importlib.import_module(library))
    if value is None or isinstance(value, str | enum.Enum | range | frozenset | ModuleType) or callable(value):
        return Fixed(value)
    return Fixed(
        Unusable(f"a {type(value).__name__}, which compiled code cannot hold; keep numbers, arrays or your own objects")
    )


def _fits(value: Any) -> bool:
    return not isinstance(value, int) or abs(value) < 2**53


def _as_array(value: Any) -> NDArray[Any] | None:
    """Return an array of numbers, or a long and regular tuple of them as one. Anything else gives None."""
    if isinstance(value, tuple) and len(value) > MOST_INLINE:
        with suppress(ValueError):
            value = np.array(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf" or not value.size:
        return None
    return value if value.dtype.kind == "f" or np.abs(value).max() < 2**53 else None


def _encode_array(array: NDArray[Any], rule: str, numbers: list[Any], tables: list[Table]) -> Part:
    element: Any = F32 if array.dtype.kind == "f" else _integer_part(int(array.min()), int(array.max()))
    if (part := ArrayPart(BOOL if array.dtype.kind == "b" else element, array.shape, rule)).is_inline:
        numbers += array.ravel().tolist()
        return part
    if (table := _tables.get(id(array))) is None:
        table = _tables[id(array)] = _ArrayTable(array, element)
    tables.append(table)
    numbers.append(address_of(table.array))
    return part._replace(element=element)


class _ArrayTable(Table):
    """A read-only array as compiled code reads it. It keeps the original, whose identity stands for it."""

    __slots__ = ("_original",)

    def __init__(self, array: NDArray[Any], element: DType) -> None:
        with np.errstate(over="ignore"):
            self._original, self._array = array, array.astype(f"{'f' if element.is_float else 'i'}{element.bits // 8}")


def _encode_derived(member: Any, name: str, numbers: list[Any], tables: list[Table]) -> Part:
    if member._rows is None:
        return _encode_value(getattr(member, name), numbers, tables)
    part, columns = _for_each_row(member, name, False, tables)
    numbers += list(columns)
    return _widened(part, iter(columns))


def _widened(part: Part, columns: Iterator[NDArray[np.float64]]) -> Part:
    """Make int parts hold every row. The first row alone may give a small int, as `max(0, x)` does."""
    if isinstance(part, TuplePart):
        return TuplePart(part.cls, tuple(_widened(member, columns) for member in part.parts))
    own = [next(columns) for _ in dtypes_of(part)]
    if part is not I32 and part is not I64:
        return part
    is_whole = np.isfinite(own[0]).all() and np.all(own[0] % 1 == 0)
    return _integer_part(own[0].min(), own[0].max()) if is_whole else F32


def _encode_value(value: Any, numbers: list[Any], tables: list[Table]) -> Part:
    if isinstance(value, Vec3):
        numbers += value
        return TRIPLE if type(value) is Vec3 else TRIPLE._replace(cls=type(value))
    if isinstance(value, Table):
        tables.append(value)
        numbers += [address_of(value.array), *value.shape]
        is_image = len(value.shape) == 3 and value.shape[2] <= 4
        return TablePart(from_numpy(value.array.dtype), len(value.shape), value.shape[2] if is_image else None)
    if isinstance(value, tuple | list | np.ndarray):
        cls = type(value) if isinstance(value, tuple) else tuple
        return TuplePart(cls, tuple(_encode_value(item, numbers, tables) for item in value))
    numbers.append(value)
    return BOOL if isinstance(value, bool) else _integer_part(value, value) if isinstance(value, int) else F32


def _integer_part(low: float, high: float) -> Part:
    if max(-low, high) >= 2**53:  # numbers pass through float64
        raise OverflowError("an int must be below 2**53 in size; mask it, as with & 0xFFFFFFFF, or make it a float")
    return I32 if -(2**31) <= low <= high < 2**31 else I64


def _flat(value: Any, tables: list[Table] | None = None) -> list[Any]:
    numbers: list[Any] = []
    _encode_value(value, numbers, [] if tables is None else tables)
    return numbers


def _fill(table: NDArray[np.float32], form: Form, numbers: list[Any], places: dict[int, int]) -> None:
    word, bits = 0, table.view(np.uint32)
    for dtype, column in zip(dtypes_of(form), numbers, strict=True):
        if dtype is F32:
            with np.errstate(over="ignore"):
                table[:, word] = column
        else:
            whole = np.asarray(column).astype(np.int64)
            if dtype is ADDRESS:
                whole = np.array([places[address] for address in whole.ravel().tolist()], np.int64)
            bits[:, word] = whole & 0xFFFFFFFF
            if dtype.bits == 64:
                word += 1
                bits[:, word] = whole >> 32
        word += 1


def _for_each_row(
    member: Any, name: str, is_method: bool, tables: list[Table] | None = None
) -> tuple[Part, NDArray[np.float64]]:
    """Evaluate an attribute or method for each row. Returns its layout, and a column for each of its numbers."""

    def value(row: int) -> Any:
        found = getattr(member._row(row), name)
        return found() if is_method else found

    count, first = 1 if member._rows is None else member._rows, list[Any]()
    part = _encode_value(value(0), first, [])
    if count >= MIN_COMPILED_ROWS and ADDRESS not in dtypes_of(part):
        with suppress(HittableError):  # what runs on the host may use NumPy, or anything else
            status = Status()
            columns = _compiled_rows(member, name, is_method, len(first), status)
            if not status.faults():
                return part, columns
    return part, np.array([_flat(value(row), tables) for row in range(count)], np.float64).T


def _compiled_rows(member: Any, name: str, is_method: bool, size: int, status: Status) -> NDArray[np.float64]:
    numbers: list[Any] = []
    form = _encode(member, numbers, [], with_derived=False)
    run = kernel(form.title, _evaluate, form, name, is_method, size, real=F64)
    inputs, outputs = (allocate(k * _CHUNK, np.float64).reshape(k, _CHUNK) for k in (len(numbers), size))
    results, job = np.empty((size, member._rows)), np.array([(address_of(inputs), address_of(outputs), _CHUNK)], _JOB)
    for start in range(0, member._rows, _CHUNK):
        job["count"] = count = min(_CHUNK, member._rows - start)
        for row, column in zip(inputs, numbers, strict=True):
            row[:count] = column[start : start + count] if isinstance(column, np.ndarray) else column
        run(job, status=status)
        results[:, start : start + count] = outputs[:, :count]
    return results


def _evaluate(job: Annotated[Row, _JOB], _: Pointer, form: Form, name: str, is_method: bool, size: int) -> None:
    each(0, job.count, _evaluate_span, job, form, name, is_method, size)


@staged
def _evaluate_span(span: Span, job: Row, form: Form, name: str, is_method: bool, size: int) -> None:

    found = read(from_float64(form, lambda column: job.inputs.vector(column * _CHUNK + span.first, width())), name)
    numbers = leaves(call(found) if is_method else found)
    if len(numbers) != size:
        raise Unsupported(f"{name} does not always give {size} numbers")
    for column, result in enumerate(numbers):
        job.outputs[column * _CHUNK + span.first] = spread(result, width())
