"""What differs between image formats: which channels are colour and alpha, and how their pixels are laid out."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RESOLUTION = re.compile(rb"^([-+])([XY]) +\d+ +([-+])[XY] +\d+", re.MULTILINE)
_EXPOSURE = re.compile(rb"^\s*EXPOSURE\s*=\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)", re.MULTILINE)
_LONGEST_HEADER = 2**16


def channels_of(spec: Any, kind: str) -> tuple[list[int], int | None]:
    """Return the numbers of the colour channels and of the alpha channel, given OpenImageIO's name for the format."""
    if kind == "openexr":
        return _by_name(list(spec.channelnames))
    colors = 3 if spec.nchannels >= 3 else 1
    is_padding = (
        (kind == "bmp" and spec.get_int_attribute("bmp:version") <= 3)
        or (kind == "targa" and not (spec.getattribute("oiio:UnassociatedAlpha") or _is_premultiplied(spec, kind)))
        or (kind == "tiff" and spec.alpha_channel != colors)
    )
    return list(range(colors)), colors if spec.nchannels > colors and not is_padding else None


def _by_name(names: list[str]) -> tuple[list[int], int | None]:
    """Choose the first layer that has colours, the unnamed one first. Without any, take the first layer as it is."""
    layers: dict[str, dict[str, int]] = {"": {}}
    for number, name in enumerate(names):
        layer, _, channel = name.rpartition(".")
        layers.setdefault(layer, {})[channel.upper()] = number
    found = sorted(layers.items(), key=lambda pair: bool(pair[0]) and not pair[0].endswith("Combined"))
    for wanted in ("RGB", "XYZ", "Y"):
        for _, channels in found:
            if set(wanted) <= channels.keys():
                return [channels[letter] for letter in wanted], channels.get("A")
    first = next(list(channels.values()) for _, channels in found if channels)
    return first[: 3 if len(first) >= 3 else 1], None


def _is_premultiplied(spec: Any, kind: str) -> bool:
    if kind == "targa":
        return bool(spec.get_int_attribute("targa:alpha_type") == 4)
    return kind == "openexr" or (kind == "tiff" and not spec.get_int_attribute("tiff:UnassociatedAlpha"))


def with_straight_alpha(pixels: NDArray[Any], spec: Any, kind: str) -> NDArray[Any]:
    """Divide out an alpha that the file has multiplied in. Where it is 0, the colours stay as they are."""
    if _is_premultiplied(spec, kind):
        white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
        is_partial = (pixels[..., -1] > 0) & (pixels[..., -1] < white)
        with np.errstate(over="ignore"):
            colors = pixels[is_partial, :-1] * (white / pixels[is_partial, -1:].astype(np.float64))
            pixels[is_partial, :-1] = colors if white == 1 else np.rint(colors).clip(0, white)
    return pixels


def in_display_window(pixels: NDArray[Any], spec: Any) -> NDArray[Any]:
    """Place an OpenEXR file's data window in its whole image, with zeros around it."""
    top, left = spec.y - spec.full_y, spec.x - spec.full_x
    if (top, left, spec.height, spec.width) == (0, 0, spec.full_height, spec.full_width):
        return pixels
    whole = np.zeros((spec.full_height, spec.full_width, pixels.shape[2]), pixels.dtype)
    part = whole[max(top, 0) : max(top + spec.height, 0), max(left, 0) : max(left + spec.width, 0)]
    part[:] = pixels[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
    return whole


def as_radiance(pixels: NDArray[Any], path: Path) -> NDArray[Any]:
    """Turn a Radiance file's scanlines upright, and undo its exposures.

    OpenImageIO reports only the last exposure, and confuses the two rotations.
    """
    with path.open("rb") as file:
        header = file.read(_LONGEST_HEADER)
    if (resolution := _RESOLUTION.search(header)) is None:
        return pixels
    outer, axis, inner = resolution.groups()
    if axis == b"X":
        pixels, outer, inner = pixels.swapaxes(0, 1), inner, outer
    exposure = math.prod(float(text) or 1.0 for text in _EXPOSURE.findall(header[: resolution.start()]))
    upright = pixels[:: 1 if outer == b"-" else -1, :: 1 if inner == b"+" else -1]
    return upright / np.float32(exposure) if 1e-30 < exposure < 1e30 and exposure != 1.0 else upright
