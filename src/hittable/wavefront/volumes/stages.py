"""The stages that take rays through a scene's volumes, once their first surfaces are known.

A path that collides becomes a hit on the volume's material with a zero normal, so later stages shade it as any other.
"""

import enum
from typing import Any

import numpy as np

from hittable.accel.rays import Search, header_of, scratch_of
from hittable.accel.traverse.shape_bvh import in_instance
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import bits_as_int, u32, where
from hittable.kernel import Vec3, dot
from hittable.materials.lobes import BLACK, WHITE
from hittable.runtime.program import ENGINE, Loop, Stage, Stages
from hittable.runtime.queues import Item, Queue, each_item
from hittable.sampling import sobol
from hittable.wavefront import media
from hittable.wavefront.path_state import COLLISION, FIRST_REFERENCE_SLOT, PASSED_FACES
from hittable.wavefront.volume_layouts import NONE, VolumeTable
from hittable.wavefront.volumes.density import Density
from hittable.wavefront.volumes.intervals import cross_boundaries, resume, start_over
from hittable.wavefront.volumes.scene_volumes import SceneVolumes
from hittable.wavefront.volumes.tracking import track
from hittable.wavefront.wave import Wave

_LONGEST = 1e30
_FAINT = 2.0**-6
_BOUNDARY_COLUMNS = frozenset({"normal", "material", "primitive"})


class Rays(enum.Enum):
    """What is tracked. Each value makes keys that no dimension of a vertex has."""

    PATHS = 0x243F6A88
    """These may collide."""
    GLASS_RAYS = 0x13198A2E
    """These are in `wave.paths` too, but are only attenuated."""
    SHADOW_RAYS = 0x03707344


def volume_stages(wave: Wave, volumes: SceneVolumes, kind: Rays) -> Stages:
    """List the stages that track a queue of rays. There are none unless the wave `has_volumes`."""
    if not wave.has_volumes:
        return []
    segments, table = wave.segments, volumes.table
    tracking = _tracking(wave, table, volumes.densities, kind)
    if solids := volumes.accelerator:
        tracing = *solids.intersect(segments, Search.NEXT), *solids.surfaces(segments, _BOUNDARY_COLUMNS)
        finding = Loop([*tracing, Stage(ENGINE, cross_boundaries, segments, table)])
        tracking = [Loop([finding, *tracking, Stage(ENGINE, resume, segments, table)])]
    return [Stage(ENGINE, _begin, wave, table, kind), *tracking, Stage(ENGINE, _finish, wave, table, kind)]


def shortening_stages(wave: Wave, volumes: SceneVolumes, kind: Rays) -> Stages:
    """List the stages that end paths in a uniform `inside` just past where they will collide, to trace them sooner."""
    if not (wave.has_volumes and volumes.table.has_media and kind is Rays.PATHS and wave.carries(media.MEDIA)):
        return []
    tracking = _tracking(wave, volumes.table, [x for x in volumes.densities if not x.varies], kind)
    return [Stage(ENGINE, _begin, wave, volumes.table, kind), *tracking, Stage(ENGINE, _shorten, wave)]


def _tracking(wave: Wave, table: VolumeTable, densities: list[Density], kind: Rays) -> Stages:
    stages = Stages()
    for density in densities:
        own = np.flatnonzero(table.entries["group"] == density.group)
        which = len(own) == 1 and not table.entries["step"][own[0]], int(own[0])
        title = next(density.form.inner_forms(), density.form).title
        stages.append(each_item(title, wave.segments, track, table, density, *which, kind is not Rays.PATHS))
    return stages


def _shorten(wave: Wave) -> None:
    def shorten(span: Span) -> None:
        item, segment = wave.paths[span], wave.segments[span]
        if (segment.collision.volume != NONE) & (segment.medium > 0.0):
            item.ray.t = (_start_of(item, wave, Rays.PATHS) + segment.length) * 1.01 + 1e-30

    each(0, wave.paths.count[0], shorten)


def _queue(wave: Wave, kind: Rays) -> Queue:
    return wave.shadow_rays if kind is Rays.SHADOW_RAYS else wave.paths


