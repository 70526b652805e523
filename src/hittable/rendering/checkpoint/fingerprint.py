"""Identifying the render that a checkpoint belongs to. Changing what the digests cover invalidates users' files.

Only what a user states is covered: public classes and fields, with a built-in's defaults left out so that it may gain
a field. Names are left out too, since they change no sample.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.fields.field import Field, fields_of
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.geometry.hittable import Hittable
from hittable.images.image_table import ImageTable
from hittable.rendering.checkpoint.digests import digest, plain_digest
from hittable.rendering.checkpoint.user_code import code_digest
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene

_SETTINGS = ("size", "bounces", "integrator", "seed", "filter", "clamp", "ao_distance", "transparent")
"""The settings that change what a sample brings."""

_PARTS = {
    "Mesh": ("vertices", "faces", "normals", "uvs", "uvs2", "tangents", "colors"),
    "Instance": ("transform",),
    "Clipped": ("point", "normal"),
}
"""What is digested of the hittables that have no fields, besides their children and material."""


class Fingerprint(NamedTuple):
    scene: str
    code: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, scene: Scene, settings: Settings) -> "Fingerprint":
        contents = _Contents()
        whole = contents.of((scene.world, scene.camera, scene.background, scene.lights, scene.up))
        return cls(whole.hex(), code_digest(list(contents.classes)).hex(), _stored(settings))

    def difference_from(self, theirs: "Fingerprint") -> str | None:
        """Say what the other was made with. A setting that it is too old to know had its default."""
        for name, value in (_stored(Settings()) | theirs.settings).items():
            if name not in self.settings or value != self.settings[name]:
                return f"{name}={value!r}, not {self.settings.get(name)!r}"
        if theirs.scene != self.scene:
            return "another scene"
        return (
            "other code in the scene's own classes, or another version of Python" if theirs.code != self.code else None
        )


def _stored(settings: Settings) -> dict[str, Any]:
    """Return the settings as JSON gives them back."""
    values = {name: getattr(settings, name) for name in _SETTINGS} | {"size": list(settings.size)}
    return {name: None if value == math.inf else value for name, value in values.items()}


class _Contents:
    """Digests a scene by value, so that sharing makes no difference. `classes` numbers the user's classes."""

    def __init__(self) -> None:
        self.classes: dict[type, int] = {}
        self._known: dict[int, bytes] = {}

    def of(self, value: Any) -> bytes:
        if isinstance(value, Plugin | Hittable | ImageTable):
            if id(value) not in self._known:
                self._known[id(value)] = _image(value.pixels) if isinstance(value, ImageTable) else self._object(value)
            return self._known[id(value)]
        if isinstance(value, tuple | list):
            return digest("list", *map(self.of, value))
        plain = plain_digest(value)
        assert plain, f"a field holds a {type(value).__name__}"
        return plain

    def _object(self, thing: Plugin | Hittable) -> bytes:
        cls: type = type(thing)
        if isinstance(thing, Plugin):
            values = {field.name: getattr(thing, field.name) for field in fields_of(cls) if _is_stated(thing, field)}
        else:
            cls = next(base for base in cls.__mro__ if is_built_in(base))
            values = {name: getattr(thing, name) for name in _PARTS.get(cls.__name__, ())}
            values |= {"children": thing._children() or None, "override": getattr(thing, "override", False) or None}
        if isinstance(thing, Hittable):
            values["material"] = thing.material
        title = cls.__name__ if is_built_in(cls) else f"class {self.classes.setdefault(cls, len(self.classes))}"
        stated = [name for name in sorted(values) if values[name] is not None]
        return digest(title, *[part for name in stated for part in (name, self.of(values[name]))])


def _is_stated(plugin: Plugin, field: Field) -> bool:
    value = getattr(plugin, field.name)
    if field.required or isinstance(value, np.ndarray) or not isinstance(value, tuple | str | int | float):
        return True
    # The user's own default is part of what the user states.
    origins = [base for base in type(plugin).__mro__ if field.name in vars(base)]
    return bool(value != field.default) or not all(map(is_built_in, origins[:1]))


def _image(pixels: NDArray[Any]) -> bytes:
    """Digest an image, without the channels that may have been added to pack it."""
    if (
        pixels.shape[2] == 4
        and (pixels[..., 3] == (1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)).all()
    ):
        pixels = pixels[..., :3]
    if pixels.shape[2] == 3 and (pixels[..., 1:] == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    return digest("picture", "float" if pixels.dtype.kind == "f" else pixels.dtype.name, plain_digest(pixels) or b"")
