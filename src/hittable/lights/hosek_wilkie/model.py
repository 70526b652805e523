"""Interpolating the models' tables, and the sky's formula. Elevations are in radians, from 0 to pi / 2."""

import functools
import math
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.kernel import Vec3

_UNIT = 1.0 / 106.7502593994140625
"""One over the integral of the CIE's Y curve, so that a spectral radiance of 1 W / (m^2 sr nm) has a luminance of 1."""


class SkyChannel(NamedTuple):
    """The sky in one colour channel. The parameters have the paper's letters."""

    a: float
    b: float
    c: float
    d: float
    e: float
    f: float
    g: float
    i: float
    h: float
    scale: float

    def radiance(self, cos_theta: float, cos_gamma: float, gamma: float) -> float:
        """The radiance at the angle theta from the zenith, up to 90 degrees, and gamma from the sun."""
        spread = 1.0 + self.h * (self.h - 2.0 * cos_gamma)
        mie = (1.0 + cos_gamma * cos_gamma) / (spread * math.sqrt(spread))
        around_sun = self.d * math.exp(self.e * gamma) + self.f * cos_gamma * cos_gamma + self.g * mie
        gradation = 1.0 + self.a * math.exp(self.b / (cos_theta + 0.01))
        return max(self.scale * gradation * (self.c + around_sun + self.i * math.sqrt(cos_theta)), 0.0)


def sky_channels(elevation: float, turbidity: float, albedo: Vec3) -> tuple[SkyChannel, ...]:
    """Return the red, green and blue of the sky under a sun at some elevation."""
    over_black, over_white = _at_turbidity(_table("sky.txt").reshape(10, 2, 6, 3, 10), turbidity)
    points = over_black + (over_white - over_black) * np.array(albedo)[:, None]
    x = math.cbrt(elevation / (math.pi / 2))
    rows = np.tensordot([math.comb(5, k) * x**k * (1.0 - x) ** (5 - k) for k in range(6)], points, 1)
    rows[:, -1] *= _UNIT
    return tuple(map(SkyChannel._make, rows.tolist()))


def sun_irradiance(elevation: float, turbidity: float) -> Vec3:
    """Return what the sun gives to a surface that faces it."""
    rows = _at_turbidity(_table("sun.txt").reshape(10, -1, 3), turbidity)
    elevations = np.linspace(0.0, 1.0, len(rows)) ** 3 * (math.pi / 2)
    roots = rows**0.25  # a low sun fades almost exponentially, and its blue reaches 0
    return Vec3(*(float(np.interp(elevation, elevations, channel)) ** 4 * _UNIT for channel in roots.T))


@functools.cache
def _table(name: str) -> NDArray[np.float64]:
    return np.loadtxt((resources.files(__package__) / name).read_text("ascii").splitlines())


def _at_turbidity(table: NDArray[np.float64], turbidity: float) -> Any:
    below = min(int(turbidity), 9)
    return table[below - 1] + (table[below] - table[below - 1]) * (turbidity - below)
