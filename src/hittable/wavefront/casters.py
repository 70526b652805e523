"""Finding the surfaces that have delta lobes, and so may cast caustics or let shadow rays through."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.partition import finite_union
from hittable.accel.build.parts import LARGEST_COORDINATE, Part, shape_boxes
from hittable.compiler.objects.batch import Batch
from hittable.geometry.mesh.mesh import Mesh
from hittable.scene.contents import NONE
from hittable.scene.origin import points_of
from hittable.scene.sites import union
from hittable.wavefront.boxes import Corners, clustered
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.material_probes import TRANSMITS
from hittable.wavefront.materials import DEFAULT_COUNT, MaterialGroup

_MOST_PHOTON_BOXES, _MOST_GLASS_BOXES = 24, 8
_FARTHEST = 1e3 * LARGEST_COORDINATE
_MOST_RUNS = 1024
_MOST_PLACED = 2**16
"""Beyond this many copies of rows, a part counts as one box in each of its placements."""


class Casters(NamedTuple):
    """The surfaces with delta lobes, in the accelerator's frame. An unbounded one reaches LARGEST_COORDINATE.

    boxes: they cover all of them.
    glass_boxes, glass_groups: they cover those that transmit.
    extent: the box around most of the scene that is bounded, or else around the points that its planes pass through.
    """

    boxes: Corners
    glass_boxes: Corners
    glass_groups: list[MaterialGroup]
    extent: Corners


def find_casters(world: Accelerator, materials: SceneMaterials, lobes: NDArray[np.int32]) -> Casters:
    """Find them, given the `delta_lobes` of each material."""
    entries = materials.table.entries
    found = [(np.empty((0, 6)), np.empty(0, np.int32))]
    for placements, part, numbers in world.material_assignments() if lobes.any() else ():
        of_members = lobes[numbers + DEFAULT_COUNT]
        for kind in np.unique(of_members[of_members > 0]):
            boxes = _placed(world, placements, part, of_members == kind)
            found.append((boxes, np.full(len(boxes), kind)))
    boxes, kinds = (np.concatenate(column) for column in zip(*found, strict=True))
    groups = [materials.groups[number] for number in np.unique(entries["group"][lobes & TRANSMITS > 0])]
    covers = clustered(boxes, _MOST_PHOTON_BOXES), clustered(boxes[kinds & TRANSMITS > 0], _MOST_GLASS_BOXES)
    return Casters(_padded(covers[0]), _padded(covers[1]), groups, _extent(world))


def _extent(world: Accelerator) -> Corners:
    items = finite_union([world.root.item_boxes - np.tile(world.origin, 2)])
    for box in (world.root.finite_bounds, world.bounds, items):
        if box is not None and np.isfinite(box).all():
            return box
    points = [point for part in world.parts if part.form for x in part.members for point in points_of(x.leaf)]
    return union(np.tile(np.vstack(points) - world.origin, 2)) if points else np.zeros(6)


def _placed(world: Accelerator, placements: NDArray[np.intp], part: Part, is_wanted: NDArray[np.bool_]) -> Corners:
    """Return the boxes of some of a part's members, in each of the placements."""
    placed = world.host_placements[placements]
    leaves = [
        member.leaf for member, wanted in zip(part.members_at(placed["row"][0]), is_wanted, strict=True) if wanted
    ]
    boxes = shape_boxes(Batch.of(leaves)) if part.form else np.concatenate([_face_boxes(leaf) for leaf in leaves])
    if len(placed) > 1 and len(placed) * len(boxes) > _MOST_PLACED:
        boxes = union(boxes)[None]
    boxes = np.clip(boxes - np.tile(placed["origin"][0], 2), -_FARTHEST, _FARTHEST)
    if (placed["motion"] != NONE).any():
        boxes = np.array([world.swept(k, boxes) for k in placements]).clip(-_FARTHEST, _FARTHEST)
    linear, position = placed["matrix"][:, None, :3, :3], placed["matrix"][:, None, :3, 3] - world.origin
    ends = linear * boxes[..., None, :3], linear * boxes[..., None, 3:]
    low, high = np.minimum(*ends).sum(axis=-1) + position, np.maximum(*ends).sum(axis=-1) + position
    moved: Corners = np.concatenate([low, high], axis=-1).reshape(-1, 6)
    return moved.clip(-LARGEST_COORDINATE, LARGEST_COORDINATE)


def _face_boxes(mesh: Mesh) -> Corners:
    """Return boxes around runs of a mesh's faces, since one mesh may hold panes that are far apart."""
    corners = np.hstack([x[mesh.faces] for x in (mesh.vertices, mesh._later_vertices) if x is not None])
    starts = corners.shape[1] * np.arange(0, len(corners), max(len(mesh.faces) // _MOST_RUNS, 1))
    corners = corners.reshape(-1, 3)
    return np.hstack([np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)], dtype=np.float64)


def _padded(boxes: Corners) -> Corners:
    """Grow boxes by more than a hit's error and a ray's offset."""
    bounded = np.where(np.abs(boxes) < LARGEST_COORDINATE, boxes, 0.0)
    padding = 0.005 * np.abs(bounded[:, 3:] - bounded[:, :3]).max(axis=1) + 1e-5 * np.abs(bounded).max(axis=1)
    return np.hstack([boxes[:, :3] - padding[:, None], boxes[:, 3:] + padding[:, None]])
