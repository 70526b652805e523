"""The viewer's pose, which is independent of the camera's class, and the orbit, pan and zoom controls."""

import math
from typing import NamedTuple

from hittable.kernel import Vec3, clamp, cross, dot, length, unit

_STEEPEST = math.radians(89.0)
_ZOOM_RANGE = 1e6
_FINEST = 1e-10
"""The least distance to the target, relative to its coordinates, at which float64 still resolves the direction."""

AUTOMATIC = -1
"""The placement of a camera that is fitted to the scene."""


class Pose(NamedTuple):
    """A camera pose. `target` is the pivot, `distance` ahead. `height` is an orthographic view's, and else None."""

    target: Vec3
    forward: Vec3
    top: Vec3
    distance: float
    height: float | None

    @property
    def position(self) -> Vec3:
        return self.target - self.distance * self.forward

    @property
    def right(self) -> Vec3:
        return cross(self.forward, self.top)

    def distance_to(self, point: Vec3) -> float:
        """Return how far a camera ray goes to reach a point."""
        return dot(point - self.position, self.forward) if self.height else length(point - self.position)

    def centred_on(self, point: Vec3) -> "Pose":
        """Translate the pose sideways until the point is straight ahead."""
        ahead = dot(point - self.position, self.forward)
        return self._replace(target=point, distance=ahead if ahead > _FINEST * length(point) else self.distance)


class HomeView(NamedTuple):
    """The scene's own pose, and the scales for gestures.

    spread: the height of the view at a distance of 1.
    placement: a checksum of where the camera is and how it is turned, which the pivot plays no part in; or AUTOMATIC.
    """

    pose: Pose
    vertical: Vec3
    spread: float
    aspect: float
    placement: int

    @property
    def fov(self) -> float:
        return math.degrees(2 * math.atan(self.spread / 2))

    def span(self, pose: Pose) -> float:
        """Return the height of the view at the target."""
        return pose.height or self.spread * pose.distance

    def orbited(self, pose: Pose, across: float, down: float) -> Pose:
        """Orbit so that the scene follows a drag, by half a turn for the image's height."""
        elevation = math.atan2(-dot(pose.forward, self.vertical), dot(pose.top, self.vertical))
        rise = clamp(math.pi * down, min(-_STEEPEST - elevation, 0.0), max(_STEEPEST - elevation, 0.0))
        forward, top = (
            _rotated(_rotated(axis, pose.right, -rise), self.vertical, -math.pi * across)
            for axis in (pose.forward, pose.top)
        )
        # Orthonormalised again, or rounding would skew the frame over a long drag.
        return pose._replace(forward=unit(forward), top=unit(cross(cross(forward, top), forward)))

    def panned(self, pose: Pose, across: float, down: float) -> Pose:
        """Pan so that what lies at the target's depth stays under the pointer."""
        return pose._replace(target=pose.target + self.span(pose) * (down * pose.top - across * pose.right))

    def zoomed(self, pose: Pose, doublings: float) -> Pose:
        own, present = self.pose.height or self.pose.distance, pose.height or pose.distance
        least = max(own / _ZOOM_RANGE, _FINEST * length(pose.target))
        scale = clamp(present / 2.0**doublings, min(least, present), max(own * _ZOOM_RANGE, present))
        return pose._replace(height=scale) if pose.height else pose._replace(distance=scale)


def length_text(number: float, scale: float) -> str:
    """Format a length or a coordinate with the decimals that give `scale` four digits."""
    return f"{number:z.{max(3 - math.floor(math.log10(abs(scale) or 1.0)), 0)}f}"


def _rotated(vector: Vec3, axis: Vec3, radians: float) -> Vec3:
    along = dot(vector, axis) * axis
    return along + math.cos(radians) * (vector - along) + math.sin(radians) * cross(axis, vector)
