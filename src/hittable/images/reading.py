"""Reading an image's pixels, with no colour conversion."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.images import conventions

MOST_PIXELS = 16384 * 16384
LONGEST_SIDE = 65535

_SMALL = 4096 * 4096
_MAX_COMPRESSION = 16384  # pixels to a byte: twice what a blank 1-bit PNG reaches
_FORMATS = {"png", "jpeg", "webp", "tiff", "openexr", "hdr", "bmp", "targa", "gif", "pnm", "dds", "psd"}
_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"RIFF": ".webp", b"v/1\x01": ".exr", b"#?": ".hdr"}


class TooLargeError(FileError):
    """An image exceeds the size limits. Unlike a damaged image, no reader may skip it with a warning."""


def read_image(source: Path | bytes) -> NDArray[Any]:
    """Read an image as (height, width, channels), top row first, of uint8, uint16 or float32.

    The channels are grey, grey and alpha, RGB or RGBA. Alpha is not premultiplied.
    """
    if isinstance(source, Path):
        with reading(source):
            source.open("rb").close()  # the library's own message would not say why it cannot
            return _decode(source, str(source))
    # OpenImageIO's Python module reads only files.
    suffix = next((suffix for start, suffix in _SIGNATURES.items() if source.startswith(start)), "")
    with reading(Path(tempfile.gettempdir()) / "image"), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "image" + suffix)
        path.write_bytes(source)
        return _decode(path, f"an image of {len(source):,} bytes")


def size_problem(height: int, width: int) -> str:
    """Say why an image is too large, or return "" if it is not."""
    if height * width <= MOST_PIXELS and max(height, width) <= LONGEST_SIDE:
        return ""
    return f"is {width} x {height}; the limits are {MOST_PIXELS:,} pixels and {LONGEST_SIDE:,} on a side"


def _decode(path: Path, title: str) -> NDArray[Any]:
    import OpenImageIO as oiio  # slow to import, and many scenes have no images

    def refuse(cause: str, kind: type[FileError] = FileError) -> FileError:
        cause = cause.replace(str(path), path.name).strip().partition("\n")[0]
        return kind(f"{title}: cannot read as an image: {cause or 'it is damaged'}")

    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = None
    try:
        file = oiio.ImageInput.open(str(path), config)
        if file is None:
            cause = oiio.geterror()  # the library has limits of its own, which it applies first
            raise refuse(cause, TooLargeError if "header claims" in cause or "MB limit" in cause else FileError)
        spec, format_name = file.spec(), file.format_name()
        if format_name not in _FORMATS or spec.deep or spec.depth > 1:
            raise refuse(f"this kind of {format_name} file is not supported")
        if "LAB" in spec.get_string_attribute("tiff:ColorSpace"):
            raise refuse("its colours are Lab; save it as RGB")
        whole = (spec.full_height, spec.full_width) if format_name == "openexr" else (0, 0)
        if problem := size_problem(spec.height, spec.width) or size_problem(*whole):
            raise refuse(f"it {problem}", TooLargeError)
        if spec.height * spec.width > max(_SMALL, _MAX_COMPRESSION * path.stat().st_size):
            promise = f"its header promises {spec.width} x {spec.height} pixels, more than the file can hold"
            raise refuse(promise, TooLargeError)
        kind = str(spec.format) if str(spec.format) in ("uint8", "uint16") else "float"
        colors, alpha = conventions.channels_of(spec, format_name)
        wanted = colors if alpha is None else [*colors, alpha]
        pixels = file.read_image(0, 0, min(wanted), max(wanted) + 1, kind)
        if pixels is None or file.has_error:
            raise refuse(file.geterror())
    except (UnicodeError, RuntimeError):  # a message that quotes the damaged bytes is not text
        raise refuse("") from None
    finally:
        if file is not None:
            file.close()
    pixels = np.asarray(pixels).reshape(spec.height, spec.width, -1)
    pixels = pixels if wanted == list(range(len(wanted))) else pixels[..., np.subtract(wanted, min(wanted))]
    pixels = pixels if alpha is None else conventions.with_straight_alpha(pixels, spec, format_name, path)
    if len(colors) == 2:
        pixels = np.insert(pixels, 2, 0, axis=2)
    if format_name == "bmp":
        return conventions.by_bmp_masks(pixels, path)
    if format_name == "openexr":
        return conventions.in_display_window(pixels, spec)
    return conventions.as_radiance(pixels, path) if format_name == "hdr" else pixels
