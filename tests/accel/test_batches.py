"""CSG in batches, and stream traversal through instances, give the hits that plain Python does."""

import numpy as np
import pytest
from meshes import ball, directions

import hittable as ht

RANDOM = np.random.default_rng(0)


def die(size=0.3):
    return (ht.Box((-1, -1, -1), (1, 1, 1)) & ht.Sphere(radius=1 + size)) - ht.Cylinder((0, -2, 0), (0, 2, 0), 0.4)


def scattered(models, count):
    places = RANDOM.uniform(-1, 1, (count, 3))
    return [models[k % len(models)].scaled(0.25).rotated(x, 200 * x[0]).translated(x) for k, x in enumerate(places)]


def drilled(holes):
    return ht.Box((-1, -1, -1), (1, 1, 1)) - ht.Group([ht.Sphere(1.1 * x, 0.3) for x in directions(holes)])


WORLDS = {
    "many instances of one solid": ht.Group(scattered([die()], 30)),
    "many different solids": ht.Group(scattered([die(0.2 + 0.02 * k) for k in range(20)], 20)),
    "solids, meshes and shapes": ht.Group(
        [*scattered([die(), ball(1), drilled(3)], 30), ht.Sphere(RANDOM.uniform(-1, 1, (60, 3)), 0.1)]
    ),
    "an operand that is listed": drilled(40),
    "an operand with a BVH": drilled(41),
    "too many operands for a batch": ht.Intersection(*(ht.Sphere(x, 2) for x in directions(130))),
}


@pytest.mark.parametrize("name", WORLDS)
def test_every_crossing(name):
    world, origins = WORLDS[name], 3 * directions(1500, 1)
    headings = 0.8 * directions(1500, 2) - origins
    found = ht.RayCaster(world, threads=1).cast_all(origins, headings)
    assert len(found.t) > 1000 and (np.bincount(found.ray) % 2 == 0).all()
    for k in range(0, 1500, 50):
        ray, expected = ht.Ray(origins[k], headings[k]), [0.0]
        while hit := world.hit(ray, expected[-1] + 1e-9):
            expected.append(hit.t)
        assert found.t[found.ray == k] == pytest.approx(expected[1:], abs=1e-4)


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("samples", [1, 32], ids=["streams", "packets"])
def test_shadows_fall_where_ray_queries_say(name, samples):
    """The camera is under the world, and looks down at a floor in the sun."""
    world, toward_sun = WORLDS[name], np.array([0.1, 1.0, 0.2])
    camera = ht.OrthographicCamera((-0.3, -2.5, -0.6), (-0.3, -3, -0.6), up=(0, 0, 1), height=3)
    scene = ht.Scene([world, ht.Plane((0, -3, 0), color=1)], camera, 0, ht.SunLight(-toward_sun))
    image = ht.render(scene, size=(96, 96), samples=samples, bounces=1, filter="box", passes=["position"])
    is_lit = ~ht.RayCaster(world).occluded(image["position"], toward_sun)
    share = image.rgb[..., 0] / image.rgb[..., 0].max()
    assert 0.2 < is_lit.mean() < 0.9
    assert share.mean() == pytest.approx(is_lit.mean(), abs=0.01)
    assert np.abs(share - is_lit).mean() < 0.06
