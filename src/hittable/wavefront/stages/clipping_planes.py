"""Keeping camera rays between a camera's clipping planes. A camera that has none has no stage here."""

import math

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.clipped_camera import clipping_of, distance_at
from hittable.kernel import Vec3
from hittable.runtime.program import ENGINE, Stages
from hittable.runtime.queues import Item, Queue, each_item


def near_plane_stages(paths: Queue, camera: BaseCamera, has_cursors: bool) -> Stages:
    """List the stages that move the origins of new camera rays to the near plane."""
    if (clipping := clipping_of(camera)) is None or not clipping.near:
        return []
    return [each_item(ENGINE, paths, _start_at, clipping.near, clipping.axis, has_cursors)]


def far_plane_stages(paths: Queue, camera: BaseCamera, depth: int = 0) -> Stages:
    """List the stages that end camera rays, which are the paths with `depth`, at the far plane."""
    if (clipping := clipping_of(camera)) is None or clipping.far == math.inf:
        return []
    return [each_item(ENGINE, paths, _end_at, clipping.far - clipping.near, clipping.axis, depth)]


def _start_at(item: Item, near: float, axis: Vec3, has_cursors: bool) -> None:
    ray = item.ray
    if item.depth == 0 and not (has_cursors and ray.t_min > 0.0):  # one that has passed a surface was moved before
        ray.origin += distance_at(near, ray.direction, axis) * ray.direction


def _end_at(item: Item, reach: float, axis: Vec3, depth: int) -> None:
    if item.depth == depth:
        item.ray.t = min(item.ray.t, distance_at(reach, item.ray.direction, axis))
