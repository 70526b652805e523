import numpy as np
import pytest
from model_files import SQUARE, SQUARE_TRIANGLES, binary_stl, saved, text_stl, triangles

import hittable as ht

TEXT = text_stl(SQUARE_TRIANGLES)


@pytest.fixture
def read(tmp_path):
    return lambda contents: ht.load(saved(tmp_path / "model.STL", contents))


@pytest.mark.parametrize(
    "contents",
    [
        TEXT,
        TEXT.upper().strip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " "),
        "\n " + TEXT.replace(" ", "\t") + "\0\0",
        TEXT.replace("normal 0 0 0", "normal -1.#IND00 nan 0").replace("x 1", "x +1.0E+000"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        text_stl(SQUARE_TRIANGLES, "pièce of solid vertex facet").encode("latin-1"),
        text_stl([SQUARE]),
        text_stl([]) + TEXT,
        binary_stl(SQUARE_TRIANGLES),
        binary_stl(SQUARE_TRIANGLES, b"solid part\nfacet normal"),
        binary_stl(SQUARE_TRIANGLES, b"solid part") + b"\n",
    ],
    ids=range(15),
)
def test_every_spelling_of_a_square(read, contents):
    scene = read(contents)
    (mesh,) = scene.world
    assert triangles(mesh).tolist() == SQUARE_TRIANGLES
    assert (scene.up, scene.camera, scene.background, mesh.material) == ("z", None, None, None)


def test_each_solid_is_a_named_mesh(read):
    world = read(text_stl(SQUARE_TRIANGLES[:1], "Left Wing") + text_stl(SQUARE_TRIANGLES, "b\x1b")).world
    assert [(mesh.name, len(mesh.faces)) for mesh in world] == [("Left Wing", 1), ("b\ufffd", 2)]


@pytest.mark.parametrize(
    ("header", "attributes", "colors"),
    [
        (b"", [0xFC00, 0x801F], [[1, 0, 0], [0, 0, 1]]),
        (b"COLOR=\0\xff\0\xff", [0x001F, 0x8000], [[1, 0, 0], [0, 1, 0]]),
    ],
    ids=["VisCAM", "Magics"],
)
def test_both_conventions_for_colour(read, header, attributes, colors):
    (mesh,) = read(binary_stl(SQUARE_TRIANGLES, header, attributes)).world
    assert mesh.material.albedo.tolist() == colors


@pytest.mark.parametrize(
    ("contents", "named"),
    [
        (TEXT.replace("endsolid", ""), "endsolid"),
        (binary_stl(SQUARE_TRIANGLES, count=0), "counts no triangles"),
        (binary_stl(SQUARE_TRIANGLES) + b"more", "4 bytes after"),
    ],
    ids=range(3),
)
def test_a_doubtful_ending_gives_a_warning(read, contents, named):
    with pytest.warns(ht.HittableWarning, match=named):
        assert triangles(read(contents).world).tolist() == SQUARE_TRIANGLES


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (TEXT.replace("vertex 0 1 0", "vertex 0 1,5 0"), "line 13: .*'1,5'"),
        (TEXT.replace("vertex 0 1 0", "vertex 0 nan 0"), "line 13: .*finite"),
        (TEXT.replace("vertex 0 1 0", "vertex 0 1"), "line 14: expected a number"),
        (TEXT.replace("  vertex 0 1 0\n", ""), "line 13: expected 'vertex'"),
        (TEXT[:-30], "line 13: .*ends in the middle"),
        (TEXT + "junk", "line 17: expected 'solid'"),
        (text_stl([]), "no triangles"),
        (binary_stl([]), "no triangles"),
        (binary_stl(SQUARE_TRIANGLES, b"solid", count=2**32 - 1), "promises 4,294,967,295 triangles"),
        (binary_stl(SQUARE_TRIANGLES, b"solid")[:-1], "promises 2 triangles, but the file holds 1"),
        (binary_stl([SQUARE[:3], np.full((3, 3), np.inf)]), "triangle 1: .*finite"),
    ],
    ids=range(11),
)
def test_an_error_names_the_place_and_the_cause(read, contents, message):
    with pytest.raises(ht.HittableError, match=rf"model\.STL.*{message}"):
        read(contents)
