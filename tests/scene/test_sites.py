"""Geometry at map coordinates keeps its precision, whatever else the scene holds and wherever that is."""

import numpy as np
import pytest
from meshes import directions
from pytest import approx
from sample_solids import CUBE_FACES, CUBE_VERTICES

import hittable as ht
from hittable.kernel import Vec3
from hittable.scene.sites import sites_of

ZERO, SITE, ELSEWHERE = np.zeros(3), np.array([500_000.0, 100, 4_000_000]), np.array([-3e6, 50, 1e6])
SUN = ht.SunLight((-1, -1, 0), 3, angle=0)


def block(center, half):
    return CUBE_VERTICES * np.array(half) + np.array(center)


def shapes(at):
    return [
        ht.Box(at + Vec3(-2, -0.1, -2), at + Vec3(2, 0, 2)),
        ht.Box(at + Vec3(-0.3, 0, -0.3), at + Vec3(0.3, 0.6, 0.3)),
    ]


def meshes(at):
    return [ht.Mesh(block((box.min + box.max) / 2, np.array(box.max - box.min) / 2), CUBE_FACES) for box in shapes(at)]


def one_mesh(parts):
    faces = np.vstack([part.faces + 8 * k for k, part in enumerate(parts)])
    return ht.Mesh(np.vstack([part.vertices for part in parts]), faces)


def one_array(boxes):
    return ht.Box([box.min for box in boxes], [box.max for box in boxes])


def specks(at, count):
    return [ht.Box(at + Vec3(k, 0, 0), at + Vec3(k, 0, 0) + 0.01) for k in np.arange(count) / count]


STRAY, STRAY_MESH = ht.Sphere(ZERO, 0.01), ht.Mesh(block(ZERO, 0.01), CUBE_FACES)
WORLDS = {
    "a stray shape": lambda: [*shapes(SITE), STRAY],
    "a stray mesh among meshes": lambda: [*meshes(SITE), STRAY_MESH],
    "one mesh and a stray shape": lambda: [one_mesh(meshes(SITE)), STRAY],
    "stray faces in the mesh": lambda: [one_mesh([*meshes(SITE), STRAY_MESH])],
    "a stray row": lambda: [one_array([*shapes(SITE), *specks(ZERO, 1)])],
    "a stray row in a large array": lambda: [one_array([*shapes(SITE), *specks(SITE - 5, 1100), *specks(ZERO, 1)])],
    "more strays than the site has": lambda: [*shapes(SITE), *specks(ZERO, 50)],
    "three sites": lambda: [*meshes(ZERO), *meshes(SITE), *meshes(ELSEWHERE)],
    "sites on one ground": lambda: [
        *meshes(ZERO),
        *meshes(SITE),
        ht.Mesh(block((0, -9, 0), (5e6, 1, 5e6)), CUBE_FACES),
    ],
    "sites in a moved group": lambda: [ht.Group([*shapes(SITE - 1), *specks(ZERO, 5)]).translated((1, 1, 1))],
    "a cut-away": lambda: [ht.Group([*shapes(SITE), STRAY]).clipped(SITE + Vec3(0, 0, 1.9), (0, 0, 1))],
    "a union": lambda: [ht.Union(*shapes(SITE), STRAY)],
}


def scene_of(world, at):
    camera = ht.OrthographicCamera(at + Vec3(0, 5, 0), look_at=at, up=(0, 0, -1), height=3.2)
    return ht.Scene(world, camera, 0, lights=[SUN])


def assert_has_its_shadow(image):
    """The block is 0.6 high, so a sun at 45 degrees casts a square shadow beside it, 6 pixels each way."""
    expected = np.full((32, 32), 0.7 / np.pi * 3 * 0.5**0.5)
    expected[13:19, 7:13] = 0
    assert image.rgb[..., 0] == approx(expected, abs=0.02)


SETTINGS = {"size": (32, 32), "samples": 4, "bounces": 1, "filter": "box"}


@pytest.mark.parametrize("name", WORLDS)
def test_a_site_keeps_its_shadows(name):
    assert_has_its_shadow(ht.render(scene_of(WORLDS[name](), SITE), **SETTINGS))


@pytest.mark.parametrize("name", WORLDS)
def test_a_site_keeps_its_precision_for_ray_queries(name):
    caster, rays = ht.RayCaster(ht.Group(WORLDS[name]())), abs(directions(50)) * 0.1 - (0, 1, 0)
    assert caster.cast(SITE + Vec3(0.01, 0.83, 0.02), rays).t == approx(0.23 / -rays[:, 1], abs=1e-5)
    assert caster.contains(SITE + np.array([(0.299, 0.3, 0.299), (0.299, 0.3, 0.301)])).tolist() == [True, False]


def test_the_origin_follows_the_camera_from_frame_to_frame():
    world = ht.Group([*shapes(ZERO), *meshes(SITE), *shapes(ELSEWHERE)])
    for image in ht.render_frames([scene_of(world, at) for at in (SITE, ELSEWHERE, ZERO, SITE)], **SETTINGS):
        assert_has_its_shadow(image)


def test_the_far_end_of_a_long_road_keeps_its_shadows():
    posts = [speck for k in range(100) for speck in specks(SITE * k / 100, 1)]
    assert_has_its_shadow(ht.render(scene_of([*posts, *shapes(SITE)], SITE), **SETTINGS))


def test_small_things_among_others_are_no_sites():
    random = np.random.default_rng(0)
    centers, halves = random.uniform(0, 100, (300, 3)), 10 ** random.uniform(-4, 1, (300, 1))
    assert len(sites_of(np.hstack([centers - halves, centers + halves]))) == 1
