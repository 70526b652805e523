"""The albedos of rough layers, tabulated by quadrature when first needed. Each axis runs evenly from 0 to 1."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.structures import staged
from hittable.fields.table import Table
from hittable.materials.microfacet import MIN_ALPHA

Array = NDArray[Any]

HIGHEST_COAT_IOR = 4.0
MIN_SHEEN_ROUGHNESS = 0.15
HIGHEST_CONTRAST = (HIGHEST_COAT_IOR - 1.0) / (HIGHEST_COAT_IOR + 1.0)
TERMS = 5
FULL = 32767


def slant(cosine: Any) -> Any:
    """Maps a cosine to 0 head-on and 1 at grazing. Fresnel's curves are close to polynomials in it."""
    return (1.0 - cosine) / (1.0 + 2.0 * cosine)


def tabulated(build: Callable[..., Array]) -> Callable[..., Table]:
    return staged(functools.cache(lambda *arguments: Table(build(*arguments))))


def gauss(count: int) -> tuple[Array, Array]:
    """Nodes and weights for an integral from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _visible_normals(distribution: str, alpha: Array, cosine: Array, tilts: int, turns: int) -> list[Array]:
    """Returns each microfacet's cosines with the view and normal, and its visible share, by (alpha, cosine, node)."""
    t, weight = (np.repeat(values, turns) for values in gauss(tilts))
    around = np.tile(np.cos((np.arange(turns) + 0.5) * (np.pi / turns)), tilts)
    if distribution == "ggx":
        slope, weight = np.tan(t * (np.pi / 2)), weight * np.sin(t * np.pi)
    else:
        slope, weight = 3.5 * t, weight * t * np.exp(-((3.5 * t) ** 2))
    slope, cosine = alpha[:, None, None] * slope, cosine[:, None]
    upright = 1 / np.sqrt(1 + slope**2)
    shown = np.maximum(cosine + np.sqrt(1 - cosine**2) * slope * around, 0)
    share = weight * shown / (weight * shown).sum(axis=-1, keepdims=True)
    return [values.astype(np.float32) for values in (shown * upright, upright, share)]


def _smith_lambda(distribution: str, alpha: Array, cosine: Array) -> Array:
    """Smith's Lambda; for Beckmann, by the rational fit of Walter and others. It is vast below the horizon."""
    cosine = np.clip(cosine, 1e-7, 1 - 1e-7)
    a = cosine / (alpha[:, None, None].astype(np.float32) * np.sqrt(1 - cosine**2))
    if distribution == "ggx":
        return np.asarray((np.sqrt(1 + 1 / (a * a)) - 1) / 2)
    return np.where(a < 1.6, (1 - 1.259 * a + 0.396 * a * a) / (3.535 * a + 2.181 * a * a), 0)


def _fresnel(cosine: Array, eta: float) -> tuple[Array, Array]:
    """The reflectance, and eta x the refracted cosine."""
    cosine = np.maximum(cosine, 1e-7)
    beyond = np.sqrt(np.maximum(eta * eta - 1 + cosine * cosine, 0))
    scaled = eta * eta * cosine
    return (((cosine - beyond) / (cosine + beyond)) ** 2 + ((scaled - beyond) / (scaled + beyond)) ** 2) / 2, beyond


@tabulated
def coat_table(distribution: str) -> Array:
    """Tabulates a `Coat`'s numbers by (the root of the contrast in index, roughness)."""
    alpha = np.maximum(np.linspace(0, 1, 17) ** 2, MIN_ALPHA)
    cosine, weight = gauss(12)
    facing, upright, share = _visible_normals(distribution, alpha, cosine, 14, 8)
    view = cosine[:, None].astype(np.float32)
    fit = np.linalg.pinv(np.vander(slant(cosine), TERMS) * np.sqrt(weight)[:, None]) * np.sqrt(weight)

    # From beneath, reflection leaps to 1 at the critical angle. A fine histogram of the microfacets' angles, which
    # serves every index, resolves that.
    many, many_weights = gauss(48)
    angles, tilt, seen = _visible_normals(distribution, alpha, many, 14, 8)
    seen = seen / (1 + _smith_lambda(distribution, alpha, 2 * angles * tilt - many[:, None]))
    seen *= (2 * many * many_weights)[:, None]
    below = np.array([np.histogram(a, 1024, (0, 1), weights=s)[0] for a, s in zip(angles, seen, strict=True)])
    middles = (np.arange(1024) + 0.5) / 1024

    rows = []
    for contrast in np.linspace(0, 1, 25) ** 2 * HIGHEST_CONTRAST:
        eta = float((1 + contrast) / (1 - contrast))
        reflected, beyond = _fresnel(facing, eta)
        refracted = (view - (facing - beyond) * upright) / eta
        transmittance = (share * (1 - reflected) / (1 + _smith_lambda(distribution, alpha, refracted))).sum(axis=-1)
        smooth_escape = 1 - 2 * (_fresnel(many, eta)[0] * many) @ many_weights
        from_below = _fresnel(middles, 1 / eta)[0]
        # The leap also spoils the quadrature for nearly smooth coats, by an error that the smoothest one reveals.
        error = below[0] @ from_below - (1 - smooth_escape / eta**2)
        returned = below @ from_below - error * np.exp(-alpha / 0.02)
        # Mitsuba averages over 64 cosines that include both ends, so it weighs the head-on value a little more.
        head_on = _head_on_return(distribution, alpha, eta)
        rough_escape = eta**2 * (1 - (63 * returned + head_on) / 64)
        rows.append(np.column_stack([transmittance @ fit.T, np.full(len(alpha), smooth_escape), rough_escape]))
    return np.array(rows)


