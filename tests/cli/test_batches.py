import struct
from pathlib import Path

import PIL.Image
import pytest

import hittable as ht

GOOD = '<render size="2 2" samples="1"/><background color="red"/>'
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def made(pattern="out/*"):
    return sorted(path.name for path in Path().glob(pattern))


def test_the_first_failure_stops_a_batch_unless_it_keeps_going(hittable, write):
    files = [write("a.xml", GOOD), write("b.xml", "<spere/>"), write("c.xml", GOOD)]
    assert hittable("render", *files, "-o", "out/{name}.png").status == 1
    assert made() == ["a.png"]
    status, _, err = hittable("render", "gone.xml", *files, "-o", "out/{name}.png", "--keep-going", "-q")
    assert (status, made()) == (1, ["a.png", "c.png"])
    assert [line[:14] for line in err.splitlines()] == ["error: gone.xm", "error: b.xml, ", "2 of 4 files f"]


def test_skip_existing_neither_reads_nor_replaces(hittable, write):
    files = [write("a.xml", "<spere/>"), write("b.xml", GOOD)]
    write("out/a.png", "earlier")
    assert hittable("render", *files, "-o", "out/{name}.png", "--skip-existing").status == 0
    assert (Path("out/a.png").read_text(), made()) == ("earlier", ["a.png", "b.png"])


@pytest.mark.parametrize(("command", "extension"), [("render", ".png"), ("convert", ".xml")])
def test_strict_fails_each_file_that_warns(hittable, write, command, extension):
    write("shared.obj", "mtllib gone.mtl\n" + TRIANGLE)
    files = [write(name, '<model file="shared.obj"/>') for name in ("a.xml", "b.xml")] + [write("c.xml", GOOD)]
    status, _, err = hittable(command, *files, "-o", "out/{name}" + extension, "--strict", "--keep-going")
    assert (status, made()) == (1, ["c" + extension])
    assert (err.count("gone.mtl"), err.count("--strict")) == (2, 2)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.obj", b"vn 0 0 1\n"),
        ("a.stl", b"solid a\nendsolid a\n"),
        ("b.stl", bytes(80) + struct.pack("<I", 0)),
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 0\n"
            b"property float x\nproperty float y\nproperty float z\nend_header\n",
        ),
        ("a.gltf", b'{"asset": {"version": "2.0"}, "scenes": [{"nodes": []}]}'),
    ],
)
def test_a_model_with_no_geometry_is_an_error(hittable, name, contents):
    Path(name).write_bytes(contents)
    status, _, err = hittable("render", name)
    assert (status, made("*.png")) == (1, [])
    assert err.startswith(f"error: {name}")


def test_a_files_name_cannot_forge_a_line_or_a_colour(hittable):
    assert (
        hittable("render", "[red]\x1b[1m\nsaved a.xml").err
        == "error: [red]\\x1b[1m\\nsaved a.xml: there is no such file\n"
    )


@pytest.mark.parametrize(("arguments", "output"), [([], "a.xml"), (["b.xml"], "b.xml"), (["-o", "c.xml"], "c.xml")])
def test_convert_names_its_output_in_three_ways(hittable, write, arguments, output):
    assert hittable("convert", write("in/a.obj", TRIANGLE), *arguments).status == 0
    assert ht.load(output).world.bounds() == ((0, 0, 0), (1, 1, 0))


@pytest.mark.parametrize("arguments", [["a.xml"], ["a.xml", "a.xml"], ["a.xml", "b.obj"], ["a.xml", "b.xml", "c.xml"]])
def test_convert_never_guesses_at_overwriting_an_input(hittable, write, arguments):
    before = Path(write("a.xml", GOOD)).read_text()
    assert hittable("convert", *arguments).status == 2
    assert (made("*"), Path("a.xml").read_text()) == (["a.xml"], before)


def test_an_output_never_replaces_a_file_that_the_input_uses(hittable, write):
    Path("model.obj").write_text("mtllib model.mtl\nusemtl paint\nvt 0 0\n" + TRIANGLE.replace("1 2 3", "1/1 2/1 3/1"))
    Path("model.mtl").write_text("newmtl paint\nmap_Kd model.png\n")
    ht.Image([[(1, 0, 0)]]).save("model.png")
    write("part.xml", "<sphere/>")
    write("main.xml", '<include file="part.xml"/>')
    before = {name: Path(name).read_bytes() for name in ("model.png", "part.xml")}
    for command in (("render", "model.obj", "--size", "2x2"), ("convert", "main.xml", "part.xml")):
        status, _, err = hittable(*command)
        assert status == 1 and "uses this file" in err
    assert before == {name: Path(name).read_bytes() for name in before}


def test_a_render_that_cannot_replace_its_output_is_kept_and_named(hittable, write, monkeypatch):
    replace = Path.replace

    def refuse(draft, target):
        if Path(target).name == "a.png":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refuse)
    status, _, err = hittable("render", write("a.xml", GOOD))
    (kept,) = made("*.png")
    assert status == 1 and "a.png: cannot write: Access is denied" in err and kept in err
    with PIL.Image.open(kept) as image:
        assert image.getpixel((0, 0)) == (255, 0, 0)
