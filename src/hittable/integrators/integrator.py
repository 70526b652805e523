"""The base of users' integrators, and the scene that they are given."""

import math
from abc import abstractmethod
from typing import ClassVar, Protocol

from hittable.fields.plugin import Plugin
from hittable.kernel import Hit, Ray, Vec3


class SceneView(Protocol):
    """A scene as an integrator sees it."""

    def hit(self, ray: Ray, t_min: float = 0.0, t_max: float = math.inf) -> Hit | None: ...

    def background(self, direction: Vec3) -> Vec3: ...

    def sample_light(self, hit: Hit, u: Vec3 | None = None) -> tuple[Vec3, float, Vec3, float]: ...

    def light_pdf(self, ray: Ray, hit: Hit | None) -> float: ...

    def transmittance(self, ray: Ray, distance: float = math.inf) -> Vec3: ...


class Integrator(Plugin):
    """An algorithm that estimates the light along a camera's ray. A subclass has fields, and defines `radiance`.

    Its `scene` has these methods:
    hit(ray, t_min=0, t_max=inf) -> the closest `Hit`, or None. Its `material` always has `scatter`, `evaluate`,
        `emitted`, `albedo_at` and `interior`.
    background(direction) -> the radiance that a ray which hits nothing sees, with the discs of suns.
    sample_light(hit, u) -> (direction, distance, light, pdf) for one of all the lights, as `Light.illuminate` gives
        them. `light` and `pdf` allow for the chance of choosing that one. `u` may be left out.
    light_pdf(ray, hit) -> the pdf with which `sample_light` gives a ray from where it starts. `hit` is what that
        ray has hit, or None.
    transmittance(ray, distance=inf) -> the share of light that gets so far along a ray, as a Vec3.

    Hits have opacity and normal maps applied, and a single-sided face stops the rays that meet its front. A
    `ShadowCatcher` is matte, and a material's `inside` is left out. Other volumes give hits whose normal is zero and
    whose material is the volume.

    The methods of a hit's material return what `Material` describes. Its `scatter` may be called without `u`, and
    absorbs by an attenuation of 0, never by None. Its `evaluate` is estimated if the class has none. `random.random`
    draws from the path's Sobol sampler.
    """

    _signatures: ClassVar = {"radiance": "ray, scene"}

    @abstractmethod
    def radiance(self, ray: Ray, scene: SceneView) -> Vec3:
        """One estimate of the radiance that arrives along a camera's ray, against its direction."""
