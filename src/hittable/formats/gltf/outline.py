"""What there is to choose from in a glTF file, found without converting its meshes or textures."""

from pathlib import Path
from typing import NamedTuple

from hittable.errors import InvalidValueError
from hittable.formats.gltf.animation import Animation
from hittable.formats.gltf.choices import name_of
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.variants import variants_of
from hittable.formats.import_log import ImportLog


class Outline(NamedTuple):
    """The name and duration of each animation, and the name of each material variant. A missing name is empty."""

    animations: list[tuple[str, float]]
    variants: list[str]


def read_outline(path: Path) -> Outline:
    document = Document(path, ImportLog())  # loading gives the warnings
    animations = [(name_of(x), Animation(document, [x]).duration) for x in document.root.children("animations")]
    return Outline(animations, [name_of(variant) for variant in variants_of(document)])


def read_duration(path: Path, animation: str | int) -> float:
    try:
        return Animation.chosen(Document(path, ImportLog()), animation).duration
    except InvalidValueError as error:
        raise InvalidValueError(f"{path}: {error}") from None
