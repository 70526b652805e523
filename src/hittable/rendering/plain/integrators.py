"""The built-in integrators, written for one ray as a user's is."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from hittable.errors import InvalidValueError
from hittable.kernel import Ray, Vec3, dot, sample_cosine
from hittable.kernel.random_numbers import random_triple
from hittable.materials.lobes import BLACK, WHITE
from hittable.rendering.plain.scene_view import PlainSceneView
from hittable.rendering.settings import Settings
from hittable.wavefront.media import absorbed

_FIRST_ROULETTE = 5
"""The first bounce at which Russian roulette may end a path."""


def radiance_function(settings: Settings) -> Callable[[Ray, Any], Any]:
    if not isinstance(settings.integrator, str):
        return settings.integrator.radiance
    functions: dict[str, Callable[[Ray, Any], Any]] = {
        "path": partial(_path, bounces=settings.bounces),
        "ao": partial(_ambient_occlusion, distance=settings.ao_distance),
        "normals": _normals,
    }
    if settings.integrator not in functions:
        names = ", ".join(map(repr, functions))
        raise InvalidValueError(
            f"compiled=False takes the integrators {names} and your own, not {settings.integrator!r}"
        )
    return functions[settings.integrator]


def _normals(ray: Ray, scene: PlainSceneView) -> Vec3:
    hit = scene.hit(ray)
    return scene.background(ray.direction) if hit is None else 0.5 * (hit.normal + 1.0)


def _ambient_occlusion(ray: Ray, scene: PlainSceneView, distance: float) -> Vec3:
    if (hit := scene.hit(ray)) is None:
        return scene.background(ray.direction)
    hit = replace(hit, normal=hit.geometric_normal)
    return scene.transmittance(hit.spawn(sample_cosine(hit.normal, random_triple())), distance)


def _path(ray: Ray, scene: PlainSceneView, bounces: int) -> Vec3:
    """Trace a path with next event estimation and MIS. `media` are the solids that it is in, the innermost last."""
    radiance, throughput, pdf, eta, media = BLACK, WHITE, 0.0, 1.0, [(1.0, BLACK)]
    for depth in range(bounces + 1):
        hit = scene.hit(ray)
        weight = _power_heuristic(pdf, scene.light_pdf(ray, hit)) if pdf else 1.0
        if hit is None:
            return radiance + absorbed(throughput, media[-1][1], math.inf) * weight * scene.background(ray.direction)
        medium, beyond = hit.material.interior(), media
        if medium[0] > 0.0:
            media = media if hit.front_face or medium in media[1:] else [*media, medium]  # the camera is inside it
            last = len(media) - 1 - media[::-1].index(medium) if not hit.front_face else 0
            beyond = [*media, medium] if hit.front_face else media[:last] + media[last + 1 :]
            hit = replace(hit, outside_ior=(media if hit.front_face else beyond)[-1][0])
        throughput = absorbed(throughput, media[-1][1], hit.t)
        radiance += throughput * weight * hit.material.emitted(ray, hit)
        if depth == bounces:
            break
        radiance += throughput * _direct_light(ray, hit, scene, media[-1], beyond[-1])
        scatter = hit.material.scatter(ray, hit)
        throughput, eta = throughput * scatter.attenuation / scatter.eta**2, eta * scatter.eta
        survival = min(max(throughput) * eta**2, 0.95) if depth + 1 >= _FIRST_ROULETTE else float(max(throughput) > 0.0)
        if random.random() >= survival:
            break
        throughput, pdf = throughput / survival, scatter.pdf * hit.material.has_evaluate
        ray, media = hit.spawn(scatter.direction), beyond if dot(scatter.direction, hit.normal) < 0.0 else media
    return radiance


def _direct_light(ray: Ray, hit: Any, scene: PlainSceneView, near: tuple[float, Vec3], far: tuple[float, Vec3]) -> Vec3:
    direction, distance, light, light_pdf = scene.sample_light(hit)
    # Without `evaluate`, scattered rays find all the lights that they can hit.
    if not any(light) or (light_pdf and not hit.material.has_evaluate):
        return BLACK
    value, pdf = hit.material.evaluate(ray, hit, direction)
    scene.estimates = False
    if not any(value):
        return BLACK
    ior, absorption = far if dot(direction, hit.normal) < 0.0 else near
    arriving = absorbed(light, absorption, distance) * scene.transmittance(hit.spawn(direction), distance)
    return value * arriving * (_power_heuristic(light_pdf, pdf) * (near[0] / ior) ** 2)  # type: ignore[no-any-return]


def _power_heuristic(pdf: float, other: float) -> float:
    return 1.0 / (1.0 + min(other / pdf, 1e100) ** 2) if pdf else 1.0