def _head_on_return(distribution: str, alpha: Array, eta: float) -> Array:
    facing, upright, share = _visible_normals(distribution, alpha, np.ones(1), 14, 1)
    kept = share / (1 + _smith_lambda(distribution, alpha, 2 * facing * upright - 1))
    return np.asarray((kept * _fresnel(facing, 1 / eta)[0]).sum(axis=(1, 2)))


@tabulated
def gloss_table() -> Array:
    """Tabulates `gloss_albedo`, 16 bits each, by (roughness, the root of the cosine). A last column has the means."""
    alpha = np.maximum(np.linspace(0, 1, 32) ** 2, MIN_ALPHA)[:, None, None].astype(np.float32)
    cosine = np.maximum(np.linspace(0, 1, 32) ** 2, 1e-4)[:, None].astype(np.float32)
    sine = np.sqrt(1 - cosine**2)
    # Visible normals, as `Microfacets.sample` draws them, with the nodes crowded toward the long tail.
    t, weight = (np.repeat(values, 12).astype(np.float32) for values in gauss(32))
    around = np.tile(np.cos((np.arange(12) + 0.5) * (np.pi / 12)), 32).astype(np.float32)
    left, share = t**3, weight * t * t / 4
    length = np.hypot(alpha * sine, cosine)
    z = left * (1 + cosine / length)
    radius = np.sqrt(np.maximum(1 - (z - cosine / length) ** 2, 0))
    x, y = alpha * (alpha * sine / length + radius * around), alpha * radius * np.sqrt(1 - around**2)
    size = np.sqrt(x * x + y * y + z * z)
    facing = (x * sine + z * cosine) / size
    seen = 1 + _smith_lambda("ggx", alpha[:, 0, 0], cosine)
    kept = share * seen / (seen + _smith_lambda("ggx", alpha[:, 0, 0], 2 * facing * z / size - cosine))
    b = (kept * np.maximum(1 - facing, 0) ** 5).sum(axis=-1)
    roots, weights = gauss(64)
    columns = []
    for values in (np.minimum(kept.sum(axis=-1), 1) - b, b):
        means = [np.interp(roots, np.linspace(0, 1, 32), row) @ (4 * roots**3 * weights) for row in values]
        columns.append(np.rint(np.clip(np.column_stack([values, means]), 0, 1) * FULL).astype(np.int32))
    return np.asarray(columns[0] << 16 | columns[1])


@tabulated
def sheen_table() -> Array:
    """Tabulates `sheen_albedo` by (roughness, the root of the cosine)."""
    power = (1 / np.maximum(np.linspace(0, 1, 21), MIN_SHEEN_ROUGHNESS) ** 2)[:, None, None, None]
    view = (np.linspace(0, 1, 24) ** 2)[:, None, None]
    roots, weights = gauss(20)
    light, weights = (roots**2)[:, None], (2 * roots * weights)[:, None]
    around = np.cos((np.arange(24) + 0.5) * (np.pi / 24))
    between = view * light + np.sqrt((1 - view**2) * (1 - light**2)) * around
    sine_squared = np.maximum(1 - (view + light) ** 2 / (2 + 2 * between), 0)
    value = (2 + power) * sine_squared ** (power / 2) * light / (4 * (view + light - view * light))
    return np.asarray((value * weights).sum(axis=2).mean(axis=2))
