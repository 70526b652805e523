"""The rows after a PLY file's header, as a column for each property."""

from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.import_log import ImportLog
from hittable.formats.model_text import blanks_as_spaces, numbers_in, plain_text
from hittable.formats.ply.header import Element, Header

Indices = NDArray[np.int64]


@dataclass
class Rows:
    path: Path
    element: Element
    scalars: dict[str, NDArray[Any]] = field(default_factory=dict)
    lists: dict[str, tuple[Indices, NDArray[Any]]] = field(default_factory=dict)  # sizes, and all values in turn
    lines: Indices | None = None

    def columns(self, *spellings: str) -> NDArray[Any] | None:
        """Stack the properties of the first spelling, such as "x y z", whose names are all present."""
        for names in map(str.split, spellings):
            if all(name in self.scalars for name in names):
                first, *others = columns = [self.scalars[name] for name in names]
                are_neighbours = first.base is not None and all(
                    (other.dtype, other.strides) == (first.dtype, first.strides)
                    and other.ctypes.data == first.ctypes.data + k * first.itemsize
                    for k, other in enumerate(others, 1)
                )
                return _runs(first, len(names)) if are_neighbours else np.column_stack(columns)
        return None

    def refuse(self, row: int, cause: str) -> NoReturn:
        line = "" if self.lines is None else f", line {self.lines[row]}"
        raise FileError(f"{self.path}{line}: {self.element.name[:40]!r} {row}: {cause}")


