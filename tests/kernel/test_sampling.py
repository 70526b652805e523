import math

import numpy as np
import pytest
from pytest import approx
from scipy.stats import kstest

from hittable.kernel import Vec3, cross, sample_ball, sample_cosine, sample_sphere, unit
from hittable.kernel.basis import basis

RANDOM = [Vec3(*u) for u in np.random.default_rng(0).random((5000, 3)).tolist()]
NORMALS = [unit(n) for n in [(0, 0, 1), (0, 0, -1), (1, 0, -0.0), (1e-9, 0, -1), (1, -2, 3), (-3, 1, -2)]]


def is_uniform(values):
    return kstest(values, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("normal", NORMALS)
def test_basis_is_orthonormal_and_right_handed(normal):
    frame = np.array([*basis(normal), normal])
    assert frame @ frame.T == approx(np.eye(3))
    assert cross(*basis(normal)) == approx(normal)


def test_the_height_of_a_point_on_the_sphere_is_uniform_along_any_axis():
    points = np.array([sample_sphere(u) for u in RANDOM])
    assert np.linalg.norm(points, axis=1) == approx(1)
    assert all(is_uniform((points @ np.array(axis) + 1) / 2) for axis in NORMALS)


def test_the_volume_inside_a_point_of_the_ball_is_uniform():
    points = np.array([sample_ball(u) for u in RANDOM])
    assert is_uniform(np.linalg.norm(points, axis=1) ** 3)
    assert points.mean(axis=0) == approx(0, abs=0.02)


@pytest.mark.parametrize("normal", NORMALS[3:])
def test_cosine_samples_project_to_a_uniform_disk(normal):
    x, y, z = np.array([*basis(normal), normal]) @ np.array([sample_cosine(normal, u) for u in RANDOM]).T
    assert z.min() > 0
    assert x**2 + y**2 + z**2 == approx(1)
    assert is_uniform(x**2 + y**2)
    assert is_uniform(np.arctan2(y, x) / math.tau + 0.5)
