"""STL may be text, or binary with VisCAM's or Magics' colours.

Each triangle has three vertices of its own, and faces the way that they wind, whatever its stored normal.
"""

import bisect
import re
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.mesh_parts import linear_colors
from hittable.formats.model_text import numbers_in, plain_text, printable, quoted
from hittable.formats.polygons import triangulate
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh

_HEADER = 84
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_UNPAINTED = 218  # the renderer's neutral grey, in sRGB

_SOLID = re.compile(rb"\s*solid([^\n]*?)(?=\n|\Z|\sfacet\s+normal\s|\sendsolid\b)")
_FACET = re.compile(
    rb"\s*+facet\s++(?:normal(?:\s++\S++){0,3}?\s++)?outer\s*+loop((?:\s++vertex\s++\S++\s++\S++\s++\S++){3,}+)"
    rb"\s++end\s*+loop\s++end\s*+facet"
)
_END = re.compile(rb"\s*+end\s*+solid[^\n]*?(?=\n|\Z|\ssolid\s[^\n]*facet\s+normal\s)")
_COLOR = re.compile(rb"\s*+color[^\n]*")
_SPACE = re.compile(rb"[\s\0\x1a]*+")
_FACET_WORDS = b"facet normal x y z outer loop vertex x y z vertex x y z vertex x y z endloop endfacet".split()


def read_stl(path: Path) -> list[Hittable]:
    """Read a mesh for each solid."""
    with reading_model(path) as log:
        with reading(path):
            contents = path.read_bytes()
        solids = _read_text(path, contents, log) if _is_text(contents) else _read_binary(path, contents, log)
        if not solids:
            raise FileError(f"{path}: there are no triangles in it")
        return solids


def _is_text(contents: bytes) -> bool:
    """Whether it is ASCII. A binary STL may start with "solid", but its count has a zero byte or fits its size."""
    if len(contents) == _HEADER + _RECORD.itemsize * int.from_bytes(contents[80:_HEADER], "little"):
        return False
    start = plain_text(contents[:1024])
    return start.lstrip()[:5].lower() == b"solid" and b"\0" not in start.rstrip(b"\0") + start[80:_HEADER]


def _read_binary(path: Path, contents: bytes, log: ImportLog) -> list[Hittable]:
    if len(contents) < _HEADER:
        raise FileError(f"{path}: it neither starts with 'solid' nor has the {_HEADER} bytes of a binary header")
    count = int.from_bytes(contents[80:_HEADER], "little")
    room, spare = divmod(len(contents) - _HEADER, _RECORD.itemsize)
    if count > room:
        hint = "" if b"\0" in contents[:1024] else "; if it is text, it must start with 'solid'"
        raise FileError(f"{path}: the binary header promises {count:,} triangles, but the file holds {room:,}{hint}")
    if count == 0 and room and not spare:  # a writer that could not seek back to the header
        log.add(f"the header counts no triangles, but the {room:,} after it are read")
        count = room
    elif rest := contents[_HEADER + count * _RECORD.itemsize :].strip(b" \t\r\n\0"):
        log.add(f"{len(rest):,} bytes after the {count:,} triangles that the header counts are skipped")
    records = np.frombuffer(contents, _RECORD, count, _HEADER)
    vertices = records["corners"].reshape(-1, 3)
    if not np.isfinite(vertices).all():
        raise FileError(f"{path}: triangle {np.argmin(np.isfinite(vertices)) // 9}: a position must be finite")
    faces = np.arange(3 * count, dtype=np.int32).reshape(-1, 3)
    return [Mesh(vertices, faces, color=_colors(contents[:80], records["attribute"]))] if count else []


