"""Direct light on a white floor, which reads irradiance / pi."""

import math

import numpy as np
import pytest
from measurements import OnlyScatters, assert_reads, measured, probe
from meshes import ball, ball_arrays

import hittable as ht
from hittable.kernel import Vec3

SPOT = probe((2, 0.2, 0), (0, 0, 0))
BOTH_WAYS = pytest.mark.parametrize("floor", [ht.Lambertian, OnlyScatters])


def lit(*lights, floor=ht.Lambertian, **lighting):
    return ht.Scene([ht.Plane(material=floor(1)), *lights], SPOT, **lighting)


def polygon_factor(corners):
    """Lambert's formula for the share of the floor's view that a polygon fills."""
    a = np.array(corners) / np.linalg.norm(corners, axis=-1, keepdims=True)
    b = np.roll(a, -1, axis=-2)
    across = np.cross(a, b)
    sines = np.linalg.norm(across, axis=-1)
    return abs(np.sum(np.arctan2(sines, np.sum(a * b, axis=-1)) * across[..., 1] / sines, axis=-1)) / math.tau


@BOTH_WAYS
def test_a_ball(floor):
    assert_reads(lit(ht.Sphere((0, 2, 1), material=ht.Emissive(5)), floor=floor), 2 / math.sqrt(5), samples=1024)


CORNERS = np.array([(-1, 1, -1), (0.5, 1.5, -1), (1, 1.5, 1), (-0.5, 1, 1)])
FLAT_LIGHTS = {
    "quad": ht.Quad(CORNERS[0], CORNERS[1] - CORNERS[0], CORNERS[3] - CORNERS[0]),
    "triangles": ht.Triangle(CORNERS[0], CORNERS[1:3], CORNERS[2:]),
    "mesh": ht.Mesh(CORNERS, [(0, 1, 2), (0, 2, 3)]),
    "sheared": ht.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0)).transformed(
        np.column_stack([CORNERS[3] - CORNERS[0], CORNERS[1] - CORNERS[0], (0, -3, 0), CORNERS[0]])
    ),
}


@BOTH_WAYS
@pytest.mark.parametrize("name", FLAT_LIGHTS)
def test_a_flat_area_light(name, floor):
    assert_reads(
        lit(FLAT_LIGHTS[name].with_material(ht.Emissive(2)), floor=floor), 2 * polygon_factor(CORNERS), samples=512
    )


@BOTH_WAYS
@pytest.mark.parametrize("factors", [(1.2, 0.3, 0.6), (-0.5, 0.8, 1)])
@pytest.mark.parametrize("light", [ht.Sphere(), ball(4)], ids=["sphere", "mesh"])
def test_a_stretched_or_mirrored_area_light_is_as_bright_as_its_mesh_twin(light, factors, floor):
    placed = light.scaled(factors).rotated((0, 0, 1), 30).translated((0, 1.5, 0.3))
    vertices, faces = ball_arrays(4 if light.__class__ is ht.Mesh else 6)
    triangles = (vertices @ placed.transform[:3, :3].T + placed.transform[:3, 3])[faces]
    expected = polygon_factor(triangles).sum() / 2  # the front and the back fill the same view
    assert_reads(lit(placed.with_material(ht.Emissive(1)), floor=floor), expected, samples=1024)


@pytest.mark.parametrize("light", [ht.Disk((0, 1, 0), (0, -1, 0), 1), ht.Cylinder((0, 1, 0), (0, 2, 0), 1)], ids=repr)
def test_an_area_light_that_is_sampled_by_area(light):
    assert_reads(lit(light.with_material(ht.Emissive(1))), 0.5, samples=1024)


def test_a_textured_area_light():
    halves = ht.Bitmap(np.array([[[4.0] * 3, [0.0] * 3]], np.float32), filter="nearest")
    expected = 4 * polygon_factor([CORNERS[0], CORNERS[:2].mean(axis=0), CORNERS[2:].mean(axis=0), CORNERS[3]])
    assert_reads(lit(FLAT_LIGHTS["quad"].with_material(ht.Emissive(halves))), expected, samples=512)


@pytest.mark.parametrize("two_sided", [False, True])
def test_an_area_light_that_is_half_there(two_sided):
    light = ht.Sphere((0, 2, 0), material=ht.Emissive(4, opacity=0.5, two_sided=two_sided))
    assert_reads(lit(light), 0.75 if two_sided else 0.5, samples=2048)


def test_a_cut_area_light_gives_no_light_from_what_is_gone():
    assert_reads(lit(ht.Sphere((0, 2, 0), material=ht.Emissive(4)).clipped((0, 0, 0), (0, 0, 1))), 0.5, samples=2048)


