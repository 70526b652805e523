import math

import numpy as np
import pytest
from pytest import approx
from scipy.stats import qmc

import hittable as ht
from hittable.kernel import Vec3, dot, length

EVEN = [Vec3(*u) for u in qmc.Sobol(3, seed=0).random(2048).tolist()]
EXTREMES = [Vec3(x, y, 0.5) for x in (0.0, 1 - 2**-24) for y in (0.0, 1 - 2**-24)]

SPHERE = ht.Sphere((1, 2, 3), 2)
SKEWED = ht.Quad((0, 0, 0), (2, 0, 0), (1.5, 1, 0))
VIEWS = [
    (SPHERE, (1, 2, 5.5)),
    (SPHERE, (40, -30, 7)),
    (SPHERE, (1.5, 2.5, 3)),
    (SPHERE, (1, 2, 3)),
    (SKEWED, (1, 0.5, 0.7)),
    (SKEWED, (-1, 2, -1)),
    (SKEWED, (5, 3, 200)),
    (SKEWED, (1, -1, 1e-4)),
]


@pytest.mark.parametrize(
    ("shape", "area", "centroid", "variance"),
    [
        (SPHERE, 16 * math.pi, (1, 2, 3), (4 / 3,) * 3),
        (SKEWED, 2, (1.75, 0.5, 0), ((4 + 2.25) / 12, 1 / 12, 0)),
        (ht.Triangle((0, 0, 1), (3, 0, 1), (0, 6, 1)), 9, (1, 2, 1), (9 / 18, 36 / 18, 0)),
        # The two faces across an axis of length s have variance s^2 / 4 along it, and the others s^2 / 12.
        (ht.Box((0, 0, 0), (1, 2, 3)), 22, (0.5, 1, 1.5), (23 / 132, 4 * 17 / 132, 9 * 15 / 132)),
        (ht.Box((0, 0, 0), (1, 0, 3)), 3, (0.5, 0, 1.5), (1 / 12, 0, 9 / 12)),
    ],
)
def test_samples_are_uniform_by_area(shape, area, centroid, variance):
    points = np.array([shape.sample(u) for u in EVEN])
    assert shape.area() == approx(area)
    assert points.mean(axis=0) == approx(centroid, abs=0.01)
    assert points.var(axis=0) == approx(variance, rel=0.02)


@pytest.mark.parametrize(("shape", "origin"), VIEWS)
def test_a_sample_is_the_first_point_seen_and_has_the_stated_pdf(shape, origin):
    origin = Vec3(*origin)
    for u in EVEN[:64]:
        point, pdf = shape.sample_toward(origin, u)
        assert shape.hit(ht.Ray(origin, point - origin)).t == approx(1)
        assert shape.pdf_toward(origin, point) == approx(pdf)
    for u in EXTREMES:
        point, pdf = shape.sample_toward(origin, u)
        assert all(map(math.isfinite, (*point, pdf)))


@pytest.mark.parametrize(("shape", "origin"), VIEWS)
def test_sampling_toward_a_point_integrates_like_sampling_by_area(shape, origin):
    origin = Vec3(*origin)
    is_outside = shape is SPHERE and not shape.contains(origin)

    def moments(point):
        x, y, z = point
        return np.array([1, x, y, z + 1, x * x, x * y + 9, y * y])

    def solid_angle_per_area(point):
        facing = dot(origin - point, shape.normal_at(point))
        return (max(facing, 0) if is_outside else abs(facing)) / length(origin - point) ** 3

    points = [shape.sample(Vec3(*u)) for u in qmc.Sobol(3, seed=1).random(8192).tolist()]
    expected = shape.area() * np.mean([moments(point) * solid_angle_per_area(point) for point in points], axis=0)
    samples = [shape.sample_toward(origin, u) for u in EVEN]
    assert np.mean([moments(point) / pdf for point, pdf in samples], axis=0) == approx(expected, rel=0.01)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_a_face_of_a_cube_fills_a_sixth_of_the_view_from_its_middle(scale):
    face = ht.Quad((-scale, -scale, scale), (2 * scale, 0, 0), (0, 2 * scale, 0))
    assert [face.sample_toward(Vec3(0, 0, 0), u)[1] for u in EVEN[:8]] == approx([6 / (4 * math.pi)] * 8)


def test_a_speck_of_a_sphere_keeps_its_solid_angle():
    point, pdf = ht.Sphere(radius=1e-5).sample_toward(Vec3(0, 0, 1e5), Vec3(0.25, 0, 0))
    assert pdf == approx(1e20 / math.pi)
    assert point * 1e5 == approx((0.5, 0, math.sqrt(0.75)))


@pytest.mark.parametrize("origin", [(0, 0, 0), (1, 0.5, 0), (9, 9, 0)])
def test_a_quad_seen_edge_on_has_no_density(origin):
    point, pdf = SKEWED.sample_toward(Vec3(*origin), EVEN[0])
    assert pdf == SKEWED.pdf_toward(Vec3(*origin), point) == 0
