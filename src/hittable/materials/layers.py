"""The lobes of `Principled`, as seen from one direction. Directions are in a `Frame`."""

import math
from typing import NamedTuple

from hittable.kernel import Vec3, clamp, dot, fresnel, lerp
from hittable.materials.albedo_tables import MIN_SHEEN_ROUGHNESS
from hittable.materials.albedos import gloss_albedo, mean_gloss_albedo, sheen_albedo
from hittable.materials.lobes import BLACK, TINY, WHITE, mean
from hittable.materials.microfacet import is_delta_btdf, is_smooth, microfacets_of, refraction_wm, safe_unit


def schlick_weight(cosine: float) -> float:
    """Schlick's weight."""
    return clamp(1.0 - cosine) ** 5


class Base(NamedTuple):
    """A mixture of metal, opaque dielectric and glass that share their microfacets. The three shares add up to 1.

    f0, f90: the opaque dielectric's reflectance head-on and at grazing.
    gloss: multiplies the glass's reflectance.
    tint: multiplies the light that the glass passes.
    """

    color: Vec3
    roughness: float
    metal: float
    opaque: float
    glass: float
    f0: Vec3
    f90: float
    gloss: Vec3
    tint: Vec3
    eta: float
    thin: bool

    def split(self, cosine: float) -> tuple[Vec3, Vec3]:
        """Returns a microfacet's reflectance and transmittance."""
        edge = schlick_weight(cosine)
        reflected = self.metal * lerp(self.color, 1.0, edge) + self.opaque * lerp(self.f0, self.f90, edge)
        transmitted = BLACK
        if self.glass > 0.0:
            share = fresnel(max(cosine, 1e-6), self.eta)
            mirrored = clamp(self.gloss * share) if share < 1.0 else WHITE
            reflected += self.glass * mirrored
            transmitted = self.tint * (self.glass * (1.0 - max(mirrored)))
        return reflected, transmitted

    def transmits_specularly(self) -> bool:
        return is_delta_btdf(self.roughness, self.eta)

    def reflection_probability(self, reflected: Vec3, transmitted: Vec3) -> float:
        """The probability of reflecting at a sampled microfacet. Specular transmission is sampled without one."""
        if self.glass > 0.0 and not self.transmits_specularly():
            return mean(reflected) / max(mean(reflected + transmitted), TINY)
        return 1.0

    def microfacet_lobe(self, wo: Vec3, wi: Vec3) -> tuple[Vec3, float]:
        """The value and pdf of rough reflection or transmission."""
        if is_smooth(self.roughness) or (wi.z <= 0.0 and (self.glass == 0.0 or self.transmits_specularly())):
            return BLACK, 0.0
        micro = microfacets_of("ggx", self.roughness)
        wm = safe_unit(wo + Vec3(wi.x, wi.y, abs(wi.z)))  # a thin wall passes a reflection's mirror image
        pdf = micro.reflected_pdf(wo, wm)
        if self.glass > 0.0 and wi.z < 0.0 and not self.thin:
            wm = refraction_wm(wo, wi, self.eta)
            pdf = micro.refracted_pdf(wo, wi, wm, self.eta)
        reflected, transmitted = self.split(dot(wo, wm))
        p_reflect = self.reflection_probability(reflected, transmitted)
        color, p_reflect = (reflected, p_reflect) if wi.z > 0.0 else (transmitted, 1.0 - p_reflect)
        return color * (micro.g2_over_g1(wo, wi) * pdf), p_reflect * pdf

    def albedos(self, cosine: float) -> tuple[Vec3, float, float]:
        """Returns the single-scattering albedo of the metal and the opaque dielectric, and what each leaves over."""
        a, b = gloss_albedo(self.roughness, cosine)
        if is_smooth(self.roughness):
            a, b = 1.0 - schlick_weight(cosine), schlick_weight(cosine)
        glossy = self.f0 * a + self.f90 * b
        return self.metal * (self.color * a + b) + self.opaque * glossy, max(1.0 - a - b, 0.0), 1.0 - max(glossy)

    def diffuse(self, metal_left: float, opaque_left: float) -> tuple[Vec3, Vec3, Vec3]:
        """Computes the diffuse lobes that return the energy left by single scattering (Kulla and Conty, 2017).

        For the metal it has bounced between microfacets; for the dielectric it is the diffuse colour. Returns what
        multiplies each of the other direction's shares to give pi x the BSDF, and the albedo.
        """
        a, b = mean_gloss_albedo(self.roughness)
        lost, average = max(1.0 - a - b, 1e-4), lerp(self.color, 1.0, 1.0 / 21.0)
        bounced = average * average * (self.metal * metal_left * (1.0 - lost)) / (1.0 - average * lost)
        substrate = self.color * (self.opaque * opaque_left)
        return (
            bounced * (1.0 / lost),
            substrate * (1.0 / max(1.0 - max(self.f0) * a - self.f90 * b, 1e-4)),
            bounced + substrate,
        )


