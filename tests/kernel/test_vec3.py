import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3, clamp, cross, dot, length, lerp, unit

# Small whole numbers keep the arithmetic exact, so the identities can be too.
numbers = st.integers(-1000, 1000).map(float)
vectors = st.builds(Vec3, numbers, numbers, numbers)


@pytest.mark.parametrize("other", [2, 2.0, np.float32(2), np.array(2.0), (2, 2, 2), np.full(3, 2.0)])
def test_operators_work_by_component_on_either_side(other):
    v = Vec3(1.0, 2.0, 4.0)
    results = [v + other, other + v, v - other, other - v, v * other, other * v, v / other, other / v, v**other]
    expected = [
        (3, 4, 6),
        (3, 4, 6),
        (-1, 0, 2),
        (1, 0, -2),
        (2, 4, 8),
        (2, 4, 8),
        (0.5, 1, 2),
        (2, 1, 0.5),
        (1, 4, 16),
    ]
    assert results == expected
    assert other**v == (2, 4, 16)
    assert {type(result) for result in results} == {Vec3}


def test_a_list_is_extended_by_a_vector_and_not_added_to():
    numbers = [1, 2, 3]
    numbers += Vec3(4, 5, 6)
    assert numbers == [1, 2, 3, 4, 5, 6]
    assert Vec3(4, 5, 6) + [1, 2, 3] == (5, 7, 9)  # noqa: RUF005


def test_negation_and_absolute_value():
    assert -Vec3(1, -2, 3) == (-1, 2, -3)
    assert abs(Vec3(1, -2, -3)) == (1, 2, 3)


def test_a_matrix_is_not_mistaken_for_three_numbers():
    with pytest.raises(TypeError, match="asarray"):
        Vec3(1, 2, 3) - np.eye(3)


def test_cross_is_right_handed():
    assert cross((1, 0, 0), (0, 1, 0)) == (0, 0, 1)


@given(vectors, vectors, vectors)
def test_product_identities(a, b, c):
    assert cross(a, b) == -cross(b, a)
    assert dot(a, cross(a, b)) == 0
    assert dot(a, b + c) == dot(a, b) + dot(a, c)
    assert dot(a, cross(b, c)) == dot(b, cross(c, a))
    assert cross(a, cross(b, c)) == b * dot(a, c) - c * dot(a, b)
    assert dot(cross(a, b), cross(a, b)) == dot(a, a) * dot(b, b) - dot(a, b) ** 2


@given(vectors)
def test_a_vector_is_its_length_times_its_direction(v):
    assume(any(v))
    assert length(v) == approx(math.hypot(*v))
    assert length(v) * unit(v) == approx(v)


def test_lerp_is_exact_at_both_ends():
    assert (lerp(1e20, 0.1, 0), lerp(1e20, 0.1, 1), lerp(2, 4, 0.25)) == (1e20, 0.1, 2.5)
    assert lerp((0, 0, 0), (2, 4, 6), 0.5) == (1, 2, 3)
    assert lerp(0, 2, Vec3(0, 0.5, 1)) == (0, 1, 2)


def test_clamp():
    assert (clamp(-1), clamp(0.5), clamp(7, 2, 5)) == (0, 0.5, 5)
    assert clamp(Vec3(-1, 0.5, 9), 0, (1, 1, 2)) == (0, 0.5, 2)


def test_a_ray_takes_lists_and_arrays():
    assert ht.Ray([1, 0, 0], np.array([0, 2, 0])).at(1.5) == (1, 3, 0)


@pytest.mark.parametrize("origin", [(1, 2), 1, "123", None, np.eye(3), np.zeros((3, 1))])
def test_a_ray_needs_three_numbers(origin):
    with pytest.raises(ht.HittableError, match="origin must be three numbers"):
        ht.Ray(origin, (0, 0, 1))
