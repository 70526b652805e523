"""A scene's files and ids, gathered before anything is made, so that a reference may come before its target."""

import os
from collections.abc import Container
from pathlib import Path

from hittable.fields.wording import near_miss
from hittable.formats.xml_document import Element, read_document

VERSION = "1"
MAX_DEPTH = 100  # of elements, includes and references together; well within Python's recursion limit


class Index:
    """`root` is the first file's outermost element, `roots` has every file's, and `included` each <include>'s."""

    def __init__(self, root: Element, plugin_tags: Container[str]) -> None:
        self.included: dict[Element, Element] = {}
        self._plugin_tags = plugin_tags
        self._ids: dict[str, Element] = {}
        self.roots: dict[str, Element] = {}
        self._open: dict[str, Path] = {}
        self.root = root
        self._enter(self.root, 0)

    def find(self, element: Element, attribute: str) -> Element:
        """The element whose id an attribute holds."""
        wanted = element.attributes[attribute].strip()
        if wanted not in self._ids:
            raise element.error(f"nothing has the id {wanted!r}{near_miss(wanted, self._ids)}")
        return self._ids[wanted]

    def _enter(self, root: Element, depth: int) -> None:
        if root.tag != "hittable":
            raise root.error(f"the outermost element must be <hittable>, not <{root.tag}>")
        # First, since a later version may have other attributes. A file that gives none is version 1 for good.
        if (version := root.attributes.get("version", VERSION).strip()) not in (VERSION, f"{VERSION}.0"):
            raise root.error(f"this release reads version {VERSION} of the scene language, not {version!r}")
        root.check_attributes(["version", "up"])
        key = os.path.realpath(root.file)
        self.roots[key], self._open[key] = root, root.file
        self._visit(root, depth)
        del self._open[key]

    def _visit(self, element: Element, depth: int) -> None:
        check_depth(element, depth)
        if "id" in element.attributes:
            name = element.attributes["id"].strip()
            if not name:
                raise element.invalid("an id cannot be empty")
            if self._ids.setdefault(name, element) is not element:
                raise element.error(f"the id {name!r} is already taken, at {self._ids[name].place}")
        if element.tag == "include" and element.tag not in self._plugin_tags:
            self._include(element, depth)
        for child in element.children:
            self._visit(child, depth + 1)

    def _include(self, element: Element, depth: int) -> None:
        element.check_attributes((), ["file"])
        element.check_empty()
        path = element.path("file")
        key = os.path.realpath(path)
        if key in self._open:
            chain = " -> ".join(map(str, [*self._open.values(), path]))
            raise element.error(f"the includes form a cycle: {chain}")
        if key not in self.roots:  # a file that is included again brings the same objects, and the same ids
            with element.blamed():
                root = read_document(path)
            self._enter(root, depth + 1)
        self.included[element] = self.roots[key]


def check_depth(element: Element, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise element.error(f"elements, includes and references are nested more than {MAX_DEPTH} deep")
