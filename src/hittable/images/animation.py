"""Saving frames as an animated GIF or WebP, or as numbered files."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import Kind, Limits
from hittable.fields.wording import brief
from hittable.images import tone
from hittable.images.atomic import check_replaceable, checked_path, write_or_rescue
from hittable.images.image import Image, for_display, save
from hittable.images.save_options import SUFFIXES, SaveOptions, check_writable

FPS = 25.0

_LONGEST_SIDES = {".gif": 65535, ".webp": 16383}
_RATES = {".gif": Limits(0.01, 50.0), ".webp": Limits(0.01, 90.0)}
"""Browsers slow a frame of 10 ms or less down to 100 ms."""

_NUMBER = re.compile(r"\{frame(?::0?(\d\d?)d?)?\}")
_MISSPELT_NUMBER = re.compile(r"\{frame[^{}]*\}", re.IGNORECASE)
_TRANSPARENT = 255
_HAS_ALPHA = 0x10


def save_animation(
    frames: Iterable[Image],
    path: str | os.PathLike[str],
    *,
    fps: float = FPS,
    layer: str | None = None,
    exposure: float = 0.0,
    tone_map: str = "srgb",
    scale: float | None = None,
    bits: int | None = None,
) -> None:
    """Write a .gif or .webp that loops; or, in a format of `Image.save`, a file for each frame.

    frames: images. From a generator, they are rendered once the arguments have been checked, and are not all kept.
    path: numbered files count from 0000, in place of `{frame}` or `{frame:06}`, or else before the extension.
    fps: frames a second.

    The other arguments are those of `Image.save`.

    A GIF has 255 colours a frame and up to 50 frames a second, and each pixel is clear or opaque. A WebP has full
    colour and alpha, and up to 90 frames a second.
    """
    options = SaveOptions(layer, exposure, tone_map, scale, bits)
    write_animation(frames, checked_path("save_animation", path), fps, options)


def write_animation(frames: Iterable[Image], path: Path, fps: float, options: SaveOptions) -> None:
    check_animation(path, fps, options)
    if is_one_file(path):
        contents = _encoded(checked_frames(frames), path, float(fps), options)
        write_or_rescue(path, lambda file: file.write_bytes(contents))
    else:
        for number, frame in enumerate(checked_frames(frames)):
            save(frame, numbered(path, number), options)


def is_one_file(path: Path) -> bool:
    return path.suffix.lower() in _RATES


def numbered(path: Path, number: int) -> Path:
    pattern = str(path) if _NUMBER.search(str(path)) else str(path.with_stem(path.stem + "-{frame}"))
    return Path(_NUMBER.sub(lambda found: str(number).zfill(int(found[1] or 4)), pattern))


def check_numbering(path: Path) -> None:
    if not path.name:
        raise FileError(f"{path}: cannot write: it is a folder")
    if misspelt := _MISSPELT_NUMBER.search(_NUMBER.sub("", path.name)):
        raise FileError(f"{path}: cannot write: a frame's number is {{frame}} or {{frame:06}}, not {misspelt[0]}")


def check_rate(fps: float, suffix: str) -> None:
    argument("save_animation", "fps", Kind.FLOAT, fps, _RATES.get(suffix, Limits(0.01)))


def check_animation(path: Path, fps: float, options: SaveOptions) -> None:
    """Raise what saving would, before any frame is rendered."""
    suffix = path.suffix.lower()
    if suffix not in (*_RATES, *SUFFIXES):
        raise FileError(f"{path}: cannot write: the name must end in one of {', '.join([*_RATES, *SUFFIXES])}")
    check_rate(fps, suffix)
    check_numbering(path)
    if is_one_file(path):
        if _NUMBER.search(str(path)):
            raise FileError(f"{path}: cannot write: a {suffix} file holds all the frames, so it takes no {{frame}}")
        options.check_format(suffix)
        check_replaceable(path)
    else:
        check_writable(numbered(path, 0), options)


def checked_frames(frames: Iterable[Image], owner: str = "save_animation", noun: str = "frame") -> Iterator[Image]:
    """Yield the images that a function was given, of which there must be some. It calls each a `noun`."""
    if not isinstance(frames, Iterable):
        raise InvalidValueError(f"{owner}: {noun}s must be an iterable of images, not {brief(frames)}")
    number = -1
    for number, frame in enumerate(frames):
        if not isinstance(frame, Image):
            hint = "; Image(array) makes one of linear RGB" if isinstance(frame, np.ndarray) else ""
            raise InvalidValueError(f"{owner}: {noun} {number} must be an Image, not {brief(frame)}{hint}")
        yield frame
    if number < 0:
        raise InvalidValueError(f"{owner}: there are no {noun}s")


def _encoded(frames: Iterable[Image], path: Path, fps: float, options: SaveOptions) -> bytes:
    import PIL.Image

    suffix, images = path.suffix.lower(), list[PIL.Image.Image]()
    for number, frame in enumerate(frames):
        view = for_display(frame, options)
        height, width, channels = view.shape
        if max(width, height) > _LONGEST_SIDES[suffix]:
            raise FileError(f"{path}: cannot write: a {suffix} file is at most {_LONGEST_SIDES[suffix]:,} on a side")
        if images and (width, height) != images[0].size:
            first = "{} x {}".format(*images[0].size)
            raise InvalidValueError(f"save_animation: frame {number} is {width} x {height}, but frame 0 is {first}")
        view = view.repeat(3, axis=2) if channels == 1 else view
        images.append(_with_palette(view) if suffix == ".gif" else PIL.Image.fromarray(tone.levels(view)))
    # Rounding each frame's start, and not its length, keeps the whole at the right speed.
    tick = 10 if suffix == ".gif" else 1
    durations = tick * np.diff(np.floor(np.arange(len(images) + 1) * (1000 / tick / fps) + 0.5)).astype(int)
    if suffix == ".gif" and any("transparency" in image.info for image in images):
        return _transparent_gif(images, durations.tolist())
    keywords: dict[str, Any] = (
        {"format": "GIF", "disposal": 1} if suffix == ".gif" else {"format": "WEBP", "quality": 90}
    )
    keywords["duration"] = durations.tolist() if len(images) > 1 else int(durations[0])
    contents = io.BytesIO()
    try:
        images[0].save(contents, save_all=True, append_images=images[1:], loop=0, **keywords)
    except (OverflowError, struct.error):  # equal frames are joined into one
        raise FileError(f"{path}: cannot write: the image stays the same for too long; raise fps") from None
    file = bytearray(contents.getbuffer())
    if file[12:16] == b"VP8X" and any(image.mode == "RGBA" for image in images):
        file[20] |= _HAS_ALPHA  # libwebp leaves it out when each frame crops to an opaque rectangle
    return bytes(file)


def _transparent_gif(images: list[Any], durations: list[int]) -> bytes:
    """Encode a GIF of whole frames, each cleared before the next. Pillow's `save` crops, and corrupts an empty one."""
    from PIL.GifImagePlugin import getdata, getheader

    parts = getheader(images[0], info={"loop": 0, "background": _TRANSPARENT})[0]
    for image, duration in zip(images, durations, strict=True):
        # Some readers clear to a colour unless the frame has a transparent one, used or not.
        parts += getdata(image, duration=duration, disposal=2, transparency=_TRANSPARENT, include_color_table=True)
    return b"".join([*parts, b";"])


def _with_palette(view: NDArray[Any]) -> Any:
    """Quantise a frame for a GIF, whose alpha is one bit. Mostly covered pixels are composited over white."""
    import PIL.Image

    colors = PIL.Image.fromarray(tone.levels(tone.over_white(view)))
    image = colors.quantize(palette=colors.quantize(_TRANSPARENT))  # only a palette that is given gets dithered to
    palette = (image.getpalette() or [])[: 3 * _TRANSPARENT]
    image.putpalette(palette + [255] * (3 * _TRANSPARENT + 3 - len(palette)))
    if view.shape[2] == 4:
        image.paste(_TRANSPARENT, mask=PIL.Image.fromarray(view[..., 3] < 0.5))
        image.info["transparency"] = _TRANSPARENT
    return image