class Layers(NamedTuple):
    """A base under sheen under a clear coat, with what depends only on `wo` worked out.

    A layer takes from what is beneath it the larger of its albedos for the two directions, which keeps the sum
    reciprocal and below 1.

    reflected, transmitted, diffuse: roughly the albedos of the base's lobes.
    coat_albedo, sheen_albedo: those of the layers, the second as if it were white.
    """

    wo: Vec3
    base: Base
    sheen: Vec3
    sheen_roughness: float
    coat: float
    coat_roughness: float
    reflected: Vec3
    transmitted: Vec3
    diffuse: Vec3
    metal_factor: Vec3
    opaque_factor: Vec3
    coat_albedo: float
    sheen_albedo: float

    def transmittance(self) -> float:
        """The share of light that reaches the base, when it leaves as steeply as it came."""
        return (1.0 - self.coat_albedo) * (1.0 - max(self.sheen) * min(self.sheen_albedo, 1.0))

    def albedo(self) -> Vec3:
        sheen = self.sheen * (min(self.sheen_albedo, 1.0) * (1.0 - self.coat_albedo))
        return (self.reflected + self.transmitted + self.diffuse) * self.transmittance() + sheen + self.coat_albedo

    def lobe_weights(self) -> tuple[float, float, float, float]:
        """The probabilities of sampling the coat, the microfacets, specular transmission and the diffuse lobe."""
        transmittance = self.transmittance()
        micro, sharp = mean(self.reflected), 0.0
        if self.base.glass > 0.0:
            if self.base.transmits_specularly():
                sharp = mean(self.transmitted)
            else:
                micro += mean(self.transmitted)
        micro, sharp, diffuse = micro * transmittance, sharp * transmittance, mean(self.diffuse) * transmittance
        if max(self.sheen) > 0.0:
            diffuse += mean(self.sheen) * clamp(self.sheen_albedo, 0.05)
        scale = 1.0 / max(self.coat_albedo + micro + sharp + diffuse, TINY)
        return self.coat_albedo * scale, micro * scale, sharp * scale, diffuse * scale

    def evaluate(self, wi: Vec3) -> tuple[Vec3, float]:
        wo, cosine = self.wo, abs(wi.z)
        p_coat, p_microfacet, _, p_diffuse = self.lobe_weights()
        value, pdf = self.base.microfacet_lobe(wo, wi)
        pdf *= p_microfacet
        if wi.z > 0.0:
            _, metal_left, opaque_left = self.base.albedos(cosine)
            value += (self.metal_factor * metal_left + self.opaque_factor * opaque_left) * (cosine * (1.0 / math.pi))
            pdf += p_diffuse * cosine * (1.0 / math.pi)
        if max(self.sheen) > 0.0:
            taken = max(self.sheen_albedo, sheen_albedo(self.sheen_roughness, cosine))
            value *= 1.0 - max(self.sheen) * min(taken, 1.0)
            if wi.z > 0.0:
                value += self.sheen * (_sheen(self.sheen_roughness, wo, wi) / max(taken, 1.0))
        if self.coat > 0.0:
            other = _coat_albedo(self.coat, cosine)
            value *= 1.0 - max(self.coat_albedo, other)
            if wi.z > 0.0 and not is_smooth(self.coat_roughness):
                micro = microfacets_of("ggx", self.coat_roughness)
                lobe = micro.reflected_pdf(wo, safe_unit(wo + wi))
                value += min(self.coat_albedo, other) * micro.g2_over_g1(wo, wi) * lobe
                pdf += p_coat * lobe
        return value, pdf


def layers_of(wo: Vec3, base: Base, sheen: Vec3, sheen_roughness: float, coat: float, coat_roughness: float) -> Layers:
    reflected, metal_left, opaque_left = base.albedos(wo.z)
    transmitted, white_sheen = BLACK, 0.0
    if base.glass > 0.0:
        mirrored, transmitted = base._replace(metal=0.0, opaque=0.0).split(wo.z)
        reflected += mirrored
    if max(sheen) > 0.0:
        white_sheen = sheen_albedo(sheen_roughness, wo.z)
    metal_factor, opaque_factor, diffuse = base.diffuse(metal_left, opaque_left)
    return Layers(
        *(wo, base, sheen, sheen_roughness, coat, coat_roughness),
        *(reflected, transmitted, diffuse, metal_factor, opaque_factor),
        _coat_albedo(coat, wo.z) if coat > 0.0 else 0.0,
        white_sheen,
    )


def _coat_albedo(coat: float, cosine: float) -> float:
    return coat * lerp(0.04, 1.0, schlick_weight(cosine))


def _sheen(roughness: float, wo: Vec3, wi: Vec3) -> float:
    """Returns the sheen's BSDF x cosine, with the normals of Conty and Kulla's sheen, and Ashikhmin's visibility."""
    power, wm = 1.0 / clamp(roughness, MIN_SHEEN_ROUGHNESS) ** 2, safe_unit(wo + wi)
    density = (2.0 + power) * (1.0 / math.tau) * math.pow(max(wm.x * wm.x + wm.y * wm.y, TINY), 0.5 * power)
    return density * wi.z / (4.0 * (wo.z + wi.z - wo.z * wi.z))
