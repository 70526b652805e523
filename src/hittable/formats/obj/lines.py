"""An OBJ file as chunks of statements, split into words by NumPy rather than line by line."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.model_text import blanks_as_spaces, codec_of

Indices = NDArray[np.int64]

CHUNK_CHARACTERS = 1 << 19  # bounds the temporaries, which are many times its size
SPACE = ord(" ")

POLYPAINT = "mrgb"
"""The statement that stands for a comment in which ZBrush writes its vertices' colours."""

_POLYPAINT = re.compile(r"#MRGB +([0-9A-Fa-f]+)\s*")
_COMMENT = re.compile(r"#.*")
_NAMING = re.compile(r"[ \t]*(usemtl|mtllib)[ \t]", re.IGNORECASE)
_OBJECT = re.compile(r"[ \t]*o[ \t].*\S\Z", re.IGNORECASE)
_TRAILING = re.compile(r"\s#.*")
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_JOINED = "\r"  # stands for a continued line's end; reading as text leaves no other carriage return


class Chunk:
    """A run of whole statements. Each is a row; `lines` has its line number and `sizes` its count of arguments."""

    def __init__(self, path: Path, text: str, first_line: int) -> None:
        self.path = path
        self._bytes = data = np.frombuffer(f" {text}\n  ".encode(errors="surrogateescape"), np.uint8)
        blank = (data == SPACE) | (data - np.uint8(ord("\t")) <= ord("\r") - ord("\t"))
        marks = np.flatnonzero((blank[:-1] > blank[1:]) | (data[1:] == ord("\n")))  # before each word and line end
        ends = np.flatnonzero(data[1:][marks] == ord("\n"))
        counts = np.diff(ends, prepend=-1) - 1
        used = np.flatnonzero(counts)
        self._starts, self._ends = marks[(ends - counts)[used]] + 1, marks[ends[used]] + 1
        self.sizes: Indices = counts[used] - 1
        self.lines: Indices = first_line + used
        self.next_line = first_line + len(ends) - 1
        if _JOINED in text:
            joins = np.flatnonzero(data == ord(_JOINED))
            self.lines += np.searchsorted(joins, self._starts)
            self.next_line += len(joins)
        self.unclaimed = np.ones(len(used), bool)
        self._initials = [data[self._starts + k] for k in (0, 1)]
        self._blank_after = {length: blank[self._starts + length] for length in (1, 2)}

    def claim(self, keyword: str) -> Indices:
        """Mark as handled and return the rows that begin with a keyword of one or two letters."""
        found = self._blank_after[len(keyword)].copy()
        for initials, letter in zip(self._initials, keyword, strict=False):
            found &= (initials == ord(letter)) | (initials == ord(letter.upper()))
        self.unclaimed &= ~found
        return np.flatnonzero(found)

    def words(self, row: int) -> list[str]:
        return [word.decode(errors="surrogateescape") for word in self._statement(row).split()]

    def rest(self, row: int) -> str:
        """Return the text after the keyword, with the blanks inside it kept."""
        return b"".join(self._statement(row).split(maxsplit=1)[1:]).strip().decode(errors="surrogateescape")

    def _statement(self, row: int) -> bytes:
        return self._bytes[self._starts[row] : self._ends[row]].tobytes()

    def arguments(self, rows: Indices, keyword: str) -> bytes:
        """Join the text after the keyword in all of `rows`, with spaces at both ends and as the only separator."""
        edges = np.column_stack([self._starts[rows] + len(keyword), self._ends[rows] + 1]).ravel()
        inside = np.repeat(np.tile([True, False], len(rows))[:-1], np.diff(edges))
        return blanks_as_spaces(self._bytes[edges[0] : edges[-1]][inside].tobytes())

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise FileError(f"{self.path}, line {self.lines[row]}: {cause}")


def read_chunks(path: Path) -> Iterator[Chunk]:
    line = 1
    for text in read_texts(path):
        chunk = Chunk(path, text, line)
        line = chunk.next_line
        yield chunk


def read_texts(path: Path) -> Iterator[str]:
    """Yield runs of the file's statements, without comments and with continued lines joined."""
    with (
        path.open("rb") as binary,
        io.TextIOWrapper(binary, *codec_of(binary.peek(4))) as file,
    ):
        while text := file.read(CHUNK_CHARACTERS):
            parts = [text, file.readline()]
            while more := file.readline():
                parts.append(more)
                if "\\" not in more:
                    break
            text = "".join(parts).rstrip("\0\x1a")  # padding, or the mark with which DOS ended a file
            if "#" in text:  # first, since a comment may end in a Windows path's backslash
                text = _COMMENT.sub(_kept_of_comment, text)
            if "\\" in text:
                text = _CONTINUATION.sub(_JOINED, text)
            yield text


def _kept_of_comment(comment: re.Match[str]) -> str:
    """Return the part of a # match that is no comment: in a name such as "Material #25", or Microsoft C's NaN."""
    if comment[0].startswith(("#IND", "#QNAN", "#SNAN", "#INF")) and comment.string.endswith("1.", 0, comment.start()):
        return comment[0]
    line_start = comment.string.rfind("\n", 0, comment.start()) + 1
    if line_start == comment.start() and (painted := _POLYPAINT.fullmatch(comment[0])):
        return f"{POLYPAINT} {painted[1]}"
    if _OBJECT.match(comment.string, line_start, comment.start()):
        return _TRAILING.sub("", comment[0]).rstrip("\\ \t")
    return comment[0].rstrip("\\ \t") if _NAMING.match(comment.string, line_start) else ""
