"""Building the BVH of a mesh that deforms: one hierarchy, with its boxes and triangles at time 0 and their changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.bvh import BOX_PADDING, reduce_upward
from hittable.accel.build.mesh_bvh import MeshBvh, face_boxes, merged_arrays, nodes_and_packs
from hittable.accel.build.parts import cached
from hittable.accel.layouts import FACE_NUMBERS, LINKS
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.geometry.mesh.mesh import Mesh
from hittable.scene.origin import origin_of

_EMPTY = 1e30


def deforming_bvh(mesh: Mesh, threads: int) -> MeshBvh:
    """Build it, or find it cached. The second half of its nodes, and of its packs, holds the changes by time 1."""
    return cached([mesh], "deforming", lambda: _built(mesh, threads))


def _built(mesh: Mesh, threads: int) -> MeshBvh:
    assert mesh._later_vertices is not None
    bounds = mesh._swept_bounds().ravel()
    origin = origin_of(bounds)
    arrays = merged_arrays([mesh], origin)
    start, faces = arrays["vertices"], arrays["faces"]
    arrays["vertex_changes"] = changes = allocated(mesh._later_vertices - origin - start, np.float32)
    if mesh._later_normals is not None:
        arrays["normal_changes"] = allocated(mesh._later_normals - arrays["normals"], np.float32)
    halfway = {"vertices": allocated(start + 0.5 * changes, np.float32), "faces": faces}
    shape, leaves = nodes_and_packs(halfway, face_boxes(halfway, threads)[0], threads)
    nodes, packs = (allocate(2 * x.size, np.float32).reshape(2, *x.shape) for x in (shape, leaves))
    nodes[0], packs[0] = shape, leaves
    corners = faces[leaves.view(np.int32)[:, FACE_NUMBERS:], :3]  # an unused place repeats its leaf's first face
    for half, values in zip(packs, (start, changes), strict=True):
        words = values[corners].transpose(0, 2, 3, 1).reshape(-1, FACE_NUMBERS)
        half[:, :FACE_NUMBERS] = np.where(np.isnan(leaves[:, :FACE_NUMBERS]), np.nan, words)
    links = shape.view(np.int32)[:, LINKS : LINKS + 8]
    padding = 2.0 * BOX_PADDING * np.maximum(abs(start), abs(start + changes)).max(axis=1)[corners].max(axis=(1, 2))
    first, last = (_refitted(links, x[corners].reshape(-1, 24, 3), padding) for x in (start, start + changes))
    nodes[0, :, :LINKS], nodes[1, :, :LINKS] = first, last - first
    built = nodes.reshape(-1, shape.shape[1]), packs.reshape(-1, leaves.shape[1])
    return MeshBvh(*built, origin, bounds - np.tile(origin, 2), None, arrays, lambda: built, {})


def _refitted(links: NDArray[np.int32], points: NDArray[Any], padding: NDArray[Any]) -> NDArray[np.float32]:
    """Return the words of each node's boxes, given the points of each leaf. A link of 0 is an empty place."""
    sides = np.full((*links.shape, 3, 2), _EMPTY, np.float32)  # the low side, and the high one negated
    sides[links < 0] = (np.dstack([points.min(axis=1), -points.max(axis=1)]) - padding[:, None, None])[
        ~links[links < 0]
    ]
    reduce_upward(links, sides, np.minimum)
    return (sides * np.array([1, -1], np.float32)).transpose(0, 2, 3, 1).reshape(-1, LINKS)
