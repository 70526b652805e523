"""Generators, `zip` and the like in users' code. Their items are worked out at once, and kept as a list.

That differs from Python only if one is read twice, or if what it reads changes before it is read. Both are refused.
"""

from dataclasses import replace
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import ITERATOR, LocalList, Sites, Symbolic, is_iterator, nodes
from hittable.compiler.frontend.closures import Closure

SPENT: Any = type("an iterator that has been read", (), {})()
"""This takes the place of an iterator in the variable that it was loaded from."""

READ_TWICE = "an iterator can be read only once, and by the function that holds it; make it a list with list()"


def as_iterator(items: Any, sources: Any) -> Any:
    """In users' code, mark the items as an iterator's. `sources` are the function and arguments that made it."""
    if not emitter().is_checked:
        return items
    sites, pending = set(ITERATOR), [sources]
    while pending:
        for node in nodes(pending.pop()):
            sites |= _sites(node)
            for name in node.code.co_freevars if isinstance(node, Closure) else ():
                if (name,) not in sites:
                    sites.add((name,))
                    pending.append(node.parent and node.parent.variables.get(name))
    if isinstance(items, tuple | list):
        return LocalList(items, frozenset(sites))
    return replace(items, sites=frozenset(sites))


def _sites(node: Any) -> Sites:
    return frozenset(vars(node).get("sites", ()) if isinstance(node, LocalList | Symbolic) else ())


def holds_iterator(tree: Any) -> bool:
    return any(map(is_iterator, nodes(tree)))


def refuse_if_awaited(name: str, state: Any) -> None:
    """Refuse to change a variable that an iterator in `state` has yet to read in Python."""
    if any((name,) in _sites(node) for node in nodes(state)):
        raise Unsupported(f"'{name}' changes while a generator has yet to read it; make the generator a list")
