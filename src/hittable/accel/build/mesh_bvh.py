"""Building the BVH and the vertex buffers of triangle meshes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build import bvh, presplitting
from hittable.accel.build.dipoles import dipoles_of
from hittable.accel.build.parts import LARGEST_COORDINATE, cached
from hittable.accel.build.triangle_packs import CHUNK, write_boxes, write_packs
from hittable.accel.layouts import MESH, OPEN_MESH, PACK_WORDS
from hittable.compiler.intrinsics.memory import address_of, allocate, allocated
from hittable.compiler.targets.kernels import kernel
from hittable.errors import InvalidValueError
from hittable.geometry.mesh.mesh import Mesh
from hittable.runtime.device import CPU, Device
from hittable.runtime.threads import in_parallel
from hittable.scene.origin import origin_of
from hittable.scene.sites import OUTLYING, bulk_of

NodesAndPacks = tuple[NDArray[np.float32], NDArray[np.float32]]
_SAMPLED_FACES = 64


class MeshBvh(NamedTuple):
    """A BVH of triangles, with its meshes' `arrays`. `bounds` and the vertices are relative to `origin`.

    So is `bulk`, the box around most faces, which is None unless stray ones lie far from it.
    """

    nodes: NDArray[np.float32]
    packs: NDArray[np.float32]
    origin: NDArray[np.float64]
    bounds: NDArray[np.float64]
    bulk: NDArray[np.float64] | None
    arrays: dict[str, NDArray[Any]]
    unsplit: Callable[[], NodesAndPacks]
    """This returns a BVH that has each face in one leaf only, as winding numbers need."""
    open_meshes: dict[int, tuple[NDArray[np.float32], ...]]
    """This keeps the nodes, packs and dipoles that `open_meshes` has built, by the number of their mesh."""


def mesh_record(arrays: dict[str, NDArray[Any]], device: Device) -> NDArray[Any]:
    return allocated(np.array([tuple(device.address_of(arrays.get(name)) for name in MESH.names or ())], MESH), MESH)


def mesh_bvh(meshes: Sequence[Mesh], threads: int) -> MeshBvh:
    """Build one BVH over meshes that are in the same frame, or find it cached."""
    return cached(meshes, "mesh", lambda: _mesh_bvh(meshes, threads))


def _mesh_bvh(meshes: Sequence[Mesh], threads: int) -> MeshBvh:
    corners = np.array([mesh.bounds() for mesh in meshes])
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    if (high - low).max() >= LARGEST_COORDINATE:
        raise InvalidValueError(f"a mesh is {(high - low).max():g} across, and the limit is {LARGEST_COORDINATE:g}")
    bulk = _bulk(meshes, np.concatenate([low, high]))
    origin = origin_of(np.concatenate([low, high]) if bulk is None else bulk)
    arrays = merged_arrays(meshes, origin)
    boxes, area_ratio = face_boxes(arrays, threads)
    split = presplitting.presplit(boxes, area_ratio, arrays["vertices"], arrays["faces"])
    built = nodes_and_packs(arrays, split, threads)
    unsplit = functools.cache(lambda: nodes_and_packs(arrays, face_boxes(arrays, threads)[0], threads))
    bounds = np.concatenate([low - origin, high - origin])
    bulk = None if bulk is None else bulk - np.tile(origin, 2)
    return MeshBvh(*built, origin, bounds, bulk, arrays, (lambda: built) if split is boxes else unsplit, {})


def open_meshes(whole: MeshBvh, meshes: Sequence[Mesh], threads: int, device: Device) -> NDArray[Any]:
    """Return an OPEN_MESH for each of a BVH's meshes that is a solid though it is not closed."""
    records, vertex, face = [], 0, 0
    for number, mesh in enumerate(meshes):
        if surface := mesh._open_surface:
            if number not in whole.open_meshes:
                faces = allocated(np.pad(surface.faces + vertex, ((0, 0), (0, 1))), np.int32)
                arrays = {"vertices": whole.arrays["vertices"], "faces": faces}
                nodes, packs = nodes_and_packs(arrays, face_boxes(arrays, threads)[0], threads)
                whole.open_meshes[number] = nodes, packs, dipoles_of(nodes, packs)
            addresses = map(device.address_of, whole.open_meshes[number])
            records.append((*addresses, *(mesh.bounds() - whole.origin), face))
        vertex, face = vertex + len(mesh.vertices), face + len(mesh.faces)
    return allocated(np.array(records, OPEN_MESH), OPEN_MESH)


