"""A shape and a material of your own. With `--plugin own_classes.py`, scene files have <gem> and <velvet> too."""

import math

import hittable as ht
from hittable.kernel import Vec3, dot, lerp, sample_cosine

FACETS = [Vec3(x, y, z) / math.sqrt(3) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]


class Gem(ht.Shape):
    """An octahedron: the space behind eight planes."""

    center: ht.Point
    radius: float = 1.0

    def bounds(self):
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray, t_min, t_max):
        enters, leaves = -math.inf, math.inf
        for normal in FACETS:
            depth = self.radius / math.sqrt(3) - dot(ray.origin - self.center, normal)
            approach = dot(ray.direction, normal)
            if approach < 0:
                enters = max(enters, depth / approach)
            elif approach > 0:
                leaves = min(leaves, depth / approach)
            elif depth < 0:
                return math.inf
        t = enters if enters > t_min else leaves
        return t if enters <= leaves and t_min < t < t_max else math.inf

    def normal_at(self, point):
        return Vec3(*[math.copysign(1 / math.sqrt(3), offset) for offset in point - self.center])


class Velvet(ht.Material):
    """Matte, and paler where it is seen edge-on."""

    base: ht.Color
    rim: ht.Color = (0.9, 0.9, 0.9)

    def albedo(self, ray, hit):
        return lerp(self.base, self.rim, (1 + dot(ray.direction, hit.normal)) ** 3)

    def scatter(self, ray, hit, u):
        direction = sample_cosine(hit.normal, u)
        return ht.Scatter(direction, self.albedo(ray, hit), pdf=dot(direction, hit.normal) / math.pi)

    def evaluate(self, ray, hit, direction):
        pdf = max(dot(direction, hit.normal), 0) / math.pi
        return self.albedo(ray, hit) * pdf, pdf


def scene():
    world = [
        ht.Plane(color=ht.Checker(0.6, 0.35)),
        Gem((-1.3, 1, 0), material=ht.Dielectric(1.77, absorption=(0.1, 1.5, 0.8))).rotated((0, 1, 0), 20),
        ht.Sphere((1, 0.8, 0), 0.8, material=Velvet((0.03, 0.05, 0.35))),
        Gem([(x, 0.2, 1.5) for x in (-1.2, -0.6, 0, 0.6, 1.2)], 0.2, material=Velvet("orange")),
    ]
    return ht.Scene(world, ht.Camera((0, 2.4, 7), (0, 0.7, 0), fov=25))


if __name__ == "__main__":
    ht.render(scene(), size=(640, 400), samples=128).save("own_classes.png")
