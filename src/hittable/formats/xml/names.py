"""The mapping between XML elements and classes. There is no registry: defining a class adds its element."""

import functools
import importlib.metadata
import re
import sys
import warnings

import hittable
from hittable.cameras.base_camera import BaseCamera
from hittable.errors import HittableWarning
from hittable.fields.constructors import parameters_of
from hittable.fields.field import Field
from hittable.fields.kinds import UNDECLARED
from hittable.fields.plugin import Plugin, descendants_of
from hittable.fields.provenance import is_built_in
from hittable.geometry.shape import Shape
from hittable.integrators.integrator import Integrator
from hittable.lights.background import Background
from hittable.lights.light import Light
from hittable.materials.material import Material
from hittable.textures.texture import Texture

FAMILIES: dict[str, type[Plugin]] = {
    "shape": Shape,
    "material": Material,
    "texture": Texture,
    "light": Light,
    "camera": BaseCamera,
    "background": Background,
    "integrator": Integrator,
}

ENTRY_POINTS = "hittable.plugins"

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|_+")


def element_name(class_name: str) -> str:
    """Convert a class's name: OrthographicCamera is orthographic-camera, SDFBox is sdf-box, Star3D is star3d."""
    return _WORD_BREAK.sub("-", class_name.strip("_")).lower()


def attributes_of(cls: type[Plugin]) -> dict[str, Field]:
    """Return the constructor's parameters by their attributes' names: look_at is look-at."""
    fields = parameters_of(cls)
    names = [field.name.strip("_").replace("_", "-") for field in fields]
    lowered = [name.lower() for name in names]
    # Fields that differ only in case, such as a torus's R and r, keep it.
    return {
        lower if lowered.count(lower) == 1 else name: field
        for name, lower, field in zip(names, lowered, fields, strict=True)
    }


def holds_objects(cls: type[Plugin]) -> bool:
    """Whether a class may be a wrapper, such as a textbook's `Translate`. Only an element with children is then one."""
    return any(field.kind in UNDECLARED for field in parameters_of(cls))


def element_classes() -> dict[str, type[Plugin]]:
    """Return the available classes, by the names of their elements.

    A user's class hides an installed package's, which hides a built-in; otherwise a later one hides an earlier. One
    that lacks a method is kept, so that using it says what is missing.
    """
    packages = _import_installed()
    public = [getattr(hittable, name) for name in dir(hittable) if name[0].isupper()]
    known = dict.fromkeys(cls for family in FAMILIES.values() for cls in descendants_of(family))
    built_in = [cls for cls in known if cls in public and not cls._missing_methods]
    users = [cls for cls in known if not is_built_in(cls) and not cls.__name__.startswith("_")]
    users.sort(key=lambda cls: (cls.__module__.partition(".")[0] not in packages, _is_current(cls)))
    return {element_name(cls.__name__): cls for cls in built_in + users}


@functools.cache
def _import_installed() -> frozenset[str]:
    """Imports what installed packages name in their entry points, once, and returns the packages' names."""
    packages = set()
    for entry in sorted(importlib.metadata.entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            packages.add(entry.module.partition(".")[0])
            entry.load()
        except (Exception, SystemExit) as error:  # someone else's fault must not stop scenes that do without it
            source = f" of {entry.dist.name}" if entry.dist else ""
            message = f"the plugin {entry.name!r}{source} ({entry.value}) failed: {type(error).__name__}: {error}"
            warnings.warn(message, HittableWarning, stacklevel=1)
    return frozenset(packages)


def _is_current(cls: type) -> bool:
    """Whether a class is still its module's, and not replaced by running a notebook's cell again."""
    return getattr(sys.modules.get(cls.__module__), cls.__name__, cls) is cls
