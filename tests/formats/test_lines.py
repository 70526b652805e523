"""The lines of OBJ and glTF files."""

import base64
import json

import numpy as np
import pytest

import hittable as ht

SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], np.float32)


def sides_of(scene):
    """Whether each side of the square is drawn."""
    middles = (SQUARE + np.roll(SQUARE, -1, axis=0)) / 2 + (0, 0, 1)
    return np.isfinite(ht.RayCaster(scene).cast(middles, (0, 0, -1)).t).tolist()


@pytest.mark.parametrize(("mode", "sides"), [(1, [1, 0, 1, 0]), (2, [1, 1, 1, 1]), (3, [1, 1, 1, 0])])
def test_gltf(tmp_path, mode, sides):
    document = {
        "asset": {"version": "2.0"},
        "buffers": [
            {"byteLength": 48, "uri": "data:application/octet-stream;base64," + base64.b64encode(SQUARE).decode()}
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 48}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "meshes": [{"primitives": [{"mode": mode, "attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    (tmp_path / "lines.gltf").write_text(json.dumps(document))
    assert sides_of(ht.load(tmp_path / "lines.gltf")) == sides


def test_obj(tmp_path):
    (tmp_path / "red.mtl").write_text("newmtl red\nKd 1 0 0\n")
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE)
    (tmp_path / "lines.obj").write_text(
        f"mtllib red.mtl\n{vertices}vt 0 0\nl 1/1 2/1 3/1\no last\nusemtl red\nl -1 1\n"
    )
    scene = ht.load(tmp_path / "lines.obj")
    assert sides_of(scene) == [1, 1, 0, 1]
    assert [(x.name, x.material and x.material.albedo) for x in scene.world] == [(None, None), ("last", (1, 0, 0))]
    (tmp_path / "bad.obj").write_text(f"{vertices}l 1 5\n")
    with pytest.raises(ht.HittableError, match="line 5: there is no vertex 5: the file has 4"):
        ht.load(tmp_path / "bad.obj")
