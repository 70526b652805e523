"""The lobes of `Principled`, as seen from one direction. Directions are in a `Frame`."""

import math
from typing import NamedTuple

from hittable.kernel import Vec3, clamp, dot, fresnel, lerp
from hittable.materials.albedo_tables import MIN_SHEEN_ROUGHNESS
from hittable.materials.albedos import gloss_albedo, mean_gloss_albedo, sheen_albedo
from hittable.materials.anisotropy import anisotropic_albedo, mean_anisotropic_albedo
from hittable.materials.lobes import BLACK, TINY, WHITE, mean
from hittable.materials.microfacet import MIN_ALPHA, is_delta_btdf, is_smooth, microfacets_of, refraction_wm, safe_unit
from hittable.materials.thin_film import Film

_FILM_MARGIN = 0.1
"""A rough film's albedo is estimated from one typical microfacet. This share more, at a roughness of 1, bounds it."""


def schlick_weight(cosine: float) -> float:
    """The share of the way from F0 to F90 in Schlick's approximation of Fresnel's equations."""
    return clamp(1.0 - cosine) ** 5


class Base(NamedTuple):
    """A mixture of metal, opaque dielectric and glass that share their microfacets. The three shares add up to 1.

    roughness_x: the roughness along x, which is greater if it `is_anisotropic`, and otherwise the same.
    f0, f90: the opaque dielectric's reflectance head-on and at grazing.
    gloss: multiplies the glass's reflectance.
    tint: multiplies the light that the glass passes.
    """

    color: Vec3
    roughness: float
    roughness_x: float
    is_anisotropic: bool
    metal: float
    opaque: float
    glass: float
    f0: Vec3
    f90: float
    gloss: Vec3
    tint: Vec3
    eta: float
    thin: bool
    film: Film

    def split(self, cosine: float) -> tuple[Vec3, Vec3]:
        """Returns a microfacet's reflectance and transmittance."""
        edge = schlick_weight(cosine)
        metal, opaque = self._under_film(lerp(self.color, 1.0, edge), lerp(self.f0, self.f90, edge), cosine, 1.0)
        reflected, transmitted = self.metal * metal + self.opaque * opaque, BLACK
        if self.glass > 0.0:
            share = fresnel(max(cosine, 1e-6), self.eta)
            mirrored = clamp(self.gloss * share) if share < 1.0 else WHITE
            if self.film.strength > 0.0 and share < 1.0:
                # A lossless film reflects the same share from within as it does along the refracted ray.
                outer = cosine if self.eta >= 1.0 else math.sqrt(max(1.0 - (1.0 - cosine**2) / self.eta**2, 0.0))
                mirrored = lerp(mirrored, self.film.at(outer).reflectance(self.f0), self.film.strength)
            reflected += self.glass * mirrored
            transmitted = self.tint * (self.glass * (1.0 - max(mirrored)))
        return reflected, transmitted

    def transmits_specularly(self) -> bool:
        if self.is_anisotropic and not is_smooth(self.roughness_x):
            # The narrower axis decides, and it is never narrower than the least alpha that is rough.
            return is_delta_btdf(max(self.roughness, 1.001 * math.sqrt(MIN_ALPHA)), self.eta)
        return is_delta_btdf(self.roughness, self.eta)

    def reflection_probability(self, reflected: Vec3, transmitted: Vec3) -> float:
        """The probability of reflecting at a sampled microfacet. Specular transmission is sampled without one."""
        if self.glass > 0.0 and not self.transmits_specularly():
            return mean(reflected) / max(mean(reflected + transmitted), TINY)
        return 1.0

    def microfacet_lobe(self, wo: Vec3, wi: Vec3) -> tuple[Vec3, float]:
        """The value and pdf of rough reflection or transmission."""
        if is_smooth(self.roughness_x) or (wi.z <= 0.0 and (self.glass == 0.0 or self.transmits_specularly())):
            return BLACK, 0.0
        micro = microfacets_of("ggx", self.roughness_x, self.roughness)
        wm = safe_unit(wo + Vec3(wi.x, wi.y, abs(wi.z)))  # a thin wall passes a reflection's mirror image
        pdf = micro.reflected_pdf(wo, wm)
        if self.glass > 0.0 and wi.z < 0.0 and not self.thin:
            wm = refraction_wm(wo, wi, self.eta)
            pdf = micro.refracted_pdf(wo, wi, wm, self.eta)
        reflected, transmitted = self.split(dot(wo, wm))
        p_reflect = self.reflection_probability(reflected, transmitted)
        color, p_reflect = (reflected, p_reflect) if wi.z > 0.0 else (transmitted, 1.0 - p_reflect)
        return color * (micro.g2_over_g1(wo, wi) * pdf), p_reflect * pdf

    def albedos(self, w: Vec3) -> "Albedos":
        a, b = gloss_albedo(self.roughness, abs(w.z))
        if self.is_anisotropic:
            a, b = anisotropic_albedo(self.roughness_x, self.roughness, w)
        if is_smooth(self.roughness_x):
            a, b = 1.0 - schlick_weight(abs(w.z)), schlick_weight(abs(w.z))
        metal, glossy = self.color * a + b, self.f0 * a + self.f90 * b
        opaque_left, film_share = 1.0 - max(glossy), 1.0
        if self.film.strength > 0.0:
            typical = abs(w.z) if is_smooth(self.roughness_x) else 1.0 - math.pow(b / max(a + b, TINY), 0.2)
            metal, glossy = self._under_film(metal, glossy, typical, a + b)
            taken = max(glossy) * (1.0 + _FILM_MARGIN * self.film.strength * self.roughness_x)
            film_share = max(1.0 - taken, 0.0) / max(opaque_left, 1e-4)
        return Albedos(self.metal * metal + self.opaque * glossy, max(1.0 - a - b, 0.0), opaque_left, film_share)

    def diffuse(self, albedos: "Albedos") -> tuple[Vec3, Vec3, Vec3]:
        """Computes the diffuse lobes that return the energy left by single scattering (Kulla and Conty, 2017).

        For the metal it has bounced between microfacets; for the dielectric it is the diffuse colour. Returns what
        multiplies each of the other direction's shares to give pi x the BSDF, and the albedo.
        """
        a, b = mean_gloss_albedo(self.roughness)
        if self.is_anisotropic:
            a, b = mean_anisotropic_albedo(self.roughness_x, self.roughness)
        lost, average = max(1.0 - a - b, 1e-4), lerp(self.color, 1.0, 1.0 / 21.0)
        bounced = average * average * (self.metal * albedos.metal_left * (1.0 - lost)) / (1.0 - average * lost)
        substrate = self.color * (self.opaque * albedos.opaque_left)
        return (
            bounced * (1.0 / lost),
            substrate * (1.0 / max(1.0 - max(self.f0) * a - self.f90 * b, 1e-4)),
            bounced + substrate * albedos.film_share,
        )

    def _under_film(self, metal: Vec3, opaque: Vec3, cosine: float, scale: float) -> tuple[Vec3, Vec3]:
        """Blends the metal's and the dielectric's reflectances with those under the film, times `scale`."""
        if self.film.strength > 0.0 and self.metal + self.opaque > 0.0:
            fringes = self.film.at(cosine)
            if self.metal > 0.0:
                metal = lerp(metal, fringes.reflectance(self.color) * scale, self.film.strength)
            if self.opaque > 0.0:
                opaque = lerp(opaque, fringes.reflectance(self.f0) * scale, self.film.strength)
        return metal, opaque


