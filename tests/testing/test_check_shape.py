import math

import pytest
from sample_solids import Blob, Lattice

import hittable as ht
from hittable.kernel import Vec3, dot, sample_sphere, unit
from hittable.testing import check_shape

A, B = (-1, -0.5, -0.3), (1, 0.4, 0.5)
FAR = Vec3(5e5, 4e6, 0)


@pytest.mark.parametrize(
    "shape",
    [
        ht.Sphere((1, 2, 3), 1e-4),
        ht.Plane((1, 2, 3), (1, -2, 0.5)),
        ht.Triangle(A, B, (0, 0.1, 0)),
        ht.Quad(A, B, (0, 2, -1)),
        ht.Box(A, B),
        ht.Box((0, 1, 0), (2e4, 1, 3e4)),
        ht.Disk(A, B, 2),
        ht.Cylinder(FAR + A, FAR + B, 0.5),
        ht.Cylinder(A, B, 0.002, capped=False),
        ht.Cylinder((0, 0, 0), (0, 1, 0), 1e3),
        ht.Cone(A, B, 0, 0.8),
        ht.Cone(A, B, 0.3, 4, capped=False),
        ht.Cone((0, 0, 0), (0, 0, -1e-4), 2e-5, 1e-5),
        ht.Capsule(A, B, 0.4),
        ht.Capsule(A, A, 1e4),
        ht.Torus(A, B, 1e4, 4e3),
        ht.Torus(A, (0, 0, 1), 1, 0.002),
        ht.Torus(minor=1),
        Blob(FAR, 2, gain=10),
        Lattice(),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_the_built_ins_pass(shape):
    check_shape(shape)


def sphere_with(**methods):
    return type("_Wrong", (ht.Sphere,), methods)()


def crossing(self, ray, t_min, t_max=math.inf):
    return ht.Sphere.intersect(self, ray, t_min, t_max)


def near_side_only(self, ray, t_min, t_max):
    t = crossing(self, ray, -math.inf)
    return t if t > t_min else math.inf


def short_sighted(self, ray, t_min, t_max):
    return crossing(self, ray, t_min, 0.5 * t_max)


def cancelling(self, point):
    return unit(point + 1e7 - 1e7)


def doubled_pdf(self, origin, u):
    point, pdf = ht.Sphere.sample_toward(self, origin, u)
    return point, 2 * pdf


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"bounds": lambda self: (Vec3(-1, -1, -1), Vec3(1, 0.9, 1))}, "a hit is outside the bounds"),
        ({"bounds": lambda self: (Vec3(1, 1, 1), Vec3(-1, -1, -1))}, "not the low and the high corner"),
        ({"bounds": lambda self: 1.0}, "bounds must return two Vec3s"),
        ({"intersect": lambda self, ray, t_min, t_max: math.inf}, "no ray .* hit it"),
        ({"intersect": lambda self, ray, t_min, t_max: None}, "must give a number"),
        ({"intersect": lambda self, ray, t_min, t_max: math.sqrt(-1)}, r"intersect\(the ray from .* raised ValueError"),
        ({"intersect": lambda self, ray, t_min, t_max: crossing(self, ray, 0.0)}, "does not honour t_min"),
        ({"intersect": lambda self, ray, t_min, t_max: crossing(self, ray, t_min + 0.01)}, "does not honour t_min"),
        ({"intersect": short_sighted}, "does not honour t_max"),
        ({"intersect": near_side_only}, "misses or misplaces crossings"),
        ({"normal_at": lambda self, point: 2 * point}, "length is not 1"),
        ({"normal_at": lambda self, point: unit(point * (1, 1.1, 1))}, "not perpendicular"),
        ({"normal_at": lambda self, point: -unit(point)}, "points inward"),
        ({"contains": lambda self, point: dot(point, point) < 0.9}, "contains does not change at the surface"),
        ({"contains": lambda self, point: 0.5 < dot(point, point) < 1}, "contains changes where"),
        ({"uv_at": lambda self, point: (math.nan, 0.0)}, "not two finite numbers"),
        ({"tangent_at": lambda self, point: -ht.Sphere.tangent_at(self, point)}, "in which u grows"),
        ({"nearest_point": lambda self, point: -unit(point)}, "nearest_point is not the nearest"),
        ({"nearest_point": lambda self, p: p if dot(p, p) < 1 else unit(p)}, "nearest_point is not on the surface"),
        ({"sample": None}, "has area but no sample"),
        ({"area": lambda self: 4.12 * math.pi}, r"area gave 12.94, but .* about 12\.[56]"),
        ({"sample": lambda self, u: 0.99 * sample_sphere(u)}, "sample gave .* not on the surface"),
        ({"sample": lambda self, u: sample_sphere(Vec3(math.sin(u.x * math.pi / 2) ** 2, u.y, 0))}, "not uniform"),
        ({"sample_toward": doubled_pdf}, "has sample_toward but no pdf_toward of its own"),
        ({"sample_toward": doubled_pdf, "pdf_toward": ht.Sphere.pdf_toward}, "but pdf_toward gives"),
        (
            {"sample_toward": doubled_pdf, "pdf_toward": lambda *given: 2 * ht.Sphere.pdf_toward(*given)},
            "fills a solid angle of about",
        ),
        ({"area": None, "sample": None, "normal_at": cancelling}, "compiled code differs .* the normal is"),
        ({"area": None, "sample": None, "normal_at": lambda self, p: unit(eval("p"))}, "cannot be compiled"),
    ],
)
def test_each_check_can_fail(methods, message):
    with pytest.raises(AssertionError, match=f"_Wrong: .*{message}"):
        check_shape(sphere_with(**methods))


def test_a_row_of_an_array_is_named():
    class _Boxed(ht.Sphere):
        area = sample = None

        def bounds(self):
            return self.center - 1, self.center + 1

    with pytest.raises(AssertionError, match=r"_Boxed \(row 1\): a hit is outside"):
        check_shape(_Boxed(radius=[1, 1.2]))


def test_only_a_shape_can_be_checked():
    with pytest.raises(ht.HittableError, match=r"must be a Shape.*make one with Sphere\(\.\.\.\)"):
        check_shape(ht.Sphere)
