"""Volumes against Beer's law, the white furnace and single scattering."""

import math
import pickle

import numpy as np
import pytest
from manual import manuals_integrators
from measurements import assert_reads, measured, probe
from scipy import integrate

import hittable as ht
from hittable.kernel import Vec3, length
from hittable.testing import check_material

THROUGH = probe((0.4, 0.45, 3), (0.4, 0.45, 0))
RAMP = ht.Grid(np.linspace(0, 2, 9) * np.ones((3, 4, 1)))
CORNERS = [(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)]
SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
FACES = np.array([face for a, b, c, d in SIDES for face in ((a, b, c), (a, c, d))])


def cube(material=None, low=0, high=1):
    return ht.Box((0, 0, low), (1, 1, high), material=material)


def ink(density):
    return ht.Volume(density, albedo=0)


class Slope(ht.Texture):
    def value_at(self, hit):
        return 2 * hit.local_point.z


class Marble(ht.Shape):
    def bounds(self):
        return Vec3(-0.1, -0.05, 0), Vec3(0.9, 0.95, 1)

    def intersect(self, ray, t_min, t_max):
        return self.ball.intersect(ray, t_min, t_max)

    def normal_at(self, point):
        return self.ball.normal_at(point)

    def contains(self, point):
        return length(point - self.ball.center) <= 0.5

    ball: ht.Shape = ht.Sphere((0.4, 0.45, 0.5), 0.5)


ROW = np.column_stack([np.full(12, 0.4), np.full(12, 0.45), np.linspace(0, 0.1, 12)])
DEPTH_ONE = {
    "a ramp": cube(ink(RAMP)),
    "a function": cube(ink(Slope())),
    "a stretched instance": cube(ink(RAMP._replace(factor=0.5))).scaled((1, 1, -2)),
    "a turned grid": cube(ink(ht.Grid(RAMP.values.array.T, transform=np.identity(4)[[2, 1, 0, 3]]))),
    "part of a ramp": cube(ink(RAMP._replace(factor=4))).clipped((0, 0, 0.5), (0, 0, 1)),
    "a mesh": ht.Mesh(CORNERS, FACES, material=ink(RAMP)),
    "a mesh inside out": ht.Mesh(CORNERS, FACES[:, ::-1], material=ink(1)),
    "a mesh with one part inside out": ht.Mesh(
        np.vstack([CORNERS, 2 * np.array(CORNERS) + 5]), np.vstack([FACES[:, ::-1], FACES + 8]), material=ink(1)
    ),
    "a hollow mesh": ht.Mesh(
        np.vstack([CORNERS, 0.5 * np.array(CORNERS) + 0.25]), np.vstack([FACES, FACES[:, ::-1] + 8]), material=ink(2)
    ),
    "clipped where rows overlap": ht.Sphere(ROW[[0, 0]], 1, material=ink(np.array([[0.25], [0.75]])))
    .clipped((0, 0, 0), (0, 0, 1))
    .translated((0, 0, 1)),
    "a union of clipped solids": cube(SMOKE := ink(1), 0, 2).clipped((0, 0, 1), (0, 0, 1)) | cube(SMOKE, 0.2, 0.4),
    "a difference": cube(ink(2)) - ht.Sphere(radius=0.25).translated((0.4, 0.45, 0.5)),
    "an intersection": cube(None, 0.5, 2) & cube(ink(2)),
    "a union": ht.Union(cube(None, 0, 0.7), cube(None, 0.3, 1), material=ink(1)),
    "a group's material": ht.Group([cube(None, 0, 0.5), cube(None, 0.5, 1)], material=ink(1)),
    "overlapping": ht.Group([cube(ink(RAMP._replace(factor=0.5))), cube(ink(0.25), -0.5, 1.5)]),
    "coinciding": ht.Group([cube(), cube()], material=ink(0.5)),
    "around the camera": cube(ink(0.25), -1, 9),
    "many in one array": ht.Sphere(ROW, 0.5, material=ink(1 / 12)),
    "a volume for each row": ht.Sphere(ROW[:4], 0.5, material=ink(np.array([[0.1], [0.2], [0.3], [0.4]]))),
    "a shape of one's own": Marble(material=ink(1)),
    "a curve": ht.Curve([(0, 0.45, 0), (0.4, 0.45, 0), (1, 0.46, 0)], 0.25, material=ink(2)),
    "inside glass": cube(ht.Dielectric(1, absorption=0.25, inside=ink(0.75))),
    "a ramp inside glass": cube(ht.Dielectric(1, inside=ink(RAMP))).translated((0, 0, -3)),
    "displaced by a smaller solid": ht.Group(
        [cube(ht.Dielectric(1, inside=ink(1)), -1, 1), ht.Sphere((0.4, 0.45, 0), 0.5, material=ht.Dielectric(1))]
    ),
    "with clear faces in it": ht.Group([cube(ink(1)), cube(ht.Lambertian(opacity=0), 0.3, 0.6)]),
}


