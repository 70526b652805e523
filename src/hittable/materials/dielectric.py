"""The dielectric material."""

from typing import Annotated, Literal

from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NOT_NEGATIVE, POSITIVE, SPECIALIZED, UNTEXTURED, Color, Scalar
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, dot, fresnel, reflect, refract
from hittable.materials.lobes import BLACK, frame_at, relative_ior
from hittable.materials.material import Material
from hittable.materials.microfacet import is_delta_btdf, microfacets_of, refraction_wm, safe_unit
from hittable.materials.volume import Volume


class Dielectric(Material):
    """A clear solid, polished or frosted. It reflects or refracts, in the proportion that Fresnel's equations give.

    ior: the refractive index behind the shape's outward normal: 1.33 for water, 1.5 for glass, 2.42 for diamond.
    roughness: 0 for polished, up to 1; the microfacets' alpha is its square.
    absorption: per unit length inside; exp(-absorption x distance) of the light is left.
    roughness_v: if given, the roughness along the bitangent, while `roughness` is that along the tangent.
    distribution: of the microfacets.
    specular_color, transmission_color: multiply the reflection, and the refraction at each crossing.
    inside: a `Volume` that fills the solid, for subsurface scattering.

    `ior` is absolute: the renderer finds the index outside, and where the two are equal, rays pass straight through. A
    path knows the four innermost kinds of solid that it is in. Where two overlap, the one whose bounding box has the
    shorter diagonal fills the space, and each piece of a closed mesh is measured by itself. Where two touch, light goes
    straight from one into the other. Glass whose every face has a twin encloses nothing, and is invisible.

    A camera's ray starts in the medium at its origin. A lone sheet encloses nothing, so make a sea from a `Box` or a
    `Plane`.
    """

    specular_when_zero = ("roughness", "roughness_v")

    ior: Annotated[float, POSITIVE] = 1.5
    roughness: Annotated[Scalar, FRACTION, SPECIALIZED] = 0.0
    absorption: Annotated[Color, NOT_NEGATIVE, UNTEXTURED, SPECIALIZED] = Vec3(0.0, 0.0, 0.0)
    roughness_v: Annotated[Scalar | None, FRACTION, KEYWORD_ONLY] = None
    distribution: Annotated[Literal["ggx", "beckmann"], KEYWORD_ONLY] = "ggx"
    specular_color: Annotated[Color, FRACTION, KEYWORD_ONLY, SPECIALIZED] = Vec3(1.0, 1.0, 1.0)
    transmission_color: Annotated[Color, FRACTION, KEYWORD_ONLY, SPECIALIZED] = Vec3(1.0, 1.0, 1.0)
    inside: Annotated[Volume | None, KEYWORD_ONLY] = None

    def __post_init__(self) -> None:
        ensure(self.inside is None or isinstance(self.absorption, Vec3), "with inside, absorption takes no rows")

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        eta = relative_ior(hit, self.ior)
        if self._is_smooth(eta):
            if u.z < fresnel(dot(ray.direction, hit.normal), eta) and eta != 1.0:
                return Scatter(reflect(ray.direction, hit.normal), self.specular_color)
            return Scatter(refract(ray.direction, hit.normal, eta), self.transmission_color, 0.0, eta)
        frame = frame_at(hit, self.roughness_v is not None)
        micro, wo = microfacets_of(self.distribution, self.roughness, self.roughness_v), frame.wo(ray)
        wm = micro.sample(wo, u)
        share = fresnel(dot(wo, wm), eta)
        if u.z < share:
            wi, color, side, eta = reflect(-wo, wm), self.specular_color, 1.0, 1.0
            pdf = share * micro.reflected_pdf(wo, wm)
        else:
            wi, color, side = safe_unit(refract(-wo, wm, eta)), self.transmission_color, -1.0
            pdf = (1.0 - share) * micro.refracted_pdf(wo, wi, wm, eta)
        if wi.z * side <= 0.0 or pdf <= 0.0:
            return Scatter(hit.normal, BLACK)
        return Scatter(frame.world(wi), color * micro.g1(wi), pdf, eta)

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        eta = relative_ior(hit, self.ior)
        if self._is_smooth(eta):
            return BLACK, 0.0
        frame = frame_at(hit, self.roughness_v is not None)
        micro = microfacets_of(self.distribution, self.roughness, self.roughness_v)
        wo, wi = frame.wo(ray), frame.local(direction)
        wm = safe_unit(wo + wi) if wi.z > 0.0 else refraction_wm(wo, wi, eta)
        share = fresnel(dot(wo, wm), eta)
        if wi.z > 0.0:
            color, pdf = self.specular_color, share * micro.reflected_pdf(wo, wm)
        else:
            color, pdf = self.transmission_color, (1.0 - share) * micro.refracted_pdf(wo, wi, wm, eta)
        return color * (micro.g1(wi) * pdf), pdf

    def interior(self) -> tuple[float, Vec3]:
        return self.ior, self.absorption

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        reflected, refracted = self.specular(ray, hit)
        return reflected.attenuation + refracted.attenuation

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        eta = relative_ior(hit, self.ior)
        share = fresnel(dot(ray.direction, hit.normal), eta)
        return (
            Scatter(reflect(ray.direction, hit.normal), self.specular_color * share),
            Scatter(refract(ray.direction, hit.normal, eta), self.transmission_color * (1.0 - share), 0.0, eta),
        )

    def _is_smooth(self, eta: float) -> bool:
        return is_delta_btdf(self.roughness if self.roughness_v is None else max(self.roughness, self.roughness_v), eta)