def _bulk(meshes: Sequence[Mesh], bounds: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return what `bulk_of` does for some dozens of faces, spread evenly through the meshes."""
    some = meshes[:: max(1, len(meshes) // _SAMPLED_FACES)]
    corners = np.concatenate([x.vertices[x.faces[:: max(1, len(x.faces) * len(some) // _SAMPLED_FACES)]] for x in some])
    edges = abs(corners[:, 0] - corners[:, 1]).sum(axis=1)
    if edges.min() * OUTLYING > 3.0 * (bounds[3:] - bounds[:3]).max():  # which spares small meshes the search
        return None
    return bulk_of(np.hstack([corners.min(axis=1), corners.max(axis=1)], dtype=np.float64), bounds)


def _fill(out: NDArray[np.float32], function: Callable[..., None], threads: int, **arrays: NDArray[Any]) -> None:
    """Run a kernel of `triangle_packs` over the rows of `out`. A `Stage` would cost too much for each small mesh."""
    run, chunks = kernel("Mesh", function), np.zeros(-(-len(out) // 65536), CHUNK)
    for name, array in arrays.items():
        chunks[name] = address_of(array)
    chunks["start"] = np.arange(0, len(out), 65536)
    chunks["end"] = np.minimum(chunks["start"] + 65536, len(out))
    in_parallel(lambda chunk: run(chunk, out), chunks[:, None], threads)


def face_boxes(arrays: dict[str, NDArray[Any]], threads: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    boxes, area_ratio = bvh.new_boxes(len(arrays["faces"])), np.empty(len(arrays["faces"]), np.float32)
    _fill(boxes, write_boxes, threads, mesh=mesh_record(arrays, CPU), area_ratio=area_ratio)
    return boxes, area_ratio


def nodes_and_packs(arrays: dict[str, NDArray[Any]], boxes: NDArray[np.float32], threads: int) -> NodesAndPacks:
    hierarchy = bvh.build(boxes, threads)
    is_leaf = hierarchy.links < 0
    leaves = ~hierarchy.links[is_leaf]
    hierarchy.links[is_leaf] = ~np.arange(len(leaves), dtype=np.int32)
    packs = allocate(len(leaves) * PACK_WORDS, np.float32).reshape(-1, PACK_WORDS)
    _fill(packs, write_packs, threads, mesh=mesh_record(arrays, CPU), leaves=leaves, order=hierarchy.order)
    return hierarchy.nodes, packs


def merged_arrays(meshes: Sequence[Mesh], origin: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
    """Concatenate meshes' arrays. One that lacks an attribute that others have gets zeros, or opaque white."""
    vertex_count, face_count = sum(len(m.vertices) for m in meshes), sum(len(m.faces) for m in meshes)
    arrays = {"faces": allocate(4 * face_count, np.int32).reshape(-1, 4)}
    for name, size in (("vertices", 3), ("normals", 3), ("uvs", 4), ("tangents", 4), ("colors", 3), ("alphas", 1)):
        if any(getattr(mesh, name) is not None for mesh in meshes):
            arrays[name] = allocate(size * vertex_count, np.float32).reshape(-1, size)
    vertex, face = 0, 0
    for number, mesh in enumerate(meshes):
        own, faces = slice(vertex, vertex + len(mesh.vertices)), arrays["faces"][face : face + len(mesh.faces)]
        faces[:, :3], faces[:, 3] = mesh.faces + vertex if vertex else mesh.faces, number
        arrays["vertices"][own] = mesh.vertices - origin if origin.any() else mesh.vertices
        for name in arrays.keys() & {"normals", "tangents", "colors", "alphas"}:
            given = getattr(mesh, name)
            arrays[name][own] = float(name in ("colors", "alphas")) if given is None else given
        if mesh.uvs is not None:
            arrays["uvs"][own] = np.hstack([mesh.uvs, mesh.uvs if mesh.uvs2 is None else mesh.uvs2])
        vertex, face = own.stop, face + len(faces)
    return arrays
