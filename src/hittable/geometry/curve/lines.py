"""A curve's lines as arrays: joining what users give, and subdividing them along a spline."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers
from hittable.fields.table import Table
from hittable.fields.wording import brief
from hittable.geometry.curve.segments import ALONG, RADIUS

Floats = NDArray[Any]
_SHARPEST_TURN = math.radians(6.0)
_ROOM = 2**20
"""Subdividing stops at this many segments, or at a quarter more than there were."""


class PerPoint(Table):
    """A row for each of a curve's points, and one of NaN between lines. float32 and float64 are kept."""

    __slots__ = ()

    def __init__(self, values: Floats) -> None:
        self._array = np.array(values, np.float32 if values.dtype == np.float32 else np.float64, order="C")
        self._array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return PerPoint, (self._array,)


def joined_lines(points: Any) -> tuple[Floats, NDArray[np.intp]]:
    """Return the points of one line or several as an array of shape (n, 3), and how many each line has."""
    expected = "an array of shape (n, 3) or (lines, n, 3), or a list of lines"
    if isinstance(points, list | tuple) and len(points) and np.ndim(points[0]) == 2:
        lines = [numbers(line, expected) for line in points]
        if all(line.shape[1:] == (3,) for line in lines):
            return np.concatenate(lines), np.array([len(line) for line in lines])
    elif (array := numbers(points, expected)).ndim in (2, 3) and array.shape[-1] == 3:
        return array.reshape(-1, 3), np.full(len(array) if array.ndim == 3 else 1, array.shape[-2])
    raise InvalidValueError(f"must be {expected}, not {brief(points)}")


def for_each_point(values: Any, counts: NDArray[np.intp], tail: tuple[int, ...]) -> Floats:
    """Spread values of shape `tail` over all points. They are given for each point, each line, or along every line."""
    is_listed = isinstance(values, list | tuple) and len(values) == len(counts) and np.ndim(values[0]) > len(tail)
    if is_listed and [len(line) for line in values] == counts.tolist():
        values = np.concatenate(values)
    array, total = numbers(values, "numbers"), int(counts.sum())
    is_regular = len(set(counts.tolist())) == 1
    if array.shape in ((total, *tail), tail):
        return np.broadcast_to(array, (total, *tail))
    if array.shape == (len(counts), *tail):
        return np.repeat(array, counts, axis=0)
    if is_regular and array.shape in [
        (*lines, *own, *tail) for lines in ((len(counts),), ()) for own in ((counts[0],), (1,))
    ]:
        return np.broadcast_to(array, (len(counts), counts[0], *tail)).reshape(total, *tail)
    raise InvalidValueError(
        f"must be one value, or one for each of the {total:,} points or {len(counts):,} lines, not {brief(array)}"
    )


def separated(values: Floats, counts: NDArray[np.intp]) -> PerPoint:
    """Put a row of NaN between the lines."""
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    return PerPoint(np.insert(values, np.cumsum(counts[:-1]), np.nan, axis=0) if len(counts) > 1 else values)


def point_table(rows: Floats, is_smooth: bool) -> tuple[Floats, NDArray[np.intp]]:
    """Return the table of `Segments` and each segment's first row, from rows in its layout with NaN between lines."""
    is_valid = ~np.isnan(rows.sum(axis=1))
    is_kept = is_valid.copy()
    is_kept[1:] &= ~(is_valid[:-1] & (rows[1:, :RADIUS] == rows[:-1, :RADIUS]).all(axis=1))
    rows, lines = rows[is_kept], np.cumsum(~is_valid)[is_kept]
    table, firsts = _padded(rows, np.unique(lines, return_counts=True)[1])
    if is_smooth and len(firsts) and (pieces := _pieces(table, firsts)).max() > 1:
        table, firsts = _padded(*_subdivided(table, firsts, pieces))
    lengths = np.linalg.norm(table[firsts + 1, :RADIUS] - table[firsts, :RADIUS], axis=1).astype(np.float64)
    ends, starts = np.cumsum(lengths), _line_starts(firsts)
    sizes = np.diff(starts, append=len(firsts))
    totals = np.add.reduceat(lengths, starts) if len(firsts) else lengths
    table[firsts + 1, ALONG] = (ends - np.repeat((ends - lengths)[starts], sizes)) / np.repeat(totals + 1e-300, sizes)
    return table, firsts


