"""An implicit shape's parts and gaps of 1/256 of its box's diagonal are found, whatever its function."""

import math

import numpy as np
import pytest
from meshes import directions
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3, dot, length

RADIUS = 1.02 * math.sqrt(12) / 512


class Speck(ht.Implicit):
    """A Gaussian ball of `RADIUS` in a cube of side 2; with a `sign` of -1, a bubble."""

    center: ht.Point
    offset: ht.Vector
    sign: float = 1.0

    def bounds(self):
        return self.center - 1, self.center + 1

    def distance_at(self, point):
        away = (point - self.center - self.offset) / RADIUS
        return self.sign * self.profile(dot(away, away), point - self.center)

    def profile(self, square, point):
        return 0.5 - 0.5**square


class SheerSpeck(Speck):
    def profile(self, square, point):
        return 1e6 * math.tanh(50 * (square - 1))


class SpeckInDistanceField(Speck):
    """The distance to a plane that is outside the box, in all but the speck."""

    def profile(self, square, point):
        return (point.y + 2) * min(square - 1, 1.0)


class UncompiledSpeck(Speck):
    def profile(self, square, point):
        return float(np.interp(square, [0, 2], [-1, 1]))


def assert_found(shape, centers, count, compiled=True):
    """Rays through the centre of each speck, from within its box, cross it `RADIUS` before and after."""
    toward = directions(count * len(centers), 1)
    origins = np.repeat(centers, count, axis=0) - 0.3 * toward
    expected = [0.3 - RADIUS, 0.3 + RADIUS]
    if compiled:
        found = ht.RayCaster(shape).cast_all(origins, toward, t_max=0.35)
        assert found.t == approx(np.tile(expected, len(origins)), abs=1e-4)
    for ray in map(ht.Ray, origins[:3], toward[:3]):
        first = shape.hit(ray)
        assert [first.t, shape.hit(ray, first.t).t] == approx(expected, abs=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", [Speck, SheerSpeck, SpeckInDistanceField])
def test_a_speck_is_found_wherever_it_lies(kind, sign):
    for offset in np.random.default_rng(0).uniform(-0.6, 0.6, (3, 3)):
        assert_found(kind((0, 0, 0), offset, sign), [offset], 200)


@pytest.mark.parametrize("rows", [3, 300])
def test_each_row_of_an_array_keeps_its_speck(rows):
    centers, offsets = (
        np.arange(rows)[:, None] % (7, 11, 13) * 2.0,
        np.random.default_rng(0).uniform(-0.6, 0.6, (rows, 3)),
    )
    assert_found(Speck(centers, offsets), centers + offsets, 4)


def test_a_speck_is_found_at_map_coordinates():
    center, offset = np.array([5e5, 100, 4e6]), np.array([0.3, -0.2, 0.1])
    assert_found(Speck(center, offset), [center + offset], 50)


def test_a_function_that_cannot_be_compiled_keeps_its_speck_in_plain_python():
    assert_found(UncompiledSpeck((0, 0, 0), (0.3, -0.2, 0.1)), [(0.3, -0.2, 0.1)], 3, compiled=False)


def test_a_true_distance_keeps_its_long_steps_despite_its_creases():
    class _Beads(ht.Implicit):
        def bounds(self):
            return Vec3(-1, -1, -1), Vec3(1, 1, 1)

        def distance_at(self, point):
            return length(abs(point) - 0.5) - 0.3

    assert _Beads()._steps[:2] == approx((0.8, 0.8), rel=1e-3)
