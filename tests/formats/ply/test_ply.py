import numpy as np
import pytest
from model_files import SQUARE, SQUARE_TRIANGLES, area, area_vectors, field_at, ply, png, saved, triangles

import hittable as ht
from hittable.formats.ply.geometry import read_ply

XYZ = ["float32 x", "float32 y", "float32 z"]
INDICES = "list uint8 int32 vertex_indices"
RGB = ["uint8 red", "uint8 green", "uint8 blue"]
ELEMENTS = {"vertex": (XYZ, SQUARE), "face": ([INDICES], [[[0, 1, 2, 3]]])}
TEXT = ply("ascii", ELEMENTS).decode()


@pytest.fixture(params=["ascii", "binary_little_endian", "binary_big_endian"])
def read(request, tmp_path):
    return lambda comments=(), **changes: ht.load(
        saved(tmp_path / "model.PLY", ply(request.param, ELEMENTS | changes, comments))
    )


def only(scene):
    (member,) = scene.world
    return member


@pytest.mark.parametrize(
    "contents",
    [
        TEXT.strip(),
        TEXT.upper(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", " \t"),
        TEXT.replace("\n", " \n\n"),
        TEXT.replace("4 0 1", "4\n0 1"),
        TEXT.replace("0\n1", "0 1"),
        TEXT.replace("float32", "float").replace("uint8 int32 vertex_indices", "uchar uint vertex_index"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("element v", "comment modèle, end_header\nobj_info x\nelement v").encode("latin-1"),
        TEXT.replace("end_header", "element edge 0\nproperty int a\nend_header"),
    ],
    ids=range(13),
)
def test_every_spelling_of_a_square(tmp_path, contents):
    mesh = read_ply(saved(tmp_path / "a.ply", contents))
    assert triangles(mesh).tolist() == SQUARE_TRIANGLES
    assert (mesh.normals, mesh.uvs, mesh.colors, mesh.material) == (None, None, None, None)


def test_properties_of_any_type_in_any_order(read):
    properties = ["int16 z", "float32 t", "list uint8 uint16 tags", "float64 x", "int8 nx", "uint32 y", "float32 s"]
    properties += ["int8 nz", "int8 ny"]
    rows = [[-7, y / 2, [9] * k, x + 0.1, 0, y, x / 4, -1, 0] for k, (x, y, _) in enumerate(SQUARE)]
    faces = (["float32 quality", "list uint32 uint16 vertex_indices", "uint8 flags"], [[0.5, [0, 1, 2], 1]] * 2)
    mesh = only(read(vertex=(properties, rows), face=faces))
    assert mesh.vertices.tolist() == [[x + 0.1, y, -7] for x, y, _ in SQUARE]
    assert mesh.uvs.tolist() == [[x / 4, y / 2] for x, y, _ in SQUARE]
    assert (mesh.normals.tolist(), mesh.faces.tolist()) == ([[0, 0, -1]] * 4, [[0, 1, 2]] * 2)


def test_mixed_and_concave_polygons(read):
    ell = [[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]]
    scene = read(vertex=(XYZ, ell), face=([INDICES], [[[4, 5, 0]], [[0, 1, 2, 3, 4, 5]], [[4, 1, 2, 3]]]))
    assert area(scene.world) == 1 + 3 + 1.5


def test_strips_keep_one_winding_across_restarts(read):
    scene = read(face=([INDICES], []), tristrips=(["list int32 int32 vertex_indices"], [[[0, 1, 3, 2, -1, 0, 1, 2]]]))
    assert area_vectors(scene.world).tolist() == [[0, 0, 0.5]] * 3


@pytest.mark.parametrize(
    ("kind", "full", "grey"), [("uint8", 255, 128), ("uint16", 65535, 32896), ("float32", 1, 0.50196)]
)
def test_colours_are_srgb(read, kind, full, grey):
    properties = XYZ + [f"{kind} {name}" for name in ("red", "green", "blue")]
    mesh = only(read(vertex=(properties, [[*corner, full, grey, 0] for corner in SQUARE])))
    np.testing.assert_allclose(mesh.colors, [[1, 0.21586, 0]] * 4, atol=1e-5)


def test_colours_may_have_mitsubas_names(read):
    rows = [(*corner, 255, 0, 255) for corner in SQUARE]
    mesh = read(vertex=(XYZ + [f"uint8 color_{channel}" for channel in range(3)], rows))
    np.testing.assert_allclose(only(mesh).colors, [(1, 0, 1)] * 4)


def test_each_triangle_has_the_colour_of_its_face(read):
    mesh = only(read(face=([INDICES, *RGB], [[[0, 1, 2, 3], 255, 0, 0], [[0, 1, 2], 0, 0, 255]])))
    assert mesh.material.albedo.tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]


def test_faces_have_their_own_coordinates_and_textures(read, tmp_path):
    saved(tmp_path / "red one.png", png([[(255, 0, 0)]]))
    saved(tmp_path / "blue.png", png([[(0, 0, 255)]]))
    rows = [[[0, 1, 2], [0, 0, 1, 0, 1, 1], 1], [[0, 2, 3], [0.5] * 6, 0]]
    faces = [INDICES, "list uint8 float32 texcoord", "int32 texnumber"], rows
    scene = read(["TextureFile red one.png", "TextureFile blue.png"], face=faces)
    assert [mesh.uvs[mesh.faces].ravel().tolist() for mesh in scene.world] == [rows[1][1], rows[0][1]]
    assert (field_at(scene, "albedo", 0.8, 0.2), field_at(scene, "albedo", 0.2, 0.8)) == ((0, 0, 1), (1, 0, 0))


def test_a_grid_of_points_becomes_spheres_that_close_its_gaps(read):
    points = [[x, y, 0, 255, 0, 0] for x in range(30) for y in range(30)]
    cloud = only(read(vertex=(XYZ + RGB, points), face=([INDICES], [])))
    assert cloud.center.tolist() == [point[:3] for point in points]
    assert 0.5 <= cloud.radius < 1
    assert cloud.material.albedo.tolist() == [[1, 0, 0]] * 900


def test_gaussian_splats_become_points_of_their_mean_colour(read):
    properties = XYZ + [f"float32 f_dc_{k}" for k in range(3)]
    with pytest.warns(ht.HittableWarning, match="splats"):
        cloud = only(read(vertex=(properties, [[0, 0, 0, 2, 0, -2]]), face=([], [])))
    np.testing.assert_allclose(cloud.material.albedo, [[1, 0.21404, 0]], atol=1e-5)


def test_points_keep_their_radii_and_lose_those_that_are_nowhere(read):
    with pytest.warns(ht.HittableWarning, match="1 points with no finite position"):
        scene = read(vertex=([*XYZ, "float32 radius"], [[0, 0, 0, 2], [np.nan, 0, 0, 3], [9, 0, 0, 4]]), face=([], []))
    assert only(scene).radius.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"edge": (["int32 a"], [[1], [2]])}, "'edge'"),
        ({"face": ([INDICES], [[[0, 1]], [[0, 1, 2, 3]], [[]]])}, "face 0"),
    ],
)
def test_what_is_skipped_gives_one_warning(read, changes, named):
    with pytest.warns(ht.HittableWarning, match=named) as caught:
        assert area(read(**changes).world) == 1
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("index", [4, -1])
def test_an_index_out_of_range_names_its_face(read, index):
    with pytest.raises(ht.HittableError, match=rf"model\.PLY.*'face' 1: there is no vertex {index}"):
        read(face=([INDICES], [[[0, 1, 2]], [[0, index, 2]]]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ply", "off", "line 1: .*'ply'"),
        ("float32 y", "flaot y", "line 5: .*did you mean 'float'"),
        ("vertex 4", "vertex -4", "line 3: expected"),
        ("end_header", "end", "no end_header"),
        ("float32 y", "float32 w", "x, y and z"),
        ("1 1 0", "1 1,0 0", "line 12: .*'1,0'"),
        ("1 1 0", "1 1", "line 12: .*'z'"),
        ("1 1 0", "1 inf 0", "line 12: .*finite"),
        ("4 0 1 2 3", "5 0 1 2 3", "line 14: .*'vertex_indices'"),
        ("4 0 1 2 3", "4 0 1.5 2 3", "line 14: .*no vertex 1.5"),
    ],
)
def test_an_error_names_the_place_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(ht.HittableError, match=rf"a\.ply.*{message}"):
        ht.load(saved(tmp_path / "a.ply", TEXT.replace(old, new)))


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize("count", [b"vertex 4", b"face 1"])
def test_a_header_that_promises_too_much_is_refused(tmp_path, encoding, count):
    with pytest.raises(ht.HittableError, match=r"promises [14],000,000,000,000 rows"):
        ht.load(saved(tmp_path / "a.ply", ply(encoding, ELEMENTS).replace(count, count + b"0" * 12)))


