"""Wavefront OBJ, as meshes whose triangles are in the file's order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.mesh_parts import by_key, linear_colors, part_of, split_vertices
from hittable.formats.model_text import printable
from hittable.formats.obj.mtl.library import materials_for
from hittable.formats.obj.normals import corner_normals
from hittable.formats.obj.statements import Floats, Statements, read_statements
from hittable.formats.point_cloud import point_cloud
from hittable.formats.polygons import triangulate
from hittable.formats.polylines import curve_along, line_radius
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.materials.lambertian import NEUTRAL
from hittable.materials.material import Material


def read_obj_geometry(path: Path) -> Mesh:
    """Read all the faces as one mesh, without looking for materials."""
    with reading_model(path) as log:
        return _Parts(_statements(path, log))(slice(None), None)


def read_obj_parts(path: Path, with_materials: bool) -> dict[str, Mesh]:
    """Read a mesh for each name that `usemtl` gives, and for "" if some faces have none."""
    with reading_model(path) as log:
        obj = _statements(path, log)
        mesh_of = _Parts(obj)
        materials = materials_for(path, obj, log) if with_materials else [None] * len(obj.materials)
        parts = by_key(np.repeat(obj.face_materials, obj.face_sizes - 2))
        return {obj.materials[number]: mesh_of(faces, materials[number]) for number, faces in parts}


def read_obj(path: Path) -> list[Hittable]:
    """Read a hittable for each object: a mesh, or a group with a mesh for each material. Curves follow them.

    A file with neither faces nor lines is a point cloud.
    """
    with reading_model(path) as log:
        obj = _statements(path, log, only_faces=False)
        if not (len(obj.face_sizes) or len(obj.segments)):
            return [point_cloud(obj.positions, None if obj.colors is None else _linear(obj.colors, NEUTRAL))]
        materials = materials_for(path, obj, log)
        return [*(_meshes(obj, materials) if len(obj.face_sizes) else ()), *_curves(obj, materials)]


def _curves(obj: Statements, materials: list[Material | None]) -> Iterator[Hittable]:
    """Yield a curve for the lines of each object and material."""
    if len(segments := obj.segments):
        colors = None if obj.colors is None else _linear(obj.colors, NEUTRAL)
        radius = line_radius(obj.positions, segments[:, :2])
        for key, rows in by_key(segments[:, 3].astype(np.int64) * len(materials) + segments[:, 2]):
            name, material = printable(obj.objects[key // len(materials)]), materials[key % len(materials)]
            yield curve_along(obj.positions, segments[rows, :2], colors, radius, material=material, name=name)


def _meshes(obj: Statements, materials: list[Material | None]) -> list[Hittable]:
    mesh_of = _Parts(obj)
    firsts = {id(material): number for number, material in reversed(list(enumerate(materials)))}
    distinct = np.array([firsts[id(material)] for material in materials])
    if len(firsts) == 1 and obj.face_objects.min() == obj.face_objects.max():
        return [mesh_of(slice(None), materials[0], printable(obj.objects[obj.face_objects[0]]))]
    keys = obj.face_objects.astype(np.int64) * len(materials) + distinct[obj.face_materials]
    objects: dict[int, list[tuple[NDArray[np.integer] | slice, Material | None]]] = {}
    for key, faces in by_key(np.repeat(keys, obj.face_sizes - 2)):
        objects.setdefault(key // len(materials), []).append((faces, materials[key % len(materials)]))
    members: list[Hittable] = []
    for number, parts in objects.items():
        name = printable(obj.objects[number])
        if len(parts) == 1 or name is None:
            members += [mesh_of(*part, name) for part in parts]
        else:
            members.append(Group([mesh_of(*part) for part in parts], name=name))
    return members


def _statements(path: Path, log: ImportLog, only_faces: bool = True) -> Statements:
    with reading(path):
        obj = read_statements(path)
    skipped = [f"{keyword[:20]!r} (line {line})" for keyword, line in obj.skipped.items()]
    if len(obj.segments) and only_faces:
        skipped.append("'l'")
    is_cloud = len(obj.positions) and not obj.flaws and obj.skipped.keys() <= {"p"} and not len(obj.segments)
    if is_cloud and not len(obj.face_sizes) and not only_faces:
        return obj
    if not len(obj.face_sizes) and (only_faces or not len(obj.segments)):
        others = f", only statements such as {', '.join(skipped[:8])}" if skipped else ""
        raise FileError(f"{path}: there are no faces in it{others}")
    for statement in skipped:
        log.add("these statements are skipped", statement)
    for flaw, line in obj.flaws.items():
        log.add(flaw, f"line {line}" if line else "")
    return obj


class _Parts:
    """Makes meshes of some of a file's faces. A vertex that lacks a colour looks as it would if none had one."""

    def __init__(self, obj: Statements) -> None:
        # A material multiplies the colours, so white leaves it as it is.
        self._with_material = _mesh(obj, 1.0)
        is_mixed = obj.colors is not None and np.isnan(obj.colors).any()
        self._without = _mesh(obj, NEUTRAL) if is_mixed else self._with_material

    def __call__(self, faces: NDArray[np.integer] | slice, material: Material | None, name: str | None = None) -> Mesh:
        return part_of(self._without if material is None else self._with_material, faces, material, name)


def _mesh(obj: Statements, missing_color: float) -> Mesh:
    indexed = {}
    if normals := corner_normals(obj):
        indexed["normals"] = normals
    if obj.corner_uvs is not None:
        indexed["uvs"] = (np.concatenate([obj.uvs, [(0.0, 0.0)]]), obj.corner_uvs)  # ABSENT picks the last row
    columns = [rows for _, rows in indexed.values()]
    corners, sources, rows = split_vertices(obj.corner_positions, len(obj.positions), columns)
    attributes = {name: table[chosen] for (name, (table, _)), chosen in zip(indexed.items(), rows, strict=True)}
    if len(corners) > 3 * len(obj.face_sizes):
        corners = corners[triangulate(obj.positions, obj.corner_positions, obj.face_sizes)]
    return Mesh(
        vertices=obj.positions[sources],
        faces=corners.reshape(-1, 3),
        normals=attributes.get("normals"),
        uvs=attributes.get("uvs"),
        colors=None if obj.colors is None else _linear(obj.colors, missing_color)[sources],
    )


def _linear(colors: Floats, missing: float) -> NDArray[np.float32]:
    """Decode vertex colours, which are sRGB, from 0 to 1 or in whole numbers up to 255."""
    given = colors[~np.isnan(colors)]
    linear = linear_colors(colors, 255 if given.max() > 1 and (given == np.rint(given)).all() else 1)
    return np.where(np.isnan(colors), np.float32(missing), linear)
