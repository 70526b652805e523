"""Morph targets and skins, against the formulas of the glTF specification."""

import math

import numpy as np
import pytest
from model_files import SQUARE, Gltf, area_vectors, triangles

import hittable as ht

QUARTER_ABOUT_X = [math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
UP = [[0, 0, 1]] * 4


def corners(world):
    return np.unique(triangles(world).reshape(-1, 3).round(4) + 0.0, axis=0).tolist()


def skinned(joints, weights, dtype="float32", **second_joint):
    """Return the square, with a joint that stays and one that moves."""
    gltf = Gltf()
    gltf["nodes"][0].update(skin=0, translation=[100, 0, 0])
    gltf.node()
    gltf.node(**second_joint)
    gltf["skins"] = [{"joints": [1, 2]}]
    gltf.attributes.update(JOINTS_0=gltf.accessor(joints, "uint8"), WEIGHTS_0=gltf.accessor(weights, dtype))
    return gltf


def test_targets_add_by_the_weights_of_the_node_or_else_the_mesh(tmp_path):
    gltf = Gltf()
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor(UP)}, {"POSITION": gltf.accessor(SQUARE)}]
    gltf["meshes"][0]["weights"] = [0.5, 2]
    gltf.node(mesh=0, weights=[-1, 0])
    gltf.node(mesh=0, weights=[0, 0])
    bounds = [instance.bounds() for instance in gltf.load(tmp_path).world]
    expected = [[(0, 0, 0.5), (3, 3, 0.5)], [(0, 0, -1), (1, 1, -1)], [(0, 0, 0), (1, 1, 0)]]
    np.testing.assert_allclose(bounds, expected, atol=1e-6)


@pytest.mark.parametrize(("dtype", "one"), [("float32", 1), ("uint8", 250), ("uint16", 65534)])
def test_a_vertex_blends_its_joints(tmp_path, dtype, one):
    weights = [[one, 0, 0, 0], [one, 0, 0, 0], [one / 2, one / 2, 0, 0], [0, one, 0, 0]]
    gltf = skinned([[0, 1, 99, 99]] * 4, weights, dtype, translation=[0, 0, 4])
    assert corners(gltf.load(tmp_path).world) == [[0, 0, 0], [0, 1, 4], [1, 0, 0], [1, 1, 2]]


def test_a_second_set_of_joints_counts(tmp_path):
    gltf = skinned([[0] * 4] * 4, [[0.75, 0, 0, 0]] * 4, translation=[0, 0, 4])
    gltf.attributes["JOINTS_1"] = gltf.accessor([[1] * 4] * 4, "uint8")
    gltf.attributes["WEIGHTS_1"] = gltf.accessor([[0, 0, 0, 0.25]] * 4)
    np.testing.assert_allclose(gltf.load(tmp_path).world.bounds(), [(0, 0, 1), (1, 1, 1)], atol=1e-6)


def test_targets_apply_before_the_skin_which_turns_normals(tmp_path):
    gltf = skinned([[1] * 4] * 4, [[1, 0, 0, 0]] * 4, rotation=QUARTER_ABOUT_X, scale=[2, 1, 1])
    gltf.attributes["NORMAL"] = gltf.accessor(UP)
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor(UP), "NORMAL": gltf.accessor([[1, 0, 0]] * 4)}]
    gltf["meshes"][0]["weights"] = [1]
    world = gltf.load(tmp_path).world
    assert corners(world) == [[0, -1, 0], [0, -1, 1], [2, -1, 0], [2, -1, 1]]
    normal = world.hit(ht.Ray((0.5, -5, 0.5), (0, 1, 0))).normal
    np.testing.assert_allclose(normal, np.array((0.5, -1, 0)) / math.sqrt(1.25), atol=1e-4)


def test_a_mirroring_joint_keeps_the_front(tmp_path):
    gltf = skinned([[1] * 4] * 4, [[1, 0, 0, 0]] * 4, scale=[-1, 1, 1])
    assert (area_vectors(gltf.load(tmp_path).world)[:, 2] > 0).all()


def test_the_simple_morph_sample_is_half_way_to_both_targets(data):
    world = ht.load(data / "gltf/SimpleMorph/SimpleMorph.gltf").world
    assert corners(world) == [[0, 0, 0], [0.5, 1.5, 0], [1, 0, 0]]


def test_a_missing_joint_is_named(tmp_path):
    with pytest.raises(ht.HittableError, match=r"attributes: there is no joint 7: the skin has 2"):
        skinned([[7] * 4] * 4, [[1, 0, 0, 0]] * 4).load(tmp_path)
