"""The reflectance of a thin film, in which light interferes with its own reflections."""

import math
from typing import NamedTuple

import numpy as np

from hittable.fields.observer import WAVELENGTHS, rgb_weights
from hittable.kernel import Vec3, clamp, lerp
from hittable.materials.albedo_tables import Array, tabulated
from hittable.materials.albedos import cell

_LONGEST = 8000.0
"""Past this difference in the lengths of two paths, in nanometres, their fringes are too fine to give any colour."""

_ORDERS = (1, 2, 3)


class Film(NamedTuple):
    """A clear film. `strength` is the share of a surface that it covers, and `thickness` is in nanometres."""

    strength: float
    ior: float
    thickness: float

    def at(self, cosine: float) -> "Fringes":
        """Returns the interference for light that arrives from the air at this cosine."""
        outer = clamp(cosine, 1e-4)
        inner = math.sqrt((self.ior - 1.0) * (self.ior + 1.0) + outer * outer)
        path_difference = 2.0 * max(self.thickness, 0.0) * inner
        return Fringes(self.ior, outer, inner, tuple([_mean_cosine(order * path_difference) for order in _ORDERS]))


class Fringes(NamedTuple):
    """The interference in a film at one angle, whatever is beneath it.

    outer, inner: the index times the cosine, in the air and in the film.
    cosines: the cosines of multiples of the phase of a round trip, averaged over each channel's spectrum.
    """

    ior: float
    outer: float
    inner: float
    cosines: tuple[Vec3, ...]

    def reflectance(self, f0: Vec3) -> Vec3:
        """The share of unpolarised light that the film reflects, on a base whose own reflectance head-on is `f0`."""
        color = f0
        for k in range(3):  # a true loop, which compiles sooner
            color = Vec3(color.y, color.z, self._reflectance(f0[k], [cosine[k] for cosine in self.cosines]))
        return color

    def _reflectance(self, f0: float, cosines: list[float]) -> float:
        root = math.sqrt(clamp(f0, 0.0, 0.9999))
        base = (1.0 + root) / (1.0 - root)
        beneath = math.sqrt((base - 1.0) * (base + 1.0) + self.outer * self.outer)
        perpendicular = _transmittance(self.outer, self.inner, beneath, cosines)
        parallel = _transmittance(self.outer, self.inner / (self.ior * self.ior), beneath / (base * base), cosines)
        return clamp(1.0 - 0.5 * (perpendicular + parallel))


def _transmittance(outer: float, inner: float, beneath: float, cosines: list[float]) -> float:
    """Airy's sum for one polarisation, as a Fourier series in the phase, given the three media's admittances."""
    top, bottom = (inner - outer) / (inner + outer), (inner - beneath) / (inner + beneath)
    round_trip, series = top * bottom, 0.0
    for cosine in cosines[::-1]:
        series = round_trip * (cosine + series)
    return (1.0 - top * top) * (1.0 - bottom * bottom) / max(1.0 - round_trip * round_trip, 1e-7) * (1.0 + 2.0 * series)


def _mean_cosine(path_difference: float) -> Vec3:
    table = _cosine_table()
    row, share = cell(path_difference * (1.0 / _LONGEST), table.shape[0])
    return Vec3(*[lerp(table[row, k], table[row + 1, k], share) for k in (0, 1, 2)])


@tabulated
def _cosine_table() -> Array:
    """Tabulates the Fourier transform of each channel's sensitivity, after Belcour and Barla (2017)."""
    weights = rgb_weights()
    phases = math.tau * np.linspace(0, _LONGEST, 1024)[:, None] / WAVELENGTHS
    return np.asarray(np.cos(phases) @ weights.T / weights.sum(axis=1))
