import math
import weakref

import numpy as np
import pytest
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3, dot, length, unit

SHAPES = [
    ht.Sphere((0.1, 0.2, 0.3), 0.9),
    ht.Plane((0, 0.1, 0), (1, 2, -3)),
    ht.Triangle((-1, -1, 0), (2, -1, 0.5), (0, 2, -0.5)),
    ht.Quad((-1, -1, 0), (2, 0, 0.5), (-0.5, 2, -0.5)),
    ht.Box((-1, -0.5, -0.8), (0.7, 0.9, 0.6)),
]
SOLIDS = [shape for shape in SHAPES if hasattr(shape, "contains")]
UNIT_BOX = ht.Box((0, 0, 0), (1, 1, 1))


class Ball(ht.Shape):
    center: ht.Point
    radius: float = 1.0

    def bounds(self):
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray, t_min, t_max):
        h = dot(ray.direction, self.center - ray.origin)
        q = self.radius**2 - length(self.center - ray.at(h)) ** 2
        if q < 0:
            return math.inf
        t = h - math.sqrt(q) if h - math.sqrt(q) > t_min else h + math.sqrt(q)
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return unit(point - self.center)


def class_name(shape):
    return type(shape).__name__


def random_hits(shape):
    random = np.random.default_rng(2)
    origins, targets = random.normal(size=(60, 3)) * 3, random.normal(size=(60, 3)) * 0.3
    rays = map(ht.Ray, origins, (targets - origins) * random.uniform(0.01, 100, (60, 1)))
    hits = [(ray, hit) for ray in rays if (hit := shape.hit(ray))]
    assert len(hits) > 30
    return hits


@pytest.mark.parametrize(
    ("shape", "t", "uv"),
    [
        (ht.Sphere((0.25, 0.5, -1), 2), 2, (0.25, 0.5)),
        (ht.Plane((0, 0, 1), (0, 0, 7)), 2, (0.25, 0.5)),
        (ht.Triangle((0, 0, 1), (1, 0, 1), (0, 2, 1)), 2, (0.25, 0.25)),
        (ht.Quad((-1, 0, -1), (2, 0, 0), (1, 2, 0)), 3, (0.5, 0.25)),
        (ht.Box((0, 0, -3), (1, 4, 2)), 1.5, (0.25, 0.125)),
    ],
)
def test_known_hits(shape, t, uv):
    hit = shape.hit(ht.Ray((0.25, 0.5, 5), (0, 0, -2)))
    assert (hit.t, *hit.uv) == approx((t, *uv))
    assert (hit.normal, hit.tangent, hit.bitangent) == ((0, 0, 1), (1, 0, 0), (0, 1, 0))
    assert (hit.front_face, hit.shape, hit.material, hit.primitive) == (True, shape, None, 0)


@pytest.mark.parametrize("shape", SHAPES, ids=class_name)
def test_hits_keep_the_conventions(shape):
    low, high = shape.bounds()
    for ray, hit in random_hits(shape):
        assert hit.point == ray.at(hit.t)
        assert min(*(hit.point - low), *(high - hit.point)) > -1e-12
        assert dot(hit.normal, ray.direction) < 0
        assert shape.normal_at(hit.point) == approx(hit.normal if hit.front_face else -hit.normal)
        assert shape.hit(ray, t_max=hit.t) is None
        assert shape.hit(ray, t_max=math.nextafter(hit.t, math.inf)).t == hit.t


@pytest.mark.parametrize("shape", [*SHAPES, Ball((0, 0, 0))], ids=class_name)
def test_passing_t_back_gives_the_next_crossing(shape):
    for ray, hit in random_hits(shape):
        following = shape.hit(ray, t_min=hit.t)
        if hit.front_face and isinstance(shape, (ht.Sphere, ht.Box, Ball)):
            assert not following.front_face
            assert shape.hit(ray, t_min=following.t) is None
        else:
            assert following is None


