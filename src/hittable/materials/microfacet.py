"""Microfacet distributions. Directions are in a shading `Frame`, and `wm` is a microfacet's unit normal."""

import math
from typing import NamedTuple

from hittable.kernel import Vec3, clamp, dot
from hittable.kernel.sampling import on_circle
from hittable.materials.lobes import TINY, UP

# float32 directions are too coarse to give a narrower lobe a density, so such a surface counts as smooth.
MIN_ALPHA = 1e-3
_MIN_BLUR = 2e-5
_ROOT_PI = math.sqrt(math.pi)


class Microfacets(NamedTuple):
    """A distribution of normals, "ggx" or "beckmann", with its widths along x and y."""

    distribution: str
    alpha_x: float
    alpha_y: float

    def ndf(self, wm: Vec3) -> float:
        """The normal distribution function D: microfacet area per solid angle, for a unit area of surface."""
        x, y, upright = wm.x / self.alpha_x, wm.y / self.alpha_y, wm.z * wm.z
        tilt, scale = x * x + y * y, math.pi * self.alpha_x * self.alpha_y
        if self.distribution == "ggx":
            return 1.0 / (scale * (tilt + upright) ** 2)
        upright = max(upright, 1e-8)
        return math.exp(-tilt / upright) / (scale * upright * upright)

    def projected_area(self, w: Vec3) -> float:
        """The projected area of the microfacets that face `w`, hidden or not. Smith's G1 is |w.z| over this."""
        x, y, z = w.x * self.alpha_x, w.y * self.alpha_y, abs(w.z)
        if self.distribution == "ggx":
            return 0.5 * (z + math.sqrt(x * x + y * y + z * z))
        spread = max(math.sqrt(x * x + y * y), 1e-10)
        a = z / spread
        return 0.5 * (z * (1.0 + math.erf(a)) + spread * math.exp(-a * a) * (1.0 / _ROOT_PI))

    def g1(self, w: Vec3) -> float:
        """Smith's masking function G1: the visible share of the microfacets that face `w`."""
        return abs(w.z) / self.projected_area(w)

    def g2_over_g1(self, wo: Vec3, wi: Vec3) -> float:
        """The height-correlated masking-shadowing function G2(wo, wi), over G1(wo)."""
        seen = self.projected_area(wo) * abs(wi.z)
        return seen / max(seen + (self.projected_area(wi) - abs(wi.z)) * wo.z, TINY)

    def sample(self, wo: Vec3, u: Vec3) -> Vec3:
        """Samples the distribution of the normals that are visible from `wo`."""
        view = safe_unit(Vec3(wo.x * self.alpha_x, wo.y * self.alpha_y, wo.z))
        x, y, z = _visible_ggx_normal(view, u) if self.distribution == "ggx" else _visible_beckmann_normal(view, u)
        return safe_unit(Vec3(x * self.alpha_x, y * self.alpha_y, z))

    def reflected_pdf(self, wo: Vec3, wm: Vec3) -> float:
        """The pdf of reflecting about a sampled normal. Times F and the shadowing term, it is BSDF x cosine."""
        return 0.25 * self.ndf(wm) / self.projected_area(wo)

    def refracted_pdf(self, wo: Vec3, wi: Vec3, wm: Vec3, eta: float) -> float:
        """The pdf of refracting at a sampled normal; 0 if either direction is on its wrong side."""
        near, far = dot(wo, wm), -dot(wi, wm)
        if near <= 0.0 or far <= 0.0:
            return 0.0
        return self.ndf(wm) * near / self.projected_area(wo) * eta * eta * far / max((near - eta * far) ** 2, TINY)


def microfacets_of(distribution: str, roughness: float, roughness_v: float | None = None) -> Microfacets:
    """Returns the distribution whose alpha is roughness squared, as in every material."""
    other = roughness if roughness_v is None else roughness_v
    return Microfacets(distribution, clamp(roughness * roughness, MIN_ALPHA), clamp(other * other, MIN_ALPHA))


def is_smooth(roughness: float, roughness_v: float | None = None) -> bool:
    return (roughness if roughness_v is None else max(roughness, roughness_v)) ** 2 < MIN_ALPHA


def is_delta_btdf(roughness: float, eta: float) -> bool:
    """Whether refraction blurs too little to have a density, as when the indices match."""
    return is_smooth(roughness) or roughness * roughness * abs(eta - 1.0) < _MIN_BLUR


def safe_unit(v: Vec3) -> Vec3:
    squared = dot(v, v)
    return v * (1.0 / math.sqrt(squared)) if squared > 1e-30 else UP


def refraction_wm(wo: Vec3, wi: Vec3, eta: float) -> Vec3:
    wm = safe_unit(wo + eta * wi)
    return wm * math.copysign(1.0, wm.z)


def _visible_ggx_normal(view: Vec3, u: Vec3) -> Vec3:
    """Samples a visible normal of GGX at alpha 1, by the spherical caps of Dupuy and Benyoub (2023)."""
    drop = u.x * (1.0 + view.z)
    x, y = on_circle(math.sqrt(max(drop * (2.0 - drop), 0.0)), u.y)
    return Vec3(view.x + x, view.y + y, (1.0 - u.x) * (1.0 + view.z))


def _visible_beckmann_normal(view: Vec3, u: Vec3) -> Vec3:
    """Samples a visible normal of Beckmann's distribution at alpha 1.

    The slope s along the view has density (cos - s sin) exp(-s^2), up to s = cos / sin. Its integral is concave in
    erf(s), so Newton's method finds that quickly.
    """
    sine, cosine = math.sqrt(view.x * view.x + view.y * view.y), view.z
    steepest = cosine / max(sine, 1e-6)
    top = math.erf(steepest)
    target = u.x * (cosine * _ROOT_PI * (1.0 + top) + sine * math.exp(-steepest * steepest))
    level = top - (1.0 + top) * math.pow(1.0 - u.x, 0.5 + 0.5 * cosine**4)
    for _ in range(3):
        slope = _inverse_erf(level)
        excess = cosine * _ROOT_PI * (1.0 + level) + sine * math.exp(-slope * slope) - target
        level = clamp(level - excess / max(_ROOT_PI * (cosine - slope * sine), 1e-4), -1.0, top)
    along, across = _inverse_erf(level), _inverse_erf(2.0 * u.y - 1.0)
    x, y = (view.x / sine, view.y / sine) if sine > 1e-6 else (1.0, 0.0)
    return Vec3(y * across - x * along, -y * along - x * across, 1.0)


# Giles, "Approximating the erfinv function", highest power first.
_CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
_TAIL = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)


def _inverse_erf(level: float) -> float:
    w = -math.log(max((1.0 - level) * (1.0 + level), 1e-7))
    return level * (polynomial(_CENTRE, w - 2.5) if w < 5.0 else polynomial(_TAIL, math.sqrt(w) - 3.0))


def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Evaluates a polynomial, given the highest power's coefficient first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total
