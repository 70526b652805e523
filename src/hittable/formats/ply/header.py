"""A PLY file's header, which says what rows follow."""

import io
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hittable.errors import FileError
from hittable.fields.wording import near_miss
from hittable.formats.model_text import codec_of

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"half": "f2", "float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"}
_TYPES |= {f"{kind}{8 * size}": f"{kind[0]}{size}" for kind in ("int", "uint") for size in (1, 2, 4, 8)}
_END = re.compile(rb"([\r\n])[ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)", re.IGNORECASE)


class Property(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    count_dtype: np.dtype[Any] | None  # None unless it is a list


class Element(NamedTuple):
    name: str
    rows: int
    properties: list[Property]


@dataclass
class Header:
    size: int
    lines: int
    format: str = ""
    elements: list[Element] = field(default_factory=list)
    textures: list[str] = field(default_factory=list)


def read_header(path: Path, contents: bytes) -> Header:
    if not re.match(rb"\s*ply\s", contents, re.IGNORECASE):
        raise FileError(f"{path}, line 1: a PLY file starts with 'ply'")
    end = _END.search(contents)
    if not end:
        raise FileError(f"{path}: the header has no end_header line")
    # Where lines end in a lone carriage return, a line feed after the last is the first byte of the data.
    size = end.end() - (end[1] == b"\r" and end[2] == b"\r\n")
    lines = contents[:size].splitlines()
    header = Header(size, len(lines))
    for number, line in enumerate(lines, 1):
        try:
            _read_line(header, line.decode(errors="surrogateescape"))
        except ValueError as error:
            raise FileError(f"{path}, line {number}: {error}") from None
    if not header.format:
        raise FileError(f"{path}: the header has no format line")
    return header


def texture_names(path: Path) -> list[str]:
    """Return the textures that a file's header names, even if it is damaged, without reading the rows."""
    header = Header(0, 0)
    with path.open("rb") as binary, io.TextIOWrapper(binary, *codec_of(binary.peek(4))) as file:
        for line in itertools.takewhile(lambda line: line.strip().lower() != "end_header", file):
            with suppress(ValueError):
                _read_line(header, line)
    return header.textures


def _read_line(header: Header, line: str) -> None:
    match line.lower().split():
        case ["comment", "texturefile", _, *_]:
            header.textures.append(line.split(maxsplit=2)[2].strip().strip('"'))
        case ["format", name, *_] if not header.elements:
            if name not in _ORDERS:
                raise ValueError(f"the format must be one of {', '.join(_ORDERS)}, not {name[:40]!r}")
            header.format = name
        case ["element", name, rows] if header.format and re.fullmatch(r"[0-9]{1,18}", rows):
            header.elements.append(Element(name, int(rows), []))
        case ["property", "list", count, kind, name] if header.elements:
            header.elements[-1].properties.append(Property(name, _dtype(header, kind), _dtype(header, count)))
        case ["property", kind, *name] if header.elements and name and kind != "list":
            header.elements[-1].properties.append(Property(" ".join(name), _dtype(header, kind), None))
        case [] | ["ply"] | ["end_header"] | ["comment" | "obj_info", *_] | ["created", "by", *_]:
            pass  # some of Blender's versions left "comment" off the last of these
        case _:
            expected = "'element NAME COUNT' or, after one, 'property TYPE NAME'" if header.format else "'format'"
            raise ValueError(f"expected {expected}, not {line.strip()[:80]!r}")


def _dtype(header: Header, name: str) -> np.dtype[Any]:
    if name not in _TYPES:
        raise ValueError(f"there is no type {name[:40]!r}{near_miss(name, _TYPES)}")
    return np.dtype(_ORDERS[header.format] + _TYPES[name])
