import io
import math
import shutil
from typing import Literal

import numpy as np
import PIL.Image
import pytest
from sample_solids import CUBE_FACES, CUBE_VERTICES

import hittable as ht
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.formats.xml.names import element_classes
from hittable.kernel import Vec3

RNG = np.random.default_rng(0)
BYTES = RNG.integers(0, 256, (3, 5, 4), dtype=np.uint8)


class SavedTerrain(ht.Shape):
    heights: ht.Table
    mode: Literal["flat", 2] = "flat"
    steps: int = 1
    is_wet: bool = False
    reach: float = 1.0

    def bounds(self):
        return Vec3(-1, -1, -1), Vec3(1, 1, 1)

    def intersect(self, ray, t_min, t_max):
        return math.inf

    def normal_at(self, point):
        return Vec3(0, 1, 0)


class _Nameless(ht.Lambertian):
    pass


def png(pixels):
    encoded = io.BytesIO()
    PIL.Image.fromarray(pixels).save(encoded, "PNG")
    return encoded.getvalue()


def assert_same(a, b, pairs):
    """Equal to the bit, and with the same objects shared."""
    assert type(a) is type(b)
    if isinstance(a, ht.Hittable | Plugin):
        assert pairs.setdefault(id(a), b) is b
        public = [name for name in vars(a) if not name.startswith("_")]
        assert_same([vars(a)[name] for name in public], [vars(b)[name] for name in public], pairs)
        if isinstance(a, ht.Group):
            assert_same([*a, a.material, a.name, a.override], [*b, b.material, b.name, b.override], pairs)
    elif isinstance(a, ht.Table):
        assert_same(a.array, b.array, pairs)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif isinstance(a, list | tuple):
        for mine, yours in zip(a, b, strict=True):
            assert_same(mine, yours, pairs)
    else:
        assert a == b


def parts(scene):
    return [scene.world, scene.camera, scene.background, scene.lights, scene.up, scene.fog, scene.settings]


@pytest.fixture
def again(tmp_path):
    def again(scene):
        (tmp_path / "here").mkdir(exist_ok=True)
        ht.save(scene, tmp_path / "here/ma scène.XML")
        shutil.move(tmp_path / "here", tmp_path / "there")  # nothing may depend on where it was saved
        return ht.load(tmp_path / "there/ma scène.XML")

    return again


