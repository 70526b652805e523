"""Opening a file by its extension."""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hittable.errors import FileError, InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import FINITE, Kind
from hittable.fields.wording import brief
from hittable.files import reading
from hittable.formats.models import MODEL_READERS, is_gltf, read_model
from hittable.images.atomic import checked_path
from hittable.scene.scene import Scene

if TYPE_CHECKING:
    from hittable.formats.gltf.playback import Playback


def load(
    path: str | os.PathLike[str],
    *,
    define: Mapping[str, str] | None = None,
    time: float | None = None,
    until: float | None = None,
    animation: str | int | None = None,
    variant: str | int | None = None,
) -> Scene:
    """Read a scene (.xml, ours or Mitsuba's) or a model. Its `world` is a group.

    A model's name ends in .obj, .ply, .stl, .gltf, .glb, .3mf, .step, .stp, .las or .laz.

    define: the values of a Mitsuba scene's `$name` parameters.
    time: poses a glTF model as it is this many seconds into an animation. Left out, no animation plays.
    until: sets it in motion, so that the scene's time 1 is this many seconds into the animation.
    animation: its name or number, or "all" for all at once. The default is the first; without `time`, it is at 0.
    variant: the name or number of one of a glTF model's material variants.
    """
    file = checked_path("load", path)
    check_loadable(file)
    animation, variant = _checked_choice("animation", animation), _checked_choice("variant", variant)
    if time is not None or until is not None or animation is not None:
        seconds = 0.0 if time is None else argument("load", "time", Kind.FLOAT, time, FINITE)
        end = None if until is None else argument("load", "until", Kind.FLOAT, until, FINITE)
        return load_playback(file, define, animation, variant).scene_at(seconds, end)
    if variant is not None:
        check_gltf(file, "material variants", define)
        return read_model(file, variant=variant)
    if file.suffix.lower() == ".xml":
        return _load_xml(file, define)
    _check_undefined(file, define)
    return read_model(file)


def _load_xml(file: Path, define: Mapping[str, str] | None) -> Scene:
    from hittable.formats.xml.document import read_document  # a model does without these, and the renderer with them
    from hittable.formats.xml.scene import scene_of

    if (root := read_document(file)).tag == "scene":
        from hittable.formats.mitsuba.scene import read_mitsuba  # most scenes do without it

        return read_mitsuba(root, _checked_values(define))
    _check_undefined(file, define)
    return scene_of(root)


def load_playback(
    file: Path, define: Mapping[str, str] | None, animation: str | int | None, variant: str | int | None
) -> "Playback":
    """Read a glTF file once, for its scenes at any number of times."""
    from hittable.formats.gltf.playback import Playback

    check_gltf(file, "animations", define)
    return Playback(file, 0 if animation is None else animation, variant)


def check_gltf(file: Path, feature: str, define: Mapping[str, str] | None) -> None:
    if not is_gltf(file):
        raise InvalidValueError(f"{file}: only a glTF file has {feature}")
    _check_undefined(file, define)


def check_loadable(path: Path) -> None:
    """Raise FileError unless the file can be opened and is of a kind that `load` reads."""
    with reading(path):
        path.open("rb").close()
    extensions = (".xml", *MODEL_READERS)
    if path.suffix.lower() not in extensions:
        raise FileError(f"{path}: cannot read: the name must end in one of {', '.join(extensions)}")


def _check_undefined(file: Path, define: Mapping[str, str] | None) -> None:
    if define:
        raise InvalidValueError(f"{file}: only a Mitsuba scene has parameters to define")


def _checked_choice(name: str, choice: Any) -> str | int | None:
    if isinstance(choice, bool) or not isinstance(choice, str | Integral | None):
        raise InvalidValueError(f"load: {name} must be a name or a whole number, not {brief(choice)}")
    return int(choice) if isinstance(choice, Integral) else choice


def _checked_values(define: Any) -> dict[str, str]:
    if define is None:
        return {}
    if not isinstance(define, Mapping) or not all(isinstance(name, str) for name in define):
        raise InvalidValueError(f"load: define must be a dict of names and their values, not {brief(define)}")
    return {name: str(given) for name, given in define.items()}
