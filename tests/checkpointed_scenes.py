"""The checkpoints version-1-users.ckpt and version-2.ckpt hold 4 samples of this scene: change nothing.

They were written on Python 3.11. Every ray sees 0.5, whatever the sampler.
"""

import argparse
import dataclasses
import functools
import math

import numpy as np

import hittable as ht
from hittable.kernel import Vec3, length, reflect, unit


@dataclasses.dataclass
class Options:
    gain: float


ARGS, OPTIONS, WEIGHTS = argparse.Namespace(level=0.25), Options(2.0), np.array([1.0, 3.0])
SHOT = {"size": (8, 6), "bounces": 0}


def scaled(x, by=1):
    return x * by * OPTIONS.gain * WEIGHTS[0]


halved = functools.partial(scaled, by=0.5)


class Level(ht.Texture):
    @ht.derived
    def one(self):
        return math.cos(0.0)

    def value_at(self, hit):
        return halved(ARGS.level * self.one) * 2


class Ball(ht.Implicit):
    radius: float = 1.0

    def bounds(self):
        return Vec3(-2, -2, -2), Vec3(2, 2, 2)

    def distance_at(self, point):
        return length(point) - self.radius


class Mapped(ht.Sphere):
    def uv_at(self, point):
        return super().uv_at(point)[::-1]


class Mirror(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal), 0)


class Pinhole(ht.BaseCamera):
    position: ht.Point

    def ray_through(self, x, y, aspect, u):
        return ht.Ray(self.position, unit(Vec3((x - 0.5) * aspect, 0.5 - y, -1)))


class Grey(ht.Background):
    def radiance(self, direction):
        return 0.5


def scene():
    glowing = Mirror(emission=Level(), two_sided=True)
    mesh = ht.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]).rotated((0, 0, 1), 30).named("sail")
    world = ht.Group([Ball(), Mapped([(2, 0, 0), (-2, 0, 0)], 0.5), mesh], material=glowing)
    return ht.Scene(world, Pinhole((0, 0, 5)), Grey())


def under_a_pane():
    """version-1-pane.ckpt holds 4 samples of this scene, in which the pane then cast a black shadow."""
    pane = ht.Box((-9, 2, -9), (9, 2.1, 9), material=ht.Dielectric(1.5))
    camera = ht.OrthographicCamera((0, 1, 0), (0, 0, 0), (0, 0, -1), height=1)
    return ht.Scene([ht.Plane(color=0.05), pane], camera, 0, ht.SunLight((0, -1, 0), math.pi))
