"""The conductor material."""

import math
from typing import Annotated, Literal

from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NOT_NEGATIVE, SPECIALIZED, Color, Scalar
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, reflect
from hittable.materials.lobes import BLACK, TINY, frame_at, mirror_only, sharpness
from hittable.materials.material import Material
from hittable.materials.microfacet import is_smooth, microfacets_of, safe_unit

# The real and imaginary parts of the index for red, green and blue.
_METALS = {
    "aluminum": (Vec3(1.6575, 0.8804, 0.5212), Vec3(9.2238, 6.2695, 4.837)),
    "brass": (Vec3(0.444, 0.527, 1.094), Vec3(3.695, 2.765, 1.829)),
    "chromium": (Vec3(4.3697, 2.9165, 1.6549), Vec3(5.2065, 4.2313, 3.7547)),
    "copper": (Vec3(0.201, 0.9237, 1.1022), Vec3(3.9133, 2.453, 2.1421)),
    "gold": (Vec3(0.143, 0.3753, 1.442), Vec3(3.983, 2.3856, 1.6034)),
    "iron": (Vec3(2.91, 2.95, 2.58), Vec3(3.09, 2.93, 2.77)),
    "mercury": (Vec3(2.3989, 1.44, 0.9096), Vec3(6.3276, 4.3719, 3.4218)),
    "nickel": (Vec3(2.3673, 1.6634, 1.4671), Vec3(4.4988, 3.0502, 2.3454)),
    "platinum": (Vec3(2.38, 2.08, 1.85), Vec3(4.27, 3.72, 3.14)),
    "silver": (Vec3(0.1553, 0.1167, 0.1384), Vec3(4.8284, 3.1222, 2.1469)),
    "titanium": (Vec3(2.74, 2.54, 2.27), Vec3(3.81, 3.43, 3.04)),
    "tungsten": (Vec3(4.3708, 3.3002, 2.9984), Vec3(3.5006, 2.6049, 2.2732)),
}
_Name = Literal[
    "aluminum", "brass", "chromium", "copper", "gold", "iron",
    "mercury", "nickel", "platinum", "silver", "titanium", "tungsten",
]  # fmt: skip


class Conductor(Material):
    """A metal, polished or rough, whose colour at each angle follows from its complex refractive index.

    metal: which one.
    roughness: 0 for a mirror, up to 1; the microfacets' alpha is its square.
    roughness_v: if given, the roughness along the bitangent, while `roughness` is that along the tangent.
    distribution: of the microfacets.
    ior, extinction: the real and imaginary parts of an index that replaces the metal's. 0 and 1 reflect everything.
    specular_color: multiplies the reflection.

    The metals are "aluminum", "brass", "chromium", "copper", "gold", "iron", "mercury", "nickel", "platinum", "silver",
    "titanium" and "tungsten". The distribution is "ggx" or "beckmann", and both sample visible normals. Below an alpha
    of 0.001, which is a roughness of about 0.03, this and every other material is polished.
    """

    specular_when_zero = ("roughness", "roughness_v")

    metal: _Name = "aluminum"
    roughness: Annotated[Scalar, FRACTION, SPECIALIZED] = 0.0
    roughness_v: Annotated[Scalar | None, FRACTION, KEYWORD_ONLY] = None
    distribution: Annotated[Literal["ggx", "beckmann"], KEYWORD_ONLY] = "ggx"
    ior: Annotated[Color | None, NOT_NEGATIVE, KEYWORD_ONLY] = None
    extinction: Annotated[Color | None, NOT_NEGATIVE, KEYWORD_ONLY] = None
    specular_color: Annotated[Color, FRACTION, KEYWORD_ONLY] = Vec3(1.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        ensure((self.ior is None) == (self.extinction is None), "give both ior and extinction, or neither")

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        if is_smooth(self.roughness, self.roughness_v):
            return Scatter(reflect(ray.direction, hit.normal), self.albedo_at(ray, hit))
        frame = frame_at(hit, self.roughness_v is not None)
        micro, wo = microfacets_of(self.distribution, self.roughness, self.roughness_v), frame.wo(ray)
        wm = micro.sample(wo, u)
        wi = reflect(-wo, wm)
        if wi.z <= 0.0:
            return Scatter(hit.normal, BLACK)
        weight = self._reflectance(dot(wo, wm)) * micro.g1(wi)
        return Scatter(frame.world(wi), weight, micro.reflected_pdf(wo, wm))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        if is_smooth(self.roughness, self.roughness_v) or dot(direction, hit.normal) <= 0.0:
            return BLACK, 0.0
        frame = frame_at(hit, self.roughness_v is not None)
        micro = microfacets_of(self.distribution, self.roughness, self.roughness_v)
        wo, wi = frame.wo(ray), frame.local(direction)
        wm = safe_unit(wo + wi)
        pdf = micro.reflected_pdf(wo, wm)
        return self._reflectance(dot(wo, wm)) * (micro.g1(wi) * pdf), pdf

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return self._reflectance(-dot(ray.direction, hit.normal))

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        roughness = self.roughness if self.roughness_v is None else max(self.roughness, self.roughness_v)
        return mirror_only(ray, hit, self.albedo_at(ray, hit) * sharpness(roughness))

    def _reflectance(self, cosine: float) -> Vec3:
        n, k = _METALS[self.metal]
        if self.ior is not None and self.extinction is not None:
            n, k = self.ior, self.extinction
        cosine = clamp(cosine, 1e-6)
        return self.specular_color * Vec3(*[_fresnel(cosine, n[channel], k[channel]) for channel in (0, 1, 2)])


def _fresnel(cosine: float, n: float, k: float) -> float:
    """The share of unpolarised light that the index n + ik reflects. a + ib is the index x the refracted cosine."""
    sine_squared = 1.0 - cosine * cosine
    real = n * n - k * k - sine_squared
    modulus = math.sqrt(real * real + 4.0 * n * n * k * k)
    cross_term = cosine * math.sqrt(max(2.0 * (modulus + real), 0.0))  # 2 a cos
    first, second = modulus + cosine * cosine, modulus * cosine * cosine + sine_squared * sine_squared
    # The parallel reflectance is the perpendicular one x (second - c) / (second + c), with c = cross_term x sin^2.
    averaging = max(second, TINY) / max(second + cross_term * sine_squared, TINY)
    return max(first - cross_term, 0.0) / (first + cross_term) * averaging
