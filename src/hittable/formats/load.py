"""Opening a file by its extension."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief
from hittable.files import reading
from hittable.formats.models import MODEL_READERS, read_model
from hittable.formats.xml.document import read_document
from hittable.formats.xml.scene import scene_of
from hittable.images.atomic import checked_path
from hittable.scene.scene import Scene


def load(path: str | os.PathLike[str], *, define: Mapping[str, str] | None = None) -> Scene:
    """Read a scene (.xml, ours or Mitsuba's) or a model (.obj, .ply, .stl, .gltf, .glb). Its `world` is a group.

    define: the values of a Mitsuba scene's `$name` parameters.
    """
    file = checked_path("load", path)
    check_loadable(file)
    root = read_document(file) if file.suffix.lower() == ".xml" else None
    if root is not None and root.tag == "scene":
        from hittable.formats.mitsuba.scene import read_mitsuba  # most scenes do without it

        return read_mitsuba(root, _checked_values(define))
    if define:
        raise InvalidValueError(f"{file}: only a Mitsuba scene has parameters to define")
    return read_model(file) if root is None else scene_of(root)


def check_loadable(path: Path) -> None:
    """Raise FileError unless the file can be opened and is of a kind that `load` reads."""
    with reading(path):
        path.open("rb").close()
    extensions = (".xml", *MODEL_READERS)
    if path.suffix.lower() not in extensions:
        raise FileError(f"{path}: cannot read: the name must end in one of {', '.join(extensions)}")


def _checked_values(define: Any) -> dict[str, str]:
    if define is None:
        return {}
    if not isinstance(define, Mapping) or not all(isinstance(name, str) for name in define):
        raise InvalidValueError(f"load: define must be a dict of names and their values, not {brief(define)}")
    return {name: str(given) for name, given in define.items()}
