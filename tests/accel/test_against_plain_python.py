"""Compiled hits equal `Hittable.hit` on random nested, transformed scenes."""

import math

import numpy as np
import pytest
from meshes import ball_arrays, cube, directions

import hittable as ht

ROUNDING = 16 * np.finfo(np.float32).eps
SCENE_RADIUS = 4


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
        rows = random.choice([3, 30, 60])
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
        members = [random_node(random, depth - 1, made) for _ in range(random.integers(5))]
        node = ht.Group(members, name="group" if random.random() < 0.2 else None)
    else:
        node = random_node(random, depth - 1, made).scaled(random.uniform(0.5, 1.5, 3) * random.choice([-1, 1], 3))
        node = node.rotated(random.normal(size=3), random.uniform(0, 360)).translated(random.uniform(-1, 1, 3))
        node = node.named(f"node {len(made)}") if random.random() < 0.3 else node
    made.append(node)
    return node


def random_world(random, depth):
    made = []
    return ht.Group([*(random_node(random, depth, made) for _ in range(random.integers(1, 6))), random_leaf(random)])


def is_object(node):
    return node.name is not None or not isinstance(node, ht.Group | ht.Instance)


def children(node):
    return list(node) if isinstance(node, ht.Group) else [node.child] if isinstance(node, ht.Instance) else []


def descendants(node):
    return [node, *(each for child in children(node) for each in descendants(child))]


def objects_in(node):
    """Each outermost named hittable, and each shape or mesh outside those."""
    return [node] if is_object(node) else [each for child in children(node) for each in objects_in(child)]


def expected_objects(world):
    """Each occurrence, depth first. One that holds no geometry has no id."""
    return [node for node in objects_in(world) if any(isinstance(n, ht.Shape | ht.Mesh) for n in descendants(node))]


def object_hit(node, ray, t_min):
    """The id of the object that holds the ray's closest hit, found by following that hit down the tree."""
    if is_object(node):
        return 0
    if isinstance(node, ht.Instance):
        linear, offset = node.transform[:3, :3], node.transform[:3, 3]
        origin, direction = np.linalg.solve(linear, np.array([ray.origin - offset.tolist(), ray.direction]).T).T
        return object_hit(node.child, ht.Ray(origin, direction), t_min)
    _, k = min((hit.t, k) for k, child in enumerate(node) if (hit := child.hit(ray, t_min)))
    return len(expected_objects(ht.Group(children(node)[:k]))) + object_hit(children(node)[k], ray, t_min)


def assert_same_hit(caster, hits, k, world, ray, t_min, expected):
    assert hits.object_id[k] == object_hit(world, ray, t_min)
    owner = caster.objects[hits.object_id[k]]
    assert (hits.name[k], hits.primitive[k], hits.front_face[k]) == (
        owner.name,
        expected.primitive,
        expected.front_face,
    )
    # Rounding moves a surface along its normal, which moves a grazing hit further along the ray.
    speed = math.hypot(*ray.direction)
    error = ROUNDING * speed / abs(np.dot(ray.direction, expected.geometric_normal))
    reach = max(SCENE_RADIUS, *map(abs, expected.point))
    assert abs(hits.t[k] - expected.t) * speed <= error * reach
    assert hits.point[k] == pytest.approx(ray.at(hits.t[k]), rel=0, abs=1e-12 * reach)
    # These change faster than the point does: the smallest spheres have a radius of 0.05.
    assert hits.normal[k] == pytest.approx(expected.normal, rel=0, abs=error / 0.05)
    assert hits.uv[k] == pytest.approx(expected.uv, rel=0, abs=error * max(reach, 1 / 0.05))


@pytest.mark.parametrize("seed", range(24))
def test_the_closest_hit(seed):
    random, count = np.random.default_rng(seed), 120
    world, origins = random_world(random, 3), SCENE_RADIUS * directions(count, seed)
    rays = (random.uniform(-2, 2, origins.shape) - origins) * random.uniform(0.1, 3, (count, 1))
    t_min, t_max = np.where(random.random(count) < 0.5, 0, random.random(count)), random.choice([math.inf, 2], count)
    caster = ht.RayCaster(world)
    assert list(map(id, caster.objects)) == list(map(id, expected_objects(world)))
    hits = caster.cast(origins, rays, t_min, t_max)
    assert np.array_equal(caster.occluded(origins, rays, t_min, t_max), hits.object_id >= 0)
    assert (hits.object_id >= 0).any()
    for k, ray in enumerate(map(ht.Ray, origins, rays)):
        if expected := world.hit(ray, t_min[k], t_max[k]):
            assert_same_hit(caster, hits, k, world, ray, t_min[k], expected)
        else:
            assert (hits.t[k], hits.object_id[k], hits.primitive[k], hits.name[k]) == (math.inf, -1, -1, None)
            assert np.isnan(hits.point[k]).all() and not any([*hits.normal[k], *hits.uv[k], hits.front_face[k]])


@pytest.mark.parametrize("seed", range(100, 106))
def test_every_crossing(seed):
    random = np.random.default_rng(seed)
    world, origins = random_world(random, 2), 6 * directions(40, seed)
    rays = random.uniform(-1, 1, origins.shape) - origins
    caster = ht.RayCaster(world)
    crossings, k = caster.cast_all(origins, rays), 0
    for number, ray in enumerate(map(ht.Ray, origins, rays)):
        t_min = 0.0
        while expected := world.hit(ray, t_min):
            assert crossings.ray[k] == number
            assert_same_hit(caster, crossings, k, world, ray, t_min, expected)
            t_min, k = expected.t + 1e-9, k + 1  # clear of float64's rounding in `object_hit`
    assert len(crossings.t) == k > 0
