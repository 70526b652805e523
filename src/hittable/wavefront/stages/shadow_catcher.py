"""What integrators do with a camera ray that ends on a shadow catcher.

They add the direct light that the catcher would get with nothing in the way, and send a shadow ray that adds the same
again if it arrives. The film divides the two, so where nothing casts a shadow there is no noise either.
"""

import math

from hittable.film.film import LUMINANCE
from hittable.film.tiling import MOST_SLOTS
from hittable.kernel import Vec3, dot
from hittable.wavefront.lights.environment import EnvironmentLight, radiance_toward
from hittable.wavefront.vertex import Vertex, add_shadow_ray
from hittable.wavefront.wave import add_radiance, check_finite, is_nonzero

FILM_PLANES = 3
_BEHIND, _LIGHT = MOST_SLOTS, 2 * MOST_SLOTS
"""Where the slots of the two further planes begin. The first holds what is seen behind catchers, and its weight. The
second holds the light that reaches them, and what would with nothing in the way."""


def catch_light_sample(vertex: Vertex, bounces: int) -> None:
    if vertex.path.depth == 0 and bounces > 0 and is_nonzero(vertex.item.light.value):
        direction, slot = vertex.toward_light(), vertex.path.slot + _LIGHT
        light = dot(vertex.item.light.value, LUMINANCE) * dot(direction, vertex.hit.normal) * (1.0 / math.pi)
        if light > 0.0:
            add_radiance(vertex.wave, slot, Vec3(0.0, light, 0.0))
            vertex.spawn_shadow_ray(direction, Vec3(light, 0.0, 0.0), slot)


def catch_light_along(vertex: Vertex, direction: Vec3, distance: float, light: float) -> None:
    """Add light that is shadowed by whatever lies within a distance."""
    slot = vertex.path.slot + _LIGHT
    add_radiance(vertex.wave, slot, Vec3(0.0, light, 0.0))
    add_shadow_ray(vertex.wave, vertex.offset_origin(direction), direction, distance, Vec3(light, 0.0, 0.0), slot)


def catch_unshadowed_light(vertex: Vertex, light: float) -> None:
    add_radiance(vertex.wave, vertex.path.slot + _LIGHT, Vec3(light, light, 0.0))


def show_behind(vertex: Vertex, environment: EnvironmentLight, weight: float) -> None:
    """Add the background that the catcher hides."""
    behind = radiance_toward(environment, vertex.item.ray.direction) if environment.is_seen else Vec3(0.0, 0.0, 0.0)
    if check_finite(vertex.wave, vertex.path.slot, environment.background.form, behind):
        add_radiance(vertex.wave, vertex.path.slot + _BEHIND, behind * weight, weight)
