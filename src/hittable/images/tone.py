"""Tone mapping: from linear radiance to display values."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import HittableError

TONE_MAPS = ("srgb", "aces")

# Named in full, so that a newer OpenImageIO, or the OCIO variable, does not change an image.
_ACES_CONFIG = "ocio://cg-config-v2.1.0_aces-v1.3_ocio-v2.3"
_BRIGHTEST = 65504.0


def srgb_curve(linear: NDArray[Any]) -> Any:
    """Apply the sRGB transfer function to values that are not negative."""
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def tone_mapped(rgb: NDArray[np.float32], tone_map: str = "srgb") -> NDArray[np.float32]:
    """Tone-map linear RGB to sRGB values from 0 to 1."""
    linear = np.clip(np.nan_to_num(rgb), 0, _BRIGHTEST)
    values: NDArray[np.float32] = np.clip(_aces(linear) if tone_map == "aces" else srgb_curve(linear), 0, 1)
    return values


def keep_aces_loaded() -> None:
    """Make ours the default colour configuration of a new process. OpenImageIO loads any other at each call."""
    os.environ["OCIO"] = _ACES_CONFIG


def _aces(linear: NDArray[np.float32]) -> NDArray[np.float32]:
    import OpenImageIO as oiio  # slow to import

    config: dict[str, Any] = {} if os.environ.get("OCIO") == _ACES_CONFIG else {"colorconfig": _ACES_CONFIG}
    result = oiio.ImageBufAlgo.ociodisplay(
        oiio.ImageBuf(np.ascontiguousarray(linear, np.float32)),
        "sRGB - Display",
        "ACES 1.0 - SDR Video",
        fromspace="Linear Rec.709 (sRGB)",
        **config,
    )
    if result.has_error:
        raise HittableError(f"this OpenImageIO cannot apply ACES: {result.geterror()}")
    return np.asarray(result.get_pixels(oiio.FLOAT), np.float32).reshape(linear.shape)


def shown(rgb: NDArray[np.float32], alpha: NDArray[np.float32] | None, tone_map: str) -> NDArray[np.float32]:
    """Tone-map to sRGB. With an `alpha`, `rgb` is premultiplied, and the result is RGBA with straight alpha."""
    if alpha is None:
        return tone_mapped(rgb, tone_map)
    coverage = np.clip(np.nan_to_num(alpha), 0, 1)[..., None]
    with np.errstate(over="ignore"):
        straight = np.divide(rgb, coverage, out=np.zeros_like(rgb), where=coverage > 0)
    return np.concatenate([tone_mapped(straight, tone_map), coverage], axis=2)


def over_white(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Composite the result of `shown` over white."""
    return 1 - (1 - values[..., :3]) * values[..., 3:] if values.shape[2] == 4 else values


def levels(values: NDArray[Any], bits: int = 8) -> NDArray[Any]:
    """Quantise values from 0 to 1 to unsigned integers."""
    return np.rint((2**bits - 1) * values).astype(f"uint{bits}")  # type: ignore[no-any-return]