@pytest.mark.parametrize("name", DEPTH_ONE)
def test_beers_law(name):
    assert_reads(ht.Scene(DEPTH_ONE[name], THROUGH, 1), math.exp(-1), 0.005, samples=4096)


def test_beers_law_in_colour_through_volumes_that_overlap():
    world = [cube(ink(RAMP._replace(factor=(0.2, 1, 0.5)))), cube(ink((1, 0, 0.25)), -0.5, 0.5)]
    scene = ht.Scene(world, probe((0.4, 0.45, 1.5), (0.4, 0.45, 0)), 1, fog=ink((0, 0.1, 0.2)))
    assert_reads(scene, np.exp(-np.array([1.2, 1.2, 1.15])), 0.01, samples=8192)


def test_at_map_coordinates():
    far = np.array((4e5, 5e6, 0))
    camera = probe(far + np.array((0.4, 0.45, 3)), far + np.array((0.4, 0.45, 0)))
    assert_reads(ht.Scene(cube(ink(RAMP)).translated(far), camera, 1), math.exp(-1), 0.005, samples=4096)


def test_a_half_space_is_filled():
    world = [
        ht.Plane((0, 0, 1), (0, 0, 1), material=ink(1)),
        ht.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0), material=ht.Emissive(1)),
    ]
    assert_reads(ht.Scene(world, THROUGH), math.exp(-1), 0.005)


class Thread(ht.Texture):
    """A thread that only the probe's rays meet, and so no sample of the majorant does."""

    def value_at(self, hit):
        x, y, z = hit.local_point
        return 5.0 if abs(x - 0.4) < 6e-4 and abs(y - 0.45) < 6e-4 and 0.5 < z < 0.7 else 0.0


@pytest.mark.parametrize("is_shadow", [False, True])
def test_a_density_above_its_estimate_gives_no_bias(is_shadow):
    scene = ht.Scene(cube(ink(Thread())), THROUGH, 1)
    if is_shadow:
        floor, sun = ht.Plane((0, 0, -1), (0, 0, 1), color=1), ht.SunLight((0, 0, -1), math.pi, angle=0)
        scene = ht.Scene([scene.world, floor], probe((0.4, 0.45, -0.5), (0.4, 0.45, -1)), 0, sun)
    mean, error = measured(scene, samples=4096)
    assert abs(mean[0] - math.exp(-1)) < 4 * error[0] < 0.03


@pytest.mark.parametrize(
    "world",
    [
        ht.Sphere(material=ht.Volume(20, anisotropy=0.7)),
        ht.Sphere(material=ht.Volume(ht.Noise((0, 1, 2), (4, 9, 6), scale=3), anisotropy=-0.3)),
        ht.Sphere(material=ht.Dielectric(1.4, inside=ht.Volume((3, 6, 10)))),
        ht.Group([ht.Sphere(material=ht.Dielectric(1.5)), ht.Sphere(radius=0.7, material=ht.Volume(5))]),
    ],
)
def test_the_white_furnace(world):
    assert_reads(ht.Scene(world, probe((0.3, 0, 3), (0.3, 0, 0)), 1), 1, 0.01, samples=4096)


def test_the_white_furnace_under_a_sampled_sky_in_fog():
    sky, world = ht.Environment(np.ones((4, 8, 3))), [ht.Sphere(color=1), ht.Sphere((2, 0, 0), material=ht.Volume(3))]
    assert_reads(
        ht.Scene(world, probe((0.3, 0, 3), (0.3, 0, 0)), sky, fog=ht.Volume(0.5, anisotropy=0.5)), 1, samples=1024
    )


