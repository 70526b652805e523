"""Finding the object ids that a name or a hittable stands for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss


class Node(Protocol):
    """The part of a hittable's interface that is needed here."""

    @property
    def name(self) -> str | None: ...

    def _children(self) -> Sequence["Node"]: ...


def uses_in(root: Node) -> Counter[int]:
    """Count how many times each object, by `id`, is instanced in a hittable."""
    known: dict[int, Counter[int]] = {}

    def count(node: Node, total: Counter[int]) -> Counter[int]:
        if node.name is not None or not node._children():
            total[id(node)] += 1
            return total
        if id(node) not in known:
            known[id(node)] = Counter()
            for child in node._children():
                count(child, known[id(node)])
        total.update(known[id(node)])
        return total

    return count(root, Counter())


def holders_in(root: Node) -> list[Node]:
    """Return the unnamed composites between a hittable and its objects."""
    return [node for node in _within([root], past_names=False).values() if node.name is None and node._children()]


def nodes_in(root: Node) -> list[Node]:
    """List a hittable and its descendants once each, in an order that a copy of it shares."""
    return list(_within([root], past_names=True).values())


def _within(roots: Iterable[Node], past_names: bool) -> dict[int, Node]:
    """Collect the roots and their descendants by `id`, entering named ones only if `past_names`."""
    found, pending = dict[int, Node](), list(roots)
    while pending:
        if id(node := pending.pop()) not in found:
            found[id(node)] = node
            if past_names or node.name is None:
                pending.extend(node._children())
    return found


def ids_of(wanted: object, objects: Sequence[Node], uses: Sequence[int], holders: Sequence[Node]) -> list[int]:
    """Return the ids that a name or hittable selects. `uses` counts each object's instances in the scene."""
    if isinstance(wanted, str):
        if ids := [k for k, item in enumerate(objects) if item.name == wanted]:
            return ids
        hint = near_miss(wanted, {item.name for item in objects if item.name is not None})
        raise InvalidValueError(f"mask: no object is named {wanted!r}{hint or '; an outer name hides those inside'}")
    if isinstance(wanted, type) or not hasattr(wanted, "_children"):
        raise InvalidValueError(f"mask takes a name or a hittable, not {brief(wanted)}")
    own = uses_in(wanted)  # type: ignore[arg-type]
    ids = [k for k, item in enumerate(objects) if id(item) in own]
    if not ids:
        raise InvalidValueError(f"mask: {brief(wanted)} is not in the scene, or is inside something named")
    if id(wanted) not in own and any(own[id(objects[k])] < uses[k] for k in ids):
        raise InvalidValueError(
            f"mask: {brief(wanted)} shares its id with other instances of the same thing; give it a name"
        )
    if id(wanted) not in own and not any(holder is wanted for holder in holders):
        # It is known only by what it holds. If a name hides that too, the pixels found may be another instance's.
        hidden = _within((part for item in objects if id(item) not in own for part in item._children()), True)
        if any(id(objects[k]) in hidden for k in ids):
            raise InvalidValueError(f"mask: {brief(wanted)} is not in the scene, or is inside something named")
    return ids