def test_point_spot_and_sun_add_up():
    lights = [
        ht.PointLight((0, 3, 4), (50, 0, 0)),
        ht.PointLight((0, -1, 0), 100),
        ht.SpotLight((0, 2, 0), (0, -1, 0), (0, 8, 0), 40, 30),
        ht.SpotLight((0, 2, 0), (1, 0, 0), 100, 40, 30),
        ht.SunLight((0, -4, 3), (0, 0, 5)),
    ]
    assert_reads(lit(lights=lights), np.array([50 / 25 * 0.6, 2, 4]) / math.pi, samples=1024)


@BOTH_WAYS
def test_a_wide_sun_gives_its_irradiance_either_way(floor):
    assert_reads(lit(floor=floor, lights=[ht.SunLight((0, -1, 0), 3, 40)]), 3 / math.pi, samples=2048)


def test_a_light_may_lie_in_the_ceiling():
    scene = lit(ht.Plane((0, 2, 0), (0.3, -1, 0.1), color=0), lights=[ht.PointLight((0, 2, 0), 4)])
    assert_reads(scene, 1 / math.pi)


class Bulb(ht.Light):
    """The least that a user writes."""

    height: float

    def illuminate(self, point, u):
        return Vec3(0, 1, 0), self.height - point.y, 2.0, 0.0


def test_a_users_light_casts_shadows():
    roof = ht.Disk((0, 3, 0), (0, 1, 0), 1, color=0)
    assert_reads(lit(roof, lights=[Bulb(2), Bulb(4)]), 2 / math.pi)


def test_a_thousand_area_lights_are_right_and_quiet():
    random = np.random.default_rng(0)
    centers = np.mgrid[-20:20, 1:2, -12:13].reshape(3, -1).T + random.uniform(0.1, 0.4, (1000, 3)) * (1, 0, 1)
    radiance, distances = random.uniform(0, 100, (1000, 3)), np.linalg.norm(centers, axis=1)
    scene = lit(ht.Sphere(centers, 0.02, material=ht.Emissive(radiance)))
    shares = (0.02**2 / distances**3)[:, None] * radiance
    assert_reads(scene, shares.sum(axis=0), samples=1024)
    noise = measured(scene, samples=1, size=(64, 64))[1] * 64
    assert (noise < 0.25 * 1000 * shares.std(axis=0)).all()  # a quarter of what choosing evenly would give


def sky_with_texel(row, column):
    pixels = np.zeros((32, 64, 3), np.float32)
    pixels[row, column] = 1000
    return ht.Environment(pixels)


@pytest.mark.parametrize(("row", "column"), [(8, 20), (8, 0), (0, 5)], ids=["middle", "seam", "pole"])
def test_one_bright_texel_lights_as_quadrature_says(row, column):
    sky, polar = (
        sky_with_texel(row, column),
        (np.arange(120) + 0.5) / 120 * 3 * math.pi / 31 + max(row - 1.5, 0) * math.pi / 31,
    )
    total = 0.0
    for angle in polar:
        ring = [
            (math.sin(angle) * math.cos(k), math.cos(angle), math.sin(angle) * math.sin(k))
            for k in np.arange(128) * math.tau / 128
        ]
        total += (
            np.mean([sky.radiance(Vec3(*toward)).x for toward in ring]) * math.sin(2 * angle) * (polar[1] - polar[0])
        )
    assert_reads(lit(background=sky), total, samples=1024, precision=0.005)


def test_negative_texels_do_no_harm(data):
    scene = ht.Scene(ht.Sphere(color=0.8), ht.Camera((0, 0, 3)), ht.Environment(data / "env/sunrise.exr"))
    rgb = ht.render(scene, size=(32, 32), samples=16).rgb
    assert np.isfinite(rgb).all() and rgb.min() > 0


@pytest.mark.parametrize("material", [ht.Metal(0.9, 0.6), ht.Plastic(0.5, 0.5), ht.Dielectric(1.5, 0.6)], ids=repr)
@pytest.mark.parametrize("light", ["area", "studio"])
def test_scatter_alone_converges_to_the_same_image(material, light):
    twin = type("_Twin", (type(material),), {"evaluate": None})
    twin = twin(*(getattr(material, name) for name in material._positional_names))

    def reading(dressing):
        lights = [ht.Sphere((0, 2, 0), 0.8, material=ht.Emissive(3)), ht.Sphere((-2, -2, 0), material=ht.Emissive(3))]
        world = [ht.Box((-0.5, -0.5, -0.5), (0.5, 0, 0.5), material=dressing), *(lights if light == "area" else [])]
        return measured(ht.Scene(world, probe((1, 1, 0), (0, 0, 0))), samples=1024)

    (a, error_a), (b, error_b) = reading(material), reading(twin)
    assert (abs(a - b) < 4 * np.hypot(error_a, error_b)).all() and (error_b < 0.005 * b).all()


def test_without_any_light_the_studio_lights_the_scene():
    assert measured(ht.Scene(ht.Sphere()), samples=4)[0].min() > 0.1
    assert_reads(ht.Scene(camera=SPOT, lights=[ht.PointLight((0, 9, 0), 1)]), 0.0)
