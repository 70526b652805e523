"""The GPU draws what the processor draws. Both take the same random numbers, so pixels agree one by one."""

import runpy
from pathlib import Path

import meshes
import numpy as np
import pytest
from sample_solids import Blob

import hittable as ht
from hittable.fields.plugin import Plugin

pytestmark = pytest.mark.usefixtures("ptx_texts")
EXAMPLES = Path(__file__).parents[2] / "examples"
PICTURES = [path for path in sorted(EXAMPLES.glob("*.*")) if path.suffix == ".xml" or "def scene(" in path.read_text()]
RANDOM = np.random.default_rng(0)
TEXELS = RANDOM.random((5, 7, 3))
EYE = ht.Camera((0, 3, 7), fov=45)


def row(materials):
    """Balls side by side, on a floor."""
    places = np.linspace(-3, 3, len(materials))
    return [
        ht.Plane((0, -0.5, 0)),
        *(ht.Sphere((x, 0, 0), 0.5, material=m) for x, m in zip(places, materials, strict=True)),
    ]


def shapes():
    glowing = ht.Lambertian(0.5, emission=1)
    kinds = [
        ht.Box((-0.5, -0.5, -0.5), (0.5, 0.5, 0.5)),
        ht.Capsule((0, -0.3, 0), (0, 0.3, 0), 0.3),
        ht.Cone((0, -0.5, 0), (0, 0.5, 0), 0.5),
        ht.Cylinder((0, -0.5, 0), (0, 0.5, 0), 0.4),
        ht.Disk(radius=0.5),
        ht.Quad((-0.5, 0, 0), (1, 0, 0), (0, 1, 0)),
        ht.Sphere(radius=0.5),
        ht.Torus(major=0.4, minor=0.2),
        ht.Triangle((-0.5, 0, 0), (0.5, 0, 0), (0, 1, 0)),
        meshes.ball(1).scaled(0.5),
    ]
    lamps = ht.Group(
        [kind.translated((1.3 * (k % 5 - 2), 0, k // 5 * 2)) for k, kind in enumerate(kinds)], material=glowing
    )
    return ht.Scene([lamps, ht.Plane((0, -0.6, 0))], EYE)


def materials():
    smooth = [ht.Conductor("gold"), ht.Dielectric(absorption=0.5), ht.Metal(fuzz=0.2), ht.Phong(), ht.Plastic()]
    rough = [ht.Conductor(roughness=0.4), ht.Dielectric(roughness=0.3), ht.Principled(transmission=0.5), ht.Emissive(2)]
    return ht.Scene(row(smooth + rough), EYE, ht.Studio())


def textures():
    vertices, faces = meshes.ball_arrays(2)
    colored = ht.Mesh(vertices, faces, vertices, vertices[:, :2], colors=abs(vertices), color=ht.VertexColor())
    bumpy = ht.Lambertian(ht.Noise(), normal_map=ht.Bitmap(0.5 + TEXELS / 2))
    holed = ht.Lambertian(ht.Bitmap(TEXELS), opacity=ht.Checker(0, 0.7, 0.2))
    return ht.Scene([*row([bumpy, holed]), colored], EYE, ht.Environment(RANDOM.random((4, 8, 3))))


def lights():
    lit_by = [ht.PointLight((0, 3, 0), 5), ht.SpotLight((2, 3, 1), intensity=9), ht.SunLight((1, -2, 0), angle=5)]
    return ht.Scene(row([ht.Lambertian(), ht.Phong(reflectivity=0.5), ht.Dielectric()]), EYE, ht.Sky(), lit_by)


def trees():
    balls = ht.Sphere(RANDOM.uniform(-2, 2, (300, 3)), 0.15, material=ht.Lambertian(RANDOM.random((300, 3))))
    boxes = ht.Box(corners := RANDOM.uniform(-2, 2, (60, 3)), corners + 0.2)
    clump = ht.Group([meshes.ball(3).scaled(0.3), ht.Sphere(RANDOM.uniform(-0.5, 0.5, (50, 3)), 0.1)])
    copies = [clump.rotated((0, 1, 0), 40 * k).translated((k - 2, 0, 3)) for k in range(5)]
    return ht.Scene([balls, boxes, meshes.ball(3), *copies], EYE, 1)


def solids():
    carved = (meshes.cube() - ht.Sphere(radius=1.3)) | (Blob((2, 0, 0)) & ht.Box((1, -1, -1), (3, 0.3, 1)))
    cloud = ht.Sphere(RANDOM.uniform(-1, 1, (100, 3)), 0.3).clipped((0, 0, 0), (0, 0, 1))
    return ht.Scene([carved, cloud.translated((-2.5, 0, 0))], EYE, 1)


def catcher():
    world = [ht.Plane((0, -1, 0), material=ht.ShadowCatcher()), ht.Sphere()]
    return ht.Scene(world, EYE, 0.5, ht.SunLight((1, -1, 0)))


def assert_same_picture(scene, **settings):
    """Rounding sends a rare path another way, which changes its pixel only."""
    settings = {"size": (24, 16), "samples": 4, "bounces": 5} | settings
    ours, expected = (ht.render(scene, device=device, **settings) for device in ("cuda", "cpu"))
    assert expected.rgb.std() > 0.01
    assert np.isclose(ours.rgb, expected.rgb, rtol=2e-3, atol=1e-4).all(axis=-1).mean() > 0.97
    assert np.isclose(ours.alpha, expected.alpha, atol=1e-3).mean() > 0.99
    return ours, expected


SCENES = [shapes, materials, textures, lights, trees, solids, catcher]
CAMERAS = [
    ht.Camera((0, 1, 5), aperture=0.3),
    ht.OrthographicCamera((0, 1, 5), height=4),
    ht.PanoramaCamera((0, 0, 2)),
    ht.CalibratedCamera(
        [[20, 0, 12], [0, 20, 8], [0, 0, 1]], np.eye(4) + 5 * np.eye(4, k=1) * [0, 0, 0, 1], (24, 16), [0.1] * 4
    ),
]


@pytest.mark.parametrize("make", SCENES)
def test_built_in_classes(make):
    assert_same_picture(make())


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: type(camera).__name__)
def test_cameras(camera):
    assert_same_picture(ht.Scene(ht.Sphere(), camera), integrator="normals")


def test_those_scenes_hold_every_built_in_class():
    def classes_in(item):
        parts = item if isinstance(item, list | tuple) else getattr(item, "__dict__", {}).values()
        return {type(item)}.union(*(classes_in(part) for part in parts if not isinstance(part, type)))

    exported = {cls for name in ht.__all__ if isinstance(cls := getattr(ht, name), type) and issubclass(cls, Plugin)}
    bases = {ht.Background, ht.BaseCamera, ht.Implicit, ht.Light, ht.Material, ht.Shape, ht.Texture}
    scenes = [(scene.world, scene.background, scene.lights) for scene in (make() for make in SCENES)]
    assert exported - classes_in([scenes, CAMERAS]) == bases


@pytest.mark.parametrize("path", PICTURES, ids=lambda path: path.name)
def test_examples(path):
    assert_same_picture(ht.load(path) if path.suffix == ".xml" else runpy.run_path(path)["scene"](), samples=2)


@pytest.mark.parametrize("integrator", ["whitted", "ao"])
@pytest.mark.parametrize("make", [lights, catcher])
def test_integrators(make, integrator):
    assert_same_picture(make(), integrator=integrator, transparent=make is catcher)


def test_passes():
    ours, expected = assert_same_picture(textures(), passes=["depth", "normal", "albedo", "object_id"])
    for name in ("depth", "normal", "albedo", "object_id"):
        assert np.isclose(ours[name], expected[name], atol=1e-3).mean() > 0.99


@pytest.mark.parametrize(("size", "samples"), [((70, 67), 1), ((3, 2), 3000)])
def test_many_tiles_and_many_samples(size, samples):
    assert_same_picture(catcher(), size=size, samples=samples)


def test_a_noise_target():
    assert_same_picture(lights(), samples=64, noise=0.05)


def test_a_checkpoint_moves_between_devices(tmp_path):
    settings = {"size": (24, 16), "checkpoint": tmp_path / "job.ckpt"}
    ht.render(catcher(), samples=4, **settings)
    resumed = ht.render(catcher(), samples=8, device="cuda", **settings)
    assert np.isclose(resumed.rgb, ht.render(catcher(), size=(24, 16), samples=8).rgb, atol=1e-3).mean() > 0.99
