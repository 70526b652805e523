"""Triangulating STEP files with Open CASCADE, through cascadio."""

import os
import re
import sys
from pathlib import Path

from hittable.errors import FileError
from hittable.files import require_extra
from hittable.formats.import_log import ImportLog
from hittable.formats.isolation import run_isolated

_DEFLECTION = 0.01  # as a share of each edge's size, so that a watch and a ship come out equally fine
_ANGLE = 0.2  # in radians; a circle gets about 64 segments
_NEXT_FILE = "\0"


def tessellate(texts: dict[Path, bytes], log: ImportLog) -> dict[Path, bytes]:
    """Convert an assembly's files, the outermost first, to binary glTF in metres."""
    outermost = next(iter(texts))
    require_extra(outermost, "cad", "cascadio")
    converted, printed = run_isolated(outermost, _convert, list(texts.values()))
    for path, glb, said in zip(texts, converted, printed.split(_NEXT_FILE), strict=False):
        if not glb:
            if fault := re.search(r"Line (\d+): Incorrect syntax: ([ -~]*?)\s*\*{4}", said):
                raise FileError(f"{path}, line {int(fault[1]) - 1}: {fault[2]}")  # Open CASCADE counts from 2
            raise FileError(f"{path}: Open CASCADE can make no shape of it")
        if "Fails Count" in said:
            log.add("entities that are malformed or missing may leave the shape wrong", repr(path.name))
    return dict(zip(texts, converted, strict=True))


def _convert(texts: list[bytes]) -> list[bytes]:
    sys.modules["trimesh"] = None  # type: ignore[assignment]  # cascadio would import it, which takes a second
    import cascadio

    converted = []
    for text in texts:
        converted.append(cascadio.load(text, tol_linear=_DEFLECTION, tol_angular=_ANGLE, tol_relative=True))
        os.write(2, _NEXT_FILE.encode())
    return converted
