"""Opening a file by its extension."""

import os
from pathlib import Path

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief
from hittable.files import reading
from hittable.formats.models import MODEL_READERS
from hittable.formats.xml_scene import read_xml
from hittable.scene.scene import Scene


def load(path: str | os.PathLike[str]) -> Scene:
    """Read a scene (.xml) or a model (.obj). Its `world` is a group, and a model has no camera or background."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidValueError(f"load: path must be the name of a file, not {brief(path)}")
    file = Path(path)
    check_loadable(file)
    extension = file.suffix.lower()
    return read_xml(file) if extension == ".xml" else Scene([MODEL_READERS[extension](file)])


def check_loadable(path: Path) -> None:
    """Raise FileError unless the file can be opened and is of a kind that `load` reads."""
    with reading(path):
        path.open("rb").close()
    extensions = (".xml", *MODEL_READERS)
    if path.suffix.lower() not in extensions:
        raise FileError(f"{path}: cannot read: the name must end in one of {', '.join(extensions)}")
