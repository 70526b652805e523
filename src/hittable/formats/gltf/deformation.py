"""glTF's morph targets and skins, which move a primitive's vertices to where the file's weights and joints put them."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.formats.gltf.accessors import as_floats, read_accessor
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.geometry.transform import IDENTITY, Matrix

Arrays: TypeAlias = dict[str, NDArray[Any]]
Reader: TypeAlias = Callable[[JsonObject, str], NDArray[np.float32]]

_MOVED = ("POSITION", "NORMAL", "TANGENT")


class Skin(NamedTuple):
    """A skin's joint matrices. They give positions from the first joint's origin, which keeps far models precise.

    `key` is their bytes, by which a mesh that has not moved since the last pose is known.
    """

    key: bytes
    placement: Matrix
    joints: Matrix


class Deformation(NamedTuple):
    """The weights of a mesh's morph targets at one node, and the node's skin."""

    weights: tuple[float, ...]
    skin: Skin | None

    @property
    def key(self) -> Hashable:
        return self.weights, self.skin.key if self.skin else None


def morph_weights(node: JsonObject, mesh: JsonObject) -> tuple[float, ...]:
    """Return the node's weights, or else the mesh's."""
    owner = node if "weights" in node else mesh
    return tuple(owner.numbers("weights", [0.0] * owner.count("weights")).tolist())


def read_skin(document: Document, skin: JsonObject, matrices: dict[str, Matrix]) -> Skin | None:
    joints = skin.follow_all("joints", document.root, "nodes")
    if not joints or any(joint.place not in matrices for joint in joints):
        document.log.add("skins whose joints are not in the scene are not applied", skin.place)
        return None
    unbind = np.tile(IDENTITY, (len(joints), 1, 1))
    if "inverseBindMatrices" in skin:
        stored = read_accessor(document, document.follow(skin, "inverseBindMatrices", "accessors"), ["MAT4"])
        if len(stored) < len(joints):
            skin.refuse(f"it has {len(joints):,} joints, but {len(stored):,} inverseBindMatrices")
        unbind[:, :3] = stored[: len(joints)].reshape(-1, 4, 4).transpose(0, 2, 1)[:, :3]
    posed = np.array([matrices[joint.place] for joint in joints]) @ unbind
    if not (np.abs(posed) < 1e30).all():
        skin.refuse("the transform of a joint is not finite")
    placement = IDENTITY.copy()
    placement[:3, 3] = posed[0, :3, 3]
    posed[:, :3, 3] -= placement[:3, 3]
    return Skin(posed.tobytes(), placement, posed[:, :3])


def deformed(
    document: Document, primitive: JsonObject, arrays: Arrays, rows: Any, count: int, deformation: Deformation
) -> tuple[Arrays, NDArray[np.bool_] | None]:
    """Morph and then skin the `rows` of a primitive's `count` vertices. Also returns which of them are mirrored."""

    def read(owner: JsonObject, name: str, types: list[str]) -> NDArray[np.float32]:
        accessor = document.follow(owner, name, "accessors")
        stored = read_accessor(document, accessor, types)
        if len(stored) != count:
            owner.refuse(f"{name} has {len(stored):,} elements, but the primitive has {count:,} vertices")
        stored = stored[rows]
        document.reserve(accessor, stored.nbytes)
        return as_floats(stored, accessor.flag("normalized") or name.startswith("WEIGHTS"))

    arrays = dict(arrays)
    for weight, target in zip(deformation.weights, primitive.children("targets"), strict=False):
        for name in (name for name in arrays if weight and name in target):
            offsets = read(target, name, ["VEC3"] if name in _MOVED else ["VEC2", "VEC3", "VEC4"])
            width = min(offsets.shape[1], arrays[name].shape[1])
            arrays[name] = arrays[name].copy()
            arrays[name][:, :width] += weight * offsets[:, :width]
    if deformation.skin is None:
        return arrays, None
    attributes = primitive.child("attributes")
    blend = _blended(attributes, deformation.skin.joints, len(arrays["POSITION"]), lambda a, n: read(a, n, ["VEC4"]))
    return _skinned(arrays, blend)


def _blended(attributes: JsonObject, joints: Matrix, count: int, read: Reader) -> Matrix:
    """Return each vertex's 3x4 matrix. Weights are scaled to sum to 1, and a vertex with none follows joint 0."""
    blend, total, number = np.zeros((count, 3, 4)), np.zeros(count), 0
    while f"JOINTS_{number}" in attributes and f"WEIGHTS_{number}" in attributes:
        weights = read(attributes, f"WEIGHTS_{number}")
        weights = np.where(np.isfinite(weights), weights, 0).clip(0)
        indices = np.where(weights > 0, read(attributes, f"JOINTS_{number}"), 0)
        if not (is_joint := (indices >= 0) & (indices < len(joints))).all():
            attributes.refuse(f"there is no joint {indices[~is_joint][0]:g}: the skin has {len(joints):,}")
        for index, weight in zip(indices.astype(np.intp).T, weights.T, strict=True):
            blend += weight[:, None, None] * joints[index]
        total, number = total + weights.sum(axis=1, dtype=np.float64), number + 1
    blend[total == 0], total[total == 0] = joints[0], 1.0
    return blend / total[:, None, None]


def _skinned(arrays: Arrays, blend: Matrix) -> tuple[Arrays, NDArray[np.bool_]]:
    linear = blend[:, :, :3]
    # The cofactors turn normals as the inverse transpose does, and exist where a joint has no size.
    cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
    signs = np.where((linear[:, 0] * cofactors[:, 0]).sum(axis=1) < 0, -1.0, 1.0)[:, None]
    arrays["POSITION"] = np.einsum("nij,nj->ni", linear, arrays["POSITION"]) + blend[:, :, 3]
    if "NORMAL" in arrays:
        arrays["NORMAL"] = _unit(signs * np.einsum("nij,nj->ni", cofactors, arrays["NORMAL"]))
    if "TANGENT" in arrays:
        tangents = _unit(np.einsum("nij,nj->ni", linear, arrays["TANGENT"][:, :3]))
        arrays["TANGENT"] = np.hstack([tangents, signs * arrays["TANGENT"][:, 3:]])
    return arrays, signs[:, 0] < 0


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1.0)
