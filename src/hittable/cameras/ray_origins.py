"""Where a camera's rays start."""

import itertools

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.clipped_camera import clipping_of, distance_at
from hittable.cameras.moving_camera import MovingCamera
from hittable.kernel import Vec3, unit

_LENS_SAMPLES = [Vec3(0.0, 0.0, 0.5), *(Vec3(0.999, k / 8, (k + 0.5) / 8) for k in range(8))]


def origin_bounds(camera: BaseCamera, size: tuple[int, int]) -> NDArray[np.float64]:
    """Return a box around the origins of a camera's rays: that of a grid of them, with a margin for the rest."""
    if isinstance(camera, MovingCamera):
        boxes = np.array([origin_bounds(each, size) for each in (camera.start, camera.end)])
        first, last = camera._motion(size[0] / size[1]).swept(boxes[:1], 1.0)[0], boxes[1]
        return np.concatenate([np.minimum(first[:3], last[:3]), np.maximum(first[3:], last[3:])])
    grid = zip(itertools.product([k / 6 for k in range(7)], repeat=2), itertools.cycle(_LENS_SAMPLES))
    everywhere = np.repeat([-np.inf, np.inf], 3)
    try:
        rays = [camera.ray_through(x, y, size[0] / size[1], u) for (x, y), u in grid]
    except (ArithmeticError, ValueError):  # where compiled code gives NaN, Python raises
        return everywhere
    origins = np.array([ray[0] for ray in rays], np.float64)
    if clipping := clipping_of(camera):
        directions = [unit(ray[1]) if any(ray[1]) else clipping.axis for ray in rays]
        origins += [distance_at(clipping.near, direction, clipping.axis) * direction for direction in directions]
    low, high = origins.min(axis=0), origins.max(axis=0)
    margin = 0.125 * (high - low)
    return np.concatenate([low - margin, high + margin]) if np.isfinite(origins).all() else everywhere
