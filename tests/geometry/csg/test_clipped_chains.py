"""A chain of `clipped` calls is one node, however long it is."""

import numpy as np
import pytest
from pytest import approx

import hittable as ht
from hittable.accel.accelerator import Accelerator
from hittable.rendering.checkpoint.scene_digest import SceneDigest

COUNT = 1200
ANGLES = np.linspace(0, 2 * np.pi, COUNT, endpoint=False)
NORMALS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.zeros(COUNT)])
BOX = ht.Box((-2, -2, -1), (2, 2, 1))


def prism():
    """A regular prism whose sides are 1 from its axis."""
    solid = BOX
    for normal in NORMALS:
        solid = solid.clipped(normal, normal)
    return solid


def turned_prism():
    """The same, cut by one plane as it turns."""
    solid = BOX
    for _ in range(COUNT):
        solid = solid.rotated((0, 0, 1), 360 / COUNT).clipped((1, 0, 0), (1, 0, 0))
    return solid


@pytest.mark.parametrize("make", [prism, turned_prism])
def test_a_prism_is_bounded_and_has_a_placement_for_each_cap(make):
    solid = make()
    assert np.array(solid.bounds()) == approx(np.array([(-1, -1, -1), (1, 1, 1)]))
    assert len(Accelerator(solid).placements) == 1 + COUNT


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("make", [prism, turned_prism])
def test_rays_meet_the_side_that_faces_them(make, device, request):
    if device == "cuda":
        request.getfixturevalue("gpu")
    caster, normals = ht.RayCaster(make(), device=device), NORMALS[::37]
    for hits, t in ((caster.cast(3 * normals, -normals), 2), (caster.cast(0 * normals, normals), 1)):
        assert hits.t == approx(t, abs=1e-5)
        assert abs(np.sum(hits.normal * normals, axis=1)) == approx(1, abs=2e-6)


def test_plain_python_agrees():
    solid = prism()
    for normal in NORMALS[::200]:
        for hittable in (solid, ht.Union(solid)):
            entering = hittable.hit(ray := ht.Ray(3 * normal, -normal))
            assert (entering.t, hittable.hit(ray, entering.t).t) == approx((2, 4))
            assert entering.normal == approx(normal)
    assert solid.hit(ht.Ray((1.01, -5, 0), (0, 1, 0))) is None


def test_a_shorter_chain_is_unchanged_by_a_longer_one():
    half = BOX.clipped((0, 0, 0), (1, 0, 0))
    assert half.clipped((0, 0, 0), (0, 1, 0)).bounds()[1] == (0, 0, 1)
    assert half.bounds()[1] == (0, 2, 1)


def test_it_is_saved_and_resumed(tmp_path):
    scene = ht.Scene(prism(), ht.Camera((0, 0, 5)))
    ht.save(scene, tmp_path / "prism.xml")
    assert np.array(ht.load(tmp_path / "prism.xml").world.bounds()) == approx(np.array(scene.world.bounds()))
    ht.render(scene, size=(4, 4), samples=1, checkpoint=tmp_path / "a.ckpt")
    resumed = ht.render(scene, size=(4, 4), samples=2, checkpoint=tmp_path / "a.ckpt")
    assert np.array(resumed) == approx(np.array(ht.render(scene, size=(4, 4), samples=2)))


def test_its_digest_is_that_of_nested_nodes_as_stored_checkpoints_have_it():
    first, cut = BOX.clipped((0, 0, 0), (1, 0, 0)), ((0, 1, 0), (0, 1, 1))
    assert SceneDigest().of(first.clipped(*cut)) == SceneDigest().of(ht.Instance(first).clipped(*cut))
