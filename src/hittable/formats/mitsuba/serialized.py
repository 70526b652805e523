"""Mitsuba's own mesh files: one compressed stream for each mesh, and then a list of where they start."""

import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.files import reading
from hittable.geometry.mesh.mesh import Mesh

_MAGIC = 0x041C
_NORMALS, _UVS, _COLORS, _FLAT, _DOUBLE = 0x1, 0x2, 0x8, 0x10, 0x2000
_MAX_COMPRESSION = 1032  # that deflate can reach
_LONGEST_NAME = 65536
_CHUNK = 1 << 16


def read_serialized(path: Path, index: int) -> tuple[Mesh, bool]:
    """Read one of the file's meshes. Also returns whether it asks for face normals."""
    try:
        with reading(path), path.open("rb") as file:
            size = file.seek(0, 2)
            start = _start_of(file, size, index)
            return _mesh(file, _version(file, start), size - start)
    except (InvalidValueError, zlib.error, EOFError) as error:
        raise FileError(f"{path}, mesh {index}: {error}") from None


def _version(file: BinaryIO, start: int) -> int:
    file.seek(start)
    magic, version = struct.unpack("<HH", file.read(4).ljust(4, b"\0"))
    if magic != _MAGIC:
        raise InvalidValueError("it is not a serialized mesh")
    if version not in (3, 4):
        raise InvalidValueError(f"versions 3 and 4 of the format can be read, not {version}")
    return int(version)


def _start_of(file: BinaryIO, size: int, index: int) -> int:
    width = 4 if _version(file, 0) == 3 else 8
    if index == 0:  # files of one mesh may lack the list
        return 0
    file.seek(size - 4)
    count = int.from_bytes(file.read(4), "little")
    if 4 + count * width > size:
        raise InvalidValueError("the list of meshes at the end of the file is damaged")
    if not 0 <= index < count:
        raise InvalidValueError(f"shape_index is out of range: the file has {count:,} meshes, counted from 0")
    file.seek(size - 4 - (count - index) * width)
    return min(int.from_bytes(file.read(width), "little"), size)


class _Stream:
    """A zlib stream that inflates no more than is asked for, so that memory follows what the file really holds."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def read(self, count: int) -> bytearray:
        data = bytearray()
        while len(data) < count:
            data += (more := self._inflate(count - len(data)))
            if not more:
                raise EOFError("the file is cut short")
        return data

    def array(self, dtype: str, rows: int, width: int) -> NDArray[Any]:
        return np.frombuffer(self.read(rows * width * np.dtype(dtype).itemsize), dtype).reshape(rows, width)

    def finish(self) -> None:
        """Reads on to the checksum."""
        if not self._inflate(1) and not self._inflater.eof:
            raise EOFError("the file is cut short")

    def _inflate(self, most: int) -> bytes:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_CHUNK)
            if (data := self._inflater.decompress(packed, most)) or not packed:
                return data
        return b""


def _mesh(file: BinaryIO, version: int, room: int) -> tuple[Mesh, bool]:
    stream = _Stream(file)
    (flags,) = struct.unpack("<I", stream.read(4))
    if version == 4 and all(stream.read(1) != b"\0" for _ in range(_LONGEST_NAME)):
        raise InvalidValueError("its name has no end")
    vertex_count, face_count = struct.unpack("<QQ", stream.read(16))
    dtype = "<f8" if flags & _DOUBLE else "<f4"
    optional = {"normals": (_NORMALS, 3), "uvs": (_UVS, 2), "colors": (_COLORS, 3)}
    widths = {"vertices": 3} | {name: width for name, (flag, width) in optional.items() if flags & flag}
    promised = vertex_count * sum(widths.values()) * np.dtype(dtype).itemsize + face_count * 12
    if promised > room * _MAX_COMPRESSION or vertex_count >= 2**31:
        counts = f"{vertex_count:,} vertices and {face_count:,} faces"
        raise InvalidValueError(f"its header promises {counts}, more than the file can hold")
    arrays = {name: stream.array(dtype, vertex_count, width) for name, width in widths.items()}
    faces = stream.array("<u4", face_count, 3)
    stream.finish()
    with np.errstate(invalid="ignore"):
        for name in arrays.keys() & {"normals", "uvs"}:  # exporters leave NaN at faces of no area
            arrays[name] = np.nan_to_num(arrays[name], posinf=0.0, neginf=0.0)
        vertices, normals, uvs, colors = (arrays.get(name) for name in ("vertices", "normals", "uvs", "colors"))
        return Mesh(vertices, faces, normals, uvs, colors=colors), bool(flags & _FLAT)
