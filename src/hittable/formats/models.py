"""The files that hold geometry, which `load` and a scene's <model> both read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hittable.formats.default_lighting import add_studio, needs_studio
from hittable.formats.import_log import reading_model
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.scene.scene import Scene

# Each reader is imported when it is first needed, since a scene seldom needs more than one.


def _obj(path: Path) -> Scene:
    from hittable.formats.obj.meshes import read_obj

    return Scene(read_obj(path))


def _ply(path: Path) -> Scene:
    from hittable.formats.ply.geometry import read_textured_ply

    return Scene(read_textured_ply(path))


def _stl(path: Path) -> Scene:
    from hittable.formats.stl import read_stl

    return Scene(read_stl(path), up="z")


def _gltf(path: Path, **choices: Any) -> Scene:
    from hittable.formats.gltf.model import read_gltf

    return read_gltf(path, **choices)


def _3mf(path: Path) -> Scene:
    from hittable.formats.threemf.objects import read_3mf

    return Scene(read_3mf(path), up="z")


def _step(path: Path) -> Scene:
    from hittable.formats.step.parts import read_step

    return Scene(read_step(path), up="z")


def _las(path: Path) -> Scene:
    from hittable.formats.las.cloud import read_las

    return Scene([read_las(path)], up="z")


MODEL_READERS: dict[str, Callable[..., Scene]] = {
    ".obj": _obj,
    ".ply": _ply,
    ".stl": _stl,
    ".gltf": _gltf,
    ".glb": _gltf,
    ".3mf": _3mf,
    ".step": _step,
    ".stp": _step,
    ".las": _las,
    ".laz": _las,
}


def is_gltf(path: Path) -> bool:
    return MODEL_READERS.get(path.suffix.lower()) is _gltf


def read_model(path: Path, **choices: Any) -> Scene:
    """Read a model as a scene. Only glTF takes `choices`, which are the arguments of `read_gltf`."""
    scene = MODEL_READERS[path.suffix.lower()](path, **choices)
    if needs_studio(scene):
        add_studio(scene)
    return scene


def read_geometry(path: Path, **choices: Any) -> Hittable:
    scene = MODEL_READERS[path.suffix.lower()](path, **choices)
    with reading_model(path) as log:
        if scene.lights:
            log.add("a model's lights are left out of the scene that it is placed in")
    assert isinstance(scene.world, Group)
    return next(iter(scene.world)) if len(scene.world) == 1 else scene.world
