import math

import pytest
from pytest import approx

from hittable.kernel import Vec3, fresnel, reflect, refract

UP = Vec3(0.0, 1.0, 0.0)


def descending(angle):
    return Vec3(math.sin(angle), -math.cos(angle), 0.0)


def test_reflection_turns_only_the_normal_part():
    assert reflect(Vec3(0.6, -0.8, 0.0), UP) == approx((0.6, 0.8, 0))


@pytest.mark.parametrize("eta", [1.5, 1.0, 0.75])
@pytest.mark.parametrize("angle", [0.1, 0.5, 0.8])
def test_snell_and_fresnel_agree_with_their_forms_in_angles(angle, eta):
    beyond = math.asin(math.sin(angle) / eta)
    assert refract(descending(angle), UP, eta) == approx(descending(beyond))
    perpendicular = math.sin(angle - beyond) / math.sin(angle + beyond)
    parallel = math.tan(angle - beyond) / math.tan(angle + beyond)
    assert fresnel(math.cos(angle), eta) == approx((perpendicular**2 + parallel**2) / 2)


def test_glass_reflects_four_percent_head_on_and_everything_at_grazing():
    assert fresnel(1, 1.5) == approx(0.04)
    assert fresnel(0, 1.5) == 1


def test_past_the_critical_angle_all_light_is_mirrored():
    angle = math.asin(1 / 1.5) + 1e-6
    assert fresnel(math.cos(angle), 1 / 1.5) == 1
    assert refract(descending(angle), UP, 1 / 1.5) == approx((math.sin(angle), math.cos(angle), 0))


def test_equal_indices_make_no_boundary_even_at_grazing():
    direction = Vec3(1.0, -1e-10, 0.0)
    assert fresnel(1e-10, 1.0) == 0
    assert refract(direction, UP, 1.0) == direction
