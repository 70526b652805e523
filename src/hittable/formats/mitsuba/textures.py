"""Mitsuba's textures, and the properties that may hold one.

Mitsuba's v runs down an image and ours runs up. `flipped` says that a shape's v is 1 minus the one that Mitsuba has.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import srgb
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import Rgb, SpectrumType, color, plugin_color
from hittable.lights.environment_map import premultiplied
from hittable.textures.bitmap import Bitmap
from hittable.textures.texture import Texture
from hittable.textures.vertex_color import VertexColor

Value: TypeAlias = Rgb | Texture

_LUMINANCE = np.array((0.212671, 0.71516, 0.072169))
_FLIP = np.array([(1.0, 0.0, 0.0), (0.0, -1.0, 1.0), (0.0, 0.0, 1.0)])
_EVEN_CELLS = np.array([(1.0, 0.0), (0.0, 1.0)])
_WRAPS = ("repeat", "mirror", "clamp", "zero", "one", "black", "white")


def varying(
    node: Node, name: str, default: float, flipped: bool, kind: SpectrumType = SpectrumType.REFLECTANCE
) -> Value:
    """Read a property as a colour or a texture."""
    texture = node.object(name)
    if texture is not None and texture.type in _TEXTURES:
        return _TEXTURES[texture.type](texture, flipped)
    return color(node, name, default, kind)


def texture_of(node: Node, flipped: bool) -> Value:
    """Read a texture that needs no name."""
    return (
        _TEXTURES[node.type](node, flipped)
        if node.type in _TEXTURES
        else plugin_color(node, 0.5, SpectrumType.REFLECTANCE)
    )


def fraction(node: Node, name: str, default: float, flipped: bool) -> Value:
    """Read a reflectance or transmittance, as a texture or a colour between 0 and 1."""
    value = varying(node, name, default, flipped)
    if isinstance(value, Texture):
        return value
    if value.min() < 0:
        raise node.invalid(name, "cannot be negative")
    if value.max() > 1 + 1e-6:
        node.warn(f"{name} of {node.title} is above 1, and is cut to 1")
    return np.minimum(value, 1.0)


def scalar(node: Node, name: str, default: float, flipped: bool) -> float | Texture:
    """Read a property as a number between 0 and 1, or a texture."""
    texture = node.object(name)
    if texture is not None and texture.type == "checkerboard" and not texture.is_old:
        return _checkerboard(texture, flipped, swapped=True)  # as Mitsuba 3 has it wherever it reads one number
    value = fraction(node, name, default, flipped)
    if isinstance(value, Texture):
        return value
    if value.min() == value.max():
        return float(value[0])
    return min(float(value @ _LUMINANCE if node.is_old else value.mean()), 1.0)


def roughness(node: Node, name: str, flipped: bool) -> float | Texture:
    """Read a microfacet alpha as our roughness, which is its square root."""
    alpha = scalar(node, name, 0.1, flipped)
    if not isinstance(alpha, Texture):
        return math.sqrt(alpha)
    if isinstance(alpha, Bitmap) and not any(isinstance(part, Texture) for part in (alpha.factor, alpha.bias)):
        values = _linear(alpha) * np.array(alpha.factor, np.float32) + np.array(alpha.bias, np.float32)
        roots = np.sqrt(np.clip(values @ _LUMINANCE, 0.0, 1.0))
        return alpha._replace(file=roots, color_space="linear", channel="rgb", factor=1.0, bias=0.0)
    node.warn(f"the texture for {name} of {node.title} is taken for the square root of alpha")
    return alpha


def product(a: Any, b: Any) -> Any:
    """Multiply a number, colour or texture by a number or texture that `scalar` gives."""
    if isinstance(a, Texture) and isinstance(b, Texture):
        if isinstance(b, Bitmap) and (pixels := _linear(b)).shape[2] == 3:
            # Each is read as its luminance, and the luminance of a product of two colours would be another number.
            b = b._replace(file=pixels @ _LUMINANCE.astype(np.float32), color_space="linear", channel="rgb")
        names = ("factor", "bias") if isinstance(a, Bitmap) else ("factor",)
        return a._replace(**{name: product(getattr(a, name), b) for name in names})
    a, b = (b, a) if isinstance(b, Texture) else (a, b)
    return a if np.all(np.equal(b, 1.0)) else _times(a, np.array(b))


def mirrored(value: Any) -> Any:
    """Return a colour or a texture with 1 - u for its u."""
    if not isinstance(value, Bitmap):
        return value
    (across, down), angle = value.scale, math.radians(value.rotation)
    offset = value.offset[0] + across * math.cos(angle), value.offset[1] + across * math.sin(angle)
    return value._replace(
        scale=(-across, down), offset=offset, factor=mirrored(value.factor), bias=mirrored(value.bias)
    )


def _times(value: Any, factor: Rgb) -> Any:
    """Scale a colour or a texture. Each texture made here is linear in its `factor` and, if a bitmap, its `bias`."""
    if not isinstance(value, Texture):
        return np.array(value) * factor
    names = ("factor", "bias") if isinstance(value, Bitmap) else ("factor",)
    return value._replace(**{name: _times(getattr(value, name), factor) for name in names})


def _linear(bitmap: Bitmap) -> NDArray[np.float32]:
    """Return a bitmap's pixels as linear values, with one channel or three."""
    pixels = bitmap.file.pixels
    if bitmap.channel == "a" and pixels.shape[2] < 4:
        return np.ones((1, 1, 1), np.float32)
    first = min("rgba".index(bitmap.channel[0]), pixels.shape[2] - 1)
    pixels = pixels[:, :, first : first + len(bitmap.channel)]
    if pixels.dtype.kind != "u":
        return pixels
    is_encoded = bitmap.color_space == "srgb" and bitmap.channel != "a"
    return srgb(pixels) if is_encoded else pixels / np.float32(np.iinfo(pixels.dtype).max)


