"""The flags for the camera and the lighting, seen through `convert`, which shares them with `render`."""

import numpy as np
import OpenImageIO as oiio
import pytest

import hittable as ht

CAMERAS = """<define><camera id="a" position="1 0 0"/></define><camera position="2 0 0"/><sphere center="0 5 0"/>"""
EMISSIVE = "mtllib a.mtl\nusemtl lamp\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


@pytest.fixture
def converted(hittable):
    def converted(*arguments):
        assert hittable("convert", *arguments, "-o", "out.xml", "-q") == (0, "", "")
        return ht.load("out.xml")

    return converted


@pytest.mark.parametrize(
    ("flags", "toward_camera"),
    [
        ("--view 90,0", (1, 0, 0)),
        ("--view -90,45", (-1, 1, 0)),
        ("--view 0,0 --up Z", (0, -1, 0)),
        ("--view=0,90", (0, 1, 0)),
    ],
)
def test_view_frames_the_world_from_a_direction(converted, write, flags, toward_camera):
    camera = converted(write("a.xml", CAMERAS), *flags.split()).camera
    offset = np.array(camera.position - (0, 5, 0))
    np.testing.assert_allclose(
        offset / np.linalg.norm(offset), toward_camera / np.linalg.norm(toward_camera), atol=1e-9
    )


def test_camera_chooses_among_the_files_own(converted, hittable, write):
    write("a.xml", CAMERAS)
    assert [converted("a.xml", *flags).camera.position.x for flags in ([], ["--camera", "0"], ["--camera", "1"])] == [
        2,
        1,
        2,
    ]
    assert converted("a.xml", "--camera", "auto").camera is None
    assert hittable("render", "a.xml", "--camera", "2") == (
        1,
        "",
        "error: a.xml: --camera 2 is out of range: the file has cameras 0 to 1\n",
    )


def test_camera_takes_an_element(converted, hittable, write):
    write("a.xml", CAMERAS)
    camera = converted("a.xml", "--camera", "<orthographic-camera position='1 2 3' height='4'/>").camera
    assert (camera.position, camera.height) == ((1, 2, 3), 4)
    for text, cause in [("<model file='a.obj'/>", "is not a camera"), ("<camera/>", "'position'"), ("<camera", "")]:
        status, _, message = hittable("render", "a.xml", "--camera", text)
        assert status == 1 and "--camera, line 1" in message and cause in message


def test_lighting_is_the_studios_or_only_the_files(converted, write):
    (
        write("a.xml", '<sky/><point-light position="0 1 0"/>'),
        write("a.mtl", "newmtl lamp\nKe 1 1 1"),
        write("a.obj", EMISSIVE),
    )
    studio, own = converted("a.xml", "--lighting", "studio"), converted("a.xml", "--lighting", "file")
    assert (type(studio.background), len(studio.lights)) == (ht.Studio, 0)
    assert (type(own.background), len(own.lights)) == (ht.Sky, 1)
    assert isinstance(converted("a.obj").background, ht.Studio)
    assert converted("a.obj", "--lighting", "file").background == (0, 0, 0)


def test_define_reaches_a_mitsuba_scene(hittable, tmp_path):
    body = '<default name="r" value="1"/><emitter type="constant"><rgb name="radiance" value="$r $g 0"/></emitter>'
    (tmp_path / "a.xml").write_text(f'<scene version="3.0.0">{body}</scene>')
    assert (
        hittable("render", "a.xml", "-D", "r=3", "-Dg=2", "--size", "2x2", "--samples", "1", "-o", "a.exr").status == 0
    )
    np.testing.assert_allclose(oiio.ImageBuf(str(tmp_path / "a.exr")).get_pixels(), np.full((2, 2, 3), (3, 2, 0)))
    assert hittable("info", "a.xml", "-Dg=2").status == 0


def test_a_scene_file_sets_clamp_and_ao_distance(hittable, write, tmp_path):
    def centre(render, body):
        write("a.xml", f'<render size="1 1" samples="16" {render}/><camera position="0 0 0.5" fov="1"/>{body}')
        assert hittable("render", "a.xml", "-o", "a.exr").status == 0
        image = oiio.ImageInput.open(str(tmp_path / "a.exr"))
        pixels = image.read_image()
        image.close()
        return pixels[0, 0, 0]

    assert centre('clamp="2"', '<background color="9"/>') == pytest.approx(2)
    walls = '<plane normal="0 0 1"/><plane point="0 0 1" normal="0 0 1"/>'
    assert [centre(f'integrator="ao" {reach}', walls) for reach in ("", 'ao-distance="0.9"')] == [0, 1]


@pytest.mark.parametrize(
    "flags",
    [
        "--up x",
        "--view 30",
        "--view 0,91",
        "--view nan,0",
        "--camera -1",
        "--lighting sun",
        "-D spp",
        "--view 0,0 --camera 0",
        "--view 0,0 --camera <camera/>",
    ],
)
def test_a_bad_value_is_bad_usage(hittable, flags):
    status, _, err = hittable("render", "a.xml", *flags.split())
    assert status == 2
    assert flags.split()[0] in err
