"""The time that classes written from the manual take, over the built-ins'. They use only public names."""

import functools
import math
from typing import Annotated

import numpy as np

import hittable as ht
from benchmarks.timing import THREADS, interleaved, ratio
from hittable.kernel import dot, fresnel, reflect, refract, sample_cosine, unit


class Ball(ht.Shape):
    """The README's sphere, with `contains` so that it can be glass."""

    center: ht.Point
    radius: float = 1.0

    def bounds(self):
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray, t_min, t_max):
        middle = dot(ray.direction, self.center - ray.origin)
        gap = ray.at(middle) - self.center
        if dot(gap, gap) > self.radius**2:
            return math.inf
        half = math.sqrt(self.radius**2 - dot(gap, gap))
        t = middle - half if middle - half > t_min else middle + half
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return unit(point - self.center)

    def contains(self, point):
        return dot(point - self.center, point - self.center) <= self.radius**2


class Chalk(ht.Material):
    """The matte material of materials.md."""

    albedo: ht.Color

    def scatter(self, ray, hit, u):
        direction = sample_cosine(hit.normal, u)
        return ht.Scatter(direction, self.albedo, pdf=dot(direction, hit.normal) / math.pi)

    def evaluate(self, ray, hit, direction):
        pdf = max(dot(direction, hit.normal), 0) / math.pi
        return self.albedo * pdf, pdf


class DustyGlass(ht.Material):
    """Polished glass under a share of white dust. Without dust it is specular, as a polished `Dielectric` is."""

    ior: float = 1.5
    dust: Annotated[ht.Scalar, ht.Limits(0, 1), ht.SPECIALIZED] = 0.0

    specular_when_zero = ("dust",)

    def scatter(self, ray, hit, u):
        if self.dust > 0 and u.z < self.dust:
            direction = sample_cosine(hit.normal, u)
            return ht.Scatter(direction, 1, pdf=self.evaluate(ray, hit, direction)[1])
        eta = self.ior / hit.outside_ior if hit.front_face else hit.outside_ior / self.ior
        if u.z < self.dust + (1 - self.dust) * fresnel(dot(ray.direction, hit.normal), eta):
            return ht.Scatter(reflect(ray.direction, hit.normal), 1)
        return ht.Scatter(refract(ray.direction, hit.normal, eta), 1, eta=eta)

    def evaluate(self, ray, hit, direction):
        pdf = self.dust * max(dot(direction, hit.normal), 0) / math.pi
        return pdf, pdf

    def interior(self):
        return self.ior, 0


def renderer(sphere, material, count):
    centers = np.random.default_rng(0).uniform(-1, 1, (count, 3))
    balls = sphere(centers, count ** -(1 / 3) * 0.6, material=material)
    scene = ht.Scene(balls, ht.Camera((0, 0, 4)), ht.Sky(), [ht.PointLight((2, 4, 3), 20)])
    return functools.partial(ht.render, scene, size=(256, 256), samples=64, threads=THREADS, progress=False)


def main():
    for count in (20, 500):
        colors = np.random.default_rng(1).random((count, 3))
        pairs = {"matte": (Chalk(colors), ht.Lambertian(colors)), "glass": (DustyGlass(), ht.Dielectric())}
        for name, (users, built_in) in pairs.items():
            renders = renderer(Ball, users, count), renderer(ht.Sphere, built_in, count)
            # The two take the same paths, but for the few that rounding sends another way.
            difference = np.abs(renders[0]().rgb - renders[1]().rgb).mean()
            if difference > 1e-3:
                raise SystemExit(f"{count} {name} spheres: the images differ by {difference:.1e} on average")
            seconds = interleaved(*renders, rounds=11)
            print(f"{count} {name} spheres: {ratio(*seconds.T)}; the images differ by {difference:.1e} on average")
