"""Tracing shadow rays, each of which adds its light times the transmittance along it."""

from collections.abc import Sequence
from typing import NamedTuple

from hittable.accel.filters import UNFILTERED, FilterTable, filter_at
from hittable.accel.layouts import LAST, MISS
from hittable.accel.rays import HitKey, Search
from hittable.compiler.intrinsics.columns import Span, sift
from hittable.kernel import Vec3
from hittable.runtime.program import ENGINE, Loop, Stage, Stages
from hittable.runtime.queues import Item, each_item, for_each
from hittable.wavefront.alpha import AlphaTest, alpha_of, material_at
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.materials import MATERIAL_COLUMNS
from hittable.wavefront.stages.sorting import find_material
from hittable.wavefront.stages.textures import surface_columns
from hittable.wavefront.volumes.stages import Rays, volume_stages
from hittable.wavefront.wave import Wave, add_radiance, is_nonzero, set_ray

PASSED = -2
"""Stands in place of a shadow ray's material group, once its surface has let it through."""


def trace_shadow_rays(wave: Wave, scene: CompiledScene, passing: Sequence[Stage] = ()) -> Stages:
    """List the stages that empty `wave.shadow_rays`. Those in `passing` may let rays through, by setting PASSED.

    Without those, a search for any hit settles most rays. Only those whose hit has alpha are followed hit by hit.
    """
    rays, accelerator, materials = wave.shadow_rays, scene.accelerator, scene.materials
    filters = scene.alpha_filters(for_shadows=True)
    attenuating = volume_stages(wave, scene.volumes, Rays.SHADOW_RAYS)
    if passing:
        first: Stages = [each_item(ENGINE, rays, _add_cursor)]
    elif filters:
        first = [*accelerator.intersect(rays, Search.ANY, filters), Stage(ENGINE, _keep_undecided, wave, filters.table)]
    else:
        tracing = accelerator.intersect(rays, Search.ANY)
        is_culled = attenuating and scene.volumes.table.has_media  # either of the two may spare the other its rays
        return [*(attenuating + tracing if is_culled else tracing + attenuating), Stage(ENGINE, _add_unblocked, wave)]
    dimming = [each_item(x.form.title, rays, _dim, AlphaTest.of(x, materials)) for x in materials.groups if x.has_alpha]
    columns = surface_columns(wave, scene, [*passing, *dimming])
    crossing = [
        *accelerator.intersect(rays, Search.NEXT, filters),
        *accelerator.surfaces(rays, columns | MATERIAL_COLUMNS),
        each_item(ENGINE, rays, find_material, wave, materials.table),
        *passing,
        *dimming,
        Stage(ENGINE, _advance, wave),
    ]
    return [*attenuating, *first, Loop(crossing)]


def _add_unblocked(wave: Wave) -> None:
    def add(item: Item) -> None:
        if item.ray.t >= 0.0:
            add_radiance(wave, item.slot, item.throughput)

    for_each(wave.shadow_rays, add)
    wave.shadow_rays.count[0] = 0


def _add_cursor(item: Item) -> None:
    item.ray.t_min, item.ray.after_placement, item.ray.after_primitive, item.length = 0.0, LAST, 0, item.ray.t


def _dim(item: Item, test: AlphaTest) -> None:
    if item.group == test.number:
        material, front_face = material_at(item.ray, item.surface, test, item.row)
        item.group = PASSED
        item.throughput *= 1.0 - alpha_of(material, not front_face)  # the light meets the other side


class _ShadowRay(NamedTuple):
    origin: Vec3
    direction: Vec3
    hit: HitKey
    length: float
    group: int
    radiance: Vec3
    slot: int
    time: float | None


def _read(first: int, wave: Wave) -> _ShadowRay:
    item, ray = wave.shadow_rays[Span(first)], wave.shadow_rays[Span(first)].ray
    hit = ray.t, ray.placement, ray.primitive
    return _ShadowRay(
        ray.origin, ray.direction, hit, item.length, item.group, item.throughput, item.slot, wave.time_of(item)
    )


def _keep(ray: _ShadowRay, wave: Wave, cursor: HitKey) -> None:
    kept = wave.shadow_rays.push()
    set_ray(kept, ray.origin, ray.direction, cursor, ray.length, ray.time)
    kept.throughput, kept.slot, kept.length = ray.radiance, ray.slot, ray.length


def _keep_undecided(wave: Wave, table: FilterTable) -> None:
    """After a search for any hit, add the light of the rays that found none, and keep those whose hit has alpha."""

    def decide(ray: _ShadowRay, wave: Wave) -> None:
        t, placement, primitive = ray.hit
        if t >= 0.0:
            add_radiance(wave, ray.slot, ray.radiance)
        elif placement != MISS and filter_at(table, placement, primitive) != UNFILTERED:
            _keep(ray, wave, (0.0, LAST, 0))

    sift(wave.shadow_rays.count, _read, decide, wave)


def _advance(wave: Wave) -> bool:
    """Add the light of the rays that have arrived, and keep those that go on. Returns whether any does."""

    def decide(ray: _ShadowRay, wave: Wave) -> None:
        if ray.hit[1] == MISS:
            add_radiance(wave, ray.slot, ray.radiance)
        elif ray.group == PASSED and is_nonzero(abs(ray.radiance)):
            _keep(ray, wave, ray.hit)

    sift(wave.shadow_rays.count, _read, decide, wave)
    return bool(wave.shadow_rays.count[0])
