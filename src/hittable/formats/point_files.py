"""Saving a point cloud."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.fields.color import parse_color
from hittable.fields.convert import numbers, require
from hittable.fields.wording import brief
from hittable.formats.las.writing import las_bytes
from hittable.formats.ply.writing import ply_bytes
from hittable.images.atomic import checked_path, replacing
from hittable.images.tone import srgb_curve

_SUFFIXES = (".ply", ".las", ".laz")
_BRIGHTEST = 65535
_ROUNDING = 1 + 1e-6  # a cosine in float32 may be just above 1


def save_points(
    path: str | os.PathLike[str],
    points: ArrayLike,
    colors: ArrayLike | None = None,
    intensity: ArrayLike | None = None,
) -> None:
    """Save a point cloud as .ply, or with the extra `lidar` as .las or .laz. A failure leaves an earlier file whole.

    points: positions, of shape (..., 3). Those with NaN, which is what a miss has, are left out.
    colors: one colour, or one for each point: linear RGB, which is clipped to 1, or sRGB as uint8 or uint16.
    intensity: one number, or one for each point. LAS takes floats from 0 to 1, or integers up to 65,535.

    A PLY file has exact positions, 8-bit colours and float32 intensities. A LAS file has 16-bit colours, and positions
    to the finest power of ten that fits, which is a micrometre for a cloud 4 km wide. It is of version 1.2, and names
    no coordinate system.
    """
    file = checked_path("save_points", path)
    if file.suffix.lower() not in _SUFFIXES:
        raise FileError(f"{file}: cannot write: the name must end in one of {', '.join(_SUFFIXES)}")
    is_ply = file.suffix.lower() == ".ply"
    positions, kept = _positions(points)
    levels = None if colors is None else _srgb(colors, kept)
    strengths = None if intensity is None else _intensities(intensity, kept, is_ply)
    contents = ply_bytes(positions, levels, strengths) if is_ply else las_bytes(file, positions, levels, strengths)
    with replacing(file) as draft:
        draft.write_bytes(contents)


def _positions(points: ArrayLike) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the (N, 3) positions that have no NaN, and which they are, in the shape that they were given in."""
    expected = "an array of shape (..., 3)"
    with _about("points"):
        given = numbers(points, expected)
        if given.shape[-1:] != (3,):
            raise InvalidValueError(f"must be {expected}, not {brief(given)}")
        rows = given.reshape(-1, 3).astype(np.float32 if given.dtype == np.float32 else np.float64, copy=False)
        require(~np.isinf(rows), rows, "finite or NaN")
    kept = ~np.isnan(rows).any(axis=1)
    return rows[kept], kept.reshape(given.shape[:-1])


def _srgb(colors: Any, kept: NDArray[np.bool_]) -> NDArray[Any]:
    """Return (N, 3) sRGB values from 0 to 1."""
    with _about("colors"):
        given = numbers(parse_color(colors) if isinstance(colors, str) else colors, "a colour or an array of them")
        rows = _for_each_point(given, kept, (3,))
        if rows.dtype in (np.uint8, np.uint16):
            return np.asarray(rows[kept.ravel()] / np.iinfo(rows.dtype).max)
        require(np.isfinite(rows) | ~kept.reshape(-1, 1), rows, "finite")
        rows = rows[kept.ravel()]
        if (rows > 1).any() and (rows == np.rint(rows)).all():
            raise InvalidValueError("must be linear, from 0 to 1; for sRGB levels, give an array of uint8 or uint16")
    values: NDArray[Any] = srgb_curve(rows.clip(0, 1).astype(np.float64))
    return values


def _intensities(intensity: ArrayLike, kept: NDArray[np.bool_], is_ply: bool) -> NDArray[Any]:
    """Return the intensities as the format stores them: float32 for PLY, and uint16 for LAS."""
    with _about("intensity"):
        rows, unused = _for_each_point(numbers(intensity, "numbers"), kept, ()), ~kept.ravel()
        if is_ply:
            require((np.abs(rows.astype(np.float64)) < 1e38) | unused, rows, "finite")
            return rows[~unused].astype(np.float32)
        highest = _BRIGHTEST if rows.dtype.kind in "iu" else 1
        expected = f"floats from 0 to 1, or integers from 0 to {_BRIGHTEST:,}, in a LAS file"
        require((rows >= 0) & (rows <= highest * _ROUNDING) | unused, rows, expected)
    return np.rint(rows[~unused].astype(np.float64) * (_BRIGHTEST / highest)).astype(np.uint16)


def _for_each_point(given: NDArray[Any], kept: NDArray[np.bool_], item: tuple[int, ...]) -> NDArray[Any]:
    """Return a row of the shape `item` for each point, from a single one or from an array of them."""
    if given.shape in ((), item):
        return np.broadcast_to(given, (kept.size, *item))
    if given.shape not in (kept.shape + item, (kept.size, *item)):
        raise InvalidValueError(f"must be a single one, or have the shape {kept.shape + item}, not {given.shape}")
    return given.reshape(kept.size, *item)


@contextmanager
def _about(argument: str) -> Iterator[None]:
    try:
        yield
    except InvalidValueError as error:
        raise InvalidValueError(f"save_points: {argument} {error}") from None
