"""What is read from a STEP file's text itself: its number of faces, and the parts that it keeps in other files."""

import re
from pathlib import Path

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.model_text import plain_text

EXTERNAL = "external part "
"""How `marked` begins the name of each occurrence of a part that is in another file. A document's number follows."""

_STRING = rb"'(?:[^']|'')*+'"
_TEXT = rb"\s*+(?:%s|\$)\s*+" % _STRING
_COMMENT = re.compile(rb"(%s)|/\*.*?(?:\*/|\Z)" % _STRING, re.DOTALL)
_FACE = re.compile(rb"=\s*+(?:ADVANCED_FACE|FACE_SURFACE)\s*+\(")
_DOCUMENT = re.compile(rb"#(\d++)\s*+=\s*+DOCUMENT_FILE\s*+\(\s*+(%s)" % _STRING)
_REFERENCE = re.compile(rb"APPLIED_DOCUMENT_REFERENCE\s*+\(\s*+#(\d++)\s*+,%s,\s*+\(([#\d,\s]*+)" % _TEXT)
_OCCURRENCE = re.compile(
    rb"(NEXT_ASSEMBLY_USAGE_OCCURRENCE\s*+\(%s,%s,)%s(,\s*+#\d++\s*+,\s*+#(\d++))" % (3 * (_TEXT,))
)
_ESCAPE = re.compile(r"\\X2\\((?:[0-9A-F]{4})+)\\X0\\|\\X\\([0-9A-F]{2})|\\(\\)|'(')")


def read_text(path: Path) -> bytes:
    """Read a file as UTF-8 without comments. Its lines keep their numbers."""
    with reading(path):
        text = plain_text(path.read_bytes())
    if b"/*" in text:
        text = _COMMENT.sub(lambda found: found[1] or b"\n" * found[0].count(b"\n"), text)
    if not re.match(rb"\s*ISO-10303-21\s*;", text, re.IGNORECASE):
        raise FileError(f"{path}: it is not STEP, which starts with 'ISO-10303-21;'")
    return text


def face_count(text: bytes) -> int:
    return len(_FACE.findall(text))


def document_names(text: bytes) -> dict[str, str]:
    """Return the names of the files that it refers to, by the numbers of their entities."""
    found = _DOCUMENT.findall(text) if b"DOCUMENT_FILE" in text else []
    return {number.decode(): _decoded(string) for number, string in found}


def marked(text: bytes, documents: set[str]) -> bytes:
    """Rename the occurrences of the parts that are in these documents, so that Open CASCADE's nodes identify them."""
    if not documents:
        return text
    sources = {
        part: document
        for document, parts in _REFERENCE.findall(text)
        if document.decode() in documents
        for part in re.findall(rb"\d+", parts)
    }

    def renamed(found: re.Match[bytes]) -> bytes:
        document = sources.get(found[3])
        return b"%s'%s%s'%s" % (found[1], EXTERNAL.encode(), document, found[2]) if document else found[0]

    return _OCCURRENCE.sub(renamed, text)


def _decoded(string: bytes) -> str:
    def unescaped(found: re.Match[str]) -> str:
        wide, narrow, backslash, quote = found.groups()
        return backslash or quote or bytes.fromhex(wide or f"00{narrow}").decode("utf-16-be", "replace")

    return _ESCAPE.sub(unescaped, string[1:-1].replace(b"\n", b"").decode(errors="surrogateescape")).strip()
