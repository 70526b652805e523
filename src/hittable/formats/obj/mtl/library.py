"""Finding the libraries that an OBJ file names, and its materials in them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hittable.errors import FileError
from hittable.formats.companions import find_companion
from hittable.formats.obj.mtl.definitions import Definition, read_definitions, without_comment
from hittable.formats.obj.mtl.translation import Translation
from hittable.formats.obj.statements import Statements
from hittable.formats.omissions import Omissions
from hittable.materials.material import Material


def materials_for(path: Path, obj: Statements, omissions: Omissions) -> list[Material | None]:
    """One for each of `obj.materials`; None where it is not defined or not used."""
    defined: dict[str, Definition] = {}
    is_complete = bool(obj.libraries)
    for name, library in _libraries(path, obj.libraries):
        try:
            definitions = None if library is None else read_definitions(library, omissions)
        except FileError as error:
            omissions.add("material libraries that cannot be read are left out", str(error))
            definitions, is_complete = {}, False
        if definitions is None:
            omissions.add("missing material libraries are left out", repr(name[:200]))
            definitions, is_complete = {}, False
        defined = definitions | defined  # the first library that has a name wins
    loosely = {_loose(name): definition for name, definition in reversed(defined.items())}
    made: dict[int, Material] = {}
    materials: list[Material | None] = [None] * len(obj.materials)
    for number in np.flatnonzero(np.bincount(obj.face_materials)) if len(materials) > 1 else ():
        name = obj.materials[number]
        if definition := defined.get(name) or defined.get(without_comment(name)) or loosely.get(_loose(name)):
            if id(definition) not in made:
                translation = Translation(definition, omissions, obj.corner_uvs is not None, obj.colors is not None)
                made[id(definition)] = translation.material()
            materials[number] = made[id(definition)]
        elif is_complete and name not in ("", "(null)"):  # the latter is how Blender says none
            omissions.add("materials that no library defines are left out", repr(name[:80]))
    return materials


def _libraries(path: Path, statements: dict[str, int]) -> Iterator[tuple[str, Path | None]]:
    """A statement names several files, or one with spaces in its name."""
    for text, line in statements.items():
        place, bare = f"{path}, line {line}", without_comment(text).strip('"')
        if whole := find_companion(path, text, place) or find_companion(path, bare, place):
            yield text, whole
        elif bare:
            several = [(name, find_companion(path, name.strip('"'), place)) for name in bare.split()]
            yield from several if any(found for _, found in several) else [(bare, None)]


def _loose(name: str) -> str:
    return " ".join(name.lower().strip('"').split()).partition(" # ")[0]
