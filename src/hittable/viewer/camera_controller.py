"""Converting a pose to a camera of any class."""

import math

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.calibrated_camera import CalibratedCamera
from hittable.cameras.camera import Camera
from hittable.cameras.frame import LENS_CENTER
from hittable.cameras.moving_camera import MovingCamera, still
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.cameras.panorama_camera import PanoramaCamera
from hittable.errors import InvalidValueError
from hittable.fields.kinds import Kind
from hittable.kernel import Vec3, dot, length, unit
from hittable.viewer.pose import HomeView, Pose

_DIGITS = 5
_LENGTHS = ("height", "focus_distance", "near_clip", "far_clip")
_PROBES = ((0.5, 0.5), (0.5, 0.3), (0.7, 0.5))


class CameraController:
    """Moves a scene's camera to a pose. One whose fields cannot express the pose is replaced by a `Camera`.

    `still` is the camera at time 0, which is the one that is moved.
    """

    def __init__(self, camera: BaseCamera, home: HomeView) -> None:
        self.camera, self.still, self.home = camera, still(camera), home

    def camera_at(self, pose: Pose) -> BaseCamera:
        """Return the scene's own camera at its own pose. Any other is rounded, so that its text is what is rendered."""
        return self.camera if pose == self.home.pose else self.rounded(self._moved(pose), pose)

    def rounded(self, camera: BaseCamera, pose: Pose) -> BaseCamera:
        """Round a camera's fields for reading, to well within a pixel of its view."""
        if isinstance(camera, MovingCamera):
            return camera._replace(start=self.rounded(camera.start, pose), end=self.rounded(camera.end, pose))
        aim = length(camera.look_at - camera.position) if isinstance(camera, AimedCamera) else pose.distance
        spread = min(self.home.span(pose) / pose.distance, 1.0)
        decimals = _decimals(spread * min(aim, pose.distance))
        changes: dict[str, object] = {}
        for field in camera._all_fields:
            value = getattr(camera, field.name)
            if field.kind in (Kind.POINT, Kind.VECTOR) and value is not None and any(value):
                places = decimals if field.kind is Kind.POINT else _decimals(length(value)) + 1
                changes[field.name] = tuple(round(number, places) + 0.0 for number in value)
            elif field.kind is Kind.FLOAT and field.name in (*_LENGTHS, "fov", "aperture") and value:
                changes[field.name] = round(value, max(_decimals(abs(value)), decimals * (field.name in _LENGTHS)))
        if isinstance(camera, CalibratedCamera):
            # The translation follows the rounded rotation, or a camera far from the origin would shift.
            matrix = camera.world_to_camera.array
            rotation, position = matrix[:3, :3].round(_decimals(spread) + 1), np.linalg.inv(matrix)[:3, 3]
            changes["world_to_camera"] = np.column_stack([rotation, -(rotation @ position).round(decimals)]) + 0.0
            changes["K"] = camera.K.array.round(_decimals(np.abs(camera.K.array).max()) + 2)
        try:
            return camera._replace(**changes)
        except InvalidValueError:  # a value was within rounding of its limit
            return camera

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
        return Camera(**aim, fov=round(min(max(home.fov, 1.0), 120.0), 2))

    def _has_followed(self, carried: BaseCamera, motion: Floats, distance: float) -> bool:
        for x, y in _PROBES:
            (origin, direction), found = (ray_at(each, x, y, self.home.aspect) for each in (self.camera, carried))
            wanted = motion[:3] @ (*origin, 1.0), motion[:3] @ (*direction, 0.0)
            if math.dist(found[0], wanted[0]) / distance + math.dist(found[1], wanted[1]) > 1e-3:
                return False
        return True


def ray_at(camera: BaseCamera, x: float, y: float, aspect: float) -> tuple[Vec3, Vec3]:
    """Return the origin and direction of a camera ray. The direction is zero where the camera sees nothing."""
    origin, direction = (Vec3(*map(float, part)) for part in camera.ray_through(x, y, aspect, LENS_CENTER))
    return origin, unit(direction) if any(direction) else direction


def _camera_to_world(pose: Pose) -> Floats:
    return np.vstack([np.column_stack([pose.right, pose.top, -pose.forward, pose.position]), (0, 0, 0, 1)])


def _decimals(size: float) -> int:
    return _DIGITS - 1 - math.floor(math.log10(size))
