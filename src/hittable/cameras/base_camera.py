"""The base of cameras."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers
from hittable.fields.kinds import Kind
from hittable.fields.plugin import Plugin
from hittable.images.size import checked_size
from hittable.kernel import Vec3
from hittable.kernel.ray import Ray

Floats = NDArray[np.float64]


class BaseCamera(Plugin):
    """Turns a place in the picture into a ray. A subclass annotates its fields and defines `ray_through`."""

    @abstractmethod
    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        """The ray, in world space and with a unit direction, that a place in the picture sees.

        `x` and `y` run from 0 to 1, from the picture's top left. `aspect` is its width over its height. `u` holds
        random numbers in [0, 1) for the lens, whose centre is at `u.x == 0`. A zero direction sees nothing.
        """

    def rays(self, size: tuple[int, int] | None = None) -> tuple[Floats, Floats]:
        """The origins and unit directions of the rays through the pixels' centres, each (height, width, 3).

        size: the picture's width and height. Only a camera that has a size of its own can do without.
        """
        from hittable.cameras.pixel_rays import PixelRays  # needs the compiler, which is slow to import

        width, height = self._image_size("rays", size)
        origins, directions = PixelRays(self, (width, height)).between(0, width * height)
        return origins.reshape(height, width, 3), directions.reshape(height, width, 3)

    def project(self, points: ArrayLike, size: tuple[int, int] | None = None) -> Floats:
        """Where points of shape (..., 3) appear, as (..., 2): column and row, with the top left pixel's centre at 0.

        They may lie outside the picture. A point behind the camera gives NaN.
        """
        name = type(self).__name__
        width, height = self._image_size("project", size)
        if not self._is_described_by("_places_of"):
            raise InvalidValueError(f"{name} has its own ray_through, so it must define its own project too")
        try:
            array = numbers(points, "an array of numbers").astype(np.float64)
        except InvalidValueError as error:
            raise InvalidValueError(f"{name}.project: points {error}") from None
        if array.shape[-1:] != (3,):
            raise InvalidValueError(f"{name}.project: points must have shape (..., 3), not {array.shape}")
        with np.errstate(all="ignore"):
            x, y = self._places_of(array, width / height)
        return np.stack([x * width - 0.5, y * height - 0.5], axis=-1)

    def _places_of(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        """The `x` and `y` of the ray that meets each point."""
        raise NotImplementedError

    def _is_described_by(self, method: str) -> bool:
        """Whether an inherited method was written for the `ray_through` that this class has."""
        author = next(base for base in type(self).__mro__ if method in vars(base))
        return type(self).ray_through is vars(author).get("ray_through")

    def _own_size(self) -> tuple[int, int] | None:
        return None

    def _check_size(self, size: tuple[int, int]) -> None:
        """Refuses a size that the camera cannot take a picture at."""

    def _image_size(self, method: str, size: object) -> tuple[int, int]:
        try:
            checked = checked_size(self._own_size() if size is None else size)
        except InvalidValueError as error:
            raise InvalidValueError(f"{type(self).__name__}.{method}: {error}") from None
        self._check_size(checked)
        return checked

    def _axis(self, middle: Floats) -> Floats | None:
        """What depth is measured along, given the direction of the picture's middle; None for along each ray."""
        return middle

    def _carried(self, motion: Floats) -> Self | None:
        """The camera after a rigid 4x4 motion, or None if its fields do not say where it stands."""
        changes, can_move = {}, False
        for field in self._all_fields:
            if field.kind in (Kind.POINT, Kind.VECTOR) and (value := getattr(self, field.name)) is not None:
                changes[field.name] = motion[:3] @ (*value, field.kind is Kind.POINT)
                can_move |= field.kind is Kind.POINT
        return self._replace(**changes) if can_move else None
