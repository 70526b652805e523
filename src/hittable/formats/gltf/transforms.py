"""The matrices of glTF's nodes and instances."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.gltf.accessors import as_floats, read_accessor
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.geometry.transform import IDENTITY, Matrix

_PARTS = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}
_FLAT = 1e-11  # a little above where `Instance` finds a matrix singular
_THICKNESS = 1e-6


def local_matrix(node: JsonObject, animated: Mapping[str, NDArray[np.float64]]) -> Matrix:
    """Return a node's transform, in which an `animated` translation, rotation or scale replaces its own."""
    if "matrix" in node:
        matrix = node.numbers("matrix", IDENTITY.ravel()).reshape(4, 4).T
        if not np.allclose(matrix[3], IDENTITY[3], rtol=0, atol=1e-4):
            node.refuse("matrix must be affine, and listed column by column")
        matrix[3] = IDENTITY[3]
        return _recomposed(matrix, animated) if animated else matrix
    if not animated and not any(key in node for key in _PARTS):
        return IDENTITY
    return _composed(*(animated.get(key, node.numbers(key, default)) for key, default in _PARTS.items()))


def instance_count(document: Document, node: JsonObject) -> int:
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    counts = {document.follow(attributes, name, "accessors").integer("count") for name in attributes}
    if len(counts) > 1:
        attributes.refuse("its accessors must all have the same count")
    return counts.pop() if counts else 1


def instance_matrices(document: Document, node: JsonObject) -> Matrix:
    """Return the (N, 4, 4) transforms of the mesh's instances, relative to its node."""
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    if not attributes:
        return IDENTITY[None]
    parts: list[NDArray[Any]] = []
    for key, default in _PARTS.items():
        if key.upper() in attributes:
            accessor = document.follow(attributes, key.upper(), "accessors")
            stored = read_accessor(document, accessor, [f"VEC{len(default)}"])
            parts.append(as_floats(stored, accessor.flag("normalized")).astype(np.float64))
        else:
            parts.append(np.tile(default, (instance_count(document, node), 1)))
    return _composed(*parts)


def invertible(matrices: Matrix) -> Matrix:
    """Drop matrices that leave no area, which is a way to hide things, and thicken those that flatten to a plane."""
    left, stretches, right = np.linalg.svd(matrices[:, :3, :3])
    is_flat = stretches <= _FLAT * stretches[:, :1]
    if not is_flat.any():
        return matrices
    result, thickened = matrices.copy(), is_flat[:, 2]
    stretches[:, 2] = _THICKNESS * stretches[:, 0] * np.linalg.det(left @ right)  # with the sign that does not mirror
    result[thickened, :3, :3] = ((left * stretches[:, None]) @ right)[thickened]
    return np.compress(~is_flat[:, 1], result, axis=0)


def _recomposed(matrix: Matrix, parts: Mapping[str, NDArray[np.float64]]) -> Matrix:
    """Replace parts of a matrix. glTF forbids one in an animated node, but some exporters write it all the same."""
    scale = np.linalg.norm(matrix[:3, :3], axis=0) * (-1 if np.linalg.det(matrix) < 0 else 1, 1, 1)
    turn = np.where(scale != 0, matrix[:3, :3] / scale, IDENTITY[:3, :3])
    if "rotation" in parts:
        turn = _composed(np.zeros(3), parts["rotation"], np.ones(3))[:3, :3]
    result = matrix.copy()
    result[:3, :3], result[:3, 3] = turn * parts.get("scale", scale), parts.get("translation", matrix[:3, 3])
    return result


def _composed(translation: NDArray[Any], rotation: NDArray[Any], scale: NDArray[Any]) -> Matrix:
    """Compose translation, quaternion and scale into a matrix, or rows of them into many. Normalises quaternions."""
    squares = np.square(rotation).sum(axis=-1, keepdims=True)
    x, y, z, w = (rotation * np.sqrt(2 / np.where(squares > 0, squares, 1))).T
    columns = [
        [1 - y * y - z * z, x * y + z * w, x * z - y * w],
        [x * y - z * w, 1 - x * x - z * z, y * z + x * w],
        [x * z + y * w, y * z - x * w, 1 - x * x - y * y],
    ]
    matrix = np.zeros((*translation.shape[:-1], 4, 4))
    matrix[..., :3, :3] = np.array(columns).T * scale[..., None, :]
    matrix[..., :3, 3], matrix[..., 3, 3] = translation, 1
    return matrix
