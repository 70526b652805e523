"""Fitting the secondary sources that paths are guided to: a Gaussian mixture over the ends of the brightest rays."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.memory import allocated
from hittable.integrators.tuning.pilot import Pilot, PilotRays
from hittable.kernel import Vec3
from hittable.wavefront.guiding import MOST_SOURCES, SOURCE, Guide, odds_of

Floats = NDArray[np.float64]
_FEWEST_BRIGHT, _MOST_POINTS, _MOST_STARTS = 8, 1024, 512
_LAST_STEPS = 4

_FREEDOM = 0.98
"""How freely an end slides along a ray that has none. It is below 1, since parallel rays never cross."""

_FIREFLY, _NOISY = 4.0, 0.5
"""A sample so many times brighter than its pixel is a firefly. Guiding is tried if they add this relative variance."""

_ODDS = 8.0
"""A source's odds, over the chance that the BSDF finds it times the RMS of what that brings."""

_LEAST_RMS, _LEAST_SHARE = 1.5, 0.3
"""Guiding pays if this share of the variance comes from sources whose RMS is so many times a pixel's own radiance."""


class _Mixture(NamedTuple):
    """Round Gaussians about the ends of some rays. `shares` has a row for each ray, and adds up to 1."""

    centers: Floats
    variances: Floats
    shares: Floats
    lengths: Floats


def has_fireflies(pilot: Pilot) -> bool:
    """Return whether the light that scattered rays find is noisy enough for guiding to be worth a try."""
    radiance = pilot.rays.radiance
    return bool(np.square(radiance[radiance > _FIREFLY]).sum() > _NOISY * len(pilot.total))


def fit_guide(pilot: Pilot) -> Guide | None:
    """Return the sources that most of a pilot's variance comes from, or None if guiding would not pay."""
    rays = pilot.rays
    bright, known = np.flatnonzero(rays.radiance > 1.0), rays.length[rays.length > 0]
    if len(bright) < _FEWEST_BRIGHT or not len(known):
        return None
    most = np.sort(rays.radiance[bright])[-4]  # or one firefly might decide everything
    squares = np.square(np.minimum(rays.radiance[bright], most))
    levels = (np.arange(_MOST_POINTS) + 0.5) * (squares.sum() / _MOST_POINTS)
    chosen, counts = np.unique(bright[np.searchsorted(np.cumsum(squares), levels)], return_counts=True)
    some = PilotRays(*(column[chosen].astype(np.float64) for column in rays))
    sources, shares = _sources_of(_fitted(some, counts / _MOST_POINTS, float(np.median(known))), some.direction)
    step = max(len(rays.origin) // _MOST_STARTS, 1)
    found = _mean_odds(sources, rays.origin[::step], rays.normal[::step]) * len(rays.origin)
    rms = np.sqrt(shares * squares.sum() / np.maximum(found, 1.0))
    sources["brightness"] = _ODDS * rms
    is_sound = (sources["radius_squared"] > 1e-30) & (sources["radius_squared"] < 1e30)
    removable = shares[is_sound & (rms > _LEAST_RMS)].sum() * squares.sum()
    if removable < _LEAST_SHARE * np.minimum(pilot.total, most).var() * len(pilot.total):
        return None
    return Guide(allocated(sources[is_sound], SOURCE), int(is_sound.sum()))


def _sources_of(mixture: _Mixture, directions: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """Return sources of unit brightness, and their shares of the rays that came to them in these directions."""
    centers, variances, shares, lengths = mixture
    # What bounces about within a source says nothing of where it shines.
    from_afar = shares * np.minimum(np.square(lengths)[:, None] / (9 * variances), 1.0) + 1e-12
    mean = -_means(from_afar, directions)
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


def _focused(rays: PilotRays, shares: Floats, lengths: Floats) -> Floats:
    """Return the rays' lengths. One that has no end is given one nearest to where the rays of its Gaussian cross."""
    is_open, directions = np.isnan(rays.length), rays.direction
    ends = rays.origin + lengths[:, None] * directions
    across = np.identity(3) - _FREEDOM * np.einsum("n,nc,nd->ncd", is_open, directions, directions)
    pulls = (
        np.einsum("nk,ncd->kcd", shares, across),
        np.einsum("nk,nc->kc", shares, np.einsum("ncd,nd->nc", across, ends)),
    )
    crossings = np.linalg.solve(pulls[0], pulls[1][..., None])[shares.argmax(axis=1), :, 0]
    return np.where(is_open, np.maximum(((crossings - rays.origin) * directions).sum(axis=1), 0.5 * lengths), lengths)


def _fitted(rays: PilotRays, weights: Floats, usual_length: float) -> _Mixture:
    """Fit by expectation maximisation, in place and direction. Each of the first steps halves the worst Gaussian."""
    shares, directions, lengths = weights[:, None], rays.direction, np.nan_to_num(rays.length, nan=usual_length)
    for step in range(MOST_SOURCES - 1 + _LAST_STEPS):
        shares = shares[:, shares.sum(axis=0) > 1e-3]
        lengths = _focused(rays, shares, lengths)
        points, least_variances = rays.origin + lengths[:, None] * directions, 1e-4 * np.square(lengths) + 1e-60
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
    return _Mixture(centers, variances, shares, lengths)
