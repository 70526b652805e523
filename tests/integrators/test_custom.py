"""Users' integrators, compiled and as plain Python. The manual's path tracer is the one that is tested."""

import math
import random

import numpy as np
import pytest
from manual import manuals_integrators
from measurements import assert_reads, blocks, probe
from textbook_materials import Chalk

import hittable as ht
from hittable.kernel import Vec3, sample_cosine

Simple, PathTracer = manuals_integrators()["Simple"], manuals_integrators()["PathTracer"]
SPOT = probe((1, 1, 0), (0, 0, 0))
FLOOR = ht.Plane(color=0.5)
LAMP = ht.Sphere((0, 2, 0), 0.5, material=ht.Emissive(16))


class Direct(ht.Integrator):
    """Only samples lights, several times, and calls the scene from a helper."""

    count: int = 3

    def radiance(self, ray, scene):
        hit = scene.hit(ray)
        if hit is None:
            return 0
        total = Vec3(0, 0, 0)
        for _ in range(self.count):
            total += self.one_light(ray, hit, scene)
        return total / self.count

    def one_light(self, ray, hit, scene):
        direction, distance, light, _ = scene.sample_light(hit, Vec3(random.random(), random.random(), random.random()))
        return (
            hit.material.evaluate(ray, hit, direction)[0]
            * light
            * scene.transmittance(ht.Ray(hit.point, direction), distance)
        )


PANE = ht.Quad((-0.4, 1.2, -0.4), (0.8, 0, 0), (0, 0, 0.8), material=ht.Lambertian(0, opacity=0.25))
LIT = {
    "sphere": (ht.Scene([FLOOR, LAMP], SPOT), 0.5),
    "instanced": (ht.Scene([FLOOR, LAMP.translated((0, -2, 0)).scaled(2).translated((0, 4, 0))], SPOT), 0.5),
    "through alpha": (ht.Scene([FLOOR, LAMP, PANE], SPOT), 0.375),
    "point": (ht.Scene(FLOOR, SPOT, lights=ht.PointLight((0, 2, 0), 4 * math.pi)), 0.5),
    "sky and sun": (ht.Scene(FLOOR, SPOT, 0.5, ht.SunLight((0, -1, 0), math.pi, angle=10)), 0.75),
    "two and a sky": (ht.Scene([FLOOR, LAMP], SPOT, 1, ht.PointLight((0, 1, 0), math.pi)), 0.5 + 0.5 + 0.5 * 15 / 16),
}


@pytest.mark.parametrize("integrator", [PathTracer(1), Direct()], ids=["mis", "direct"])
@pytest.mark.parametrize("name", LIT)
def test_a_floor_shows_its_irradiance(name, integrator):
    assert_reads(*LIT[name], 0.02, integrator=integrator)


@pytest.mark.parametrize("integrator", ["path", PathTracer(1), Direct(1)], ids=["path", "mis", "direct"])
@pytest.mark.parametrize("name", LIT)
def test_so_it_does_in_plain_python(name, integrator):
    assert_reads(*LIT[name], 0.2, size=(8, 8), samples=12, integrator=integrator, bounces=1, compiled=False)


@pytest.mark.parametrize(("integrator", "compiled"), [(Simple(60), True), (PathTracer(), True), ("path", False)])
def test_an_enclosure_that_emits_1_with_albedo_a_half_shows_2(integrator, compiled):
    room = ht.Box((-1, -1, -1), (1, 1, 1), material=ht.Lambertian(0.5, emission=1, two_sided=True))
    size = {} if compiled else {"samples": 8, "size": (6, 6), "precision": 0.1}
    assert_reads(ht.Scene(room, ht.Camera((0, 0, 0.5))), 2, integrator=integrator, compiled=compiled, **size)


def varied(offset=(0, 0, 0)):
    vertices = np.array([(-1, 2.5, -1), (1, 2.5, -1), (0, 2.5, 1)])
    world = ht.Group(
        [
            ht.Plane(material=ht.Lambertian(ht.Checker(0.7, 0.3), normal_map=(0.55, 0.5, 1))),
            ht.Sphere((-1.5, 0.6, 0), 0.6, material=ht.Conductor("gold", roughness=0.3)),
            ht.Sphere((0, 0.6, 0), 0.6, material=ht.Plastic("red", opacity=0.6)),
            ht.Box((1, 0, -0.5), (2, 1, 0.5), material=Chalk()) - ht.Sphere((1.5, 1, 0.5), 0.4, color="blue"),
            ht.Mesh(vertices, [(0, 1, 2)], material=ht.Emissive(5, two_sided=True)),
            ht.Sphere((2, 2, 1), 0.3, material=ht.Emissive(9)),
        ]
    )
    camera = ht.Camera(np.add((0, 2, 6), offset), np.add((0, 0.5, 0), offset), fov=30)
    return ht.Scene(world.translated(offset), camera, ht.Sky())


@pytest.mark.parametrize("offset", [(0, 0, 0), (4e5, 0, 5e6)], ids=["near", "far off"])
def test_the_manuals_path_tracer_agrees_with_path(offset):
    ours, theirs = (
        ht.render(varied(offset), size=(32, 32), samples=512, integrator=x).rgb for x in (PathTracer(), "path")
    )
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.005)
    np.testing.assert_allclose(blocks(ours), blocks(theirs), rtol=0.03)


