"""A shape from a formula: a gyroid sheet, as a block that its bounds close and as a ball by CSG."""

import math

import hittable as ht


class Gyroid(ht.Implicit):
    center: ht.Point
    size: float = 2.0
    period: float = 1.0
    thickness: float = 0.3

    def bounds(self):
        return self.center - self.size / 2, self.center + self.size / 2

    def distance_at(self, point):
        # Not a true distance, and it need not be.
        x, y, z = (point - self.center) * (math.tau / self.period)
        return abs(math.sin(x) * math.cos(y) + math.sin(y) * math.cos(z) + math.sin(z) * math.cos(x)) - self.thickness


def scene():
    block = Gyroid(center=(-1.35, 1, 0), color=(0.1, 0.42, 0.5))
    sheet = Gyroid(center=(1.35, 1.1, 0), size=2.3, period=0.8, color=(0.8, 0.2, 0.05))
    ball = sheet & ht.Sphere(center=(1.35, 1.1, 0), radius=1.1, color="ivory")

    light = ht.Disk(center=(-4, 9, 7), normal=(4, -9, -7), radius=2.5, material=ht.Emissive(14))
    camera = ht.Camera(position=(3, 4, 8.5), look_at=(-0.05, 0.9, 0), fov=25)
    return ht.Scene([block, ball, ht.Plane(color="silver"), light], camera=camera, background=0.45)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 500), samples=128).save("gyroid.png")
