"""A checksum in an output's last comment, which shows that we wrote the file and that nobody has changed it since."""

import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hittable.errors import FileError
from hittable.files import reading


def _png_comment(text: bytes) -> bytes:
    chunk = b"tEXtSoftware\0" + text
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


_FORMATS: dict[str, tuple[Callable[[bytes], bytes], int]] = {
    ".png": (_png_comment, 12),
    ".gif": (lambda text: b"\x21\xfe%c%b\0" % (len(text), text), 1),
    ".xml": (lambda text: b"<!-- %b -->\n" % text, 0),
}
"""How each format writes a comment, and how many bytes must come after it to end the file."""


def add_checksum(path: Path) -> None:
    from hittable.images.atomic import replacing  # needs NumPy

    # The file is whole without one, and is then only refused under a default name.
    with suppress(FileError), replacing(path) as draft:
        draft.write_bytes(_with_checksum(path.read_bytes(), path.suffix))


def has_checksum(path: Path) -> bool:
    with reading(path):
        contents = path.read_bytes()
    end = len(contents) - _FORMATS[path.suffix][1]
    start = end - len(_with_checksum(b"", path.suffix))
    return contents == _with_checksum(contents[:start] + contents[end:], path.suffix)


def _with_checksum(contents: bytes, suffix: str) -> bytes:
    comment, trailer = _FORMATS[suffix]
    end = len(contents) - trailer
    return contents[:end] + comment(b"hittable, checksum %08x" % zlib.crc32(contents)) + contents[end:]
