"""The object that each element stands for: a hittable, material, texture, light, camera or background."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from hittable.cameras.base_camera import BaseCamera
from hittable.fields.convert import argument
from hittable.fields.kinds import FINITE, NOT_NEGATIVE, Kind
from hittable.fields.plugin import Plugin
from hittable.fields.wording import near_miss
from hittable.formats.models import MODEL_READERS, is_gltf, read_geometry
from hittable.formats.xml.document import Element
from hittable.formats.xml.index import Index
from hittable.formats.xml.limits import Includes, Sizes, check_copies, check_depth, check_textures
from hittable.formats.xml.names import FAMILIES, attributes_of, element_classes, holds_objects
from hittable.formats.xml.nested_fields import FIELD, fields_inside
from hittable.formats.xml.transforms import STEPS, after_steps, split_at_last_transforms
from hittable.formats.xml.values import field_value, fixed_rows, numbers, value
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.union import Union
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.keywords import checked_material
from hittable.geometry.mesh.arrays import MESH_WIDTHS
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shape import Shape
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.materials.material import Material
from hittable.materials.volume import Volume
from hittable.textures.texture import Texture

LEAF_ATTRIBUTES = ("material", "color", "name", "id")
LATER = {"later-vertices": "vertices", "later-normals": "normals"}
"""The attributes of a <mesh> that deforms, and the arguments of `moving` that they are."""

_COMPOSITE_ATTRIBUTES = (*LEAF_ATTRIBUTES, "override")
_DIRECTIVES = ("render", "define", "include", *STEPS)


class Fog(NamedTuple):
    """What a <fog> stands for."""

    volume: Volume


@dataclass
class _Contents:
    """The parts of a hittable's element besides its fields. `cuts` are its steps up to the last <clip> or <move>."""

    keywords: dict[str, Any]
    cuts: Sequence[Element]
    matrix: Matrix
    members: list[Hittable]

    def placed(self, element: Element, make: Callable[..., Hittable]) -> Hittable:
        """Call `make` with the keywords, then clip and transform the result. The outermost object gets the name."""
        with element.error_context():
            if self.matrix is IDENTITY and not self.cuts:
                return make(**self.keywords)
            made = make(**{key: given for key, given in self.keywords.items() if key != "name"})
        made = after_steps(made, self.cuts)
        if self.matrix is IDENTITY and "name" not in self.keywords:
            return made
        return element.call(Instance, made, self.matrix, name=self.keywords.get("name"))


