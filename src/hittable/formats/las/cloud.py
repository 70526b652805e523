"""Converting the records of a LAS or LAZ file to a point cloud."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.fields.color import parse_color
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.las.records import Records, read_records
from hittable.formats.mesh_parts import linear_colors
from hittable.formats.point_cloud import intensity_greys, point_cloud
from hittable.geometry.shapes.sphere import Sphere
from hittable.materials.lambertian import NEUTRAL

_CLASS_COLORS = {
    2: "#a8805a",  # ground
    3: "#b4d47c",  # low vegetation
    4: "#74b04c",  # medium vegetation
    5: "#38803c",  # high vegetation
    6: "#d8603c",  # building
    7: "#d840c8",  # low noise
    9: "#4080d8",  # water
    10: "#785068",  # rail
    11: "#606068",  # road
    13: "#e8cc40",  # guard wire
    14: "#e8cc40",  # conductor
    15: "#e89830",  # transmission tower
    16: "#e89830",  # insulator
    17: "#8c90b8",  # bridge deck
    18: "#d840c8",  # high noise
}
"""Colours for the ASPRS standard's classes. Any other is neutral grey."""

_SLACK = 0.01  # of the cloud's size, by which writers' bounds may be off


def read_las(path: Path) -> Sphere:
    """Read the points, at float64 positions in the file's own coordinate system."""
    with reading_model(path) as log:
        records = read_records(path)
        columns = records.columns
        if (withheld := columns["withheld"] != 0).all():
            raise FileError(f"{path}: all its points are marked as withheld")
        if withheld.any():
            log.add(f"{np.count_nonzero(withheld):,} points that are marked as withheld are skipped")
            columns = {name: column[~withheld] for name, column in columns.items()}
        points = np.column_stack([columns[axis] for axis in "XYZ"]) * records.scales
        points += records.offsets
        if not (np.abs(points) < 1e30).all() or not records.scales.all():
            raise FileError(f"{path}: the header's scales must be finite and not 0, and its offsets finite")
        _log_doubts(records, points, log)
        return point_cloud(points, _colors(columns))


def _log_doubts(records: Records, points: NDArray[np.float64], log: ImportLog) -> None:
    if records.uncounted:
        log.add(f"{records.uncounted:,} records after the points that the header counts are skipped")
    if records.is_geographic:
        log.add("x and y are in degrees, so the cloud is out of proportion; reproject it to a map grid")
    (low, high), (least, most) = records.bounds, (points.min(axis=0), points.max(axis=0))
    slack = _SLACK * (high - low).max() + np.abs(records.scales)
    if records.bounds.any() and not ((least >= low - slack) & (most <= high + slack)).all():
        log.add("some points lie outside the header's bounds, so the file may be damaged")  # LAZ has no checksum


def _colors(columns: dict[str, NDArray[Any]]) -> NDArray[np.float32] | None:
    """Return the points' own colours, or else greys for their intensities, or else colours for their classes."""
    if "red" in columns and (levels := np.column_stack([columns[name] for name in ("red", "green", "blue")])).any():
        # The standard asks for 16 bits, but many files have 8, in either byte.
        if levels.max() <= 255:
            return linear_colors(levels.astype(np.uint8), 255)
        if not (levels & 255).any():
            return linear_colors((levels >> 8).astype(np.uint8), 255)
        return np.take(linear_colors(np.arange(65536), 65535), levels)
    if (greys := intensity_greys(columns["intensity"])) is not None:
        return greys
    if not np.isin(columns["classification"], list(_CLASS_COLORS)).any():
        return None
    palette = np.full((256, 3), NEUTRAL, np.float32)
    palette[list(_CLASS_COLORS)] = [parse_color(code) for code in _CLASS_COLORS.values()]
    return np.take(palette, columns["classification"], axis=0)
