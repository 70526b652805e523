"""Caustics, beside geometry and beside Mitsuba's particle tracer."""

import math

import numpy as np
import pytest
from checkpoints import assert_same
from measurements import blocks, measured, probe

import hittable as ht
from hittable.integrators.path import PathIntegrator
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import settings_for

MIRROR = ht.Metal(0.8)
DARK = 1e-3
"""The albedo of a floor that sends next to nothing back."""


def irradiance(parts, lights, spot=(0, 0, 0), samples=256, **settings):
    camera = probe(np.add(spot, (0, 0.25, 0)), spot, 0.1)
    scene = ht.Scene([ht.Plane(spot, color=DARK), *parts], camera, 0, lights)
    return measured(scene, samples, (32, 32), **settings)[0] * math.pi / DARK


def from_point(position, intensity=1.0):
    return intensity * position[1] / np.linalg.norm(position) ** 3


@pytest.mark.parametrize("offset", [(0, 0, 0), (5e5, 100, 4e6)], ids=["at the origin", "on a map"])
@pytest.mark.parametrize("is_unbounded", [False, True])
def test_a_mirror_adds_the_image_of_a_point_light(is_unbounded, offset):
    corner = np.add(offset, (1, 0, -2))
    wall = ht.Plane(corner, (-1, 0, 0)) if is_unbounded else ht.Quad(corner, (0, 0, 4), (0, 4, 0))
    found = irradiance([wall.with_material(MIRROR)], ht.PointLight(np.add(offset, (-1, 2, 0))), offset)
    assert found - from_point((-1, 2, 0)) == pytest.approx(0.8 * from_point((3, 2, 0)), rel=0.03)


def test_a_distant_cloud_tints_the_caustic_of_the_sun():
    density = np.array([0.1, 0.5, 1.0])
    cloud = ht.Box((-60, 50, -10), (-40, 51, 10), material=ht.Volume(density, albedo=0))
    world = [ht.Plane(color=DARK), ht.Quad((1, 0, -2), (0, 0, 4), (0, 4, 0), material=MIRROR), cloud]
    scene = ht.Scene(world, probe((0, 0.25, 0), (0, 0, 0), 0.1), 0, ht.SunLight((1, -1, 0), math.sqrt(2)))
    found = measured(scene, 256, (32, 32))[0] * math.pi / DARK
    assert found == pytest.approx(1.8 * np.exp(-math.sqrt(2) * density), rel=0.03)


def test_a_spot_light_that_shines_only_into_a_mirror():
    wall = ht.Quad((1, 0, -2), (0, 0, 4), (0, 4, 0), material=MIRROR)
    found = irradiance([wall], ht.SpotLight((-1, 2, 0), (3, -2, 0), angle=10))
    assert found == pytest.approx(0.8 * from_point((3, 2, 0)), rel=0.03)


@pytest.mark.parametrize("angle", [0.5, 5])
def test_a_narrow_beam_is_found_on_a_large_mirror(angle):
    """The view is 20 times as wide as the spot, and holds all of its flux."""
    ceiling = ht.Quad((-50, 2, 50), (100, 0, 0), (0, 0, -100), material=MIRROR)
    spot, width = ht.SpotLight((0.01, 1, 0.02), (0, 1, 0), 1, angle, angle), 60 * math.radians(angle)
    camera = ht.OrthographicCamera((0, 0.5, 0), look_at=(0, 0, 0), up=(0, 0, 1), height=width)
    image = ht.render(ht.Scene([ht.Plane(color=DARK), ceiling], camera, 0, spot), size=(64, 64))
    flux = image.rgb.mean() * width**2 * math.pi / DARK
    assert flux == pytest.approx(0.8 * math.pi * math.radians(angle / 2) ** 2, rel=0.05)


@pytest.mark.parametrize("gap", [0.001, 0.05])
def test_a_lamp_close_to_a_large_mirror(gap):
    ceiling = ht.Quad((-5, 2, 5), (10, 0, 0), (0, 0, -10), material=MIRROR)
    found = irradiance([ceiling], ht.PointLight((0, 2 - gap, 0)), samples=64)
    assert found - from_point((0, 2 - gap, 0)) == pytest.approx(0.8 * from_point((0, 2 + gap, 0)), rel=0.05)


def test_a_small_tile_is_found_in_the_light_of_a_large_mirror():
    """Most photons land on nothing, so they do not show the way to the tile."""
    wall = ht.Quad((5, 0, -20), (0, 0, 40), (0, 20, 0), material=MIRROR)
    tile = ht.Quad((-0.4, 0, 0.4), (0.8, 0, 0), (0, 0, -0.8), color=DARK)
    camera = ht.Camera((0, 1, 0), look_at=(0, 0, 0), up=(0, 0, 1), fov=20)
    scene = ht.Scene([tile, wall], camera, 0, ht.SunLight((1, -1, 0), math.sqrt(2)))
    found = [ht.render(scene, size=(24, 24), seed=seed).rgb.mean() * math.pi / DARK for seed in range(5)]
    assert found == pytest.approx([1.8] * 5, rel=0.1)


