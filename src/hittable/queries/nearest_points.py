"""The stages of `nearest` and `signed_distance`. Each nearest point becomes the hit of a ray that starts there."""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.structure import Structure
from hittable.accel.intersect.nearest_triangles import nearest_to_zero
from hittable.accel.intersect.stretched import STRETCH, stretches_of
from hittable.accel.intersect.surfaces import direction_of, largest, read_face
from hittable.accel.layouts import BVH, MISS, PLACEMENT, QUERY
from hittable.accel.rays import times
from hittable.accel.traverse.nearest import SEARCH, start_in_world
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import CAPACITY, one_by_one
from hittable.compiler.intrinsics.lanes import f32, f64
from hittable.compiler.intrinsics.memory import Row, local
from hittable.compiler.targets.parameters import Array, Struct
from hittable.errors import InvalidValueError
from hittable.fields.methods import is_outdated, provides
from hittable.fields.provenance import is_built_in
from hittable.kernel import Vec3, length
from hittable.queries.kept_rays import Runner
from hittable.queries.runners import for_each_wave, runner_of, wave_of
from hittable.queries.stages import RAYS, QueryWave
from hittable.runtime.program import Stage, Stages

_NEEDS = frozenset({"normal", "primitive", "owner"})
_MOST_UNEVEN = 1e6


class _Surfaces(Struct):
    root: Annotated[Array, BVH]
    placements: Annotated[Array, PLACEMENT]
    stretches: Annotated[Array, STRETCH]
    faults: Annotated[Array, I32]


def nearest_runner(world: Accelerator, is_signed: bool, threads: int) -> Runner:
    """Compile `nearest`, which gives its distance as `t`; or `signed_distance`, which gives only that."""
    stretches = stretches_of(world.host_placements["matrix"][:, :3, :3])
    _check(world, stretches["unevenness"], "signed_distance" if is_signed else "nearest")
    wave, root = wave_of(world), world.root.target
    surfaces = _Surfaces(root.address, world.placements, stretches, world.faults.flags)
    is_stretched = bool(stretches["reach"].any()) or any(map(_hides_stretching, _instanced(world.root)))
    callees = [root.nearest(is_stretched), *([root.contains()] if is_signed else [])]
    stages: Stages = [Stage("RayCaster", _search_all, wave, surfaces, is_signed).calling(callees)]
    if not is_signed:
        stages += [*world.surfaces(RAYS, _NEEDS), Stage("RayCaster", _record_all, wave)]
    return runner_of(world, wave, for_each_wave(wave, stages), threads)


def _instanced(structure: Structure) -> Iterator[Structure]:
    """Yield a structure, and those that it instances at any depth."""
    yield structure
    for inner in set(structure.instanced):
        yield from _instanced(inner)


def _hides_stretching(structure: Structure) -> bool:
    """Return whether a BVH of instances is instanced unevenly. Those in it may undo that, so no placement shows it."""
    if structure.instances is None or all(inner.instances is None for inner in structure.instanced):
        return False
    return bool(stretches_of(structure.instances["to_local"].astype(np.float64))["reach"].any())


def _check(world: Accelerator, unevenness: NDArray[np.float64], method: str) -> None:
    """Refuse a world that has a surface whose nearest point cannot be found."""
    advice = "; make the RayCaster without it, or with a Mesh in its place"
    if any(inner.is_cut for inner in _instanced(world.root)):
        raise InvalidValueError(f"{method} cannot measure to a CSG solid or a clipped hittable{advice}")
    for kind, form in enumerate(world.kinds):
        if form is None:
            continue
        if not provides(form.cls, "nearest_point"):
            cause = "its class does not define nearest_point(self, point)"
            if is_outdated(form.cls, "nearest_point"):
                cause = "its class changes the surface, so it must define its own nearest_point(self, point) too"
            raise InvalidValueError(f"{method} cannot measure to {form.title}: {cause}{advice * is_built_in(form.cls)}")
        if (worst := unevenness[world.placements["kind"] == kind].max(initial=1.0)) > _MOST_UNEVEN * (1 + 1e-9):
            raise InvalidValueError(
                f"{method} cannot measure to a {form.title} that is scaled so unevenly: the ratios of its greatest "
                f"scale to the other two multiply to {worst:.3g}, and the limit is {_MOST_UNEVEN:,.0f}{advice}"
            )


def _search_all(wave: QueryWave, surfaces: _Surfaces, is_signed: bool) -> None:
    task = wave.task
    start = task.loaded
    task.loaded = end = min(start + CAPACITY, task.total)
    wave.rays.count[0] = end - start
    one_by_one(start, end, _search, start, wave, surfaces, is_signed)


def _search(number: int, start: int, wave: QueryWave, surfaces: _Surfaces, is_signed: bool) -> None:
    task, root, search = wave.task, surfaces.root, local(SEARCH)[0]
    point = task.origins[number] - wave.frame[0].origin
    search.placement, search.stretches, search.faults = MISS, surfaces.stretches, surfaces.faults
    if sum(abs(point)) < 1e30:
        start_in_world(search, f32(point))
        root[0].nearest.call(root, search)
    found, distance = f64(Vec3(math.nan, math.nan, math.nan)), f64(math.nan if math.isnan(sum(point)) else math.inf)
    if search.placement != MISS:
        found = _in_world(surfaces.placements[search.placement], wave.is_mesh[search.placement] != 0, search, point)
        distance = length(found - point)
    if is_signed:
        query = local(QUERY)[0]
        query.base, query.origin, query.direction = 0, f32(point), Vec3(0.0, 0.0, 1.0)
        is_inside = 0.0 < distance < math.inf and root[0].contains.call(root, query) != 0
        task.t[number] = -distance if is_inside else distance
        return
    task.t[number], task.point[number] = distance, wave.frame[0].origin + found
    task.primitive[number], task.object_id[number] = -1, -1
    item, toward = wave.rays[number - start], f32(found - point)
    item.number, item.ray.origin, item.ray.t = number, found, 0.0
    item.ray.direction = direction_of(toward) if largest(toward) > 1e-30 else Vec3(0.8, 0.48, 0.36)
    item.ray.placement, item.ray.primitive = search.placement, search.primitive


def _in_world(placement: Row, is_mesh: bool, search: Row, point: Vec3) -> Vec3:
    """Return the point that a search has found, in float64. That of a triangle is worked out again."""
    matrix, position = f64(placement.to_world), f64(placement.position)
    if not is_mesh:
        found, offset = position + times(matrix, f64(search.found)), times(matrix, f64(search.offset))
        # Far out on a plane, rounding moves the point along it, and what was found with it, by more than its height.
        return found if length(found - point - offset) <= 1e-3 * length(offset) else point + offset
    a, b, c = [times(matrix, f64(corner)) for corner in read_face(placement, search.primitive)[2]]
    return point + nearest_to_zero(position + a - point, b - a, c - a)[0]


def _record_all(wave: QueryWave) -> None:
    one_by_one(0, wave.rays.count[0], _record, wave)


def _record(k: int, wave: QueryWave) -> None:
    task, item = wave.task, wave.rays[k]
    if item.ray.placement != MISS:
        task.normal[item.number], task.primitive[item.number] = item.surface.normal, item.surface.primitive
        task.object_id[item.number] = item.surface.owner + wave.id_shifts[item.ray.placement]