def _bitmap(node: Node, flipped: bool) -> Value:
    node.ignore("accel", "format", "max_anisotropy", "cache")
    path, gamma = node.file(), 1.0 if node.boolean("raw") else node.number("gamma", 0.0)
    wrap = node.choice("wrap_mode", "repeat", _WRAPS)
    wraps = [node.choice(name, wrap, _WRAPS) for name in ("wrap_mode_u", "wrap_mode_v")]
    if not set(wraps) <= set(_WRAPS[:3]):
        node.warn("a bitmap's plain border is replaced by its edge")
    wrap_u, wrap_v = (wrap if wrap in _WRAPS[:3] else "clamp" for wrap in wraps)
    is_nearest = node.choice("filter_type", "bilinear", ("bilinear", "nearest", "trilinear", "ewa")) == "nearest"
    fields = _uv_transform(node, flipped) | {"wrap": wrap_u, "wrap_v": "same" if wrap_v == wrap_u else wrap_v}
    fields |= {"channel": node.choice("channel", "", ("", "r", "g", "b", "a")) or "rgb"}
    with node.element.error_context():
        bitmap = Bitmap(path, color_space="linear", filter="nearest" if is_nearest else "bilinear", **fields)
    if fields["channel"] != "a" and (colors := premultiplied(pixels := bitmap.file.pixels, path)) is not pixels:
        bitmap = bitmap._replace(file=colors)
    if gamma <= 0.0:  # Mitsuba decodes sRGB whatever the texture feeds
        return bitmap._replace(color_space="srgb") if bitmap.file.array.dtype.kind != "f" else bitmap
    if gamma == 1.0:
        return bitmap
    return bitmap._replace(file=np.maximum(_linear(bitmap), 0) ** np.float32(gamma), channel="rgb")


def _checkerboard(node: Node, flipped: bool, swapped: bool = False) -> Texture:
    """Convert a checkerboard to a bitmap of four pixels, since that can be scaled and rotated."""
    even, odd = varying(node, "color0", 0.4, flipped), varying(node, "color1", 0.2, flipped)
    even, odd = (odd, even) if swapped else (even, odd)
    fields = _uv_transform(node, flipped) | {"filter": "nearest"}
    if isinstance(even, Texture) or isinstance(odd, Texture):
        return Bitmap(_EVEN_CELLS, factor=even, bias=Bitmap(1.0 - _EVEN_CELLS, factor=odd, **fields), **fields)
    return Bitmap(np.where(_EVEN_CELLS[:, :, None], even, odd), **fields)


def _vertex_colors(node: Node, flipped: bool) -> Value:
    if (name := node.string("name", "vertex_color")) != "vertex_color":
        node.replaced(f"{name!r} is replaced by the vertex colours")
    return VertexColor(node.number("scale", 1.0))


def _scaled(node: Node, flipped: bool) -> Value:
    factor = color(node, "scale", 1.0)
    inner = node.only("texture")
    if inner is not None and inner.type not in _TEXTURES:
        return plugin_color(inner, 0.5, SpectrumType.REFLECTANCE) * factor
    value = color(node, "value", 0.5) if inner is None else _TEXTURES[inner.type](inner, flipped)
    scaled: Value = _times(value, factor)
    return scaled


def _in_daylight(node: Node, flipped: bool) -> Value:
    """Read a d65 spectrum, which in RGB is white, times a colour or a texture."""
    inner = node.only("texture")
    value = color(node, "color", 1.0) if inner is None else texture_of(inner, flipped)
    scaled: Value = _times(value, np.full(3, node.number("scale", 1.0)))
    return scaled


def _uv_transform(node: Node, flipped: bool) -> dict[str, Any]:
    """Return the scale, rotation and offset that make a bitmap look up what Mitsuba would."""
    to_uv = node.transform("to_uv")[np.ix_((0, 1, 3), (0, 1, 3))]
    both = node.number("uvscale", 1.0)
    old = np.diag([node.number("uscale", both), node.number("vscale", both), 1.0])
    old[:2, 2] = node.number("uoffset", 0.0), node.number("voffset", 0.0)
    whole = _FLIP @ old @ to_uv @ (_FLIP if flipped else np.eye(3))
    (a, b, u), (c, d, v) = whole[:2].tolist()
    angle = math.atan2(c, a) if a or c else math.atan2(-b, d)
    cosine, sine = math.cos(angle), math.sin(angle)
    if abs(cosine * b + sine * d) > 1e-4 * math.hypot(b, d):
        node.warn("the shear in a texture's to_uv is left out")
    return {"scale": (math.hypot(a, c), cosine * d - sine * b), "rotation": math.degrees(angle), "offset": (u, v)}


_TEXTURES: dict[str, Callable[[Node, bool], Value]] = {
    "bitmap": _bitmap,
    "checkerboard": _checkerboard,
    "mesh_attribute": _vertex_colors,
    "vertexcolors": _vertex_colors,
    "scale": _scaled,
    "d65": _in_daylight,
}
