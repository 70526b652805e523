"""Compiled hits equal `Hittable.hit` on random nested, transformed scenes."""

import math

import numpy as np
import pytest
from meshes import ball_arrays, cube, directions

import hittable as ht


def random_leaf(random):
    def point(*rows):
        return random.uniform(-2, 2, (*rows, 3))

    kind = random.integers(8)
    if kind == 0:
        return ht.Sphere(point(), random.uniform(0.2, 1))
    if kind == 1:
        return ht.Triangle(point(), point(), point())
    if kind == 2:
        return ht.Quad(point(), point(), point())
    if kind == 3:
        low = point()
        return ht.Box(low, low + random.uniform(0.2, 1.5, 3))
    if kind == 4:
        rows = random.choice([3, 30])
        return ht.Sphere(point(rows), random.uniform(0.05, 0.4, rows))
    if kind == 5:
        vertices, faces = ball_arrays(1)
        return ht.Mesh(vertices + point(), faces, normals=vertices, uvs=vertices[:, :2])
    if kind == 6:
        return cube().translated(point())
    return ht.Plane(3 * point(), point()) if random.random() < 0.3 else ht.Sphere(point(), 0.3, name="bead")


def random_node(random, depth, made):
    choice = random.random()
    if made and choice < 0.15:
        node = made[random.integers(len(made))].translated(random.uniform(-2, 2, 3))
    elif depth == 0 or choice < 0.3:
        node = random_leaf(random)
    elif choice < 0.65:
        node = ht.Group([random_node(random, depth - 1, made) for _ in range(random.integers(5))])
    else:
        node = random_node(random, depth - 1, made).scaled(random.uniform(0.5, 1.5, 3) * random.choice([-1, 1], 3))
        node = node.rotated(random.normal(size=3), random.uniform(0, 360)).translated(random.uniform(-1, 1, 3))
        node = node.named(f"node {len(made)}") if random.random() < 0.3 else node
    made.append(node)
    return node


@pytest.mark.parametrize("seed", range(24))
def test_random_scenes(seed):
    random, made = np.random.default_rng(seed), []
    world = ht.Group([random_node(random, 3, made) for _ in range(random.integers(1, 6))])
    origins = 4 * directions(80, seed)
    rays = (random.uniform(-2, 2, origins.shape) - origins) * random.uniform(0.1, 3, (80, 1))
    t_min, t_max = np.where(random.random(80) < 0.5, 0, random.random(80)), random.choice([math.inf, 2], 80)
    caster = ht.RayCaster(world)
    hits = caster.cast(origins, rays, t_min, t_max)
    assert np.array_equal(caster.occluded(origins, rays, t_min, t_max), hits.object_id >= 0)
    for k in range(80):
        expected = world.hit(ht.Ray(origins[k], rays[k]), t_min[k], t_max[k])
        if expected is None:
            assert (hits.t[k], hits.object_id[k], hits.primitive[k]) == (math.inf, -1, -1)
            continue
        assert hits.t[k] == pytest.approx(expected.t, rel=1e-4)
        assert hits.point[k] == pytest.approx(expected.point, abs=1e-4)
        assert hits.normal[k] == pytest.approx(expected.normal, abs=1e-3)
        assert hits.uv[k] == pytest.approx(expected.uv, abs=1e-3)
        assert (hits.front_face[k], hits.primitive[k]) == (expected.front_face, expected.primitive)
        found = caster.objects[hits.object_id[k]]
        assert found is expected.shape or found.name.startswith("node")


@pytest.mark.parametrize("seed", range(100, 106))
def test_every_crossing(seed):
    random = np.random.default_rng(seed)
    world = ht.Group([random_node(random, 2, []) for _ in range(6)])
    origins = 6 * directions(20, seed)
    crossings = ht.RayCaster(world).cast_all(origins, -origins)
    for k, origin in enumerate(origins):
        expected = [0.0]
        while hit := world.hit(ht.Ray(origin, -origin), expected[-1]):
            expected.append(hit.t)
        assert crossings.t[crossings.ray == k] == pytest.approx(expected[1:], rel=1e-4)
