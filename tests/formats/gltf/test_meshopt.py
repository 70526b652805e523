"""Buffer views that are compressed with meshoptimizer, against the same ones stored plainly."""

import meshopt
import numpy as np
import pytest
from model_files import SQUARE, SQUARE_TRIANGLES, Gltf, hit_at, triangles
from numpy.testing import assert_allclose

import hittable as ht

NORMAL = np.array([0.36, 0.48, 0.8])


class Compressed(Gltf):
    """The square, in views of a buffer that has no data of its own."""

    def __init__(self, extension="EXT_meshopt_compression", index_mode="TRIANGLES", version=0):
        super().__init__()
        self._extension, self._version = extension, version
        self["extensionsRequired"] = self["extensionsUsed"] = [extension]
        self.compress(self.attributes["POSITION"], meshopt.encode_filter_exp(np.float32(SQUARE), 16), "EXPONENTIAL")
        self.compress(self.primitive["indices"], np.uint16([0, 1, 2, 0, 2, 3]), mode=index_mode)

    def compress(self, accessor, rows, filter="NONE", mode="ATTRIBUTES"):
        source = self["bufferViews"][self.view(meshopt.encode_gltf_buffer(rows, mode, self._version))]
        stride = rows.nbytes // len(rows)
        self.compression = {**source, "count": len(rows), "byteStride": stride, "mode": mode, "filter": filter}
        view = {"buffer": 1, "byteLength": rows.nbytes, "extensions": {self._extension: self.compression}}
        self["accessors"][accessor]["bufferView"] = self.add("bufferViews", view | {"byteStride": stride})
        self["buffers"] = [{"byteLength": len(self.data)}, {"byteLength": 9999}]
        return accessor


@pytest.mark.parametrize(
    "arguments", [("EXT_meshopt_compression", "TRIANGLES", 0), ("KHR_meshopt_compression", "INDICES", 1)]
)
def test_a_square_with_every_filter(tmp_path, arguments):
    gltf = Compressed(*arguments)
    normals = meshopt.encode_filter_oct([(*NORMAL, 0)] * 4, 8, 16)
    gltf.attributes["NORMAL"] = gltf.compress(gltf.accessor([[0] * 3] * 4, "int16"), normals, "OCTAHEDRAL")
    colors = meshopt.encode_filter_color([(0.2, 0.4, 0.9, 1)] * 4, 8, 16)
    gltf.attributes["COLOR_0"] = gltf.compress(gltf.accessor([[0] * 4] * 4, "uint16"), colors, "COLOR")
    gltf.animate("rotation", [0], [[0] * 4], dtype="int16")
    gltf.compress(len(gltf["accessors"]) - 1, meshopt.encode_filter_quat([(0, 0, 1, 0)], 8, 16), "QUATERNION")
    gltf["buffers"][0]["byteLength"] = len(gltf.data)
    scene = gltf.load(tmp_path)
    assert triangles(scene.world).tolist() == SQUARE_TRIANGLES
    assert_allclose([hit_at(scene).normal, hit_at(scene).color], [NORMAL, (0.2, 0.4, 0.9)], atol=1e-3)
    assert_allclose(gltf.load(tmp_path, time=0).world.bounds(), [(-1, -1, 0), (0, 0, 0)], atol=1e-4)


@pytest.mark.parametrize("view", [-1, -3])
def test_data_that_is_cut_short_is_refused(tmp_path, view):
    gltf = Compressed()
    (compression,) = gltf["bufferViews"][view]["extensions"].values()
    for length in range(compression["byteLength"]):
        compression["byteLength"] = length
        with pytest.raises(ht.HittableError, match=r"bufferViews\[\d\].*meshopt data is damaged"):
            gltf.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "length", "message"),
    [
        ({"count": 9}, 12, "count times its byteStride is 18, but the view's byteLength is 12"),
        ({"count": 3 * 10**12}, 6 * 10**12, "limit"),
        ({"count": 4, "byteStride": 3}, 12, "damaged"),
        ({"mode": "STRIPS"}, 12, "mode must be one of"),
    ],
)
def test_a_wrong_description_is_refused(tmp_path, change, length, message):
    gltf = Compressed()
    gltf.compression.update(change)
    gltf["bufferViews"][-1]["byteLength"] = length
    with pytest.raises(ht.HittableError, match=message):
        gltf.load(tmp_path)
