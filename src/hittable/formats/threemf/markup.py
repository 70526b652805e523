"""3MF's XML. It is parsed as a stream, and vertices and triangles go straight into arrays: a tree would be huge."""

import io
from array import array
from dataclasses import dataclass, field
from typing import Any, NoReturn
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.model_text import codec_of

_CHUNK = 2**20
_PROPERTIES = ("pid", "p1", "p2", "p3")
_PAINT = ("paint_color", "slic3rpe:mmu_segmentation")
_NONE = (-1, -1, -1, -1)


@dataclass(eq=False, slots=True)
class Node:
    """An element, without its tag's prefix.

    rows: in place of children, x, y and z for each of <vertices>; for each of <triangles>, v1, v2, v3, pid, p1, p2
        and p3, with -1 for those that it lacks.
    is_painted: whether a slicer has painted any of its triangles.
    """

    tag: str
    attributes: dict[str, str]
    source: str
    line: int
    children: list["Node"] = field(default_factory=list)
    rows: Any = None
    is_painted: bool = False

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    def refuse(self, cause: str) -> NoReturn:
        raise FileError(f"{self.place}: {cause}")

    def all(self, *tags: str) -> list["Node"]:
        """Return the elements at the end of a path of tags."""
        found = [self]
        for tag in tags:
            found = [child for node in found for child in node.children if child.tag == tag]
        return found

    def text(self, name: str, default: str | None = None) -> str:
        if (text := self.attributes.get(name, default)) is None:
            self.refuse(f"<{self.tag}> needs the attribute {name!r}")
        return text.strip()

    def integer(self, name: str, default: int | None = None) -> int:
        text = self.text(name, None if default is None else "")
        if default is not None and not text:
            return default
        if not (text.isascii() and text.isdigit() and len(text) < 11):
            self.refuse(f"{name} of <{self.tag}> must be a whole number, not {text[:60]!r}")
        return int(text)

    def numbers(self, name: str) -> NDArray[np.float64]:
        text = self.text(name)
        try:
            if np.isfinite(values := np.array(text.split(), np.float64)).all():
                return values
        except ValueError:
            pass
        self.refuse(f"{name} of <{self.tag}> must be numbers such as -1.5, not {text[:200]!r}")


def parse(file: Any, source: str) -> Node:
    """Parse an open entry of an archive, which `source` names in errors."""
    parser = expat.ParserCreate()
    stack = [Node("", {}, source, 0)]

    def node_of(tag: str, attributes: dict[str, str]) -> Node:
        return Node(tag.rpartition(":")[2], attributes, source, parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        parent = stack[-1]
        if parent.rows is not None and (read := _ROW_READERS.get((parent.tag, tag.rpartition(":")[2]))):
            try:
                read(parent, attributes)
            except (KeyError, ValueError, OverflowError):
                _refuse_row(node_of(tag, attributes))
            stack.append(parent)
            return
        node = node_of(tag, attributes)
        if parent.tag == "mesh" and node.tag in ("vertices", "triangles"):
            node.rows = array("d" if node.tag == "vertices" else "i")
        parent.children.append(node)
        stack.append(node)

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.StartDoctypeDeclHandler = lambda *_: node_of("", {}).refuse("3MF does not allow a <!DOCTYPE>")
    try:
        text = io.TextIOWrapper(file, codec_of(file.peek(4)[:4])[0], "replace")  # declarations are often wrong
        while chunk := text.read(_CHUNK):
            parser.Parse(chunk)
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise FileError(
            f"{source}, line {error.lineno}: not well-formed XML: {expat.ErrorString(error.code)}"
        ) from None
    return stack[0].children[0]


def _read_vertex(vertices: Node, attributes: dict[str, str]) -> None:
    vertices.rows.extend((float(attributes["x"]), float(attributes["y"]), float(attributes["z"])))


def _read_triangle(triangles: Node, attributes: dict[str, str]) -> None:
    triangles.rows.extend((int(attributes["v1"]), int(attributes["v2"]), int(attributes["v3"])))
    if len(attributes) == 3:
        triangles.rows.extend(_NONE)
    else:
        triangles.rows.extend([int(attributes.get(name) or -1) for name in _PROPERTIES])
        triangles.is_painted |= any(map(attributes.get, _PAINT))


_ROW_READERS = {("vertices", "vertex"): _read_vertex, ("triangles", "triangle"): _read_triangle}


def _refuse_row(node: Node) -> NoReturn:
    if node.tag == "vertex":
        faulty = [name for name in "xyz" if len(node.numbers(name)) != 1]
    else:
        given = ("v1", "v2", "v3", *filter(node.attributes.get, _PROPERTIES))
        faulty = [name for name in given if node.integer(name) >= 2**31]
    node.refuse(f"{' and '.join(faulty)} of <{node.tag}> must be one number, within range")