class Objects:
    """Makes each element's object once, when it is first needed."""

    def __init__(self, root: Element) -> None:
        self._classes = element_classes()
        self.index = Index(root, self._classes)
        self._makers: dict[str, Callable[[Element], Any]] = {
            "group": partial(self._composite, lambda *members, **keywords: Group(members, **keywords)),
            "union": partial(self._composite, Union),
            "intersection": partial(self._composite, Intersection),
            "difference": partial(self._composite, Difference),
            "use": self._use,
            "model": self._model,
            "mesh": self._mesh,
            "background": self._plain_background,
            "fog": self._fog,
        }
        self._made: dict[Element, tuple[Any, int]] = {}  # with how deeply each is nested inside
        self._in_progress: dict[Element, int] = {}
        self._includes = Includes()
        self.size_of = Sizes()
        self.models: dict[tuple[Any, ...], Hittable] = {}

    def items(self, parent: Element) -> Iterator[tuple[Element, Any]]:
        """Yield each child and its object, or None for a directive. Includes are expanded; definitions are left out."""
        for child in parent.children:
            is_hidden = child.tag in self._classes and (
                child.children or child.tag not in STEPS or not holds_objects(self._classes[child.tag])
            )
            directive = child.tag if child.tag in _DIRECTIVES and not is_hidden else None
            if directive == "define":
                self._define(child)
            elif directive == "include":
                self._includes.count(child, self.index.included[child])
                yield from self.items(self.index.included[child])
            elif directive in STEPS and parent.tag == "hittable":
                raise child.error(f"<{child.tag}> applies to its parent, so it must be inside a shape or a <group>")
            elif directive:
                yield child, None
            elif not isinstance(made := self._object(child), Material) or parent.tag != "hittable":
                yield child, made
            elif "id" not in child.attributes:
                raise child.error(f"<{child.tag}> would not be used: give it an id, or put it inside a shape or group")

    def cameras(self) -> list[BaseCamera]:
        """Return the cameras made so far, defined ones included, in the order written, but not those within others."""
        made = [x for x in self.index.elements if x in self._made and isinstance(self._made[x][0], BaseCamera)]
        held = {child for element in made for child in element.children}
        return list(dict.fromkeys(self._made[element][0] for element in made if element not in held))

    def _define(self, element: Element) -> None:
        element.check_attributes(())
        for child, made in self.items(element):
            if made is None:
                raise child.error(f"<{child.tag}> cannot go inside <define>")
            if "id" not in child.attributes and child.file == element.file:
                raise child.error(f"<{child.tag}> inside <define> needs an id, or it could never be used")

    def _object(self, element: Element) -> Any:
        if element not in self._made:
            self._in_progress[element] = 0
            check_depth(element, len(self._in_progress))
            made = self._make(element)
            self._made[element] = made, self._in_progress.pop(element) + 1
        made, depth = self._made[element]
        check_depth(element, depth)
        if self._in_progress:
            parent = next(reversed(self._in_progress))
            self._in_progress[parent] = max(self._in_progress[parent], depth)
        return made

    def _referred(self, element: Element, attribute: str) -> Any:
        target = self.index.find(element, attribute)
        if target in self._in_progress:
            raise element.error(f"{element.attributes[attribute]!r} is used inside itself, which makes a cycle")
        return self._object(target)

    def _make(self, element: Element) -> Any:
        if element.tag in self._classes:
            return self._plugin(element, self._classes[element.tag])
        if element.tag in self._makers:
            return self._makers[element.tag](element)
        if element.tag in _DIRECTIVES:  # reached through a reference
            raise element.error(f"<{element.tag}> has no attribute 'id'")
        hint = near_miss(element.tag, [*self._classes, *self._makers, *_DIRECTIVES])
        plugin = "(a class of your own needs --plugin, or importing first)"
        raise element.error(f"unknown element <{element.tag}>{hint or ' ' + plugin}")

    def _plugin(self, element: Element, cls: type[Plugin]) -> Any:
        fields = attributes_of(cls)
        nested = {x.attributes[FIELD].strip().removesuffix("[]") for x in element.children if FIELD in x.attributes}
        required = [name for name, field in fields.items() if field.required and name not in nested]
        others = [*LEAF_ATTRIBUTES] if issubclass(cls, Shape) else ["id"]
        is_nested = issubclass(cls, Texture) or self._is_in_plugin()
        element.check_attributes([*fields, *others, *[FIELD] * is_nested], required)
        given = {f.name: field_value(element, name, f) for name, f in fields.items() if name in element.attributes}
        items = list(self.items(element)) if not issubclass(cls, Shape) or nested else []
        inner = fields_inside(
            element, fields, [x for x in items if FIELD in x[0].attributes or not issubclass(cls, Shape)]
        )
        check_textures(element, sum(self.size_of(made) for made in inner.values() if isinstance(made, Texture)))
        if issubclass(cls, Shape):
            return self._contents(element).placed(element, partial(cls, **given, **inner))
        return element.call(cls, **given, **inner)

    def _is_in_plugin(self) -> bool:
        """Whether the element that is being made is inside one that has fields."""
        return len(self._in_progress) > 1 and list(self._in_progress)[-2].tag in self._classes

    def _mesh(self, element: Element) -> Hittable:
        element.check_attributes([*MESH_WIDTHS, *LATER, *LEAF_ATTRIBUTES], ["vertices", "faces"])
        given: dict[str, Any] = {}
        for name, width in MESH_WIDTHS.items():
            if (text := element.attributes.get(name)) is not None:
                is_word = name == "normals" and text.strip().isalpha()
                given[name] = text.strip() if is_word else fixed_rows(element, name, width)
        later = {name: fixed_rows(element, key, 3) for key, name in LATER.items() if key in element.attributes}

        def make(**keywords: Any) -> Hittable:
            mesh = Mesh(**given, **keywords)
            return mesh.moving(**later) if later else mesh

        return self._contents(element).placed(element, make)

    def _composite(self, make: Callable[..., Hittable], element: Element) -> Hittable:
        element.check_attributes(_COMPOSITE_ATTRIBUTES)
        contents = self._contents(element, takes_members=True)
        return contents.placed(element, lambda **given: make(*contents.members, **_composite_keywords(element, given)))

    def _use(self, element: Element) -> Any:
        element.check_attributes([*_COMPOSITE_ATTRIBUTES, FIELD], ["ref"])
        target = self._referred(element, "ref")
        if isinstance(target, Hittable):
            element.check_attributes([*_COMPOSITE_ATTRIBUTES, *[FIELD] * self._is_in_plugin()], ["ref"])
            return self._instance(element, target)
        element.check_attributes(
            ["ref", "id", FIELD] if isinstance(target, Texture) or self._is_in_plugin() else ["ref", "id"]
        )
        element.check_empty()
        return target

    def _model(self, element: Element) -> Hittable:
        element.check_attributes([*_COMPOSITE_ATTRIBUTES, "time", "animation", "variant"], ["file"])
        path = element.path("file")
        if path.suffix.lower() not in MODEL_READERS:
            hint = "; for another scene, use <include>" if path.suffix.lower() == ".xml" else ""
            raise element.error(f"{path}: a model's name must end in {' or '.join(MODEL_READERS)}{hint}")
        choices = _gltf_choices(element)
        if choices and not is_gltf(path):
            raise element.invalid(f"{path}: only a glTF file has animations and material variants")
        if (key := (os.path.realpath(path), *choices.items())) not in self.models:
            self.models[key] = element.call(read_geometry, path, **choices)
        return self._instance(element, self.models[key])

    def _instance(self, element: Element, child: Hittable) -> Hittable:
        contents = self._contents(element)
        child = after_steps(child, contents.cuts)
        if not contents.keywords and contents.matrix is IDENTITY:
            return child
        with element.error_context():
            return Instance(child, contents.matrix, **_composite_keywords(element, contents.keywords))

    def _plain_background(self, element: Element) -> Any:
        element.check_attributes(["id"], ["color"])
        element.check_empty()
        color = value(element, "color", Kind.COLOR)
        return element.call(argument, "<background>", "color", Kind.COLOR, color, NOT_NEGATIVE)

    def _fog(self, element: Element) -> Fog:
        element.check_attributes(())
        inner = [made for _, made in self.items(element)]
        if len(inner) != 1 or not isinstance(inner[0], Volume):
            raise element.error("<fog> takes one <volume>")
        return Fog(inner[0])

    def _contents(self, element: Element, takes_members: bool = False) -> _Contents:
        attributes = element.attributes
        keywords: dict[str, Any] = {"name": attributes["name"].strip()} if "name" in attributes else {}
        if "color" in attributes:
            keywords["color"] = value(element, "color", Kind.COLOR)
        if "override" in attributes and element.tag not in self._classes:  # to a shape, it is a field like any other
            keywords["override"] = value(element, "override", Kind.BOOL)
        if "material" in attributes:
            keywords["material"] = material = self._referred(element, "material")
            if not isinstance(material, Material):
                raise element.invalid(f"{attributes['material']!r} is a {family_of(material)}, not a material")
        steps, members = [], []
        for child, made in self.items(element):
            if FIELD in child.attributes and element.tag in self._classes:
                continue
            if made is None and child.tag in STEPS:
                steps.append(child)
            elif isinstance(made, Material):
                if keywords.keys() & {"material", "color"}:
                    raise child.error(
                        f"this <{element.tag}> already has a material or color; to name one, use <define>"
                    )
                keywords["material"] = made
            elif isinstance(made, Hittable) and takes_members:
                members.append(made)
            else:
                where = "" if child.file == element.file else f", at {element.place}, which includes this file"
                raise child.error(f"<{child.tag}> cannot go inside <{element.tag}>{where}")
        check_copies(element, sum(map(self.size_of, members)))
        # Each further <move>, or run of <clip> elements, wraps all that came before it.
        wrappers = sum(tag == "clip" for tag, _ in groupby(x.tag for x in steps)) + sum(x.tag == "move" for x in steps)
        self._in_progress[element] += max(wrappers - 1, 0)
        check_depth(element, self._in_progress[element])
        return _Contents(keywords, *split_at_last_transforms(steps), members)


def family_of(made: Any) -> str:
    """Return the word that messages use for an object. A plain colour is a background."""
    if isinstance(made, Hittable | Fog):
        return "fog" if isinstance(made, Fog) else "shape"
    return next((name for name, family in FAMILIES.items() if isinstance(made, family)), "background")


def _gltf_choices(element: Element) -> dict[str, Any]:
    given = element.attributes
    choices: dict[str, Any] = {name: given[name].strip() for name in ("animation", "variant") if name in given}
    if "time" in given:
        (time,) = numbers(element, "time", (1,))
        return (
            {"animation": 0} | choices | {"time": element.call(argument, "<model>", "time", Kind.FLOAT, time, FINITE)}
        )
    return choices


def _composite_keywords(element: Element, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords as composites take them, with a colour turned into its material."""
    others = dict(keywords)
    material = checked_material(f"<{element.tag}>", others.pop("material", None), others.pop("color", None))
    return {**others, "material": material}
