"""A blend of two materials."""

import functools
from dataclasses import replace
from typing import Annotated, Any

from hittable.fields.kinds import FRACTION, Scalar, Varying
from hittable.fields.methods import provides
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, lerp, unit
from hittable.kernel.sampling import ALMOST_ONE
from hittable.kernel.vec3 import as_vec3
from hittable.materials.lobes import BLACK, scatter_from
from hittable.materials.material import Material
from hittable.materials.normal_mapping import mapped_normal
from hittable.textures.texture import Texture


class Mix(Material):
    """A weighted sum of two materials, with their emission, opacity and normal maps.

    first, second: the materials, which may have textures and may be mixes themselves.
    weight: the share of the second.

    If both have an inside, the solid has the first's.
    """

    first: Material
    second: Material
    weight: Annotated[Scalar, FRACTION] = 0.5

    def __post_init__(self) -> None:
        is_culled = [part.backface == "cull" for part in (self.first, self.second)]
        ensure(not any(is_culled), 'a part cannot have backface="cull"; give that to the Mix itself')
        is_hidden = [part.to_camera == "hidden" for part in (self.first, self.second)]
        ensure(not any(is_hidden), 'a part cannot have to_camera="hidden"; give that to the Mix itself')
        ensure(not (self.first._is_volume or self.second._is_volume), "a part cannot be a Volume; overlap two solids")
        self._lowered()

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        scatter = self._sample(ray, hit, u)
        if self._evaluates() and scatter.pdf > 0.0:
            value, pdf = self.evaluate(ray, hit, direction := unit(scatter.direction))
            return scatter_from(direction, value, pdf, scatter.eta)
        return scatter

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        first, second = [_evaluate(part, ray, hit, direction) for part in (self.first, self.second)]
        return lerp(first[0], second[0], self._share), lerp(first[1], second[1], self._share)

    def emitted(self, ray: Ray, hit: Hit) -> Vec3:
        first, second = [as_vec3(part.emitted(ray, hit)) for part in (self.first, self.second)]
        return super().emitted(ray, hit) + lerp(first, second, self._share)

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        parts: tuple[Any, Any] = self.first, self.second
        first, second = [BLACK if _is_black(part, hit) else as_vec3(part.albedo_at(ray, hit)) for part in parts]
        return lerp(first, second, self._share)

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        first, second = _specular(self.first, ray, hit), _specular(self.second, ray, hit)
        return _merged(first[0], second[0], self._share), _merged(first[1], second[1], self._share)

    def interior(self) -> tuple[float, Vec3]:
        first, second = _interior(self.first), _interior(self.second)
        return first if first[0] > 0.0 else second

    @property
    def _share(self) -> float:
        """The second's share of the rays that the surface stops."""
        weight = clamp(self.weight)
        second = weight * self.second.opacity
        return second / max((1.0 - weight) * self.first.opacity + second, 1e-30)

    def _sample(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        share = self._share
        if u.z < share:
            return _sample(self.second, ray, hit, Vec3(u.x, u.y, min(u.z / share, ALMOST_ONE)))
        return _sample(self.first, ray, hit, Vec3(u.x, u.y, min((u.z - share) / (1.0 - share), ALMOST_ONE)))

    def _evaluates(self) -> bool:
        return super()._evaluates() and self.first._evaluates() and self.second._evaluates()

    def _may_emit(self) -> bool:
        return Material._may_emit(self._lowered())

    def _lowered(self) -> Any:
        """Returns a copy that has its parts' opacity, and only the optional methods that they can support."""
        parts: list[Any] = [self.first._lowered(), self.second._lowered()]
        has = {name: [provides(type(part), name) for part in parts] for name in Material._signatures}
        kept = {
            "evaluate": all(has["evaluate"]),
            "albedo_at": all(has["albedo_at"]),
            "interior": any(has["interior"]),
            # One refracted ray cannot stand for two kinds of glass.
            "specular": all(map(max, has["specular"], has["evaluate"])) and not all(has["interior"]),
            "emitted": any(part._may_emit() for part in parts),
        }
        cls: Any = type(self)
        lowered = object.__new__(_without(cls, *[name for name in kept if not kept[name]]))
        vars(lowered).update(vars(super()._lowered()), first=parts[0], second=parts[1])
        factors = self.opacity, parts[0].opacity, parts[1].opacity, self.weight
        if any(isinstance(part.opacity, Varying) or part.opacity < 1.0 for part in parts):
            is_textured = any(isinstance(factor, Varying) for factor in factors)
            vars(lowered)["opacity"] = _MixedOpacity(*factors) if is_textured else _opacity(*factors)
        return lowered


@functools.cache
def _without(cls: Any, *methods: str) -> Any:
    """Returns a subclass of a mix without those of the methods that are ours."""
    body: dict[str, Any] = {x: getattr(Material, x, None) for x in methods if getattr(cls, x) is getattr(Mix, x)}
    body |= {"__module__": cls.__module__, "_lowered": _itself, "_may_emit": Material._may_emit}
    return type(cls.__name__, (cls,), body)


def _itself(mix: Mix) -> Mix:
    return mix


class _MixedOpacity(Texture):
    whole: Scalar
    first: Scalar
    second: Scalar
    weight: Scalar

    def value_at(self, hit: Hit) -> float:
        return _opacity(self.whole, self.first, self.second, clamp(self.weight))


def _opacity(whole: float, first: float, second: float, weight: float) -> float:
    return whole * lerp(first, second, weight)


def _is_black(part: Material, hit: Hit) -> bool:
    return part.backface == "black" and not hit.front_face


def _hit_for(part: Material, ray: Ray, hit: Hit) -> Hit:
    return hit if part.normal_map is None else replace(hit, normal=mapped_normal(part.normal_map, ray.direction, hit))


def _is_lost(part: Material, hit: Hit, own: Hit, direction: Vec3) -> bool:
    """Whether a part scatters nothing that way. Under its own normal map, it must mean the side that the mix does."""
    is_crossed = part.normal_map is not None and dot(direction, hit.normal) * dot(direction, own.normal) <= 0.0
    return is_crossed or _is_black(part, hit)


def _sample(part: Material, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
    own = _hit_for(part, ray, hit)
    scatter = part._sample(ray, own, u) if isinstance(part, Mix) else part.scatter(ray, own, u)
    if scatter is None or _is_lost(part, hit, own, as_vec3(scatter.direction)):
        return Scatter(hit.normal, BLACK)
    return Scatter(as_vec3(scatter.direction), as_vec3(scatter.attenuation), scatter.pdf, scatter.eta)


def _evaluate(part: Any, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
    own = _hit_for(part, ray, hit)
    value, pdf = part.evaluate(ray, own, direction)
    return (BLACK, 0.0) if _is_lost(part, hit, own, direction) else (as_vec3(value), pdf)


def _specular(part: Any, ray: Ray, hit: Hit) -> tuple[Scatter, ...]:
    if not provides(type(part), "specular") or _is_black(part, hit):
        return Scatter(hit.normal, BLACK), Scatter(ray.direction, BLACK)
    branches = part.specular(ray, _hit_for(part, ray, hit))
    return tuple([Scatter(as_vec3(x.direction), as_vec3(x.attenuation), 0.0, x.eta) for x in branches])


def _merged(first: Scatter, second: Scatter, share: float) -> Scatter:
    is_second = max(second.attenuation) * share > max(first.attenuation) * (1.0 - share)
    return (second if is_second else first)._replace(attenuation=lerp(first.attenuation, second.attenuation, share))


def _interior(part: Any) -> tuple[float, Vec3]:
    ior, absorption = part.interior() if provides(type(part), "interior") else (0.0, BLACK)
    return ior, as_vec3(absorption)
