"""A cumulus cloud over the sea at sunset. Its density is one method."""

import math

import hittable as ht
from hittable.kernel import Vec3, clamp, length, lerp

PUFFS = (
    (Vec3(0.0, 0.0, 0.0), 1.25),
    (Vec3(1.5, -0.25, 0.2), 0.95),
    (Vec3(-1.5, -0.3, 0.1), 0.9),
    (Vec3(0.4, 0.95, -0.1), 0.8),
    (Vec3(2.5, -0.5, -0.1), 0.55),
    (Vec3(-2.5, -0.5, 0.0), 0.5),
)


class Cumulus(ht.Texture):
    billows: ht.Scalar = ht.Noise(-0.5, 0.5, scale=1.6, octaves=5, gain=0.55)

    def value_at(self, hit):
        point = hit.local_point
        depth = max([radius - length(point - center) for center, radius in PUFFS])
        depth = min(depth + 0.6 * self.billows, point.y + 0.7 + 0.2 * self.billows)  # its base is flat
        return 14 * clamp(6 * depth)


class Dusk(ht.Background):
    def radiance(self, direction):
        return lerp(Vec3(0.07, 0.13, 0.32), Vec3(1.0, 0.45, 0.2), math.exp(-7 * abs(direction.y)))


def scene():
    cloud = ht.Box((-3.4, -0.85, -1.6), (3.4, 2.1, 1.6), material=ht.Volume(Cumulus(), albedo=0.995, anisotropy=0.6))
    water = ht.Plastic((0.01, 0.02, 0.04), roughness=0.15, normal_map=ht.Noise((0.45, 0.42, 1), (0.55, 0.58, 1), 3))
    sun = ht.SunLight((1, -0.12, -0.15), irradiance=(7, 3.6, 1.7))
    camera = ht.Camera((0, 0.6, 13), (0, 2.1, 0), fov=28)
    return ht.Scene([cloud.translated((0, 2.7, 0)), ht.Plane(material=water)], camera, Dusk(), sun)


if __name__ == "__main__":
    ht.render(scene(), size=(600, 400)).save("cloud.png")
