"""The image texture."""

import math
from typing import Annotated, Literal, Self

import numpy as np

from hittable.fields.derived import derived
from hittable.fields.kinds import FINITE, KEYWORD_ONLY, SPECIALIZED, Color, ReadBy
from hittable.kernel import Hit, Vec3
from hittable.textures.texels import Texels, decoded, stored
from hittable.textures.texture import Texture, thresholded

_CHANNELS = {"rgb": (0, 1, 2), "r": (0,), "g": (1,), "b": (2,), "a": (3,)}


class Bitmap(Texture):
    """An image, with UV (0, 0) at its bottom left and (1, 1) at its top right.

    file: a path, the bytes of a file, or an array, top row first, of uint8, uint16 or floats with 1 to 4 channels.
    color_space: "auto" takes 8 and 16 bits for sRGB in a colour field; floats, and anything in a `Scalar` field or a
        normal map, for linear. Alpha is always linear.
    filter: between texels; it works on linear light.
    wrap: what lies outside 0 to 1. `wrap_v` may say otherwise for v.
    scale, rotation, offset: applied to UV in that order, the rotation in degrees, anticlockwise about (0, 0).
    uv_set: 2 reads a mesh's `uvs2`.
    channel: "rgb" for all three colours, or "r", "g", "b" or "a" for one channel as grey.
    factor, bias: the result is the image's value x factor + bias.
    threshold: if given, a result that reaches it becomes 1, and any other 0.

    `filter` is "bilinear" or "nearest", `wrap` is "repeat", "clamp" or "mirror", and `color_space` may be "srgb" or
    "linear". `factor` and `bias` may be textures.

    The formats are PNG, JPEG, WebP, TIFF, OpenEXR, Radiance HDR, BMP, TGA, GIF, PNM, DDS and PSD. Colour profiles and
    EXIF rotation are ignored, and a TIFF in Lab is refused. Premultiplied alpha is divided out, and a fourth byte is
    alpha only where the header says so. An EXR file gives its first layer of colours, in its display window. A Radiance
    file is turned upright, and its exposure is undone.

    An 8-bit image takes four bytes a pixel, or one if it is grey. Bitmaps of the same unchanged file share one copy. An
    image of more than 268,435,456 pixels, or 65,535 on a side, is refused before it is read.
    """

    file: Annotated[Texels, ReadBy(Texels.of)]
    color_space: Annotated[Literal["auto", "srgb", "linear"], KEYWORD_ONLY] = "auto"
    filter: Annotated[Literal["bilinear", "nearest"], KEYWORD_ONLY] = "bilinear"
    wrap: Annotated[Literal["repeat", "clamp", "mirror"], KEYWORD_ONLY] = "repeat"
    wrap_v: Annotated[Literal["same", "repeat", "clamp", "mirror"], KEYWORD_ONLY] = "same"
    scale: Annotated[tuple[float, float], KEYWORD_ONLY] = (1.0, 1.0)
    rotation: Annotated[float, FINITE, KEYWORD_ONLY] = 0.0
    offset: Annotated[tuple[float, float], KEYWORD_ONLY] = (0.0, 0.0)
    uv_set: Annotated[Literal[1, 2], KEYWORD_ONLY] = 1
    channel: Annotated[Literal["rgb", "r", "g", "b", "a"], KEYWORD_ONLY] = "rgb"
    factor: Annotated[Color, KEYWORD_ONLY, SPECIALIZED] = Vec3(1.0, 1.0, 1.0)
    bias: Annotated[Color, KEYWORD_ONLY, SPECIALIZED] = Vec3(0.0, 0.0, 0.0)
    threshold: Annotated[float | None, FINITE, KEYWORD_ONLY] = None

    def as_non_color(self) -> Self:
        texture = super().as_non_color()
        return texture._replace(color_space="linear") if self.color_space == "auto" else texture

    @derived
    def _turn(self) -> tuple[float, float]:
        angle = math.radians(self.rotation)
        return math.cos(angle), math.sin(angle)

    @derived
    def _step(self) -> float:
        """The value of one step of the stored numbers, such as 1 / 255."""
        dtype = self.file.pixels.dtype
        return 1.0 if dtype == np.float32 else 1.0 / np.iinfo(dtype).max

    def value_at(self, hit: Hit) -> Vec3:
        u, v = hit.uv if self.uv_set == 1 else hit.uv2
        u, v = u * self.scale[0], v * self.scale[1]
        cosine, sine = self._turn
        values = self._filtered(cosine * u - sine * v + self.offset[0], sine * u + cosine * v + self.offset[1])
        result = Vec3(values[0], values[len(values) // 2], values[-1]) * self.factor + self.bias
        return thresholded(result, self.threshold)

    def _filtered(self, u: float, v: float) -> list[float]:
        height, width = self.file.shape[:2]
        wrap_v = self.wrap if self.wrap_v == "same" else self.wrap_v
        x, y = _wrapped(u, self.wrap) * width, (1.0 - _wrapped(v, wrap_v)) * height
        if self.filter == "nearest":
            return self._texel(int(y), int(x))
        left, right, across = _neighbours(x, width, self.wrap)
        top, bottom, down = _neighbours(y, height, wrap_v)
        upper = _blend(self._texel(top, left), self._texel(top, right), across)
        lower = _blend(self._texel(bottom, left), self._texel(bottom, right), across)
        return _blend(upper, lower, down)

    def _texel(self, row: int, column: int) -> list[float]:
        numbers = stored(self.file, row, column, _CHANNELS[self.channel])
        levels = [number * self._step for number in numbers]
        if self.channel == "a":
            return levels if len(self.file.shape) == 2 or self.file.shape[-1] == 4 else [1.0]
        if isinstance(numbers[0], int):
            return levels if self.color_space == "linear" else [decoded(level) for level in levels]
        return [_decoded_float(level) for level in levels] if self.color_space == "srgb" else levels


def _wrapped(t: float, wrap: str) -> float:
    """The coordinate brought between 0 and 1."""
    if wrap == "repeat":
        return t % 1.0
    return 1.0 - abs(t % 2.0 - 1.0) if wrap == "mirror" else min(max(t, 0.0), 1.0)


def _neighbours(position: float, count: int, wrap: str) -> tuple[int, int, float]:
    """The texels whose centres lie on either side, and how far it is toward the second. A table clamps them."""
    first = math.floor(position - 0.5)
    share = position - 0.5 - first
    if wrap == "repeat":
        return count - 1 if first < 0 else first, 0 if first + 1 >= count else first + 1, share
    return first, first + 1, share


def _blend(first: list[float], second: list[float], share: float) -> list[float]:
    # Equal texels blend to exactly their value, so that a threshold or a roughness of 0 does not speckle.
    return [a + (b - a) * share for a, b in zip(first, second, strict=True)]


def _decoded_float(level: float) -> float:
    return level * (1.0 / 12.92) if level <= 0.04045 else math.pow((level + 0.055) / 1.055, 2.4)
