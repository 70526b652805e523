"""Prints hittables as a tree."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

_MAX_CHILDREN = 12
_MAX_LINES = 200


class Node(Protocol):
    """A hittable."""

    def _describe(self) -> str: ...

    def _children(self) -> Sequence["Node"]: ...


def tree(root: Node) -> str:
    """A line for each hittable, indented under its parent. Long groups and very large trees are cut short."""
    lines = list(itertools.islice(_lines(root, ""), _MAX_LINES + 1))
    return "\n".join(lines if len(lines) <= _MAX_LINES else [*lines[:_MAX_LINES], "..."])


def _lines(node: Node, indent: str) -> Iterator[str]:
    yield indent + node._describe()
    children = node._children()
    shown = children if len(children) <= _MAX_CHILDREN else children[: _MAX_CHILDREN - 2]
    for child in shown:
        yield from _lines(child, indent + "  ")
    if len(shown) < len(children):
        yield f"{indent}  ... and {len(children) - len(shown):,} more"
