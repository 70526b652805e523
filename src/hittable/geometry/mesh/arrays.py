"""Validates a mesh's arrays, and computes smooth normals."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers, read_only, require
from hittable.fields.wording import brief, near_miss

MESH_WIDTHS = {"vertices": 3, "faces": 3, "normals": 3, "uvs": 2, "uvs2": 2, "tangents": 4, "colors": 3, "alphas": 1}
"""The number of columns in each of a mesh's arrays."""


def checked_vertices(vertices: Any) -> NDArray[Any]:
    """Validates positions, and returns them as float64 unless they came as float32."""
    with _about("vertices"):
        given = _rows(vertices, 3)
        return _finite(given, np.float32 if given.dtype == np.float32 else np.float64)


def checked_faces(faces: Any, vertex_count: int) -> NDArray[np.int32]:
    """Validates faces, which are three vertex indices to a row."""
    with _about("faces"):
        given = _rows(faces, 3)
        if given.dtype.kind == "f":
            require(given == np.floor(given), given, "whole numbers")
        require((given >= 0) & (given < vertex_count), given, f"indices of the {vertex_count} vertices, from 0")
        return read_only(given, np.int32)


def checked_attribute(name: str, values: Any, vertex_count: int) -> NDArray[np.float32] | None:
    """Validates an optional array of one row for each vertex."""
    if values is None:
        return None
    with _about(name):
        given = _rows(values, MESH_WIDTHS[name])
        if len(given) != vertex_count:
            raise InvalidValueError(f"has {len(given)} rows, but there are {vertex_count} vertices")
        if name == "colors":
            require(~(given < 0), given, "at least 0")
        elif name == "alphas":
            require(~((given < 0) | (given > 1)), given, "between 0 and 1")
        return _finite(given, np.float32)


def checked_normals(normals: Any, vertices: NDArray[Any], faces: NDArray[np.int32]) -> NDArray[np.float32] | None:
    """Validates the caller's normals, or computes them for "smooth"."""
    if isinstance(normals, str):
        if normals != "smooth":
            hint = near_miss(normals, ["smooth"])
            raise InvalidValueError(f"Mesh: normals must be an array, 'smooth' or None, not {normals!r}{hint}")
        normals = smooth_normals(vertices, faces)
    return checked_attribute("normals", normals, len(vertices))


def smooth_normals(vertices: NDArray[Any], faces: NDArray[np.int32]) -> NDArray[np.float64]:
    """The mean normal of the faces at each vertex, weighted by their angles, so that it ignores how they are cut up."""
    corners = [vertices[faces[:, corner]].astype(np.float64, copy=False) for corner in range(3)]
    edges = [corners[(corner + 1) % 3] - corners[corner] for corner in range(3)]
    face_normals = np.cross(edges[0], edges[1])
    twice_areas = _normalize(face_normals)
    sums = np.zeros(vertices.shape)
    for corner in range(3):
        angles = np.arctan2(twice_areas, -np.einsum("ij,ij->i", edges[corner], edges[corner - 1]))
        for axis in range(3):
            sums[:, axis] += np.bincount(faces[:, corner], angles * face_normals[:, axis], len(vertices))
    _normalize(sums)
    return sums


def _normalize(vectors: NDArray[Any]) -> NDArray[Any]:
    """Makes the rows unit in place, leaving zero ones alone, and returns their former lengths."""
    lengths: NDArray[Any] = np.linalg.norm(vectors, axis=1)
    np.divide(vectors, lengths[:, None], out=vectors, where=lengths[:, None] > 0)
    return lengths


@contextlib.contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidValueError as error:
        raise InvalidValueError(f"Mesh: {name} {error}") from None


def _rows(values: Any, width: int) -> NDArray[Any]:
    expected = f"an array of shape (N, {width})"
    array = numbers(values, expected)
    if array.shape == (0,) or array.ndim == width == 1:
        return array.reshape(-1, width)
    if array.shape[1:] != (width,):
        raise InvalidValueError(f"must be {expected}, not {brief(array)}")
    return array


def _finite(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        copy = read_only(array, dtype)
    require(np.isfinite(copy), array, "finite")
    return copy
