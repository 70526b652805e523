"""Volumes in plain Python, by weighted delta tracking with one majorant for each solid."""

import heapq
import itertools
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.errors import InvalidValueError
from hittable.geometry.shapes.box import Box
from hittable.geometry.transform import IDENTITY, inverse, transformed_point
from hittable.kernel import Hit, Ray, Vec3, length
from hittable.materials.lobes import WHITE
from hittable.materials.volume import hit_in_volume
from hittable.scene.scene import Scene
from hittable.scene.volumes import FilledSolid, fog_box, holders_in, separated
from hittable.textures.evaluation import at_hit
from hittable.textures.texture import Texture

_PROBES = 6


class PlainVolumes:
    """A scene's fog and filled solids. `surfaces` is the rest of its world."""

    def __init__(self, scene: Scene, camera: BaseCamera, size: tuple[int, int], are_seen: bool) -> None:
        for node in scene.world._with_descendants():
            if node.material is not None and any(holders_in(node.material)):
                raise InvalidValueError("compiled=False does not follow light inside a material; leave out inside")
        self.surfaces, solids = separated(scene.world)
        if scene.fog is not None:
            box = fog_box(scene.world, scene.up, camera, size)
            solids.append(FilledSolid(Box(*box), scene.fog, None, IDENTITY, box))
        self._media = [_Medium(filled) for filled in solids if are_seen]
        self.any_emit = any(filled.volume._may_emit() for filled in solids)

    def collision(self, ray: Ray, t_min: float, t_max: float) -> tuple[Hit | None, Vec3]:
        """Sample a collision. Also returns the weight of that, or of passing."""
        weight = WHITE
        for hit, real in self._events(ray, t_min, t_max):
            chance = sum(real) / (sum(real) + sum(abs(1.0 - real)))
            if random.random() < chance:
                return hit, weight * real / chance
            weight *= (1.0 - real) / (1.0 - chance)
        return None, weight

    def transmittance(self, ray: Ray, t_max: float) -> Vec3:
        weight = WHITE
        for _, real in self._events(ray, 0.0, t_max):
            if not any(weight := weight * (1.0 - real)):
                break
        return weight

    def _events(self, ray: Ray, t_min: float, t_max: float) -> Iterator[tuple[Hit, Vec3]]:
        """Yield all tentative collisions in order, each with its density over its majorant."""
        streams = [medium.events(ray, t_min, t_max) for medium in self._media]
        return heapq.merge(*streams, key=lambda event: event[0].t)


class _Medium:
    def __init__(self, filled: FilledSolid) -> None:
        if filled.volume._rows is not None:
            raise InvalidValueError("compiled=False takes no Volume with rows; give each shape its own")
        self._filled, self._to_local = filled, inverse(filled.frame)
        self._majorant = 0.0 if isinstance(filled.volume.density, Texture) else max(filled.volume.density)
        if isinstance(filled.volume.density, Texture):
            shares = np.array(list(itertools.product((np.arange(_PROBES) + 0.5) / _PROBES, repeat=3)))
            points = (filled.box[0] + shares * np.ptp(filled.box, axis=0)) @ filled.frame[:3, :3].T + filled.frame[
                :3, 3
            ]
            found = [max(self._at(Vec3(*x), 0.0)[1]) for x in points.tolist() if filled.solid._contains(x)]
            self._majorant = max(2.0 * max(found, default=0.0), 4.0 / float(np.ptp(points, axis=0).max()))

    def events(self, ray: Ray, t_min: float, t_max: float) -> Iterator[tuple[Hit, Vec3]]:
        starts_inside, boundaries = self._filled.solid._intervals(ray, t_min)
        ends = [*[t_min] * starts_inside, *(boundary.hit.t for boundary in boundaries)]
        for t, end in zip(ends[::2], ends[1::2], strict=False) if self._majorant else ():
            while (t := t + random.expovariate(self._majorant * length(ray.direction))) < min(end, t_max):
                if self._filled.keeps(ray.at(t)):
                    hit, density = self._at(ray.at(t), t)
                    yield hit, density / self._majorant

    def _at(self, point: Vec3, t: float) -> tuple[Hit, Vec3]:
        local, volume = transformed_point(self._to_local, point), self._filled.volume
        hit = replace(hit_in_volume(point, local, t=t), material=volume)
        return hit, Vec3(*[max(x, 0.0) for x in at_hit(volume, hit).density])
