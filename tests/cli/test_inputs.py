"""An output never replaces a file that an input names."""

import json
import struct
from pathlib import Path

import PIL.Image
import PIL.ImageSequence
import pytest

TINY = ("--size", "2x2", "--samples", "1", "-q")
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
OBJ = {"room.obj": "mtllib room.mtl\n" + TRIANGLE}
PLY = "ply\nformat ascii 1.0\ncomment TextureFile chair.png\nend_header\n"
GLTF = json.dumps({"asset": {"version": "2.0"}, "images": [{"uri": "ch%61ir.png"}]}).replace("%61", "\\u002561")
GLB = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(GLTF), len(GLTF), b"JSON") + GLTF.encode()
BITMAP = '<texture type="bitmap" id="t"><string name="filename" value="{}"/></texture>'


def ours(text):
    return f"<hittable>{text}</hittable>"


def mitsuba(text):
    return f'<scene version="3.0.0">{text}</scene>'


# The first file of each is the input.
NAMERS = {
    "an unused material": OBJ | {"room.mtl": "newmtl m\nmap_Kd -s 2 2 chair.png"},
    "an ignored map": OBJ | {"room.mtl": "newmtl m\nmap_Ka chair.png # ambient"},
    "an unknown statement": OBJ | {"room.mtl": "newmtl m\ndisp -level 2 chair.png"},
    "a map that a later one hides": OBJ | {"room.mtl": "newmtl m\nmap_Kd chair.png\nmap_Kd other.png"},
    "another machine's path": OBJ | {"room.mtl": 'newmtl m\nmap_Kd "C:\\My Maps\\CHAIR.PNG"'},
    "a map after a URL": OBJ | {"room.mtl": "newmtl m\nmap_Ks file://a.png\nmap_Kd chair.png"},
    "the second library": {"room.obj": "junk!\nMTLLIB a.mtl \\\n b.lib\n".encode("utf-16"), "b.lib": "bump chair.png"},
    "PLY": {"room.ply": PLY},
    "glTF": {"room.gltf": GLTF},
    "glTF that is cut short": {"room.gltf": GLTF[:-3]},
    "GLB": {"room.glb": GLB},
    "XML": {"room.xml": ours('<bitmap id="t" file="chair.png"/>')},
    "a plugin's attribute": {"room.xml": ours('<terrain heights="chair.png"/>')},
    "XML that is not well-formed": {"room.xml": ours('<group><bitmap id="t" file="chair.png"/>')},
    "an include's model": {
        "room.xml": ours('<include file="sub/a.xml"/><include file="room.xml"/>'),
        "sub/a.xml": ours('<model file="b.ply"/>'),
        "sub/b.ply": PLY.replace("chair", "../chair"),
    },
    "Mitsuba's $name": {"room.xml": mitsuba('<default name="n" value="chair"/>' + BITMAP.format("$n.png"))},
    "Mitsuba's <path>": {"sub/room.xml": mitsuba('<path value=".."/>' + BITMAP.format("chair.png"))},
    "Mitsuba without a $name": {"room.xml": mitsuba(BITMAP.format("$gone") + BITMAP.format("chair.png"))},
}


def make(files):
    for name, contents in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return next(iter(files))


def texture(name):
    PIL.Image.new("RGB", (4, 4), "red").save(name)
    return Path(name).read_bytes()


@pytest.mark.parametrize("flags", [(), ("--skip-existing",)])
@pytest.mark.parametrize("namer", NAMERS)
def test_a_file_that_a_later_input_names_is_neither_replaced_nor_taken_for_done(hittable, write, namer, flags):
    before, room = texture("chair.png"), make(NAMERS[namer])
    status, _, err = hittable("render", write("chair.obj", TRIANGLE), room, *TINY, *flags)
    assert (status, Path("chair.png").read_bytes()) == (1, before)
    assert f"chair.png: {room} uses this file" in err


def test_the_other_files_of_a_batch_go_on_and_are_rendered_over_again(hittable, write):
    before, files = texture("chair.png"), [make(NAMERS["an ignored map"]), write("chair.obj", TRIANGLE)]
    for width in (2, 3):
        assert hittable("render", *files, *TINY, "--size", f"{width}x2", "--keep-going").status == 1
        with PIL.Image.open("room.png") as image:
            assert (image.width, Path("chair.png").read_bytes()) == (width, before)


def test_an_input_that_is_skipped_keeps_its_textures(hittable, write):
    before, _ = texture("chair.png"), texture("room.png")
    Path(".chair.png.unfinished").touch()
    files = make(NAMERS["PLY"]), write("chair.obj", TRIANGLE)
    assert hittable("render", *files, *TINY, "--skip-existing").status == 1
    assert Path("chair.png").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a-0001.png", "--turntable 3 -o a.png"),
        ("a2.png", "--turntable 3 -o a{frame:1}.png --skip-existing"),
        ("room.gif", "--turntable 2"),
        ("a-0001.png", "--turntable 2 --checkpoint a.png"),
        ("a.png", "-o sub/../a.png"),
    ],
)
def test_every_kind_of_output(hittable, name, flags):
    before, room = texture(name), make(OBJ | {"room.mtl": f"map_Kd {name}", "sub/empty": ""})
    files = set(Path().iterdir())
    status, _, err = hittable("render", room, *TINY, *flags.split())
    assert (status, "uses this file" in err) == (1, True)
    assert (Path(name).read_bytes(), set(Path().iterdir())) == (before, files)


