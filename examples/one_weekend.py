"""The last scene of "Ray Tracing in One Weekend", with a sphere, materials and an integrator in that book's form."""

import math
import random

import hittable as ht
from hittable.kernel import Vec3, dot, length, reflect, unit


def random_in_unit_ball():
    while True:
        point = Vec3(random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1))
        if 1e-12 < dot(point, point) < 1:
            return point


class Ball(ht.Hittable):
    def __init__(self, center, radius, material):
        self.center, self.radius, self.material = Vec3(*center), radius, material

    def hit(self, ray, t_min, t_max):
        to_center = self.center - ray.origin
        h = dot(ray.direction, to_center)
        discriminant = h * h - dot(to_center, to_center) + self.radius * self.radius
        if discriminant < 0:
            return None
        t = h - math.sqrt(discriminant)
        if not t_min < t < t_max:
            t = h + math.sqrt(discriminant)
            if not t_min < t < t_max:
                return None
        return ht.Hit.at(ray, t, ray.at(t) - self.center)

    def bounds(self):
        return self.center - self.radius, self.center + self.radius


class Matte(ht.Material):
    def __init__(self, albedo):
        self.albedo = albedo

    def scatter(self, ray, hit):
        return ht.Scatter(hit.normal + unit(random_in_unit_ball()), self.albedo)


class Shiny(ht.Material):
    def __init__(self, albedo, fuzz):
        self.albedo, self.fuzz = albedo, min(fuzz, 1.0)

    def scatter(self, ray, hit):
        direction = reflect(ray.direction, hit.normal) + self.fuzz * random_in_unit_ball()
        if dot(direction, hit.normal) <= 0:
            return None
        return ht.Scatter(direction, self.albedo)


class Glass(ht.Material):
    def __init__(self, index):
        self.index = index

    def scatter(self, ray, hit):
        ratio = 1 / self.index if hit.front_face else self.index
        cosine = min(-dot(ray.direction, hit.normal), 1.0)
        across = ratio * (ray.direction + cosine * hit.normal)
        head_on = ((1 - ratio) / (1 + ratio)) ** 2
        if dot(across, across) > 1 or random.random() < head_on + (1 - head_on) * (1 - cosine) ** 5:  # Schlick's
            return ht.Scatter(reflect(ray.direction, hit.normal), 1)
        return ht.Scatter(across - math.sqrt(1 - dot(across, across)) * hit.normal, 1)


class RayColor(ht.Integrator):
    def __init__(self, max_depth=50):
        self.max_depth = max_depth

    def radiance(self, ray, scene):
        attenuation = Vec3(1, 1, 1)
        for _ in range(self.max_depth):
            hit = scene.hit(ray)
            if hit is None:
                return attenuation * scene.background(ray.direction)
            scatter = hit.material.scatter(ray, hit)
            attenuation *= scatter.attenuation
            if max(attenuation) == 0:
                break
            ray = hit.spawn(scatter.direction)
        return Vec3(0, 0, 0)


def scene(ball=Ball, matte=Matte, shiny=Shiny, glass=Glass):
    """The scene, of these classes or of others that take the same arguments."""
    dice = random.Random(1)

    def color(low=0.0):
        return Vec3(*(dice.uniform(low, 1) for _ in range(3)))

    world = [
        ball((0, -1000, 0), 1000.0, material=matte((0.5, 0.5, 0.5))),
        ball((0, 1, 0), 1.0, material=glass(1.5)),
        ball((-4, 1, 0), 1.0, material=matte((0.4, 0.2, 0.1))),
        ball((4, 1, 0), 1.0, material=shiny((0.7, 0.6, 0.5), 0.0)),
    ]
    for a in range(-11, 11):
        for b in range(-11, 11):
            center, choice = Vec3(a + 0.9 * dice.random(), 0.2, b + 0.9 * dice.random()), dice.random()
            if length(center - Vec3(4, 0.2, 0)) <= 0.9:
                continue
            if choice < 0.8:
                material = matte(color() * color())
            elif choice < 0.95:
                material = shiny(color(0.5), dice.uniform(0, 0.5))
            else:
                material = glass(1.5)
            world.append(ball(center, 0.2, material=material))
    camera = ht.Camera(position=(13, 2, 3), look_at=(0, 0, 0), fov=20, aperture=0.1, focus_distance=10)
    return ht.Scene(world, camera, background=ht.Sky())


if __name__ == "__main__":
    ht.render(scene(), size=(800, 450), samples=128, integrator=RayColor()).save("one_weekend.png")
