import os
import uuid

import numpy as np
import OpenImageIO as oiio
import PIL.Image
import pytest

SMALL = '<render size="8 6" samples="2"/>'
CAMERA = '<orthographic-camera position="0 0 5" height="1"/>'
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
WALL = """
import math
import hittable as ht
from hittable.kernel import Vec3

class Wall(ht.Shape):
    depth: float

    def bounds(self):
        return Vec3(-9, -9, self.depth), Vec3(9, 9, self.depth)

    def intersect(self, ray, t_min, t_max):
        t = (self.depth - ray.origin.z) / ray.direction.z
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return Vec3(0, 0, 1)
"""


def pixels(name):
    if name.endswith(".exr"):
        return oiio.ImageBuf(os.path.abspath(name)).get_pixels()
    with PIL.Image.open(name) as image:
        return np.asarray(image)


def test_the_image_goes_to_the_current_folder_under_the_inputs_stem(hittable, write):
    status, out, err = hittable("render", write("in/my.scene.xml", SMALL + '<background color="#336699"/>'))
    assert (status, out) == (0, "")
    assert "saved my.scene.png" in err
    assert pixels("my.scene.png").tolist() == [[[0x33, 0x66, 0x99]] * 8] * 6


def test_flags_override_the_file(hittable, write):
    scene = write("a.xml", f'{SMALL}{CAMERA}<background color="1"/><plane normal="0 0 1" color="red"/>')
    flags = ["--size", "5x3", "--samples", "1", "--filter", "box", "--threads", "1", "--quiet"]
    assert hittable("render", scene, "-o", "normals.exr", "--integrator", "normals", *flags) == (0, "", "")
    np.testing.assert_allclose(pixels("normals.exr"), np.full((3, 5, 3), (0.5, 0.5, 1)), atol=1e-6)
    assert hittable("render", scene, "-o", "dark.exr", "--bounces", "0", *flags).status == 0
    assert not pixels("dark.exr").any()


def test_the_seed_decides_the_image(hittable, write):
    scene = write("a.xml", f"{SMALL}{CAMERA}<sky/><sphere/>")
    for name, seed in [("a.exr", "1"), ("b.exr", "1"), ("c.exr", "2")]:
        assert hittable("render", scene, "-o", name, "--seed", seed).status == 0
    assert np.array_equal(pixels("a.exr"), pixels("b.exr"))
    assert not np.array_equal(pixels("a.exr"), pixels("c.exr"))


def test_several_files_each_get_their_name(hittable, write):
    files = [write(f"in/{color}.xml", f'{SMALL}<background color="{color}"/>') for color in ("red", "blue")]
    assert hittable("render", *files, "-o", "in/{name}-{0}.ppm").status == 0
    assert [pixels(f"in/{color}-{{0}}.ppm")[0, 0].tolist() for color in ("red", "blue")] == [[255, 0, 0], [0, 0, 255]]


def test_a_model_is_framed_and_its_warning_is_one_line(hittable, write):
    model = write("a.obj", "mtllib [b]a.mtl\n" + TRIANGLE)
    outcome = hittable("render", model, "--size", "16x16", "--integrator", "normals", "-q")
    assert outcome == (0, "", "warning: a.obj: missing material libraries are left out: '[b]a.mtl'\n")
    assert (np.abs(pixels("a.png") - np.array([188, 188, 255])).max(axis=2) <= 1).any()


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_plugins_shape_renders_and_its_compiling_is_announced(process, write, quiet):
    # A constant that is new on each run keeps the class out of any cache.
    plugin = write(
        "wall.py", WALL.replace("Vec3(0, 0, 1)", f"Vec3(0, 0, 1 + 0 * point.x * {uuid.uuid4().int % 10**7})")
    )
    scene = write("a.xml", f'{SMALL}{CAMERA}<wall depth="-1"><emissive emission="3 2 1"/></wall>')
    status, _, err = process("render", scene, "--plugin", plugin, "--bounces", "0", "-o", "a.exr", *quiet)
    assert status == 0
    assert err == "" if quiet else "compiling Wall" in err
    np.testing.assert_allclose(pixels("a.exr"), np.full((6, 8, 3), (3, 2, 1)), rtol=1e-5)
