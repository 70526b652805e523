"""What a user who checks types writes. It is both run and given to mypy, in strict mode."""

import math
from pathlib import Path
from typing import Literal

import numpy as np

import hittable as ht
from hittable.kernel import Vec3, dot, length, lerp, reflect, unit
from hittable.testing import check_material, check_shape


class Ball(ht.Shape):
    center: ht.Point
    radius: float = 1.0

    @ht.derived
    def square(self) -> float:
        return self.radius**2

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray: ht.Ray, t_min: float, t_max: float) -> float:
        middle = dot(ray.direction, self.center - ray.origin)
        gap = ray.at(middle) - self.center
        if dot(gap, gap) > self.square:
            return math.inf
        half = math.sqrt(self.square - dot(gap, gap))
        t = middle - half if middle - half > t_min else middle + half
        return t if t > t_min else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return unit(point - self.center)


class Blob(ht.Implicit):
    def bounds(self) -> tuple[Vec3, Vec3]:
        return Vec3(-1, -1, -1), Vec3(1, 1, 1)

    def distance_at(self, point: Vec3) -> float:
        return length(point) - 1


class Mirror(ht.Material):
    tint: ht.Color

    def scatter(self, ray: ht.Ray, hit: ht.Hit, u: Vec3) -> ht.Scatter:
        return ht.Scatter(reflect(ray.direction, hit.normal), self.tint)


class Ramp(ht.Texture):
    levels: ht.Table
    along: Literal["u", "v"] = "u"

    def value_at(self, hit: ht.Hit) -> Vec3:
        share = hit.uv[0] if self.along == "u" else hit.uv[1]
        return lerp(Vec3(0, 0, 0), Vec3(1, 1, 1), self.levels[int(share * self.levels.shape[0])])


def main(folder: Path) -> None:
    xyz = np.random.default_rng(0).random((10, 3))
    world = ht.Group([ht.Plane(point=(0, -1, 0), color="gray"), Ball([0, 0, 0], material=Mirror(Ramp([0.2, 0.8])))])
    world.add(ht.Sphere(center=xyz, radius=0.1, color=xyz, name="beads"))
    world.add((ht.Box((-1, -1, -1), (1, 1, 1)) - Blob()).scaled(0.5).rotated((0, 1, 0), 30).translated([2, 0, 0]))
    world.add(ht.Mesh(xyz, [(0, 1, 2)], material=ht.Plastic(ht.Checker("white", 0.1), roughness=0.2)).named("sail"))
    scene = ht.Scene(world, ht.Camera.framing(world, azimuth=30), ht.Sky(), [ht.PointLight((2, 4, 2), intensity=30)])

    image = ht.render(scene, size=(16, 12), samples=1, passes=["depth", "object_id"])
    image.save(folder / "image.png")
    ht.save_animation(ht.render_frames([scene, scene], size=(16, 12), samples=1), folder / "still.gif")
    ht.save(ht.Sphere(), folder / "ball.xml")
    assert ht.load(folder / "ball.xml").camera is None and image["depth"].shape == image.mask("beads").shape

    hit = world.hit(ht.Ray((0, 0, -5), (0, 0, 1)))
    hits = ht.RayCaster(world).cast((0, 0, -5), np.array([[0, 0, 1]]))
    assert hit is not None and math.isclose(hit.t, hits.t[0], rel_tol=1e-5) and hit.point.z < 0
    check_shape(Ball((0, 0, 0)))
    check_material(Mirror(0.5))
