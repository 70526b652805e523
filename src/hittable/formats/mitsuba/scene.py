"""The top level of a Mitsuba file, as a Scene."""

from collections.abc import Mapping

from hittable.formats.xml_document import Element
from hittable.scene.scene import Scene


def read_mitsuba(root: Element, define: Mapping[str, str]) -> Scene:
    raise root.error("Mitsuba scenes cannot be read")
