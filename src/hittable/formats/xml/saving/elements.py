"""A scene as a tree of elements. What is used more than once is written once, under an id."""

from collections import Counter
from dataclasses import fields
from typing import Any, TypeAlias

from lxml import etree

from hittable.errors import InvalidValueError
from hittable.fields.constructors import arguments_of
from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.fields.wording import near_miss
from hittable.formats.xml.document import MAX_DEPTH
from hittable.formats.xml.index import VERSION
from hittable.formats.xml.names import attributes_of, element_classes, element_name, holds_objects
from hittable.formats.xml.nested_fields import FIELD
from hittable.formats.xml.objects import LATER
from hittable.formats.xml.saving.assets import Assets
from hittable.formats.xml.saving.attributes import color_text, field_text, name_text, rows_text, text
from hittable.formats.xml.transforms import STEPS
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.union import Union
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.arrays import MESH_WIDTHS
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.missing_rows import with_nan
from hittable.geometry.moving import Moving
from hittable.geometry.shape import Shape
from hittable.geometry.transform import IDENTITY
from hittable.rendering.checkpoint.scene_digest import SceneDigest
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene

Tree: TypeAlias = etree._Element

_COMPOSITES = (Group, Union, Intersection, Difference)


class Writer:
    """Converts a scene to XML. `root` is the resulting <hittable>."""

    def __init__(self, scene: Scene, assets: Assets) -> None:
        self._assets, self._classes = assets, element_classes()
        self._ids: dict[int, str] = {}
        self._serials: Counter[str] = Counter()
        self._uses = _count_uses(scene)
        self._depth = 0
        self._definitions = etree.Element("define")
        self.root = etree.Element("hittable", version=VERSION)
        if scene.up != "y":
            self.root.set("up", scene.up)
        self._add_settings(scene.settings)
        self._add_cameras(scene)
        if isinstance(scene.background, Plugin):
            self.root.append(self._plugin(scene.background))
        elif scene.background is not None:
            self.root.append(self._built_in("background", color=color_text(scene.background)))
        if scene.fog is not None:
            self.root.append(self._built_in("fog"))
            self.root[-1].append(self._member(scene.fog))
        self.root.extend([self._plugin(light) for light in scene.lights])
        world = scene.world
        is_plain = type(world) is Group and world.material is None and world.name is None
        members = [self._member(member) for member in (world._children() if is_plain else [world])]
        if len(self._definitions):
            self._built_in("define")
            self.root.append(self._definitions)
        self.root.extend(members)

    def _add_settings(self, settings: dict[str, Any]) -> None:
        known = [field.name for field in fields(Settings)]
        for name in settings:
            if name not in known:
                raise InvalidValueError(
                    f"save: the scene's settings have {name!r}, which is none{near_miss(name, known)}"
                )
        if given := {name: value for name, value in settings.items() if value is not None}:
            checked = Settings(**given)
            if isinstance(checked.integrator, Plugin):
                self.root.append(self._plugin(checked.integrator))
                del given["integrator"]
            attributes = {name.replace("_", "-"): text(getattr(checked, name)) for name in given}
            self.root.append(self._built_in("render", **attributes))

    def _add_cameras(self, scene: Scene) -> None:
        # A file's other cameras are kept as definitions, where --camera finds them.
        if len(scene._cameras) > 1:
            for camera in scene._cameras:
                self._id(camera)
        if scene.camera is not None:
            is_defined = id(scene.camera) in self._ids
            self.root.append(self._use(scene.camera) if is_defined else self._plugin(scene.camera))

    def _id(self, item: Any) -> str:
        if id(item) not in self._ids:
            element = self._written(item)
            self._serials[element.tag] += 1
            self._ids[id(item)] = name = f"{element.tag}-{self._serials[element.tag]}"
            others = element.items()
            element.attrib.clear()
            for key, value in [("id", name), *others]:  # the id first, where people look for it
                element.set(key, value)
            self._definitions.append(element)
        return self._ids[id(item)]

    def _use(self, item: Any) -> Tree:
        return self._built_in("use", ref=self._id(item))

    def _member(self, item: Any) -> Tree:
        return self._use(item) if self._uses[id(item)] > 1 else self._written(item)

    def _written(self, item: Any) -> Tree:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InvalidValueError(f"save: the scene is nested more than {MAX_DEPTH} deep, which is a file's limit")
        if isinstance(item, Instance):
            element = self._instance(item)
        elif isinstance(item, Clipped):
            element = self._use(item.child)
            element.extend([self._built_in("clip", point=text(x.point), normal=text(x.normal)) for x in item.planes])
        elif isinstance(item, Moving):
            element = self._use(item.child)
            element.append(move := self._built_in("move"))
            for pose in item.poses:
                etree.SubElement(move, "pose").append(self._built_in("matrix", rows=rows_text(pose[:3])))
        elif isinstance(item, Hittable):
            element = self._with_name_and_material(self._geometry(item), item)
        else:
            element = self._plugin(item)
        self._depth -= 1
        return element

    def _geometry(self, item: Hittable) -> Tree:
        if isinstance(item, Plugin):
            return self._plugin(item)
        if isinstance(item, Mesh):
            names = {name: name for name in MESH_WIDTHS} | {key: f"_later_{name}" for key, name in LATER.items()}
            arrays = {key: array for key, name in names.items() if (array := getattr(item, name)) is not None}
            return self._built_in("mesh", **{name: self._assets.array(name, array) for name, array in arrays.items()})
        for cls in _COMPOSITES:
            if isinstance(item, cls):
                element = self._built_in(element_name(cls.__name__))
                element.extend([self._member(child) for child in item._children()])
                return element
        raise InvalidValueError(f"save: a {type(item).__name__} has no element; a new kind of surface subclasses Shape")

    def _instance(self, instance: Instance) -> Tree:
        child = instance.child
        is_own = self._uses[id(child)] == 1 and child.name is None and instance.material is None
        is_inline = is_own and not isinstance(child, Instance | Moving | Clipped)
        element = self._with_name_and_material(self._written(child) if is_inline else self._use(child), instance)
        # A <use> that says nothing stands for the child itself, and so does a child's element without a transform.
        if is_inline or (instance.transform != IDENTITY).any() or (instance.material is None and instance.name is None):
            element.insert(0, self._built_in("matrix", rows=rows_text(instance.transform[:3])))
        return element

    def _with_name_and_material(self, element: Tree, item: Hittable) -> Tree:
        if item.name is not None:
            element.set("name", name_text(item.name))
        if (material := item.material) is not None and not _is_implied(item):
            if self._uses[id(material)] > 1:
                element.set("material", self._id(material))
            else:
                element.insert(0, self._written(material))
            if not isinstance(item, Plugin) and getattr(item, "override", False):
                element.set("override", "true")
        return element

    def _plugin(self, plugin: Plugin) -> Tree:
        element = etree.Element(self._tag(type(plugin)))
        arguments, attributes = arguments_of(plugin), attributes_of(type(plugin))
        if isinstance(plugin, Shape) and plugin._row_numbers is not None:
            arguments = with_nan(arguments, plugin._row_numbers, plugin._given_rows or 0)
        for name in arguments.keys() - {field.name for field in attributes.values()}:
            raise InvalidValueError(f"save: {type(plugin).__name__} was given {name}, which no attribute stands for")
        if plugin._arguments is not None:
            _check_repeatable(plugin, arguments)
        if isinstance(plugin, Shape) and (color := (plugin._arguments or vars(plugin)).get("color")) is not None:
            if not _is_implied(plugin):
                raise InvalidValueError(f"save: {type(plugin).__name__} has both a color and another material")
            element.set("color", field_text("color", Field("color", Kind.ANY), color, self._assets))
        for attribute, field in attributes.items():
            if field.name not in arguments:
                continue
            value = arguments[field.name]
            is_list = isinstance(value, tuple) and bool(value) and all(isinstance(x, Plugin) for x in value)
            if is_list or isinstance(value, Plugin):
                for part in value if is_list else [value]:
                    element.append(child := self._member(part))
                    child.set(FIELD, attribute + "[]" * is_list)
            else:
                element.set(attribute, field_text(attribute, field, value, self._assets))
        return element

    def _tag(self, cls: type[Plugin]) -> str:
        tag = element_name(cls.__name__)
        found = self._classes.get(tag)
        # Running a notebook's cell again makes a new class, which takes over from the old one.
        if found is not None and (found.__module__, found.__qualname__) == (cls.__module__, cls.__qualname__):
            return tag
        if found is None:
            cause = "it is not public" if is_built_in(cls) else "a class whose name starts with _ has no element"
        else:
            cause = f"<{tag}> stands for {found.__module__}.{found.__qualname__}; rename one of them"
        raise InvalidValueError(f"save: {cls.__module__}.{cls.__qualname__} cannot be saved: {cause}")

    def _built_in(self, tag: str, **attributes: str) -> Tree:
        """Make one of the language's own elements. Raises if a user's class hides it."""
        if (cls := self._classes.get(tag)) and not (tag in STEPS and holds_objects(cls)):
            raise InvalidValueError(
                f"save: the scene needs <{tag}>, which {cls.__module__}.{cls.__name__} hides; rename it"
            )
        return etree.Element(tag, attributes)


