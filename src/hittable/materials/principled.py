"""The material of glTF."""

import math
from typing import Annotated

from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NOT_NEGATIVE, SPECIALIZED, UNTEXTURED, Color, Limits, Scalar
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, reflect, refract
from hittable.materials.layers import Base, Layers, layers_of
from hittable.materials.lobes import BLACK, WHITE, cosine_weighted, frame_at, relative_ior, scatter_from, sharpness
from hittable.materials.material import Material
from hittable.materials.microfacet import is_smooth, microfacets_of, safe_unit
from hittable.materials.volume import Volume


class Principled(Material):
    """Metal, plastic, glass or cloth, by the parameters of glTF 2.0 and its extensions. It never gains energy.

    base_color: a metal's reflection head-on, a dielectric's matte colour, or what glass lets through.
    metallic: 0 for a dielectric, 1 for a metal.
    roughness: 0 for polished, up to 1; the GGX microfacets' alpha is its square.
    ior: the dielectric's refractive index, which sets how much it reflects.
    specular_weight, specular_color: scale the dielectric's reflection, and tint it head-on.
    transmission: the share of the dielectric that is glass rather than matte.
    thin: whether the glass is a sheet, which light passes without bending, rather than the surface of a solid.
    absorption: per unit length inside a solid; exp(-absorption x distance) of the light is left.
    clearcoat, clearcoat_roughness: the strength and roughness of a varnish over everything.
    sheen_color, sheen_roughness: the reflection from fibres at grazing angles, and how far it spreads from them.
    inside: a `Volume` that fills the solid, for subsurface scattering. With it, a `transmission` of 0 stands for 1.
    """

    base_color: Annotated[Color, FRACTION] = Vec3(0.8, 0.8, 0.8)
    metallic: Annotated[Scalar, FRACTION] = 0.0
    roughness: Annotated[Scalar, FRACTION] = 0.5
    ior: Annotated[float, Limits(1.0, 1000.0), KEYWORD_ONLY] = 1.5
    specular_weight: Annotated[Scalar, FRACTION, KEYWORD_ONLY] = 1.0
    specular_color: Annotated[Color, NOT_NEGATIVE, KEYWORD_ONLY] = Vec3(1.0, 1.0, 1.0)
    transmission: Annotated[Scalar, FRACTION, KEYWORD_ONLY, SPECIALIZED] = 0.0
    thin: Annotated[bool, KEYWORD_ONLY] = False
    absorption: Annotated[Color, NOT_NEGATIVE, UNTEXTURED, KEYWORD_ONLY] = Vec3(0.0, 0.0, 0.0)
    clearcoat: Annotated[Scalar, FRACTION, KEYWORD_ONLY, SPECIALIZED] = 0.0
    clearcoat_roughness: Annotated[Scalar, FRACTION, KEYWORD_ONLY] = 0.0
    sheen_color: Annotated[Color, FRACTION, KEYWORD_ONLY, SPECIALIZED] = Vec3(0.0, 0.0, 0.0)
    sheen_roughness: Annotated[Scalar, FRACTION, KEYWORD_ONLY] = 0.5
    inside: Annotated[Volume | None, KEYWORD_ONLY] = None

    def __post_init__(self) -> None:
        if self.inside is not None:
            ensure(isinstance(self.absorption, Vec3), "with inside, absorption takes no rows")
            ensure(self.thin is False, "a thin sheet has no inside")
            if isinstance(self.transmission, float) and self.transmission == 0.0:
                vars(self)["transmission"] = 1.0

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        frame = frame_at(hit)
        layers = self._layers(hit, frame.wo(ray))
        wo, base = layers.wo, layers.base
        coat, micro, sharp, _ = layers.lobe_weights()
        if base.glass > 0.0 and u.z < sharp:
            return _specular_transmission(ray, hit, base, layers.transmitted * (layers.transmittance() / sharp))
        wi, eta, side = cosine_weighted(u), 1.0, 1.0
        if u.z < sharp + coat + micro:
            on_coat = layers.coat > 0.0 and u.z < sharp + coat
            roughness = layers.coat_roughness if on_coat else base.roughness
            if is_smooth(roughness):
                weight = WHITE * layers.coat_albedo if on_coat else layers.reflected * layers.transmittance()
                return Scatter(reflect(ray.direction, hit.normal), weight / (coat if on_coat else micro))
            wm = microfacets_of("ggx", roughness).sample(wo, u)
            wi = reflect(-wo, wm)
            if base.glass > 0.0 and not on_coat:
                p_reflect = base.reflection_probability(*base.split(dot(wo, wm)))
                if p_reflect < 1.0 and u.z >= sharp + coat + micro * p_reflect:
                    side, eta = -1.0, 1.0 if base.thin else base.eta
                    wi = Vec3(wi.x, wi.y, -wi.z) if base.thin else safe_unit(refract(-wo, wm, eta))
        if wi.z * side <= 0.0:
            return Scatter(hit.normal, BLACK)
        value, pdf = layers.evaluate(wi)
        return scatter_from(frame.world(wi), value, pdf, eta)

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        frame = frame_at(hit)
        return self._layers(hit, frame.wo(ray)).evaluate(frame.local(direction))

    def interior(self) -> tuple[float, Vec3]:
        if self.transmission == 0.0 or self.thin:
            return 0.0, BLACK
        return self.ior, self.absorption

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return self._layers(hit, frame_at(hit).wo(ray)).albedo()

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        layers = self._layers(hit, frame_at(hit).wo(ray))
        base, transmittance = layers.base, layers.transmittance()
        sharp = max(sharpness(base.roughness), base.glass)  # inside glass there is no ambient light to stand in
        mirrored = layers.reflected * (transmittance * sharp) + layers.coat_albedo * sharpness(layers.coat_roughness)
        refracted = _specular_transmission(ray, hit, base, layers.transmitted * transmittance)
        return Scatter(reflect(ray.direction, hit.normal), mirrored), refracted

    def _layers(self, hit: Hit, wo: Vec3) -> Layers:
        color, metal, weight = clamp(self.base_color), clamp(self.metallic), clamp(self.specular_weight)
        eta, tint, glass, coat, sheen = self.ior, color, 0.0, clamp(self.clearcoat), clamp(self.sheen_color)
        if self.transmission > 0.0:
            glass = (1.0 - metal) * min(self.transmission, 1.0)
            if not self.thin:
                # Light crosses a solid's surface twice, and has the base colour after both.
                eta, tint = relative_ior(hit, self.ior), Vec3(*[math.sqrt(channel) for channel in color])
        head_on = ((eta - 1.0) / (eta + 1.0)) ** 2
        f0 = clamp(self.specular_color * head_on) * weight
        f90 = min(50.0 * head_on, 1.0) * weight  # Schlick's curve alone would keep a rim where the indices match
        opaque = max(1.0 - metal - glass, 0.0)
        base = Base(
            color, self.roughness, metal, opaque, glass, f0, f90, self.specular_color * weight, tint, eta, self.thin
        )
        return layers_of(wo, base, sheen, self.sheen_roughness, coat, self.clearcoat_roughness)


def _specular_transmission(ray: Ray, hit: Hit, base: Base, weight: Vec3) -> Scatter:
    if base.glass == 0.0 or base.thin:
        return Scatter(ray.direction, weight)
    return Scatter(refract(ray.direction, hit.normal, base.eta), weight, 0.0, base.eta)
