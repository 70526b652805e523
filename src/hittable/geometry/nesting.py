"""The limits on how deeply hittables nest, and on how many objects a nest stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hittable.errors import InvalidValueError

if TYPE_CHECKING:
    from hittable.geometry.hittable import Hittable

MAX_NESTING = 10_000
"""Each level of instances transforms all that is inside it, so the time grows with the square of the depth."""

MOST_COPIES = 2**24
"""Nesting may multiply out to at most this many shapes, meshes and instances. An array of shapes counts as one."""

MANY = 10
"""A hittable that occurs this often is measured once. If it also has this many leaves, they then count as one."""

_SAFE_RECURSION = 150
"""What recurses takes up to five calls for a level, and Python allows 1,000."""


def composites_in(root: Hittable) -> tuple[list[Hittable], int]:
    """Return each hittable that has children, once and after those inside it, and the depth of the nesting."""
    depths: dict[int, int] = {}
    ordered: list[Hittable] = []
    pending: list[tuple[Hittable, list[Hittable] | None]] = [(root, None)] if root._children() else []
    while pending:
        node, inner = pending.pop()
        if inner is not None:
            depths[id(node)] = 1 + max((depths[id(child)] for child in inner), default=0)
            ordered.append(node)
        elif id(node) not in depths:
            inner = [child for child in node._children() if child._children()]
            pending += [(node, inner), *((child, None) for child in inner)]
    if (depth := depths.get(id(root), 0)) > MAX_NESTING:
        raise InvalidValueError(
            f"groups, instances and solids are nested {depth:,} deep, and the limit is {MAX_NESTING:,}; "
            "put the members side by side in one group"
        )
    return ordered, depth


def check_expansion(root: Hittable) -> int:
    """Refuse a hittable that is too large to go through instance by instance. Returns the depth of its nesting."""
    composites, depth = composites_in(root)
    counts: dict[int, int] = {}
    for node in composites:
        counts[id(node)] = sum(counts.get(id(child), 1) for child in node._children())
    check_count(counts.get(id(root), 1))
    return depth


def repeated_in(root: Hittable) -> tuple[list[Hittable], int]:
    """Return the composites that are worth measuring once, each after those inside it, and the depth of the nesting.

    Refuses a hittable that is too large even if the innermost of those count as one object each.
    """
    composites, depth = composites_in(root)
    occurrences, of_parents = Counter({id(root): 1}), Counter[int]()
    for node in reversed(composites):
        for key in (id(child) for child in node._children() if child._children()):
            occurrences[key] += occurrences[id(node)]
            of_parents[key] = max(of_parents[key], occurrences[id(node)])
    # Each must occur twice as often as its parents, which keeps them from nesting deeply.
    repeated = {id(x): x for x in composites if occurrences[id(x)] >= max(MANY, 2 * of_parents[id(x)])}
    counts, has_repeats = dict[int, int](), set[int]()
    for node in composites:
        keys = list(map(id, node._children()))
        counts[id(node)] = sum(counts.get(key, 1) for key in keys)
        if not has_repeats.isdisjoint(keys):
            has_repeats.add(id(node))
        elif id(node) in repeated and counts[id(node)] >= MANY:
            has_repeats.add(id(node))
            counts[id(node)] = 1
    check_count(counts.get(id(root), 1))
    return list(repeated.values()), depth


def check_count(total: int) -> None:
    if total > MOST_COPIES:
        count = f"{total:,}" if total < 10**18 else "over 10^18"
        raise InvalidValueError(
            f"the scene's groups and instances multiply out to {count} objects, and the limit is {MOST_COPIES:,}"
        )


@contextmanager
def recursing(what: str, depth: int) -> Iterator[None]:
    """Turn a RecursionError into a clear one, if it may come from nesting `depth` levels deep."""
    try:
        yield
    except RecursionError:
        if depth <= _SAFE_RECURSION:
            raise
        limit = f"the limit is Python's on recursion, which allows at least {_SAFE_RECURSION} levels"
        raise InvalidValueError(f"{what} nested too deeply; {limit}") from None
