"""Mitsuba's curves and hair."""

from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.mitsuba.node import Node
from hittable.formats.model_text import numbers_in, plain_text

_BINARY = b"BINARY_HAIR"
_B_SPLINE = np.array([(1, 4, 1, 0), (-3, 0, 3, 0), (3, -6, 3, 0), (-1, 3, -3, 1)]) / 6
"""From four control points to the coefficients of a cubic."""


def curve_points(node: Node) -> NDArray[np.float64]:
    """Return rows of x, y, z and a radius, in the world, with a row of NaN between lines."""
    matrix, is_hair = node.transform(), node.type == "hair"
    rows = node.element.call(_read, path := node.file(), is_hair)
    if is_hair:  # whose radius a transform does scale
        node.ignore("angle_threshold")
        rows = np.column_stack([rows, np.full(len(rows), node.number("radius", 0.025) * np.linalg.norm(matrix[:3, 2]))])
    rows[:, :3] = rows[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]
    rows = _on_b_spline(rows) if node.type == "bsplinecurve" else rows
    if not np.isfinite(rows[1:] + rows[:-1]).all(axis=1).any():
        raise node.element.error(f"{path}: no curve in it has enough points")
    return rows


def _read(path: Path, is_hair: bool) -> NDArray[np.float64]:
    with reading(path):
        contents = path.read_bytes()
    return _binary(path, contents) if is_hair and contents.startswith(_BINARY) else _text(path, contents, 4 - is_hair)


def _text(path: Path, contents: bytes, width: int) -> NDArray[np.float64]:
    """Read a point from each line. A blank one ends a curve, and so does a comment."""
    lines = [line.partition(b"#")[0] for line in plain_text(contents).split(b"\n")]
    counts = np.array([len(line.split()) for line in lines])

    def refuse(word: int, cause: str) -> NoReturn:
        raise FileError(f"{path}, line {np.searchsorted(np.cumsum(counts), word, side='right') + 1}: {cause}")

    for line in np.flatnonzero((counts != 0) & (counts != width))[:1]:
        refuse(counts[:line].sum(), f"a point has {width} numbers, not {counts[line]}")
    values = numbers_in(b" ".join(lines), refuse)
    if not np.isfinite(values).all():
        refuse(int(np.argmin(np.isfinite(values))), "a point must be finite")
    rows = np.full((len(lines), width), np.nan)
    rows[counts > 0] = values.reshape(-1, width)
    return rows


def _binary(path: Path, contents: bytes) -> NDArray[np.float64]:
    """Read a count and then that many points, with an infinity before each hair."""
    start, count = len(_BINARY) + 4, int.from_bytes(contents[len(_BINARY) :][:4], "little")
    values: Any = np.frombuffer(contents[start:], "<f4", max(len(contents) - start, 0) // 4)
    if np.count_nonzero(np.isfinite(values)) != 3 * count:
        raise FileError(f"{path}: it does not hold the {count:,} points that it states")
    values = np.repeat(np.where(np.isfinite(values), values, np.nan), np.where(np.isfinite(values), 1, 3))
    return values.reshape(-1, 3).astype(np.float64)  # type: ignore[no-any-return]


def _on_b_spline(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return points on uniform cubic B-splines, given their control points. A large file gets fewer for each."""
    if len(rows) < 4:
        return rows[:0]
    windows, pieces = np.lib.stride_tricks.sliding_window_view(rows, 4, axis=0), np.clip(2**20 // len(rows), 2, 12)
    weights = (np.arange(pieces + 1)[:, None] / pieces) ** np.arange(4) @ _B_SPLINE
    points = np.einsum("pk,wck->wpc", weights, windows)
    is_kept = np.ones(points.shape[:2], bool)
    is_kept[:-1, -1] = np.isnan(points[1:, 0, 0])  # a span's last point is the next one's first
    is_kept[np.isnan(points[:, 0, 0]), 1:] = False
    return points[is_kept]  # type: ignore[no-any-return]
