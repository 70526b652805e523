"""Fitting the secondary sources that paths are guided to, as a Gaussian mixture over a pilot's brightest vertices."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.memory import allocated
from hittable.integrators.tuning.pilot import PilotVertices
from hittable.kernel import Vec3
from hittable.wavefront.guiding import MOST_SOURCES, SOURCE, Guide, odds_of

Floats = NDArray[np.float64]
_FEWEST_BRIGHT, _MOST_POINTS, _MOST_STARTS = 32, 1024, 512
_LAST_STEPS = 4

_ODDS = 8.0
"""A source's odds, over the chance that the BSDF finds it times the RMS of what that brings."""

_LEAST_RMS, _LEAST_SHARE = 1.5, 0.3
"""Guiding pays if this share of the variance comes from sources whose RMS is so many times a pixel's own radiance."""


class _Mixture(NamedTuple):
    """Round Gaussians. `shares` has a row for each point that they were fitted to, and adds up to 1."""

    centers: Floats
    variances: Floats
    shares: Floats


def fit_guide(vertices: PilotVertices) -> Guide | None:
    """Return the sources that most of a pilot's variance comes from, or None if guiding would not pay."""
    reached = np.flatnonzero(vertices.previous >= 0)
    bright = reached[vertices.direct[reached] > 1.0]
    if len(bright) < _FEWEST_BRIGHT:
        return None
    # No one firefly may take all the points.
    squares = np.square(np.minimum(vertices.direct[bright], np.sort(vertices.direct[bright])[-4]))
    levels = (np.arange(_MOST_POINTS) + 0.5) * (squares.sum() / _MOST_POINTS)
    ends, counts = np.unique(bright[np.searchsorted(np.cumsum(squares), levels)], return_counts=True)
    points = vertices.point[ends].astype(np.float64)
    sources, shares = _sources_at(points, vertices.point[vertices.previous[ends]] - points, counts / _MOST_POINTS)
    starts = vertices.previous[reached[:: max(len(reached) // _MOST_STARTS, 1)]]
    found = _mean_odds(sources, vertices.point[starts], vertices.normal[starts]) * len(reached)
    rms = np.sqrt(shares * squares.sum() / np.maximum(found, 1.0))
    sources["brightness"] = _ODDS * rms
    is_sound = (sources["radius_squared"] > 1e-30) & (sources["radius_squared"] < 1e30)
    removable = shares[is_sound & (rms > _LEAST_RMS)].sum() * squares.sum()
    if removable < _LEAST_SHARE * vertices.total.var() * len(vertices.total):
        return None
    return Guide(allocated(sources[is_sound], SOURCE), int(is_sound.sum()))


def _sources_at(points: Floats, backward: Floats, weights: Floats) -> tuple[NDArray[Any], Floats]:
    """Return sources of unit brightness, and their shares, for points that were seen from `backward` of them."""
    lengths = np.square(backward).sum(axis=1) + 1e-60
    directions = backward / np.sqrt(lengths)[:, None]
    centers, variances, shares = _fitted(points, directions, weights, 1e-4 * lengths)
    # What bounces about within a source says nothing of where it shines.
    from_afar = shares * np.minimum(lengths[:, None] / (9 * variances), 1.0) + 1e-12
    mean = _means(from_afar, directions)
    focus = np.maximum(np.linalg.norm(mean, axis=1), 1e-3)
    sources = np.zeros(len(centers), SOURCE)
    sources["center"], sources["radius_squared"] = centers, np.minimum(variances, 1e30)
    sources["axis"], sources["beam"], sources["brightness"] = mean / focus[:, None], (1.02 - focus) / focus, 1.0
    return sources, from_afar.sum(axis=0)


def _mean_odds(sources: NDArray[Any], points: NDArray[Any], normals: NDArray[Any]) -> Any:
    offsets = sources["center"].astype(np.float64) - points[:, None]
    squares = np.square(offsets).sum(axis=2) + sources["radius_squared"] + 1e-60
    toward = offsets / np.sqrt(squares)[..., None]
    each = SimpleNamespace(axis=Vec3(*sources["axis"].T), beam=sources["beam"], brightness=sources["brightness"])
    cosines = (toward * normals[:, None]).sum(axis=2)
    return odds_of(each, Vec3(*np.moveaxis(toward, 2, 0)), sources["radius_squared"] / squares, cosines).mean(axis=0)


def _means(shares: Floats, values: Floats) -> Any:
    return np.einsum("nk,nc->kc", shares, values) / shares.sum(axis=0)[:, None]


def _fitted(points: Floats, directions: Floats, weights: Floats, least_variances: Floats) -> _Mixture:
    """Fit by expectation maximisation, in place and direction. Each of the first steps halves the worst Gaussian."""
    shares = weights[:, None]
    for step in range(MOST_SOURCES - 1 + _LAST_STEPS):
        shares = shares[:, shares.sum(axis=0) > 1e-3]
        masses, centers = shares.sum(axis=0), _means(shares, points)
        offsets, turns = points[:, None] - centers, directions[:, None] - _means(shares, directions)
        squares, angles = (np.einsum("nkc,nkc->nk", x, x) for x in (offsets, turns))
        variances = (shares * (squares + least_variances[:, None])).sum(axis=0) / masses
        spreads = (shares * angles).sum(axis=0) / masses + 0.05
        likelihoods = np.log(masses / spreads) - 1.5 * (np.log(variances) + squares / variances) - angles / spreads
        shares = np.exp(likelihoods - likelihoods.max(axis=1, keepdims=True))
        shares *= (weights / shares.sum(axis=1))[:, None]
        if step < MOST_SOURCES - 1:
            k = np.argmax(masses * variances**0.25)
            longest = np.linalg.eigh(np.einsum("n,nc,nd->cd", shares[:, k], offsets[:, k], offsets[:, k]))[1][:, -1]
            half = shares[:, k] * ((offsets[:, k] * longest).sum(axis=1) > 0)
            shares[:, k] -= half
            shares = np.column_stack([shares, half])
    return _Mixture(centers, variances, shares)
