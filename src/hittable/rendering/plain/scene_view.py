"""The `scene` that an integrator is given in plain Python."""

import math
import random
from dataclasses import replace
from typing import Any

from hittable.fields.methods import is_outdated, provides
from hittable.geometry.hittable import Hittable
from hittable.kernel import Hit, Ray, Vec3, length, sample_sphere, unit
from hittable.kernel.random_numbers import random_triple
from hittable.kernel.vec3 import as_vec3
from hittable.lights.background import TO_LOCAL
from hittable.lights.uniform import Uniform
from hittable.materials.lambertian import NEUTRAL, Lambertian
from hittable.materials.lobes import BLACK, WHITE
from hittable.materials.normal_mapping import mapped_normal
from hittable.rendering.plain.area_lights import AreaLight, AreaLights
from hittable.rendering.plain.derivatives import with_derivatives
from hittable.rendering.plain.materials import PlainMaterial
from hittable.rendering.plain.volumes import PlainVolumes
from hittable.scene.scene import Scene, background_of
from hittable.textures.evaluation import at_hit, with_held_textures
from hittable.textures.vertex_color import VertexColor

LightSample = tuple[Vec3, float, Vec3, float]
_GREY, _VERTEX_COLORED = Lambertian(NEUTRAL), Lambertian(VertexColor())


