"""The vertices and normals that a deforming mesh has at time 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.geometry.mesh.arrays import checked_attribute, checked_vertices, smooth_normals


def later_arrays(mesh: Any, vertices: Any, normals: Any) -> dict[str, NDArray[Any] | None]:
    """Validates a mesh's arrays for time 1. Unless new normals are given, its own turn with its faces."""
    vertices = checked_vertices(vertices)
    if len(vertices) != len(mesh.vertices):
        raise InvalidValueError(f"moving: vertices has {len(vertices)} rows, but the mesh has {len(mesh.vertices)}")
    if normals is not None and mesh.normals is None:
        raise InvalidValueError("moving: normals are given for time 1, but the mesh has none at time 0")
    if normals is None and mesh.normals is not None:
        normals = _turned(mesh.normals, *(smooth_normals(each, mesh.faces) for each in (mesh.vertices, vertices)))
    return {"_later_vertices": vertices, "_later_normals": checked_attribute("normals", normals, len(vertices))}


def _turned(vectors: NDArray[Any], start: NDArray[np.float64], end: NDArray[np.float64]) -> NDArray[Any]:
    """Turns each vector by the least rotation from one unit vector to another, which is two reflections."""
    for mirror in (start, start + end):
        size = np.maximum(np.einsum("ij,ij->i", mirror, mirror), 1e-30)
        vectors = vectors - 2.0 * (np.einsum("ij,ij->i", vectors, mirror) / size)[:, None] * mirror
    return vectors
