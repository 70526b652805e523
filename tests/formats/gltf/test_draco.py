"""Primitives compressed with Draco, against the same ones stored plainly."""

import DracoPy
import numpy as np
import pytest
from model_files import SQUARE, Gltf, area, triangles
from scipy.spatial import KDTree

import hittable as ht

COLORS = np.array([(65535, 0, 0), (0, 65535, 0), (0, 0, 65535), (13107, 13107, 13107)], np.uint16)


def compressed(damage=lambda data: data):
    gltf = Gltf()
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    data = DracoPy.encode(np.array(SQUARE, np.float32), faces, preserve_order=True, generic_attributes={7: COLORS})
    numbers = {"POSITION": DracoPy.decode(data).get_attribute_by_type(0)["unique_id"], "COLOR_0": 7}
    for name, more in [("POSITION", {"componentType": 5126}), ("COLOR_0", {"componentType": 5123, "normalized": True})]:
        gltf.attributes[name] = gltf.add("accessors", {"type": "VEC3", "count": 4, **more})
    extension = {"bufferView": gltf.view(damage(data)), "attributes": numbers}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": extension}
    gltf["extensionsRequired"] = gltf["extensionsUsed"] = ["KHR_draco_mesh_compression"]
    return gltf


def test_a_square_keeps_its_colours(tmp_path):
    scene = compressed().load(tmp_path)
    assert area(scene.world) == pytest.approx(1, rel=1e-3)
    hit = scene.world.hit(ht.Ray((0.25, 0.5, 1), (0, 0, -1)))  # half of corner 0, and a quarter each of 2 and 3
    np.testing.assert_allclose(hit.color, (0.55, 0.05, 0.3), atol=1e-3)


@pytest.mark.parametrize("length", [0, 4, 12, -8])
def test_data_that_is_cut_short_is_refused(tmp_path, length):
    with pytest.raises(ht.HittableError, match=r"primitives\[0\].*Draco data is damaged"):
        compressed(lambda data: data[:length]).load(tmp_path)


@pytest.mark.parametrize("time", [None, 1.0])
def test_a_skinned_sample_agrees_with_its_plain_twin(data, time):
    ours = triangles(ht.load(data / "gltf/RiggedSimpleDraco/RiggedSimple.gltf", time=time).world)
    plain = triangles(ht.load(data / "gltf/RiggedSimple/RiggedSimple.glb", time=time).world)
    assert len(ours) == len(plain)
    step = 9.2 / 2**11  # the model's length, in the 11 bits that it was compressed to
    assert KDTree(plain.mean(axis=1)).query(ours.mean(axis=1))[0].max() < step


def test_the_box_sample_is_a_unit_cube(data):
    world = ht.load(data / "gltf/BoxDraco/Box.gltf").world
    assert area(world) == pytest.approx(6, rel=1e-3)
    np.testing.assert_allclose(world.bounds(), [(-0.5,) * 3, (0.5,) * 3], atol=1e-3)
