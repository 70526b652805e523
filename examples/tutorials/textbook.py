"""From the classes of "Ray Tracing in One Weekend" to ours. docs/tutorials/textbook.md explains it."""

import math
import random

import hittable as ht
from hittable.kernel import Vec3, dot, sample_sphere

ground = ht.Sphere((0, -100.5, -1), 100, material=ht.Lambertian((0.5, 0.55, 0.3)))
glass = ht.Sphere((-1, 0, -1), 0.5, material=ht.Dielectric(1.5))
bubble = ht.Sphere((-1, 0, -1), 0.4, material=ht.Dielectric(1.0))  # air, and not 1 / 1.5
matte = ht.Sphere((0, 0, -1.2), 0.5, material=ht.Lambertian((0.1, 0.2, 0.5)))
metal = ht.Sphere((1, 0, -1), 0.5, material=ht.Metal((0.8, 0.6, 0.2), fuzz=0.3))

camera = ht.Camera(position=(0, 1, 2.5), look_at=(0, 0, -1), fov=28)
scene = ht.Scene([ground, glass, bubble, matte, metal], camera, background=ht.Sky())
ht.render(scene, size=(400, 225)).save("textbook_built_in.png")


class Ball(ht.Hittable):
    def __init__(self, center, radius, material):
        self.center, self.radius, self.material = center, radius, material

    def hit(self, ray, t_min, t_max):
        to_center = self.center - ray.origin
        h = dot(ray.direction, to_center)  # the direction has length 1, so the book's a is 1
        discriminant = h * h - dot(to_center, to_center) + self.radius**2
        if discriminant >= 0:
            for t in (h - math.sqrt(discriminant), h + math.sqrt(discriminant)):
                if t_min < t < t_max:
                    return ht.Hit.at(ray, t, outward_normal=ray.at(t) - self.center)
        return None

    def bounds(self):
        return self.center - self.radius, self.center + self.radius


class Striped(ht.Material):
    def __init__(self, albedo):
        self.albedo = albedo

    def scatter(self, ray, hit):
        direction = hit.normal + sample_sphere(Vec3(random.random(), random.random(), 0))
        return ht.Scatter(direction, self.albedo if math.sin(40 * hit.point.y) > 0 else Vec3(0.9, 0.9, 0.9))


ball = Ball((0, 0, -1.2), 0.5, Striped((0.7, 0.1, 0.1)))
scene.world = [ground, glass, bubble, ball, metal]
ht.render(scene, size=(400, 225)).save("textbook_own.png")


class RayColor(ht.Integrator):
    def __init__(self, max_depth):
        self.max_depth = max_depth

    def radiance(self, ray, scene):
        throughput = Vec3(1, 1, 1)
        for _ in range(self.max_depth):
            hit = scene.hit(ray)
            if hit is None:
                return throughput * scene.background(ray.direction)
            scatter = hit.material.scatter(ray, hit)
            throughput *= scatter.attenuation
            ray = hit.spawn(scatter.direction)
        return Vec3(0, 0, 0)


scene.world = [ground, glass, bubble.with_material(ht.Dielectric(1 / 1.5)), ball, metal]
ht.render(scene, size=(400, 225), integrator=RayColor(max_depth=20)).save("textbook_integrator.png")

ht.render(scene, size=(4, 4), samples=1, integrator=RayColor(max_depth=20), compiled=False)