def _colors(header: bytes, attributes: NDArray[np.uint16]) -> NDArray[np.float32] | None:
    """Decode 5-bit face colours. Red is lowest after Magics' "COLOR=", where the top bit means none; else VisCAM's."""
    flagged = attributes >= 0x8000
    if magics := re.search(rb"COLOR=(...)", header, re.DOTALL):
        default, shifts, own = np.frombuffer(magics[1], np.uint8), (0, 5, 10), ~flagged & attributes.any()
    else:
        default, shifts, own = np.full(3, _UNPAINTED, np.uint8), (10, 5, 0), flagged
    if not own.any():
        return linear_colors(default, 255) if magics else None
    table = np.rint(np.arange(32) * 255 / 31).astype(np.uint8)
    levels = np.where(own[:, None], table[attributes[:, None] >> np.array(shifts, np.uint16) & 31], default)
    return linear_colors(levels[0] if (levels == levels[0]).all() else levels, 255)


def _read_text(path: Path, contents: bytes, log: ImportLog) -> list[Hittable]:
    original = plain_text(contents)
    text, position = original.lower(), 0
    solids: list[Hittable] = []
    while solid := _SOLID.match(text, position):
        position, loops, starts = solid.end(), [], []
        if color := _COLOR.match(text, position):
            log.add("the colours of a text file are not read")
            position = color.end()
        while facet := _FACET.match(text, position):
            loops.append(facet[1])
            starts.append(facet.start(1))
            position = facet.end()
        if loops:
            name = printable(original[solid.start(1) : solid.end(1)].decode(errors="replace"))
            solids.append(Mesh(*_triangles(path, text, loops, starts), name=name))
        if end := _END.match(text, position):
            position = end.end()
        elif _SPACE.fullmatch(text, position):
            log.add("it ends without 'endsolid', so it may have been cut short")
        elif not _SOLID.match(text, position):
            _refuse_facet(path, text, position)
    if not _SPACE.fullmatch(text, position):
        word = next(re.compile(rb"\S+").finditer(text, position))
        _refuse(path, text, word.start(), f"expected 'solid', not {quoted(word[0])}")
    return solids


def _triangles(path: Path, text: bytes, loops: list[bytes], starts: list[int]) -> tuple[NDArray[Any], NDArray[Any]]:
    sizes = np.array([loop.count(b"vertex") for loop in loops])

    def refuse(number: int, cause: str) -> NoReturn:
        ends = np.cumsum(sizes).tolist()
        loop = min(bisect.bisect_right(ends, number // 3), len(loops) - 1)
        corner = list(re.finditer(b"vertex", loops[loop]))[number // 3 - ends[loop]]
        _refuse(path, text, starts[loop] + corner.start(), cause)

    values = numbers_in(b" ".join(loops).replace(b"vertex", b" "), refuse)
    if len(values) != 3 * sizes.sum():
        faulty = next(k for k, loop in enumerate(loops) if len(loop.replace(b"vertex", b" ").split()) != 3 * sizes[k])
        refuse(3 * sizes[:faulty].sum(), "each vertex takes three numbers")
    if not np.isfinite(values).all():
        refuse(int(np.argmin(np.isfinite(values))), "a position must be finite")
    vertices = values.reshape(-1, 3)
    corners = np.arange(len(vertices), dtype=np.int32)
    return vertices, corners.reshape(-1, 3) if sizes.max() == 3 else triangulate(vertices, corners, sizes)


def _refuse_facet(path: Path, text: bytes, position: int) -> NoReturn:
    for expected, word in zip(_FACET_WORDS, re.compile(rb"\S+").finditer(text, position), strict=False):
        is_number = len(expected) == 1
        if word[0] in _FACET_WORDS if is_number else word[0] != expected:
            wanted = "a number" if is_number else quoted(expected)
            _refuse(path, text, word.start(), f"expected {wanted}, not {quoted(word[0])}")
    _refuse(path, text, len(text.rstrip()), "the file ends in the middle of a facet")


def _refuse(path: Path, text: bytes, position: int, cause: str) -> NoReturn:
    line = text.count(b"\n", 0, position) + 1
    raise FileError(f"{path}, line {line}: {cause}")