def test_plain_python_agrees_with_compiled_code_even_far_off():
    plain = ht.render(varied((1e6, 2e5, -3e6)), size=(16, 12), samples=8, compiled=False).rgb
    assert plain.mean() == pytest.approx(ht.render(varied(), size=(16, 12), samples=256).rgb.mean(), rel=0.05)


class Counting(ht.Integrator):
    """Paths of one vector stop at different calls, in different turns of nested loops."""

    def radiance(self, ray, scene):
        wanted, seen, blocked, wide = int(ray.origin.x * 8 + 8), 0, 0.0, 1 << 40
        for row in range(3):
            k = 0
            while k < (wanted + row) % 4:
                if (k + wanted) % 2:
                    hit = scene.hit(ht.Ray((0, k + 1, 0), (0, -2, 0)), 0.25)
                    seen += -100 if hit is None else round(2 * hit.t) * (row + 1)
                else:
                    blocked += 1 - scene.transmittance(ht.Ray((0, 1.5, 0), (0, -1, 0)), k + row).x
                k, wide = k + 1, wide + seen
        return Vec3(seen, blocked, wide - (1 << 40))


def test_suspended_paths_keep_their_variables():
    scene = ht.Scene(FLOOR, ht.OrthographicCamera((0, 1, 5), (0, 1, 0), height=2 / 16))
    settings = {"size": (16, 1), "samples": 3, "filter": "box", "integrator": Counting()}
    expected = ht.render(scene, compiled=False, **settings).rgb
    assert len(np.unique(expected)) > 5
    np.testing.assert_array_equal(ht.render(scene, **settings).rgb, expected)


def test_threads_change_no_bit_and_a_checkpoint_resumes(tmp_path):
    def rendered(integrator=None, **settings):
        return ht.render(varied(), size=(70, 8), integrator=integrator or PathTracer(), **settings).rgb

    whole = rendered(samples=8, threads=1)
    np.testing.assert_array_equal(rendered(samples=8, threads=2), whole)
    rendered(samples=4, checkpoint=tmp_path / "kept")
    np.testing.assert_allclose(rendered(samples=8, checkpoint=tmp_path / "kept"), whole, rtol=1e-3, atol=1e-5)
    with pytest.raises(ht.HittableError, match="another scene"):
        rendered(PathTracer(3), samples=9, checkpoint=tmp_path / "kept")


@pytest.mark.parametrize("compiled", [True, False])
def test_transparency(compiled):
    scene = ht.Scene(ht.Sphere(color=0.5), ht.OrthographicCamera((0, 0, 5), height=6), background=1)
    image = ht.render(
        scene, size=(9, 9), samples=4, filter="box", integrator=Simple(), transparent=True, compiled=compiled
    )
    assert (image.alpha[4, 4], image.alpha[0, 0], image.rgb[0, 0].max()) == (1, 0, 0)
    np.testing.assert_allclose(image.rgb[4, 4], 0.5, 1e-6)


def test_it_is_saved_in_a_scene_file(tmp_path):
    scene = ht.Scene(FLOOR)
    scene.settings = {"integrator": Direct(5), "samples": 3}
    ht.save(scene, tmp_path / "scene.xml")
    loaded = ht.load(tmp_path / "scene.xml").settings
    assert (type(loaded["integrator"]), loaded["integrator"].count, loaded["samples"]) == (Direct, 5, 3)


def test_print_runs_on_real_paths_and_the_seed_repeats_them(capsys):
    class Talking(ht.Material):
        def scatter(self, ray, hit):
            print(hit.t, random.random())
            return ht.Scatter(sample_cosine(hit.normal, Vec3(0.5, 0.5, 0.5)), 0.5)

    scene, state = ht.Scene(ht.Plane(material=Talking()), probe((0, 2, 1e-3), (0, 0, 0)), 1), random.getstate()
    outputs = []
    for seed in (0, 0, 1):
        assert ht.render(scene, size=(2, 2), samples=1, compiled=False, seed=seed).rgb.mean() == 0.5
        outputs.append(np.array(capsys.readouterr().out.split(), float).reshape(4, 2))
    np.testing.assert_allclose(outputs[0][:, 0], 2, 1e-5)
    assert (outputs[0] == outputs[1]).all() and (outputs[0] != outputs[2]).any() and random.getstate() == state
    with pytest.raises(ht.HittableError, match="compiled=False"):
        ht.render(scene, size=(2, 2), samples=1)


class Calling(ht.Integrator):
    def __init__(self, function):
        self.function = function

    def radiance(self, ray, scene):
        return self.function(ray, scene)


def recursive(ray, scene):
    hit = scene.hit(ray)
    return Vec3(1, 1, 1) if hit is None else recursive(hit.spawn(hit.normal), scene)


def endless(ray, scene):
    while scene.hit(ray) is not None:
        pass
    return 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (recursive, "use a loop"),
        (endless, "loop"),
        (lambda ray, scene: scene.sample_light(scene.hit(ray))[2], "test it with `is None` first"),
        (lambda ray, scene: scene.intersect(ray), "did you mean 'hit'"),
        (lambda ray, scene: scene.background(ray), "background takes a Vec3 for direction, not Ray"),
        (lambda ray, scene: (h := scene.hit(ray)) and isinstance(h.material, ht.Metal), "call its methods instead"),
    ],
)
def test_mistakes_are_explained(function, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.render(ht.Scene(FLOOR, SPOT), size=(2, 2), samples=1, integrator=Calling(function))
