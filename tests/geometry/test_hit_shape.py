"""Users' subclasses of `Hittable`, which define `hit`."""

import dataclasses
import math
import random

import numpy as np
import pytest
from measurements import assert_reads, probe

import hittable as ht
from hittable.kernel import Vec3, dot, length, sample_sphere
from hittable.testing import check_shape


class Endless(ht.Hittable):
    """The textbook's sphere, without bounds."""

    def __init__(self, center, radius, mat=None):
        self.center, self.radius, self.mat = center, radius, mat

    def hit(self, ray, t_min, t_max):
        oc = self.center - ray.origin
        a, h, c = dot(ray.direction, ray.direction), dot(ray.direction, oc), dot(oc, oc) - self.radius**2
        if h * h - a * c >= 0:
            for root in (h - math.sqrt(h * h - a * c), h + math.sqrt(h * h - a * c)):
                if t_min < root / a < t_max:
                    normal = ray.at(root / a) - self.center
                    return ht.Hit.at(ray, root / a, normal, uv=(0.5, normal.y), material=self.mat)
        return None


class PaintedBall(Endless):
    def bounds(self):
        return np.subtract(self.center, self.radius), list(self.center + self.radius)

    def contains(self, point):
        return length(point - self.center) <= self.radius

    def area(self):
        return 4 * math.pi * self.radius**2

    def sample(self, u):
        return self.center + self.radius * sample_sphere(u)


class Marched(ht.Hittable):
    def hit(self, ray, t_min, t_max):
        t = t_min
        for _ in range(300):
            distance = length(ray.at(t)) - 1
            if distance < 1e-4:
                return ht.Hit.at(ray, t, ray.at(t))
            t += distance
            if t > min(t_max, 100):
                break
        return None


@dataclasses.dataclass
class Turned(ht.Hittable):
    """A quarter turn about Y."""

    inner: ht.Hittable

    def __post_init__(self):
        self.matrix = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])

    def hit(self, ray, t_min, t_max):
        hit = self.inner.hit(ht.Ray(self.matrix.T @ ray.origin, self.matrix.T @ ray.direction), t_min, t_max)
        return hit and dataclasses.replace(hit, point=self.matrix @ hit.point, normal=self.matrix @ hit.normal)


class Smoke(ht.Hittable):
    boundary: ht.Shape
    density: float
    material: ht.Material

    def hit(self, ray, t_min, t_max):
        enters = self.boundary.hit(ray, -math.inf, math.inf)
        leaves = enters and self.boundary.hit(ray, enters.t + 1e-4, math.inf)
        if leaves is None or enters is None:
            return None
        t = max(enters.t, t_min) - math.log(1 - random.random()) / self.density
        return ht.Hit.at(ray, t, Vec3(1, 0, 0)) if t < min(leaves.t, t_max) else None

    def bounds(self):
        return self.boundary.bounds()


def grid(make):
    return ht.Group([make((x, y, 0.0), 0.4) for x in range(-4, 4) for y in range(-4, 4)])


BOX = ht.Box((0.1, -1, -2), (2, 1, 0.5))
TWINS = {
    "unbounded": (Endless((0.5, 0, 0), 2), ht.Sphere((0.5, 0, 0), 2)),
    "in a BVH": (grid(PaintedBall), grid(ht.Sphere)),
    "instanced": (
        grid(PaintedBall).scaled((1, 0.5, 3)).rotated((0, 1, 0), 30),
        grid(ht.Sphere).scaled((1, 0.5, 3)).rotated((0, 1, 0), 30),
    ),
    "in CSG": (BOX - PaintedBall((1, 0, 0), 1.2), BOX - ht.Sphere((1, 0, 0), 1.2)),
    "clipped": (
        PaintedBall((0, 0, 0), 2).clipped((0, 0, 1), (0, 0, 1)),
        ht.Sphere(radius=2).clipped((0, 0, 1), (0, 0, 1)),
    ),
    "wrapping": (Turned(BOX), BOX.rotated((0, 1, 0), 90)),
    "wrapping twice": (Turned(Turned(PaintedBall((1, 0, 1), 2))), ht.Sphere((-1, 0, -1), 2)),
}


@pytest.mark.parametrize("name", TWINS)
def test_it_is_hit_where_its_built_in_twin_is(name):
    own, twin = TWINS[name]
    origin, directions = (0.3, 0.2, 9), np.random.default_rng(0).normal((0, 0, -1), 0.15, (300, 3))
    ours, theirs = (ht.RayCaster(world).cast(origin, directions) for world in (own, twin))
    found = np.isfinite(theirs.t)
    assert found.sum() > 30 and (np.isfinite(ours.t) == found).all()
    np.testing.assert_allclose(ours.t[found], theirs.t[found], 1e-4)
    np.testing.assert_allclose(ours.normal[found], theirs.normal[found], atol=1e-3)
    for direction in directions[found][:20]:
        mine, expected = (world.hit(ht.Ray(origin, direction), 0, math.inf) for world in (ht.Group(own), twin))
        np.testing.assert_allclose([mine.t, *mine.normal], [expected.t, *expected.normal], atol=1e-9)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("shape", "camera"),
    [
        (Endless((0, -1000, 0), 1000), ht.Camera((13, 2, 3), (0, -3, 0), fov=20)),
        (PaintedBall((0, -1000, 0), 1000), ht.Camera((13, 2, 3), (0, -3, 0), fov=20)),
        (PaintedBall((0, 0, 0), 0.2), ht.Camera((0, 0, 40), fov=0.35)),
        (Marched(), ht.Camera((0, 0, 4), fov=15)),
    ],
)
def test_a_convex_shape_does_not_shadow_itself(shape, camera, compiled):
    scene = ht.Scene(shape.with_material(ht.Lambertian(0.5)), camera, background=1)
    image = ht.render(scene, size=(32, 32) if compiled else (8, 8), samples=8, compiled=compiled, bounces=1)
    if compiled:
        np.testing.assert_allclose(image.rgb, 0.5, atol=1e-4)
    else:  # which also samples the background
        assert image.rgb.mean() == pytest.approx(0.5, rel=0.04)


