"""A 3MF file's ZIP archive."""

import io
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.model_text import printable
from hittable.formats.threemf.markup import Node, parse

FREE_BYTES = 2**28
MAX_GROWTH = 64
"""The entries that are read may expand to `FREE_BYTES`, plus this many times the size of the file."""

_RELATIONSHIPS = "_rels/.rels"
_USUAL_MODEL = "3D/3dmodel.model"
_ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
)


class Package:
    """An archive's entries. A name may differ from an entry's in its case, its escapes and a leading slash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            contents = path.read_bytes()
        with self._unzipping():
            self._archive = zipfile.ZipFile(io.BytesIO(contents))
        self._entries = {_key(entry.filename): entry for entry in self._archive.infolist()}
        self._trees: dict[str, Node] = {}
        self._contents: dict[str, bytes] = {}
        self._budget = FREE_BYTES + MAX_GROWTH * len(contents)

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def root_model(self) -> Node:
        links = self.tree(_RELATIONSHIPS).children if _RELATIONSHIPS in self else []
        targets = (link.text("Target") for link in links if link.text("Type", "").endswith("/3dmodel"))
        return self.tree(next(targets, _USUAL_MODEL))

    def tree(self, name: str) -> Node:
        """Parse an entry as XML, once."""
        if (key := _key(name)) not in self._trees:
            entry = self._reserved(name)
            with self._unzipping(), self._archive.open(entry) as file:
                self._trees[key] = parse(file, f"{self.path}: {printable(entry.filename)}")
        return self._trees[key]

    def contents(self, name: str) -> bytes:
        if (key := _key(name)) not in self._contents:
            entry = self._reserved(name)
            with self._unzipping():
                self._contents[key] = self._archive.read(entry)
        return self._contents[key]

    def _reserved(self, name: str) -> zipfile.ZipInfo:
        if (entry := self._entries.get(_key(name))) is None:
            raise FileError(f"{self.path}: there is no {name[:200]!r} in its archive")
        self._budget -= entry.file_size
        if self._budget < 0:
            limit = f"{FREE_BYTES >> 20} MB plus {MAX_GROWTH} times its size"
            raise FileError(f"{self.path}: its archive would expand past the limit of {limit}")
        return entry

    @contextmanager
    def _unzipping(self) -> Iterator[None]:
        try:
            yield
        except _ZIP_FAULTS as error:
            cause = printable(str(error)[:200]) or "it ends early"
            raise FileError(f"{self.path}: it is not a ZIP archive, or is damaged or cut short: {cause}") from None


def _key(name: str) -> str:
    return posixpath.normpath("/" + unquote(name).replace("\\", "/").strip().lstrip("/")).lower()
