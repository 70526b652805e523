"""Mitsuba's objects and their properties. Any property that is never read is reported, so none is lost silently."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hittable.fields.wording import near_miss
from hittable.formats.mitsuba.document import Document, is_object
from hittable.formats.mitsuba.values import floats, matrix_of, triple
from hittable.formats.xml.document import Element
from hittable.formats.xml.limits import check_copies, check_depth, check_textures
from hittable.geometry.transform import IDENTITY, Matrix

_TRAITS = frozenset({"texture", "normalmap", "alpha_u", "bumpmap", "bump", "mesh_attribute"})


class Node:
    """An object's element, with its references followed.

    traits: which of `_TRAITS` occur in it at any depth, as a tag, a type or a property's name.
    depth, shapes, parts: how deeply it nests, and how many shapes or other objects it multiplies out to.
    """

    def __init__(self, element: Element, document: Document, nested: dict[Element, "Node"]) -> None:
        self.element, self.document, self._nested = element, document, nested
        self.tag, self.type = element.tag, element.attributes.get("type", "")
        self.version = document.version(element)
        self._named = {child.attributes["name"]: child for child in element.children if "name" in child.attributes}
        self._unused = dict.fromkeys(element.children)
        self._asked: set[str] = set()
        self._is_used = False
        inner = nested.values()
        self.traits: frozenset[str] = frozenset({self.tag, self.type, *self._named}).intersection(_TRAITS)
        self.traits = self.traits.union(*{node.traits for node in inner})
        self.depth: int = 1 + max((node.depth for node in inner), default=0)
        self.shapes: int = max(sum(node.shapes for node in inner if node.tag == "shape"), 1)
        self.parts: int = 0 if self.tag in ("scene", "shape") else 1 + sum(node.parts for node in inner)

    @property
    def is_old(self) -> bool:
        """Whether the object is in the dialect of Mitsuba 0.5 and 0.6, where some defaults differ."""
        return self.version == 0

    @property
    def title(self) -> str:
        return f"the {self.type} {self.tag}".replace("  ", " ")

    def __contains__(self, name: str) -> bool:
        return name in self._named

    def take(self, name: str, *tags: str) -> Element | None:
        """Mark a property as read and return its element, which must have one of `tags`, if any are listed."""
        self._asked.add(name)
        self._is_used = True
        if (child := self._named.get(name)) is None:
            return None
        self._unused.pop(child, None)
        target = self.document.target(child)
        if tags and target.tag not in tags:
            raise child.invalid(f"{name} of {self.title} must be given by <{tags[0]}>, not <{target.tag}>")
        return target

    def object(self, name: str) -> "Node | None":
        """Return the nested object that gives a property; None if it is absent or a plain value."""
        return self._nested.get(self._named[name]) if self.take(name) else None

    def objects(self, tag: str) -> list["Node"]:
        """Mark as read and return all the nested objects with a tag, whatever their names."""
        found = {child: node for child, node in self._nested.items() if node.tag == tag}
        self._is_used = True
        for child in found:
            self._unused.pop(child, None)
        return list(found.values())

    def by_name(self, tag: str) -> dict[str, "Node"]:
        """Return the nested objects with a tag by name, with "" for one that has none."""
        return {child.attributes.get("name", ""): node for child, node in self._nested.items() if node.tag == tag}

    def within(self, tag: str) -> list["Node"]:
        """Return the nested objects with a tag, and all their descendants."""
        found = list(dict.fromkeys(node for node in self._nested.values() if node.tag == tag))
        seen = set(found)
        for node in found:
            found.extend(fresh := [inner for inner in dict.fromkeys(node._nested.values()) if inner not in seen])
            seen.update(fresh)
        return found

    def only(self, tag: str) -> "Node | None":
        found = self.objects(tag)
        if len(found) > 1:
            raise found[1].element.error(f"{self.title} already has a <{tag}>, at {found[0].element.place}")
        return found[0] if found else None

    def number(self, name: str, default: float) -> float:
        given = self.take(name, "float", "integer")
        return default if given is None else floats(given, "value", (1,))[0]

    def integer(self, name: str, default: int) -> int:
        if not (number := float(self.number(name, default))).is_integer():
            raise self.invalid(name, f"must be a whole number, not {number:g}")
        return int(number)

    def string(self, name: str, default: str, *tags: str) -> str:
        if (given := self.take(name, *(tags or ["string"]))) is None:
            return default
        given.check_attributes(["name"], ["value"])
        return given.attributes["value"]

    def choice(self, name: str, default: str, choices: Iterable[str], *tags: str) -> str:
        spellings = {choice.lower(): choice for choice in choices}
        if (text := self.string(name, default, *tags)).lower() not in spellings:
            hint = near_miss(text, spellings.values()) or f"; it may be {', '.join(spellings.values())}"
            raise self.invalid(name, f"cannot be {text[:60]!r}{hint}")
        return spellings[text.lower()]

    def boolean(self, name: str, default: bool = False) -> bool:
        return self.choice(name, str(default), ("true", "false"), "boolean") == "true"

    def vector(self, name: str, default: tuple[float, float, float]) -> NDArray[np.float64]:
        given = self.take(name, "point", "vector")
        return np.array(default, float) if given is None else triple(given, 0.0, ("name",))

    def transform(self, name: str = "to_world") -> Matrix:
        given = self.take(name, "transform", "animation")
        if given is not None and given.tag == "animation":
            self.document.warn(given, "an <animation> stays at its first keyframe")
            given = next(iter(given.children), None)
        if given is None:
            return IDENTITY
        for step in () if self.is_old else given.children:
            if step.tag == "rotate" and abs(np.linalg.norm(triple(step, 0.0, ("angle",))) - 1.0) > 0.02:
                self.document.warn(step, "the axis of <rotate> is made unit, where Mitsuba 3 would distort")
        return matrix_of(given)

    def file(self) -> Path:
        if (given := self.take("filename", "string")) is None:
            raise self.element.invalid(f"{self.title} needs a filename")
        given.check_attributes(["name"], ["value"])
        return self.document.locate(given, "value")

    def ignore(self, *names: str) -> None:
        """Mark as read properties that make no difference to the image."""
        for name in names:
            self.take(name)

    def expect(self, **defaults: float) -> None:
        """Accept unsupported properties while they have these values. Any other value is reported as ignored."""
        for name, default in defaults.items():
            if (self.boolean(name, default) if isinstance(default, bool) else self.number(name, default)) != default:
                self._unused[self._named[name]] = None

    def warn(self, message: str) -> None:
        self.document.warn(self.element, message)

    def replaced(self, outcome: str) -> None:
        """Warn of what becomes of an unsupported object. That one warning covers its unread properties too."""
        self.warn(f"{self.title} {outcome}")
        self._unused.clear()

    def unsupported(self, outcome: str, unsupported_types: Iterable[str], known: Iterable[str]) -> None:
        """Warn as `replaced` does, but raise for a type that Mitsuba does not have either."""
        if self.type not in unsupported_types:
            hint = near_miss(self.type, [*known, *unsupported_types])
            raise self.element.error(f"unknown {self.tag} type {self.type!r}{hint}")
        self.replaced(outcome)

    def invalid(self, name: str, problem: str) -> Exception:
        return self._named.get(name, self.element).invalid(f"{name} of {self.title} {problem}")

    def warn_unused(self) -> None:
        """Warn of each unread property, unless the whole object had no part in the scene."""
        for child in self._unused if self._is_used else ():
            name = child.attributes.get("name")
            what = f"<{self.document.target(child).tag}>" if name is None else repr(name)
            hint = "" if name is None or name in self._asked else near_miss(name, self._asked - self._named.keys())
            self.document.warn(child, f"{what} of {self.title} is ignored{hint}")


def object_graph(document: Document) -> dict[Element, Node]:
    """Return a node for each object, checking for cycles and against the limits before anything is read or made."""
    nodes: dict[Element, Node] = {}
    in_progress: set[Element] = set()

    def visit(element: Element) -> Node:
        if element not in nodes:
            check_depth(element, len(in_progress))
            in_progress.add(element)
            nested = {}
            for child in element.children:
                target = document.target(child)
                if target in in_progress:
                    raise child.error(f"{child.attributes.get('id')!r} is used inside itself, which makes a cycle")
                if is_object(target):
                    nested[child] = visit(target)
            in_progress.remove(element)
            node = nodes[element] = Node(element, document, nested)
            check_depth(element, node.depth)
            check_copies(element, node.shapes)
            check_textures(element, node.parts)
        return nodes[element]

    visit(document.root)
    return nodes
