"""Hittables that are nested deeply, or that multiply out to very many."""

import tracemalloc

import numpy as np
import pytest

import hittable as ht
from hittable.kernel import Ray, Vec3

DOWN = Ray(Vec3(0, 5, 0), Vec3(0, -1, 0))
USES = {
    "render": lambda world: ht.render(world, size=(2, 2), samples=1),
    "render with a camera": lambda world: ht.render(ht.Scene(world, ht.Camera((0, 0, 5))), size=(2, 2), samples=1),
    "render with a catcher": lambda world: ht.Camera.framing(ht.Scene([world, ht.Plane(material=ht.ShadowCatcher())])),
    "cast": ht.RayCaster,
    "bounds": lambda world: world.bounds(),
    "fitted": lambda world: world.fitted(),
    "hit": lambda world: world.hit(DOWN),
}


def nest(levels, wrap):
    world = ht.Sphere()
    for _ in range(levels):
        world = wrap(world)
    return world


def test_an_arm_of_many_joints_is_measured_traced_and_masked():
    arm = nest(600, lambda inner: ht.Group([inner.translated((1, 0, 0)), ht.Sphere(radius=0.4)]))
    assert np.array(arm.bounds()) == pytest.approx(np.array([(-0.4, -1, -1), (601, 1, 1)]))
    scene = ht.Scene(arm, ht.OrthographicCamera((299.5, 0, 5), (299.5, 0, 0), height=1))
    image = ht.render(scene, size=(590, 1), samples=1, passes=["depth", "object_id"])
    assert image["depth"] == pytest.approx(4.6, abs=0.01) and len(np.unique(image["object_id"])) == 590
    assert image.mask(arm).all()


@pytest.mark.parametrize("use", USES)
def test_nesting_past_the_limit(use):
    with pytest.raises(ht.HittableError, match=r"nested 10,00\d deep, and the limit is 10,000"):
        USES[use](nest(10_001, ht.Group))


def test_nesting_at_the_limit():
    world = nest(10_000, ht.Group)
    assert world.bounds() == ((-1, -1, -1), (1, 1, 1)) and ht.RayCaster(world).cast(*DOWN).t == pytest.approx(4)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: ht.Group([inner, inner.translated((3, 0, 0))]),
        lambda inner: ht.Group([inner, inner]),
        lambda inner: ht.Union(inner, inner.translated((3, 0, 0))),
        lambda inner: ht.Group([inner, inner.translated((3, 0, 0))]).clipped((0, 0, 0), (0, 1, 0)),
    ],
)
def test_a_nest_that_multiplies_out_to_billions_is_refused_before_memory_is_spent(use, wrap):
    world = nest(40, wrap)
    USES[use](ht.Sphere())  # for the imports
    tracemalloc.start()
    try:
        with pytest.raises(ht.HittableError, match=r"multiply out to [\d,]+ objects, and the limit is 16,777,216"):
            USES[use](world)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_group_of_shapes_counts_once_for_each_of_its_instances_when_traced():
    row = ht.Group(ht.Sphere((3 * k, 0, 0)) for k in range(5000))
    field = ht.Group(row.translated((0, 0, 3 * k)) for k in range(5000))
    assert ht.RayCaster(field).cast((3000, 5, 3000), (0, -1, 0)).t == pytest.approx(4, abs=0.01)


def clip(inner):
    return inner.clipped((0, 0.5, 0), (0, 1, 0))


def clip_in_a_group(inner):
    return clip(ht.Group([inner, ht.Sphere(radius=0.1)]))


@pytest.mark.parametrize("wrap", [ht.Group, clip, ht.Intersection, lambda inner: ht.Difference(inner)])
def test_what_recurses_takes_150_levels(wrap):
    world, top = nest(150, wrap), 0.5 if wrap is clip else 1
    assert world.hit(DOWN).t == pytest.approx(5 - top)
    assert ht.Camera.framing(world).look_at == pytest.approx((0, (top - 1) / 2, 0))


@pytest.mark.parametrize(
    ("use", "levels", "wrap"),
    [
        ("hit", 2000, ht.Group),
        ("bounds", 600, clip_in_a_group),
        ("render", 260, lambda inner: ht.Intersection(inner).rotated((1, 1, 0), 10)),
        ("render with a camera", 2000, clip_in_a_group),
    ],
)
def test_what_recurses_says_when_it_cannot_go_on(use, levels, wrap):
    with pytest.raises(ht.HittableError, match="nested too deeply"):
        USES[use](nest(levels, wrap))


def test_a_checkpoint_takes_150_levels_and_says_when_it_cannot_go_on(tmp_path):
    def render(levels):
        return ht.render(nest(levels, ht.Group), size=(4, 4), samples=1, checkpoint=tmp_path / f"{levels}.ckpt")

    assert render(150).alpha.any()
    with pytest.raises(ht.HittableError, match="nested too deeply"):
        render(2000)
