"""The base of cameras."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers
from hittable.fields.kinds import Kind, Limits
from hittable.fields.methods import provides
from hittable.fields.plugin import Plugin
from hittable.images.size import checked_size
from hittable.kernel import Ray, Vec3

Floats = NDArray[np.float64]

FARTHEST = 1e30
"""The limit on a camera's coordinates and lengths, which leaves its rays room in float32."""

IN_REACH = Limits(-FARTHEST, FARTHEST)


class BaseCamera(Plugin):
    """The base of cameras. A subclass annotates its fields and defines `ray_through`.

    Optional method:
    project_to_ndc(points, aspect) -> (x, y), the inverse of `ray_through` for a NumPy array of shape (..., 3), with NaN
        for points that it cannot see. It runs as plain Python, and `project` needs it.

    A subclass that overrides `ray_through` does not inherit it. Its other optional methods run as plain Python too.

    What `near_clip` and `far_clip` hide from a built-in camera still gives light, casts shadows and shows in mirrors.
    In an integrator of your own, the camera's ray starts on the near plane, and the first ray traced ends at the far
    one.
    """

    _signatures: ClassVar = {"ray_through": "x, y, aspect, u"}
    _must_match: ClassVar = {"project_to_ndc": ("ray_through",)}
    _moving_class: ClassVar[Any]
    """`MovingCamera`, which imports this class, so the package's `__init__` gives it."""

    @abstractmethod
    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        """The ray, in world space and with a unit direction, that a position on the image sees.

        `x` and `y` run from 0 to 1, from the image's top left. `aspect` is its width over its height. `u` holds
        random numbers in [0, 1) for the lens, whose centre is at `u.x == 0`. A zero direction sees nothing.
        """

    def rays(self, size: tuple[int, int] | None = None) -> tuple[Floats, Floats]:
        """The origins and unit directions of the rays through the pixels' centres, each (height, width, 3).

        size: the image's width and height. Only a camera that has a size of its own can do without.
        """
        width, height = self._image_size("rays", size)
        origins, directions = self._pixel_rays(width, height)
        return origins.reshape(height, width, 3), directions.reshape(height, width, 3)

    def project(self, points: ArrayLike, size: tuple[int, int] | None = None) -> Floats:
        """Where points of shape (..., 3) appear, as (..., 2): column and row, with the top left pixel's centre at 0.

        They may lie outside the image. A point behind the camera gives NaN.
        """
        name = type(self).__name__
        width, height = self._image_size("project", size)
        if not provides(type(self), "project_to_ndc"):
            raise InvalidValueError(f"{name} has its own ray_through, so it must define its own project_to_ndc too")
        try:
            array = numbers(points, "an array of numbers").astype(np.float64)
        except InvalidValueError as error:
            raise InvalidValueError(f"{name}.project: points {error}") from None
        if array.shape[-1:] != (3,):
            raise InvalidValueError(f"{name}.project: points must have shape (..., 3), not {array.shape}")
        with np.errstate(all="ignore"):
            x, y = self.project_to_ndc(array, width / height)  # type: ignore[attr-defined]
        return np.stack([x * width - 0.5, y * height - 0.5], axis=-1)

    def moving(self, to: "BaseCamera") -> "BaseCamera":
        """Returns a camera that is this one at time 0, and the other at time 1."""
        return self._moving_class(self, to)  # type: ignore[no-any-return]

    def native_image_size(self) -> tuple[int, int] | None:
        """The width and height that it is calibrated for, or None. Renders default to it, and keep its proportions."""
        return None

    def depth_axis(self) -> Floats | None:
        """The unit direction that the depth pass measures along, by default the central ray's; None for each ray's."""
        central: Floats = self._pixel_rays(1, 1)[1][0]
        return central

    def rigidly_moved(self, motion: Floats) -> Self | None:
        """A copy under a rigid 4x4 motion, or None if it cannot move. By default `Point` and `Vector` fields move."""
        changes, can_move = {}, False
        for field in self._all_fields:
            if field.kind in (Kind.POINT, Kind.VECTOR) and (value := getattr(self, field.name)) is not None:
                changes[field.name] = motion[:3] @ (*value, field.kind is Kind.POINT)
                can_move |= field.kind is Kind.POINT
        return self._replace(**changes) if can_move and self._is_movable else None

    def _pixel_rays(self, width: int, height: int) -> tuple[Floats, Floats]:
        from hittable.cameras.pixel_rays import PixelRays  # needs the compiler, which is slow to import

        return PixelRays(self, (width, height)).between(0, width * height)

    def _check_size(self, size: tuple[int, int]) -> None:
        (width, height), (own_width, own_height) = size, self.native_image_size() or size
        if abs(width * own_height - height * own_width) >= max(own_width, own_height):  # by more than rounding a side
            raise InvalidValueError(
                f"{type(self).__name__} is calibrated for {own_width} x {own_height}, and {width} x {height} would "
                "stretch its image; use a size of the same proportions"
            )

    def _image_size(self, method: str, size: object) -> tuple[int, int]:
        try:
            checked = checked_size(self.native_image_size() if size is None else size)
        except InvalidValueError as error:
            raise InvalidValueError(f"{type(self).__name__}.{method}: {error}") from None
        self._check_size(checked)
        return checked