class Albedos(NamedTuple):
    """What the base's microfacets do with light from one direction.

    reflected: the single-scattering albedo of the metal and the opaque dielectric.
    metal_left, opaque_left: what each leaves over, without a film.
    film_share: multiplies `opaque_left` to allow for the film.
    """

    reflected: Vec3
    metal_left: float
    opaque_left: float
    film_share: float


class Layers(NamedTuple):
    """A base under sheen under a clear coat, with what depends only on `wo` worked out.

    A layer takes from what is beneath it the larger of its albedos for the two directions, which keeps the sum
    reciprocal and below 1.

    coat_wo: `wo` in the coat's own frame.
    reflected, transmitted, diffuse: roughly the albedos of the base's lobes.
    coat_albedo, sheen_albedo: those of the layers, the second as if it were white.
    """

    wo: Vec3
    coat_wo: Vec3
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
    film_share: float
    coat_albedo: float
    sheen_albedo: float

    def transmittance(self) -> float:
        """The share of light that reaches the base, when it leaves as steeply as it came."""
        return (1.0 - self.coat_albedo) * (1.0 - max(self.sheen) * min(self.sheen_albedo, 1.0))

    def albedo(self) -> Vec3:
        sheen = self.sheen * (min(self.sheen_albedo, 1.0) * (1.0 - self.coat_albedo))
        return (self.reflected + self.transmitted + self.diffuse) * self.transmittance() + sheen + self.coat_albedo

    def lobe_weights(self) -> tuple[float, float, float, float, float]:
        """The probabilities of sampling the coat, microfacets, specular transmission, sheen and the diffuse lobe."""
        transmittance = self.transmittance()
        micro, sharp = mean(self.reflected), 0.0
        if self.base.glass > 0.0:
            if self.base.transmits_specularly():
                sharp = mean(self.transmitted)
            else:
                micro += mean(self.transmitted)
        micro, sharp, diffuse = micro * transmittance, sharp * transmittance, mean(self.diffuse) * transmittance
        sheen = mean(self.sheen) * clamp(self.sheen_albedo, 0.05) if max(self.sheen) > 0.0 else 0.0
        scale = 1.0 / max(self.coat_albedo + micro + sharp + sheen + diffuse, TINY)
        return self.coat_albedo * scale, micro * scale, sharp * scale, sheen * scale, diffuse * scale

    def evaluate(self, wi: Vec3, coat_wi: Vec3, height: float | None = None) -> tuple[Vec3, float]:
        """The value and pdf of a direction, given in the base's frame and in the coat's.

        Where those differ from the hit's, `height` is its cosine there, and a lobe that means the other side is lost.
        """
        wo, cosine = self.wo, abs(wi.z)
        p_coat, p_microfacet, _, p_sheen, p_diffuse = self.lobe_weights()
        value, pdf = self.base.microfacet_lobe(wo, wi)
        pdf *= p_microfacet
        if wi.z > 0.0:
            _, metal_left, opaque_left, film_share = self.base.albedos(wi)
            if self.base.film.strength > 0.0:
                opaque_left *= min(film_share, self.film_share)
            value += (self.metal_factor * metal_left + self.opaque_factor * opaque_left) * (cosine * (1.0 / math.pi))
            pdf += p_diffuse * cosine * (1.0 / math.pi)
        if max(self.sheen) > 0.0:
            taken = max(self.sheen_albedo, sheen_albedo(self.sheen_roughness, cosine))
            value *= 1.0 - max(self.sheen) * min(taken, 1.0)
            if wi.z > 0.0:
                value += self.sheen * (_sheen(self.sheen_roughness, wo, wi) / max(taken, 1.0))
                pdf += p_sheen * (0.5 / math.pi)
        if height is not None and height * wi.z <= 0.0:
            value, pdf = BLACK, 0.0
        if self.coat > 0.0:
            other = _coat_albedo(self.coat, abs(coat_wi.z))
            value *= 1.0 - max(self.coat_albedo, other)
            if coat_wi.z > 0.0 and (height is None or height > 0.0) and not is_smooth(self.coat_roughness):
                micro = microfacets_of("ggx", self.coat_roughness)
                lobe = micro.reflected_pdf(self.coat_wo, safe_unit(self.coat_wo + coat_wi))
                value += min(self.coat_albedo, other) * micro.g2_over_g1(self.coat_wo, coat_wi) * lobe
                pdf += p_coat * lobe
        return value, pdf


