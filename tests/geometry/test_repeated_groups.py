"""A group that has many instances is measured once."""

import numpy as np
import pytest
from pytest import approx

import hittable as ht

RANDOM = np.random.default_rng(0)
CENTERS, AXES, PLACES = RANDOM.random((60, 3)), RANDOM.normal(size=(60, 3)), RANDOM.uniform(0, 6, (60, 3))
CATCHER = ht.Plane((0, -2, 0), material=ht.ShadowCatcher())


def tree(make=ht.Sphere):
    return ht.Group(make(tuple(center), 0.05) for center in CENTERS)


def forest(make_tree):
    return ht.Group(make_tree().rotated(axis, 70).translated(place) for axis, place in zip(AXES, PLACES, strict=True))


def shared(hittable):
    return forest(lambda: hittable)


def test_bounds_are_exact():
    world = shared(tree())
    centers = np.vstack([CENTERS @ x.transform[:3, :3].T + x.transform[:3, 3] for x in world])
    assert np.array(world.bounds()) == approx(np.array([centers.min(axis=0) - 0.05, centers.max(axis=0) + 0.05]))


@pytest.mark.parametrize(
    "others",
    [[], [CATCHER], [ht.Sphere((1e4 * k, 1e4, 0)) for k in range(5)]],
    ids=["alone", "on a catcher", "with strays"],
)
def test_it_is_framed_as_separate_copies_are(others):
    one, many = (ht.Camera.framing(ht.Scene([world, *others])) for world in (shared(tree()), forest(tree)))
    assert (*one.position, *one.look_at) == approx((*many.position, *many.look_at))


def test_its_unbounded_shapes_are_not_framed():
    with_floor = shared(ht.Group([tree(), ht.Plane()]))
    assert ht.Camera.framing(with_floor).position == approx(ht.Camera.framing(shared(tree())).position)
    assert with_floor.bounds()[1].y == np.inf


@pytest.mark.parametrize(
    "make",
    [
        shared,
        lambda group: shared(group.clipped((0.5, 0.5, 0.5), (1, 1, 0))),
        lambda group: ht.Group(group.clipped(center, (1, 1, 0)) for center in CENTERS),
        lambda group: ht.Scene([CATCHER, *(x.with_material(ht.Lambertian()) for x in shared(group))]),
    ],
    ids=["instances", "instances of a cut", "cuts", "materials on a catcher"],
)
def test_each_shape_is_asked_for_its_bounds_a_few_times(make, monkeypatch):
    world, calls, bounds = make(tree()), [], ht.Sphere.bounds
    monkeypatch.setattr(ht.Sphere, "bounds", lambda self: calls.append(self) or bounds(self))
    ht.Camera.framing(world)
    assert len(CENTERS) <= len(calls) <= 10 * len(CENTERS)


def test_more_shapes_than_the_limit_on_objects_are_bounded():
    row = ht.Group(ht.Sphere((3 * k, 0, 0)) for k in range(5000))
    field = ht.Group()
    for k in range(5000):
        field.add(row.translated((0, 0, 3 * k)))
    assert field.bounds() == ((-1, -1, -1), (14998, 1, 14998))


def test_a_cycle_through_a_group_that_began_with_only_shapes_is_refused():
    inner, outer = tree(), ht.Group()
    inner.add(outer.translated((1, 0, 0)))
    with pytest.raises(ht.HittableError, match="cycle"):
        outer.add(inner)
