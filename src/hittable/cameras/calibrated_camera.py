"""The camera of computer vision."""

from typing import Annotated, Any, Self

import numpy as np

from hittable.cameras import calibration
from hittable.cameras.base_camera import IN_REACH, Floats
from hittable.cameras.clipped_camera import ClippedCamera
from hittable.cameras.distortion import Distortion
from hittable.cameras.frame import look_along
from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.derived import derived
from hittable.fields.kinds import Kind, ReadBy
from hittable.fields.table import Table
from hittable.kernel import Ray, Vec3, unit


class CalibratedCamera(ClippedCamera):
    """A pinhole in OpenCV's conventions: x right, y down, z forward, and the top left pixel's centre at (0, 0).

    K: [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], in pixels. A negative focal length reverses its axis of the image.
    world_to_camera: [R | t], 4x4 or 3x4, which takes a point p to R p + t.
    size: the width and the height that K is for, and a render's default. One of the same proportions scales K.
    distortion: k1, k2, p1, p2, and optionally k3, or k3 to k6.
    near_clip, far_clip: the least and the greatest depth that it sees, if any.
    """

    K: Annotated[Table, ReadBy(calibration.intrinsics)]
    world_to_camera: Annotated[Table, ReadBy(calibration.pose)]
    size: Annotated[tuple[int, int], Kind.PAIR, ReadBy(calibration.resolution)]
    distortion: Annotated[Table | None, ReadBy(calibration.coefficients)] = None

    @classmethod
    def looking_at(
        cls,
        K: Any,
        size: tuple[int, int],
        position: Any,
        look_at: Any = (0.0, 0.0, 0.0),
        up: Any = (0.0, 1.0, 0.0),
        *,
        distortion: Any = None,
    ) -> Self:
        """A camera at `position`, with `look_at` on its axis and `up` toward the top of its image."""
        owner = f"{cls.__name__}.looking_at"
        position = argument(owner, "position", Kind.POINT, position, IN_REACH)
        view = argument(owner, "look_at", Kind.POINT, look_at, IN_REACH) - position
        up = argument(owner, "up", Kind.VECTOR, up, IN_REACH)
        if not any(view):
            raise InvalidValueError(f"{owner}: look_at must differ from position")
        if not any(up):
            raise InvalidValueError(f"{owner}: up must not be zero")
        right, top, forward = look_along(view, up)
        rotation = np.array([right, -top, forward]) + 0.0
        return cls(K, np.column_stack([rotation, 0.0 - rotation @ np.array(position)]), size, distortion)

    @derived
    def _to_world(self) -> tuple[Vec3, ...]:
        """The columns of the camera-to-world matrix: its x, y and z axes, and its position."""
        return tuple(Vec3(*column) for column in np.linalg.inv(self.world_to_camera.array)[:3].T.tolist())

    @derived
    def _to_plane(self) -> tuple[Vec3, ...]:
        """The rows of the matrix from a position on the image, (x, y, 1), to the plane at depth 1."""
        to_pixels = np.array([(self.size[0], 0, -0.5), (0, self.size[1], -0.5), (0, 0, 1)])
        return tuple(Vec3(*row) for row in np.linalg.solve(self.K.array, to_pixels)[:2].tolist())

    @derived
    def _lens(self) -> Distortion:
        return Distortion() if self.distortion is None else Distortion(*self.distortion.array.tolist())

    @derived
    def _fold(self) -> float:
        return self._lens.fold()

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        right, down, forward, position = self._to_world
        across, below = [row.x * x + row.y * y + row.z for row in self._to_plane]
        is_seen = True
        if self.distortion is not None:
            across, below, is_seen = self._lens.undistort(across, below, self._fold)
        return Ray(position, unit(forward + across * right + below * down) if is_seen else Vec3(0.0, 0.0, 0.0))

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        x, y, z = np.moveaxis((points - np.array(self._to_world[3])) @ self.world_to_camera.array[:3, :3].T, -1, 0)
        depth = np.where(z > 0, z, np.nan)
        across, below = self._lens.distort(x / depth, y / depth)
        (fx, skew, cx), (_, fy, cy), _ = self.K.array
        return (fx * across + skew * below + cx + 0.5) / self.size[0], (fy * below + cy + 0.5) / self.size[1]

    def native_image_size(self) -> tuple[int, int]:
        return self.size

    def depth_axis(self) -> Floats:
        return self.world_to_camera.array[2, :3]

    def rigidly_moved(self, motion: Floats) -> Self:
        return self._replace(world_to_camera=self.world_to_camera.array @ np.linalg.inv(motion))