@pytest.mark.parametrize(("density", "expected"), [(50, 1), (1, 1 - math.exp(-1))])
def test_emission(density, expected):
    assert_reads(ht.Scene(cube(ht.Volume(density, 0, emission=(3, 2, 1))), THROUGH), expected * np.array([3, 2, 1]))


def phase(g, cosine):
    return (1 - g * g) / (4 * math.pi * (1 + g * g - 2 * g * cosine) ** 1.5)


@pytest.mark.parametrize("g", [-0.6, 0, 1e-6, 0.9])
def test_the_phase_function_by_chi_square(g):
    volume, ray = ht.Volume(anisotropy=g), ht.Ray((0, 0, 0), (0, 0, 1))
    for cosine in (-1, -0.2, 0.7, 1):
        assert volume.evaluate(ray, None, Vec3(math.sqrt(1 - cosine**2), 0, cosine))[1] == pytest.approx(
            phase(g, cosine)
        )
    check_material(volume)


@pytest.mark.parametrize("light", ["point", "area"])
@pytest.mark.parametrize("kind", ["solid", "fog", "inside"])
def test_single_scattering_of_a_lamp(kind, light):
    volume, lamp = ht.Volume(0.8, 0.9, 0.4), np.array((0.7, 0.45, 0.3))

    def scattered(z):
        distance = math.hypot(0.3, z - 0.3)
        return 0.8 * 0.9 * math.exp(-0.8 * (1 - z + distance)) * phase(0.4, (z - 0.3) / distance) / distance**2

    holders = {"solid": volume, "fog": ht.Lambertian(opacity=0), "inside": ht.Dielectric(1, inside=volume)}
    world, lights = [cube(holders[kind])], ht.PointLight(lamp, 1)
    if light == "area":
        world, lights = [*world, ht.Sphere(lamp, 0.002, material=ht.Emissive(1 / (math.pi * 0.002**2)))], ()
    scene = ht.Scene(
        world, probe((0.4, 0.45, 1 - 1e-5), (0.4, 0.45, 0)), 0, lights, fog=volume if kind == "fog" else None
    )
    assert_reads(
        scene, integrate.quad(scattered, 0, 1)[0] * (1 + 1e-3 * (light == "area")), 0.01, bounces=1, samples=128
    )


def test_a_sun_lights_the_inside_of_polished_glass():
    """Single scattering in a thick slab, lit and seen head-on, which only photons can bring through the surface."""
    slab = ht.Box((-4, -4, -8), (4, 4, 0), material=ht.Dielectric(1.3, inside=ht.Volume(2, 0.5)))
    sun = ht.SunLight((0.05, 0, -1), 1, angle=0)
    scene = ht.Scene(slab, probe((0, 0, 1), (0, 0, 0), height=1), 0, sun)
    through = 1 - (0.3 / 2.3) ** 2
    expected = through**2 / 1.3**2 * 0.5 / (4 * math.pi) / 2
    assert measured(scene, bounces=3, size=(32, 32), samples=512)[0] == pytest.approx(expected, rel=0.05)


HALF = ht.Volume(0.5, 0.5)
LOWS, HIGHS = np.array([(0, 0, 0), (-1e-3,) * 3]), np.array([(1, 1, 1), (1.001,) * 3])
OVERLAPPING = {
    "one solid": lambda: [ht.Box(LOWS[0], HIGHS[0], material=ht.Volume(1, 0.5))],
    "two solids": lambda: [ht.Box(low, high, material=HALF) for low, high in zip(LOWS, HIGHS, strict=True)],
    "two rows": lambda: [ht.Box(LOWS, HIGHS, material=HALF)],
}


@pytest.mark.parametrize("name", OVERLAPPING)
def test_a_mirror_lights_solids_that_share_a_volume(name):
    """Single scattering of a sun that comes by a mirror alone, half way through a density of 1."""
    mirror = ht.Quad((-3, -0.5, 1.5), (2, 0, -2), (0, 2, 0), material=ht.Metal(1))
    roof = ht.Quad((-0.5, -0.5, 2), (2, 0, 0), (0, 2, 0), color=0)
    camera = probe((0.5, -3, 0.5), (0.5, 0, 0.5), height=0.3)
    scene = ht.Scene([mirror, roof, *OVERLAPPING[name]()], camera, 0, ht.SunLight((0, 0, -1), 1, angle=0))
    expected = 0.5 / (4 * math.pi) * math.exp(-0.5) * (1 - math.exp(-1))
    assert measured(scene, bounces=2, size=(32, 32), samples=4096)[0] == pytest.approx(expected, rel=0.02)