def everything():
    noise = ht.Noise(0.1, ht.VertexColor(0.3), 2 / 3, 2, seed=5, space="uv")
    bitmaps = [
        ht.Bitmap(png(BYTES), scale=(2, -1), wrap="mirror", uv_set=2, threshold=0.5, factor=noise),
        ht.Bitmap(BYTES[:, :, 0], channel="r"),
        ht.Bitmap(BYTES[:, :, :2].astype(np.uint16) * 251),
        ht.Bitmap(RNG.random((2, 2, 3))),
    ]
    glass = ht.Dielectric(4 / 3, noise, (0.1, 0.2, 0.3), roughness_v=0.0, distribution="beckmann")
    materials = [
        ht.Metal(ht.Checker(bitmaps[0], bitmaps[1]), 0.1, normal_map=bitmaps[2]),
        ht.Conductor("gold", ior=(1, 2, 3), extinction=0.0, backface="black"),
        ht.Plastic(bitmaps[3], nonlinear=True, opacity=bitmaps[0]),
        ht.Mix(ht.Phong("tomato", bump_map=ht.Checker(), bump_height=2), ht.Lambertian(), 0.25),
        ht.Principled(thin=True, transmission=1e-30),
        ht.Emissive(1e20, two_sided=True),
    ]
    attributes = {name: RNG.random((8, n)) for name, n in [("uvs", 2), ("uvs2", 2), ("tangents", 4), ("colors", 3)]}
    mesh = ht.Mesh(CUBE_VERTICES.astype("f4"), CUBE_FACES, "smooth", **attributes, color=RNG.random((12, 3)))
    shared = ht.Group([mesh, ht.Torus(material=materials[0])], material=glass, override=True, name="<a & 'b'\n\"é\">")
    a, b = (0, 0, 0), (0.1, 1, 1e-300)
    grid = ht.Grid(RNG.random((2, 3, 4)), centered=True, transform=np.diag([1, 2, 3, 1]))
    world = [
        ht.Sphere(RNG.random((3, 3)), RNG.random(3), material=ht.Dielectric(1 + RNG.random(3), noise)),
        ht.Sphere(np.empty((0, 3))),
        ht.Cylinder(RNG.random((1, 3)), b, capped=[False]),
        ht.Plane(a, b, material=materials[1], name="floor"),
        ht.Triangle(a, b, (1, 0, 0), material=materials[2]).rotated(b, 17),
        ht.Quad(a, b, (1, 0, 0), material=materials[3]).scaled(3).named("sheet"),
        ht.Disk(material=materials[4], name="lid").scaled(-1).translated(b),
        ht.Union(ht.Cone(a, b), ht.Capsule(a, b) & mesh, name="lump") - ht.Box(a, b, material=materials[5]),
        ht.Mesh(CUBE_VERTICES / 3, CUBE_FACES).clipped(b, (0, 0, 2)).scaled(2).clipped(a, (1, 0, 0)),
        ht.Instance(shared),
        shared.translated(b).with_material(glass),
        ht.Group(material=ht.ShadowCatcher(0.3)),
        ht.Isosurface(grid.values, 0.3, material=ht.Dielectric(inside=ht.Volume(grid, ht.ColorMap(grid, "jet")))),
        ht.Curve([RNG.random((3, 3)), RNG.random((2, 3))], RNG.random(5), color=RNG.random((2, 3))),
        SavedTerrain(BYTES, 2, -7, True, math.inf),
    ]
    lights = [ht.PointLight(b), ht.SpotLight(b, inner_angle=0.0, falloff="linear"), ht.SunLight(b, 2, 0.53)]
    lights += [ht.Projector(b, texture=bitmaps[1], aspect=1.5), ht.SpotLight(b, texture=noise, up=(1, 0, 0))]
    camera = ht.Camera(b, aperture=0.1, near_clip=0.1, far_clip=9)
    scene = ht.Scene(world, camera, ht.Environment(BYTES, 10), lights, "z", ht.Volume(0.1))
    scene.settings = {"size": (3, 2), "seed": 2**63 - 1, "clamp": 2.5, "ao_distance": math.inf, "integrator": "ao"}
    return scene


def test_everything_comes_back_to_the_bit(again, tmp_path):
    scene = everything()
    assert_same(parts(scene), parts(again(scene)), {})
    written = (tmp_path / "there/ma scène.XML").read_text(encoding="utf-8")
    left_out = {tag for tag, cls in element_classes().items() if is_built_in(cls) and f"<{tag}" not in written}
    in_the_next = {"daylight", "sky", "studio", "orthographic-camera", "panorama-camera", "calibrated-camera"}
    in_the_next.add("moving-camera")
    assert left_out == in_the_next


@pytest.mark.parametrize(
    ("background", "camera"),
    [
        (None, ht.OrthographicCamera((1, 2, 3))),
        (ht.Sky(), ht.PanoramaCamera()),
        (ht.Studio(30), ht.CalibratedCamera.looking_at(np.diag([9.1, 8.7, 1]), (8, 6), (1, 2, 3))),
        (ht.Daylight((1, -2, 0.1), 4.5, ground=False, zenith=(0, 1, 0.1)), None),
        (1.0, ht.CalibratedCamera(np.eye(3), np.eye(4), (8, 6), (0.1, 0, 0, 0.01), model="fisheye")),
        (1.0, ht.CalibratedCamera(np.eye(3), np.eye(4), (8, 6), np.arange(14) / 100)),
        (0.0, ht.Camera((1, 2, 3)).moving(to=ht.OrthographicCamera((3, 2, 1)))),
        (0.0, None),
        ("tomato", None),
    ],
)
def test_the_background_the_camera_and_a_named_world_come_back(again, background, camera):
    scene = ht.Scene(ht.Group([ht.Sphere()], name="all"), camera, background)
    loaded = again(scene)
    assert_same([[scene.world], *parts(scene)[1:]], [list(loaded.world), *parts(loaded)[1:]], {})


def test_it_gives_the_same_image(again):
    cube = ht.Mesh(CUBE_VERTICES, CUBE_FACES, color=ht.Bitmap(BYTES))
    scene = ht.Scene([cube.rotated((1, 1, 0), 30), cube.translated((3, 0, 0))], background=ht.Sky())
    scene.settings = {"size": (16, 8), "samples": 2}
    np.testing.assert_array_equal(ht.render(again(scene)).rgb, ht.render(scene).rgb)


