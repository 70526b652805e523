"""The render passes (AOVs): what each holds, and how it is displayed."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import HittableWarning
from hittable.images.tone import tone_mapped

CHANNELS = {
    "depth": "Z",
    "distance": "Z",
    "position": "XYZ",
    "normal": "XYZ",
    "albedo": "RGB",
    "uv": "UV",
    "object_id": "I",
    "primitive": "I",
    "flow": "XY",
    "local_position": "XYZ",
    "material_id": "I",
    "part_id": "I",
}
"""Every pass, with the names of its channels in an EXR file."""

LENGTHS = ("depth", "distance")
POSITIONS = ("position", "local_position")
LABELS = ("object_id", "primitive", "material_id", "part_id")

_NEAR = 16
"""Positions within this many times their spread of zero would gain little from another origin."""

_TOLERANCE = 1e-4
"""The rounding of positions that is not worth an origin: in units, or as a share of their spread if that is less."""

_LEAST_FLOW = 0.01
_FARTHEST_GREY = 0.15
_ID_STEPS = np.array([0.8191725134, 0.6710436067, 0.5497004779])  # Roberts's sequence: neighbours differ the most


def viewable(name: str, values: NDArray[Any]) -> Any:
    """Map a pass to display colours: (height, width, 1 or 3), from 0 to 1, and black on a miss."""
    values = np.atleast_3d(values)
    if name in LENGTHS:
        # Like disparity, this leaves shades for near things when a ground runs to the horizon.
        with np.errstate(divide="ignore"):
            nearness = _normalized(np.where(np.isfinite(values), 1 / np.abs(values), np.nan))
        return np.nan_to_num(_FARTHEST_GREY + (1 - _FARTHEST_GREY) * nearness)
    if name == "flow":
        return _flow_colors(values)
    if name in POSITIONS:
        return np.nan_to_num(_normalized(values, leaving_out=5))
    if name == "normal":
        return np.clip(0.5 + 0.5 * values, 0, 1) * values.any(axis=2, keepdims=True)
    if name == "albedo":
        return tone_mapped(values)
    if name == "uv":
        return np.dstack([np.nan_to_num(np.where(values == 1, 1, values % 1)), np.zeros(values.shape[:2])])
    if name == "alpha":
        return np.clip(np.nan_to_num(values), 0, 1)
    return (0.2 + 0.8 * ((values + 1) * _ID_STEPS % 1)) * (values >= 0)


def _flow_colors(flow: NDArray[Any]) -> Any:
    """Show direction as hue, from red for rightward through yellow for downward, and speed as saturation."""
    across, down, is_known = flow[..., :1], flow[..., 1:], np.isfinite(flow).all(axis=2, keepdims=True)
    speed = np.where(is_known, np.hypot(across, down), 0)
    moving = speed[speed > _LEAST_FLOW]
    saturation = np.minimum(speed / (np.percentile(moving, 99) if len(moving) else 1.0), 1)
    sixths = (np.nan_to_num(np.arctan2(down, across)) * (3 / np.pi) + (0, 4, 2)) % 6
    return (1 - saturation * np.clip(2 - np.abs(sixths - 3), 0, 1)) * is_known


def _normalized(values: NDArray[Any], leaving_out: float = 0) -> Any:
    """Rescale each channel's finite values to run from 0 to 1, clipping `leaving_out` percent at each end."""
    finite = values[np.isfinite(values).all(axis=2)]
    if not len(finite):
        return values * np.nan
    low, high = np.percentile(finite, [leaving_out, 100 - leaving_out], axis=0)
    # A flat wall's rounding errors are not worth showing.
    span = np.maximum(high - low, max(1e-3 * (high - low).max(), 1e-30) if values.shape[2] > 1 else 1e-3 * high)
    return np.clip(1 - (high - values) / span, 0, 1)


def position_origin(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a round point among the positions, to store them relative to; or zero, if float32 holds them well."""
    points = positions[np.isfinite(positions).all(axis=2)]
    if not len(points):
        return np.zeros(3)
    center = np.median(points, axis=0)  # unlike the mean, it is not drawn off by a ground that runs to the horizon
    spread, distance = np.median(np.abs(points - center).max(axis=1)) or 1.0, np.abs(center).max()
    if distance <= _NEAR * spread or distance * 2.0**-24 <= _TOLERANCE * min(spread, 1.0):
        return np.zeros(3)
    grid = np.exp2(np.ceil(np.log2(spread)))
    return np.asarray(np.round(center / grid) * grid + 0.0)


def scaled(name: str, values: NDArray[Any], scale: float, bits: int) -> NDArray[Any]:
    """Quantise lengths as a depth sensor does, or add 1 to ids. A miss and what is out of range become 0."""
    most = 2**bits - 1
    if name in LABELS:
        whole, held = np.where(values < 0, np.nan, values + 1.0), f"hold {name} from 0 to {most - 1:,}"
    else:
        whole = np.rint(values.astype(np.float64) * scale)
        held = f"at scale {scale:g} hold a {name} from {1 / scale:g} to {most / scale:g}"
    fits = (whole >= 1) & (whole <= most)
    if lost := np.count_nonzero(np.isfinite(whole) & ~fits):
        message = f"{bits} bits {held}; {lost:,} pixels are outside that, and are saved as 0"
        warnings.warn(message, HittableWarning, stacklevel=5)
    return np.atleast_3d(np.where(fits, whole, 0).astype(f"uint{bits}"))
