"""What differs between image formats: which channels are colour and alpha, and how their pixels are laid out."""

import math
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RESOLUTION = re.compile(rb"^([-+])([XY]) +\d+ +([-+])[XY] +\d+", re.MULTILINE)
_EXPOSURE = re.compile(rb"^\s*EXPOSURE\s*=\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)", re.MULTILINE)
_LONGEST_HEADER = 2**16
_EXTRA_SAMPLES = 338  # a TIFF tag
_PLAIN_MASKS = (0xFF0000, 0xFF00, 0xFF)


def channels_of(spec: Any, kind: str) -> tuple[list[int], int | None]:
    """Return the numbers of the colour channels and of the alpha channel, given OpenImageIO's name for the format.

    Two colour channels are red and green.
    """
    if kind == "openexr":
        return _by_name(list(spec.channelnames))
    colors = 3 if spec.nchannels >= 3 else 1
    is_padding = kind == "tiff" and spec.alpha_channel != colors
    if kind == "targa" and colors == 3:
        is_padding = not (spec.getattribute("oiio:UnassociatedAlpha") or _is_premultiplied_targa(spec))
    return list(range(colors)), colors if spec.nchannels > colors and not is_padding else None


def _by_name(names: list[str]) -> tuple[list[int], int | None]:
    """Choose the first layer that has colours, the unnamed one first. Without any, take the first layer as it is."""
    layers: dict[str, dict[str, int]] = {"": {}}
    for number, name in enumerate(names):
        layer, _, channel = name.rpartition(".")
        layers.setdefault(layer, {})[channel.upper()] = number
    found = sorted(layers.items(), key=lambda pair: bool(pair[0]) and not pair[0].endswith("Combined"))
    for wanted in ("RGB", "XYZ", "RG", "Y"):
        for _, channels in found:
            if set(wanted) <= channels.keys():
                return [channels[letter] for letter in wanted], channels.get("A")
    first = next(channels for _, channels in found if channels)
    alpha = first.pop("A", None) if first.keys() - {"A", "Z"} else None
    return list(first.values())[: 3 if len(first) >= 3 else 1], alpha


def _is_premultiplied(spec: Any, kind: str, path: Path) -> bool:
    if kind == "tiff":  # OpenCV writes straight alpha, and no tag to say what it is
        return not spec.get_int_attribute("tiff:UnassociatedAlpha") and _EXTRA_SAMPLES in _tiff_tags(path)
    return kind == "openexr" or _is_premultiplied_targa(spec)


def _is_premultiplied_targa(spec: Any) -> bool:
    return bool(spec.get_int_attribute("targa:alpha_type") == 4)


def _tiff_tags(path: Path) -> list[int]:
    """List the tags of the first image in a TIFF or BigTIFF file."""
    with path.open("rb") as file:
        start = file.read(16)
        order, is_big = "<" if start.startswith(b"II") else ">", 43 in start[2:4]
        offset, count, entry = (order + x for x in (("8xQ", "Q", "H18x") if is_big else ("4xI", "H", "H10x")))
        file.seek(*struct.unpack_from(offset, start))
        (length,) = struct.unpack(count, file.read(struct.calcsize(count)))
        return [tag for (tag,) in struct.iter_unpack(entry, file.read(length * struct.calcsize(entry)))]


def with_straight_alpha(pixels: NDArray[Any], spec: Any, kind: str, path: Path) -> NDArray[Any]:
    """Divide out an alpha that the file has multiplied in. Where it is 0, the colours stay as they are."""
    if _is_premultiplied(spec, kind, path):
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


def by_bmp_masks(pixels: NDArray[Any], path: Path) -> NDArray[Any]:
    """Take a 32-bit BMP's channels from where its masks put them. Without a mask for alpha, it has none.

    OpenImageIO follows the masks in only some versions of the header.
    """
    with path.open("rb") as file:
        start, size, height, bits, compression, *masks = struct.unpack("<10x2I4xi2xHI20x4I", file.read(70).ljust(70))
    if size < 40 or bits != 32:
        return pixels
    colors = masks[:3] if compression and all(masks[:3]) else _PLAIN_MASKS
    words = np.fromfile(path, "<u4", pixels.shape[0] * pixels.shape[1], offset=start).reshape(pixels.shape[:2])
    channels = [
        np.rint((words & mask) * (255 / mask)).astype(np.uint8)
        for mask in (*colors, masks[3] if size >= 56 else 0)
        if mask
    ]
    return np.dstack(channels)[:: -1 if height > 0 else 1]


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