def layers_of(
    wo: Vec3, coat_wo: Vec3, base: Base, sheen: Vec3, sheen_roughness: float, coat: float, coat_roughness: float
) -> Layers:
    albedos = base.albedos(wo)
    reflected, transmitted, white_sheen = albedos.reflected, BLACK, 0.0
    if base.glass > 0.0:
        mirrored, transmitted = base._replace(metal=0.0, opaque=0.0).split(wo.z)
        reflected += mirrored
    if max(sheen) > 0.0:
        white_sheen = sheen_albedo(sheen_roughness, wo.z)
    metal_factor, opaque_factor, diffuse = base.diffuse(albedos)
    return Layers(
        *(wo, coat_wo, base, sheen, sheen_roughness, coat, coat_roughness),
        *(reflected, transmitted, diffuse, metal_factor, opaque_factor, albedos.film_share),
        _coat_albedo(coat, coat_wo.z) if coat > 0.0 else 0.0,
        white_sheen,
    )


def _coat_albedo(coat: float, cosine: float) -> float:
    return coat * lerp(0.04, 1.0, schlick_weight(cosine))


def _sheen(roughness: float, wo: Vec3, wi: Vec3) -> float:
    """Returns the sheen's BSDF x cosine, with the normals of Conty and Kulla's sheen, and Ashikhmin's visibility."""
    power, wm = 1.0 / clamp(roughness, MIN_SHEEN_ROUGHNESS) ** 2, safe_unit(wo + wi)
    density = (2.0 + power) * (1.0 / math.tau) * math.pow(max(wm.x * wm.x + wm.y * wm.y, TINY), 0.5 * power)
    return density * wi.z / (4.0 * (wo.z + wi.z - wo.z * wi.z))
