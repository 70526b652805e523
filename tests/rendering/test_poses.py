"""Objects' poses, against the `position` pass."""

import numpy as np
import pytest
from sample_solids import CUBE_FACES, CUBE_VERTICES

import hittable as ht

HALVES = np.array([0.3, 0.2, 0.1])
MESH = ht.Mesh(HALVES * CUBE_VERTICES, CUBE_FACES)
TURN, PLACE = ((0, 0, 1), 90), (1, 2, 0)
POSE = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 0], [0, 0, 0, 1]])
MODELS = {"mesh": MESH, "shape": ht.Box(-HALVES, HALVES), "group": ht.Group([MESH.scaled(2).scaled(0.5)])}
WAYS = {
    "named last": lambda model: model.rotated(*TURN).translated(PLACE).named("x"),
    "named first": lambda model: model.named("x").rotated(*TURN).translated(PLACE),
    "named between": lambda model: model.rotated(*TURN).named("x").translated(PLACE),
    "named twice": lambda model: model.rotated(*TURN).named("y").translated(PLACE).named("x"),
    "not named": lambda model: model.rotated(*TURN).translated(PLACE),
    "in a placed group": lambda model: ht.Group([model.rotated(*TURN).named("x")]).translated(PLACE),
    "moving, then named": lambda model: model.rotated(*TURN).translated(PLACE).moving(to=(5, 0, 0)).named("x"),
    "named, then moving": lambda model: model.named("x").moving(to=[POSE, np.identity(4)]),
    "clipped": lambda model: model.rotated(*TURN).clipped((0, 9, 0), (0, 1, 0)).translated(PLACE).named("x"),
    "beside a volume": lambda model: ht.Group([ht.Sphere(material=ht.Volume(0)), model.named("x")]).transformed(POSE),
}


def traced(world, camera=None, size=(32, 32)):
    scene = ht.Scene(world, camera or ht.Camera((2, 3, 2), look_at=PLACE, fov=25), 1)
    return ht.render(scene, size=size, samples=1, bounces=0, shutter=0, passes=["object_id", "position"])


def assert_on_the_model(image):
    """Each pixel's point, in its object's coordinates, lies on the box."""
    is_hit = image["object_id"] >= 0
    poses, points = image.poses[image["object_id"][is_hit]], image["position"][is_hit]
    local = np.linalg.solve(poses[:, :3, :3], (points - poses[:, :3, 3])[..., None])[..., 0]
    assert is_hit.sum() > 50 and abs(local / HALVES).max(axis=1) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("way", WAYS)
def test_a_pose_is_the_same_however_the_object_was_placed(way):
    for model in MODELS.values():
        image = traced(WAYS[way](model))
        assert image.poses == pytest.approx(POSE[None])
        assert_on_the_model(image)


def test_each_instance_of_a_shared_group_has_its_own_poses():
    pair = ht.Group([MESH.named("a").rotated((1, 2, 3), 50), ht.Group(), MESH.scaled((1, 2, 1)).translated((1, 0, 0))])
    row = ht.Group([pair, MESH.translated((2, 0, 0)), pair.rotated((1, 0, 0), 30).translated((3, 0, 0))])
    world = [row.translated((0, 1, 0)), pair.scaled((-1, 1, 1)).translated((2, 0, 0)), row.translated((0, -1, 0))]
    image = traced(world, ht.OrthographicCamera((2, 0, 9), look_at=(2, 0, 0), height=3), (96, 48))
    assert list(image.boxes()) == list(range(12)) and image.poses.shape == (12, 4, 4)
    assert_on_the_model(image)


def test_a_scale_is_in_the_pose_unless_it_is_inside_a_named_group():
    fitted = MESH.fitted(1.2)
    assert traced(fitted.named("x").transformed(POSE)).poses[0] == pytest.approx(POSE @ np.diag([2, 2, 2, 1]))
    assert traced(ht.Group([fitted], name="x").transformed(POSE)).poses[0] == pytest.approx(POSE)


def test_poses_are_those_of_the_time_of_the_render():
    world = ht.Group([MESH.transformed(POSE)])
    image = traced(world)
    world.clear()
    assert image.poses == pytest.approx(POSE[None]) and traced(world).poses.shape == (0, 4, 4)


def test_poses_need_the_pass():
    with pytest.raises(ht.HittableError, match=r"passes=\['object_id'\]"):
        ht.Image(np.zeros((1, 1, 3))).poses[0]
