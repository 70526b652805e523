"""Points, drawn as spheres that are just large enough to look like a surface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.mesh_parts import linear_colors
from hittable.geometry.shapes.sphere import Sphere

_PROBES = 64
_MAX_COMPARED = 100_000
_NEIGHBOUR = 4
_OVERLAP = 0.6  # of the distance to that neighbour
_LARGEST = 0.02  # of the cloud's diagonal, so that a few points still look like points
_INTENSITY_RANGE = (2, 98)  # percentiles, since a few reflectors are far brighter than the rest
_DARKEST, _LIGHTEST = 0.25, 0.95  # in sRGB


def point_cloud(points: NDArray[Any], colors: NDArray[Any] | None, radii: NDArray[Any] | None = None) -> Sphere:
    return Sphere(center=points, radius=_radius(points) if radii is None else radii, color=colors)


def intensity_greys(intensity: NDArray[Any]) -> NDArray[np.float32] | None:
    """Spread a scanner's intensities, which have no fixed scale, over (N, 1) greys. Returns None if all are equal."""
    known = intensity[np.isfinite(intensity)].astype(np.float64)
    if not len(known) or known.min() == known.max():
        return None
    low, high = np.percentile(known, _INTENSITY_RANGE)
    ends = (low, high) if low < high else (known.min(), known.max())
    return linear_colors(np.interp(intensity, ends, (_DARKEST, _LIGHTEST))[:, None], 1)


def _radius(points: NDArray[Any]) -> float:
    rng = np.random.default_rng(0)
    compared = points if len(points) <= _MAX_COMPARED else points[rng.choice(len(points), _MAX_COMPARED, False)]
    thinning = np.sqrt(len(compared) / len(points))  # scans lie on surfaces
    compared = _without_repeats(compared)  # such as a depth camera's invalid pixels, which are all at zero
    columns = np.ascontiguousarray(compared.T, np.float64)
    diagonal = float(np.linalg.norm(np.ptp(columns, axis=1)))
    if not diagonal > 0:
        return 1.0
    gaps = []
    for probe in rng.choice(len(compared), min(len(compared), _PROBES), replace=False):
        squares = np.square(columns - columns[:, probe, None]).sum(axis=0)
        others = squares[squares > 0]
        rank = min(_NEIGHBOUR, len(others)) - 1
        gaps.append(np.sqrt(np.partition(others, rank)[rank]) if len(others) else diagonal)
    return float(min(_OVERLAP * np.median(gaps) * thinning, _LARGEST * diagonal))


def _without_repeats(points: NDArray[Any]) -> NDArray[Any]:
    rows = np.ascontiguousarray(points + 0.0, np.float64).view("V24").ravel()
    return points[np.sort(np.unique(rows, return_index=True)[1])]
