"""The statements of an MTL file, as numbers and maps for each material."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hittable.files import reading
from hittable.formats.import_log import ImportLog
from hittable.formats.model_text import plain_text

_COLORS = {"kd", "ks", "ke", "tf"}
_NUMBERS = {"ns", "ni", "d", "tr", "illum", "pr", "pm", "ps", "pc", "pcr", "aniso"}
_MAPS = {f"map_{name}" for name in ("kd", "ks", "ke", "ns", "d", "tr", "pr", "pm", "ps", "refl", "bump", "norm")}
_SYNONYMS = {"bump": "map_bump", "refl": "map_refl", "kt": "tf", "map_opacity": "map_d", "map_emissive": "map_ke"}
_SYNONYMS |= dict.fromkeys(("norm", "map_kn", "map_normal"), "map_norm")
_IGNORED = {"ka", "map_ka", "map_ao", "km", "sharpness", "anisor", "map_aat"}  # most stand in for light that we trace

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_OPTION = re.compile(
    rf"-(?:(o|s|t)((?:\s+{_NUMBER}){{1,3}})|(mm)((?:\s+{_NUMBER}){{1,2}})|(bm|boost|texres)(\s+{_NUMBER})"
    r"|(blendu|blendv|cc|clamp|imfchan|type|colorspace)(\s+\S+))(?:\s+|$)",
    re.IGNORECASE,
)


@dataclass
class Map:
    file: str
    options: dict[str, list[str]]
    line: int

    def numbers(self, option: str, *defaults: float) -> list[float]:
        given = [min(max(float(word), -1e30), 1e30) for word in self.options.get(option, [])]
        return [*given, *defaults[len(given) :]][: len(defaults)]

    def word(self, option: str) -> str:
        return "".join(self.options.get(option, []))


@dataclass
class Definition:
    path: Path
    is_from_blender: bool
    values: dict[str, tuple[float, ...]] = field(default_factory=dict)
    maps: dict[str, Map] = field(default_factory=dict)


def without_comment(text: str) -> str:
    return re.split(r"(?:^|\s)#", text, maxsplit=1)[0].strip()


def read_definitions(path: Path, log: ImportLog) -> dict[str, Definition]:
    lines = _lines(path)
    is_from_blender = lines[0].startswith("# Blender")
    definitions: dict[str, Definition] = {}
    current = Definition(path, is_from_blender)
    for number, line, word, rest in _statements(lines):
        keyword, place = _SYNONYMS.get(word.lower(), word.lower()), f"{path.name}, line {number}"
        if keyword == "newmtl":
            current = definitions[rest] = Definition(path, is_from_blender)
        elif keyword in _MAPS:
            if (found := _map(rest, number)).file:
                current.maps[keyword] = found
        elif keyword not in _COLORS | _NUMBERS:
            if keyword not in _IGNORED:
                log.add("MTL statements that are not supported are skipped", repr(word[:20]))
        elif values := _values(rest, 3 if keyword in _COLORS else 1):
            current.values[keyword] = values
        else:
            log.add("MTL statements without plain numbers are skipped", f"{line[:40]!r} ({place})")
    return definitions


def file_names(path: Path) -> Iterator[str]:
    """Yield each name that a statement may mean for a file, also where the statement is not supported."""
    for number, _, word, rest in _statements(_lines(path)):
        if word.lower() not in {"newmtl", "ka", "kt", *_COLORS, *_NUMBERS}:
            name = _map(rest, number).file
            bare = without_comment(name)
            after_unknown_options = bare.split()[-1:] if bare.startswith("-") else []
            yield from (each.strip('"') for each in (name, bare, *after_unknown_options))


def _lines(path: Path) -> list[str]:
    with reading(path):
        return plain_text(path.read_bytes()).decode(errors="surrogateescape").split("\n")


def _statements(lines: list[str]) -> Iterator[tuple[int, str, str, str]]:
    """Yield each statement's line number, whole text, keyword and arguments."""
    carried = ""
    for number, line in enumerate([*lines, ""], 1):
        line, carried = (carried + line).strip(), ""
        if line.endswith("\\") and "#" not in line:
            carried = line[:-1] + " "
        elif line and not line.startswith("#"):
            word, rest = [*line.split(maxsplit=1), ""][:2]
            yield number, line, word, rest


def _values(text: str, count: int) -> tuple[float, ...] | None:
    """Parse `count` numbers, or return None. One number serves for a colour's three."""
    try:
        values = tuple(map(float, text.partition("#")[0].split()))
    except ValueError:
        return None
    if len(values) not in (1, 3, 4) or not all(map(math.isfinite, values)):
        return None
    return tuple(min(max(value, 0.0), 1e30) for value in (values * count)[:count])


def _map(text: str, line: int) -> Map:
    options, position = {}, 0
    while option := _OPTION.match(text, position):
        name, arguments = filter(None, option.groups())
        options[name.lower()], position = arguments.lower().split(), option.end()
    file = text[position:]
    if trailing := re.search(rf"\s-bm\s+({_NUMBER})$", file):
        options["bm"], file = [trailing[1]], file[: trailing.start()]
    return Map(file.strip(), options, line)
