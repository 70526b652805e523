"""Following a few rays from one crossing to the next, in a queue of their own, before the wave's hits are sorted."""

from collections.abc import Callable
from typing import Any

from hittable.accel.filters import Filters
from hittable.accel.layouts import MISS, RAY, SURFACE
from hittable.accel.rays import HitKey, Search, header_of, scratch_of
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import Layout, layout
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.kernel import Ray, Vec3
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.runtime.program import ENGINE, Loop, Stage
from hittable.runtime.queues import Item, Queue, each_item
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import MaterialGroup, MaterialTable, is_emissive, lazy_material
from hittable.wavefront.media import NO_MEDIUM, medium_of
from hittable.wavefront.wave import Wave, is_nonzero, set_ray

CLEAR, CATCHING, OPAQUE, EMITTING = -4, -2, 0, 2
"""The precedence of a face among those that coincide. Glass gives way, or light would leak through what touches it."""


def crossing_layout(**columns: Any) -> Layout:
    """Lay out a ray with what is found out at each crossing, the number of its path, and the caller's own columns."""
    return layout(ray=RAY, surface=SURFACE, precedence="i4", medium=("f4", 4), path="i4", **columns)


def crossing_queue(wave: Wave, item: Layout) -> Queue:
    """Return a queue in the memory of `wave.hits`, which is free until they are sorted."""
    queue = Queue(wave.hits.start, item)
    assert queue.nbytes <= wave.hits.nbytes
    return queue


def empty(rays: Queue, wave: Wave) -> None:
    rays.count[0], header_of(rays).scratch = 0, scratch_of(wave.paths)


def classifying_stages(rays: Queue, scene: CompiledScene) -> list[Stage]:
    """List the stages that find the precedence at each ray's hit, and its medium if the queue has that column."""
    materials, has_medium = scene.materials, "medium" in (rays.layout.names or ())
    return [
        each_item(x.form.title, rays, _classify, materials.table, x, materials.has_shading_normals, has_medium)
        for x in materials.groups
        if x.is_emissive or x.is_shadow_catcher or x in materials.solid_groups
    ]


def follow(
    rays: Queue,
    scene: CompiledScene,
    classifying: list[Stage],
    needs: frozenset[str],
    visit: Callable[[Item], bool],
    filters: Filters | None = None,
) -> Loop:
    """Return the loop that calls `visit(item)` at each crossing or miss, until that returns false."""
    tracing = *scene.accelerator.intersect(rays, Search.NEXT, filters), *scene.accelerator.surfaces(rays, needs)
    return Loop([*tracing, *classifying, Stage(ENGINE, _visit_all, rays, visit)])


def aim(item: Item, origin: Vec3, direction: Vec3, cursor: HitKey, length: float, time: Any = None) -> None:
    set_ray(item, origin, direction, cursor, length, time)
    item.precedence, item.medium = OPAQUE, NO_MEDIUM


def go_on(item: Item, length: float) -> None:
    ray = item.ray
    aim(item, ray.origin, ray.direction, (ray.t, ray.placement, ray.primitive), length)


def _classify(
    item: Item, table: MaterialTable, group: MaterialGroup, has_shading_normals: bool, has_medium: bool
) -> None:
    ray = item.ray
    if ray.placement == MISS:
        return
    number, row = table.find(item.surface)
    if number != group.number:
        return
    hit = hit_on(item.surface, ray.direction, ray.t, ray.time, group.shift, has_shading_normals)
    material = lazy_material(table, group.form, row, hit)
    medium = medium_of(material)
    precedence = where(medium[0] > 0.0, CLEAR, CATCHING if isinstance(material, ShadowCatcher) else OPAQUE)
    if is_emissive(group.form):
        radiance = invoke(material, "emitted", TRIPLE, Ray(ray.origin + group.shift, ray.direction), hit)
        precedence = where(is_nonzero(radiance), EMITTING, precedence)
    item.precedence = precedence
    if has_medium:
        item.medium = medium


def _visit_all(rays: Queue, visit: Callable[[Item], bool]) -> bool:
    def step(k: int) -> None:
        if rays[k].ray.t >= 0.0:
            if visit(rays[k]):
                header_of(rays).goes_on = 1
            else:
                rays[k].ray.t, rays[k].ray.placement = -1.0, MISS

    header_of(rays).goes_on = 0
    one_by_one(0, rays.count[0], step)
    return bool(header_of(rays).goes_on)
