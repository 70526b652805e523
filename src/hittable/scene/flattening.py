"""Flattening a scene graph of hittables into `Contents`."""

from typing import Generic, TypeVar

import numpy as np

from hittable.errors import InvalidValueError
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.node import CSGNode, require_solid
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shape import Shape
from hittable.geometry.transform import IDENTITY
from hittable.materials.material import Material
from hittable.scene.contents import COPY, NONE, ClippedModel, Contents, Member, as_models, placed, single, together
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
    def __init__(self) -> None:
        self.materials: Numbering[Material] = Numbering()
        self.objects: Numbering[Hittable] = Numbering()
        self._contents: dict[int, Contents] = {}
        self._models: dict[int, Contents] = {}

    def contents(self, root: Hittable) -> Contents:
        """Flatten a hittable. This does not recurse, since a loop in a script can nest groups deeply."""
        pending = [(root, False)]
        while pending:
            node, is_ready = pending.pop()
            if id(node) in self._contents:
                continue
            if isinstance(node, Shape | Mesh):
                member = Member(node, self.materials(node.material), self.objects(node))
                self._contents[id(node)] = Contents([member] if member.size else [])
            elif is_ready:
                self._contents[id(node)] = self._composite(node)
            else:
                self.objects(None if node.name is None else node)
                pending += [(node, True), *((child, False) for child in reversed(node._children()))]
        return self._contents[id(root)]

    def _composite(self, node: Hittable) -> Contents:
        if not isinstance(node, Group | Instance | CSGNode | Clipped):
            raise InvalidValueError(f"{type(node).__name__} cannot be traced; a new kind of surface subclasses Shape")
        children = [self._contents[id(child)] for child in node._children()]
        matrix = node.transform if isinstance(node, Instance) else IDENTITY
        if isinstance(node, Instance) and not np.array_equal(matrix, IDENTITY):
            if id(node.child) not in self._models:
                self._models[id(node.child)] = as_models(children[0])
            inner = self._models[id(node.child)]
        elif isinstance(node, Clipped):
            inner = single(ClippedModel([], children[0], np.array(node.point), np.array(node.normal)))
        elif isinstance(node, CSGNode):
            require_solid(type(node).__name__, node)  # a group in it may have changed
            operations = {Intersection: CsgOp.INTERSECTION, Difference: CsgOp.DIFFERENCE}
            operation = next((x for cls, x in operations.items() if isinstance(node, cls)), CsgOp.UNION)
            inner = csg_contents(operation, children)
        else:
            inner = together(children)
        owner, override = NONE if node.name is None else self.objects(node), node.override and node.material is not None
        return placed(inner, np.array([(matrix, self.materials(node.material), override, owner)], COPY))
