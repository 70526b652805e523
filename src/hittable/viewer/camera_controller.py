"""Converting between a camera of any class and a pose."""

import math
from collections.abc import Callable

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.camera import Camera
from hittable.cameras.frame import LENS_CENTER, look_along
from hittable.cameras.moving_camera import MovingCamera
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.cameras.panorama_camera import PanoramaCamera
from hittable.cameras.subject import Subject
from hittable.fields.kinds import Kind
from hittable.kernel import Vec3, clamp, dot, length, unit
from hittable.scene.scene import Scene
from hittable.viewer.pose import HomeView, Pose

Distances = Callable[[Floats, Floats], Floats]
"""A function that gives rays' hit distances from their origins and directions."""

_AXES = [sign * Vec3(*row) + 0.0 for row in np.identity(3).tolist() for sign in (1.0, -1.0)]
_STEP = 0.01
_DIGITS = 5
_PROBES = ((0.5, 0.5), (0.5, 0.3), (0.7, 0.5))


class CameraController:
    """Moves a scene's camera to a pose. One whose fields cannot express the pose is replaced by a `Camera`.

    `still` is the camera at time 0, which is the one that is moved.
    """

    def __init__(
        self, scene: Scene, camera: BaseCamera, aspect: float, is_automatic: bool, distances: Distances
    ) -> None:
        self.camera, self._aspect = camera, aspect
        self.still = camera = camera.start if isinstance(camera, MovingCamera) else camera
        (origin, forward), above, below = (self.ray(camera, 0.5, 0.5 + step) for step in (0.0, -_STEP, _STEP))
        vertical = _AXES[4 if scene.up == "z" else 2]
        forward = forward if any(forward) else -_AXES[4]  # a lens may be blind in the middle
        distance = self._pivot_distance(scene, origin, forward, distances)
        rise = (above[0] - below[0] + distance * (above[1] - below[1])) / (2 * _STEP)
        top = look_along(forward, rise if any(rise) else vertical).up
        height = camera.height if isinstance(camera, OrthographicCamera) else None
        pose = Pose(origin + distance * forward, forward, top, distance, height)
        self.home = HomeView(pose, _vertical(camera, pose, vertical), length(rise) / distance or 1.0, is_automatic)

    def ray(self, camera: BaseCamera, x: float, y: float) -> tuple[Vec3, Vec3]:
        """Return the origin and direction of a camera ray. The direction is zero where the camera sees nothing."""
        origin, direction = (Vec3(*map(float, part)) for part in camera.ray_through(x, y, self._aspect, LENS_CENTER))
        return origin, unit(direction) if any(direction) else direction

    def camera_at(self, pose: Pose) -> BaseCamera:
        """Return the camera for a pose, rounded for reading, so that the one copied is the one rendered."""
        if pose == self.home.pose and not self.home.is_automatic:
            return self.camera
        return _rounded(self._moved(pose), min(pose.distance, self.home.span(pose)))

    def _moved(self, pose: Pose) -> BaseCamera:
        camera, home = self.still, self.home
        is_level = abs(dot(pose.right, home.vertical)) < 1e-6 and dot(pose.top, home.vertical) > 1e-2
        aim = {"position": pose.position, "look_at": pose.target, "up": home.vertical if is_level else pose.top}
        if isinstance(camera, PanoramaCamera):
            return camera._replace(position=pose.position, look_at=pose.target)
        if isinstance(camera, OrthographicCamera):
            return camera._replace(**aim, height=pose.height)
        if isinstance(camera, Camera):
            return camera._replace(**aim, focus_distance=camera.focus_distance * pose.distance / home.pose.distance)
        if isinstance(camera, AimedCamera):
            return camera._replace(**aim)
        motion = _camera_to_world(pose) @ np.linalg.inv(_camera_to_world(home.pose))
        if (carried := camera.rigidly_moved(motion)) and self._has_followed(carried, motion, pose.distance):
            return carried
        return Camera(**aim, fov=round(clamp(math.degrees(2 * math.atan(home.spread / 2)), 1.0, 120.0), 2))

    def _has_followed(self, carried: BaseCamera, motion: Floats, distance: float) -> bool:
        for x, y in _PROBES:
            (origin, direction), found = self.ray(self.camera, x, y), self.ray(carried, x, y)
            wanted = motion[:3] @ (*origin, 1.0), motion[:3] @ (*direction, 0.0)
            if math.dist(found[0], wanted[0]) / distance + math.dist(found[1], wanted[1]) > 1e-3:
                return False
        return True

    def _pivot_distance(self, scene: Scene, origin: Vec3, forward: Vec3, distances: Distances) -> float:
        """Find the distance to orbit at. Many files give only a direction, and then what is in view decides."""
        camera, subject = self.still, Subject.of(scene.world)
        if isinstance(camera, AimedCamera):
            distance = length(camera.look_at - camera.position)
            is_the_focus = isinstance(camera, Camera) and camera.aperture > 0 and camera.focus_distance == 0
            is_a_place = abs(distance - 1.0) > 1e-4 and length(camera.look_at - subject.center) <= 2 * subject.radius
            if is_the_focus or is_a_place:
                return distance
        middle = np.linspace(0.3, 0.7, 9).tolist()
        rays = np.array([self.ray(camera, x, y) for x in middle for y in middle])
        seen = distances(rays[:, 0], rays[:, 1])
        if np.isfinite(seen).any():
            return float(np.median(seen[np.isfinite(seen)]))
        return max(dot(subject.center - origin, forward), subject.radius)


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


def _camera_to_world(pose: Pose) -> Floats:
    return np.vstack([np.column_stack([pose.right, pose.top, -pose.forward, pose.position]), (0, 0, 0, 1)])


def _rounded(camera: BaseCamera, scale: float) -> BaseCamera:
    """Round a camera's fields, to well within a pixel in a view of size `scale`."""

    def places(size: float) -> int:
        return _DIGITS - 1 - math.floor(math.log10(size))

    changes: dict[str, object] = {}
    for field in camera._all_fields:
        value = getattr(camera, field.name)
        if field.kind in (Kind.POINT, Kind.VECTOR) and value is not None and any(value):
            decimals = places(scale) if field.kind is Kind.POINT else places(length(value)) + 1
            changes[field.name] = tuple(round(number, decimals) + 0.0 for number in value)
        elif field.kind is Kind.FLOAT and field.name in ("height", "focus_distance") and value:
            changes[field.name] = round(value, places(abs(value)))
    return camera._replace(**changes)
