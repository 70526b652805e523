"""Flattening a scene graph of hittables into `Contents`."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from hittable.errors import InvalidValueError
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.cut_materials import CutMaterials
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.node import CSGNode, require_solid
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.moving import Moving
from hittable.geometry.nesting import MOST_COPIES, check_count, composites_in
from hittable.geometry.shape import Shape
from hittable.geometry.transform import IDENTITY, is_identity
from hittable.images.objects import ObjectIds
from hittable.materials.material import Material
from hittable.scene.contents import COPY, NONE, Contents, Member, as_models, clipped, moving, placed, together
from hittable.scene.csg_expression import CsgOp, csg_contents

Item = TypeVar("Item")


class Numbering(Generic[Item]):
    """Numbers objects by identity, in the order in which they are met."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._numbers: dict[int, int] = {}

    def __call__(self, item: Item | None) -> int:
        if item is None:
            return NONE
        number = self._numbers.setdefault(id(item), len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Flattener:
    """Flattens one scene graph. `labels` numbers its shapes, meshes and named composites, and `ids` its objects."""

    def __init__(self) -> None:
        self.materials: Numbering[Material] = Numbering()
        self.labels: Numbering[Hittable] = Numbering()
        self._contents: dict[int, Contents] = {}
        self._models: dict[int, Contents] = {}
        self._cut_materials = CutMaterials()

    def contents(self, root: Hittable) -> Contents:
        """Flatten a hittable. This does not recurse, since a loop in a script can nest groups deeply."""
        composites, _ = composites_in(root)
        _check_copies(composites)
        ids = ObjectIds.of(root, _object_counter(root, composites))
        self.ids = dataclasses.replace(ids, nodes=list(map(_original, ids.nodes)))
        self._numbers = {id(node): number for number, node in enumerate(ids.nodes)}
        self._holders = set(ids.links[1::3])
        uses = Counter(id(child) for node in composites for child in node._children() if child._children())
        pending = [(root, False)]
        while pending:
            node, is_ready = pending.pop()
            if id(node) in self._contents:
                continue
            if isinstance(node, Shape | Mesh):
                source = self.labels(node)
                label = NONE if node.name is None else source
                member = Member(_traced(node), self.materials(node.material), self._first_id(node), label, source)
                self._contents[id(node)] = Contents([member] if member.size else [])
            elif is_ready:
                self._contents[id(node)] = self._composite(node)
                self._release(node, uses)
            else:
                self.labels(None if node.name is None else _original(node))
                pending += [(node, True), *((child, False) for child in reversed(node._children()))]
        return self._contents[id(root)]

    def _release(self, node: Hittable, uses: Counter[int]) -> None:
        """Drop the contents of the children that nothing else needs, or each level of a nest would keep its own."""
        for key in map(id, node._children()):
            if key in uses:
                uses[key] -= 1
                if not uses[key]:
                    del self._contents[key]
                    self._models.pop(key, None)

    def _composite(self, node: Hittable) -> Contents:
        if not isinstance(node, Group | Instance | Moving | CSGNode | Clipped):
            raise InvalidValueError(f"{type(node).__name__} cannot be traced; a new kind of surface subclasses Shape")
        children = [self._contents[id(child)] for child in node._children()]
        matrix = node.transform if isinstance(node, Instance) else IDENTITY
        shifts = self._id_shifts(node)
        shift = shifts.pop() if len(shifts) == 1 else 0  # an only child's goes in the copy, so that models are shared
        for k in np.flatnonzero(shifts) if shifts else ():
            children[k] = placed(children[k], np.array([(IDENTITY, NONE, False, NONE, shifts[k], NONE)], COPY))
        if isinstance(node, Instance | Moving) and not _is_unmoved(node):
            if id(node.child) not in self._models:
                self._models[id(node.child)] = as_models(children[0])
            inner = self._models[id(node.child)]
            inner = moving(inner, node._motion) if isinstance(node, Moving) else inner
        elif isinstance(node, Clipped):
            inner = clipped(children[0], *np.array(node.planes).swapaxes(0, 1))
        elif isinstance(node, CSGNode):
            require_solid(type(node).__name__, node)  # a group in it may have changed
            operations = {Intersection: CsgOp.INTERSECTION, Difference: CsgOp.DIFFERENCE}
            operation = next((x for cls, x in operations.items() if isinstance(node, cls)), CsgOp.UNION)
            inner = csg_contents(operation, list(map(self._inheriting, children, self._cut_materials.of(node))))
        else:
            inner = together(children)
        number, override = self._numbers.get(id(node)), node.override and node.material is not None
        owner = NONE if number is None or number in self._holders else self._first_id(node)
        label = self.labels(None if node.name is None else _original(node))
        return placed(inner, np.array([(matrix, self.materials(node.material), override, owner, shift, label)], COPY))

    def _inheriting(self, operand: Contents, material: Material | None) -> Contents:
        """Give a material to the parts of a CSG operand that have none."""
        if material is None:
            return operand
        return placed(operand, np.array([(IDENTITY, self.materials(material), False, NONE, 0, NONE)], COPY))

    def _first_id(self, node: Hittable) -> int:
        """Return the first id in a node where it first occurs, or 0 if it is only ever inside an object."""
        return self.ids.firsts[self._numbers[id(node)]] if id(node) in self._numbers else 0

    def _id_shifts(self, node: Hittable) -> list[int]:
        """Return how far the ids in each child are from those of its first occurrence; nothing within an object."""
        if self._numbers.get(id(node)) not in self._holders:
            return []
        start, shifts = self._first_id(node), []
        for child in node._children():
            number = self._numbers[id(child)]
            shifts.append(start - self.ids.firsts[number])
            start += self.ids.counts[number]
        return shifts


def _traced(leaf: Hittable) -> Hittable:
    return leaf._traced if isinstance(leaf, Shape) else leaf


def _object_counter(root: Hittable, composites: list[Hittable]) -> Callable[[Hittable], int | None]:
    """Return the rule for what is an object, as `ObjectIds.of` takes it. Inner composites come first.

    It is the outermost name, or else a shape or a mesh. If those are too many, only groups are looked into.
    """
    counts: dict[int, int] = {}

    def count(node: Hittable) -> int:
        if id(node) not in counts:
            counts[id(node)] = int(isinstance(node, Shape | Mesh) and Member(_traced(node), 0, 0, 0, 0).size > 0)
        return counts[id(node)]

    for node in composites:
        total = sum(map(count, node._children()))
        counts[id(node)] = total if node.name is None else min(total, 1)
    holder = Hittable if count(root) <= MOST_COPIES else Group
    return lambda x: None if x.name is None and isinstance(x, holder) and x._children() else min(count(x), 1)


def _original(node: Hittable) -> Hittable:
    """Return the user's own composite, of which this may be a copy without the volumes."""
    return vars(node).get("_original", node)  # type: ignore[no-any-return]


def _check_copies(composites: list[Hittable]) -> None:
    """Refuse a nest that multiplies out too far, before any memory is spent on it. Inner composites come first."""
    counts: dict[int, tuple[int, int]] = {}
    for node in composites:
        members = copies = 0
        for child in node._children():
            own, shared = counts.get(id(child)) or (isinstance(child, Shape | Mesh), 0)
            members, copies = members + own, copies + shared
        check_count(members + copies)
        if not isinstance(node, Group) and members and not _is_unmoved(node):  # they become at least one model
            members, copies = 0, copies + 1
        counts[id(node)] = members, copies


def _is_unmoved(node: Hittable) -> bool:
    return isinstance(node, Instance) and is_identity(node.transform)
