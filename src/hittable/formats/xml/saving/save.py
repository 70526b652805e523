"""Saving a scene so that it loads back, or not at all."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from lxml import etree

from hittable.errors import FileError, HittableError, InvalidValueError
from hittable.fields.wording import brief
from hittable.formats.xml.document import parse_document
from hittable.formats.xml.saving.assets import Assets
from hittable.formats.xml.saving.elements import Writer
from hittable.formats.xml.scene import scene_of
from hittable.geometry.hittable import Hittable
from hittable.images.atomic import check_replaceable, replacing
from hittable.scene.scene import Scene, as_scene


def save(scene_or_hittable: Scene | Hittable | Iterable[Hittable], path: str | os.PathLike[str]) -> None:
    """Write a scene file (.xml) that `load` reads back to the same image.

    Meshes, arrays and images go in a folder beside it: `scene_files` for `scene.xml`. Nothing already there is
    changed or removed, and a save that fails leaves an earlier scene file whole.

    - Numbers keep every bit, and fields at their defaults are left out.
    - Meshes, arrays and tables become .npy files, which are never pickled. An image is a copy of its file if that is
      unchanged, and otherwise its pixels as .png or .npy. Each file is named after its contents, so copies of an
      earlier scene file keep working. To be rid of the unused ones, save under a new name.
    - What is used more than once is defined once, so instances stay shared. A file's other cameras become definitions.
    - Your own classes are saved as their elements, without their code. For one with its own `__init__`, the arguments
      that it was given are saved, and an object that they would not make again is refused.
    - A name with control codes or outer spaces is changed, with a warning.

    The file is read back as a check. Saving fails for a scene beyond the limits of scene files, and for a class that
    has no element or whose element another class hides.
    """
    scene = as_scene("save", scene_or_hittable)
    if not isinstance(path, str | os.PathLike):
        raise InvalidValueError(f"save: path must be the name of a file, not {brief(path)}")
    write_scene(scene, Path(path), lambda: None)


def write_scene(scene: Scene, file: Path, approve: Callable[[], None]) -> None:
    """Write a scene and its assets. `approve` is called after the last warning, and may raise to cancel the save."""
    check_savable(file)
    with Assets(file) as assets:
        root = Writer(scene, assets).root
        etree.indent(root)
        contents = etree.tostring(root, encoding="utf-8") + b"\n"
        _check_loads(contents, file)
        approve()
        with replacing(file) as draft:
            draft.write_bytes(contents)


def check_savable(path: Path) -> None:
    """Raise FileError if no scene can be saved at `path`."""
    if path.suffix.lower() != ".xml" or "\0" in str(path):
        raise FileError(f"{path}: cannot write: a scene's name must end in .xml")
    check_replaceable(path)


def _check_loads(contents: bytes, file: Path) -> None:
    """Check that the XML loads back. Only the reader knows all the limits, and what users' classes accept."""
    try:
        scene_of(parse_document(contents, file))
    except HittableError as error:
        raise FileError(f"{file}: not saved, since it would not load back: {error}") from None
