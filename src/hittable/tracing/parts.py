"""Geometry laid out for kernels: the rows of one form of shape, or one mesh with its tree."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.batch import Batch
from hittable.compiler.forms import Form
from hittable.compiler.kernels import kernel
from hittable.compiler.memory import address_of, allocate, allocated
from hittable.devices.device import CPU, Device
from hittable.errors import InvalidValueError
from hittable.geometry.mesh import Mesh
from hittable.scene.contents import Member
from hittable.scene.origin import origins_near, points_of
from hittable.tracing import bvh, triangles
from hittable.tracing.layouts import ENTRY, HAS_UVS, MESH, PACK_WORDS, SHAPE_EXTRAS
from hittable.tracing.threads import in_parallel

LARGEST_COORDINATE = 1e15
"""Beyond this a box counts as unbounded, since its area would overflow a float32."""

Kept = TypeVar("Kept")
_kept: weakref.WeakKeyDictionary[Any, tuple[list[weakref.ref[Any]], Hashable, Any]] = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class Part:
    """`form` is None for a mesh, whose `rows` is then its MESH. `memory` is all else that its addresses point to."""

    form: Form | None
    rows: NDArray[Any]
    entries: NDArray[Any]
    members: Sequence[Member]
    memory: Sequence[Any] = ()


def kept(leaves: Sequence[Any], version: Hashable, make: Callable[[], Kept]) -> Kept:
    """What `make` gave last time for these immutable leaves. It is dropped with the first of them."""
    references, known, value = _kept.get(leaves[0], ([], None, None))
    if (
        known != version
        or len(references) != len(leaves)
        or any(r() is not x for r, x in zip(references, leaves, strict=False))
    ):
        value = make()
        _kept[leaves[0]] = [weakref.ref(leaf) for leaf in leaves], version, value
    return value  # type: ignore[no-any-return]


def entries_of(members: Sequence[Member], for_each_row: bool) -> NDArray[Any]:
    sizes = [member.size for member in members]
    entries = np.zeros(len(members), ENTRY)
    entries["first"] = np.cumsum([0, *sizes[:-1]])
    entries["material"], entries["owner"] = [m.material for m in members], [m.owner for m in members]
    entries["flags"] = [HAS_UVS * (isinstance(m.leaf, Mesh) and m.leaf.uvs is not None) for m in members]
    return allocated(np.repeat(entries, sizes) if for_each_row and len(members) > 1 else entries, ENTRY)


def shape_boxes(batch: Batch) -> NDArray[np.float64]:
    """Each row's low and high corner."""
    boxes = batch.evaluate("bounds")
    if boxes.shape[1:] != (6,):
        raise InvalidValueError(f"{batch.form.title}.bounds must return two Vec3s, the lowest and the highest corner")
    valid = boxes[:, :3] <= boxes[:, 3:]
    if not valid.all():
        box = boxes[np.argmin(valid.all(axis=1))].tolist()
        raise InvalidValueError(f"{batch.form.title}.bounds gave {box[:3]} and {box[3:]}, which are not low and high")
    return boxes


def shape_rows(batch: Batch, boxes: NDArray[np.float64], device: Device) -> NDArray[np.float32]:
    """Rows in the batch's order, for boxes that are already relative to the same origin."""
    rows = batch.rows(SHAPE_EXTRAS, device.address_of)
    for axis in range(3):
        magnitude = np.maximum(-boxes[:, axis], boxes[:, 3 + axis])
        if not (bounded := magnitude < LARGEST_COORDINATE).all():
            magnitude = np.where(bounded, magnitude, _point_magnitudes(batch, axis))
        rows[:, axis - SHAPE_EXTRAS] = magnitude
    rows.view(np.int32)[:, -1] = np.arange(len(rows))
    return rows


def _point_magnitudes(batch: Batch, axis: int) -> NDArray[np.float64]:
    found = []
    for member, count in zip(batch.members, batch.counts, strict=True):
        coordinates = [np.abs(np.asarray(point)[..., axis]) + np.zeros(count) for point in points_of(member)]
        found.append(np.max([np.zeros(count), *coordinates], axis=0))
    return np.concatenate(found)


