"""Converting a 3MF file's build items and components to instances of its objects."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hittable.formats.assemblies import MAX_DEPTH, Part, Rgba, instances_of
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.model_text import printable
from hittable.formats.threemf.markup import Node
from hittable.formats.threemf.meshes import geometry_of
from hittable.formats.threemf.package import Package
from hittable.formats.threemf.properties import Properties
from hittable.formats.threemf.slicers import SlicerSettings
from hittable.geometry.hittable import Hittable
from hittable.geometry.transform import Matrix

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "inch": 0.0254, "foot": 0.3048, "meter": 1.0}
_EXTENSIONS = ("/core/", "/material/", "/production/2015/", "/trianglesets/")  # as parts of their namespaces
_UNDERSTOOD = {"mesh", "components", "metadatagroup", "vertices", "triangles", "trianglesets"}


class _Model(NamedTuple):
    """One of the archive's models. Each numbers its own resources."""

    resources: dict[int, Node]
    properties: Properties
    metres: float


def read_3mf(path: Path) -> list[Hittable]:
    """Read an instance, in metres, for each mesh that the build places."""
    with reading_model(path) as log:
        return instances_of(path, _Build(Package(path), log).assembly(), log)


class _Build:
    def __init__(self, package: Package, log: ImportLog) -> None:
        self._package, self._log = package, log
        self._root, self._slicer = package.root_model(), SlicerSettings(package, log)
        self._models: dict[Node, _Model] = {}
        self._parts: dict[tuple[Node, Rgba | None], Part] = {}

    def assembly(self) -> Part:
        metres = self._model(self._root).metres
        items = [self._placed(item, self._root, 0, None) for item in self._root.all("build", "item")]
        if not items:
            self._log.add("its <build> has no items")
        return Part(None, None, [(_scaling(metres) @ matrix, part) for matrix, part in items])

    def _model(self, root: Node) -> _Model:
        if root not in self._models:
            if root.tag != "model":
                root.refuse(f"expected <model>, not <{root.tag[:60]}>")
            for prefix in root.text("requiredextensions", "").split():
                namespace = root.text(f"xmlns:{prefix}", prefix)
                if not any(known in namespace for known in _EXTENSIONS):
                    root.refuse(f"it requires the extension {namespace[:200]!r}, which is not supported")
            if (unit := root.text("unit", "millimeter").lower()) not in _METRES:
                root.refuse(f"unit must be one of {', '.join(_METRES)}, not {unit[:60]!r}")
            resources: dict[int, Node] = {}
            for node in (node for each in root.all("resources") for node in each.children if "id" in node.attributes):
                if resources.setdefault(node.integer("id"), node) is not node:
                    node.refuse(f"another resource has the id {node.integer('id')}")
            self._models[root] = _Model(resources, Properties(self._package, resources, self._log), _METRES[unit])
        return self._models[root]

    def _placed(self, reference: Node, root: Node, depth: int, filament: Rgba | None) -> tuple[Matrix, Part]:
        """Follow an <item> or a <component> of the model `root`. The matrix gives that model's units."""
        if depth > MAX_DEPTH:
            reference.refuse(f"an object holds itself, or components are nested more than {MAX_DEPTH} deep")
        entry = next((text for name, text in reference.attributes.items() if name.endswith(":path")), None)
        home = self._package.tree(entry) if entry else root
        node = self._model(home).resources.get(number := reference.integer("objectid"))
        if node is None or node.tag != "object":
            reference.refuse(f"there is no object {number}")
        if (key := (node, filament)) not in self._parts:
            self._parts[key] = self._part(node, home, depth, filament)
        return _matrix(reference) @ _scaling(self._model(home).metres / self._model(root).metres), self._parts[key]

    def _part(self, node: Node, root: Node, depth: int, filament: Rgba | None) -> Part:
        slicer, number = self._slicer, node.integer("id") if root is self._root else -1
        for child in [*node.children, *(inner for mesh in node.all("mesh") for inner in mesh.children)]:
            if child.tag not in _UNDERSTOOD:
                self._log.add("elements of other extensions are skipped", f"<{child.tag[:60]}>")
        if any(triangles.is_painted for triangles in node.all("mesh", "triangles")):
            self._log.add("colours that were painted in a slicer are not shown")
        shown = [
            component
            for component in node.all("components", "component")
            if component.integer("objectid") not in slicer.hidden_components[number]
        ]
        filament, own = filament or slicer.colors.get(number), slicer.component_colors[number]
        filaments = [(slice(None), filament)] if filament else []
        filaments += slicer.triangle_colors[number]
        return Part(
            printable(node.text("name", "") or slicer.names.get(number, "")),
            geometry_of(node, slicer.hidden_triangles[number], filaments, self._model(root).properties, self._log),
            [self._placed(each, root, depth + 1, own.get(each.integer("objectid"), filament)) for each in shown],
        )


def _matrix(reference: Node) -> Matrix:
    matrix = np.eye(4)
    if reference.text("transform", ""):
        if len(values := reference.numbers("transform")) != 12:
            reference.refuse(f"transform must be 12 numbers, not {len(values)}")
        matrix[:3] = values.reshape(4, 3).T  # 3MF multiplies row vectors
    return matrix


def _scaling(factor: float) -> Matrix:
    return np.diag([factor, factor, factor, 1.0])
