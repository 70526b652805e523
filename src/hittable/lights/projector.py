"""The projector."""

import math
from typing import Annotated

from hittable.fields.derived import derived
from hittable.fields.kinds import KEYWORD_ONLY, NOT_NEGATIVE, POSITIVE, Color, Limits, Point, Vector
from hittable.fields.plugin import ensure
from hittable.kernel import Vec3, dot
from hittable.lights.light import Light, toward
from hittable.lights.projection import color_at, image_axes
from hittable.textures.bitmap import Bitmap
from hittable.textures.texture import Texture


class Projector(Light):
    """A light that throws a rectangular image from one point. It casts hard shadows, and cannot itself be seen.

    position: where it is.
    direction: the way that it points.
    texture: the image, from UV (0, 0) at the bottom left to (1, 1). None is white.
    intensity: per steradian along the axis. A screen that faces it at distance d receives intensity / d^2 all over.
    fov: the vertical angle that the image spans, in degrees.
    aspect: the image's width over its height. None is that of a `Bitmap`, and otherwise 1.
    up: what points to the image's top.

    The texture multiplies `intensity`. It is seen from behind the light, and a solid texture is read on the unit square
    of the plane z = 0. In XML it is a child element with `field="texture"`. A `SpotLight`'s texture is read likewise.
    """

    position: Point
    direction: Vector = Vec3(0.0, -1.0, 0.0)
    texture: Texture | None = None
    intensity: Annotated[Color, NOT_NEGATIVE] = Vec3(1.0, 1.0, 1.0)
    fov: Annotated[float, Limits(0.0, 180.0, exclusive=True)] = 40.0
    aspect: Annotated[float | None, POSITIVE, KEYWORD_ONLY] = None
    up: Annotated[Vector, KEYWORD_ONLY] = Vec3(0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        ensure(any(self.direction), "direction cannot be zero")
        ensure(any(self.up), "up cannot be zero")

    @derived
    def _axis(self) -> Vec3:
        return self.direction / math.hypot(*self.direction)

    @derived
    def _half_size(self) -> tuple[float, float]:
        """Half the width and height of the image at distance 1."""
        half_height = math.tan(0.5 * math.radians(self.fov))
        return half_height * (self.aspect or aspect_of(self.texture)), half_height

    @derived
    def _image_axes(self) -> tuple[Vec3, Vec3]:
        return image_axes(self.direction, self.up, *self._half_size)

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        direction, distance, inverse_square = toward(self.position, point)
        cosine, light = -dot(direction, self._axis), Vec3(0.0, 0.0, 0.0)
        x, y = [-dot(direction, axis) for axis in self._image_axes]
        if max(abs(x), abs(y)) < 0.5 * cosine:
            light = self.intensity * (inverse_square / (cosine * cosine * cosine))
            if self.texture is not None:
                light *= color_at(self.texture, 0.5 + x / cosine, 0.5 + y / cosine)
        return direction, distance, light, 0.0

    def beam(self) -> tuple[Vec3, Vec3, Vec3, float]:
        return self.position, self.intensity, self._axis, 2.0 * math.degrees(math.atan(math.hypot(*self._half_size)))


def aspect_of(texture: Texture | None) -> float:
    """Return the width over the height of a texture's image, or 1 if it has none."""
    return texture.file.shape[1] / texture.file.shape[0] if isinstance(texture, Bitmap) else 1.0
