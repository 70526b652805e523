"""The emitting triangles of meshes: measured once in their own frame, kept, and transformed for each instance.

A measurement is kept while the mesh and its materials live and the kernel's globals are unchanged, unless a user's
class has `@derived` values. Shapes and CSG are measured where they are, whenever the world is built. So is a mesh whose
material overrides `emitted`, or has a texture that reads a hit's world position, direction or distance.
"""

import dataclasses
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.parts import Part
from hittable.accel.layouts import MOVED, PLACEMENT
from hittable.compiler.intrinsics.memory import allocated
from hittable.materials.material import Material
from hittable.runtime.queues import run_over
from hittable.scene.contents import NONE, joined
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.light_bounds import EMITTER, measuring_stage, points_for, without_dark
from hittable.wavefront.object_rows import has_users_derived

_INTRINSIC = {
    f"Hit.{name}" for name in ("uv", "uv2", "local_point", "color", "alpha", "primitive", "front_face", "outside_ior")
}
"""The attributes of a hit that no transform changes."""


class Use(NamedTuple):
    """Placements of a part that differ only by transform, and each member's material; NONE if it is not in question."""

    placements: NDArray[np.intp]
    part: Part
    materials: NDArray[np.int32]


class _Triangles(NamedTuple):
    """The triangles that emit, in their meshes' frame: an EMITTER for each, and its unit normal.

    `moments` has each one's 3 x 3 second moments about its centroid, scaled to a trace of 1.
    """

    emitters: NDArray[Any]
    normals: NDArray[np.float64]
    moments: NDArray[np.float64]


_cache: dict[tuple[int, ...], tuple[object, _Triangles, list[weakref.ref[Any]]]] = {}


def mesh_emitters(world: Accelerator, lights: AreaLights, uses: Sequence[Use], most: int) -> NDArray[Any] | None:
    """Return an EMITTER for each triangle that emits, up to `most`; None if a transform may change what they emit."""
    # What an `emitted` of the user's reads of its ray is not recorded.
    if lights.group.form.cls.emitted is not Material.emitted:  # type: ignore[attr-defined]
        return None
    sizes = np.array([sum(x.size for x in _members(use)) for use in uses])
    fits = (sizes <= most) & (np.cumsum(sizes * (sizes <= most)) <= most)
    unmoved = allocated(world.placements.copy(), PLACEMENT)
    unmoved["flags"] &= ~MOVED
    points = points_for(int(sizes[fits].sum()))
    stage = measuring_stage(dataclasses.replace(lights, placements=unmoved), points)
    kernel = stage.compiled(world.device)[0]
    if any(read.startswith("Hit.") for read in kernel.reads - _INTRINSIC):
        return None
    # A kernel is another object once a global that it read has changed. Materials' points may have been moved.
    version = kernel, points, tuple(world.origin - np.array(lights.group.shift))
    can_keep, found = not has_users_derived(lights.group.form), [np.empty(0, EMITTER)]
    for use in (use for use, is_wanted in zip(uses, fits, strict=True) if is_wanted):
        owners = [x.leaf for x in use.part.members] + [None if k == NONE else world.materials[k] for k in use.materials]
        known, triangles, _ = _cache.get(tuple(map(id, owners)), (None, None, None))
        if triangles is None or known != version:
            rows = np.flatnonzero(use.part.for_each_primitive(use.materials != NONE))
            emitters = np.zeros(len(rows), EMITTER)
            emitters["placement"], emitters["row"] = use.placements[0], rows
            run_over(stage, emitters, world.device)
            triangles = _triangles(use.part, without_dark(emitters))
            if can_keep:
                _keep(owners, version, triangles)
        if count := len(triangles.emitters):
            found.append(_placed(world, triangles, use.placements[: most // count]))
            most -= len(found[-1])
    return without_dark(joined(found))


def _members(use: Use) -> list[Any]:
    return [member for member, material in zip(use.part.members, use.materials, strict=True) if material != NONE]


def _keep(owners: list[Any], version: object, triangles: _Triangles) -> None:
    """Cache triangles until one of their meshes or materials is freed."""
    key, cache = tuple(map(id, owners)), _cache
    references = [weakref.ref(owner, lambda _: cache.pop(key, None)) for owner in owners if owner is not None]
    cache[key] = version, triangles, references


@np.errstate(all="ignore")  # a triangle without an area is dropped as dark
def _triangles(part: Part, emitters: NDArray[Any]) -> _Triangles:
    firsts, corners = part.entries["first"], []
    for member, first, rows in zip(
        part.members, firsts, np.split(emitters["row"], np.searchsorted(emitters["row"], firsts[1:])), strict=True
    ):
        corners.append(member.leaf.vertices[member.leaf.faces[rows - first]])
    vertices = np.concatenate(corners, dtype=np.float64)
    edges = np.roll(vertices, -1, axis=1) - vertices
    normals, moments = np.cross(edges[:, 0], edges[:, 1]), (edges.swapaxes(1, 2) @ edges).reshape(-1, 9)
    return _Triangles(emitters, normals / _lengths(normals), moments / moments[:, ::4].sum(axis=1, keepdims=True))


@np.errstate(all="ignore")  # what overflows is dropped as dark
def _placed(world: Accelerator, triangles: _Triangles, placements: NDArray[np.intp]) -> NDArray[Any]:
    """Return the emitters of some triangles in each of the placements, in the accelerator's frame."""
    own, matrices = triangles.emitters, world.host_placements["matrix"][placements]
    placed = np.tile(own, (len(placements), 1))
    placed["placement"] = placements[:, None]
    if not (world.placements["flags"][placements] & MOVED).any():
        return placed.ravel()
    transposed, positions = matrices[:, :3, :3].swapaxes(1, 2), matrices[:, None, :3, 3] - world.origin
    spreads = (transposed @ matrices[:, :3, :3]).reshape(-1, 9) @ triangles.moments.T
    inverses = np.linalg.inv(matrices[:, :3, :3])
    steepness = _lengths(triangles.normals @ inverses)
    areas = steepness * np.abs(np.linalg.det(transposed))[:, None, None]
    for name in (name for name in ("front", "back") if own[name]["power"].any()):
        side, local = placed[name], own[name]
        side["power"], side["radius_squared"] = local["power"] * areas, local["radius_squared"] * spreads
        side["center"], side["axis"] = local["center"] @ transposed + positions, local["axis"] @ inverses / steepness
    return placed.ravel()


def _lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]  # type: ignore[no-any-return]
