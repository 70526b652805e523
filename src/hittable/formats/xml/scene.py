"""Our XML language: the top level of a file, as a Scene."""

import dataclasses
import re
from typing import Any

from hittable.fields.kinds import Kind
from hittable.formats.default_lighting import add_studio, is_left_dark
from hittable.formats.xml.document import Element
from hittable.formats.xml.limits import check_copies
from hittable.formats.xml.objects import Fog, Objects, family_of
from hittable.formats.xml.values import numbers, value
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.integrators.integrator import Integrator
from hittable.lights.light import Light
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene, emitters_in
from hittable.textures.texture import Texture

_SETTINGS = {field.name.replace("_", "-"): field for field in dataclasses.fields(Settings)}


def scene_of(root: Element) -> Scene:
    objects = Objects(root)
    scene, members, lights, count = Scene(), [], [], 0
    setters: dict[str, Element] = {}

    def claim(what: str, element: Element) -> None:
        # Letting the last one win would ignore the other without a word.
        if setters.setdefault(what, element) is not element:
            raise element.error(f"the scene's {what} is already set, at {setters[what].place}")

    for element, made in objects.items(objects.index.root):
        if isinstance(made, Hittable):
            members.append(made)
            check_copies(element, count := count + objects.size_of(made))
        elif isinstance(made, Light):
            lights.append(made)
        elif isinstance(made, Texture):
            if "id" not in element.attributes or "field" in element.attributes:
                raise element.error(
                    f"<{element.tag}> feeds nothing: put it in a material, or give it an id and no field"
                )
        elif isinstance(made, Integrator):
            claim("integrator setting", element)
            scene.settings["integrator"] = made
        elif made is not None:
            claim(family_of(made), element)
            setattr(scene, family_of(made), made.volume if isinstance(made, Fog) else made)
        else:
            for name, setting in _render_settings(element).items():
                claim(f"{name} setting", element)
                scene.settings[name] = setting
    for root in objects.index.roots.values():
        up: Any = root.attributes.get("up")
        if up is not None and ("up" not in setters or up.strip().lower() != scene.up):
            claim("up", root)
            with root.error_context():
                scene.up = up.strip().lower()
    scene.world, scene.lights, scene._cameras = members, lights, tuple(objects.cameras())
    if scene.background is None and not lights and objects.models:
        # What the file itself makes emit is meant as its lighting. What glows in a model may be a detail.
        emitters = emitters_in(scene.world)
        if emitters and emitters <= emitters_in(Group(objects.models.values())) and is_left_dark(scene):
            add_studio(scene)
    return scene


def _render_settings(element: Element) -> dict[str, Any]:
    element.check_attributes(_SETTINGS)
    element.check_empty()
    given: dict[str, Any] = {}
    for attribute, text in element.attributes.items():
        field = _SETTINGS[attribute]
        if isinstance(field.default, str):
            given[field.name] = text.strip()
        elif isinstance(field.default, bool):
            given[field.name] = value(element, attribute, Kind.BOOL)
        elif field.name == "passes":
            given[field.name] = tuple(text.replace(",", " ").split())
        elif isinstance(field.default, tuple):
            spaced = re.sub(r"(?<=[\d\s])[xX\u00d7](?=[\d\s])", " ", text)  # as the command line has it: 640x480
            given[field.name] = tuple(numbers(element, attribute, (len(field.default),), spaced))
        else:
            (given[field.name],) = numbers(element, attribute, (1,))
    element.call(Settings, **given)
    return given
