"""Writing linear RGB in the format that a file's extension names."""

import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.images.atomic import check_replaceable, replacing

Pixels = NDArray[np.float32]

_LARGEST_RGBE = 1e38  # the shared exponent stops at 2**127


def write_image(path: str | os.PathLike[str], rgb: Pixels) -> None:
    """Write (height, width, 3) linear values, leaving an earlier file whole if that fails."""
    write = _writer_for(Path(path))
    with replacing(Path(path)) as draft:
        write(draft, rgb)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise FileError if no picture can be saved at `path`, so that a render need not be lost to find out."""
    _writer_for(Path(path))
    check_replaceable(Path(path))


def to_srgb8(rgb: Pixels) -> NDArray[np.uint8]:
    """Clip to [0, 1], apply the sRGB curve and round to the nearest of 256 levels."""
    linear = np.clip(np.nan_to_num(rgb), 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    levels: NDArray[np.uint8] = np.rint(255 * encoded).astype(np.uint8)
    return levels


def _write_srgb8(path: Path, rgb: Pixels, kind: str, **options: int) -> None:
    import PIL.Image

    encoded = io.BytesIO()  # given a real file, Pillow misses the short write of a disk that fills up
    PIL.Image.fromarray(to_srgb8(rgb)).save(encoded, kind, **options)
    path.write_bytes(encoded.getbuffer())


def _write_rgbe(path: Path, rgb: Pixels) -> None:
    _write_floats(path, np.clip(np.nan_to_num(rgb), 0, _LARGEST_RGBE))


def _write_floats(path: Path, rgb: Pixels) -> None:
    import OpenImageIO as oiio  # slow to import, and most renders end in a PNG

    height, width, channels = rgb.shape
    output = oiio.ImageOutput.create(path.suffix[1:])
    if output is None:
        raise OSError(oiio.geterror())
    try:
        spec = oiio.ImageSpec(width, height, channels, "float")
        written = output.open(str(path), spec) and output.write_image(np.ascontiguousarray(rgb))
    finally:
        closed = output.close()
    if not (written and closed):
        raise OSError(output.geterror())
    # Closing does not report a disk that fills up at the last flush.
    check = oiio.ImageBuf(str(path))
    if not check.read(force=True):
        raise OSError(f"the file came out incomplete: {check.geterror()}")


_write_jpeg = partial(
    _write_srgb8, kind="JPEG", quality=95, subsampling=0
)  # full-size chroma keeps coloured edges sharp
_WRITERS: dict[str, Callable[[Path, Pixels], None]] = {
    ".png": partial(_write_srgb8, kind="PNG"),
    ".jpg": _write_jpeg,
    ".jpeg": _write_jpeg,
    ".exr": _write_floats,
    ".hdr": _write_rgbe,
    ".ppm": partial(_write_srgb8, kind="PPM"),
}


def _writer_for(path: Path) -> Callable[[Path, Pixels], None]:
    if path.suffix.lower() not in _WRITERS:
        raise FileError(f"{path}: cannot write: the name must end in one of {', '.join(_WRITERS)}")
    return _WRITERS[path.suffix.lower()]
