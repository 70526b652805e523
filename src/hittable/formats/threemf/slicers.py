"""What slicers keep beside the model in their projects: names, and which meshes only steer the printing."""

from collections import defaultdict

from hittable.errors import FileError
from hittable.formats.import_log import ImportLog
from hittable.formats.threemf.markup import Node
from hittable.formats.threemf.package import Package

_SETTINGS = ("Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config")  # PrusaSlicer's; Bambu's and Orca's
_PRINTED = ("ModelPart", "normal_part")
_NEGATIVE = ("NegativeVolume", "negative_part")


class SlicerSettings:
    """The settings of the root model's objects, by their ids.

    names: of objects.
    hidden_triangles: the runs of an object's triangles that are modifiers, support blockers or negative volumes.
    hidden_components: likewise, the ids of the objects among its components.
    """

    def __init__(self, package: Package, log: ImportLog) -> None:
        self.names: dict[int, str] = {}
        self.hidden_triangles: defaultdict[int, list[slice]] = defaultdict(list)
        self.hidden_components: defaultdict[int, set[int]] = defaultdict(set)
        for name in filter(package.__contains__, _SETTINGS):
            try:
                for node in package.tree(name).all("object"):
                    self._add(node, log)
            except FileError:
                log.add("a slicer's settings cannot be read, so its modifiers may show", repr(name))

    def _add(self, node: Node, log: ImportLog) -> None:
        number = node.integer("id")
        self.names[number] = _setting(node, "name")
        for part in node.all("volume") + node.all("part"):
            kind = part.text("subtype", "") or _setting(part, "volume_type")
            if kind in _NEGATIVE:
                log.add("a slicer's negative volumes are not cut out")
            if not kind or kind in _PRINTED:
                continue
            if part.tag == "part":
                self.hidden_components[number].add(part.integer("id"))
            else:
                self.hidden_triangles[number].append(slice(part.integer("firstid"), part.integer("lastid") + 1))


def _setting(node: Node, key: str) -> str:
    return next((each.text("value", "") for each in node.all("metadata") if each.text("key", "") == key), "")
