import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

import hittable as ht
from hittable.geometry.transform import inverse, rotation, scaling, translation

vectors = st.tuples(*[st.floats(-10, 10)] * 3)
axes = vectors.filter(lambda axis: math.hypot(*axis) > 0.1)
angles = st.floats(-720, 720)
factors = st.tuples(*[st.floats(0.2, 5) | st.floats(-5, -0.2)] * 3)
matrices = st.builds(
    lambda offset, axis, angle, factor: translation(offset) @ scaling(factor) @ rotation(axis, angle),
    *(vectors, axes, angles, factors),
)


def moved(matrix, points):
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


@given(axes, angles, angles)
def test_rotations_are_right_handed_and_add_up(axis, first, second):
    expected = Rotation.from_rotvec(np.array(axis) / math.hypot(*axis) * first, degrees=True).as_matrix()
    assert rotation(axis, first)[:3, :3] == approx(expected, abs=1e-12)
    assert rotation(axis, first) @ rotation(axis, second) == approx(rotation(axis, first + second), abs=1e-12)


@pytest.mark.parametrize("degrees", [90, -270, 450, 90 + 360 * 10**6])
def test_quarter_turns_are_exact(degrees):
    assert rotation((0, 0, 3), degrees)[:3, :3].tolist() == [[0, -1, 0], [1, 0, 0], [0, 0, 1]]


@given(matrices, matrices)
def test_inverses_undo_in_reverse_order(a, b):
    assert inverse(a) @ a == approx(np.eye(4), abs=1e-10)
    assert inverse(a @ b) == approx(inverse(b) @ inverse(a), abs=1e-8)


def test_transforms_apply_in_the_order_written_and_collapse():
    sphere = ht.Sphere((1, 0, 0))
    placed = sphere.scaled(2).rotated((0, 0, 1), 90).with_material(ht.Metal()).translated((0, 0, 5)).named("a")
    assert placed.bounds() == ((-2, 0, 3), (2, 4, 7))
    assert (placed.child, placed.name, placed.override, placed.transform.flags.writeable) == (sphere, "a", True, False)
    assert placed.scaled(2).child is placed


@given(matrices, matrices)
def test_a_placed_triangle_is_the_triangle_of_the_placed_corners(inner, outer):
    corners = np.array([(0, 0, 0), (1, 0.2, 0), (0.3, 1, 0.5)])
    placed = ht.Instance(ht.Instance(ht.Triangle(*corners), inner), outer)
    matrix = outer @ inner
    local_target = np.array([0.5, 0.2, 0.3]) @ corners
    origin, target = moved(matrix, [(0.2, -0.4, 3), local_target])
    ray = ht.Ray(origin, (target - origin) / 7)
    hit, expected = placed.hit(ray), ht.Triangle(*moved(matrix, corners)).hit(ray)
    assert (hit.t, *hit.uv, *hit.local_point) == approx((7, 0.2, 0.3, *local_target))
    for name in ("point", "normal", "geometric_normal", "tangent", "bitangent"):
        assert getattr(hit, name) == approx(getattr(expected, name), abs=1e-8)
    assert hit.front_face  # mirrored too: the outside stays the outside


def test_a_stretched_mirrored_sphere_has_an_ellipsoids_normal():
    ellipsoid, ray = ht.Sphere().scaled((-2, 1, 1)), ht.Ray((1.2, 5, 0), (0, -1, 0))
    entry = ellipsoid.hit(ray)
    assert (entry.t, *entry.normal) == approx((4.2, *(np.array([1.2 / 4, 0.8, 0]) / math.hypot(0.3, 0.8))))
    assert (entry.front_face, ellipsoid.hit(ray, entry.t).front_face) == (True, False)


@given(matrices)
def test_bounds_are_tight_under_any_transform(matrix):
    points = np.random.default_rng(6).normal(size=(12, 3))
    a, b, c = points.reshape(3, 4, 3)
    for hittable, extremes in [
        (ht.Mesh(points, np.arange(12).reshape(4, 3)), points),
        (ht.Triangle(a, b, c), points),
        (ht.Group(map(ht.Triangle, a, b, c)), points),
        (ht.Quad(a, b, c), [*a, *(a + b), *(a + c), *(a + b + c)]),
        (ht.Box(a, a + 1), [low + corner for low in a for corner in itertools.product((0, 1), repeat=3)]),
    ]:
        placed = moved(matrix, extremes)
        assert np.array(hittable.transformed(matrix).bounds()) == approx(np.array([placed.min(0), placed.max(0)]))
    center, half = moved(matrix, a[0]), 2 * np.linalg.norm(matrix[:3, :3], axis=1)
    assert np.array(ht.Sphere(a[0], 2).transformed(matrix).bounds()) == approx(np.array([center - half, center + half]))


def test_a_subclass_with_its_own_bounds_is_measured_by_them():
    class Spiky(ht.Sphere):
        def bounds(self):
            return (-3, -3, -3), (3, 3, 3)

    assert Spiky().rotated((0, 0, 1), 45).bounds()[1] == approx((3 * math.sqrt(2), 3 * math.sqrt(2), 3))


def test_infinite_bounds_stay_infinite_only_where_they_must():
    class Pillar(ht.Sphere):
        def bounds(self):
            return (-1, 0, -1), (1, math.inf, 1)

    root = math.sqrt(2)
    low, high = Pillar().rotated((0, 1, 0), 45).bounds()
    assert (*low, *high) == approx((-root, 0, -root, root, math.inf, root))
    assert ht.Plane().rotated((1, 2, 3), 40).bounds() == ((-math.inf,) * 3, (math.inf,) * 3)


def test_fitted_scales_evenly_into_the_box():
    box = ht.Box((1, 1, 1), (5, 3, 1))
    assert box.fitted().bounds() == ((-0.5, -0.25, 0), (0.5, 0.25, 0))
    assert box.fitted((9, 1, 9), center=(0, 0, 7)).bounds() == ((-1, -0.5, 7), (1, 0.5, 7))
    assert (ht.Group([box, ht.Plane()]).fitted().transform == box.fitted().transform).all()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_overall_scale_does_not_make_a_transform_singular(scale):
    assert ht.Sphere().scaled(scale).hit(ht.Ray((0, 0, 0), (1, 0, 0))).t / scale == approx(1)
    with pytest.raises(ValueError, match="singular"):
        ht.Sphere().transformed(scale * np.arange(1, 10).reshape(3, 3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.scaled((1, 0, 1)), "singular"),
        (lambda s: s.scaled(math.nan), "factor must be finite"),
        (lambda s: s.rotated((0, 0, 0), 30), "axis must not be zero"),
        (lambda s: s.rotated(30, (0, 1, 0)), "axis must be three numbers"),
        (lambda s: s.translated(np.eye(3)), "offset must be a single value"),
        (lambda s: s.transformed(translation((1, 2, 3)).T), "projective.*transpose"),
        (lambda s: s.scaled(2).transformed(np.eye(2)), "must be 4 x 4"),
        (lambda s: s.transformed(np.full((4, 4), math.inf)), "must be finite"),
        (lambda s: s.fitted(0), "size must be above 0"),
        (lambda s: ht.Group().fitted(), "empty"),
        (lambda s: ht.Instance([s]), "child must be a hittable.*Group"),
    ],
)
def test_bad_transforms_are_refused(change, message):
    with pytest.raises(ht.HittableError, match=message):
        change(ht.Sphere())
