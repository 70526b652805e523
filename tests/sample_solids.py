"""Solids that several test modules use."""

import itertools
import math

import numpy as np

import hittable as ht
from hittable.kernel import length

CUBE_VERTICES = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
CUBE_FACES = np.array(
    [[0, 1, 3], [0, 3, 2], [4, 6, 7], [4, 7, 5], [0, 4, 5], [0, 5, 1],
     [2, 3, 7], [2, 7, 6], [0, 2, 6], [0, 6, 4], [1, 5, 7], [1, 7, 3]]
)  # fmt: skip


class Blob(ht.Implicit):
    """A ball, whose distances are multiplied by `gain`."""

    center: ht.Point = (0, 0, 0)
    radius: float = 1.0
    gain: float = 1.0

    def bounds(self):
        return self.center - self.radius, self.center + self.radius

    def distance_at(self, point):
        return self.gain * (length(point - self.center) - self.radius)


class Lattice(ht.Implicit):
    """One side of a gyroid, by its raw expression, in a cube that is two periods across."""

    center: ht.Point = (0, 0, 0)
    half: float = 1.0

    def bounds(self):
        return self.center - self.half, self.center + self.half

    def distance_at(self, point):
        x, y, z = (point - self.center) * (math.tau / self.half)
        return math.sin(x) * math.cos(y) + math.sin(y) * math.cos(z) + math.sin(z) * math.cos(x)


def cube(**keywords):
    return ht.Mesh(CUBE_VERTICES, CUBE_FACES, **keywords)


def all_hits(hittable, origin, direction, t_min=0.0):
    hits, ray = [], ht.Ray(origin, direction)
    while hit := hittable.hit(ray, t_min):
        hits.append(hit)
        t_min = hit.t
        assert len(hits) < 100
    return hits


def all_ts(hittable, origin, direction, t_min=0.0):
    return [hit.t for hit in all_hits(hittable, origin, direction, t_min)]
