"""SHA-256 of plain values, the same in every process and on every machine."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.table import Table

_CHUNK = 2**18


def digest(*parts: str | bytes) -> bytes:
    encoded = [part.encode(errors="backslashreplace") if isinstance(part, str) else part for part in parts]
    return hashlib.sha256(b"".join([len(part).to_bytes(8, "little") + part for part in encoded])).digest()


def plain_digest(value: object) -> bytes | None:
    """Digest a number, a string, None or an array of numbers. Returns None for anything else."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a default may be written 1 or 1.0
    if value is None or isinstance(value, int | float | complex | str | bytes | range):
        return digest("plain", ascii(value))
    array = value.array if isinstance(value, Table) else value
    return _array(array) if isinstance(array, np.ndarray) and array.dtype.kind in "biuf" else None


def _array(array: NDArray[Any]) -> bytes:
    """Digest an array by its values, whatever type holds them."""
    hashed, rows = hashlib.sha256(), np.atleast_1d(array)
    step = max(_CHUNK * len(rows) // max(rows.size, 1), 1)
    for start in range(0, len(rows), step):
        hashed.update(np.ascontiguousarray(rows[start : start + step], "<f8").data)
    return digest("array", str(array.shape), hashed.digest())
