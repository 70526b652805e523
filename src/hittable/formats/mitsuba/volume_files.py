"""Mitsuba's .vol files."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading

_HEADER = struct.Struct("<3sB5i6f")
_ENCODINGS: dict[int, np.dtype[Any]] = {1: np.dtype("<f4"), 2: np.dtype("<f2"), 3: np.dtype("u1")}


def read_vol(path: Path) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Return the values, indexed by x, y, z and channel, and the two corners of the box that the file states."""
    with reading(path), path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(b"VOL"):
            raise FileError(f"{path}: not a .vol file")
        _, version, encoding, x, y, z, channels, *box = _HEADER.unpack(header)
        if version != 3 or encoding not in _ENCODINGS:
            raise FileError(
                f"{path}: version {version} with encoding {encoding} cannot be read; only version 3, of numbers"
            )
        if min(x, y, z) < 1 or channels not in (1, 3):
            raise FileError(f"{path}: a grid cannot be {x} by {y} by {z} with {channels} channels")
        dtype, count = _ENCODINGS[encoding], math.prod((x, y, z, channels))
        if (size := path.stat().st_size - _HEADER.size) < count * dtype.itemsize:
            raise FileError(f"{path}: it is cut short, with {size:,} of its {count * dtype.itemsize:,} bytes of values")
        values = np.fromfile(file, dtype, count).reshape(z, y, x, channels).transpose(2, 1, 0, 3)
    return values / np.float32(255.0) if encoding == 3 else values, np.reshape(box, (2, 3))