def test_rows_longer_than_their_header_says_are_read(data):
    with pytest.warns(ht.HittableWarning, match="line 523"):
        mesh = only(ht.load(data / "meshes/fuze_ascii.ply"))
    assert (len(mesh.faces), mesh.material.albedo.file.path.name) == (1000, "fuze uv.jpg")


def test_a_texcoord_list_of_the_wrong_length_costs_only_its_faces_uvs(tmp_path):
    vertices = ["float32 x", "float32 y", "float32 z"], [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]
    faces = [INDICES, "list uint8 float32 texcoord"], [([0, 1, 2], [1, 1, 1]), ([1, 3, 2], [1, 0, 1, 1, 0, 1])]
    path = saved(tmp_path / "a.ply", ply("ascii", {"vertex": vertices, "face": faces}))
    with pytest.warns(ht.HittableWarning, match="texcoord lists .* face 0"):
        (mesh,) = ht.load(path).world
    assert mesh.uvs[mesh.faces].tolist() == [[[0, 0]] * 3, [[1, 0], [1, 1], [0, 1]]]


def test_an_infinite_uv_counts_as_zero(tmp_path):
    vertices = [f"float32 {name}" for name in "xyzst"], [(0, 0, 0, np.inf, 1), (1, 0, 0, 1, 1), (0, 1, 0, 0, 1)]
    path = saved(tmp_path / "a.ply", ply("ascii", {"vertex": vertices, "face": ([INDICES], [([0, 1, 2],)])}))
    (mesh,) = ht.load(path).world
    assert mesh.uvs.tolist() == [[0, 1], [1, 1], [0, 1]]
