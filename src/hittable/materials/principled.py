"""The material of glTF."""

import functools
import math
from typing import Annotated, Any, ClassVar, NamedTuple

from hittable.fields.kinds import (
    FINITE,
    FRACTION,
    KEYWORD_ONLY,
    NON_COLOR,
    NOT_NEGATIVE,
    SPECIALIZED,
    UNTEXTURED,
    Color,
    Limits,
    Scalar,
)
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, lerp, reflect, refract, sample_sphere
from hittable.kernel.basis import basis
from hittable.materials.layers import Base, Layers, layers_of
from hittable.materials.lobes import (
    BLACK,
    WHITE,
    Frame,
    cosine_weighted,
    mean,
    relative_ior,
    scatter_from,
    sharpness,
    turned_frame,
)
from hittable.materials.material import Material
from hittable.materials.microfacet import is_smooth, microfacets_of, safe_unit
from hittable.materials.normal_mapping import mapped_normal
from hittable.materials.thin_film import Film
from hittable.materials.volume import Volume


class _Frames(NamedTuple):
    """The shading frames of the base and of the coat. If they `are_apart`, their normals need not be the hit's."""

    base: Frame
    coat: Frame
    are_apart: bool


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
    clearcoat_normal_map: the varnish's own, or (0.5, 0.5, 1) for a flat one. With None it follows `normal_map`.
    sheen_color, sheen_roughness: the reflection from fibres at grazing angles, and how far it spreads from them.
    anisotropy: makes it rougher along the tangent, as brushed metal is; alpha there goes toward 1 by its square.
    anisotropy_map: another direction for that, along (tangent, bitangent), stored in red and green as (n + 1) / 2.
    anisotropy_rotation: turns the direction, in degrees from the tangent toward the bitangent.
    iridescence: the share of the base that is under a thin film, such as soap or oil, which colours its reflection.
    iridescence_ior, iridescence_thickness: the film's refractive index, and its thickness in nanometres.
    inside: a `Volume` that fills the solid, for subsurface scattering. With it, a `transmission` of 0 stands for 1.

    The `ior` of a solid is absolute, as a `Dielectric`'s is, and otherwise it is relative to what is outside.

    It departs from the formulas in glTF's appendix where they gain or lose energy. The matte colour gets what the gloss
    leaves over, and light that bounces between microfacets is kept, except in glass. So a white metal returns all the
    light within 1%, with `anisotropy` too.

    The thin film lies beneath any sheen or coat, and its colours are strongest from about 100 to 700 nanometres. What
    it does not reflect in its brightest channel goes on to the base. It uses Fresnel's equations for each polarisation
    in place of Schlick's, so it is paler at oblique angles than in most viewers.

    A clear coat also follows the bump map, unless it has a `clearcoat_normal_map`. The `normals` integrator and the
    denoiser then see neither layer's map.

    glTF's `specularFactor` is `specular_weight`, its `anisotropyStrength` is `anisotropy`, and its `anisotropyTexture`
    is `anisotropy_map`. A `thicknessFactor` of 0 is `thin`, and `attenuationColor` and `attenuationDistance` give
    `absorption`. A glTF coat without a normal texture is flat. For a factor times a texture, give the `Bitmap` a
    `factor`.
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
    clearcoat_normal_map: Annotated[Color | None, FRACTION, NON_COLOR, KEYWORD_ONLY] = None
    sheen_color: Annotated[Color, FRACTION, KEYWORD_ONLY, SPECIALIZED] = Vec3(0.0, 0.0, 0.0)
    sheen_roughness: Annotated[Scalar, FRACTION, KEYWORD_ONLY] = 0.5
    anisotropy: Annotated[Scalar, FRACTION, KEYWORD_ONLY, SPECIALIZED] = 0.0
    anisotropy_map: Annotated[Color | None, FRACTION, NON_COLOR, KEYWORD_ONLY] = None
    anisotropy_rotation: Annotated[Scalar, FINITE, KEYWORD_ONLY, SPECIALIZED] = 0.0
    iridescence: Annotated[Scalar, FRACTION, KEYWORD_ONLY, SPECIALIZED] = 0.0
    iridescence_ior: Annotated[float, Limits(1.0, 1000.0), KEYWORD_ONLY, SPECIALIZED] = 1.3
    iridescence_thickness: Annotated[Scalar, NOT_NEGATIVE, KEYWORD_ONLY, SPECIALIZED] = 400.0
    inside: Annotated[Volume | None, KEYWORD_ONLY] = None

    _base_normal_map: ClassVar[Any] = None
    """The normal map, where the material and not the renderer applies it."""

    def __post_init__(self) -> None:
        if self.inside is not None:
            ensure(isinstance(self.absorption, Vec3), "with inside, absorption takes no rows")
            ensure(self.thin is False, "a thin sheet has no inside")
            if isinstance(self.transmission, float) and self.transmission == 0.0:
                vars(self)["transmission"] = 1.0

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        frames = self._frames(ray, hit)
        layers = self._layers(ray, hit, frames)
        wo, base = layers.wo, layers.base
        coat, micro, sharp, sheen, _ = layers.lobe_weights()
        if base.glass > 0.0 and u.z < sharp:
            return _specular_transmission(ray, hit, frames, base, layers.transmitted * (layers.transmittance() / sharp))
        wi, eta, side = cosine_weighted(u), 1.0, 1.0
        if sheen > 0.0 and u.z >= 1.0 - sheen:  # which is brightest near the horizon, so it is sampled uniformly
            wi = sample_sphere(Vec3(0.5 * u.x, u.y, u.z))
        on_coat = layers.coat > 0.0 and u.z < sharp + coat
        frame = frames.coat if frames.are_apart and on_coat else frames.base
        if u.z < sharp + coat + micro:
            roughness = layers.coat_roughness if on_coat else base.roughness
            roughness_x = layers.coat_roughness if on_coat else base.roughness_x
            if is_smooth(roughness_x):
                weight = WHITE * layers.coat_albedo if on_coat else layers.reflected * layers.transmittance()
                return _specular_reflection(ray, hit, frames, frame.z, weight / (coat if on_coat else micro))
            if frames.are_apart and on_coat:
                wo = layers.coat_wo
            wm = microfacets_of("ggx", roughness_x, roughness).sample(wo, u)
            wi = reflect(-wo, wm)
            if base.glass > 0.0 and not on_coat:
                p_reflect = base.reflection_probability(*base.split(dot(wo, wm)))
                if p_reflect < 1.0 and u.z >= sharp + coat + micro * p_reflect:
                    side, eta = -1.0, 1.0 if base.thin else base.eta
                    wi = Vec3(wi.x, wi.y, -wi.z) if base.thin else safe_unit(refract(-wo, wm, eta))
        direction = frame.world(wi)
        if wi.z * side <= 0.0 or (frames.are_apart and dot(direction, hit.normal) * side <= 0.0):
            return Scatter(hit.normal, BLACK)
        value, pdf = _evaluate(layers, hit, frames, direction) if frames.are_apart else layers.evaluate(wi, wi)
        return scatter_from(direction, value, pdf, eta)

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        frames = self._frames(ray, hit)
        return _evaluate(self._layers(ray, hit, frames), hit, frames, direction)

    def interior(self) -> tuple[float, Vec3]:
        if self.transmission == 0.0 or self.thin:
            return 0.0, BLACK
        return self.ior, self.absorption

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return self._layers(ray, hit, self._frames(ray, hit)).albedo()

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        frames = self._frames(ray, hit)
        layers = self._layers(ray, hit, frames)
        base, transmittance = layers.base, layers.transmittance()
        sharp = max(sharpness(base.roughness_x), base.glass)  # inside glass there is no ambient light to stand in
        beneath, coat = (
            layers.reflected * (transmittance * sharp),
            layers.coat_albedo * sharpness(layers.coat_roughness),
        )
        normal = frames.coat.z if frames.are_apart and coat > mean(beneath) else frames.base.z
        refracted = _specular_transmission(ray, hit, frames, base, layers.transmitted * transmittance)
        return _specular_reflection(ray, hit, frames, normal, beneath + coat), refracted

    def _lowered(self) -> Any:
        """Returns a copy that applies its own normal map, if the coat has another. Both start from the bare normal."""
        lowered = super()._lowered()
        if self.clearcoat_normal_map is None or lowered.normal_map is None:
            return lowered
        cls: Any = type(self)
        copy = object.__new__(_with_base_normal_map(cls))
        vars(copy).update(vars(lowered), normal_map=None, base_normal_map=lowered.normal_map)
        return copy

    def _frames(self, ray: Ray, hit: Hit) -> _Frames:
        normal = (
            hit.normal if self._base_normal_map is None else mapped_normal(self._base_normal_map, ray.direction, hit)
        )
        base = Frame(*basis(normal), normal)
        if self.anisotropy > 0.0:
            x, y, _ = Vec3(1.0, 0.0, 0.0) if self.anisotropy_map is None else 2.0 * self.anisotropy_map - 1.0
            cosine, sine = (
                math.cos(math.radians(self.anisotropy_rotation)),
                math.sin(math.radians(self.anisotropy_rotation)),
            )
            base = turned_frame(hit, normal, cosine * x - sine * y, sine * x + cosine * y)
        if self.clearcoat_normal_map is None:
            return _Frames(base, base, False)
        normal = mapped_normal(self.clearcoat_normal_map, ray.direction, hit)
        return _Frames(base, Frame(*basis(normal), normal), True)

    def _layers(self, ray: Ray, hit: Hit, frames: _Frames) -> Layers:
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
        roughness = roughness_x = self.roughness
        if self.anisotropy > 0.0:
            roughness = clamp(roughness)
            roughness_x = math.sqrt(lerp(roughness * roughness, 1.0, min(self.anisotropy, 1.0) ** 2))
        base = Base(
            *(color, roughness, roughness_x, self.anisotropy > 0.0, metal, opaque, glass),
            *(f0, f90, self.specular_color * weight, tint, eta, self.thin),
            Film(clamp(self.iridescence), self.iridescence_ior, self.iridescence_thickness),
        )
        views = frames.base.wo(ray), frames.coat.wo(ray)
        return layers_of(*views, base, sheen, self.sheen_roughness, coat, self.clearcoat_roughness)


