"""Starting camera rays and photons in the media of the solids that they begin inside.

A probe from the ray's origin leaves those solids without having entered them. It is cast both ways, since a lone sheet
is left one way too. A wave remembers the last origin, so a pinhole costs one probe.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.layouts import LAST, MISS
from hittable.cameras.ray_origins import origin_bounds
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.targets.parameters import deferred
from hittable.kernel import Vec3, dot
from hittable.runtime.program import ENGINE, Stage, Stages
from hittable.runtime.queues import Item, Queue, each_item
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.media import AIR, MEDIA, entered, is_in, left
from hittable.wavefront.solids import UNBOUNDED, SolidSizes
from hittable.wavefront.stages.crossings import (
    aim,
    classifying_stages,
    crossing_layout,
    crossing_queue,
    empty,
    follow,
    go_on,
)
from hittable.wavefront.wave import Wave

_OUTWARD = Vec3(0.2672612, 0.8728716, 0.4082483)
"""This direction lies in no plane that a modeller would choose."""

_PROBE = crossing_layout(
    ahead=MEDIA.dtype,  # the solids that the probe has entered and not left
    one_way=MEDIA.dtype,  # those that it left on its way outward
)


def camera_media_stages(wave: Wave, scene: CompiledScene, needs: frozenset[str]) -> Stages:
    """List the stages that follow the camera's. There are none if it is clear of all solids."""
    has_solids = wave.carries(MEDIA) and len(scene.materials.solids.materials)
    return starting_media_stages(wave, scene, needs, origin_bounds(scene.camera, scene.size)) if has_solids else []


def starting_media_stages(
    wave: Wave, scene: CompiledScene, needs: frozenset[str], origins: NDArray[np.float64]
) -> Stages:
    """List the stages that give new paths their media, if a solid may reach into the box around their `origins`."""
    solids = scene.materials.solids
    if not (wave.carries(MEDIA) and solids.may_meet(origins)):
        return []
    rays = crossing_queue(wave, _PROBE)
    probing = follow(rays, scene, classifying_stages(rays, scene), needs, deferred(_visit, wave, solids.sizes))
    return [Stage(ENGINE, _gather, wave, rays), probing, each_item(ENGINE, wave.paths, _recall, wave)]


def _is_known(path: Item, wave: Wave) -> Any:
    return (wave.camera_media.is_set != 0) & _start_alike(path.ray, wave.camera_media, wave)


def _start_alike(ray: Any, other: Any, wave: Wave) -> Any:
    return (ray.origin == other.origin) & (ray.time == other.time if wave.has_time else True)


def _recall(path: Item, wave: Wave) -> None:
    """Give a camera ray the media that the wave remembers, if they are those at its origin."""
    if path.depth == 0 and _is_known(path, wave):
        path.media = wave.camera_media.media


def _gather(wave: Wave, rays: Queue) -> None:
    last = wave.paths.count[0] - 1

    def gather(span: Span) -> None:
        path = wave.paths[span]
        _recall(path, wave)
        waits_for_last = (span.index != last) & _start_alike(path.ray, wave.paths[last].ray, wave)
        if path.depth == 0 and not (_is_known(path, wave) or waits_for_last):
            item = rays.push()
            aim(item, path.ray.origin, _OUTWARD, (0.0, LAST, 0), math.inf, wave.time_of(path))
            item.path, item.ahead, item.one_way, path.media = span.index, AIR, AIR, AIR

    empty(rays, wave)
    each(0, last + 1, gather)


def _visit(item: Item, wave: Wave, sizes: SolidSizes) -> bool:
    ray, path = item.ray, wave.paths[item.path]
    is_outward = ray.direction.x > 0.0
    if ray.placement != MISS:
        if item.medium[0] > 0.0:
            _cross(item, path, sizes.at(ray.placement, ray.primitive), is_outward)
        go_on(item, math.inf)
        return True
    if is_outward:
        aim(item, ray.origin, -_OUTWARD, (0.0, LAST, 0), math.inf)
        item.ahead = AIR
    elif item.path == wave.paths.count[0] - 1:
        known = wave.camera_media
        known.is_set, known.origin, known.time, known.media = 1, ray.origin, ray.time, path.media
    return bool(is_outward)


def _cross(item: Item, path: Item, size: float, is_outward: bool) -> None:
    """Put a path in a solid that its probe leaves both ways, or either way if the solid is unbounded."""
    medium = item.medium
    if dot(item.ray.direction, item.surface.normal) < 0.0:
        item.ahead = entered(item.ahead, medium)
    elif is_in(item.ahead, medium):
        item.ahead = left(item.ahead, medium)
    else:
        is_second = not is_outward and is_in(item.one_way, medium)
        if is_outward:
            item.one_way = entered(item.one_way, medium)
        elif is_second:
            item.one_way = left(item.one_way, medium)
        if is_second != (size >= UNBOUNDED):
            path.media = entered(path.media, medium, size)
