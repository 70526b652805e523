import math

import numpy as np
import pytest
from pytest import approx
from sample_solids import Blob, Lattice, all_hits, all_ts

import hittable as ht
from hittable.kernel import Vec3


class Ground(ht.Implicit):
    depth: float = 1.0

    def bounds(self):
        return (-1, -self.depth, -1), (1, 1, 1)

    def distance_at(self, point):
        return point.y


@pytest.mark.parametrize("gain", [1, 1e-6, 0.3, 50])
@pytest.mark.parametrize("scale", [1, 1e-4, 1e4])
def test_a_ball_is_hit_exactly_whatever_its_function_is_multiplied_by(gain, scale):
    ball = Blob((0, 0, 0), scale, gain)
    enter, leave = all_hits(ball, (-3 * scale, 0.6 * scale, 0), (scale, 0, 0))
    assert (enter.t, leave.t, enter.front_face, leave.front_face) == approx((2.2, 3.8, True, False), rel=1e-12)
    assert enter.normal == approx((-0.8, 0.6, 0), abs=1e-6)


def test_rays_may_start_inside_or_just_off_the_surface():
    assert all_ts(Blob(), (0.5, 0, 0), (1, 0, 0), -math.inf) == approx([-1.5, 0.5])
    assert all_ts(Blob(), (0.8 + 1e-12, 0.6, 0), (1, 0, 0)) == []
    assert all_ts(Blob(), (0.8 - 1e-12, 0.6, 0), (-1, 0, 0)) == approx([1.6])
    assert all_ts(Blob(), (5, 0.6, 0), (1, 0, 0), -10) == approx([-5.8, -4.2])


def test_the_box_closes_the_solid():
    hits = all_hits(Ground(), (-3, -0.5, 0), (1, 0, 0)) + all_hits(Ground(), (0, 3, 0), (0, -1, 0))
    assert [(hit.t, hit.front_face) for hit in hits] == [(2, True), (4, False), (3, True), (4, False)]
    assert [hit.normal for hit in hits] == [approx(n) for n in [(-1, 0, 0)] * 2 + [(0, 1, 0)] * 2]
    assert [Ground().contains(Vec3(*p)) for p in [(0, -0.5, 0), (0, 0.5, 0), (2, -0.5, 0)]] == [True, False, False]
    assert all_ts(Ground(), (-3, 0.5, 0), (1, 0, 0)) == []


def test_a_raw_gyroid_has_every_crossing_that_dense_sampling_finds():
    random, ts = np.random.default_rng(1), np.linspace(0, 6, 60_001)
    for direction in random.normal(size=(30, 3)):
        direction /= np.linalg.norm(direction)
        origin = random.uniform(-0.5, 0.5, 3) - 3 * direction
        points = origin + ts[:, None] * direction
        value = (np.sin(math.tau * points) * np.cos(math.tau * np.roll(points, -1, axis=1))).sum(axis=1)
        inside = (value <= 0) & (abs(points) <= 1).all(axis=1)
        assert all_ts(Lattice(), origin, direction) == approx(ts[1:][np.diff(inside)], abs=1e-4)


def test_a_ray_that_skims_the_surface_takes_a_bounded_number_of_steps():
    calls = []

    class _Counted(Ground):
        def distance_at(self, point):
            calls.append(point)
            return point.y

    ground = _Counted()
    ground.hit(ht.Ray((0, 3, 0), (0, -1, 0)))
    calls.clear()
    assert ground.hit(ht.Ray((-1, 1e-12, -1), (1, 0, 1))) is None
    assert len(calls) <= 513


@pytest.mark.parametrize("depth", [math.inf, -1, -2])
def test_bounds_that_are_infinite_or_hold_nothing_are_refused(depth):
    class _Deep(Ground):
        def bounds(self):
            return (-1, -depth, -1), (1, 1, 1)

    with pytest.raises(ht.HittableError, match="_Deep: the bounds of an Implicit must be finite"):
        _Deep()


def test_a_subclass_must_give_the_function():
    class _Vague(ht.Implicit):
        def bounds(self):
            return (0, 0, 0), (1, 1, 1)

    with pytest.raises(ht.HittableError, match=r"must define distance_at\(self, point\)"):
        _Vague()
