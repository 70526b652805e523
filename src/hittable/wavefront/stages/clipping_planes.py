"""Keeping camera rays between a camera's clipping planes. A camera that has none has no stage here."""

import math

from hittable.accel.intersect.motion import moved_ray
from hittable.cameras.clipped_camera import clipping_of, distance_at
from hittable.kernel import Vec3
from hittable.runtime.program import ENGINE, Stages
from hittable.runtime.queues import Item, Queue, each_item
from hittable.wavefront.camera_rows import CameraRows
from hittable.wavefront.compiled_scene import CompiledScene


def near_plane_stages(paths: Queue, scene: CompiledScene, has_cursors: bool) -> Stages:
    """List the stages that move the origins of new camera rays to the near plane."""
    if (clipping := clipping_of(scene.camera)) is None or not clipping.near:
        return []
    return [each_item(ENGINE, paths, _start_at, clipping.near, clipping.axis, scene.camera_rows, has_cursors)]


def far_plane_stages(paths: Queue, scene: CompiledScene, depth: int = 0) -> Stages:
    """List the stages that end camera rays, which are the paths with `depth`, at the far plane."""
    if (clipping := clipping_of(scene.camera)) is None or clipping.far == math.inf:
        return []
    return [each_item(ENGINE, paths, _end_at, clipping.far - clipping.near, clipping.axis, scene.camera_rows, depth)]


def _turned(axis: Vec3, cameras: CameraRows, item: Item) -> Vec3:
    return axis if cameras.end is None else moved_ray(cameras.motion[0], item.ray.time, axis, axis)[1]


def _start_at(item: Item, near: float, axis: Vec3, cameras: CameraRows, has_cursors: bool) -> None:
    ray = item.ray
    if item.depth == 0 and not (has_cursors and ray.t_min > 0.0):  # one that has passed a surface was moved before
        ray.origin += distance_at(near, ray.direction, _turned(axis, cameras, item)) * ray.direction


def _end_at(item: Item, reach: float, axis: Vec3, cameras: CameraRows, depth: int) -> None:
    if item.depth == depth:
        item.ray.t = min(item.ray.t, distance_at(reach, item.ray.direction, _turned(axis, cameras, item)))
