"""glTF's meshes. Geometry that several primitives share is made once, and the material is kept beside it."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.gltf.accessors import as_floats, read_accessor
from hittable.formats.gltf.choices import number_of
from hittable.formats.gltf.deformation import Deformation, deformed
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.draco import decompress
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.materials import MaterialConverter, VertexInputs
from hittable.formats.gltf.textures import Textures
from hittable.formats.gltf.variants import material_of, variants_of
from hittable.formats.mesh_parts import strip_triangles, usable_directions, usable_uvs
from hittable.formats.point_cloud import point_cloud
from hittable.formats.polylines import curve_along, line_radius
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.materials.material import Material

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_TYPES = {"POSITION": ["VEC3"], "NORMAL": ["VEC3"], "TANGENT": ["VEC4"], "COLOR_0": ["VEC3", "VEC4"]}
_OPTIONAL = re.compile(r"NORMAL|TANGENT|COLOR_0|TEXCOORD_(0|[1-9]\d?)")
_BYTES_PER_VERTEX = 32


class MeshPart(NamedTuple):
    geometry: Hittable
    material: Material | None


class _Converted(NamedTuple):
    meshes: dict[Hashable, MeshPart | None]
    geometries: dict[Hashable, Hittable | None]


class Meshes:
    """Converts meshes, with the materials of a variant. A deformed one is kept only until the pose after its own."""

    def __init__(self, document: Document, variant: str | int | None) -> None:
        self._document, self._textures = document, Textures(document)
        self._variant = None if variant is None else number_of(variant, variants_of(document), "variant")
        self._rigid, self._deformed = _Converted({}, {}), _Converted({}, {})
        self._last_deformed: dict[Hashable, MeshPart | None] = {}
        self._converters: dict[Hashable, MaterialConverter] = {}
        self._draco_corners: dict[str, NDArray[np.integer] | None] = {}
        self._usable: dict[str, list[str]] = {}
        self._arrays: dict[tuple[str, str], NDArray[Any]] = {}

    def start_pose(self) -> None:
        self._last_deformed, self._deformed = self._deformed.meshes, _Converted({}, {})
        self._document.renew_budget()

    def mesh(self, mesh: JsonObject, deformation: Deformation) -> MeshPart | None:
        """Convert a mesh. Returns None if it has nothing that can be drawn."""
        key, meshes = (mesh.place, deformation.key), self._converted(deformation).meshes
        if key in self._last_deformed:
            meshes[key] = self._last_deformed[key]
        elif key not in meshes:
            parts = [part for each in mesh.children("primitives") if (part := self._primitive(each, deformation))]
            if len(parts) > 1:
                parts = [MeshPart(Group(Instance(geometry, material=material) for geometry, material in parts), None)]
            meshes[key] = parts[0] if parts else None
        return meshes[key]

    def _converted(self, deformation: Deformation) -> _Converted:
        return self._deformed if any(deformation) else self._rigid

    def _primitive(self, primitive: JsonObject, deformation: Deformation) -> MeshPart | None:
        mode, attributes = primitive.choice("mode", range(7), 4), primitive.child("attributes")
        if "POSITION" not in attributes:
            self._document.log.add("primitives without positions are skipped", primitive.place)
            return None
        if primitive.place not in self._draco_corners:
            self._draco_corners[primitive.place] = decompress(self._document, primitive)
        corners = self._draco_corners[primitive.place]
        mode = _TRIANGLES if corners is not None and mode == _STRIP else mode  # Draco gives a strip as triangles
        usable = self._usable_attributes(attributes)
        available = tuple(sorted(int(name[9:]) for name in usable if name not in _TYPES))
        material, sets, has_alphas = None, list(available[:2]), False
        if entry := material_of(self._document, primitive, self._variant):
            has_colors, is_opaque = "COLOR_0" in usable, entry.text("alphaMode", "OPAQUE") == "OPAQUE"
            has_alphas = has_colors and not is_opaque and self._has_alphas(primitive, mode)
            inputs = VertexInputs(() if mode < _TRIANGLES else available, has_colors, has_alphas)
            converter = self._converter(entry, inputs)
            material, sets = converter.material, converter.sets
        names = [name for name in (*_TYPES, *(f"TEXCOORD_{number}" for number in sets)) if name in usable]
        indices = primitive.integer("indices", 0) if "indices" in primitive else None
        is_shared = corners is None and not any(deformation)
        own = None if is_shared else (primitive.place, deformation.key)
        key = mode, indices, own, has_alphas, *((name, attributes.integer(name)) for name in names)
        if key not in (geometries := self._converted(deformation).geometries):
            with primitive.error_context():
                geometries[key] = self._geometry(primitive, mode, names, corners, deformation, has_alphas)
        return None if (geometry := geometries[key]) is None else MeshPart(geometry, material)

    def _usable_attributes(self, attributes: JsonObject) -> list[str]:
        """Return the names of the attributes that are shown. One that is damaged costs a warning, but for POSITION."""
        if attributes.place not in self._usable:
            count, usable = len(self._stored(attributes, "POSITION")), ["POSITION"]
            for name in filter(_OPTIONAL.fullmatch, attributes):
                try:
                    if (own := len(self._stored(attributes, name))) != count:
                        attributes.refuse(f"{name} has {own:,} elements, but POSITION has {count:,}")
                    usable.append(name)
                except FileError as error:
                    cause = str(error).removeprefix(f"{attributes.path}: ")
                    self._document.log.add("attributes that cannot be read are left out", f"{name} ({cause})")
            self._usable[attributes.place] = usable
        return self._usable[attributes.place]

    def _has_alphas(self, primitive: JsonObject, mode: int) -> bool:
        """Whether the alpha of some vertex of a surface is less than 1, or may be once it is morphed."""
        alphas = self._attribute(primitive.child("attributes"), "COLOR_0", slice(None))[:, 3:]
        is_morphed = any("COLOR_0" in target for target in primitive.children("targets"))
        has_alphas = bool(alphas.size and (is_morphed or (alphas < 1).any()))
        if has_alphas and mode < _TRIANGLES:
            self._document.log.add("the alpha of the colours of points and lines is not used", primitive.place)
        return has_alphas and mode >= _TRIANGLES

    def _converter(self, entry: JsonObject, inputs: VertexInputs) -> MaterialConverter:
        if (key := (entry.place, inputs)) not in self._converters:
            self._converters[key] = MaterialConverter(entry, self._textures, self._document.log, inputs)
        return self._converters[key]

    def _geometry(
        self,
        primitive: JsonObject,
        mode: int,
        names: list[str],
        corners: NDArray[np.integer] | None,
        deformation: Deformation,
        has_alphas: bool,
    ) -> Hittable | None:
        attributes = primitive.child("attributes")
        count = len(self._stored(attributes, "POSITION"))
        indices = self._indices(primitive, count, corners)
        faces = indices if mode == _POINTS else self._corners(primitive, mode, indices)
        if not len(faces):
            return None
        used: Any = slice(None)
        if mode == _POINTS:
            used = indices
        elif len(indices) < count:  # some exporters give all primitives one long list of vertices
            used, renumbered = np.unique(faces, return_inverse=True)
            faces = renumbered.reshape(faces.shape)
        self._document.reserve(primitive, _BYTES_PER_VERTEX * min(count, len(indices)) + 4 * faces.size)
        arrays = {name: self._attribute(attributes, name, used) for name in names}
        with np.errstate(all="ignore"):  # the shapes refuse whatever overflows
            arrays, is_mirrored = deformed(self._document, primitive, arrays, used, count, deformation)
        if is_mirrored is not None and mode >= _TRIANGLES:
            faces = np.where(is_mirrored[faces].all(axis=1, keepdims=True), faces[:, ::-1], faces)
        colors = alphas = None
        if "COLOR_0" in arrays:
            levels = np.nan_to_num(arrays["COLOR_0"], nan=1.0).clip(0, 1)
            colors, alphas = levels[:, :3], levels[:, 3] if has_alphas else None
        if mode == _POINTS:
            return point_cloud(arrays["POSITION"], colors)
        if mode < _TRIANGLES:
            return curve_along(arrays["POSITION"], faces, colors, line_radius(arrays["POSITION"], faces))
        normals = usable_directions(arrays["NORMAL"]) if "NORMAL" in arrays else None
        tangents = usable_directions(arrays["TANGENT"]) if "TANGENT" in arrays and normals is not None else None
        sets = [usable_uvs(arrays[name]) for name in names if name.startswith("TEXCOORD")]
        uvs, uvs2, *_ = [np.column_stack([uv[:, 0], 1 - uv[:, 1]]) for uv in sets] + [None, None]
        return Mesh(arrays["POSITION"], faces, normals, uvs, uvs2, tangents, colors, alphas)

    def _indices(
        self, primitive: JsonObject, count: int, decompressed: NDArray[np.integer] | None
    ) -> NDArray[np.integer]:
        if (indices := decompressed) is None:
            if "indices" not in primitive:
                return np.arange(count, dtype=np.int32)
            accessor = self._document.follow(primitive, "indices", "accessors")
            indices = read_accessor(self._document, accessor, ["SCALAR"])[:, 0]
            if indices.dtype.kind == "f":
                accessor.refuse("indices must be whole numbers, but its componentType is that of floats")
        for index in (int(indices.min()), int(indices.max())) if len(indices) else ():
            if not 0 <= index < count:
                primitive.refuse(f"there is no vertex {index}: POSITION has {count:,}, counted from 0")
        return indices

    def _corners(self, primitive: JsonObject, mode: int, indices: NDArray[np.integer]) -> NDArray[np.integer]:
        """Return a row of indices for each triangle, or for each segment of a line."""
        if mode in (_LINE_LOOP, _LINE_STRIP):
            return np.column_stack([indices, np.roll(indices, -1)])[: len(indices) - (mode == _LINE_STRIP)]
        if mode == _STRIP:
            return strip_triangles(indices)
        if mode == _FAN:
            return np.column_stack([indices[1:-1], indices[2:], np.repeat(indices[:1], len(indices[2:]))])
        size, what = (2, "line") if mode == _LINES else (3, "triangle")
        if len(indices) % size:
            self._document.log.add(f"vertices that do not make up a {what} are skipped", primitive.place)
        return indices[: len(indices) // size * size].reshape(-1, size)

    def _stored(self, attributes: JsonObject, name: str) -> NDArray[Any]:
        accessor = self._document.follow(attributes, name, "accessors")
        key = accessor.place, name
        if key not in self._arrays or accessor.place in self._document.decompressed:  # each primitive has its own Draco
            self._arrays[key] = read_accessor(self._document, accessor, _TYPES.get(name, ["VEC2"]))
        return self._arrays[key]

    def _attribute(self, attributes: JsonObject, name: str, rows: Any) -> NDArray[np.float32]:
        is_flagged = self._document.follow(attributes, name, "accessors").flag("normalized")
        is_normalized = is_flagged or name in ("NORMAL", "TANGENT", "COLOR_0")  # which no other integers could be
        return as_floats(self._stored(attributes, name)[rows], is_normalized)
