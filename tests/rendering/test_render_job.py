"""A job that is given a changed scene renders what a new job does, and builds only what changed."""

import collections
import sys
import weakref

import meshes
import numpy as np
import pytest

import hittable as ht
from hittable.accel.build import bvh
from hittable.compiler.targets import kernels
from hittable.rendering.render import render_image
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings
from hittable.wavefront import compiled_scene

SHOT = {"size": (24, 16), "samples": 4, "passes": ["object_id", "albedo"]}
RADIUS, TINT = 1.0, 0.9


@pytest.fixture
def builds(monkeypatch):
    """Counts the calls that build a BVH, a whole accelerator, and the list of area lights."""
    counts = collections.Counter()

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: (counts.update([name]), function(*args))[1])

    count(bvh, "build")
    count(compiled_scene, "Accelerator")
    count(compiled_scene, "find_area_lights")
    return counts


@pytest.fixture
def scene():
    inner = ht.Group([ht.Sphere((1.5, 0, 0), 0.5), ht.Sphere((1.5, 1, 0), 0.3, color="blue")])
    world = ht.Group([meshes.ball(3).translated((-1, 0, 0)), inner, ht.Sphere((0, 3, 2), material=ht.Emissive(5))])
    return ht.Scene(world, ht.Camera((0, 0, 6)), 0.3)


def inner(scene):
    return list(scene.world)[1]


def assert_follows(scene, change, builds):
    """Returns what was built for the second of two frames."""

    def scenes():
        yield scene
        change(scene)
        builds.clear()
        yield scene

    before, after = ht.render_frames(scenes(), **SHOT)
    built, fresh = dict(builds), ht.render(scene, **SHOT)
    assert np.array_equal(after.rgb, fresh.rgb)
    assert all(np.array_equal(after[name], fresh[name]) for name in SHOT["passes"])
    assert after.objects == fresh.objects
    assert not np.array_equal(after.rgb, before.rgb) or after.objects != before.objects
    return built


@pytest.mark.parametrize(
    ("name", "value"),
    [("camera", ht.OrthographicCamera((1, 2, 6), height=5)), ("background", ht.Sky()), ("lights", ht.SunLight())],
)
def test_the_geometry_is_kept_when_only_the_view_or_the_lights_change(scene, builds, name, value):
    assert assert_follows(scene, lambda _: setattr(scene, name, value), builds) == {}


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: inner(scene).add(ht.Box((0, -2, 0), (1, -1, 1))),
        lambda scene: inner(scene).clear(),
        lambda scene: setattr(inner(scene), "material", ht.Metal()),
        lambda scene: setattr(inner(scene), "name", "pair"),
        lambda scene: setattr(scene, "world", scene.world.rotated((0, 1, 0), 20)),
    ],
)
def test_a_change_to_the_world_shows(scene, builds, change):
    assert assert_follows(scene, change, builds)["Accelerator"] == 1


def test_a_mesh_keeps_its_bvh_when_its_neighbours_change(scene, builds):
    built = assert_follows(scene, lambda _: inner(scene).clear(), builds)
    assert built["build"] == 1  # the one over the mesh's instance


class _Ball(ht.Sphere):
    def intersect(self, ray, t_min, t_max):
        return super().intersect(ray, t_min, t_max) if RADIUS > 0.5 else np.inf


class _Tinted(ht.Lambertian):
    @ht.derived
    def tint(self):
        return TINT

    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, self.albedo * self.tint)

    evaluate = None


@pytest.mark.parametrize("name", ["RADIUS", "TINT"])
def test_a_global_that_a_class_reads_may_change_between_frames(builds, monkeypatch, name):
    centers = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    material = _Tinted(np.full((50, 3), 0.5)) if name == "TINT" else None
    scene = ht.Scene(ht.Group([_Ball(centers, 0.2, material=material).translated((0, 0, 1))]), ht.Camera((0, 0, 6)), 1)
    assert_follows(scene, lambda _: monkeypatch.setattr(sys.modules[__name__], name, 0.2), builds)


class _SameSize(ht.Sphere):
    def __eq__(self, other):
        return isinstance(other, _SameSize) and self.radius == other.radius

    __hash__ = ht.Sphere.__hash__


def test_a_shape_that_claims_to_equal_the_last_one_still_shows(builds):
    scene = ht.Scene(_SameSize((-1, 0, 0)), ht.Camera((0, 0, 6)), 1)
    assert_follows(scene, lambda _: setattr(scene, "world", _SameSize((1, 0, 0))), builds)


def test_the_last_frames_geometry_is_freed_before_the_next_is_built(monkeypatch):
    made, alive, accelerator = [], [], compiled_scene.Accelerator

    def noted(world, *arguments):
        alive.extend(mesh() is not None for mesh in made)
        made.append(weakref.ref(world))
        return accelerator(world, *arguments)

    monkeypatch.setattr(compiled_scene, "Accelerator", noted)
    list(ht.render_frames((meshes.ball(2) for _ in range(2)), size=(4, 4), samples=1, passes=["depth"]))
    assert alive == [False]


def test_a_job_whose_update_failed_renders_the_next_scene(scene):
    class Broken(ht.Sphere):
        def bounds(self):
            return self.center + 1, self.center - 1

    job, settings = RenderJob(), Settings(size=(24, 16), samples=4)
    before = render_image(job, scene, settings, None, None, False)
    scene.world.add(broken := Broken())
    for _ in range(2):
        with pytest.raises(ht.HittableError, match="bounds"):
            job.update(scene, settings)
    scene.world.remove(broken)
    assert np.array_equal(render_image(job, scene, settings, None, None, False).rgb, before.rgb)


@pytest.mark.parametrize(
    "change",
    [{"size": (16, 24)}, {"integrator": "whitted"}, {"transparent": True}, {"seed": 1}, {"bounces": 0}, {"threads": 1}],
)
def test_the_settings_may_change_between_frames(scene, change):
    job, first = RenderJob(), {"size": (24, 16), "samples": 4, "threads": 2}
    render_image(job, scene, Settings(**first), None, None, False)
    reused = render_image(job, scene, Settings(**first | change), None, None, False)
    assert np.array_equal(reused.rgb, ht.render(scene, **first | change).rgb)


def test_a_second_render_translates_no_kernel(monkeypatch):
    """The scene has all that adds to a path's state or to the stages: glass, photons, a catcher and a culled face."""
    world = [
        ht.Sphere(material=ht.Dielectric()),
        ht.Plane((0, -1, 0), material=ht.ShadowCatcher()),
        ht.Quad((2, 0, 0), (1, 0, 0), (0, 1, 0), material=ht.Lambertian(backface="cull")),
    ]
    scene, translated = ht.Scene(world, ht.Camera((0, 1, 6)), lights=ht.PointLight((1, 4, 0))), []
    ht.render(scene, size=(8, 8), samples=2)
    translate = kernels.translate
    monkeypatch.setattr(kernels, "translate", lambda *x, **y: translated.append(x) or translate(*x, **y))
    ht.render(scene, size=(8, 8), samples=2)
    assert not translated
