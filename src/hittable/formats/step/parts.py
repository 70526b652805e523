"""Converting a STEP assembly, which may be spread over several files, to instances of its parts."""

import os
import re
from pathlib import Path
from typing import Any

from hittable.errors import FileError
from hittable.formats.assemblies import MAX_DEPTH, Part, instances_of
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.transforms import local_matrix
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.model_text import printable
from hittable.formats.referenced_files import find_file
from hittable.formats.step.meshes import Tessellation
from hittable.formats.step.tessellation import tessellate
from hittable.formats.step.text import EXTERNAL, document_names, face_count, marked, read_text
from hittable.geometry.hittable import Hittable
from hittable.geometry.transform import Matrix

_PLACEHOLDER = re.compile(r"=>.*|COMPOUND|COMPSOLID|SOLID|SHELL|FACE|NONE|NAUO\d+|Open CASCADE STEP translator.*")
"""The names that are given to what has none."""


def read_step(path: Path) -> list[Hittable]:
    """Read an instance, in metres, for each occurrence of a part."""
    with reading_model(path) as log:
        return instances_of(path, _Assembly(path, log).file(path, 0), log)


class _Assembly:
    def __init__(self, path: Path, log: ImportLog) -> None:
        self._log = log
        self._texts: dict[Path, bytes] = {}
        self._links: dict[Path, dict[str, Path | None]] = {}  # where the nodes that `marked` has named lead
        self._parts: dict[Path, Part] = {}
        pending = [path]
        while pending:
            if (file := pending.pop()) not in self._texts:
                self._read(file)
                pending += filter(None, self._links[file].values())
        self._converted = tessellate(self._texts, log)

    def _read(self, path: Path) -> None:
        text = read_text(path)
        names = {key: name for key, name in document_names(text).items() if name.lower().endswith((".stp", ".step"))}
        text = self._texts[path] = marked(text, set(names))
        self._links[path] = {}
        for key, name in names.items():
            if f"'{EXTERNAL}{key}'".encode() in text:
                if not (found := find_file(path, name, str(path))):
                    self._log.add("parts whose files are missing are left out", repr(name[:200]))
                self._links[path][EXTERNAL + key] = found and Path(os.path.realpath(found.parent), found.name)

    def file(self, path: Path, depth: int) -> Part:
        if path not in self._parts:
            model = Tessellation(self._converted[path], self._log)
            roots = [number for scene in model.root.get("scenes", ()) for number in scene["nodes"]]
            self._parts[path] = Part(None, None, [self._node(path, model, number, depth) for number in roots])
            if (total := face_count(self._texts[path])) > model.face_count:
                lost = f"{total - model.face_count:,} of {total:,} in {path.name!r}"
                self._log.add("faces that cannot be triangulated are left out", lost)
        return self._parts[path]

    def _node(self, path: Path, model: Tessellation, number: int, depth: int) -> tuple[Matrix, Part]:
        if depth > MAX_DEPTH:
            raise FileError(f"{path}: an assembly holds itself, or assemblies are nested more than {MAX_DEPTH} deep")
        node = model.root["nodes"][number]
        matrix = local_matrix(JsonObject(path, "a part's placement", node), {})
        mesh = model.mesh(node["mesh"]) if "mesh" in node else None
        if mesh is None and node.get("name") in self._links[path]:
            linked = self._links[path][node["name"]]
            return matrix, self.file(linked, depth + 1) if linked else Part(None)
        if "mesh" in node:
            return matrix, Part(_name(model.root["meshes"][node["mesh"]]), mesh)
        children = [self._node(path, model, child, depth + 1) for child in node.get("children", ())]
        if not children and (name := _name(node)):
            self._log.add("parts that have no surfaces are left out", repr(name[:80]))
        return matrix, Part(_name(node), None, children)


def _name(entry: Any) -> str | None:
    return None if _PLACEHOLDER.fullmatch(name := entry.get("name", "")) else printable(name)
