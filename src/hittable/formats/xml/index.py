"""A scene's files and ids, gathered before anything is made, so that a reference may come before its target."""

import os
from collections.abc import Container

from hittable.fields.wording import near_miss
from hittable.formats.xml.document import Element, read_document
from hittable.formats.xml.limits import OpenFiles, check_depth

VERSION = "1"


class Index:
    """A scene's elements. `root` is the first file's root, `roots` has every file's, and `included` each <include>'s.

    `elements` has every element, in the order written.
    """

    def __init__(self, root: Element, plugin_tags: Container[str]) -> None:
        self.included: dict[Element, Element] = {}
        self.elements: list[Element] = []
        self._plugin_tags = plugin_tags
        self._ids: dict[str, Element] = {}
        self.roots: dict[str, Element] = {}
        self._open = OpenFiles()
        self.root = root
        self._enter(self.root, 0)

    def find(self, element: Element, attribute: str) -> Element:
        """Return the element whose id an attribute holds."""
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
        self.roots[os.path.realpath(root.file)] = root
        with self._open.inside(root.file):
            self._visit(root, depth)

    def _visit(self, element: Element, depth: int) -> None:
        check_depth(element, depth)
        self.elements.append(element)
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
        self._open.refuse_cycle(element, path)
        if key not in self.roots:  # a file that is included again brings the same objects, and the same ids
            root = element.call(read_document, path)
            self._enter(root, depth + 1)
        self.included[element] = self.roots[key]
