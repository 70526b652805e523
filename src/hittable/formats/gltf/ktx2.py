"""KTX2 images that are compressed with Basis Universal, as KHR_texture_basisu has them."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np

from hittable.errors import FileError
from hittable.extras import install_advice
from hittable.files import reading
from hittable.formats.import_log import ImportLog
from hittable.images.reading import size_problem
from hittable.textures.texels import Texels

_IDENTIFIER = b"\xabKTX 20\xbb\r\n\x1a\n"
_GREEN_IN_ALPHA = {163: (1, 4), 166: (0, 5)}
"""For ETC1S and UASTC, the sample of the data format descriptor and its channel that mean a red and green image."""


def ktx2_contents(source: Path | bytes) -> bytes | None:
    """Return an image's bytes if it is KTX2."""
    if isinstance(source, bytes):
        return source if source.startswith(_IDENTIFIER) else None
    with suppress(FileError), reading(source), source.open("rb") as file:  # reading it as any other image says why
        return _IDENTIFIER + file.read() if file.read(len(_IDENTIFIER)) == _IDENTIFIER else None
    return None


def read_ktx2(contents: bytes, place: str, log: ImportLog) -> Texels | None:
    """Decode the largest mip level. Returns None for a damaged image, which costs the model only that texture."""
    width, height = struct.unpack_from("<II", contents[:28].ljust(28, b"\0"), 20)
    if problem := size_problem(height, width):
        raise FileError(f"{place}: the image {problem}")
    try:
        import opengl_basisu
    except ImportError:  # it has no wheel for some platforms, where the extra leaves it out
        advice = install_advice("gltf", only="opengl-basisu")
        conversion = "convert the file with `npx @gltf-transform/cli ktxdecompress IN OUT.glb`"
        raise FileError(f"{place}: a KTX2 texture needs opengl-basisu; {conversion}, or {advice}") from None
    try:
        pixels = np.asarray(opengl_basisu.open(contents).transcode(opengl_basisu.Target.RGBA8).data, np.uint8)
    except opengl_basisu.BasisuError as error:
        log.add("textures that cannot be read are left out", f"{error} ({place})")
        return None
    if _has_green_in_alpha(contents):
        pixels = pixels[:, :, [0, 3, 2]] * np.array([1, 1, 0], np.uint8)
    return Texels.of(pixels)


def _has_green_in_alpha(contents: bytes) -> bool:
    start, size = struct.unpack_from("<II", contents, 48)
    descriptor = contents[start : start + size].ljust(60, b"\0")
    sample, channel = _GREEN_IN_ALPHA.get(descriptor[12], (0, -1))
    return descriptor[31 + 16 * sample] & 15 == channel
