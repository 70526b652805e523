import numpy as np
import pytest
from model_files import SQUARE_TRIANGLES, saved

import hittable as ht
from hittable.formats.obj import lines
from hittable.formats.obj.meshes import read_obj_geometry

CORNERS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
SQUARE = CORNERS + "f 1 2 3 4\n"
# A square facing +Z and a longer rectangle facing +X, which share the edge from vertex 2 to vertex 3.
ROOF = CORNERS + "v 1 0 -5\nv 1 1 -5\n{}\nf 1 2 3 4\n{}\nf 2 5 6 3\n"


@pytest.fixture(params=[1, 1 << 20], ids=["tiny chunks", "one chunk"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_CHARACTERS", request.param)
    return lambda contents: read_mesh(tmp_path / "model.OBJ", contents)


def read_mesh(path, contents=None):
    if contents is not None:
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    (mesh,) = ht.load(path).world
    return mesh


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize(
    "contents",
    [
        SQUARE,
        SQUARE.strip(),
        SQUARE.upper(),
        SQUARE.replace("\n", "\r\n"),
        SQUARE.replace("\n", "\r"),
        SQUARE.replace(" ", "\t"),
        SQUARE.replace("\n", "  \n\n \t"),
        SQUARE.replace("\n", "# v 9 9 9\n"),
        SQUARE.replace(" ", " \\\n"),
        SQUARE.replace(" ", "\\ \r\n"),
        SQUARE.encode("utf-8-sig"),
        SQUARE.encode("utf-16"),
        ("# modèle\ng pièce\n" + SQUARE).encode("latin-1"),
        "# from C:\\models\\\n" + SQUARE,
        "o a\ng b c\nusemtl d\ns off\ng\n" + SQUARE,
        CORNERS + "f -4 -3 -2 -1\nv 0 0 0\n",
        CORNERS + "f +1 2/ 3// 04\n",
        "f 1 2 3 4\n" + CORNERS,
        "v 0. -0 +0 1\nv 1e0 .0 0\nv 10E-1 1 0 0.5\nv 0 1 0\nf 1 2 3\nf 1 3 4\n",
    ],
    ids=repr,
)
def test_every_spelling_of_a_square(read, contents):
    mesh = read(contents)
    assert mesh.vertices[mesh.faces].tolist() == SQUARE_TRIANGLES
    assert (mesh.normals, mesh.uvs, mesh.colors, mesh.material) == (None, None, None, None)


def test_triangles_keep_the_order_of_the_file_across_groups(read):
    mesh = read(CORNERS + "g a\nf 4 3 2\ng b\nf 1 2 3 4\ng a\nv 0 0 1\nf -1 -2 -5\n")
    assert mesh.faces.tolist() == [[3, 2, 1], [0, 1, 2], [0, 2, 3], [4, 3, 0]]


def test_a_concave_face_is_not_filled_in(read):
    assert area(read("v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1 2 3 4 5 6\n")) == 3


def test_corners_of_every_form_in_one_file(read):
    tables = "vt 0.25\nvt 0.5 0.75 0\nvn 0 3 4\nvn 1 0 0\n"
    mesh = read(CORNERS + tables + "f 1 2 3\nf 1/1 2/2 3/-1\nf 1//1 2//-1 3//1\nf 1/2/2 2/-2/1 3\n")
    none, first, second, flat, tilted, across = [0, 0], [0.25, 0], [0.5, 0.75], [0, 0, 1], [0, 0.6, 0.8], [1, 0, 0]
    assert mesh.vertices[mesh.faces].tolist() == [SQUARE_TRIANGLES[0]] * 4
    assert mesh.uvs[mesh.faces].tolist() == [[none] * 3, [first, second, second], [none] * 3, [second, first, none]]
    expected = [[flat] * 3, [flat] * 3, [tilted, across, tilted], [across, tilted, flat]]
    np.testing.assert_allclose(mesh.normals[mesh.faces], expected, atol=1e-7)


@pytest.mark.parametrize("normal", ["0 0 0", "nan nan -nan", "-1.#IND00 1.#QNAN0 -nan(ind)"])
def test_a_normal_with_no_direction_gives_way_to_the_face(read, normal):
    mesh = read(CORNERS + f"vn {normal}\nf 1//1 2//1 3//1\n")
    assert mesh.normals[mesh.faces].tolist() == [[[0, 0, 1]] * 3]


def test_a_smoothing_group_blends_by_angle_not_by_area(read):
    mesh = read(ROOF.format("s 1", ""))
    half = np.sqrt(0.5)
    np.testing.assert_allclose(mesh.normals[mesh.faces[0]], [[0, 0, 1], [half, 0, half], [half, 0, half]], atol=1e-7)


@pytest.mark.parametrize("groups", [("s 1", "s 2"), ("s 1", "s off"), ("s 0", "s on")])
def test_an_edge_between_smoothing_groups_stays_sharp(read, groups):
    mesh = read(ROOF.format(*groups))
    np.testing.assert_allclose(mesh.normals[mesh.faces], [[[0, 0, 1]] * 3] * 2 + [[[1, 0, 0]] * 3] * 2, atol=1e-7)


def test_smooth_faces_back_to_back_keep_their_own_normals(read):
    mesh = read(CORNERS + "s 1\nf 1 2 3\nf 3 2 1\nf 1 1 2\n")
    assert mesh.normals[mesh.faces[:2]].tolist() == [[[0, 0, 1]] * 3, [[0, 0, -1]] * 3]


@pytest.mark.parametrize(("full", "grey"), [("1", "0.50196"), ("255", "128")])
def test_vertex_colours_are_srgb(read, full, grey):
    mesh = read(f"v 0 0 0 {full} 0 0\nv 1 0 0 0 {grey} 0 {full}\nv 0 1 0\nf 1 2 3\n")
    np.testing.assert_allclose(mesh.colors, [[1, 0, 0], [0, 0.21586, 0], [0.7, 0.7, 0.7]], atol=1e-5)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("v 1 2", "x y z"),
        ("v 1 2 x", "'1 2 x'"),
        ("v 1,5 2,5 0", "such as -1.5"),
        ("v 1 2 nan", "finite"),
        ("v1 2 3", "'v1' does not start"),
        ("\ufeffv 1 2 3", "does not start"),
        ("f 1 2 0", "start at 1"),
        ("f 1 2 9", "no vertex 9: the file has 5"),
        ("f 1 2 -5", "no vertex -5: 4 come before"),
        ("f 1 2 4294967297", "no vertex 4294967297"),
        ("f 1 2 " + "9" * 30, "no vertex"),
        *((f"f 1 2 {corner}", f"not '{corner}'") for corner in ["3.0", "/3", "3-1", "-", "3///1", "3/1/1/1", "3//1/1"]),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(read, statement, cause):
    with pytest.raises(ht.HittableError, match=r"model\.OBJ, line 9: ") as raised:
        read(f"# comment\n\n{CORNERS}f 1 2 \\\n3\n{statement}\nv 0 0 1\nf 1 2 3\n")
    assert cause in str(raised.value)


@pytest.mark.parametrize("contents", ["", "# nothing\n", CORNERS + "curv 0 1 1 2\n"])
def test_a_file_without_faces_is_an_error(read, contents):
    with pytest.raises(ht.HittableError, match="no faces"):
        read(contents)


@pytest.mark.parametrize(
    ("extra", "named"), [("mtllib my paint.mtl\nmtllib b.mtl\n", "'my paint.mtl', 'b.mtl'"), ("p 1 2\np 2 3\n", "'p'")]
)
def test_what_is_skipped_gives_one_warning(read, extra, named):
    with pytest.warns(ht.HittableWarning, match=named) as caught:
        assert area(read(SQUARE + extra)) == 1
    assert len(caught) == 1


def test_objects_are_named_and_keep_their_own_faces(tmp_path):
    path = saved(tmp_path / "a.obj", CORNERS + "o lower half\nf 1 2 3\no upper\nf 1 3 4\no lower half\nf 3 2 1\n")
    lower, upper = ht.load(path).world
    assert [(mesh.name, len(mesh.faces)) for mesh in (lower, upper)] == [("lower half", 2), ("upper", 1)]
    assert upper.vertices[upper.faces].tolist() == SQUARE_TRIANGLES[1:]


def test_a_number_sign_within_a_word_keeps_objects_apart(tmp_path):
    path = saved(tmp_path / "a.obj", CORNERS + "o Group#1\nf 1 2 3\no Group#2 # lid\nf 1 3 4\no base # 3\nf 3 2 1\n")
    assert [mesh.name for mesh in ht.load(path).world] == ["Group#1", "Group#2", "base"]


@pytest.mark.parametrize("word", ["nan", "-nan(ind)", "-1.#IND00", "1.#QNAN0", "1.#INF00"])
def test_undefined_uvs_and_normals_do_not_cost_the_model(read, word):
    mesh = read(f"{CORNERS}vt {word} {word}\nvt 1 0.5\nvn {word} 0 0\nf 1/1/1 2/2/1 3/2/1\n")
    assert mesh.uvs[mesh.faces[0]].tolist() == [[0, 0], [1, 0.5], [1, 0.5]]
    assert mesh.normals[mesh.faces[0]].tolist() == [[0, 0, 1]] * 3


@pytest.mark.parametrize("ending", ["\0\0\0", "\x1a"])
def test_padding_at_the_end_is_no_statement(read, ending):
    assert area(read(SQUARE + ending)) == 1


def test_geometry_alone_is_one_mesh_and_needs_no_library(tmp_path):
    path = saved(tmp_path / "a.obj", "mtllib gone.mtl\n" + CORNERS + "o a\nusemtl x\nf 1 2 3\no b\nf 1 3 4\n")
    assert read_obj_geometry(path).faces.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_the_cornell_box_has_its_whole_area(data):
    world = ht.load(data / "meshes/cornell/CornellBox-Original.obj").world
    assert sum(map(area, world)) == pytest.approx(26.548, abs=1e-3)


def test_the_bunny_has_its_published_triangle_count(data):
    assert len(read_mesh(data / "meshes/stanford-bunny.obj").faces) == 69451


def test_spot_is_the_same_as_quads_and_as_triangles(data):
    quads, triangles = (read_mesh(data / f"meshes/spot/spot_{kind}angulated.obj") for kind in ("quadr", "tri"))
    assert area(quads) == pytest.approx(area(triangles), rel=1e-3)
    corners = [{*map(tuple, np.hstack([m.vertices, m.uvs])[m.faces.ravel()].round(5))} for m in (quads, triangles)]
    assert corners[0] == corners[1]


@pytest.mark.parametrize(
    ("flawed", "warning"),
    [
        ("f 1 2\nf 1 2 3 4\n", "fewer than three corners are left out: line 5"),
        ("f 1/1 2/2 3/3 4/4\n", "texture coordinate that a face names and the file lacks is left out: line 5"),
        ("vt 1 1\nf 1/1 2/0 3/-2 4/9\n", "texture coordinate .* line 6"),
        ("f 1//1 2//1 3//1 4//1\n", "each normal"),
        ("#MRGB ffff0000\nf 1 2 3 4\n", "ZBrush's colours are left out"),
    ],
)
def test_a_flaw_costs_only_its_own_part(read, flawed, warning):
    with pytest.warns(ht.HittableWarning, match=warning) as caught:
        assert area(read(CORNERS + flawed)) == 1
    assert len(caught) == 1


def test_zbrushs_colours(read):
    mesh = read(CORNERS + "#MRGB ffff0000ff00ff00\n#MRGB 000000ffffffffff\nf 1 2 3 4\n")
    np.testing.assert_array_equal(mesh.colors, [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)])


@pytest.mark.parametrize("invalid", [0, 1000])
def test_vertices_alone_are_a_point_cloud_whose_repeats_do_not_count(read, invalid):
    cloud = read("".join(f"v {k % 20} {k // 20} 500 1 0 0\n" for k in range(400)) + "v 0 0 0 1 0 0\n" * invalid)
    assert 0.5 <= cloud.radius <= 1 and tuple(cloud.material.albedo[0]) == (1, 0, 0)


@pytest.mark.parametrize("corners", ["1/0/0 2/0/0 3/0/0", "1/1/1 2/2/2 3/3/3"])
def test_a_face_may_lack_both_its_uvs_and_its_normals(read, corners):
    with pytest.warns(ht.HittableWarning, match="the file lacks is left out: line 5") as caught:
        mesh = read(CORNERS + f"f {corners}\n")
    assert (len(caught), area(mesh), mesh.uvs, mesh.normals) == (2, 0.5, None, None)


@pytest.mark.parametrize("flawed", ["", "0,5 0,5 1", "1 x 1", "1 1 1 1"])
def test_a_malformed_uv_or_normal_costs_only_itself(read, flawed):
    tables = f"vt {flawed}\nvt 0.5 0.25\nvn {flawed}\nvn 0 1 0\n"
    with pytest.warns(ht.HittableWarning, match="is malformed is left out: line [57]") as caught:
        mesh = read(CORNERS + tables + "f 1/1/1 2/2/2 3/2/2\n")
    assert len(caught) == 2
    assert mesh.uvs[mesh.faces[0]].tolist() == [[0, 0], [0.5, 0.25], [0.5, 0.25]]
    assert mesh.normals[mesh.faces[0, 1:]].tolist() == [[0, 1, 0]] * 2


def test_a_uv_or_a_colour_that_is_not_finite_counts_as_missing(read):
    mesh = read("v 0 0 0 nan 0 inf\nv 1 0 0 1 0 0\nv 0 1 0\nvt 1e99 0.5\nf 1/1 2/1 3/1\n")
    assert mesh.uvs.tolist() == [[0, 0.5]] * 3
    assert mesh.colors[0].tolist() == mesh.colors[2].tolist() != mesh.colors[1].tolist() == [1, 0, 0]
    assert read("v 0 0 0 nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").colors is None