def test_a_link_to_a_texture(hittable):
    before, room = texture("chair.png"), make(NAMERS["an ignored map"])
    Path("room.png").symlink_to("chair.png")
    assert (hittable("render", room, *TINY).status, Path("chair.png").read_bytes()) == (1, before)


def test_an_output_does_not_become_a_texture_that_was_missing(hittable):
    status, _, err = hittable("render", make(OBJ | {"room.mtl": "map_Kd maps/Room.png"}), *TINY)
    assert (status, "looks for this file" in err, Path("room.png").exists()) == (1, True, False)


@pytest.mark.parametrize(
    "files",
    [
        OBJ | {"room.mtl": "newmtl room.png\n# map_Kd room.png\nmap_Ka maps/room.png", "maps/room.png": ""},
        {"room.xml": ours('<sphere name="room.png"/><!-- <bitmap file="room.png"/> -->')},
        {
            "room.xml": mitsuba(
                '<sensor type="perspective"><film type="hdrfilm"><string name="filename" value="room.png"/></film>'
                '</sensor><shape type="sphere"/>'
            )
        },
    ],
)
def test_a_name_that_only_looks_like_the_outputs(hittable, files):
    before = texture("room.png")
    assert hittable("render", make(files), *TINY, "-o", "room.png").status == 0
    assert Path("room.png").read_bytes() != before


def test_convert_leaves_another_inputs_include(hittable, write):
    files = write("chair.obj", TRIANGLE), write("in/room.xml", '<include file="../chair.xml"/>')
    before = Path(write("chair.xml", "<sphere/>")).read_text()
    assert hittable("convert", *files, "-o", "{name}.xml").status == 1
    assert Path("chair.xml").read_text() == before


@pytest.mark.parametrize(
    "code",
    [
        "WOOD = ht.Bitmap('a.png')",
        "class Wood(ht.Checker):\n    def __post_init__(self):\n        ht.Bitmap('a.png')",
    ],
)
def test_an_image_that_a_plugin_loads(process, write, code):
    before, plugin = texture("a.png"), write("wood.py", f"import hittable as ht\n{code}")
    scene = write("a.xml", '<wood id="t"/>' if "class" in code else "<sphere/>")
    status, _, err = process("render", scene, "--plugin", plugin, *TINY, "-o", "a.png")
    assert (status, "uses this file" in err, Path("a.png").read_bytes()) == (1, True, before)


DEFAULTS = {
    "chair.png": ("render", *TINY),
    "chair.gif": ("render", *TINY, "--turntable", "2"),
    "chair.xml": ("convert",),
}


@pytest.mark.parametrize("flags", [(), ("--skip-existing",)])
@pytest.mark.parametrize("name", DEFAULTS)
def test_a_default_name_leaves_a_file_that_is_not_ours(hittable, write, name, flags):
    before = texture(name) if name != "chair.xml" else Path(write(name, "<sphere/>")).read_bytes()
    status, _, err = hittable(*DEFAULTS[name], write("chair.obj", TRIANGLE), *flags)
    assert (status, Path(name).read_bytes()) == (1, before)
    assert f"-o '{{name}}{Path(name).suffix}'" in err


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_default_name_replaces_our_own_output_until_it_is_edited(hittable, write, name):
    command, output = (*DEFAULTS[name], write("chair.obj", TRIANGLE)), Path(write(name, "old"))
    assert hittable(*command, "-o", name).status == 0
    first = output.read_bytes()
    assert (hittable(*command, "--view", "9,9", "--skip-existing").status, output.read_bytes()) == (0, first)
    assert hittable(*command, "--view", "200,-9").status == 0
    second = output.read_bytes()
    assert second != first
    output.write_bytes(edited := second[:20] + b" " + second[20:])
    assert (hittable(*command).status, output.read_bytes()) == (1, edited)


@pytest.mark.parametrize("flags", ["", "--bits 16", "--turntable 2", "--turntable 2 --transparent"])
def test_the_checksum_changes_no_pixel(hittable, write, flags):
    suffix, frames = ".gif" if "turntable" in flags else ".png", []
    for name in (f"chair{suffix}", f"plain{suffix}"):
        assert hittable("render", write("chair.obj", TRIANGLE), *TINY, *flags.split(), "-o", name).status == 0
        with PIL.Image.open(name) as image:
            image.verify()
        with PIL.Image.open(name) as image:
            frames.append([frame.tobytes() for frame in PIL.ImageSequence.Iterator(image)])
    assert frames[0] == frames[1]
