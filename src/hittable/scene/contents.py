"""What a scene graph is flattened to: shapes and meshes in one frame, and instanced copies of shared models."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.motion import Motion
from hittable.geometry.nesting import check_count as check_count
from hittable.geometry.transform import IDENTITY, is_identity
from hittable.scene.origin import points_of
from hittable.scene.sites import sites_of

NONE = -1

LARGE_ARRAY = 1024
LARGE_MESH = 100_000
"""From these sizes on, an array or a mesh has a BVH of its own, which is cached from one render to the next."""

_MOST_UNEQUAL = 8
"""Arrays share a BVH only up to this ratio of extents. It has one origin, which a far smaller one may be far from."""

_MOST_MOVED_APART = 256
"""More copies than this move as one model, whose BVH is built in their own frame."""

_LABELS = [("owner", "i4"), ("id_shift", "i4"), ("label", "i4")]
COPY = np.dtype([("matrix", "f8", (4, 4)), ("material", "i4"), ("override", "?"), *_LABELS])
"""A copy is an instance of a model: its transform, and the material, `owner` and `label` that it is given there.
A hit's object id is its owner plus `id_shift`."""


class Member(NamedTuple):
    """A shape or a mesh. Its `owner` is the id that its object has where that first occurs.

    `source` is its own number among the flattener's `labels`, and `label` that of the innermost name around it.
    """

    leaf: Any
    material: int
    owner: int
    label: int
    source: int

    @property
    def size(self) -> int:
        rows = len(self.leaf.faces) if isinstance(self.leaf, Mesh) else self.leaf._rows
        return 1 if rows is None else rows


@dataclass(eq=False)
class Model:
    """Geometry that is built once however often it is placed: only meshes, or only shapes."""

    members: list[Member]


@dataclass(eq=False)
class Contents:
    members: list[Member] = field(default_factory=list)
    copies: dict[Model, NDArray[Any]] = field(default_factory=dict)


@dataclass(eq=False)
class ClippedModel(Model):
    """The part of `whole` that is behind some planes, each given by a point and a unit normal."""

    whole: Contents
    points: NDArray[np.float64]
    normals: NDArray[np.float64]


@dataclass(eq=False)
class GroupModel(Model):
    """Any contents as one model."""

    whole: Contents


@dataclass(eq=False)
class MovingModel(Model):
    """Another model under a motion, which is in their own frame."""

    inner: Model
    motion: Motion


def unmoved() -> NDArray[Any]:
    return np.array([(IDENTITY, NONE, False, NONE, 0, NONE)], COPY)


_UNMOVED = unmoved().tobytes()


def single(model: Model) -> Contents:
    return Contents([], {model: unmoved()})


def clipped(whole: Contents, points: NDArray[np.float64], normals: NDArray[np.float64]) -> Contents:
    """Clip contents by planes. If they are one copy of a clipped model, its planes and these make one model."""
    if not whole.members and len(whole.copies) == 1:
        ((inner, copies),) = whole.copies.items()
        if isinstance(inner, ClippedModel) and len(copies) == 1:
            linear, offset = copies["matrix"][0, :3, :3], copies["matrix"][0, :3, 3]
            points, normals = np.linalg.solve(linear, (points - offset).T).T, normals @ linear
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            planes = np.vstack([inner.points, points]), np.vstack([inner.normals, normals])
            return Contents([], {ClippedModel([], inner.whole, *planes): copies})
    return single(ClippedModel([], whole, points, normals))


def moving(contents: Contents, motion: Motion) -> Contents:
    """Set contents that are all models in motion. Each copy moves by itself, so that instances stay one level deep."""
    if sum(map(len, contents.copies.values())) > _MOST_MOVED_APART:
        contents = single(GroupModel([], contents))
    copies = [(model, some[k : k + 1]) for model, some in contents.copies.items() for k in range(len(some))]
    return Contents([], {MovingModel([], model, motion.within(copy["matrix"][0])): copy for model, copy in copies})


def nested(outer: NDArray[Any], inner: NDArray[Any]) -> NDArray[Any]:
    """Compose each copy of `outer` with each of `inner`, which may have more fields than a COPY has."""
    result, outer = np.tile(inner, (len(outer), 1)), outer[:, None]
    result["matrix"] = outer["matrix"] @ inner["matrix"]
    overrides = outer["override"] & (outer["material"] != NONE)
    result["material"] = np.where(overrides | (inner["material"] == NONE), outer["material"], inner["material"])
    result["override"] |= overrides
    result["owner"] = np.where(outer["owner"] != NONE, outer["owner"], inner["owner"])
    result["id_shift"] = outer["id_shift"] + inner["id_shift"] * (outer["owner"] == NONE)
    result["label"] = np.where(inner["label"] != NONE, inner["label"], outer["label"])
    return result.ravel()


