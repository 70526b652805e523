"""Finding the pose of a scene's own camera, with a pivot to orbit about, and a pose that has everything in view."""

import math
import zlib
from collections.abc import Callable

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.camera import Camera
from hittable.cameras.frame import look_along
from hittable.cameras.moving_camera import still
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.cameras.panorama_camera import PanoramaCamera
from hittable.cameras.subject import Subject
from hittable.kernel import Vec3, dot, length, unit
from hittable.viewer.camera_controller import ray_at
from hittable.viewer.pose import AUTOMATIC, HomeView, Pose

Distances = Callable[[Floats, Floats], Floats]
"""A function that gives rays' hit distances from their origins and directions."""

_AXES = [sign * Vec3(*row) + 0.0 for row in np.identity(3).tolist() for sign in (1.0, -1.0)]
_STEP = 0.01
_MARGIN = 1.1
_NEAREST_MIDDLE, _FARTHEST_MIDDLE = 0.25, 2.5
"""How far the scene's middle may be, relative to the surfaces in view, and still be what the camera looks at."""


def home_view(
    camera: BaseCamera, aspect: float, up: str, subject: Subject, is_automatic: bool, distances: Distances
) -> HomeView:
    camera, vertical = still(camera), _AXES[4 if up == "z" else 2]
    (origin, forward), above, below = (ray_at(camera, 0.5, 0.5 + step, aspect) for step in (0.0, -_STEP, _STEP))
    forward = forward if any(forward) else -_AXES[4]  # a lens may be blind in the middle
    distance = _pivot_distance(camera, aspect, subject, forward, distances)
    rise = (above[0] - below[0] + distance * (above[1] - below[1])) / (2 * _STEP)
    top = look_along(forward, rise if any(rise) else vertical).up
    height = camera.height if isinstance(camera, OrthographicCamera) else None
    pose = Pose(origin + distance * forward, forward, top, distance, height)
    turn = [round(number, 6) + 0.0 for number in (*forward, *top)]
    placement = AUTOMATIC if is_automatic else zlib.crc32(repr((*origin, *turn, height)).encode())
    return HomeView(pose, _vertical(camera, pose, vertical), length(rise) / distance or 1.0, aspect, placement)


def fitted(home: HomeView, pose: Pose, subject: Subject) -> Pose:
    """Return the pose that faces the same way, and just has the subject in view."""
    aim = -pose.forward, Vec3(0.0, 0.0, 0.0), pose.top
    camera = OrthographicCamera(*aim) if pose.height else Camera(*aim, fov=min(home.fov, 120.0))
    camera = camera._fitted(subject, home.aspect, _MARGIN)
    distance, height = length(camera.look_at - camera.position), getattr(camera, "height", None)
    return pose._replace(target=camera.look_at, distance=distance, height=height)


def _pivot_distance(camera: BaseCamera, aspect: float, subject: Subject, forward: Vec3, distances: Distances) -> float:
    """Find the distance to orbit at. Many files give only a direction, and then what is in view decides.

    That is the middle of the scene if the camera is looking at it. In a close-up, or over a wide ground, it is not.
    """
    if isinstance(camera, AimedCamera):
        distance = length(camera.look_at - camera.position)
        is_the_focus = isinstance(camera, Camera) and camera.aperture > 0 and camera.focus_distance == 0
        is_a_place = abs(distance - 1.0) > 1e-4 and length(camera.look_at - subject.center) <= 2 * subject.radius
        if is_the_focus or is_a_place:
            return distance
    places = np.linspace(0.3, 0.7, 9).tolist()
    rays = np.array([ray_at(camera, x, y, aspect) for x in places for y in places])
    origin, seen = Vec3(*rays[len(rays) // 2, 0].tolist()), distances(rays[:, 0], rays[:, 1])
    middle = dot(subject.center - origin, forward)
    if not np.isfinite(seen).any():
        return max(middle, subject.radius)
    surfaces, target = float(np.median(seen[np.isfinite(seen)])), origin + middle * forward
    edge_origin, edge = ray_at(camera, 0.5, 0.0, aspect)
    is_in_view = math.dist(subject.center, target) <= math.dist(edge_origin + middle * edge, target)
    return middle if is_in_view and _NEAREST_MIDDLE * surfaces < middle < _FARTHEST_MIDDLE * surfaces else surfaces


def _vertical(camera: BaseCamera, pose: Pose, scenes: Vec3) -> Vec3:
    """Choose the axis to orbit about. A z-up scene often says so only through its camera."""
    up = getattr(camera, "up", None)
    if isinstance(up, Vec3) and any(up):
        is_a_plan = abs(dot(pose.forward, scenes)) > 0.999 and unit(up) != _AXES[4]
        if isinstance(camera, PanoramaCamera) or (unit(up) in _AXES and not is_a_plan):
            return unit(up)
    if abs(dot(pose.right, scenes)) < 0.2 and dot(pose.top, scenes) > -0.2:
        return scenes
    return max(_AXES, key=lambda axis: dot(axis, pose.top) - abs(dot(axis, pose.right)))