def test_fog_is_not_inside_glass():
    world = [cube(ht.Dielectric(1), 1, 2), cube(ht.Emissive(1), -1, 0)]
    assert_reads(ht.Scene(world, THROUGH, fog=ink(0.5)), math.exp(-1), 0.005, samples=4096)


def test_fog_follows_the_camera_from_frame_to_frame():
    scene = ht.Scene(cube(ht.Emissive(1)), fog=ink(0.25))

    def frames():
        for z in (3, 5):
            scene.camera = probe((0.4, 0.45, z), (0.4, 0.45, 0))
            yield scene

    means = [image.rgb.mean() for image in ht.render_frames(frames(), size=(8, 8), samples=256)]
    np.testing.assert_allclose(means, np.exp([-0.5, -1]), rtol=0.005)


def test_a_volume_casts_a_shadow_on_a_catcher():
    floor, sun = ht.Plane((0, 0, -1), (0, 0, 1), material=ht.ShadowCatcher()), ht.SunLight((0, 0, -1), 1, angle=0)
    scene = ht.Scene([cube(ink(RAMP)), floor], probe((0.4, 0.45, -0.5), (0.4, 0.45, -1)), 0, sun)
    assert ht.render(scene, size=(8, 8), samples=1024, transparent=True).alpha.mean() == pytest.approx(
        1 - math.exp(-1), 0.01
    )


def test_alpha_is_coverage_and_passes_show_what_is_behind():
    behind = ht.Group([cube(ink(RAMP)), ht.Sphere((0.4, 0.45, -2), color=0.25)], name="both")
    image = ht.render(ht.Scene(behind, THROUGH, 1), size=(4, 4), passes=["distance", "albedo", "object_id"])
    np.testing.assert_allclose(image["distance"], 4, 1e-5)
    np.testing.assert_allclose(image["albedo"], 0.25, 1e-5)
    assert image.mask(behind).all()
    clear = ht.render(
        ht.Scene(cube(ink(RAMP)), THROUGH, 1), size=(8, 8), samples=1024, transparent=True, passes=["depth"]
    )
    assert clear.alpha.mean() == pytest.approx(1 - math.exp(-1), 0.005) and not clear.rgb.any()


def test_alpha_is_the_mean_coverage_of_a_coloured_volume():
    image = ht.render(ht.Scene(cube(ink((0.5, 0, 2))), THROUGH, 1), size=(16, 16), samples=1024, transparent=True)
    assert image.alpha.mean() == pytest.approx(1 - np.exp([-0.5, 0, -2]).mean(), rel=0.01)


@pytest.mark.parametrize("how", ["own integrator", "plain Python", "whitted"])
def test_other_ways_to_render(how):
    scene = ht.Scene(cube(ink(RAMP._replace(factor=(0.5, 1, 1.5)))), THROUGH, 1)
    settings = {
        "own integrator": {"integrator": manuals_integrators()["PathTracer"](), "samples": 1024},
        "plain Python": {"compiled": False, "samples": 8},
        "whitted": {"integrator": "whitted", "samples": 1024},
    }[how]
    assert_reads(scene, np.exp([-0.5, -1, -1.5]), 0.15 if how == "plain Python" else 0.015, **settings)


def varied():
    wax = ht.Principled("white", inside=ht.Volume((2, 4, 8), ht.Noise(0.8, 1)))
    smoke = cube(ht.Volume(RAMP, ht.ColorMap(RAMP, "magma_r", high=2), 0.3, emission=0.1))
    tube = ht.Curve([[(0, 0, 1), (1, 1, 1), (0, 2, 1)], [(2, 0, 1), (2, 1, 1)]], [0.1, 0.2], color=["red", "blue"])
    ridge = ht.Isosurface(RAMP.values, 1, material=ht.Lambertian(bump_map=ht.Noise(scale=5))).translated((0, 1.5, 0))
    world = [smoke - ht.Sphere(radius=0.5), ht.Sphere((2, 0, 0), 0.7, material=wax), tube, ridge]
    return ht.Scene(world, ht.Camera((1, 1, 7), (1, 1, 0)), ht.Sky(), fog=ht.Volume(0.05))


