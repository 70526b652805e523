"""Finding the libraries that an OBJ file names, and its materials in them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hittable.errors import FileError
from hittable.formats.import_log import ImportLog
from hittable.formats.obj.mtl.conversion import MaterialConverter
from hittable.formats.obj.mtl.definitions import Definition, read_definitions, without_comment
from hittable.formats.obj.statements import Statements
from hittable.formats.referenced_files import find_file
from hittable.materials.material import Material


def materials_for(path: Path, obj: Statements, log: ImportLog) -> list[Material | None]:
    """Return a material for each name in `obj.materials`; None where it is not defined or not used."""
    defined: dict[str, Definition] = {}
    is_complete = bool(obj.libraries)
    for name, library in _libraries(path, obj.libraries):
        try:
            definitions = None if library is None else read_definitions(library, log)
        except FileError as error:
            log.add("material libraries that cannot be read are left out", str(error))
            definitions, is_complete = {}, False
        if definitions is None:
            log.add("missing material libraries are left out", repr(name[:200]))
            definitions, is_complete = {}, False
        defined = definitions | defined  # the first library that has a name wins
    loosely = {_loose(name): definition for name, definition in reversed(defined.items())}
    made: dict[int, Material] = {}
    has_bumps = any("map_bump" in definition.maps for definition in defined.values())
    size = float(np.linalg.norm(np.ptp(obj.positions, axis=0))) if has_bumps else 0.0
    materials: list[Material | None] = [None] * len(obj.materials)
    for number in (
        np.flatnonzero(np.bincount(np.append(obj.face_materials, obj.segments[:, 2]))) if len(materials) > 1 else ()
    ):
        name = obj.materials[number]
        if definition := defined.get(name) or defined.get(without_comment(name)) or loosely.get(_loose(name)):
            if id(definition) not in made:
                converter = MaterialConverter(definition, log, obj.corner_uvs is not None, obj.colors is not None, size)
                made[id(definition)] = converter.material()
            materials[number] = made[id(definition)]
        elif is_complete and name not in ("", "(null)"):  # the latter is how Blender says none
            log.add("materials that no library defines are left out", repr(name[:80]))
    return materials


def _libraries(path: Path, statements: dict[str, int]) -> Iterator[tuple[str, Path | None]]:
    """Yield each library's name and path. An `mtllib` names several files, or one with spaces in its name."""
    for text, line in statements.items():
        place, bare = f"{path}, line {line}", without_comment(text).strip('"')
        if whole := find_file(path, text, place) or find_file(path, bare, place):
            yield text, whole
        elif bare:
            several = [(name, find_file(path, name.strip('"'), place)) for name in bare.split()]
            yield from several if any(found for _, found in several) else [(bare, None)]


def _loose(name: str) -> str:
    return " ".join(name.lower().strip('"').split()).partition(" # ")[0]
