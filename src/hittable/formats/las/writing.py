"""Encoding points as LAS 1.2, which every reader takes."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.files import require_extra

_LARGEST = 2e9  # of the whole numbers that coordinates are stored as, with room for rounding the offset


def las_bytes(
    path: Path, points: NDArray[Any], colors: NDArray[Any] | None, intensity: NDArray[np.uint16] | None
) -> memoryview:
    """Encode points with sRGB `colors` from 0 to 1, compressed if `path` ends in .laz."""
    is_compressed = path.suffix.lower() == ".laz"
    require_extra(path, "lidar", "laspy", *["lazrs"] * is_compressed)
    import laspy

    header = laspy.LasHeader(version="1.2", point_format=0 if colors is None else 2)
    header.generating_software = "hittable"
    header.scales, header.offsets = _grid(points.astype(np.float64, copy=False))
    data = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(points), header=header))
    data.X, data.Y, data.Z = np.rint((points - header.offsets) / header.scales).astype(np.int32).T
    data.return_number = data.number_of_returns = np.ones(len(points), np.uint8)
    if colors is not None:
        levels = np.rint(colors * 65535)
        if levels.max(initial=0) <= 255:  # readers would take these for 8 bits
            levels = np.rint(colors * 255) * 257
        data.red, data.green, data.blue = levels.astype(np.uint16).T
    if intensity is not None:
        data.intensity = intensity
    file = io.BytesIO()
    # The parallel compressor's threads would not survive a fork.
    data.write(file, do_compress=is_compressed, laz_backend=laspy.LazBackend.Lazrs if is_compressed else None)
    return file.getbuffer()


def _grid(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Choose the finest power of ten that spans the points as the scale, and a round number amid them as the offset."""
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.zeros(3))
    middle = low / 2 + high / 2
    finest = max((high - middle).max() / _LARGEST, np.spacing(np.abs(middle).max() or (high - middle).max() or 1.0))
    exponent = math.ceil(math.log10(finest))
    return np.full(3, float(f"1e{exponent}")), np.array([round(value, -exponent - 8) for value in middle.tolist()])
