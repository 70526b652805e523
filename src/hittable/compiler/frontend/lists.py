"""List mutation. Compiled lists are immutable values, so a mutation rebinds the one variable that holds the list."""

import functools
from dataclasses import dataclass
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import LocalList, Ragged, Symbolic, nodes, sites_of
from hittable.compiler.codegen.values import Value, select
from hittable.compiler.frontend.iteration import items_of
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.tables import check_index, whole_index

METHODS = ("append", "extend", "sort")


@dataclass(frozen=True, eq=False)
class Mutation(Symbolic):
    """One of a list's `METHODS`, bound to the list and about to be called."""

    name: str
    target: Any


def appended(target: Any, item: Any) -> LocalList | Ragged:
    if not isinstance(target, Ragged):
        return LocalList([*target, item], sites_of(target))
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


def owning_variable(target: Any, path: tuple[int, ...], variables: dict[str, Any], stack: list[Any]) -> str | None:
    """Return the variable that holds a list, or None if no live one does. Raises if the list may be aliased.

    `path` is the chain of call sites down to the function that mutates it.
    """
    sites = sites_of(target)
    if any(site[: len(path)] != path for site in sites):
        raise Unsupported("a function can change only the lists that it has made; copy this one with list()")

    def is_alias(x: Any) -> bool:
        return isinstance(x, LocalList | Symbolic) and not sites.isdisjoint(vars(x).get("sites", ()))

    names = [name for name, x in variables.items() if isinstance(x, LocalList | Ragged) and x.sites == sites]
    if sum(map(is_alias, nodes((variables, stack)))) > min(len(names), 1):
        raise Unsupported("a list cannot be changed while another name, list or loop holds it; copy it with list()")
    return names[0] if names else None
