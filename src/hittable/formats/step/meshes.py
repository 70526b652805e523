"""The glTF that Open CASCADE writes. It has a primitive for each colour, which are joined so that a part is a solid."""

import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.assemblies import UNPAINTED, face_material
from hittable.formats.import_log import ImportLog
from hittable.formats.mesh_parts import usable_directions
from hittable.geometry.mesh.mesh import Mesh

_TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
_TRIANGLES = 4


class Tessellation:
    """One file's nodes and meshes, as glTF's JSON has them."""

    def __init__(self, glb: bytes, log: ImportLog) -> None:
        (size,) = struct.unpack_from("<I", glb, 12)
        self.root = json.loads(glb[20 : 20 + size].decode(errors="replace"), strict=False)
        self._buffer, self._log = memoryview(glb)[28 + size :], log
        self._meshes: dict[str, Mesh] = {}
        self._face_counts: dict[int, int] = {}

    @property
    def face_count(self) -> int:
        """The number of the STEP file's faces that the meshes so far are made from."""
        return sum(self._face_counts.values())

    def mesh(self, number: int) -> Mesh | None:
        primitives = self.root["meshes"][number]["primitives"]
        surfaces = [each for each in primitives if each["mode"] == _TRIANGLES]
        if len(surfaces) < len(primitives):
            self._log.add("curves and points are skipped")
        if surfaces and (key := repr(surfaces)) not in self._meshes:
            self._meshes[key] = self._joined(surfaces)
        return self._meshes[key] if surfaces else None

    def _joined(self, primitives: list[Any]) -> Mesh:
        vertices, normals, faces, colors, start = [], [], [], [], 0
        for primitive in primitives:
            vertices.append(self._rows(primitive["attributes"]["POSITION"]))
            normals.append(self._rows(primitive["attributes"]["NORMAL"]))
            faces.append(self._rows(primitive["indices"]).astype(np.int64) + start)
            colors.append(np.tile(np.array(self._color(primitive), np.float32), (len(faces[-1]), 1)))
            self._face_counts[primitive["indices"]] = _patch_count(faces[-1])
            start += len(vertices[-1])
        directions, material = usable_directions(np.concatenate(normals)), face_material(np.concatenate(colors))
        return Mesh(np.concatenate(vertices), np.concatenate(faces), directions, material=material)

    def _color(self, primitive: Any) -> Any:
        material = self.root["materials"][primitive["material"]] if "material" in primitive else {}
        return np.clip(material.get("pbrMetallicRoughness", {}).get("baseColorFactor", UNPAINTED), 0, 1)

    def _rows(self, number: int) -> NDArray[Any]:
        """Read an accessor's numbers, three to a row."""
        accessor = self.root["accessors"][number]
        start = self.root["bufferViews"][accessor["bufferView"]]["byteOffset"] + accessor["byteOffset"]
        count = accessor["count"] * (3 if accessor["type"] == "VEC3" else 1)
        return np.frombuffer(self._buffer, _TYPES[accessor["componentType"]], count, start).reshape(-1, 3)


def _patch_count(triangles: NDArray[Any]) -> int:
    """Count the runs of triangles that share no vertex. Each face of the STEP file is one, after those before it."""
    highest = np.maximum.accumulate(triangles.max(axis=1))
    lowest = np.minimum.accumulate(triangles.min(axis=1)[::-1])[::-1]
    return 1 + int(np.count_nonzero(highest[:-1] < lowest[1:]))