class _Body:
    """The data after the header: a binary file's bytes, or an ASCII one's numbers. Positions count those."""

    def __init__(self, data: memoryview | NDArray[np.float64]) -> None:
        self._data, self.length = data, len(data)

    def width(self, dtype: np.dtype[Any]) -> int:
        return 1 if isinstance(self._data, np.ndarray) else dtype.itemsize

    def values(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return a view whose item k is the value that starts at position k."""
        if isinstance(self._data, np.ndarray):
            return self._data
        return np.ndarray((max(self.length - dtype.itemsize + 1, 0),), dtype, self._data, strides=(1,))


def read_rows(path: Path, header: Header, contents: bytes, log: ImportLog) -> list[Rows]:
    """Read the rows of each element that has any."""
    tables = [Rows(path, element) for element in header.elements if element.rows and element.properties]
    if header.format == "ascii":
        return _read_text(path, tables, plain_text(b"  " + contents[header.size :]), header.lines + 1, log)
    end = header.size + _read_stream(_Body(memoryview(contents)[header.size :]), tables)
    if contents[end:].strip(b" \t\r\n\0"):
        log.add(f"the {len(contents) - end:,} bytes after the rows that the header declares are skipped")
    return tables


def _read_text(path: Path, tables: list[Rows], text: bytes, first_line: int, log: ImportLog) -> list[Rows]:
    text = text.rstrip(b"\0\x1a") + b"\n"
    blank = np.frombuffer(blanks_as_spaces(text), np.uint8) == ord(" ")
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    words_before = np.searchsorted(np.flatnonzero(blank[:-1] & ~blank[1:]), line_ends)
    used = np.flatnonzero(np.diff(words_before, prepend=0))
    lines, ends = first_line + used, words_before[used]
    starts = np.concatenate([[0], ends[:-1]])

    def refuse(word: int, cause: str) -> NoReturn:
        raise FileError(f"{path}, line {lines[np.searchsorted(ends, word, side='right')]}: {cause}")

    source = _Body(numbers_in(text, refuse))
    if len(lines) != sum(rows.element.rows for rows in tables):
        with suppress(FileError):  # rows may be wrapped or share lines, but then the numbers must come out even
            if _read_stream(source, tables) == source.length:
                return tables
    first = 0
    for rows in tables:
        own = slice(first, first + rows.element.rows)
        if own.stop > len(lines):
            _refuse_short(rows)
        rows.lines, first = lines[own], own.stop
        longer = np.flatnonzero(_gather(source, rows, starts[own], ends[own]) < ends[own])
        if len(longer):
            log.add("numbers beyond those that the header declares are skipped", f"line {rows.lines[longer[0]]}")
    if first < len(lines):
        log.add("the rows beyond those that the header declares are skipped", f"line {lines[first]}")
    return tables


def _read_stream(source: _Body, tables: list[Rows]) -> int:
    """Read every table's rows in turn, ignoring lines. Returns the position after the last row."""
    position = 0
    for rows in tables:
        least = sum(source.width(count or dtype) for _, dtype, count in rows.element.properties)
        if position + least * rows.element.rows > source.length:
            _refuse_short(rows)
        end = _view_equal_rows(source, rows, position)
        if end is None:
            bounds = _row_bounds(source, rows, position, rows.element.rows)
            _gather(source, rows, bounds[:-1], bounds[1:])
            end = int(bounds[-1])
        position = end
    return position


def _view_equal_rows(source: _Body, rows: Rows, position: int) -> int | None:
    """Read the columns in place and return their end, unless the rows' lists differ in length."""
    stride = int(_row_bounds(source, rows, position, 1)[1]) - position
    end = position + stride * rows.element.rows
    if end > source.length:
        return None
    for name, dtype, count_dtype in rows.element.properties:
        width, values = source.width(dtype), source.values(dtype)
        if count_dtype is None:
            rows.scalars[name] = values[position:end:stride]
            position += width
            continue
        sizes = source.values(count_dtype)[position:end:stride]
        size = int(sizes[0])
        if (sizes != size).any():
            return None
        position += source.width(count_dtype)
        table = _runs(values[position:end:stride], size) if size else values[:0]
        rows.lists[name] = np.broadcast_to(np.int64(size), len(sizes)), table.ravel()
        position += size * width
    return end


def _runs(firsts: NDArray[Any], size: int) -> NDArray[Any]:
    """Copy the `size` values in memory from each of `firsts` on. Copying them as one item is much quicker."""
    table = as_strided(firsts, (len(firsts), size), (firsts.strides[0], firsts.itemsize))
    return table.view(f"V{size * firsts.itemsize}").copy().view(firsts.dtype)


def _row_bounds(source: _Body, rows: Rows, position: int, count: int) -> Indices:
    """Find where each row starts, and the last ends. Each depends on the one before, so this is the one slow loop."""
    steps, fixed = [], 0
    for _, dtype, count_dtype in rows.element.properties:
        if count_dtype is None:
            fixed += source.width(dtype)
        else:
            steps.append((fixed, source.values(count_dtype).item, source.width(count_dtype), source.width(dtype)))
            fixed = 0
    bounds, length = array("q", [position]), source.length
    try:
        for row in range(count):
            for before, size_at, count_width, width in steps:
                size = size_at(position + before)
                if not 0 <= size <= length or size % 1:
                    rows.refuse(row, f"a list cannot have {size:g} entries")
                position += before + count_width + int(size) * width
            position += fixed
            bounds.append(position)
    except IndexError:
        _refuse_short(rows)
    if position > length:
        _refuse_short(rows)
    return np.frombuffer(bounds, np.int64)


def _gather(source: _Body, rows: Rows, positions: Indices, ends: Indices) -> Indices:
    """Read rows that start anywhere, and return where they end."""

    def require(valid: NDArray[np.bool_], name: str) -> None:
        if not valid.all():
            rows.refuse(int(np.argmin(valid)), f"the row does not hold the {name[:40]!r} that the header declares")

    for name, dtype, count_dtype in rows.element.properties:
        require(positions < ends, name)
        first = source.values(count_dtype or dtype)[positions]
        positions = positions + source.width(count_dtype or dtype)
        if count_dtype is None:
            rows.scalars[name] = first
            continue
        width, sizes = source.width(dtype), first.astype(np.int64)
        require((sizes == first) & (sizes >= 0) & (sizes <= (ends - positions) // width), name)
        offsets = np.repeat(positions - (np.cumsum(sizes) - sizes) * width, sizes)
        rows.lists[name] = sizes, source.values(dtype)[offsets + np.arange(len(offsets)) * width]
        positions = positions + sizes * width
    return positions


def _refuse_short(rows: Rows) -> NoReturn:
    promise = f"{rows.element.rows:,} rows of {rows.element.name[:40]!r}"
    raise FileError(f"{rows.path}: the header promises {promise}, more than the file holds")
