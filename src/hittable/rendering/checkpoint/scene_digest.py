"""A digest of a scene's classes and fields.

Only what a user states is covered: public classes and fields, with a built-in's defaults left out so that it may gain
a field. Names are left out too, since they change no sample.
"""

import enum
from types import BuiltinFunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.attributes import members_of
from hittable.fields.field import Field, fields_of
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in, is_users_member
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.node import CSGNode
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.arrays import MESH_WIDTHS
from hittable.images.image_table import ImageTable
from hittable.rendering.checkpoint.digests import BITS, digest, plain_digest
from hittable.scene.scene import Scene

_PARTS = {
    "Mesh": (*MESH_WIDTHS, "_later_vertices", "_later_normals"),
    "Instance": ("transform",),
    "Moving": ("poses",),
}
"""What is digested of the hittables that have no fields, besides their children and material."""


class SceneDigest:
    """Digests a scene by value, so that sharing makes no difference.

    `classes` numbers the user's classes and the functions in fields, and `objects` lists their objects.
    """

    rounds = True

    def __init__(self) -> None:
        self.classes: dict[Any, int] = {}
        self.objects: list[Plugin] = []
        self._known: dict[int, bytes] = {}

    def of(self, value: Any) -> bytes:
        if isinstance(value, Plugin | Hittable | ImageTable):
            if id(value) not in self._known:
                is_image = isinstance(value, ImageTable)
                self._known[id(value)] = self._image(value.pixels) if is_image else self._object(value)  # type: ignore[arg-type, union-attr]
            return self._known[id(value)]
        if isinstance(value, Scene):
            value = value.world, value.camera, value.background, value.lights, value.up, *filter(None, [value.fog])
        if isinstance(value, tuple | list):
            return digest("list", *map(self.of, value))
        return plain_digest(value, self.rounds) or self._other(value)

    def _other(self, value: Any) -> bytes:
        """Digest what else a class's own `__init__` may keep. Functions and classes are numbered with the others."""
        if isinstance(value, enum.Enum | frozenset | ModuleType | BuiltinFunctionType | np.ufunc):
            return digest(
                repr(sorted(map(repr, value)))
                if isinstance(value, frozenset)
                else getattr(value, "__name__", repr(value))
            )
        if type(value) is dict:
            return digest("dict", *[self.of(part) for item in value.items() for part in item])
        if (members := members_of(value)) is not None:
            return digest(self.of(type(value)), self.of(members))
        return digest(f"code {self.classes.setdefault(value, len(self.classes))}" if callable(value) else "unused")

    def _object(self, thing: Plugin | Hittable) -> bytes:
        cls: type = type(thing)
        if isinstance(thing, Clipped):  # each plane is a node around the last, as stored checkpoints have it
            found = self.of(thing.child)
            for point, normal in thing.planes:
                parts = "children", digest("list", found), "normal", self.of(normal), "point", self.of(point)
                found = digest("Clipped", *parts)
            return found
        if isinstance(thing, Plugin):
            values = {field.name: getattr(thing, field.name) for field in fields_of(thing) if _is_stated(thing, field)}
            values |= {"material": thing.material} if isinstance(thing, Hittable) else {}
            if not is_built_in(cls):
                self.objects.append(thing)
        else:
            cls = next(base for base in cls.__mro__ if is_built_in(base))
            values = {name: getattr(thing, name) for name in _PARTS.get(cls.__name__, ())}
            values |= {"children": thing._children() or None, "override": getattr(thing, "override", False) or None}
            values = self._unnamed(thing, values | {"material": thing.material})
            if cls is Instance and [name for name in values if values[name] is not None] == ["children"]:
                return self.of(values["children"][0])
        title = cls.__name__ if is_built_in(cls) else f"class {self.classes.setdefault(cls, len(self.classes))}"
        stated = [name for name in sorted(values) if values[name] is not None]
        return digest(title, *[part for name in stated for part in (name, self.of(values[name]))])

    def _unnamed(self, thing: Hittable, values: dict[str, Any]) -> dict[str, Any]:
        """Return a node's values as they would be without names, which add instances and keep others from merging."""
        if isinstance(thing, Instance):
            return _merged_instances(thing)
        return values | {"children": _merged_operands(thing) or None} if isinstance(thing, CSGNode) else values

    def _image(self, pixels: NDArray[Any]) -> bytes:
        """Digest an image, without the channels that may have been added to pack it."""
        is_float = pixels.dtype.kind == "f"
        if pixels.shape[2] == 4 and (pixels[..., 3] == (1 if is_float else np.iinfo(pixels.dtype).max)).all():
            pixels = pixels[..., :3]
        if pixels.shape[2] == 3 and (pixels[..., 1:] == pixels[..., :1]).all():
            pixels = pixels[..., :1]
        return digest("picture", "float" if is_float else pixels.dtype.name, self.of(pixels))


def _is_stated(plugin: Plugin, field: Field) -> bool:
    value = getattr(plugin, field.name)
    if field.required or isinstance(value, np.ndarray) or not isinstance(value, tuple | str | int | float):
        return True
    # The user's own default is part of what the user states.
    return bool(value != field.default) or is_users_member(type(plugin), field.name)


def _merged_instances(node: Hittable) -> dict[str, Any]:
    """Return the values of the one instance that a chain of them stands for."""
    matrix, material, override = np.identity(4), None, False
    while isinstance(node, Instance):
        if node.material is not None and not override:
            material, override = node.material, node.override
        matrix, node = matrix @ node.transform, node.child
    # A product's error is in proportion to its largest number, and depends on the CPU.
    for part in (matrix[:3, :3], matrix[:3, 3]):
        exponent = np.frexp(np.abs(part).max())[1] - BITS
        part[:] = np.ldexp(np.rint(np.ldexp(part, -exponent)), exponent)
    transform = None if np.array_equal(matrix, np.identity(4)) else matrix
    return {"children": [node], "transform": transform, "material": material, "override": override or None}


def _merged_operands(node: CSGNode) -> list[Hittable]:
    """List a CSG node's operands, with those of the nodes that an operator would have merged into it."""
    operands, waiting = list[Hittable](), list(reversed(node.operands))
    while waiting:
        inner = operand = waiting.pop()
        while isinstance(inner, Instance) and inner.material is None and (inner.transform == np.identity(4)).all():
            inner = inner.child
        if type(inner) is type(node) and inner.material is None and (node._is_associative or not operands):
            waiting += reversed(inner._children())
        else:
            operands.append(operand)
    return operands
