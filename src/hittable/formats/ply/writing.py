"""Encoding points as binary PLY."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"f": "float", "d": "double", "B": "uchar"}


def ply_bytes(points: NDArray[Any], colors: NDArray[Any] | None, intensity: NDArray[Any] | None) -> bytes:
    """Encode points with sRGB `colors` from 0 to 1. Positions stay float32 or float64."""
    columns = dict(zip("xyz", points.T, strict=True))
    if colors is not None:
        columns |= zip(("red", "green", "blue"), np.rint(colors * 255).astype(np.uint8).T, strict=True)
    if intensity is not None:
        columns["intensity"] = intensity
    rows = np.empty(len(points), [(name, f"<{column.dtype.char}") for name, column in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    properties = "".join(f"property {_TYPES[column.dtype.char]} {name}\n" for name, column in columns.items())
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{properties}end_header\n"
    return header.encode() + rows.tobytes()
