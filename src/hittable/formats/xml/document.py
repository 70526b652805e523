"""An XML file as a tree of elements that know where they were written."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from lxml import etree

from hittable.errors import FileError, HittableError, InvalidValueError
from hittable.fields.wording import near_miss
from hittable.files import reading

P = ParamSpec("P")
T = TypeVar("T")

MAX_DEPTH = 100  # of elements, includes and references together; well within Python's recursion limit
TOO_DEEP = f"elements, includes and references are nested more than {MAX_DEPTH} deep"

_LAST_EXACT_LINE = 65535  # lxml only estimates later ones
_INDENTED_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf|)(\s+)(<\?xml\s.*?\?>)", re.DOTALL)
_COMMENT = re.compile(rb"<!--.*?(-->|\Z)", re.DOTALL)


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    children: list["Element"] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    def invalid(self, cause: str) -> InvalidValueError:
        return InvalidValueError(f"{self.place}: {cause}")

    def error(self, cause: str) -> FileError:
        return FileError(f"{self.place}: {cause}")

    def check_attributes(self, allowed: Iterable[str], required: Iterable[str] = ()) -> None:
        known = list(dict.fromkeys([*required, *allowed]))
        for name in self.attributes:
            if name not in known:
                hint = near_miss(name, known) or (f"; it takes {', '.join(known)}" if known else "")
                raise self.error(f"<{self.tag}> has no attribute {name!r}{hint}")
        for name in required:
            if name not in self.attributes:
                raise self.invalid(f"<{self.tag}> needs the attribute {name!r}")

    def check_empty(self) -> None:
        for child in self.children:
            raise child.error(f"<{child.tag}> cannot go inside <{self.tag}>")

    def path(self, attribute: str) -> Path:
        """Resolve a path relative to this element's file. Either slash separates folders, on any system."""
        return self.file.parent / self.file_name(attribute)

    def file_name(self, attribute: str) -> str:
        text = self.attributes[attribute].strip()
        if not text or "://" in text or "\0" in text:
            raise self.invalid(f"{attribute} of <{self.tag}> must name a local file, not {text!r}")
        return text.replace("\\", "/")

    @contextmanager
    def error_context(self) -> Iterator[None]:
        """Put this element's place in front of the message of any bad input found within the block."""
        try:
            yield
        except HittableError as error:
            error.args = (f"{self.place}: {error}",)
            raise

    def call(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Call a function, usually a constructor, within `error_context`."""
        with self.error_context():
            return function(*arguments, **keywords)


def read_document(path: Path) -> Element:
    """Parse a file, which can neither pull in another nor hold anything but elements and comments."""
    with reading(path):
        contents = path.read_bytes()
    return parse_document(contents, path)


def parse_document(contents: bytes, path: Path) -> Element:
    """Parse the contents of a file that is, or will be, at `path`."""
    root = _parsed(contents, path, recover=False)
    if root.getroottree().docinfo.internalDTD is not None:
        raise FileError(f"{path}, line {root.sourceline}: remove the <!DOCTYPE> above; a scene has no DTD or entities")
    return _convert(root, path, _tag_end_line(root))[0]


def legible_root(path: Path) -> etree._Element:
    """Parse as much as can be made out of a file that may not be well-formed."""
    with reading(path):
        root = _parsed(path.read_bytes(), path, recover=True)
    return etree.Element("nothing") if root is None else root


def _parsed(contents: bytes, path: Path, recover: bool) -> etree._Element:
    encoding = None
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeError):  # the parser says where the fault is
            contents, encoding = contents.decode("utf-16").encode(), "utf-8"
    # XML forbids -- in a comment and anything before the declaration, but people write both, and Mitsuba takes them.
    contents = _COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n") if found[1] else found[0], contents)
    contents = _INDENTED_DECLARATION.sub(rb"\1\3\2", contents)
    parser = etree.XMLParser(
        encoding=encoding, resolve_entities=False, no_network=True, load_dtd=False, recover=recover
    )
    try:
        return etree.fromstring(contents, parser)
    except etree.XMLSyntaxError as error:
        cause = error.msg.rsplit(", line ", 1)[0].strip()
        raise FileError(f"{path}, line {error.lineno or 1}: {_explained(cause)}") from None


def _explained(cause: str) -> str:
    """Reword the parser's complaint. For its own limits it would advise options that a user cannot set."""
    if "Excessive depth" in cause:
        return TOO_DEEP
    if re.search("XML_PARSE_HUGE|AttValue length too long|Huge input lookup|huge text node", cause):
        return "an element is longer than the limit of 10 MB; put large arrays in .npy files, and name those instead"
    return f"not well-formed XML: {cause}" + "; save the file as UTF-8" * ("encoding" in cause)


def _convert(node: etree._Element, file: Path, first_line: int) -> tuple[Element, int]:
    """Convert an element, and return it with its last line. lxml knows only where tags end, so breaks are counted."""
    element = Element(str(node.tag), {str(name): str(text) for name, text in node.attrib.items()}, file, first_line)
    tag_end = _tag_end_line(node)
    line = _skip_blank(node.text, element, tag_end if tag_end < _LAST_EXACT_LINE else first_line)
    for child in node:
        if isinstance(child.tag, str):
            converted, line = _convert(child, file, line)
            element.children.append(converted)
        else:  # a comment
            line += (child.text or "").count("\n")
        line = _skip_blank(child.tail, element, line)
    return element, line


def _tag_end_line(node: etree._Element) -> int:
    return cast(int | None, node.sourceline) or 1


def _skip_blank(text: str | None, parent: Element, line: int) -> int:
    """Check that the text between two tags is blank, and return the line on which it ends."""
    text = text or ""
    if words := text.strip():
        line += text[: text.index(words)].count("\n")
        cause = f"stray text {words[:40]!r} inside <{parent.tag}>; values go in attributes, and notes in <!-- -->"
        raise FileError(f"{parent.file}, line {line}: {cause}")
    return line + text.count("\n")