def _start_of(item: Item, wave: Wave, kind: Rays) -> Any:
    return item.ray.t_min if wave.has_alpha and kind is not Rays.SHADOW_RAYS else 0.0


def _channel_chances(throughput: Vec3) -> Vec3:
    """Choosing by the throughput makes the balance heuristic over one segment that over the whole path."""
    sizes = abs(throughput) + 1e-30
    return sizes * (1.0 / (sizes.x + sizes.y + sizes.z))


def _begin(wave: Wave, table: VolumeTable, kind: Rays) -> None:
    rays, segments = _queue(wave, kind), wave.segments

    def begin(span: Span) -> None:
        item, segment = rays[span], segments[span]
        start = _start_of(item, wave, kind)
        segment.ray.origin, segment.ray.direction = item.ray.origin + start * item.ray.direction, item.ray.direction
        if wave.has_time:
            segment.ray.time = item.ray.time
        is_tracked = item.slot < FIRST_REFERENCE_SLOT  # to a shadow catcher, a volume is an object
        segment.length = where(is_tracked, max(min(item.ray.t - start, _LONGEST), 0.0), 0.0)
        if kind is Rays.SHADOW_RAYS:
            segment.medium = item.medium
        else:
            segment.medium = media.medium_number(item.media) if wave.carries(media.MEDIA) else 0.0
        # A ray that has passed a clear face keeps its key.
        segment.key = key = sobol.mixed(item.key ^ u32(kind.value)) + u32(bits_as_int(start))
        segment.order = item.order
        if kind is Rays.PATHS:
            u, chances = sobol.sample_1d(key, item.order, 0), _channel_chances(item.throughput)
            segment.channel = where(u < chances.x, 0, where(u < 1.0 - chances.z, 1, 2))
        start_over(segment, table)

    segments.count[0], header_of(segments).scratch = rays.count[0], scratch_of(rays)
    each(0, rays.count[0], begin)


def _finish(wave: Wave, table: VolumeTable, kind: Rays) -> None:
    rays, segments = _queue(wave, kind), wave.segments

    def finish(span: Span) -> None:
        item, segment = rays[span], segments[span]
        weight = segment.weight
        if table.has_media:
            weight = media.absorbed(weight, table.absorptions[max(int(segment.medium), 0)], segment.length)
        if kind is Rays.PATHS and segment.weighted_until > 0.0:
            weight *= 1.0 / max(dot(_channel_chances(item.throughput), segment.pdf_ratios), 1e-30)
        if kind is Rays.SHADOW_RAYS and table.has_media:  # most are faint, and then would be blocked as well
            survival = min(max(abs(weight)) * (1.0 / _FAINT), 1.0)
            survives = sobol.sample_1d(segment.key, segment.order, 0) < survival
            weight, item.ray.t = where(survives, (weight * (1.0 / survival), item.ray.t), (BLACK, -1.0))
        item.throughput *= weight
        if kind is Rays.PATHS and segment.collision.volume != NONE:
            _make_hit(item, segment, table.entries[segment.collision.volume], wave)

    each(0, rays.count[0], finish)


def _make_hit(item: Item, segment: Item, entry: Any, wave: Wave) -> None:
    """Move a path's hit to its collision. With no normal, its `error` is free to hold the volume's `free_path`."""
    ray, surface, point = item.ray, item.surface, segment.ray.origin + segment.length * segment.ray.direction
    ray.t, ray.placement, ray.primitive = _start_of(item, wave, Rays.PATHS) + segment.length, 0, 0
    surface.point, surface.local_point = point, entry.low + in_instance(entry, point, BLACK, wave.time_of(item))[0]
    surface.material, surface.primitive, surface.error = entry.material, segment.collision.primitive, entry.free_path
    surface.normal = surface.shading = surface.lift = surface.tangent = BLACK
    surface.uv, surface.uv2, surface.handedness, surface.color, surface.alpha = (0.0, 0.0), (0.0, 0.0), 1.0, WHITE, 1.0
    if wave.carries(media.MEDIA):
        item.has_beyond = 0
    if wave.carries(COLLISION):
        item.collision = float(segment.collision.volume), segment.collision.count
    if wave.carries(PASSED_FACES):
        item.passed_faces = 0
