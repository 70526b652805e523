"""Wavefront OBJ geometry, as one mesh whose triangles are in the file's order."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, HittableWarning, InvalidValueError
from hittable.fields.color import srgb
from hittable.files import reading
from hittable.formats.obj_normals import corner_normals
from hittable.formats.obj_statements import Floats, Numbers, Statements, read_statements
from hittable.formats.polygons import triangulate
from hittable.geometry.mesh import Mesh


def read_obj(path: Path) -> Mesh:
    with reading(path):
        obj = read_statements(path)
    if not len(obj.face_sizes):
        raise FileError(f"{path}: there are no faces in it{_skipped(obj, ', only')}")
    try:
        mesh = _mesh(obj)
    except InvalidValueError as error:
        raise InvalidValueError(f"{path}: {error}") from None
    if obj.libraries:
        libraries = ", ".join(map(repr, dict.fromkeys(obj.libraries)))
        warnings.warn(f"{path}: the materials in {libraries} are not read", HittableWarning, stacklevel=3)
    if obj.skipped:
        warnings.warn(f"{path}: only faces are read{_skipped(obj, '; skipped')}", HittableWarning, stacklevel=3)
    return mesh


def _skipped(obj: Statements, lead: str) -> str:
    kinds = [f"{keyword[:20]!r} (line {line})" for keyword, line in list(obj.skipped.items())[:8]]
    return f"{lead} statements such as {', '.join(kinds)}" if kinds else ""


def _mesh(obj: Statements) -> Mesh:
    indexed = {}
    if normals := corner_normals(obj):
        indexed["normals"] = normals
    if obj.corner_uvs is not None:
        indexed["uvs"] = (np.concatenate([obj.uvs, [(0.0, 0.0)]]), obj.corner_uvs)  # ABSENT picks the last row
    corners, sources, rows = _split_vertices(obj, [rows for _, rows in indexed.values()])
    attributes = {name: table[chosen] for (name, (table, _)), chosen in zip(indexed.items(), rows, strict=True)}
    if len(corners) > 3 * len(obj.face_sizes):
        corners = corners[triangulate(obj.positions, obj.corner_positions, obj.face_sizes)]
    return Mesh(
        vertices=obj.positions[sources],
        faces=corners.reshape(-1, 3),
        normals=attributes.get("normals"),
        uvs=attributes.get("uvs"),
        colors=None if obj.colors is None else _linear(obj.colors)[sources],
    )


def _split_vertices(obj: Statements, columns: list[Numbers]) -> tuple[Numbers, Numbers | slice, list[Numbers]]:
    """Give each vertex one row of every column, where OBJ gives one to each corner.

    Returns each corner's vertex, each vertex's position, and each vertex's rows. The file's vertices keep their
    numbers, and copies follow for those on seams, so only the seams need sorting.
    """
    corners, count = obj.corner_positions, len(obj.positions)
    if not columns:
        return corners, slice(None), []
    representative = np.zeros(count, np.int32)
    representative[corners] = np.arange(len(corners), dtype=np.int32)
    rows = [column[representative] for column in columns]
    differs = [row[corners] != column for row, column in zip(rows, columns, strict=True)]
    seam = np.flatnonzero(np.logical_or.reduce(differs))
    first, copies = np.empty(0, np.intp), corners[seam].astype(np.int64)
    for column in columns:
        _, first, copies = np.unique(copies << 32 | (column[seam] + 1), return_index=True, return_inverse=True)
    split = corners.copy()
    split[seam] = count + copies
    originals = seam[first]
    sources = np.concatenate([np.arange(count, dtype=np.int32), corners[originals]])
    return split, sources, [np.concatenate([row, column[originals]]) for row, column in zip(rows, columns, strict=True)]


def _linear(colors: Floats) -> NDArray[np.float32]:
    """Vertex colours are sRGB, from 0 to 1 or in whole numbers up to 255. A missing one is white."""
    given = colors[~np.isnan(colors)]
    largest = 255 if given.max() > 1 and (given == np.rint(given)).all() else 1
    return srgb(np.clip(np.nan_to_num(colors / largest, nan=1.0), 0, 1))
