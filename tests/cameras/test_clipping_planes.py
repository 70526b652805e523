import numpy as np
import pytest
from manual import manuals_integrators
from numpy.testing import assert_allclose

import hittable as ht

SETTINGS = {"size": (6, 4), "samples": 4}


def sheets(*materials):
    """Sheets across the view, at the depths 1, 2 and so on."""
    return [ht.Quad((-50, -50, -k), (100, 0, 0), (0, 100, 0), material=m) for k, m in enumerate(materials, 1)]


def camera(**planes):
    return ht.Camera((0, 0, 0), (0, 0, -1), fov=90, **planes)


@pytest.mark.parametrize("how", ["path", "plain", "own"])
@pytest.mark.parametrize(
    ("planes", "expected"),
    [
        ({"near_clip": 1.01}, 2),
        ({"near_clip": 0.99}, 1),
        ({"far_clip": 0.99}, 7),
        ({"near_clip": 1.5, "far_clip": 2.01}, 2),
    ],
)
def test_the_planes_are_at_depths_along_the_axis(how, planes, expected):
    options = {"plain": {"compiled": False}, "own": {"integrator": manuals_integrators()["PathTracer"]()}}.get(how, {})
    scene = ht.Scene(sheets(ht.Emissive(1), ht.Emissive(2)), camera(**planes), 7)
    assert_allclose(ht.render(scene, **SETTINGS, **options).rgb, expected, rtol=1e-5)


def test_a_ray_that_passes_a_surface_keeps_both_planes():
    world = sheets(ht.Emissive(9), ht.Emissive(0, opacity=0.5), ht.Emissive(4, opacity=0.5), ht.Emissive(9))
    image = ht.render(ht.Scene(world, camera(near_clip=1.5, far_clip=3.5), 0), size=(6, 4), samples=1024)
    assert image.rgb.mean() == pytest.approx(4 * 0.5 * 0.5, rel=0.02)


def test_what_is_clipped_still_gives_light():
    lamp = ht.Plane((0, 0, -1), (0, 0, -1), material=ht.Emissive(1))
    wall = ht.Plane((0, 0, -2), (0, 0, 1), color=0.5)
    assert_allclose(ht.render(ht.Scene([lamp, wall], camera(near_clip=1.5), 0), **SETTINGS).rgb, 0.5, rtol=0.01)


def test_a_ray_starts_in_the_medium_at_the_near_plane():
    tinted = ht.Box((-9, -9, -3), (9, 9, -1), material=ht.Dielectric(1.0, absorption=1))
    scene = ht.Scene(tinted, camera(near_clip=2)._replace(fov=0.1), 1)
    assert_allclose(ht.render(scene, **SETTINGS).rgb, np.exp(-1), rtol=1e-3)


@pytest.mark.parametrize(("far", "depth"), [(2.1, 2), (1.9, np.inf)])
def test_depth_is_still_measured_from_the_camera(far, depth):
    scene = ht.Scene(sheets(ht.Emissive(1), ht.Emissive(2)), camera(near_clip=1.5, far_clip=far))
    assert_allclose(ht.render(scene, passes=["depth"], **SETTINGS)["depth"], depth, rtol=1e-5)


def test_the_far_plane_is_beyond_the_near_one():
    with pytest.raises(ht.HittableError, match="Camera: far_clip must be beyond near_clip"):
        camera(near_clip=2, far_clip=1)
