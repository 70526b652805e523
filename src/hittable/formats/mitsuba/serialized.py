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
_TANGENTS, _PACKED_UVS, _SINGLE = 0x2, 0x4, 0x1000  # version 5 gives the low bits other meanings
_MAX_COMPRESSION = 1032  # that deflate can reach
_LONGEST_NAME, _MOST_ATTRIBUTES = 65536, 1024
_CHUNK = 1 << 16


def read_serialized(path: Path, index: int, is_old: bool) -> tuple[Mesh, bool]:
    """Read one of the file's meshes, and whether it asks for face normals. Before version 5, only 0.x heeds that."""
    try:
        with reading(path), path.open("rb") as file:
            size = file.seek(0, 2)
            start = _start_of(file, size, index)
            version, stream = _version(file, start), _Stream(file, size - start)
            mesh, is_flat = _packed_mesh(stream) if version == 5 else _planar_mesh(stream, version)
            return mesh, is_flat and (is_old or version == 5)
    except (InvalidValueError, zlib.error, EOFError) as error:
        raise FileError(f"{path}, mesh {index}: {error}") from None


def _version(file: BinaryIO, start: int) -> int:
    file.seek(start)
    magic, version = struct.unpack("<HH", file.read(4).ljust(4, b"\0"))
    if magic != _MAGIC:
        raise InvalidValueError("it is not a serialized mesh")
    if version not in (3, 4, 5):
        raise InvalidValueError(f"versions 3 to 5 of the format can be read, not {version}")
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

    def __init__(self, file: BinaryIO, room: int) -> None:
        self._file, self._room, self._inflater = file, room, zlib.decompressobj()

    def check_counts(self, vertices: int, vertex_bytes: int, faces: int, face_bytes: int) -> None:
        if vertices * vertex_bytes + faces * face_bytes > self._room * _MAX_COMPRESSION or vertices >= 2**31:
            counts = f"{vertices:,} vertices and {faces:,} faces"
            raise InvalidValueError(f"its header promises {counts}, more than the file can hold")

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def counted_text(self) -> bytearray:
        if (size := self.numbers("<I")[0]) > _LONGEST_NAME:
            raise InvalidValueError(f"a name in it has {size:,} bytes")
        return self.read(size)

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


def _planar_mesh(stream: _Stream, version: int) -> tuple[Mesh, bool]:
    """Read version 3 or 4, which has an array for each attribute."""
    (flags,) = stream.numbers("<I")
    if version == 4 and all(stream.read(1) != b"\0" for _ in range(_LONGEST_NAME)):
        raise InvalidValueError("its name has no end")
    vertex_count, face_count = stream.numbers("<QQ")
    dtype = "<f8" if flags & _DOUBLE else "<f4"
    optional = {"normals": (_NORMALS, 3), "uvs": (_UVS, 2), "colors": (_COLORS, 3)}
    widths = {"vertices": 3} | {name: width for name, (flag, width) in optional.items() if flags & flag}
    stream.check_counts(vertex_count, sum(widths.values()) * np.dtype(dtype).itemsize, face_count, 12)
    arrays = {name: stream.array(dtype, vertex_count, width) for name, width in widths.items()}
    faces = stream.array("<u4", face_count, 3)
    stream.finish()
    return _mesh(arrays, faces), bool(flags & _FLAT)


def _packed_mesh(stream: _Stream) -> tuple[Mesh, bool]:
    """Read version 5, which has a record for each vertex and face, and then named attributes."""
    (flags,), _ = stream.numbers("<I"), stream.counted_text()
    vertex_count, face_count, *group_counts = stream.numbers("<QQQQ")
    if not flags & _SINGLE or max(group_counts) > vertex_count or flags & (_TANGENTS | _NORMALS) == _TANGENTS:
        raise InvalidValueError("its header is damaged")
    stream.check_counts(vertex_count, 32, face_count, 16)
    records, faces = stream.array("<f4", vertex_count, 8), stream.array("<u4", face_count, 4)[:, :3]
    stream.array("<u4", vertex_count, sum(map(bool, group_counts)))  # which vertices share a position or a normal
    arrays = {"vertices": records[:, :3]} | ({"uvs": records[:, 6:]} if flags & _PACKED_UVS else {})
    if flags & _NORMALS:
        arrays["normals"] = _normals_of(records[:, 3:6]) if flags & _TANGENTS else records[:, 3:6]
    if (count := stream.numbers("<I")[0]) > _MOST_ATTRIBUTES:
        raise InvalidValueError(f"it has {count:,} attributes, and the limit is {_MOST_ATTRIBUTES:,}")
    for _ in range(count):
        name, (is_spectral, width) = stream.counted_text(), stream.numbers("<BI")
        if not 1 <= width <= 4:
            raise InvalidValueError(f"an attribute has {width:,} channels")
        values = stream.array("<f4", face_count if name.startswith(b"face_") else vertex_count, width)
        if name == b"vertex_color" and width == 3 and not is_spectral & 1:
            arrays["colors"] = values
    stream.finish()
    return _mesh(arrays, faces), bool(flags & _FLAT)


def _normals_of(frames: NDArray[Any]) -> NDArray[Any]:
    """Rotate +Z by each frame, which is given by its modified Rodrigues parameters: its axis x tan(angle / 4)."""
    frames = frames.astype(np.float64)
    squared, once = np.square(frames).sum(axis=1, keepdims=True), np.cross(frames, (0.0, 0.0, 1.0))
    turned = (8.0 * np.cross(frames, once) + 4.0 * (1.0 - squared) * once) / np.square(1.0 + squared)
    return np.asarray(turned + np.array((0.0, 0.0, 1.0)))


def _mesh(arrays: dict[str, NDArray[Any]], faces: NDArray[Any]) -> Mesh:
    with np.errstate(invalid="ignore"):
        for name in arrays.keys() & {"normals", "uvs"}:  # exporters leave NaN at faces of no area
            arrays[name] = np.nan_to_num(arrays[name], posinf=0.0, neginf=0.0)
        vertices, normals, uvs, colors = (arrays.get(name) for name in ("vertices", "normals", "uvs", "colors"))
        return Mesh(vertices, faces, normals, uvs, colors=colors)
