"""Converting the per-corner and per-face data of model files to a mesh's arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import srgb
from hittable.geometry.mesh.arrays import MESH_WIDTHS
from hittable.geometry.mesh.mesh import Mesh
from hittable.materials.material import Material

Numbers = NDArray[np.integer]


def split_vertices(
    corners: Numbers, count: int, columns: Sequence[Numbers]
) -> tuple[Numbers, Numbers | slice, list[Numbers]]:
    """Give each of `count` vertices one row of every column, where the file gives one to each corner.

    Returns each corner's vertex, each vertex's position, and each vertex's rows. The file's vertices keep their
    numbers, and copies follow for those on seams, so only the seams need sorting.
    """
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


def by_key(keys: Numbers) -> Iterator[tuple[int, Numbers | slice]]:
    """Yield each key, in ascending order, with the rows that have it."""
    if keys.min() == keys.max():
        yield int(keys[0]), slice(None)
        return
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        yield int(keys[rows[0]]), rows


def part_of(mesh: Mesh, faces: Numbers | slice, material: Material | None, name: str | None = None) -> Mesh:
    """Make a mesh of some faces and only the vertices that they use. A slice means all, sharing the arrays."""
    if isinstance(faces, slice):
        whole = object.__new__(Mesh)
        whole.__dict__.update(mesh.__dict__, material=material, name=name)
        return whole
    used, corners = np.unique(mesh.faces[faces], return_inverse=True)
    arrays = {key: array[used] for key in MESH_WIDTHS if key != "faces" and (array := getattr(mesh, key)) is not None}
    return Mesh(faces=corners.reshape(-1, 3), **arrays, material=material, name=name)


def strip_triangles(strip: Numbers) -> Numbers:
    """Convert a triangle strip to (N - 2, 3) indices, flipping every other triangle so that all wind alike."""
    triangles = np.column_stack([strip[:-2], strip[1:-1], strip[2:]])
    triangles[1::2, 1:] = triangles[1::2, :0:-1].copy()
    return triangles


def linear_colors(levels: NDArray[Any], white: float) -> NDArray[np.float32]:
    """Decode sRGB levels to linear colours. NaN counts as white."""
    if levels.dtype == np.uint8 and white == 255:
        return np.take(srgb(np.arange(256, dtype=np.uint8)), levels)
    return srgb(np.clip(np.nan_to_num(levels / white, nan=1.0), 0, 1))


def usable_uvs(uvs: NDArray[Any]) -> NDArray[Any]:
    """Zero the texture coordinates that are not finite in float32."""
    return np.where(np.abs(uvs) < 1e38, uvs, 0)


def usable_directions(vectors: NDArray[Any]) -> NDArray[Any] | None:
    """Zero the non-finite normals or tangents that exporters give degenerate faces. Returns None if all are zero."""
    vectors = vectors.astype(np.float32, copy=False)
    if not np.isfinite(vectors).all():
        vectors = np.where(np.isfinite(vectors).all(axis=1, keepdims=True), vectors, 0)
    return vectors if vectors[:, :3].any() else None