@functools.cache
def _with_base_normal_map(cls: Any) -> Any:
    body = {"__annotations__": {"base_normal_map": Annotated[Color | None, NON_COLOR, KEYWORD_ONLY]}}
    others = {"__module__": cls.__module__, "base_normal_map": None, "_base_normal_map": property(_base_normal_map)}
    return type(cls.__name__, (cls,), body | others)


def _base_normal_map(material: Any) -> Any:
    return material.base_normal_map


def _evaluate(layers: Layers, hit: Hit, frames: _Frames, direction: Vec3) -> tuple[Vec3, float]:
    height = dot(direction, hit.normal) if frames.are_apart else None
    return layers.evaluate(frames.base.local(direction), frames.coat.local(direction), height)


def _specular_reflection(ray: Ray, hit: Hit, frames: _Frames, normal: Vec3, weight: Vec3) -> Scatter:
    direction = reflect(ray.direction, normal)
    return Scatter(direction, BLACK if frames.are_apart and dot(direction, hit.normal) <= 0.0 else weight)


def _specular_transmission(ray: Ray, hit: Hit, frames: _Frames, base: Base, weight: Vec3) -> Scatter:
    if base.glass == 0.0 or base.thin:
        return Scatter(ray.direction, weight)
    direction = refract(ray.direction, frames.base.z, base.eta)
    return Scatter(
        direction, BLACK if frames.are_apart and dot(direction, hit.normal) >= 0.0 else weight, 0.0, base.eta
    )