def _check_repeatable(plugin: Any, arguments: dict[str, Any]) -> None:
    """Refuse an object that its own `__init__` would not make again, as one that draws a random table would not."""
    keywords = {name: value for name, value in plugin._arguments.items() if name in plugin._keywords}
    again, digest = type(plugin)(**arguments, **keywords), SceneDigest()
    for name in [field.name for field in plugin._all_fields if field.name != "color" or not plugin._keywords]:
        if digest.of(getattr(plugin, name)) != digest.of(getattr(again, name, None)):
            raise InvalidValueError(
                f"save: the arguments of {type(plugin).__name__} give it another {name} each time; "
                "pass it that, or a seed"
            )


def _is_implied(item: Any) -> bool:
    """Whether a shape has its material from its other arguments."""
    return isinstance(item, Shape) and any(
        item.material is x for x in (item._own_material, *item._materials_within()[:1])
    )


def _count_uses(scene: Scene) -> Counter[int]:
    uses: Counter[int] = Counter()
    pending: list[Any] = [scene.world, *scene.lights]
    while pending:
        item = pending.pop()
        uses[id(item)] += 1
        if uses[id(item)] == 1:
            pending += item._children() if isinstance(item, Hittable) else ()
            pending += [value for value in vars(item).values() if isinstance(value, Plugin)]
    return uses