def as_models(contents: Contents, keep_shapes: bool = False) -> Contents:
    """Gather the members into models; with `keep_shapes`, all but the shapes that are not large arrays."""
    shapes, arrays, meshes, alone = list[Member](), list[Member](), list[Member](), list[list[Member]]()
    for member in contents.members:
        if not isinstance(member.leaf, Mesh):
            (arrays if member.size >= LARGE_ARRAY else shapes).append(member)
        elif member.size >= LARGE_MESH or member.leaf._later_vertices is not None:
            alone.append([member])
        else:
            meshes.append(member)
    groups = [*alone, *_overlapping(arrays), *_by_site(meshes), *_by_site([] if keep_shapes else shapes)]
    models = {Model(members): unmoved() for members in groups if members}
    return Contents(shapes if keep_shapes else [], models | contents.copies)


def _by_site(members: list[Member]) -> list[list[Member]]:
    """Part the members that are too far from each other to share a BVH, which has one origin."""
    if len(members) < 2:
        return [members]
    sites = sites_of(np.array([_rough_bounds(member.leaf) for member in members]))
    return [[members[k] for k in site] for site in sites]


def _rough_bounds(leaf: Any) -> NDArray[np.float64]:
    """Return a mesh's or a shape's bounds, or those of an array's `Point` fields; NaN if there are none."""
    if isinstance(leaf, Mesh) or leaf._rows is None:
        corners = leaf.bounds()
        with contextlib.suppress(TypeError, ValueError):  # which the builder explains
            return np.array(corners, np.float64).reshape(6)
    elif fields := points_of(leaf):
        points = np.vstack(fields)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])
    return np.full(6, np.nan)


def _overlapping(arrays: list[Member]) -> list[list[Member]]:
    """Group arrays that overlap, as atoms and bonds do, in one BVH, or a ray would traverse that space for each."""
    groups: list[tuple[list[Member], NDArray[np.float64], NDArray[np.float64]]] = []
    for member in arrays:
        fields = [np.reshape(points, (-1, 3))[:: member.size // 256] for points in points_of(member.leaf)]
        points = np.concatenate([np.empty((0, 3)), *fields])
        low, high = points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
        for members, start, end in groups:
            sizes = (high - low).max(), (end - start).max()
            if (low <= end).all() and (start <= high).all() and max(sizes) <= _MOST_UNEQUAL * min(sizes):
                members.append(member)
                break
        else:
            groups.append(([member], low, high))
    return [members for members, _, _ in groups]


def placed(contents: Contents, copy: NDArray[Any]) -> Contents:
    """Apply one COPY to contents."""
    if copy.tobytes() == _UNMOVED:
        return contents
    if contents.members and not is_identity(copy["matrix"][0]):
        contents = as_models(contents)
    _, material, override, owner, id_shift, label = copy.item()
    members = [
        Member(
            x.leaf,
            material if override or x.material == NONE else x.material,
            (x.owner if owner == NONE else owner) + id_shift,
            label if x.label == NONE else x.label,
            x.source,
        )
        for x in contents.members
    ]
    if len(contents.copies) < 2:
        pairs = contents.copies.items()
        return Contents(members, {model: copy if x.tobytes() == _UNMOVED else nested(copy, x) for model, x in pairs})
    # All at once, since a deep nest has many models with a few copies each.
    moved, ends = nested(copy, joined(list(contents.copies.values()))), accumulate(map(len, contents.copies.values()))
    pieces = (moved[start:end] for start, end in pairwise([0, *ends]))
    return Contents(members, dict(zip(contents.copies, pieces, strict=True)))


def together(parts: Sequence[Contents]) -> Contents:
    total = sum(len(part.members) + sum(map(len, part.copies.values())) for part in parts)
    check_count(total)
    copies: dict[Model, list[NDArray[Any]]] = {}
    for part in parts:
        for model, some in part.copies.items():
            copies.setdefault(model, []).append(some)
    members = [member for part in parts for member in part.members]
    return Contents(members, {model: joined(x) if len(x) > 1 else x[0] for model, x in copies.items()})


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate structured arrays. `np.concatenate` is slow to compare the types of many small ones."""
    return np.frombuffer(bytearray().join(array.tobytes() for array in arrays), arrays[0].dtype)