def test_threads_files_and_checkpoints_change_nothing(tmp_path):
    def rendered(scene=None, **settings):
        return ht.render(scene or varied(), size=(70, 8), **{"samples": 8} | settings).rgb

    whole = rendered(threads=1)
    np.testing.assert_array_equal(rendered(threads=2), whole)
    np.testing.assert_array_equal(rendered(pickle.loads(pickle.dumps(varied()))), whole)
    ht.save(varied(), tmp_path / "scene.xml")
    np.testing.assert_array_equal(rendered(ht.load(tmp_path / "scene.xml")), whole)
    rendered(samples=4, checkpoint=tmp_path / "kept")
    np.testing.assert_allclose(rendered(checkpoint=tmp_path / "kept"), whole, rtol=1e-3, atol=1e-5)
    (other := varied()).fog = ht.Volume(0.06)
    with pytest.raises(ht.HittableError, match="another scene"):
        rendered(other, samples=9, checkpoint=tmp_path / "kept")


def test_the_denoiser_keeps_a_volumes_colour():
    pytest.importorskip("mitsuba_oidn")
    scene = ht.Scene(cube(ink(1)), probe((0.5, 0.5, 3), (0.5, 0.5, 0), 0.5), 1)
    noisy, clean = (ht.render(scene, size=(32, 32), samples=4, denoise=denoise).rgb for denoise in (False, True))
    assert clean.std() < noisy.std() / 3 and clean.mean() == pytest.approx(math.exp(-1), rel=0.05)


class Hollow(ht.Texture):
    level: float

    def value_at(self, hit):
        return self.level - length(hit.local_point)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.Volume(-1), "Volume: density must be finite and at least 0"),
        (lambda: ht.Volume(math.nan), "Volume: density must be finite"),
        (lambda: ht.Volume(ht.Grid(-np.ones((2, 2, 2)))), "density must be at least 0, but its Grid goes down to -1"),
        (
            lambda: ht.Sphere(material=ht.Volume(Hollow(0.5))),
            "density must be finite and at least 0, but Hollow gives -",
        ),
        (lambda: ht.Volume(anisotropy=1), "anisotropy must be strictly between -1 and 1"),
        (lambda: ht.Volume(opacity=0.5), "no surface, so it takes no opacity"),
        (lambda: ht.Disk((0, 0, 0), (0, 0, 1), material=ht.Volume()), r"fills a solid, but Disk\(.* has no inside"),
        (lambda: ht.Mesh(CORNERS, FACES[1:], material=ht.Volume()), r"fills a solid, but Mesh\(.* has holes"),
        (
            lambda: ht.Disk((0, 0, 0), (0, 0, 1), material=ht.Dielectric(inside=ht.Volume())),
            r"but Disk\(.* has no inside",
        ),
        (lambda: ht.Volume(np.ones((3, 3, 3))), "ht.Grid makes a texture of a 3D array"),
        (lambda: cube() - ht.Sphere(material=ht.Volume()), "Difference: a Volume cannot cut a surface"),
        (lambda: ht.Mix(ht.Volume(), ht.Lambertian()), "a part cannot be a Volume"),
        (lambda: ht.Dielectric(inside=ht.Lambertian()), "Dielectric: inside must be a Volume"),
        (lambda: ht.Principled(thin=True, inside=ht.Volume()), "a thin sheet has no inside"),
        (lambda: ht.Scene(fog=0.1), "Scene: fog must be a Volume"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.render(make(), size=(2, 2), samples=1)


def test_a_density_may_be_negative_outside_its_solid():
    scene = ht.Scene(ht.Sphere(material=ink(Hollow(1.0))), probe((0, 0, 3), (0, 0, 0)), 1)
    assert_reads(scene, math.exp(-1), 0.01, samples=1024)


def test_russian_roulette_ends_dim_walks():
    """The albedo is a half, and roulette keeps a quarter of the throughput that is left after the first scattering."""
    scene = ht.Scene(cube(ht.Volume(1000, 0.5)), THROUGH, 1)
    throughputs = ht.render(scene, size=(32, 32), samples=1).rgb
    assert throughputs[throughputs > 0].min() == pytest.approx(0.125, rel=0.01)
