"""The tree of groups and instances, flattened to shapes and meshes that stand in one frame, and copies of such."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh import Mesh
from hittable.geometry.shape import Shape
from hittable.geometry.solids.clipped import Clipped
from hittable.geometry.solids.closed import require_solid
from hittable.geometry.solids.combination import Combination as Solid
from hittable.geometry.solids.difference import Difference
from hittable.geometry.solids.intersection import Intersection
from hittable.geometry.transform import IDENTITY
from hittable.materials.material import Material

NONE = -1
MOST_COPIES = 2**24
"""The most shapes, meshes and instances that nesting may multiply out to. An array of shapes counts as one."""

LARGE_ARRAY = 1024
LARGE_MESH = 100_000
"""From these sizes on, a leaf has a tree of its own, which is kept from one render to the next."""

COPY = np.dtype([("matrix", "f8", (4, 4)), ("material", "i4"), ("override", "?"), ("owner", "i4")])
"""Where something stands, and the material and the name that it is given there."""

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


class Member(NamedTuple):
    leaf: Any
    material: int
    owner: int

    @property
    def size(self) -> int:
        return (
            len(self.leaf.faces) if isinstance(self.leaf, Mesh) else 1 if self.leaf._rows is None else self.leaf._rows
        )


@dataclass(eq=False)
class Model:
    """Geometry that is built once however often it is placed: only meshes, or only shapes."""

    members: list[Member]


@dataclass(eq=False)
class Contents:
    members: list[Member] = field(default_factory=list)
    copies: dict[Model, NDArray[Any]] = field(default_factory=dict)


class Operation(enum.IntEnum):
    UNION = 0
    INTERSECTION = 1
    DIFFERENCE = 2


@dataclass(eq=False)
class Combination(Model):
    """Two solids. A union has only the first: the group of its operands, whose inner faces then change nothing."""

    operation: Operation
    first: Contents
    second: Contents | None = None


@dataclass(eq=False)
class Cut(Model):
    """What is left of `whole` behind a plane."""

    whole: Contents
    point: NDArray[np.float64]
    normal: NDArray[np.float64]


def unmoved() -> NDArray[Any]:
    return np.array([(IDENTITY, NONE, False, NONE)], COPY)


def nested(outer: NDArray[Any], inner: NDArray[Any]) -> NDArray[Any]:
    """Each of `inner` inside each of `outer`. `inner` may have more fields than a copy has."""
    result, outer = np.tile(inner, (len(outer), 1)), outer[:, None]
    result["matrix"] = outer["matrix"] @ inner["matrix"]
    overrides = outer["override"] & (outer["material"] != NONE)
    result["material"] = np.where(overrides | (inner["material"] == NONE), outer["material"], inner["material"])
    result["override"] |= overrides
    result["owner"] = np.where(outer["owner"] != NONE, outer["owner"], inner["owner"])
    return result.ravel()


def as_models(contents: Contents, keep_shapes: bool = False) -> Contents:
    """With its members gathered into models; with `keep_shapes`, all but the small shapes."""
    shapes, meshes, alone = list[Member](), list[Member](), list[list[Member]]()
    for member in contents.members:
        is_mesh = isinstance(member.leaf, Mesh)
        if member.size >= (LARGE_MESH if is_mesh else LARGE_ARRAY):
            alone.append([member])
        else:
            (meshes if is_mesh else shapes).append(member)
    groups = [*alone, meshes] if keep_shapes else [*alone, meshes, shapes]
    models = {Model(members): unmoved() for members in groups if members}
    return Contents(shapes if keep_shapes else [], models | contents.copies)


class Flattener:
    def __init__(self) -> None:
        self.materials: Numbering[Material] = Numbering()
        self.objects: Numbering[Hittable] = Numbering()
        self._contents: dict[int, Contents] = {}
        self._models: dict[int, Contents] = {}

    def contents(self, node: Hittable) -> Contents:
        if isinstance(node, Shape | Mesh):
            member = Member(node, self.materials(node.material), self.objects(node))
            return Contents([member] if member.size else [])
        if id(node) not in self._contents:
            self._contents[id(node)] = self._composite(node)
        return self._contents[id(node)]

    def _composite(self, node: Hittable) -> Contents:
        if not isinstance(node, Group | Instance | Solid | Clipped):
            raise InvalidValueError(f"{type(node).__name__} cannot be traced; a new kind of surface subclasses Shape")
        owner = NONE if node.name is None else self.objects(node)
        material, override = self.materials(node.material), node.override and node.material is not None
        matrix = node.transform if isinstance(node, Instance) else IDENTITY
        if isinstance(node, Instance) and not np.array_equal(matrix, IDENTITY):
            if id(node.child) not in self._models:
                self._models[id(node.child)] = as_models(self.contents(node.child))
            inner = self._models[id(node.child)]
        elif isinstance(node, Clipped):
            cut = Cut([], self.contents(node.child), np.array(node.point), np.array(node.normal))
            inner = Contents([], {cut: unmoved()})
        elif isinstance(node, Solid):
            inner = self._combined(node)
        else:
            inner = _together([self.contents(child) for child in node._children()])
        members = [
            Member(leaf, material if override or own == NONE else own, named if owner == NONE else owner)
            for leaf, own, named in inner.members
        ]
        outer = np.array([(matrix, material, override, owner)], COPY)
        return Contents(members, {model: nested(outer, copies) for model, copies in inner.copies.items()})

    def _combined(self, node: Solid) -> Contents:
        require_solid(type(node).__name__, node)  # a group in it may have changed
        operands = [self.contents(operand) for operand in node.operands]
        if isinstance(node, Intersection):
            return _intersected(operands)
        if isinstance(node, Difference):
            return _combination(Operation.DIFFERENCE, operands[0], _together(operands[1:]))
        return _combination(Operation.UNION, _together(operands))


def _combination(operation: Operation, first: Contents, second: Contents | None = None) -> Contents:
    return Contents([], {Combination([], operation, first, second): unmoved()})


def _intersected(operands: Sequence[Contents]) -> Contents:
    """As a balanced tree of pairs."""
    if len(operands) == 1:
        return _combination(Operation.UNION, operands[0])
    middle = len(operands) // 2
    halves = [half[0] if len(half) == 1 else _intersected(half) for half in (operands[:middle], operands[middle:])]
    return _combination(Operation.INTERSECTION, *halves)


def _together(parts: Sequence[Contents]) -> Contents:
    total = sum(len(part.members) + sum(map(len, part.copies.values())) for part in parts)
    check_count(total)
    copies: dict[Model, list[NDArray[Any]]] = {}
    for part in parts:
        for model, some in part.copies.items():
            copies.setdefault(model, []).append(some)
    members = [member for part in parts for member in part.members]
    return Contents(members, {model: joined(lists) for model, lists in copies.items()})


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`np.concatenate`, which is slow to compare the types of many small structured arrays."""
    return np.frombuffer(bytearray().join(array.tobytes() for array in arrays), arrays[0].dtype)


def check_count(total: int) -> None:
    if total > MOST_COPIES:
        raise InvalidValueError(
            f"the scene's groups and instances multiply out to {total:,} objects, and the limit is {MOST_COPIES:,}"
        )