class MeshTree(NamedTuple):
    """`box` and the vertices are relative to `origin`."""

    nodes: NDArray[np.float32]
    packs: NDArray[np.float32]
    origin: NDArray[np.float64]
    box: NDArray[np.float64]
    arrays: dict[str, NDArray[Any]]


def mesh_record(arrays: dict[str, NDArray[Any]], device: Device) -> NDArray[Any]:
    return allocated(np.array([tuple(device.address_of(arrays.get(name)) for name in MESH.names or ())], MESH), MESH)


def mesh_tree(meshes: Sequence[Mesh], threads: int) -> MeshTree:
    """One tree over meshes that stand in the same frame."""
    return kept(meshes, "mesh", lambda: _mesh_tree(meshes, threads))


def _mesh_tree(meshes: Sequence[Mesh], threads: int) -> MeshTree:
    corners = np.array([mesh.bounds() for mesh in meshes])
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    if (high - low).max() >= LARGEST_COORDINATE:
        raise InvalidValueError(f"a mesh is {(high - low).max():g} across, and the limit is {LARGEST_COORDINATE:g}")
    origin = origins_near((low + high) / 2, (high - low).max())
    arrays = _merged_arrays(meshes, origin)
    record = mesh_record(arrays, CPU)

    def lay_out(function: Any, out: NDArray[Any], leaves: Any = None, order: Any = None) -> None:
        run, addresses = kernel("Mesh", function), [address_of(array) for array in (record, out, leaves, order)]
        jobs = [(*addresses, start, min(start + 65536, len(out))) for start in range(0, len(out), 65536)]
        in_parallel(lambda job: run(np.array([job], triangles.LAYING)), jobs, threads)

    boxes = bvh.new_boxes(len(arrays["faces"]))
    lay_out(triangles.write_boxes, boxes)
    hierarchy = bvh.build(boxes, threads)
    is_leaf = hierarchy.links < 0
    leaves = ~hierarchy.links[is_leaf]
    hierarchy.links[is_leaf] = ~np.arange(len(leaves), dtype=np.int32)
    packs = allocate(len(leaves) * PACK_WORDS, np.float32).reshape(-1, PACK_WORDS)
    lay_out(triangles.write_packs, packs, leaves, hierarchy.order)
    return MeshTree(hierarchy.nodes, packs, origin, np.concatenate([low - origin, high - origin]), arrays)


def _merged_arrays(meshes: Sequence[Mesh], origin: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
    """A mesh that lacks an attribute that others have gets zeros, or white."""
    vertex_count, face_count = sum(len(m.vertices) for m in meshes), sum(len(m.faces) for m in meshes)
    arrays = {"faces": allocate(4 * face_count, np.int32).reshape(-1, 4)}
    for name, size in (("vertices", 3), ("normals", 3), ("uvs", 4), ("tangents", 4), ("colors", 3)):
        if any(getattr(mesh, name) is not None for mesh in meshes):
            arrays[name] = allocate(size * vertex_count, np.float32).reshape(-1, size)
    vertex, face = 0, 0
    for number, mesh in enumerate(meshes):
        own, faces = slice(vertex, vertex + len(mesh.vertices)), arrays["faces"][face : face + len(mesh.faces)]
        faces[:, :3], faces[:, 3] = mesh.faces + vertex if vertex else mesh.faces, number
        arrays["vertices"][own] = mesh.vertices - origin if origin.any() else mesh.vertices
        for name in arrays.keys() & {"normals", "tangents", "colors"}:
            arrays[name][own] = float(name == "colors") if getattr(mesh, name) is None else getattr(mesh, name)
        if mesh.uvs is not None:
            arrays["uvs"][own] = np.hstack([mesh.uvs, mesh.uvs if mesh.uvs2 is None else mesh.uvs2])
        vertex, face = own.stop, face + len(faces)
    return arrays
