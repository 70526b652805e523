"""SHA-256 of plain values, the same in every process and on every machine."""

import dis
import hashlib
import math
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.table import Table

_CHUNK = 2**18

BITS = 36
"""Floats count to this many significant bits. That is finer than float32, but machines differ in the last of 53."""


def digest(*parts: str | bytes) -> bytes:
    encoded = [part.encode(errors="backslashreplace") if isinstance(part, str) else part for part in parts]
    return hashlib.sha256(b"".join([len(part).to_bytes(8, "little") + part for part in encoded])).digest()


def plain_digest(value: object, rounds: bool = True) -> bytes | None:
    """Digest a number, a string, None or an array of numbers. Returns None for anything else."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and rounds and abs(value) < 1e308:
        fraction, exponent = math.frexp(value)
        value = math.ldexp(round(fraction * 2**BITS), exponent - BITS)
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a default may be written 1 or 1.0
    if value is None or isinstance(value, int | float | complex | str | bytes | range):
        return digest("plain", ascii(value))
    array = value.array if isinstance(value, Table) else value
    return _array(array, rounds) if isinstance(array, np.ndarray) and array.dtype.kind in "biuf" else None


def _array(array: NDArray[Any], rounds: bool) -> bytes:
    """Digest an array by its values, whatever type holds them."""
    hashed, rows = hashlib.sha256(), np.atleast_1d(array)
    step, dropped = max(_CHUNK * len(rows) // max(rows.size, 1), 1), 53 - BITS
    for start in range(0, len(rows), step):
        chunk = np.ascontiguousarray(rows[start : start + step], "<f8")
        if rounds and array.dtype.kind == "f":  # the sign of a zero or a NaN may differ between machines too
            bits = np.where(np.isnan(chunk), np.nan, chunk + 0.0).view("<u8")
            hashed.update(((bits + (1 << dropped - 1)) >> dropped << dropped).data)
        else:
            hashed.update(chunk.data)
    return digest("array", str(array.shape), hashed.digest())


def instructions_of(code: CodeType, of: Callable[[Any], bytes]) -> Iterator[str | bytes]:
    """Yield what bytecode does, with `of` for its constants. Comments, docstrings, its file and its line are left out.

    Bytecode serves since a notebook's source is not to be had, and a file may change after it was imported.
    """
    yield str(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    for step in dis.get_instructions(code):
        yield step.opname
        is_constant = step.opcode in dis.hasconst and step.arg is not None
        yield of(code.co_consts[step.arg or 0] if is_constant else step.argval)
