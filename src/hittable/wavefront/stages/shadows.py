"""Tracing shadow rays, each of which adds its light times the transmittance along it."""

from collections.abc import Sequence
from typing import Any

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import LAST, MISS
from hittable.accel.rays import Search
from hittable.compiler.intrinsics.columns import Span, sift
from hittable.runtime.program import ENGINE, Loop, Stage, Stages, attributes_read
from hittable.runtime.queues import Item, each_item, for_each
from hittable.wavefront.alpha import alpha_at
from hittable.wavefront.hit_record import columns_for
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import MATERIAL_COLUMNS, MaterialGroup, MaterialTable
from hittable.wavefront.stages.sorting import find_material
from hittable.wavefront.wave import Wave, add_radiance, is_nonzero, set_ray

PASSED = -2
"""Stands in place of a shadow ray's material group, once its surface has let it through."""


def trace_shadow_rays(
    wave: Wave, accelerator: Accelerator, materials: SceneMaterials, filters: Sequence[Stage] = ()
) -> Stages:
    """List the stages that empty `wave.shadow_rays`. `filters` may let rays through surfaces, by setting PASSED."""
    rays = wave.shadow_rays
    with_alpha = [group for group in materials.groups if group.has_alpha]
    filters = [*filters, *(each_item(x.form.title, rays, _dim, wave, materials.table, x) for x in with_alpha)]
    if not filters:
        return [*accelerator.intersect(rays, Search.ANY), Stage(ENGINE, _add_unblocked, wave)]
    columns = columns_for(attributes_read(filters, accelerator.device), wave.has_shading_normals)
    crossing = [
        *accelerator.intersect(rays, Search.NEXT),
        *accelerator.surfaces(rays, columns | MATERIAL_COLUMNS),
        each_item(ENGINE, rays, find_material, wave, materials.table),
        *filters,
        Stage(ENGINE, _advance, wave),
    ]
    return [each_item(ENGINE, rays, _add_cursor), Loop(crossing)]


def pass_group(item: Item, group: int) -> None:
    """Let a shadow ray through the surfaces of one material group."""
    if item.group == group:
        item.group = PASSED


def _add_unblocked(wave: Wave) -> None:
    def add(item: Item) -> None:
        if item.ray.t >= 0.0:
            add_radiance(wave, item.slot, item.throughput)

    for_each(wave.shadow_rays, add)
    wave.shadow_rays.count[0] = 0


def _add_cursor(item: Item) -> None:
    item.ray.t_min, item.ray.after_placement, item.ray.after_primitive, item.length = 0.0, LAST, 0, item.ray.t


def _dim(item: Item, wave: Wave, table: MaterialTable, group: MaterialGroup) -> None:
    if item.group == group.number:
        item.group = PASSED
        item.throughput *= 1.0 - alpha_at(item, table, group, item.row, wave.has_shading_normals, is_shadow=True)


def _advance(wave: Wave) -> bool:
    """Add the light of the rays that have arrived, and keep those that go on. Returns whether any does."""
    rays = wave.shadow_rays

    def read(first: int) -> tuple[Any, ...]:
        item, ray = rays[Span(first)], rays[Span(first)].ray
        cursor = ray.t, ray.placement, ray.primitive
        return ray.origin, ray.direction, cursor, item.length, item.group, item.throughput, item.slot

    def keep(shadow_ray: tuple[Any, ...]) -> None:
        origin, direction, cursor, length, group, radiance, slot = shadow_ray
        if cursor[1] == MISS:
            add_radiance(wave, slot, radiance)
        elif group == PASSED and is_nonzero(radiance):
            kept = rays.push()
            set_ray(kept, origin, direction, cursor, length)
            kept.throughput, kept.slot, kept.length = radiance, slot, length

    sift(rays.count, read, keep)
    return bool(rays.count[0])
