"""What slicers keep beside the model in their projects: names, filaments, and which meshes only steer the printing."""

import json
import re
from collections import defaultdict
from itertools import zip_longest

from hittable.errors import FileError
from hittable.fields.color import parse_color
from hittable.formats.assemblies import Rgba
from hittable.formats.import_log import ImportLog
from hittable.formats.threemf.markup import Node
from hittable.formats.threemf.package import Package

_SETTINGS = ("Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config")  # PrusaSlicer's; Bambu's and Orca's
_PRUSA_PRINT, _BAMBU_PRINT = "Metadata/Slic3r_PE.config", "Metadata/project_settings.config"
_COLOR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)
_PRINTED = ("ModelPart", "normal_part")
_NEGATIVE = ("NegativeVolume", "negative_part")


class SlicerSettings:
    """The settings of the root model's objects, by their ids.

    names: of objects.
    hidden_triangles: the runs of an object's triangles that are modifiers, support blockers or negative volumes.
    hidden_components: likewise, the ids of the objects among its components.
    colors: of the filament that an object is printed in, unless it has `triangle_colors` or `component_colors`.
    """

    def __init__(self, package: Package, log: ImportLog) -> None:
        self.names: dict[int, str] = {}
        self.hidden_triangles: defaultdict[int, list[slice]] = defaultdict(list)
        self.hidden_components: defaultdict[int, set[int]] = defaultdict(set)
        self.colors: dict[int, Rgba | None] = {}
        self.triangle_colors: defaultdict[int, list[tuple[slice, Rgba]]] = defaultdict(list)
        self.component_colors: defaultdict[int, dict[int, Rgba]] = defaultdict(dict)
        try:
            self._filaments = {str(number): _rgba(code) for number, code in enumerate(_filament_codes(package), 1)}
        except (FileError, ValueError, AttributeError, TypeError, RecursionError):
            self._filaments = {}
            log.add("a slicer's print settings cannot be read, so its filaments' colours are not shown")
        for name in filter(package.__contains__, _SETTINGS):
            try:
                for node in package.tree(name).all("object"):
                    self._add(node, log)
            except FileError:
                log.add("a slicer's settings cannot be read, so its modifiers may show", repr(name))

    def _add(self, node: Node, log: ImportLog) -> None:
        number = node.integer("id")
        self.names[number] = _setting(node, "name")
        self.colors[number] = self._filament(node) or self._filaments.get("1")
        for part in node.all("volume") + node.all("part"):
            kind = part.text("subtype", "") or _setting(part, "volume_type")
            if kind in _NEGATIVE:
                log.add("a slicer's negative volumes are not cut out")
            if kind and kind not in _PRINTED:
                if part.tag == "part":
                    self.hidden_components[number].add(part.integer("id"))
                else:
                    self.hidden_triangles[number].append(_triangles(part))
            elif color := self._filament(part):
                if part.tag == "part":
                    self.component_colors[number][part.integer("id")] = color
                else:
                    self.triangle_colors[number].append((_triangles(part), color))

    def _filament(self, node: Node) -> Rgba | None:
        """Return the colour of a node's own filament. They are counted from 1, and 0 stands for its holder's."""
        return self._filaments.get(_setting(node, "extruder"))


def _filament_codes(package: Package) -> list[str]:
    if _BAMBU_PRINT in package:
        return list(json.loads(package.contents(_BAMBU_PRINT)).get("filament_colour", ()))
    text = package.contents(_PRUSA_PRINT).decode(errors="replace") if _PRUSA_PRINT in package else ""
    lists = {key: codes.split(";") for key, codes in re.findall(r"(?m)^; (extruder|filament)_colour = (.*)", text)}
    # PrusaSlicer shows an extruder's colour where it has one.
    return [" ".join(pair) for pair in zip_longest(lists.get("extruder", ()), lists.get("filament", ()), fillvalue="")]


def _rgba(code: str) -> Rgba | None:
    return (*parse_color(found[0]), 1.0) if (found := _COLOR.search(code)) else None


def _triangles(volume: Node) -> slice:
    return slice(volume.integer("firstid"), volume.integer("lastid") + 1)


def _setting(node: Node, key: str) -> str:
    return next((each.text("value", "") for each in node.all("metadata") if each.text("key", "") == key), "")
