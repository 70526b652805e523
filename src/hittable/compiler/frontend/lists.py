"""Mutation. Compiled lists, arrays and objects are immutable, so it rebinds the one variable that holds them."""

import functools
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    MUTABLE,
    OUTSIDE,
    LocalList,
    Ragged,
    Record,
    Sites,
    SmallArray,
    Symbolic,
    nodes,
    sites_of,
)
from hittable.compiler.codegen.values import Value, select
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.tables import check_index, whole_index
from hittable.kernel import Hit

METHODS = ("append", "extend", "sort")
_ADVICE = {"list": "copy it with list()", "array": "copy it with np.array()", "object": "make a new one"}
_REPEATED = frozenset({(-3,)})


@dataclass(frozen=True, eq=False)
class Mutation(Symbolic):
    """One of a list's `METHODS`, bound to the list and about to be called."""

    name: str
    target: Any


def appended(target: Any, item: Any) -> LocalList | Ragged:
    if not isinstance(target, Ragged):
        return LocalList(with_duplicates_marked([*target, item]), sites_of(target))
    items = [where(target.count == k, item, old) for k, old in enumerate(target.items)]
    return Ragged((*items, item), target.count + 1, target.sites)


def extended(target: Any, more: Any) -> Any:
    return functools.reduce(appended, items_of(more), target)


def with_item(target: Any, index: Any, item: Any) -> LocalList:
    """Return the list with one item replaced. A run-time index that is out of range changes nothing."""
    if isinstance(target, Ragged):
        raise Unsupported("an item cannot be assigned in a list whose length varies")
    items = list(target)
    if isinstance(whole_index(index), Value):
        check_index(index, len(items), "assigns nothing")
        index = select(index < 0, index + len(items), index)
        items = [where(index == k, item, old) for k, old in enumerate(items)]
    else:
        items[index] = item
    return LocalList(items, sites_of(target))


def with_duplicates_marked(items: Any) -> list[Any]:
    """Mark the lists, arrays and objects that stand more than once among items, as the rows of `[[0] * 3] * 3` do."""
    counts = Counter(id(item) for item in items if isinstance(item, MUTABLE) and item.sites != OUTSIDE)
    return [_at_sites(item, item.sites | _REPEATED) if counts[id(item)] > 1 else item for item in items]


def _at_sites(item: Any, sites: Sites) -> Any:
    return LocalList(item, sites) if isinstance(item, LocalList) else replace(item, sites=sites)


def owning_variable(target: Any, roots: tuple[Any, ...] = ()) -> str | None:
    """Return the variable that holds a list, an array or an object, or None if no live one does.

    It raises if anything else may hold the target too, apart from the containers in `roots`.
    """
    sites, frames = sites_of(target), emitter().frames
    kind = "object" if isinstance(target, Record) else "array" if isinstance(target, SmallArray) else "list"
    advice = "use dataclasses.replace" if getattr(target, "cls", None) is Hit else _ADVICE[kind]
    if sites >= _REPEATED:
        raise Unsupported(f"this {kind} stands in several places of a list; make each row anew, in a comprehension")

    def count_in(*trees: Any) -> int:
        return sum(
            isinstance(x, LocalList | Symbolic) and not sites.isdisjoint(vars(x).get("sites", ())) for x in nodes(trees)
        )

    def count_held(frame: Any) -> int:
        held = *frame.variables.values(), *frame.stack
        return count_in(*[x for x in held if not any(x is root for root in (*roots, frame.lent))])

    # A caller may hold what an earlier call made at the same site, which is another object.
    path = frames[-1].path
    is_new = all(site[: len(path)] == path for site in sites) and not count_in(frames[-1].arguments)
    if sites >= OUTSIDE or (not is_new and any(map(count_held, frames[:-1]))):
        raise Unsupported(f"a function can change only the {kind}s that it has made; {advice}")
    variables = {} if roots else frames[-1].variables
    names = [name for name, x in variables.items() if isinstance(x, MUTABLE) and x.sites == sites]
    if count_held(frames[-1]) > min(len(names), 1):
        raise Unsupported(f"this {kind} cannot be changed while another name, list or loop holds it; {advice}")
    return names[0] if names else None