def _line_starts(firsts: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(firsts, prepend=-2) > 1)


def _padded(rows: Floats, counts: NDArray[np.intp]) -> tuple[Floats, NDArray[np.intp]]:
    """Add a row before and after each line: its neighbour if it is a loop, and else one with a negative radius."""
    places = np.arange(len(rows)) + np.repeat(2 * np.arange(len(counts)) + 1, counts)
    table = np.zeros((len(rows) + 2 * len(counts) + 1, rows.shape[1]), np.float32)
    table[:, RADIUS], table[places] = -1.0, rows
    first, last = places[np.cumsum(counts) - counts], places[np.cumsum(counts) - 1]
    gaps = np.abs(table[first, :RADIUS] - table[last, :RADIUS]).max(axis=1, initial=0.0)
    is_loop = (counts > 3) & (gaps <= 1e-4 * table[first, RADIUS])
    table[last[is_loop], :RADIUS] = table[first[is_loop], :RADIUS]
    table[first[is_loop] - 1], table[last[is_loop] + 1] = table[last[is_loop] - 1], table[first[is_loop] + 1]
    return table, np.delete(places, np.cumsum(counts) - 1)


def _tangents(table: Floats) -> tuple[Floats, Floats]:
    """Return the step from each row to the next, and at each row a tangent that is at most 1 long.

    It is that of the parabola through the row and its neighbours, by chord length, so uneven steps cause no loops.
    """
    steps = np.diff(table[:, :RADIUS], axis=0, append=np.float32(0.0))
    is_real = (table[:, RADIUS] >= 0.0) & (np.roll(table[:, RADIUS], -1) >= 0.0)
    lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps))[:, None] * is_real[:, None]
    directions = steps * (is_real[:, None] / np.maximum(lengths, np.float32(1e-30)))
    behind, previous = np.roll(lengths, 1, axis=0), np.roll(directions, 1, axis=0)
    share = np.where(behind * lengths > 0.0, behind / np.maximum(behind + lengths, np.float32(1e-30)), lengths > 0.0)
    return directions, previous + share * (directions - previous)


def _pieces(table: Floats, firsts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return how many pieces each segment needs, to turn but little from one to the next."""
    directions, tangents = _tangents(table)
    leaving, arriving = tangents - directions, np.roll(tangents, -1, axis=0) - directions
    turns = 2.0 * np.sqrt(np.maximum(*[np.einsum("ij,ij->i", x, x) for x in (leaving, arriving)]))[firsts]
    room, extra = max(_ROOM - len(firsts), len(firsts) // 4), turns / _SHARPEST_TURN
    pieces: NDArray[np.intp] = 1 + (extra * min(room / max(float(extra.sum()), 1.0), 1.0)).astype(np.intp)
    return pieces


def _subdivided(table: Floats, firsts: NDArray[np.intp], pieces: NDArray[np.intp]) -> tuple[Floats, NDArray[np.intp]]:
    """Return points on a cubic Hermite spline through the lines, and how many each line has."""
    starts, tangents = _line_starts(firsts), _tangents(table)[1]
    counts = pieces.copy()
    counts[np.append(starts[1:], len(firsts)) - 1] += 1  # a line's last point
    rows = np.repeat(firsts, counts)
    s = ((np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)) / np.repeat(pieces, counts))[:, None]
    s, start, end = s.astype(np.float32), table[rows], table[rows + 1]
    points, step = (1.0 - s) * start + s * end, end[:, :RADIUS] - start[:, :RADIUS]
    size = np.linalg.norm(step, axis=1, keepdims=True)
    points[:, :RADIUS] += (
        s * (1.0 - s) * ((1.0 - s) * (size * tangents[rows] - step) - s * (size * tangents[rows + 1] - step))
    )
    return points, np.add.reduceat(counts, starts)