@pytest.mark.parametrize("fate", ["kept", "painted over", "deleted"])
def test_an_images_file_is_copied_only_while_it_is_what_was_loaded(again, tmp_path, fate):
    source = tmp_path / "wood.jpg"
    PIL.Image.fromarray(BYTES[:, :, :3]).save(source)
    original, ball = source.read_bytes(), ht.Sphere(color=ht.Bitmap(source))
    if fate == "painted over":
        PIL.Image.new("RGB", (9, 9)).save(source)
    elif fate == "deleted":
        source.unlink()
    assert_same([ball], list(again(ball).world), {})
    (stored,) = (tmp_path / "there/ma scène_files").iterdir()
    assert (stored.read_bytes() == original) == (fate == "kept")


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_saving_again_changes_no_file_but_the_scene(tmp_path):
    path, mesh = tmp_path / "a.xml", ht.Mesh(CUBE_VERTICES, CUBE_FACES)
    ht.save(mesh, path)
    first = files(tmp_path)
    ht.save(ht.load(path), path)
    assert files(tmp_path) == first
    np.save(next(tmp_path.glob("a_files/vertices*")), 2 * CUBE_VERTICES)  # someone's own work by now
    edited = files(tmp_path / "a_files")
    ht.save(mesh, path)
    assert edited.items() <= files(tmp_path / "a_files").items()
    assert_same([mesh], list(ht.load(path).world), {})


def nested(depth):
    world = ht.Sphere()
    for _ in range(depth):
        world = ht.Group(world)
    return world


def doubled(depth):
    world = ht.Sphere()
    for _ in range(depth):
        world = ht.Group([world, world])
    return world


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: ht.Sphere(material=_Nameless(0.5)), "_Nameless cannot be saved"),
        (lambda: nested(2000), "nested more than 100 deep"),
        (lambda: doubled(30), "would not load back.*multiply out"),
    ],
)
def test_a_save_that_fails_leaves_everything_as_it_was(tmp_path, bad, cause, is_new):
    if not is_new:
        ht.save(ht.Mesh(CUBE_VERTICES, CUBE_FACES), tmp_path / "a.xml")
    before = files(tmp_path)
    with pytest.raises(ht.HittableError, match=cause):
        ht.save(ht.Group([ht.Mesh(CUBE_VERTICES / 2, CUBE_FACES), bad()]), tmp_path / "a.xml")
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "cause"), [("a.obj", "must end in .xml"), ("no/a.xml", "no folder"), ("b.xml", "b_files")]
)
def test_a_place_that_cannot_be_written(tmp_path, name, cause):
    (tmp_path / "b_files").write_text("mine")
    with pytest.raises(ht.HittableError, match=cause):
        ht.save(ht.Mesh(CUBE_VERTICES, CUBE_FACES), tmp_path / name)
    assert files(tmp_path) == {tmp_path / "b_files": b"mine"}


def test_a_name_that_xml_cannot_hold_gives_a_warning(again):
    with pytest.warns(ht.HittableWarning, match="is saved as"):
        assert [ball.name for ball in again(ht.Sphere(name="a\x1bb ")).world] == ["a\ufffdb"]


@pytest.mark.filterwarnings("ignore::hittable.HittableWarning")
@pytest.mark.parametrize(
    "name", ["gltf/Cameras/*.gltf", "gltf/MultiUVTest/*.glb", "meshes/cornell/*.obj", "mitsuba/staircase2/*.xml"]
)
def test_what_the_readers_make_comes_back(again, data, name):
    scene = ht.load(next(data.glob(name)))
    loaded = again(scene)
    assert_same([*parts(scene)[1:], scene._cameras], [*parts(loaded)[1:], loaded._cameras], {})
    for offset in RNG.uniform(-0.1, 0.1, (5, 3)):
        low, high = np.array(scene.world.bounds())
        ray = ht.Ray(2 * high - low + (0, 0, 1), (low - high) * (1.5 + offset) - np.array([0, 0, 1]))
        mine, yours = scene.world.hit(ray), loaded.world.hit(ray)
        assert_same([mine.t, mine.uv, mine.shape, mine.material], [yours.t, yours.uv, yours.shape, yours.material], {})
