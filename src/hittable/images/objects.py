"""Numbering a scene's objects, and finding the ids that a name or a hittable stands for.

Ids count the scene graph's objects depth first. A surface's `owner` is its object's id where that first occurs.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.wording import brief, near_miss

if TYPE_CHECKING:
    from hittable.geometry.hittable import Hittable

_ROOT = -1


@dataclass(frozen=True, eq=False)
class ObjectIds:
    """The ids of a scene's objects, which count depth first. What occurs several times has other ids each time.

    nodes: the objects and the composites around them, each once.
    firsts, counts: each node's first id where it first occurs, and how many ids it holds.
    links: three numbers for each child of each node: the child, the node, and the child's first id there.
    """

    nodes: Sequence[Hittable]
    firsts: Sequence[int]
    counts: Sequence[int]
    links: Sequence[int]

    @classmethod
    def of(cls, root: Hittable, count_of: Callable[[Hittable], int | None]) -> ObjectIds:
        """Number a scene graph. `count_of` gives 1 for an object, 0 if that is empty, and None for any other node."""
        nodes, firsts, counts, links = list["Hittable"](), array("i"), array("i"), array("i")
        numbers, total, pending = dict[int, int](), 0, [(root, _ROOT, False)]
        while pending:
            node, parent, is_ready = pending.pop()
            if (number := numbers.setdefault(id(node), len(nodes))) == len(nodes):
                nodes.append(node)
                firsts.append(total)
                counts.append((count := count_of(node)) or 0)
                if count is None:
                    pending += [(node, parent, True), *((child, number, False) for child in reversed(node._children()))]
                    continue
            if is_ready:
                counts[number] = total - firsts[number]
            else:
                total += counts[number]
            links.extend((number, parent, total - counts[number]))
        return cls(nodes, firsts, counts, links)

    def objects(self) -> tuple[Hittable, ...]:
        """Return the hittable of each id."""
        found: list[Hittable] = []
        for number, start in zip(self.links[::3], self.links[2::3], strict=True):
            first, count = self.firsts[number], self.counts[number]
            if start == len(found) and count:  # or else it is a composite whose children have just been listed
                found += found[first : first + count] if first < start else [self.nodes[number]]
        return tuple(found)

    @cached_property
    def poses(self) -> NDArray[np.float64]:
        """The object-to-world matrix of each id at time 0. It is read-only, since frames may share it."""
        poses, holders = np.empty((self.counts[0] if self.nodes else 0, 4, 4)), set(self.links[1::3])
        # Each node's first ids and matrices, wherever it occurs. Backwards, its links all come before its children's.
        occurrences = {_ROOT: [(np.zeros(1, np.int64), np.identity(4)[None])]}
        for number, parent, start in zip(self.links[-3::-3], self.links[-2::-3], self.links[::-3], strict=True):
            if not self.counts[number]:
                continue
            if len(occurrences[parent]) > 1:
                starts, matrices = map(np.concatenate, zip(*occurrences[parent], strict=True))
                occurrences[parent] = [(starts, matrices)]
            ((starts, matrices),), node = occurrences[parent], self.nodes[number]
            starts = starts + start - (0 if parent == _ROOT else self.firsts[parent])
            if number in holders:
                placed = node._placed_child()
                occurrences.setdefault(number, []).append((starts, matrices @ placed[1] if placed else matrices))
            else:
                while placed := node._placed_child():
                    node, matrices = placed[0], matrices @ placed[1]
                poses[starts] = matrices
        poses.flags.writeable = False
        return poses

    def selection(self, wanted: object) -> NDArray[np.bool_]:
        """Return whether each id belongs to a name or a hittable."""
        if isinstance(wanted, str):
            if (selected := self._within({k for k, node in enumerate(self.nodes) if node.name == wanted})).any():
                return selected
            hint = near_miss(wanted, {node.name for node in self.nodes if node.name is not None})
            raise InvalidValueError(
                f"mask: no object is named {wanted!r}{hint or '; an outer name hides those inside'}"
            )
        if isinstance(wanted, type) or not hasattr(wanted, "_children"):
            raise InvalidValueError(f"mask takes a name or a hittable, not {brief(wanted)}")
        numbers = {k for k, node in enumerate(self.nodes) if node is wanted}
        selected = self._within(numbers) if numbers else self._held_by(wanted)  # type: ignore[arg-type]
        if not selected.any():
            raise InvalidValueError(
                f"mask: {brief(wanted)} is not in the scene, or is inside something named, or is a volume"
            )
        return selected

    def _within(self, numbers: Collection[int]) -> NDArray[np.bool_]:
        """Select the ids of every occurrence of some nodes."""
        selected, around = bytearray(self.counts[0]), set(numbers)
        for number, parent, start in zip(self.links[::3], self.links[1::3], self.links[2::3], strict=True):
            if number in around:
                around.add(parent)
                first, count = self.firsts[number], self.counts[number]
                if number in numbers or first < start:
                    selected[start : start + count] = (
                        b"\1" * count if number in numbers else selected[first : first + count]
                    )
        return np.frombuffer(selected, bool)

    def _held_by(self, stranger: Hittable) -> NDArray[np.bool_]:
        """Select the ids of what a hittable holds, though it is not in the scene itself."""
        known = {id(node): k for k, node in enumerate(self.nodes)}
        numbers, uses, pending = set[int](), dict[int, int](), [(stranger, False)]
        while pending:
            node, is_ready = pending.pop()
            if id(node) in known:
                numbers.add(known[id(node)])
                uses[id(node)] = self.counts[known[id(node)]]
            elif is_ready:
                uses[id(node)] = sum(uses.get(id(child), 0) for child in node._children())
            elif id(node) not in uses and node.name is None:
                pending += [(node, True), *((child, False) for child in node._children())]
        selected = self._within(numbers)
        # If the scene has more of it elsewhere, the pixels found may be another instance's.
        others = (self.nodes[k] for k in range(len(self.nodes)) if k not in numbers and self.nodes[k].name is not None)
        is_hidden = any(known.get(id(part)) in numbers for x in others for part in x._with_descendants())
        return selected & (not is_hidden and np.count_nonzero(selected) <= uses.get(id(stranger), 0))