class PlainSceneView:
    """A scene's hits and lights, found with no BVH. Each light is as likely as the background, or as all area lights.

    first_missed: whether the first ray since it was set to None has missed.
    weight: the product of the weights that volumes have given to hits, which multiplies a sample.
    first_t_max: where that first ray ends.
    """

    def __init__(self, scene: Scene, volumes: PlainVolumes) -> None:
        self._world, self._volumes = volumes.surfaces, volumes
        self._area, self._to_local = AreaLights(self._world), TO_LOCAL[scene.up]
        self._background: Any = background_of(scene, self._area.any_emit or volumes.any_emit)
        self._lights: list[Any] = [with_held_textures(light) for light in scene.lights]
        self._suns = [light for light in self._lights if provides(type(light), "seen_along")]
        self._is_lit_by_sky = not isinstance(self._background, Uniform) or any(self._background.radiance(WHITE))
        self._aims = all(provides(type(self._background), name) for name in ("sample", "pdf"))
        self._choices = len(self._lights) + self._is_lit_by_sky + bool(self._area.all)
        self.estimates, self.weight = False, WHITE
        self.first_missed: bool | None = None
        self.first_t_max = math.inf

    def hit(self, ray: Ray, t_min: float = 0.0, t_max: float = math.inf) -> Hit | None:
        t_max = min(t_max, self.first_t_max) if self.first_missed is None else t_max
        start = t_min = max(t_min, _least_t(ray))
        while hit := self._crossing(ray, t_min, t_max):
            hit = with_derivatives(self._world, ray, hit)
            material, t_min = at_hit(hit.material, hit), hit.t
            if material.to_camera == "hidden" and self.first_missed is None:
                continue
            if (alpha := _alpha(material, hit.front_face)) >= 1.0 or random.random() < alpha:
                normal = (
                    hit.normal
                    if material.normal_map is None
                    else mapped_normal(material.normal_map, unit(ray.direction), hit)
                )
                hit = replace(hit, normal=normal, material=PlainMaterial(hit.material, self))
                break
        collision, weight = self._volumes.collision(ray, start, t_max if hit is None else hit.t)
        self.weight *= weight
        hit = replace(collision, material=PlainMaterial(collision.material, self)) if collision else hit
        self.first_missed = hit is None if self.first_missed is None else self.first_missed
        return hit

    def background(self, direction: Vec3) -> Vec3:
        direction = unit(as_vec3(direction))
        return sum((as_vec3(sun.seen_along(direction)[0]) for sun in self._suns), self._sky(direction))

    def sample_light(self, hit: Hit, u: Vec3 | None = None) -> LightSample:
        x, y, z = random_triple() if u is None else as_vec3(u)
        choice, z = divmod(min(z, 1.0 - 1e-9) * self._choices, 1.0)
        if choice < len(self._lights):
            found = self._sample_punctual(self._lights[int(choice)], hit, Vec3(x, y, z))
        elif choice == len(self._lights) and self._is_lit_by_sky:
            found = self._sample_sky(Vec3(x, y, z))
        elif self._area.all:
            which, z = divmod(z * len(self._area.all), 1.0)
            found = self._sample_area(self._area.all[int(which)], hit, Vec3(x, y, z))
        else:
            found = None
        if found is None or not any(found[2]):
            return hit.normal, 0.0, BLACK, 0.0
        direction, distance, light, pdf = found
        pdf = self.light_pdf(Ray(hit.point, direction), None) if pdf and distance == math.inf else pdf / self._choices
        return direction, distance, light * self._choices, pdf

    def light_pdf(self, ray: Ray, hit: Hit | None) -> float:
        if hit is not None:
            light = self._area.at(hit)
            return light.pdf(ray.origin, hit) / (self._choices * len(self._area.all)) if light else 0.0
        direction = unit(ray.direction)
        pdf = self._background.pdf(self._to_local @ direction) if self._aims else self._is_lit_by_sky / (4.0 * math.pi)
        return float(sum((sun.seen_along(direction)[1] for sun in self._suns), pdf) / max(self._choices, 1))

    def transmittance(self, ray: Ray, distance: float = math.inf) -> Vec3:
        share, t_min = 1.0, _least_t(ray)
        while share and (hit := self._crossing(ray, t_min, distance * (1.0 - 1e-4))):
            share, t_min = share * (1.0 - _alpha(at_hit(hit.material, hit), not hit.front_face)), hit.t
        return self._volumes.transmittance(ray, distance) * share if share else BLACK

    def _crossing(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        if not t_min < t_max or (hit := Hittable.hit(self._world, ray, t_min, t_max)) is None:
            return None
        default = _VERTEX_COLORED if hit.shape._has_vertex_colors else _GREY
        return replace(hit, material=(default if hit.material is None else hit.material)._lowered())

    def _sky(self, direction: Vec3) -> Vec3:
        return as_vec3(self._background.radiance(self._to_local @ direction))

    def _sample_sky(self, u: Vec3) -> LightSample | None:
        local, pdf = self._background.sample(u) if self._aims else (sample_sphere(u), 0.25 / math.pi)
        direction = self._to_local.T @ as_vec3(local)
        return (direction, math.inf, self._sky(direction) / pdf, pdf) if pdf > 0.0 else None

    def _sample_punctual(self, light: Any, hit: Hit, u: Vec3) -> LightSample | None:
        direction, distance, value, pdf = light.illuminate(hit.point, u)
        if is_outdated(type(light), "illuminate") and pdf > 0.0:
            value = as_vec3(light.seen_along(direction)[0]) / pdf
        is_seen = provides(type(light), "seen_along")
        return (as_vec3(direction), distance, as_vec3(value), pdf * is_seen) if distance > 0.0 else None

    def _sample_area(self, light: AreaLight, hit: Hit, u: Vec3) -> LightSample | None:
        """Sample a point, and trace a ray to it, which tells whether CSG has left it there and what it emits."""
        target = light.sample(hit.point, u)
        if target == hit.point:
            return None
        origin = hit.spawn(target - hit.point).origin
        ray, distance = Ray(origin, unit(target - origin)), length(target - origin)
        slack = 1e-6 * distance + _least_t(ray)
        found = self._crossing(ray, distance - slack, distance + slack)
        if (
            found is None
            or self._area.at(found) is not light
            or not (pdf := light.pdf(origin, found) / len(self._area.all)) > 0.0
        ):
            return None
        material = at_hit(found.material, found)
        radiance = as_vec3(material.emitted(ray, found)) * _alpha(material, found.front_face)
        return ray.direction, distance, radiance / pdf, pdf


def _alpha(material: Any, front_face: bool) -> float:
    return 0.0 if material.backface == "cull" and not front_face else float(material.opacity)


def _least_t(ray: Ray) -> float:
    """Return a t within which a hit is only the surface that the ray starts on."""
    return 1e-11 * (1.0 + length(ray.origin)) / max(length(ray.direction), 1e-300)
