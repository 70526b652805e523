"""Finding the files that a model names, though it was saved on another machine."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hittable.errors import FileError, HittableError
from hittable.files import note_use
from hittable.formats.import_log import ImportLog
from hittable.images.reading import TooLargeError
from hittable.textures.texels import Texels

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_MAX_PARTS = 32


def find_file(model: Path, name: str, place: str) -> Path | None:
    """Find a file that a model names: relative to the model, else by the longest tail of its path that is there."""
    if _URL.match(name):
        raise FileError(f"{place}: {name[:200]!r} is a URL; only local files are read")
    places = places_of(model, name)
    if len(places) == 1 and os.path.isfile(places[0]):
        return places[0]
    note_use(*places)  # the viewer waits for it to appear
    return None


def places_of(model: Path, name: str) -> list[Path]:
    """Return the one file that a model's name leads to, or if it is missing, each place where it would be found."""
    if _URL.match(name):
        return []
    name = name.replace("\\", "/")
    if not name.startswith("//") and os.path.isfile(model.parent / name):  # Windows would ask another machine
        return [model.parent / name]
    parts = [part for part in name.split("/") if part][-_MAX_PARTS:]
    for start in range(len(parts)):
        if (found := find_ignoring_case(model.parent, parts[start:])) and os.path.isfile(found):
            return [found]
    return [model.parent.joinpath(*parts[start:]) for start in range(len(parts))]


def find_ignoring_case(folder: Path, parts: Sequence[str]) -> Path | None:
    """Resolve a relative path as a case-insensitive file system would."""
    found: Path | None = folder
    for part in parts:
        found = found and _entry(found, part)
    return found


def find_texture(model: Path, name: str, place: str, log: ImportLog) -> Texels | None:
    if path := find_file(model, name, place):
        return read_texture(path, place, log)
    log.add("missing textures are left out", repr(name[:200]))
    return None


def read_texture(source: Path | bytes, place: str, log: ImportLog) -> Texels | None:
    try:
        return Texels.of(source)
    except TooLargeError as error:
        raise FileError(f"{place}: {error}") from None
    except HittableError as error:
        log.add("textures that cannot be read are left out", f"{error} ({place})")
        return None


def has_alpha(texels: Texels) -> bool:
    """Whether any texel is less than opaque."""
    pixels = texels.pixels
    opaque = 1.0 if pixels.dtype.kind == "f" else 256**pixels.itemsize - 1
    return pixels.shape[2] == 4 and bool(pixels[:, :, 3].min() < opaque)


def _entry(folder: Path, name: str) -> Path | None:
    """Find `name` in a folder, ignoring case and characters whose encoding did not survive."""
    if ":" not in name and os.path.exists(folder / name):
        return folder / name
    pattern = ".{1,2}".join(map(re.escape, re.split("[\udc80-\udcff]+", _folded(name), maxsplit=8)))
    with suppress(OSError, ValueError):
        matches = [entry for entry in os.listdir(folder) if re.fullmatch(pattern, _folded(entry))]
        if len(matches) == 1:
            return folder / matches[0]
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
