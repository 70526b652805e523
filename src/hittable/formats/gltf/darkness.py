"""Lights that would leave a model in the dark.

Viewers cast no shadows and add light of their own, so authors put lights inside solid bulbs, or aim them at nothing.
"""

import math

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.geometry.hittable import Hittable
from hittable.kernel import Vec3, dot, length, sample_sphere
from hittable.kernel.ray import Ray
from hittable.lights.point_light import PointLight
from hittable.lights.spot_light import SpotLight
from hittable.scene.scene import Scene

_MAX_LIGHTS_TESTED = 4  # each ray is tested against every triangle
_RAYS = 24
_BULB = 0.1  # of the model's diagonal; anything larger is a room
_GOLDEN = (math.sqrt(5) - 1) / 2


def are_lights_blocked(scene: Scene) -> bool:
    """Whether it has lights, and each is shut in or turned away."""
    positioned = [light for light in scene.lights if isinstance(light, PointLight | SpotLight)]
    if not positioned or len(positioned) < len(scene.lights):
        return False
    low, high = scene.world.bounds()
    for light in positioned[:: math.ceil(len(positioned) / _MAX_LIGHTS_TESTED)]:
        reach = _BULB * length(high - low)
        if isinstance(scene.camera, AimedCamera):  # what it shares with the camera is a room too
            reach = min(reach, length(scene.camera.position - light.position) / 2)
        if not _faces_away(light, low, high) and not _is_enclosed(light.position, scene.world, reach):
            return False
    return True


def _faces_away(light: PointLight | SpotLight, low: Vec3, high: Vec3) -> bool:
    """Whether the whole of the model's box is behind a spot, but for a sliver such as the lamp's own housing."""
    if not isinstance(light, SpotLight) or light.angle > 180:
        return False
    axis = light.direction / length(light.direction)
    farthest = Vec3(*np.where(np.array(axis) > 0, high, low).tolist())
    return dot(farthest - light.position, axis) <= 0.01 * length(high - low)


def _is_enclosed(position: Vec3, world: Hittable, reach: float) -> bool:
    for k in range(_RAYS):
        direction = sample_sphere(Vec3((k + 0.5) / _RAYS, k * _GOLDEN % 1.0, 0.5))
        hit = world.hit(Ray(position, direction), 0.0, reach)
        if hit is None:
            return False
        # Shadow rays run toward the light, so they meet the side that this ray does not.
        if hit.material and (hit.material.opacity != 1.0 or (hit.material.backface == "cull" and hit.front_face)):
            return False
    return True