@pytest.mark.parametrize("shape", SHAPES, ids=class_name)
def test_u_grows_along_the_tangent_and_v_along_the_bitangent(shape):
    for _, hit in random_hits(shape):
        assert shape.tangent_at(hit.point) == approx(hit.tangent)
        du, dv = np.subtract(shape.uv_at(hit.point + 1e-6 * hit.tangent), hit.uv)
        assert du > 1e4 * abs(dv)
        assert shape.uv_at(hit.point + 1e-6 * hit.bitangent)[1] > hit.uv[1]


@pytest.mark.parametrize("shape", SOLIDS, ids=class_name)
def test_a_solid_lies_behind_its_normal(shape):
    for _, hit in random_hits(shape):
        step = 1e-6 * shape.normal_at(hit.point)
        assert shape.contains(hit.point - step)
        assert not shape.contains(hit.point + step)


@pytest.mark.parametrize("shape", [*SHAPES, SHAPES[0].scaled(2)], ids=class_name)
def test_invalid_rays_miss(shape):
    for bad in (math.nan, math.inf):
        assert shape.hit(ht.Ray((0, 0, bad), (0, 0, -1))) is None
        assert shape.hit(ht.Ray((0, 0, 5), (0, 0, -bad))) is None
    assert shape.hit(ht.Ray((0, 0, 0), (0, 0, 0))) is None


def test_flat_shapes_end_at_their_edges_and_miss_parallel_rays():
    triangle, quad = ht.Triangle((0, 0, 0), (1, 0, 0), (0, 1, 0)), ht.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0))
    for x, y in [(-0.01, 0.5), (0.5, -0.01), (1.01, 0.5), (0.5, 1.01)]:
        assert ht.Group([triangle, quad]).hit(ht.Ray((x, y, 1), (0, 0, -1))) is None
    diagonal = ht.Ray((0.51, 0.51, 1), (0, 0, -1))
    assert (triangle.hit(diagonal), quad.hit(diagonal).t) == (None, 1)
    assert ht.Group([triangle, quad, ht.Plane(normal=(0, 0, 1))]).hit(ht.Ray((-1, 0.2, 0), (1, 0, 0))) is None


@pytest.mark.parametrize("c", [(2, 0, 0), (0, 0, 0)])
def test_a_triangle_of_no_area_is_never_hit(c):
    assert ht.Triangle((0, 0, 0), (1, 0, 0), c).hit(ht.Ray((0.5, 0, 1), (0, 0, -1))) is None


def test_a_tiny_distant_sphere_keeps_its_size():
    sphere = ht.Sphere((0, 0, -1e8), 1e-3)
    assert sphere.hit(ht.Ray((0.99e-3, 0, 0), (0, 0, -1)))
    assert not sphere.hit(ht.Ray((1.01e-3, 0, 0), (0, 0, -1)))


def test_a_sphere_has_a_tangent_at_its_pole():
    hit = ht.Sphere().hit(ht.Ray((0, 2, 0), (0, -1, 0)))
    assert (hit.uv[1], hit.tangent) == (1, (1, 0, 0))


@pytest.mark.parametrize("zero", [0.0, -0.0, 1e-320])
@pytest.mark.parametrize(("y", "t"), [(0, 1), (1, 1), (0.5, 1), (1 + 1e-9, None), (-1e-9, None)])
def test_a_ray_that_lies_in_a_face_of_a_box_hits_it(zero, y, t):
    hit = UNIT_BOX.hit(ht.Ray((-1, y, 0.5), (1, zero, zero)))
    assert (hit and hit.t) == t


@pytest.mark.parametrize("side", [1, -1])
def test_a_flat_box_is_one_face(side):
    flat = ht.Box((0, 0.1, 0), (2, 0.1, 3))
    ray = ht.Ray((0.5, 0.1 + 0.7 * side, 0.5), (0.1, -0.3 * side, 0.1))
    hit = flat.hit(ray)
    assert (hit.normal, hit.front_face, flat.hit(ray, hit.t), flat.area()) == ((0, side, 0), side > 0, None, 6)


