"""Opening a file by its extension."""

import os
from collections.abc import Mapping
from pathlib import Path

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief
from hittable.files import reading
from hittable.formats.models import MODEL_READERS, read_model
from hittable.formats.xml.scene import read_xml
from hittable.scene.scene import Scene


def load(path: str | os.PathLike[str], *, define: Mapping[str, str] | None = None) -> Scene:
    """Read a scene (.xml, ours or Mitsuba's) or a model (.obj, .ply, .stl, .gltf, .glb). Its `world` is a group.

    define: the values of a Mitsuba scene's `$name` parameters.
    """
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InvalidValueError(f"load: path must be the name of a file, not {brief(path)}")
    file = Path(path)
    check_loadable(file)
    if file.suffix.lower() == ".xml":
        return read_xml(file, define=define)
    if define:
        raise InvalidValueError(f"{file}: only a Mitsuba scene has parameters to define")
    return read_model(file)


def check_loadable(path: Path) -> None:
    """Raise FileError unless the file can be opened and is of a kind that `load` reads."""
    with reading(path):
        path.open("rb").close()
    extensions = (".xml", *MODEL_READERS)
    if path.suffix.lower() not in extensions:
        raise FileError(f"{path}: cannot read: the name must end in one of {', '.join(extensions)}")