def test_it_is_sampled_as_an_area_light():
    world = [ht.Plane(color=0.5), PaintedBall((0, 2, 0), 0.02, ht.Emissive(1e4))]
    assert_reads(ht.Scene(world, probe((1, 1, 0), (0, 0, 0))), 0.5, bounces=1)


def test_smoke_obeys_beers_law():
    smoke = Smoke(ht.Box((-1, -1, -1), (1, 1, 1)), 0.5, ht.Lambertian(0))
    behind = Smoke(ht.Box((-1, -1, -4), (1, 1, -2)), 0.5, ht.Lambertian(0))
    assert_reads(ht.Scene([smoke, behind], probe((0, 0, 5), (0, 0, 0), 1), background=1), math.exp(-2), 0.05)


def test_smoke_scatters_from_where_it_is_hit():
    """An isotropic half-space reflects 1 - H(1) sqrt(1 - albedo) head-on, with Chandrasekhar's H function."""

    class Isotropic(ht.Material):
        def scatter(self, ray, hit, u):
            return ht.Scatter(sample_sphere(u), 0.8)

    smoke = Smoke(ht.Box((-4, -4, -4), (4, 4, 0)), 5.0, Isotropic())
    assert_reads(ht.Scene(smoke, probe((0, 0, 5), (0, 0, 0)), background=1), 1 - 1.5982 * math.sqrt(0.2), 0.03)


def test_its_material_comes_from_any_attribute_a_keyword_or_what_it_holds():
    glass = ht.Dielectric()
    assert PaintedBall((0, 0, 0), 1, glass).material is PaintedBall((0, 0, 0), 1, material=glass).material is glass
    assert Turned(ht.Sphere(material=glass)).material is glass
    assert Turned(ht.Sphere(material=glass), color=0.25, name="a").material.albedo.x == 0.25
    assert isinstance(Marched(), ht.Shape) and Marched().bounds()[1].x == math.inf


class PaintedGlobe(PaintedBall):
    def __init__(self, color):
        super().__init__((0, 0, 0), 1.0)
        self.color = color


class PassingOn(ht.Sphere):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class PaintedSphere(ht.Sphere):
    color: ht.Color = 0.25


@pytest.mark.parametrize(
    "shape",
    [
        PaintedGlobe(0.25),
        PaintedSphere(),
        PassingOn(color=0.25),
        PassingOn((0, 0, 0), 2, color=0.25),
        Turned(PaintedBall((0, 0, 0), 1, ht.Metal(0.25))),
    ],
)
def test_its_color_or_material_is_rendered_and_saved(shape, tmp_path):
    scene = ht.Scene(shape.named("ball"), probe((0, 0, 5), (0, 0, 0)), background=1)
    ht.save(scene, tmp_path / "scene.xml")
    for each in (scene, ht.load(tmp_path / "scene.xml")):
        assert_reads(each, 0.25)


def test_it_passes_the_checks():
    check_shape(PaintedBall((1, 2, 3), 0.5))


class Returning(ht.Hittable):
    def __init__(self, make, corners=((-1, -1, -1), (1, 1, 1))):
        self.make, self.corners = make, corners

    def hit(self, ray, t_min, t_max):
        return self.make(ray)

    def bounds(self):
        return self.corners


RED = ht.Lambertian("red")


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Returning(lambda ray: 1.0), r"must return ht\.Hit\.at.*\n.*test_hit_shape"),
        (lambda: Returning(lambda ray: ht.Hit.at(ray, 1, (0, 1, 0), material=RED)), "not the hittable's own"),
        (lambda: Returning(lambda ray: None, 5), r"bounds must return two Vec3s.*\n.*test_hit_shape\.py.*in bounds"),
        (lambda: Turned(ht.Group()), "inner must be a single shape"),
        (lambda: Returning((ht.Sphere(color="red"), ht.Sphere(color="blue"))), "holds several materials"),
        (lambda: type("Empty", (ht.Hittable,), {})(), r"must define hit\(self, ray, t_min, t_max\)"),
    ],
)
def test_mistakes_are_explained(make, message, compiled):
    with pytest.raises(ht.HittableError, match=message):
        ht.render(make(), size=(2, 2), samples=1, compiled=compiled)
