"""How poses are interpolated, and what `moving` takes."""

import pickle

import meshes
import numpy as np
import pytest
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

import hittable as ht
from hittable.geometry.transform import rotation, scaling, translation

TIMES = np.linspace(0, 1, 13)


def about(point, matrix):
    return translation(point) @ matrix @ translation(-np.array(point))


@pytest.mark.parametrize("degrees", [1e-4, 1, 60, 179.9])
@pytest.mark.parametrize("hinge", [(0, 0, 0), (3, -1, 2), (5e5, 4e6, 10)])
def test_a_rotation_about_any_line_stays_one(hinge, degrees):
    motion = ht.Sphere().moving(to=about(hinge, rotation((1, 2, 3), degrees)))._motion
    point = (*np.add(hinge, (1, 0, 2)), 1)
    expected = [about(hinge, rotation((1, 2, 3), degrees * time)) @ point for time in TIMES]
    np.testing.assert_allclose(motion.at(TIMES) @ point, expected, rtol=0, atol=1e-7)


def test_a_rigid_motion_is_the_exponential_of_its_twist():
    for x, y, z, *velocity in np.random.default_rng(0).uniform(-1.5, 1.5, (20, 6)):
        twist = np.vstack([np.column_stack([[(0, -z, y), (z, 0, -x), (-y, x, 0)], velocity]), np.zeros(4)])
        motion = ht.Sphere().moving(to=expm(twist))._motion
        np.testing.assert_allclose(motion.at(TIMES), [expm(time * twist) for time in TIMES], atol=1e-12)


def test_a_stretch_about_any_point_is_even():
    motion = ht.Sphere((7, 0, 0)).moving(to=about((1, 2, 3), scaling((2, 1, 0.5))))._motion
    expected = [about((1, 2, 3), scaling((1 + time, 1, 1 - 0.5 * time))) for time in TIMES]
    np.testing.assert_allclose(motion.at(TIMES), expected, atol=1e-12)


def random_poses(random, count):
    poses = np.tile(np.identity(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.random(count, random).as_matrix() * random.uniform(0.5, 2, (count, 1, 3))
    poses[:, :3, 3] = random.normal(size=(count, 3))
    return poses


def test_a_list_places_it_at_even_times_from_0_to_1():
    poses = random_poses(np.random.default_rng(1), 5)
    moving = ht.Sphere().moving(to=list(poses))
    np.testing.assert_allclose(moving._motion.at(np.linspace(0, 1, 5)) @ poses[0], poses, atol=1e-12)
    np.testing.assert_allclose(moving.bounds(), ht.Sphere().transformed(poses[0]).bounds())


@pytest.mark.parametrize("until", [0.1, 0.5, 1])
def test_swept_bounds_are_safe_and_close(until):
    random, box = np.random.default_rng(2), np.array([1.0, -2, 0, 2, 1, 3])
    corners = np.array([(x, y, z, 1) for x in box[::3] for y in box[1::3] for z in box[2::3]])
    for count in (2, 2, 3, 6):
        motion = ht.Box(box[:3], box[3:]).moving(to=random_poses(random, count))._motion
        points = (corners @ motion.at(np.linspace(0, until, 2000)).swapaxes(1, 2)).reshape(-1, 4)[:, :3]
        (swept,) = motion.swept(box[None], until)
        margins = np.concatenate([points.min(axis=0) - swept[:3], swept[3:] - points.max(axis=0)])
        assert margins.min() >= 0 and margins.max() < 0.05 * np.ptp(points, axis=0).max()


def test_plain_python_and_ray_casts_see_time_0():
    ball = meshes.ball(2)
    for moving in (ht.Sphere().moving(to=(9, 0, 0)), ball.moving(vertices=ball.vertices + 9)):
        moving = pickle.loads(pickle.dumps(moving))
        assert moving.hit(ht.Ray((0, 0, 5), (0, 0, -1))).t == pytest.approx(4, abs=0.1)
        caster = ht.RayCaster(moving)
        assert caster.cast((0, 0, 5), (0, 0, -1)).t == pytest.approx(4, abs=0.1)
        assert caster.contains([(0, 0, 0), (9, 0, 0), (9, 9, 9)]).tolist() == [True, False, False]


def test_normals_turn_with_the_faces():
    normals = np.tile((0.0, 0.6, 0.8), (3, 1))
    mesh, turn = ht.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], normals), rotation((1, 1, 0), 70)[:3, :3]
    np.testing.assert_allclose(mesh.moving(vertices=mesh.vertices @ turn.T)._later_normals, normals @ turn.T, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"to": (1, 2)}, "moving: to"),
        ({"to": "left"}, "moving: to must be an offset"),
        ({"to": (np.nan, 0, 0)}, "moving: to"),
        ({"to": [np.identity(4)]}, "two or more"),
        ({"to": np.zeros((5, 3))}, "an offset, a 4 x 4 matrix"),
        ({"to": [(0, 0, 0), (1, 0, 0), (1, 1, 0)]}, "not 3 offsets; for a path"),
        ({"to": np.diag([1, 1, 0, 1])}, "singular"),
        ({"to": np.diag([1, 1, -1, 1])}, "mirrors"),
        ({}, "give to or vertices"),
        ({"vertices": np.zeros((2, 3))}, "has 2 rows, but the mesh has 3"),
        ({"vertices": np.zeros((3, 3)), "normals": np.ones((3, 3))}, "has none at time 0"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.Mesh(np.identity(3), [(0, 1, 2)]).moving(**arguments)


def test_offsets_for_three_shapes_are_not_taken_for_a_matrix():
    balls = ht.Sphere(np.identity(3))
    with pytest.raises(ht.HittableError, match="an array moves as a whole"):
        balls.moving(to=[(1, 0, 0), (0, 1, 0), (0, 1, 2)])
    assert balls.moving(to=[(0, 1, 0), (-1, 0, 0), (0, 0, 1)]).poses[1, 0, 1] == 1
