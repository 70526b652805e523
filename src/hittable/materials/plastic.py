"""The coated diffuse material."""

import math
from typing import Annotated, Literal

from hittable.fields.derived import derived
from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, SPECIALIZED, Color, Limits, Scalar
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, fresnel, reflect
from hittable.materials.albedo_tables import HIGHEST_COAT_IOR
from hittable.materials.albedos import Coat, coat_of
from hittable.materials.lobes import BLACK, TINY, cosine_weighted, frame_at, mean, mirror_only, scatter_from, sharpness
from hittable.materials.material import Material
from hittable.materials.microfacet import is_smooth, microfacets_of, safe_unit


class Plastic(Material):
    """A matte colour under a clear coat, counting the light that bounces between the two.

    albedo: the colour.
    roughness: of the coat: 0 for polished, up to 1; the microfacets' alpha is its square.
    ior: the coat's refractive index, relative to what is outside.
    distribution: of the microfacets.
    nonlinear: whether each bounce under the coat is tinted again, which deepens the colour as wetting does.
    specular_color: multiplies the coat's reflection.

    Like `Conductor` and `Dielectric`, it follows light off one microfacet only, so it darkens as it gets rough. A white
    one reflects 96% head-on at a roughness of 0.22, 74% at 0.5 and 34% at 1.
    """

    albedo: Annotated[Color, FRACTION] = Vec3(0.5, 0.5, 0.5)
    roughness: Annotated[Scalar, FRACTION, SPECIALIZED] = 0.0
    ior: Annotated[float, Limits(1.0, HIGHEST_COAT_IOR), KEYWORD_ONLY] = 1.5
    distribution: Annotated[Literal["ggx", "beckmann"], KEYWORD_ONLY] = "ggx"
    nonlinear: Annotated[bool, KEYWORD_ONLY] = False
    specular_color: Annotated[Color, FRACTION, KEYWORD_ONLY] = Vec3(1.0, 1.0, 1.0)

    @derived
    def _coat(self) -> Coat:
        return coat_of(self.distribution, self.ior, self.roughness)

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        frame, coat = frame_at(hit), self._coat
        wo, wi = frame.wo(ray), cosine_weighted(u)
        entering = self._transmittance(coat, wo.z)
        glossy = self._gloss_probability(entering)
        if u.z < glossy:
            if self._is_smooth():
                return Scatter(reflect(ray.direction, hit.normal), self.specular_color * ((1.0 - entering) / glossy))
            wi = reflect(-wo, microfacets_of(self.distribution, self.roughness).sample(wo, u))
        return scatter_from(frame.world(wi), *self._evaluate(coat, wo, wi, entering))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        frame, coat = frame_at(hit), self._coat
        wo = frame.wo(ray)
        return self._evaluate(coat, wo, frame.local(direction), self._transmittance(coat, wo.z))

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        coat, cosine = self._coat, abs(dot(ray.direction, hit.normal))
        diffuse = self._diffuse(coat) * (self._transmittance(coat, cosine) * coat.smooth_escape)
        return diffuse + self.specular_color * min(fresnel(cosine, self.ior), 1.0 - self._transmittance(coat, cosine))

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        share = fresnel(dot(ray.direction, hit.normal), self.ior) * sharpness(self.roughness)
        return mirror_only(ray, hit, self.specular_color * share)

    def _evaluate(self, coat: Coat, wo: Vec3, wi: Vec3, entering: float) -> tuple[Vec3, float]:
        if wi.z <= 0.0:
            return BLACK, 0.0
        glossy, pdf = self._gloss_probability(entering), wi.z * (1.0 / math.pi)
        value = self._diffuse(coat) * (entering * self._transmittance(coat, wi.z) * pdf)
        pdf *= 1.0 - glossy
        if not self._is_smooth():
            micro, wm = microfacets_of(self.distribution, self.roughness), safe_unit(wo + wi)
            lobe = micro.reflected_pdf(wo, wm)
            value += self.specular_color * (fresnel(dot(wo, wm), self.ior) * micro.g1(wi) * lobe)
            pdf += glossy * lobe
        return value, pdf

    def _is_smooth(self) -> bool:
        return is_smooth(self.roughness) or self.ior == 1.0

    def _transmittance(self, coat: Coat, cosine: float) -> float:
        # A rough coat always keeps some chance of being sampled, though its fitted curve may touch 1.
        return 1.0 - fresnel(cosine, self.ior) if self._is_smooth() else min(coat.transmittance(cosine), 0.999)

    def _diffuse(self, coat: Coat) -> Vec3:
        """Returns pi x the diffuse BSDF, without the coat's transmittance on the way in and out."""
        escape, squared = coat.smooth_escape if self._is_smooth() else coat.rough_escape, self.ior * self.ior
        absorbed = clamp(1.0 - self.albedo) if self.nonlinear else BLACK
        return self.albedo / (escape + (squared - escape) * absorbed)

    def _gloss_probability(self, entering: float) -> float:
        gloss = (1.0 - entering) * mean(self.specular_color)
        return gloss / max(gloss + entering * mean(self.albedo), TINY)
