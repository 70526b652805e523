"""Mitsuba's emitters, other than those on shapes, as a scene's lights and background."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import SpectrumType, color
from hittable.geometry.transform import Matrix
from hittable.lights.environment import Environment
from hittable.lights.light import Light
from hittable.lights.point_light import PointLight
from hittable.lights.spot_light import SpotLight
from hittable.lights.sun_light import SunLight
from hittable.scene.scene import Scene

_UNSUPPORTED = ("projector", "collimated", "directionalarea")
_SKIES = ("sky", "sun", "sunsky", "timed_sunsky")
# Mitsuba's clear day, with the sun high: the mean radiance of the sky, and the irradiance from the sun.
_SKY, _SUN = np.array((0.068, 0.105, 0.165)), np.array((1.47, 1.21, 0.89))
_UPRIGHT = {"y": np.eye(3), "z": np.array([(1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, -1.0, 0.0)])}


class Emitters:
    """Adds emitters to a scene. `frame` applies after each one's own transform."""

    def __init__(self, scene: Scene, frame: Matrix) -> None:
        self._scene, self._frame = scene, frame
        self.lights: list[Light] = []
        self._background_node: Node | None = None
        self._readers: dict[str, Callable[[Node, Matrix], None]] = {
            "point": self._point,
            "spot": self._spot,
            "directional": self._directional,
            "constant": lambda node, _: self._set_background(node, color(node, "radiance", 1.0, SpectrumType.LIGHT)),
            "envmap": self._environment,
            **dict.fromkeys(_SKIES, self._daylight),
        }

    @property
    def has_environment(self) -> bool:
        return self._background_node is not None

    def add(self, node: Node) -> None:
        if node.type == "area":
            raise node.element.error("an area emitter must be inside a <shape>")
        if node.type not in self._readers:
            node.unsupported("is skipped", _UNSUPPORTED, self._readers)
            return
        node.ignore("sampling_weight")
        self._readers[node.type](node, self._frame @ node.transform())

    def _set_background(self, node: Node, background: Any) -> None:
        if self._background_node is not None:
            raise node.element.error(f"the scene already has an environment, at {self._background_node.element.place}")
        self._background_node = node
        with node.element.error_context():
            self._scene.background = background

    def _point(self, node: Node, matrix: Matrix) -> None:
        position = matrix[:3] @ (*node.vector("position", (0, 0, 0)), 1.0)
        self.lights.append(node.element.call(PointLight, position, color(node, "intensity", 1.0, SpectrumType.LIGHT)))

    def _spot(self, node: Node, matrix: Matrix) -> None:
        cutoff = node.number("cutoff_angle", 20.0)
        beam = min(node.number("beam_width", 0.75 * cutoff), cutoff)
        intensity = color(node, "intensity", 1.0, SpectrumType.LIGHT) * color(node, "texture", 1.0)
        position, axis = matrix[:3, 3], matrix[:3, 2]
        spot = node.element.call(SpotLight, position, axis, intensity, 2 * cutoff, 2 * beam, falloff="linear")
        self.lights.append(spot)

    def _directional(self, node: Node, matrix: Matrix) -> None:
        direction = matrix[:3, :3] @ node.vector("direction", (0, 0, 1))
        self.lights.append(node.element.call(SunLight, direction, color(node, "irradiance", 1.0, SpectrumType.LIGHT)))

    def _daylight(self, node: Node, matrix: Matrix) -> None:
        scale = node.number("scale", 1.0)
        sky, sun = _SKY * node.number("sky_scale", scale), _SUN * node.number("sun_scale", scale)
        toward = matrix[:3, :3] @ node.vector("sun_direction", (-0.69, 0.72, 0) if node.is_old else (0, -0.69, 0.72))
        if node.type != "sun":
            self._set_background(node, sky)
        if node.type != "sky" and sun.any():
            self.lights.append(node.element.call(SunLight, -toward, sun, 0.53 * node.number("sun_radius_scale", 1.0)))
        node.replaced("is approximated by an even blue sky and a plain sun, placed only by its direction")

    def _environment(self, node: Node, matrix: Matrix) -> None:
        node.ignore("mis_compensation", "cache")
        path, scale = node.file(), node.number("scale", 1.0)
        image: Any = node.element.call(Environment, path).file
        left, stretches, right = np.linalg.svd(matrix[:3, :3])
        if stretches[0] - stretches[2] >= 1e-3 * stretches[0]:
            node.warn("the uneven scale of the envmap is left out")
        rotation = left @ right
        if np.linalg.det(rotation) < 0:
            image, rotation = image.pixels[:, ::-1], rotation * (-1.0, 1.0, 1.0)
        up: Any = next((up for up, upright in _UPRIGHT.items() if (upright @ rotation)[1, 1] > 1 - 1e-7), None)
        if up is None:
            node.warn("the envmap is tilted by resampling, which blurs it a little")
            image, up, rotation = _rotated(getattr(image, "pixels", image), rotation), "y", np.eye(3)
        level = _UPRIGHT[up] @ rotation
        self._scene.up = up
        environment = node.element.call(Environment, image, math.degrees(math.atan2(level[0, 2], level[0, 0])), scale)
        self._set_background(node, environment)


def _rotated(pixels: NDArray[Any], rotation: NDArray[np.float64]) -> NDArray[np.float32]:
    height, width = pixels.shape[:2]
    around = (np.arange(width) + 0.5) * (2 * np.pi / width)
    result = np.zeros(pixels.shape, np.float32)
    for row in range(height):
        polar = (row + 0.5) * np.pi / height
        seen = [np.sin(polar) * np.sin(around), np.full(width, np.cos(polar)), -np.sin(polar) * np.cos(around)]
        x, y, z = rotation.T @ seen
        left, across = np.divmod(np.arctan2(x, -z) * (width / (2 * np.pi)) - 0.5, 1.0)
        top, down = np.divmod(np.arccos(np.clip(y, -1, 1)) * (height / np.pi) - 0.5, 1.0)
        for i, j in np.ndindex(2, 2):
            texels = pixels[np.clip(top + i, 0, height - 1).astype(int), (left + j).astype(int) % width]
            result[row] += texels * ((down if i else 1 - down) * (across if j else 1 - across))[:, None]
    return result