@pytest.mark.parametrize("height", [0.1, 0.002])
def test_a_close_view_under_deep_water(height):
    world = [ht.Plane(color=DARK), ht.Plane((0, 2, 0), material=ht.Dielectric(1.33))]
    scene = ht.Scene(world, probe((0, 0.1, 0), (0, 0, 0), height), 0, ht.SunLight((1, -1, 0), math.sqrt(2)))
    found = [ht.render(scene, size=(24, 24), seed=seed).rgb.mean() * math.pi / DARK for seed in range(3)]
    assert found == pytest.approx([1 - 0.0275] * 3, rel=0.07)


@pytest.mark.parametrize("radius", [0.02, 0.1, 0.6])
def test_an_area_light_embedded_in_a_slab_of_glass(radius):
    """Radiance is divided by the square of the index on the way out, and the last 0.05 seem 1.5 times shorter."""
    lamp = ht.Disk((0, 1.95, 0), (0, -1, 0), radius, material=ht.Emissive(1))
    tile = ht.Quad((-1, 0, 1), (2, 0, 0), (0, 0, -2), color=DARK)
    slab = ht.Box((-1, 1.9, -1), (1, 2, 1), material=ht.Dielectric(1.5))
    image = ht.render(ht.Scene([tile, slab, lamp], probe((0, 1, 0), (0, 0, 0), 0.3), 0), size=(24, 24), samples=256)
    assert image.rgb.mean() / DARK == pytest.approx(0.96 / 1.5**2 * radius**2 / (radius**2 + 1.933**2), rel=0.05)


def test_a_polished_coat_reflects_the_sun():
    wall = ht.Quad((1, 0, -2), (0, 0, 4), (0, 4, 0), material=ht.Plastic(0.0))
    found = irradiance([wall], ht.SunLight((1, -1, 0), math.sqrt(2)), samples=1024)
    assert found - 1 == pytest.approx(0.0502, rel=0.05)  # Fresnel's reflectance at 45 degrees


@pytest.mark.parametrize("degrees", [0.0, 0.4, 45.0])
@pytest.mark.parametrize("angle", [0.0, 0.53])
def test_the_sun_reaches_the_bottom_of_still_water(degrees, angle):
    """The camera is under water. The surface passes 1 - R of the flux."""
    tilt, water = math.radians(degrees), ht.Plane((0, 1, 0), material=ht.Dielectric(1.33))
    found = irradiance([water], ht.SunLight((math.sin(tilt), -math.cos(tilt), 0), 1.0, angle))
    assert found == pytest.approx(math.cos(tilt) * (1 - (0.0275 if degrees == 45 else 0.0201)), rel=0.02)


@pytest.mark.parametrize("thickness", [0.05, 0.18, 0.3, 1.0])
def test_a_slab_brings_a_light_nearer(thickness):
    """These span the range in which shadow rays hand over to photons."""
    slab = ht.Box((-2, 0.5, -2), (2, 0.5 + thickness, 2), material=ht.Dielectric(1.5))
    found = irradiance([slab], ht.PointLight((0.1, 2, 0)), bounces=3, samples=2048)
    assert found == pytest.approx(0.96**2 * from_point((0.1, 2 - thickness / 3, 0)), rel=0.025)


@pytest.mark.parametrize("radius", [0.05, 0.25, 0.3, 0.6])
def test_a_ball_of_light_of_any_size_is_counted_once(radius):
    """These span the range in which photons hand over to BSDF sampling."""
    wall = ht.Quad((1, 0, -2), (0, 0, 4), (0, 4, 0), material=MIRROR)
    light = ht.Sphere((-1, 2, 0), radius, material=ht.Emissive(1 / (math.pi * radius**2)))
    found = irradiance([wall, light], [], samples=1024)
    assert found - from_point((-1, 2, 0)) == pytest.approx(0.8 * from_point((3, 2, 0)), rel=0.04)


def lens_scene(lights):
    floor = ht.Quad((-3, 0, -3), (0, 0, 6), (6, 0, 0), color=0.5)
    balls = ht.Sphere((0, 1.9, 0), 0.8, material=ht.Dielectric(1.5)), ht.Sphere((1.2, 1.3, 1), 0.4, material=MIRROR)
    return ht.Scene([floor, *balls], ht.Camera((0, 0.8, 0), (0, 0, 0), up=(0, 0, 1), fov=110), 0, lights)


