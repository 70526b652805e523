"""Evaluating the textures in an object's fields in plain Python, which compiled code does by itself."""

from typing import Any

from hittable.fields.color import field_value
from hittable.fields.derived import derived_of
from hittable.fields.kinds import Kind
from hittable.fields.plugin import Plugin
from hittable.kernel import Hit
from hittable.kernel.vec3 import as_vec3
from hittable.textures.texture import Texture


def at_hit(plugin: Any, hit: Hit) -> Any:
    """Return a material or a texture with values in place of the textures in its fields and in its materials'."""
    values = {field.name: _field_at(field.kind, getattr(plugin, field.name), hit) for field in plugin._all_fields}
    if all(value is getattr(plugin, name) for name, value in values.items()):
        return plugin
    copy = object.__new__(type(plugin))
    vars(copy).update(plugin._inferences(), **values)
    return copy


def with_held_textures(plugin: Any) -> Any:
    """Return an object, such as a light, that can call the textures in its fields even if they have textures too."""
    held = {name: _HeldTexture(value) for name, value in vars(plugin).items() if isinstance(value, Texture)}
    if not held:
        return plugin
    copy = object.__new__(type(plugin))
    derived = {name: getattr(plugin, name) for name in derived_of(type(plugin))}  # these need the textures themselves
    vars(copy).update(vars(plugin), **derived, **held)
    return copy


def _field_at(kind: Kind, value: Any, hit: Hit) -> Any:
    if isinstance(value, Texture):
        if kind not in (Kind.COLOR, Kind.SCALAR):
            return _HeldTexture(value)
        return field_value(as_vec3(at_hit(value, hit).value_at(hit)), kind is Kind.SCALAR)
    if type(value) is tuple and any(isinstance(item, Plugin) for item in value):
        return tuple(_field_at(kind, item, hit) for item in value)
    return at_hit(value._lowered(), hit) if isinstance(value, Plugin) and value._takes_textures else value


class _HeldTexture:
    """A texture that another object calls, perhaps with a hit of its own making."""

    def __init__(self, texture: Texture) -> None:
        self._texture = texture

    def value_at(self, hit: Hit) -> Any:
        return at_hit(self._texture, hit).value_at(hit)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._texture, name)
