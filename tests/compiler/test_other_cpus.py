"""Whole renders for other kinds of CPU, against geometry, physics and the host's own width."""

import math
import platform

import meshes
import numpy as np
import other_cpus
import pytest
import reference_images
from feature_scenes import bvhs, catcher, csg, lights, textures
from measurements import assert_reads, probe
from same_paths import PASSES, SINGLE_PATHS, assert_same_image, assert_same_passes

import hittable as ht


@pytest.fixture(scope="module", params=other_cpus.KINDS)
def kind(request):
    if request.param == "16 lanes" and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("only x86 has 16 lanes")
    return request.param


@pytest.fixture(scope="module")
def elsewhere(kind):
    with other_cpus.process(kind) as call:
        yield call


@pytest.mark.parametrize("name", reference_images.NAMES)
def test_the_reference_scenes_have_the_hosts_paths(elsewhere, name):
    """The integrators' tests compare the host's images with Mitsuba's. Many samples in a pixel make packets."""
    scene = ht.load(reference_images.FOLDER / f"{name}.xml")
    for settings in ({"size": (96, 96), "samples": 1}, {"samples": 64}):
        assert_same_image(elsewhere(ht.render, scene, **settings), ht.render(scene, **settings), settings["samples"])


@pytest.mark.parametrize(
    ("make", "integrator"),
    [
        (bvhs, "path"),
        (csg, "path"),
        (textures, "path"),
        (catcher, "path"),
        (lights, "whitted"),
        (bvhs, "ao"),
        (bvhs, "normals"),
    ],
)
def test_paths_are_those_of_the_hosts_width(elsewhere, make, integrator):
    settings = SINGLE_PATHS | {"integrator": integrator, "transparent": make is catcher}
    assert_same_image(elsewhere(ht.render, make(), **settings), ht.render(make(), **settings))


def test_passes_are_those_of_the_hosts_width(elsewhere):
    settings = SINGLE_PATHS | {"passes": PASSES}
    assert_same_passes(elsewhere(ht.render, textures(), **settings), ht.render(textures(), **settings))


def test_a_furnace_of_bvhs_instances_and_csg(elsewhere):
    """Where every surface emits 1 and reflects a half, the radiance is 2, whatever the geometry."""
    balls = ht.Sphere(np.random.default_rng(0).uniform(-1, 1, (60, 3)), 0.15)
    parts = [balls, balls.translated((1, 1, -1)), meshes.ball(2).scaled(0.5), meshes.cube() - ht.Sphere(radius=1.3)]
    world = ht.Group([meshes.cube().scaled(4), *parts], material=ht.Lambertian(0.5, emission=1, two_sided=True))
    elsewhere(assert_reads, ht.Scene(world, ht.Camera((1, 2, 3.5))), 2, precision=0.005)


def test_the_depths_of_bvhs_instances_and_csg(elsewhere):
    """From above: a pit in a cube, a cube of triangles that is turned and moved, and 64 balls in a grid."""
    centers = [(x, 0, z) for x in np.arange(8) / 2 - 1.75 for z in np.arange(8) / 2 - 3.75]
    pit = (meshes.cube() - ht.Sphere((0, 1, 0), 0.8)).translated((-2, 0, 2))
    block = meshes.cube().scaled((1, 0.5, 1)).rotated((0, 1, 0), 45).translated((2, 0, 2))
    camera = ht.OrthographicCamera((0, 5, 0), (0, 0, 0), up=(0, 0, -1), height=8)
    scene = ht.Scene([pit, block, ht.Sphere(centers, 0.2)], camera, 1)
    depth = elsewhere(ht.render, scene, size=(61, 61), samples=1, passes=["depth"])["depth"]

    z, x = (np.mgrid[:61, :61] + 0.5) * 8 / 61 - 4
    height = np.where((abs(x - 2) + abs(z - 2)) < math.sqrt(2), 0.5, -np.inf)
    floor_of_pit = 1 - np.sqrt(np.maximum(0.8**2 - (x + 2) ** 2 - (z - 2) ** 2, 0))
    height = np.where(np.maximum(abs(x + 2), abs(z - 2)) < 1, floor_of_pit, height)
    for center in centers:
        squared = 0.2**2 - (x - center[0]) ** 2 - (z - center[2]) ** 2
        height[squared > 0] = np.sqrt(squared[squared > 0])
    np.testing.assert_allclose(depth, 5 - height, rtol=1e-5)


@pytest.mark.parametrize(
    ("integrator", "expected"),
    [
        ("ao", 1 - (1 / 2) ** 2),  # a ball hides the square of its radius over its distance
        ("whitted", 0.5 / math.pi * 10 * (3 / 5) / 5**2),  # albedo / pi, intensity, cosine and distance
        ("normals", (0.5, 1, 0.5)),
    ],
)
def test_a_floor_under_a_ball(elsewhere, integrator, expected):
    world, light = [ht.Plane(color=0.5), ht.Sphere((0, 2, 0), 1)], ht.PointLight((4, 3, 0), 10)
    scene = ht.Scene(world, probe((0, 1, 3), (0, 0, 0)), lights=[light])
    elsewhere(assert_reads, scene, np.array(expected), integrator=integrator)


def test_a_bitmap_with_an_alpha_test(elsewhere):
    """Each texel of an emitting quad covers 4 by 4 pixels. Its opacity is the image's alpha, and scales its light."""
    texels = np.random.default_rng(0).random((3, 5, 4))
    texels[..., 3] = texels[..., 3].round()
    emission, opacity = (ht.Bitmap(part, filter="nearest") for part in (texels[..., :3], texels[..., [3, 3, 3]]))
    quad = ht.Quad((-2.5, -1.5, 0), (5, 0, 0), (0, 3, 0), material=ht.Emissive(emission, opacity=opacity))
    scene = ht.Scene(quad, ht.OrthographicCamera((0, 0, 1), height=3), 0)
    image, expected = (
        elsewhere(ht.render, scene, size=(20, 12), samples=4, filter="box"),
        texels.repeat(4, 0).repeat(4, 1),
    )
    np.testing.assert_allclose(image.rgb, expected[..., :3] * expected[..., 3:], atol=1e-6)
    np.testing.assert_array_equal(image.alpha, expected[..., 3])


def test_that_process_has_those_lanes(elsewhere, kind):
    assert f"{max(elsewhere(other_cpus.float_vector_widths))} lanes" == kind