@pytest.mark.parametrize("light", ["point", "sun"])
def test_a_lens_beside_a_particle_tracer(light):
    mi = pytest.importorskip("mitsuba", reason="Mitsuba is not installed")
    mi.set_variant("scalar_rgb")
    transform, size = mi.ScalarTransform4f, 64
    ours, theirs = {
        "point": (ht.PointLight((0.2, 3.6, 0), 9), {"type": "point", "position": [0.2, 3.6, 0], "intensity": 9.0}),
        "sun": (ht.SunLight((0.1, -1, 0), 2), {"type": "directional", "direction": [0.1, -1, 0], "irradiance": 2.0}),
    }[light]
    film = {"type": "hdrfilm", "width": size, "height": size, "rfilter": {"type": "box"}}
    pose = transform().look_at([0, 0.8, 0], [0, 0, 0], [0, 0, 1])
    glass = {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}
    mirror = {"type": "conductor", "specular_reflectance": 0.8}
    scene = {
        "type": "scene",
        "integrator": {"type": "ptracer", "max_depth": 8},
        "sensor": {"type": "perspective", "fov": 110, "to_world": pose, "film": film},
        "floor": {"type": "rectangle", "to_world": transform().rotate([1, 0, 0], -90).scale(3)},
        "lens": {"type": "sphere", "center": [0, 1.9, 0], "radius": 0.8, "bsdf": glass},
        "ball": {"type": "sphere", "center": [1.2, 1.3, 1], "radius": 0.4, "bsdf": mirror},
        "light": theirs,
    }
    expected = blocks(np.array(mi.render(mi.load_dict(scene), spp=1024)))
    found = blocks(ht.render(lens_scene(ours), size=(256, 256), samples=32, bounces=7, filter="box").rgb)
    assert found.mean() == pytest.approx(expected.mean(), rel=0.015)
    np.testing.assert_allclose(found, expected, rtol=0.04, atol=0.005 * expected.mean())  # dim blocks are noisy


def test_an_edge_of_a_caustic_sharpens_as_samples_are_added():
    """A mirror above the view throws the sun on half of it."""
    wall = ht.Quad((1, 1, -2), (0, 0, 4), (0, 3, 0), material=MIRROR)
    scene = ht.Scene(
        [ht.Plane(color=1.0), wall], probe((0, 0.25, 0), (0, 0, 0), 1), 0, ht.SunLight((1, -1, 0), math.pi)
    )

    def error(samples):
        row = np.sort(ht.render(scene, size=(16, 16), samples=samples, bounces=2, filter="box").rgb[..., 1].ravel())
        return np.abs(row * math.sqrt(2) - np.repeat([1.0, 1.8], 128)).mean()

    assert error(8192) < 0.6 * error(128)


SMALL = {"size": (24, 16), "samples": 40}


def test_threads_change_no_bit():
    scene = lens_scene(ht.SunLight((0.1, -1, 0)))
    one, three = (ht.render(scene, threads=threads, **SMALL).rgb for threads in (1, 3))
    assert np.array_equal(one, three)


def test_a_checkpoint_resumes_in_the_middle_of_a_round(tmp_path):
    scene, path = lens_scene(ht.SunLight((0.1, -1, 0))), tmp_path / "lens.ckpt"
    ht.render(scene, checkpoint=path, **SMALL | {"samples": 11})
    assert_same(ht.render(scene, checkpoint=path, **SMALL), ht.render(scene, **SMALL))


def test_adaptive_sampling_finds_the_same_light():
    scene = lens_scene(ht.SunLight((0.1, -1, 0)))
    even, adaptive = (ht.render(scene, size=(32, 32), samples=256, **more).rgb for more in ({}, {"noise": 0.02}))
    assert adaptive.mean() == pytest.approx(even.mean(), rel=0.02)


def test_a_photon_may_light_many_surfaces():
    """In a white sphere that is half mirror, each bounce of a central light brings 0.9 of the last."""
    wall = ht.Sphere(material=ht.Phong(0.05, 0.0, reflectivity=0.85))
    scene = ht.Scene(wall, ht.Camera((0, 0, 0.5), fov=60), 0, ht.PointLight((0, 0, 0), math.pi))
    diffuse, mirror = 0.05, 0.85
    expected = diffuse / (1 - mirror) / (1 - diffuse - mirror)
    assert measured(scene, 256, (32, 32), bounces=100)[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("material", "lighting"),
    [
        (ht.Principled(roughness=0.3), {"lights": ht.SunLight()}),
        (ht.Dielectric(roughness=0.2), {"lights": ht.SunLight()}),
        (ht.Metal(fuzz=0.1), {"lights": ht.SunLight()}),
        (ht.Dielectric(), {"background": 1.0}),
        (MIRROR, {"background": ht.Environment(np.ones((4, 8, 3)))}),
    ],
)
def test_a_scene_that_has_no_sharp_caustics_does_no_work_for_them(material, lighting):
    scene = ht.Scene([ht.Plane(), ht.Sphere((0, 1, 0), material=material)], **lighting)
    rounds = RenderJob().update(scene, settings_for(scene, SMALL)).program(PathIntegrator).rounds
    assert rounds is None or not rounds.prepared(rounds.containing(0), run=None).address


def test_a_catcher_shows_a_coloured_shadow():
    color = np.array([0.2, 0.9, 0.5])
    sheet = ht.Quad((-1, 2, -1), (2, 0, 0), (0, 0, 2), material=ht.Principled(color, 0, 0, transmission=1, thin=True))
    world = [ht.Plane(material=ht.ShadowCatcher()), sheet]
    scene = ht.Scene(world, probe((0, 0.5, 0), (0, 0, 0)), 1e-4, ht.SunLight((0, -1, 0), 10))
    assert measured(scene, 64, bounces=2)[0] == pytest.approx(1e-4 * 0.96 * color, rel=0.01)
