"""sRGB colours, turned into the linear ones that light is computed with."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss
from hittable.kernel import Vec3, dot

LUMINANCE = Vec3(0.2126, 0.7152, 0.0722)


class SolidColor(Vec3):
    """A colour in a field that holds a texture."""

    __slots__ = ()

    def value_at(self, hit: Any) -> Vec3:
        return Vec3(self.x, self.y, self.z)


def field_value(color: Vec3, is_scalar: bool) -> Any:
    """Returns what a texture's colour gives in a field: itself, or in a `Scalar` its luminance."""
    if not is_scalar:
        return color
    return color.x if color.x == color.y == color.z else dot(color, LUMINANCE)


def srgb(array: ArrayLike) -> NDArray[np.float32]:
    """Linear RGB from sRGB, such as the output of a Matplotlib colour map.

    Values run from 0 to 1, or over the whole range of uint8 or uint16. A last axis of four is RGBA and loses its alpha.
    """
    try:
        given = np.asarray(array)
        values = given.astype(np.float64)
    except (TypeError, ValueError):
        raise InvalidValueError(f"srgb: expected an array of numbers, not {brief(array)}") from None
    if given.dtype in (np.uint8, np.uint16):
        values /= np.iinfo(given.dtype).max
    if values.shape[-1:] == (4,):
        values = values[..., :3]
    outside = values[~((values >= 0) & (values <= 1))]
    if outside.size:
        raise InvalidValueError(f"srgb: values must be between 0 and 1, or of type uint8, not {brief(outside[0])}")
    return _decode(values).astype(np.float32)


@functools.lru_cache(maxsize=1024)
def parse_color(text: str, non_color: bool = False) -> Vec3:
    """The linear colour of an sRGB string such as "#ff8800" or "tomato"; if `non_color`, its numbers as they are."""
    from PIL import ImageColor

    try:
        channels = ImageColor.getrgb(text.strip())[:3]
    except ValueError:
        suggestion = near_miss(text, ImageColor.colormap)
        raise InvalidValueError(f"must be a colour's name or code, not {text!r}{suggestion}") from None
    values = np.array(channels) / 255
    return Vec3(*(values if non_color else _decode(values)).tolist())


def _decode(values: NDArray[Any]) -> NDArray[np.float64]:
    linear: NDArray[np.float64] = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    return linear
