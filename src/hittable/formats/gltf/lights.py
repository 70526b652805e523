"""KHR_lights_punctual: its lights, and the exposure that turns candela and lux into our units."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.import_log import ImportLog
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Vec3
from hittable.lights.light import Light
from hittable.lights.point_light import PointLight
from hittable.lights.spot_light import SpotLight
from hittable.lights.sun_light import SunLight
from hittable.scene.scene import Scene

MIN_IRRADIANCE, MAX_IRRADIANCE = math.pi / 4, 1.5 * math.pi
"""The range of typical irradiance that is left alone. Under pi, a white surface shows as white."""

_PROBES = 256
_MAX_LIGHTS_TESTED = 256
_FIXTURE = 0.25  # of the model's diagonal; anything larger around a light is a room


def light_at(light: JsonObject, matrix: Matrix, log: ImportLog) -> Light | None:
    """Convert a light. Returns None for one that is switched off."""
    kind = light.choice("type", ("point", "spot", "directional"))
    strength = light.numbers("color", (1, 1, 1)).clip(0, 1) * light.number("intensity", 1.0, 0.0)
    _, _, backward, position = matrix[:3].T
    if not strength.any() or (kind != "point" and not backward.any()):
        return None
    if kind != "directional" and light.number("range", 0.0) > 0:
        log.add("a light's range is not used, so it fades by the square of the distance alone", light.place)
    direction = -backward / np.linalg.norm(backward)
    with light.error_context():
        if kind == "point":
            return PointLight(position, strength)
        if kind == "directional":
            return SunLight(direction, strength)
        outer = light.child("spot").number("outerConeAngle", math.pi / 4, 1e-6, math.pi)
        inner = light.child("spot").number("innerConeAngle", 0.0, 0.0, outer)
        return SpotLight(position, direction, strength, 2 * math.degrees(outer), 2 * math.degrees(inner))


def exposure_for(scenes: Sequence[Scene]) -> float:
    """Return one factor for all the lights of a model's scenes. It is 1 unless they would be too dark or too bright.

    No fixed factor serves: exporters write the same bulb as 1, as 100 or as 50,000 candela.
    """
    lit = [level for scene in scenes if scene.lights for level in _levels(scene) if 0 < level < math.inf]
    typical = float(np.median(lit)) if lit else math.pi
    return 1.0 if MIN_IRRADIANCE <= typical <= MAX_IRRADIANCE else math.pi / typical


def scaled_lights(lights: Sequence[Light], factor: float) -> list[Light]:
    return [light if factor == 1 else _scaled(light, factor) for light in lights]


def _levels(scene: Scene) -> list[float]:
    """Return the irradiance at points all over a scene's objects."""
    lights, members, rng = list(scene.lights), scene.world._children(), np.random.default_rng(0)
    tested = [lights[k] for k in rng.permutation(len(lights))[:_MAX_LIGHTS_TESTED]]
    probes = _probes(members, lights, rng) if members else []
    return [_irradiance(tested, *probe) * len(lights) / len(tested) for probe in probes]


def _without_fixtures(members: list[Hittable], lights: list[Light]) -> list[Hittable]:
    """Leave out the bulbs and shades around lights, which are far brighter than what they light."""
    positions = np.reshape(
        [light.position for light in lights if isinstance(light, PointLight | SpotLight)], (-1, 1, 3)
    )
    low, high = np.array([member.bounds() for member in members]).swapaxes(0, 1)
    is_small = np.linalg.norm(high - low, axis=1) < _FIXTURE * np.linalg.norm(high.max(axis=0) - low.min(axis=0))
    is_fixture = is_small & ((low <= positions) & (positions <= high)).all(axis=2).any(axis=0)
    return list(itertools.compress(members, ~is_fixture)) or members


def _probes(
    members: Sequence[Hittable], lights: list[Light], rng: "np.random.Generator"
) -> list[tuple[Vec3, NDArray[np.float64] | None]]:
    """Sample points and normals, equally many on each object, so that a vast floor does not outweigh the rest."""
    chosen = _without_fixtures([members[k] for k in rng.permutation(len(members))[:_PROBES]], lights)
    probes: list[tuple[Vec3, NDArray[np.float64] | None]] = []
    for member in chosen:
        leaves, corner = list(member._leaves(IDENTITY)), None
        for k in rng.integers(len(leaves), size=_PROBES // len(chosen)):
            leaf, matrix = leaves[k]
            if isinstance(leaf, Mesh):
                corners = leaf.vertices[leaf.faces[rng.integers(len(leaf.faces))]] @ matrix[:3, :3].T + matrix[:3, 3]
                normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
                probes.append((Vec3(*(rng.dirichlet((1, 1, 1)) @ corners).tolist()), normal / np.linalg.norm(normal)))
            else:
                probes.append((corner := corner or member.bounds()[0], None))
    return probes


def _irradiance(lights: list[Light], point: Vec3, normal: NDArray[np.float64] | None) -> float:
    """Return the unshadowed irradiance at a point, on its brighter side and in the brightest channel."""
    samples = [light.illuminate(point, Vec3(0.5, 0.5, 0.5)) for light in lights]
    directions, arriving = (np.array([sample[k] for sample in samples]) for k in (0, 2))
    cosines = np.ones(len(lights)) if normal is None else directions @ normal
    return float(max((np.maximum(side * cosines, 0) @ arriving).max() for side in (1, -1)))


def _scaled(light: Light, factor: float) -> Light:
    name = "irradiance" if isinstance(light, SunLight) else "intensity"
    return light._replace(**{name: getattr(light, name) * factor})
