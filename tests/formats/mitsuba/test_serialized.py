import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from serialized_meshes import SQUARE, packed, records, unpacked

import hittable as ht

TRIANGLE = {"vertices": [(0.1, 0, 0), (1, 0, 0), (0, 1, 0)], "faces": [(0, 1, 2)]}


def load(folder, contents, index=0):
    (folder / "a.serialized").write_bytes(contents)
    properties = f'<string name="filename" value="a.serialized"/><integer name="shapeIndex" value="{index}"/>'
    (folder / "a.xml").write_text(f'<scene version="0.5.0"><shape type="serialized">{properties}</shape></scene>')
    (instance,) = ht.load(folder / "a.xml").world
    return instance.child


@pytest.mark.parametrize("double", [False, True])
@pytest.mark.parametrize("version", [3, 4])
def test_each_mesh_of_a_file_has_its_arrays(tmp_path, version, double):
    contents = packed(
        unpacked(TRIANGLE, version, double, flat=True), unpacked(SQUARE, version, double), version=version
    )
    flat, square = load(tmp_path, contents), load(tmp_path, contents, 1)
    assert flat.normals is None
    assert float(flat.vertices[0, 0]) == (0.1 if double else float(np.float32(0.1)))
    for name, expected in SQUARE.items():
        np.testing.assert_allclose(getattr(square, name), expected, rtol=1e-7)


def test_version_5(tmp_path):
    # A quarter turn about +Y, none, a quarter turn about +X, and a third of a turn about the diagonal.
    frames = [(0, np.tan(np.pi / 8), 0), (0, 0, 0), (np.tan(np.pi / 8), 0, 0), np.full(3, np.tan(np.pi / 6) / 3**0.5)]
    contents = packed(records(SQUARE, flat=True), records(SQUARE), records(SQUARE, frames), version=5)
    assert load(tmp_path, contents).normals is None
    for name, expected in SQUARE.items():
        np.testing.assert_allclose(getattr(load(tmp_path, contents, 1), name), expected, rtol=1e-7)
    expected = [(1, 0, 0), (0, 0, 1), (0, -1, 0), (1, 0, 0)]
    np.testing.assert_allclose(load(tmp_path, contents, 2).normals, expected, atol=1e-6)


def test_version_5_is_refused_wherever_it_is_cut(tmp_path):
    stream = records(SQUARE)
    whole = packed(stream, version=5)[:-12]
    for end in range(len(stream)):
        for contents in [packed(stream[:end], version=5), *[whole[:end]] * (end < len(whole))]:
            with pytest.raises(ht.HittableError, match=r"cut short|not a serialized|not 0"):
                load(tmp_path, contents)


@pytest.mark.parametrize(
    ("contents", "index", "cause"),
    [
        (b"ply\n", 0, "not a serialized mesh"),
        (packed(unpacked(SQUARE)), 1, "out of range"),
        (packed(unpacked(SQUARE)), -1, "out of range"),
        (packed(unpacked(SQUARE))[:-15], 0, "cut short"),
        (packed(unpacked(SQUARE, counts=(2000, 2))), 0, "cut short"),
        (packed(unpacked(SQUARE, counts=(10**9, 2**60))), 0, "more than the file can hold"),
        (packed(unpacked(TRIANGLE | {"faces": [(0, 1, 3)]})), 0, "indices of the 3 vertices"),
    ],
)
def test_a_bad_file_is_refused_without_allocating(tmp_path, contents, index, cause):
    load(tmp_path, packed(unpacked(SQUARE)))  # imports take memory too
    tracemalloc.start()
    try:
        with pytest.raises(ht.HittableError, match=rf"a\.xml, line 1: .*a\.serialized, mesh {index}: .*{cause}"):
            load(tmp_path, contents, index)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@settings(max_examples=300)
@given(
    changes=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=3),
    cut=st.none() | st.integers(0, 250),
    inside=st.booleans(),
    index=st.integers(0, 1),
    version=st.sampled_from([4, 5]),
)
def test_a_damaged_file_gives_a_mesh_or_our_error(tmp_path_factory, changes, cut, inside, index, version):
    def damaged(contents):
        contents = bytearray(contents)
        for place, byte in changes:
            contents[place % len(contents)] = byte
        return bytes(contents[:cut])

    stream = unpacked(SQUARE) if version == 4 else records(SQUARE, SQUARE["normals"])
    stream = damaged(stream) if inside else stream  # which gets past the checksum
    contents = packed(stream, stream, version=version)
    contents = contents if inside else damaged(contents)
    try:
        mesh = load(tmp_path_factory.getbasetemp(), contents, index)
    except ht.HittableError:
        return
    assert np.isfinite(mesh.vertices).all()
    assert (mesh.faces < len(mesh.vertices)).all()
