"""Mitsuba's emitters, other than those on shapes, as a scene's lights and background."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.mitsuba.daylight import SKIES, daylight_of
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.sensors import vertical_fov
from hittable.formats.mitsuba.spectra import SpectrumType, color
from hittable.formats.mitsuba.textures import Value, mirrored, varying
from hittable.formats.mitsuba.values import is_mirror, nearest_orthogonal, uniform_scale
from hittable.geometry.transform import Matrix
from hittable.lights.background import TO_LOCAL
from hittable.lights.environment import Environment
from hittable.lights.environment_map import EnvironmentMap
from hittable.lights.light import Light
from hittable.lights.point_light import PointLight
from hittable.lights.projector import Projector, aspect_of
from hittable.lights.spot_light import SpotLight
from hittable.lights.sun_light import SunLight
from hittable.scene.scene import Scene
from hittable.textures.texture import Texture

_UNSUPPORTED = ("collimated", "directionalarea")
_PUNCTUAL = ("point", "spot", "projector", "directional")
_FINE = 128
"""The rows from which an envmap is used as it is, although its texels then lie up to 0.7 degrees from Mitsuba's."""


class Emitters:
    """Adds emitters to a scene. `frame` applies after each one's own transform."""

    def __init__(self, scene: Scene, frame: Matrix) -> None:
        self._scene, self._frame = scene, frame
        self.lights: list[Light] = []
        self._background_node: Node | None = None
        self._readers: dict[str, Callable[[Node, Matrix], None]] = {
            "point": self._point,
            "spot": self._spot,
            "projector": self._projector,
            "directional": self._directional,
            "constant": lambda node, _: self._set_background(node, color(node, "radiance", 1.0, SpectrumType.LIGHT)),
            "envmap": self._environment,
            **dict.fromkeys(SKIES, self._daylight),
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
        if node.number("sampling_weight", 1.0) == 0.0 and node.type in _PUNCTUAL:
            node.replaced("is skipped, since with a sampling_weight of 0 Mitsuba never finds it")
            return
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
        intensity, position, axis = color(node, "intensity", 1.0, SpectrumType.LIGHT), matrix[:3, 3], matrix[:3, 2]
        texture = _projected(node, "texture", matrix)
        fields: dict[str, Any] = {"falloff": "linear"}
        if not isinstance(texture, Texture):
            intensity = intensity * texture
        elif cutoff < 90.0:
            fields |= {"texture": texture, "up": 0.0 - matrix[:3, 1]}  # it is upside down beside a projector's
        else:
            node.warn("the texture of a spot whose cutoff_angle is 90 or more is left out")
        self.lights.append(node.element.call(SpotLight, position, axis, intensity, 2 * cutoff, 2 * beam, **fields))

    def _projector(self, node: Node, matrix: Matrix) -> None:
        image, scale = _projected(node, "irradiance", matrix), math.pi * node.number("scale", 1.0)
        texture, intensity = (image, scale) if isinstance(image, Texture) else (None, image * scale)
        is_bitmap = (given := node.object("irradiance")) is not None and given.type == "bitmap"
        aspect = aspect_of(texture) if is_bitmap else 1.0
        intensity *= np.linalg.norm(matrix[:3, 2])
        arguments = matrix[:3, 3], matrix[:3, 2], texture, intensity, vertical_fov(node, aspect)
        self.lights.append(node.element.call(Projector, *arguments, aspect=aspect, up=matrix[:3, 1]))

    def _directional(self, node: Node, matrix: Matrix) -> None:
        if abs(np.linalg.norm(matrix[:3, 2]) - 1.0) > 1e-3:
            node.warn("the scale of a directional emitter is left out, where Mitsuba 3 would change its brightness")
        direction = matrix[:3, :3] @ node.vector("direction", (0, 0, 1))
        self.lights.append(node.element.call(SunLight, direction, color(node, "irradiance", 1.0, SpectrumType.LIGHT)))

    def _daylight(self, node: Node, matrix: Matrix) -> None:
        sky, sun = daylight_of(node, self._frame)
        self.lights += [] if sun is None else [sun]
        if sky is not None:
            self._set_background(node, sky)
            self._scene.up = "z" if np.argmax(sky.zenith or 0) == 2 else "y"

    def _environment(self, node: Node, matrix: Matrix) -> None:
        node.ignore("mis_compensation", "cache")
        path, scale = node.file(), node.number("scale", 1.0)
        image: Any = node.element.call(Environment, path).file
        if not node.is_old and 1 < len(image.pixels) < _FINE:
            image = EnvironmentMap.of(_from_pole_to_pole(image.pixels))
        if uniform_scale(matrix[:3, :3], 1e-3) is None:
            node.warn("the uneven scale of the envmap is left out")
        rotation = nearest_orthogonal(matrix[:3, :3])
        if np.linalg.det(rotation) < 0:
            image, rotation = image.pixels[:, ::-1], rotation * (-1.0, 1.0, 1.0)
        up: Any = next((up for up, upright in TO_LOCAL.items() if (upright @ rotation)[1, 1] > 1 - 1e-7), None)
        if up is None:
            node.warn("the envmap is tilted by resampling, which blurs it a little")
            image, up, rotation = _rotated(getattr(image, "pixels", image), rotation), "y", np.eye(3)
        level = TO_LOCAL[up] @ rotation
        self._scene.up = up
        environment = node.element.call(Environment, image, math.degrees(math.atan2(level[0, 2], level[0, 0])), scale)
        self._set_background(node, environment)


def _projected(node: Node, name: str, matrix: Matrix) -> Value:
    """Read the texture that a spot or a projector throws, for a light whose transform has no scale or mirror."""
    if uniform_scale(matrix[:3, :3], 1e-3) is None:
        node.warn(f"the uneven scale of {node.title} is left out")
    texture = varying(node, name, 1.0, True, SpectrumType.LIGHT)
    return mirrored(texture) if is_mirror(matrix) else texture


def _from_pole_to_pole(pixels: NDArray[Any]) -> NDArray[Any]:
    """Resample an envmap whose first and last rows lie at the poles, rather than half a texel from them."""
    above, share = np.divmod((np.arange(2 * _FINE) + 0.5) * ((len(pixels) - 1) / (2 * _FINE)), 1.0)
    first, second = pixels[above.astype(int)], pixels[above.astype(int) + 1]
    return np.asarray(first + (second - first) * share[:, None, None])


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