def test_a_thin_box_gives_the_face_that_was_hit():
    thin = ht.Box((0, 0, 0), (100, 1e-6, 100))
    assert thin.normal_at(Vec3(99.999, 0.9e-6, 50)) == (0, 1, 0)
    assert thin.normal_at(Vec3(50, 0.1e-6, 50)) == (0, -1, 0)
    assert thin.normal_at(Vec3(100 - 1e-8, 0.9e-6, 50)) == (1, 0, 0)


@pytest.mark.parametrize("cls", [ht.Sphere, Ball])
def test_the_array_form_is_hit_row_by_row(cls):
    shapes = cls([(0, 0, -9), (0, 0, -5), (0, 0, -7)], [0.5, 1, 0.25], color=np.eye(3))
    hit = shapes.hit(ht.Ray((0, 0, 0), (0, 0, -1)))
    assert (hit.t, hit.primitive, hit.shape, hit.material.albedo) == (4, 1, shapes, (0, 1, 0))


@pytest.mark.parametrize("cls", [ht.Sphere, Ball])
def test_the_array_form_is_bounded_as_a_whole(cls):
    shapes = cls([(0, 0, 0), (4, 1, 0)], [2, 0.5])
    assert shapes.bounds() == ((-2, -2, -2), (4.5, 2, 2))
    # The box around all rows would reach 6.5 below the origin here; the rows' own boxes reach 4.
    assert -4 <= shapes.transformed([[1, 0, 0], [-1, 1, 0], [0, 0, 1]]).bounds()[0].y <= -3 - math.sqrt(0.49)


def test_an_array_of_no_rows_is_empty():
    none = ht.Sphere(np.zeros((0, 3)))
    assert none.hit(ht.Ray((0, 0, 5), (0, 0, -1))) is None
    assert none.bounds() == none.rotated((1, 1, 0), 9).bounds() == ((math.inf,) * 3, (-math.inf,) * 3)


def test_naming_and_dressing_make_a_new_shape():
    sphere, metal = ht.Sphere(radius=2, color="red"), ht.Metal()
    changed = sphere.named("ball").with_material(metal)
    assert (changed.radius, changed.name, changed.material) == (2, "ball", metal)
    assert (sphere.name, sphere.material.albedo) == (None, (1, 0, 0))
    assert weakref.ref(sphere)() is sphere


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.Sphere(radius=-1), "Sphere: radius must be finite and above 0, not -1"),
        (lambda: ht.Sphere(radius=math.nan), "radius .* not nan"),
        (lambda: ht.Sphere(radius=[1, 2, 0]), r"not 0 \(row 2\)"),
        (lambda: ht.Sphere(colour="red"), "did you mean 'color'"),
        (lambda: ht.Sphere(color=(255, 0, 0)), "Sphere: color must be between 0 and 1"),
        (lambda: ht.Sphere(color="red", material=ht.Metal()), "not both"),
        (lambda: ht.Sphere(material=ht.Metal), r"make one with Metal\(...\)"),
        (lambda: ht.Sphere(color=np.eye(3)), "color has 3 rows, but this Sphere takes a single one"),
        (lambda: ht.Sphere(radius=[1, 2]).with_material(ht.Metal(np.eye(3))), "material has 3 rows, .* has 2 rows"),
        (lambda: ht.Sphere().with_material(None), "must be a Material"),
        (lambda: ht.Sphere(name=3), "name must be a string"),
        (lambda: ht.Plane(normal=(0, 0, 0)), "normal must not be zero"),
        (lambda: ht.Quad((0, 0, 0), (1, 0, 0), [(0, 1, 0), (2, 0, 0)]), r"parallel \(row 1\)"),
        (lambda: ht.Box((0, 2, 0), (1, 1, 1)), "min must not exceed max"),
        (lambda: ht.Box((0, 0, 0), [(1, 1, 1), (1, 1, -1)]), r"min must not exceed max.*\(row 1\)"),
        (lambda: UNIT_BOX.hit(((0, 0, 0), (0, 0, 1))), "must be a Ray"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()
