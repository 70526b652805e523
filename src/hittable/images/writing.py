"""Encoding finished pixels in each file format."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PILLOW: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG"},
    ".ppm": {"format": "PPM"},
    # Full-size chroma keeps coloured edges sharp.
    **{suffix: {"format": "JPEG", "quality": 95, "subsampling": 0} for suffix in (".jpg", ".jpeg")},
}
# Journals ask for LZW and 300 dots an inch. A fixed date keeps the file the same from run to run.
_TIFF = {"compression": "lzw", "oiio:UnassociatedAlpha": 1, "XResolution": 300.0, "YResolution": 300.0}
_TIFF |= {"ResolutionUnit": "in", "DateTime": "0000:00:00 00:00:00"}
_MAX_JPEG_SIDE = 65_500  # libjpeg's limit, past which Pillow reports a broken data stream
MAX_RGBE = 1e38  # the shared exponent stops at 2**127


def encoded(levels: NDArray[Any], suffix: str) -> bytes:
    """Return the file's bytes for (height, width, channels) of 8 bits, or for one channel of 16."""
    import PIL.Image

    if _PILLOW[suffix]["format"] == "JPEG" and max(levels.shape[:2]) > _MAX_JPEG_SIDE:
        raise OSError(f"a JPEG file has at most {_MAX_JPEG_SIDE:,} pixels a side")
    if levels.shape[2] == 1:
        levels = levels.repeat(3, axis=2) if suffix == ".ppm" else levels[..., 0]
    contents = io.BytesIO()  # given a real file, Pillow misses the short write of a disk that fills up
    PIL.Image.fromarray(levels).save(contents, **_PILLOW[suffix])
    return contents.getvalue()


def write_levels(path: Path, levels: NDArray[Any]) -> None:
    """Write uint8 or uint16 pixels, whose alpha, if any, is not premultiplied."""
    if path.suffix in (".tif", ".tiff"):
        names = ["Y"] if levels.shape[2] == 1 else list("RGBA"[: levels.shape[2]])
        _write(path, levels, levels.dtype.name, names, _TIFF)
    elif levels.dtype == np.uint8 or levels.shape[2] == 1:
        path.write_bytes(encoded(levels, path.suffix))
    else:
        _write(path, levels, "uint16", list("RGBA"[: levels.shape[2]]), {"oiio:UnassociatedAlpha": 1})


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def write_rgbe(path: Path, rgb: NDArray[np.float32]) -> None:
    _write(path, rgb, "float", list("RGB"), {})


def write_exr(path: Path, channels: Mapping[str, NDArray[Any]], attributes: Mapping[str, Any]) -> None:
    _write(path, np.stack(list(channels.values()), axis=2, dtype=np.float32), "float", list(channels), attributes)


def _write(path: Path, pixels: NDArray[Any], kind: str, names: list[str], attributes: Mapping[str, Any]) -> None:
    import OpenImageIO as oiio  # slow to import, and most renders end in a PNG

    output = oiio.ImageOutput.create(path.suffix[1:])
    if output is None:
        raise OSError(oiio.geterror())
    try:
        spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], len(names), kind)
        spec.channelnames, spec.alpha_channel = tuple(names), names.index("A") if "A" in names else -1
        for name, value in attributes.items():
            spec.attribute(name, value)
        written = output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels))
    finally:
        closed = output.close()
    if not (written and closed):
        raise OSError(output.geterror())
    # Closing does not report a disk that fills up at the last flush.
    check = oiio.ImageBuf(str(path))
    if not check.read(force=True):
        raise OSError(f"the file came out incomplete: {check.geterror()}")
