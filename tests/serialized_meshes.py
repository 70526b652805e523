"""Mitsuba's serialized meshes, written from the description of the format."""

import struct
import zlib

import numpy as np

SQUARE = {
    "vertices": [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)],
    "normals": [(0, 0, 1), (0.6, 0, 0.8), (0, 0.6, 0.8), (0, 0, 1)],
    "uvs": [(0, 0), (1, 0), (1, 1), (0, 1)],
    "colors": [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.5, 0.5, 0.5)],
    "faces": [(0, 1, 2), (0, 2, 3)],
}
_FLAGS = {"vertices": 0, "normals": 0x1, "uvs": 0x2, "colors": 0x8}


def unpacked(mesh, version=4, double=False, flat=False, counts=None):
    present = [name for name in _FLAGS if name in mesh]
    flags = sum(_FLAGS[name] for name in present) | (0x2000 if double else 0x1000) | (0x10 if flat else 0)
    header = struct.pack("<I", flags) + ("carré\0".encode() if version == 4 else b"")
    header += struct.pack("<QQ", *(counts or (len(mesh["vertices"]), len(mesh["faces"]))))
    arrays = [np.array(mesh[name], "<f8" if double else "<f4") for name in present]
    return header + b"".join(array.tobytes() for array in [*arrays, np.array(mesh["faces"], "<u4")])


def records(mesh, frames=None, flat=False):
    """A stream of version 5. `frames` stand in the normals' place."""
    count, faces = len(mesh["vertices"]), np.array(mesh["faces"], "<u4")
    flags = 0x1000 | 0x1 | 0x4 | (0 if frames is None else 0x2) | (0x10 if flat else 0)
    stream = struct.pack("<II4sQQQQ", flags, 4, b"tile", count, len(faces), count, 0)
    stream += np.hstack(
        [mesh["vertices"], mesh["normals"] if frames is None else frames, mesh["uvs"]], dtype="<f4"
    ).data
    stream += np.pad(faces, ((0, 0), (0, 1)), constant_values=2**31).tobytes() + np.arange(count, dtype="<u4").tobytes()
    stream += struct.pack("<I", 2)
    for name, values in {b"face_weight": np.ones((len(faces), 1)), b"vertex_color": np.array(mesh["colors"])}.items():
        stream += struct.pack(f"<I{len(name)}sBI", len(name), name, 0, values.shape[1]) + values.astype("<f4").tobytes()
    return stream


def packed(*streams, version=4):
    contents, starts = b"", b""
    for stream in streams:
        starts += struct.pack("<I" if version == 3 else "<Q", len(contents))
        contents += struct.pack("<HH", 0x041C, version) + zlib.compress(stream)
    return contents + starts + struct.pack("<I", len(streams))
