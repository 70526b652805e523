"""Finding the object ids that a name or a hittable stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss

if TYPE_CHECKING:
    from hittable.geometry.hittable import Hittable


def uses_in(root: Hittable) -> Counter[int]:
    """Count how many times each object, by `id`, is instanced in a hittable."""
    holders = holders_in(root)
    waiting = Counter(id(child) for node in holders for child in node._children())
    uses, ready = Counter({id(root): 1}), [root] if holders else []
    while ready:  # a holder hands its count down once all those around it have
        count = uses.pop(id(node := ready.pop()))
        for child in node._children():
            uses[id(child)] += count
            waiting[id(child)] -= 1
            if not waiting[id(child)] and child.name is None and child._children():
                ready.append(child)
    return uses


def holders_in(root: Hittable) -> list[Hittable]:
    """Return the unnamed composites between a hittable and its objects."""
    found, pending = dict[int, "Hittable"](), [root]
    while pending:
        if id(node := pending.pop()) not in found and node.name is None and node._children():
            found[id(node)] = node
            pending.extend(node._children())
    return list(found.values())


def ids_of(wanted: object, objects: Sequence[Hittable], uses: Sequence[int], holders: Sequence[Hittable]) -> list[int]:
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
        raise InvalidValueError(
            f"mask: {brief(wanted)} is not in the scene, or is inside something named, or is a volume"
        )
    if id(wanted) not in own and any(own[id(objects[k])] < uses[k] for k in ids):
        raise InvalidValueError(
            f"mask: {brief(wanted)} shares its id with other instances of the same thing; give it a name"
        )
    if id(wanted) not in own and not any(holder is wanted for holder in holders):
        # It is known only by what it holds. If a name hides that too, the pixels found may be another instance's.
        hidden = {id(part) for item in objects if id(item) not in own for part in item._with_descendants()}
        if any(id(objects[k]) in hidden for k in ids):
            raise InvalidValueError(f"mask: {brief(wanted)} is not in the scene, or is inside something named")
    return ids
