"""The camera of computer vision."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np

from hittable.cameras import calibration
from hittable.cameras.base_camera import IN_REACH, Floats
from hittable.cameras.clipped_camera import ClippedCamera
from hittable.cameras.distortion import Distortion, tilt
from hittable.cameras.fisheye import Fisheye
from hittable.cameras.frame import look_along
from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.derived import derived
from hittable.fields.kinds import KEYWORD_ONLY, Kind, ReadBy
from hittable.fields.plugin import ensure
from hittable.fields.table import Table
from hittable.kernel import Ray, Vec3, unit


class CalibratedCamera(ClippedCamera):
    """A camera in OpenCV's conventions: x right, y down, z forward, and the top left pixel's centre at (0, 0).

    K: [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], in pixels. A negative focal length reverses its axis of the image.
    world_to_camera: [R | t], 4x4 or 3x4, which takes a point p to R p + t.
    size: the width and the height that K is for, and a render's default. One of the same proportions scales K.
    distortion: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x and tau_y, or the first 4, 5, 8 or 12 of them.
    model: "pinhole", or "fisheye" as in `cv2.fisheye`, whose `distortion` is k1 to k4.
    near_clip, far_clip: the least and the greatest depth that it sees, if any.

    From OpenCV's vectors, `world_to_camera` is `np.column_stack([cv2.Rodrigues(rvec)[0], tvec])`, and it is kept in
    float64. The fields are read-only, and `np.asarray` makes a plain array of one. K's skew counts, though
    `cv2.projectPoints` ignores it; a fisheye's skew is alpha times fx. A size of other proportions is refused.

    Pixels beyond where the distortion folds back are black misses. Like OpenCV, `project` may put a point from beyond
    there inside the image. A fisheye may see behind itself, where `depth` is negative, so use the pass `distance`.
    """

    K: Annotated[Table, ReadBy(calibration.intrinsics)]
    world_to_camera: Annotated[Table, ReadBy(calibration.pose)]
    size: Annotated[tuple[int, int], Kind.PAIR, ReadBy(calibration.resolution)]
    distortion: Annotated[Table | None, ReadBy(calibration.coefficients)] = None
    model: Annotated[Literal["pinhole", "fisheye"], KEYWORD_ONLY] = "pinhole"

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self._coefficients())
        ensure(self.model == "pinhole" or count in (0, 4), f"a fisheye's distortion is k1 to k4, not {count} numbers")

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
        model: Literal["pinhole", "fisheye"] = "pinhole",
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
        return cls(K, np.column_stack([rotation, 0.0 - rotation @ np.array(position)]), size, distortion, model=model)

    def _coefficients(self) -> list[float]:
        return [] if self.distortion is None else self.distortion.array.tolist()

    @derived
    def _to_world(self) -> tuple[Vec3, ...]:
        """The columns of the camera-to-world matrix: its x, y and z axes, and its position."""
        return tuple(Vec3(*column) for column in np.linalg.inv(self.world_to_camera.array)[:3].T.tolist())

    @derived
    def _to_camera(self) -> tuple[Vec3, ...]:
        return tuple(Vec3(*row) for row in self.world_to_camera.array[:3, :3].tolist())

    @derived
    def _to_image(self) -> tuple[Vec3, ...]:
        """The rows of the homography from the distorted plane at depth 1 to a position on the image."""
        (width, height), to_pixels = self.size, self.K.array @ tilt(*self._coefficients()[12:])
        from_pixels = np.array([(1 / width, 0, 0.5 / width), (0, 1 / height, 0.5 / height), (0, 0, 1)])
        return tuple(Vec3(*row) for row in (from_pixels @ to_pixels).tolist())

    @derived
    def _to_plane(self) -> tuple[Vec3, ...]:
        """The rows of the inverse of `_to_image`."""
        return tuple(Vec3(*row) for row in np.linalg.inv(self._to_image).tolist())

    @derived
    def _lens(self) -> Distortion:
        return Distortion(*self._coefficients()[:12])

    @derived
    def _fisheye(self) -> Fisheye:
        return Fisheye(*self._coefficients()[:4])

    @derived
    def _fold(self) -> float:
        return self._fisheye.fold() if self.model == "fisheye" else self._lens.fold()

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        right, down, forward, position = self._to_world
        across, below, factor = [row.x * x + row.y * y + row.z for row in self._to_plane]
        is_seen = True
        if self.model == "fisheye":
            radius = math.sqrt(across * across + below * below)
            is_seen = radius <= self._fisheye.radius(self._fold)[0]
            angle = self._fisheye.angle(radius if is_seen else 0.0, self._fold)
            share = math.sin(angle) / max(radius, 1e-20)
            across, below, forward = across * share, below * share, forward * math.cos(angle)
        elif self.distortion is not None:
            across, below, is_seen = self._lens.undistort(across / factor, below / factor, self._fold)
            is_seen = is_seen and factor > 0.0
        return Ray(position, unit(forward + across * right + below * down) if is_seen else Vec3(0.0, 0.0, 0.0))

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        return self._projected(np.moveaxis(points, -1, 0), math.inf)

    def _projected(self, point: Any, fold: float) -> tuple[Any, Any]:
        """Projects x, y and z, which are numbers or arrays. It gives NaN beyond a fold."""
        a, b, c = [number - origin for number, origin in zip(point, self._to_world[3], strict=True)]
        x, y, z = [row.x * a + row.y * b + row.z * c for row in self._to_camera]
        if self.model == "fisheye":
            aside = np.sqrt(x * x + y * y)
            angle = np.arctan2(aside, z)
            angle = np.where(((aside > 0.0) | (z > 0.0)) & (angle <= fold), angle, math.nan)
            share = self._fisheye.radius(angle)[0] / np.maximum(aside, 1e-300)
            x, y = x * share, y * share
        else:
            depth = np.where(z > 0.0, z, math.nan)
            x, y = x / depth, y / depth
            if self.distortion is not None:
                x, y = self._lens.distort(np.where(x * x + y * y <= fold, x, math.nan), y)
        across, below, factor = [row.x * x + row.y * y + row.z for row in self._to_image]
        return across / factor, below / factor

    def native_image_size(self) -> tuple[int, int]:
        return self.size

    def depth_axis(self) -> Floats:
        return self.world_to_camera.array[2, :3]

    def rigidly_moved(self, motion: Floats) -> Self:
        return self._replace(world_to_camera=self.world_to_camera.array @ np.linalg.inv(motion))
