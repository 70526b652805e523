"""Limits on how far a scene file may expand. Both XML languages are checked against them before expanding."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hittable.formats.xml.document import MAX_DEPTH, TOO_DEEP, Element
from hittable.geometry.hittable import Hittable
from hittable.geometry.nesting import MOST_COPIES
from hittable.textures.texture import MAX_TEXTURES, Texture

# A few files that each include the next twice would never finish.
MAX_INCLUDES = 100_000
MAX_REPEATED_ELEMENTS = 1_000_000


def check_depth(element: Element, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise element.error(TOO_DEEP)


def check_copies(element: Element, count: int) -> None:
    if count > MOST_COPIES:
        raise element.error(f"groups and instances multiply out to {count:,} objects, and the limit is {MOST_COPIES:,}")


def check_textures(element: Element, count: int) -> None:
    if count > MAX_TEXTURES:
        raise element.error(f"its textures multiply out to {count:,}, and the limit is {MAX_TEXTURES:,}")


class Sizes:
    """Counts the objects that a hittable or texture expands to, without expanding it."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, int]] = {}  # holding each object keeps its id from being used again

    def __call__(self, made: Hittable | Texture) -> int:
        if id(made) not in self._known:
            if isinstance(made, Hittable):
                size = max(sum(map(self, made._children())), 1)  # an empty group takes time to traverse too
            else:
                size = 1 + sum(self(value) for value in vars(made).values() if isinstance(value, Texture))
            self._known[id(made)] = made, size
        return self._known[id(made)][1]


class OpenFiles:
    """The chain of files that include one another."""

    def __init__(self) -> None:
        self._chain: dict[str, Path] = {}

    def refuse_cycle(self, include: Element, path: Path) -> None:
        if os.path.realpath(path) in self._chain:
            chain = " -> ".join(map(str, [*self._chain.values(), path]))
            raise include.error(f"the includes form a cycle: {chain}")

    @contextmanager
    def inside(self, path: Path) -> Iterator[None]:
        key = os.path.realpath(path)
        self._chain[key] = path
        yield
        del self._chain[key]


class Includes:
    """Counts the includes that are carried out, and the elements that they bring a second time."""

    def __init__(self) -> None:
        self._count = self._repeated = 0
        self._sizes: dict[Element, int] = {}

    def count(self, include: Element, root: Element) -> None:
        self._count += 1
        if root in self._sizes:
            self._repeated += self._sizes[root]
        else:
            self._sizes[root] = _elements_in(root)
        advice = "to repeat something, refer to it by its id"
        if self._count > MAX_INCLUDES:
            raise include.error(f"files are included over {MAX_INCLUDES:,} times; {advice}")
        if self._repeated > MAX_REPEATED_ELEMENTS:
            raise include.error(
                f"files that are included again bring over {MAX_REPEATED_ELEMENTS:,} elements; {advice}"
            )


def _elements_in(element: Element) -> int:
    return len(element.children) + sum(map(_elements_in, element.children))
