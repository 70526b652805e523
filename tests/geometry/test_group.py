import copy
import itertools
import math

import numpy as np
import pytest

import hittable as ht

RAY = ht.Ray((0, 0, 0), (0, 0, -1))
NEAR, MIDDLE, FAR = (ht.Sphere((0, 0, z)) for z in (-3, -6, -9))


@pytest.mark.parametrize("order", list(itertools.permutations([NEAR, ht.Group([MIDDLE]), FAR])))
def test_the_closest_hit_wins_in_any_order(order):
    group = ht.Group(order)
    assert group.hit(RAY).shape is NEAR
    assert group.hit(RAY, t_min=4).shape is MIDDLE
    assert group.hit(RAY, t_max=2) is None


def test_an_instance_sees_a_group_change():
    group = ht.Group()
    moved = group.named("all").translated((0, 0, -1))
    assert (moved.hit(RAY), moved.bounds()) == (None, ((math.inf,) * 3, (-math.inf,) * 3))
    group.add(FAR, NEAR)
    assert (list(group), moved.hit(RAY).t, moved.bounds()) == ([FAR, NEAR], 3, ((-1, -1, -11), (1, 1, -3)))
    group.remove(NEAR)
    assert (len(group), moved.hit(RAY).t) == (1, 9)
    group.clear()
    assert moved.hit(RAY) is None


def test_members_can_be_removed_in_a_loop_and_a_copy_keeps_its_own():
    group = ht.Group([NEAR, MIDDLE, FAR])
    kept = copy.copy(group)
    for member in group:
        group.remove(member)
    assert (len(group), len(kept)) == (0, 3)


@pytest.mark.parametrize("wrap", [lambda g: g, lambda g: ht.Group([ht.Group(g)]), lambda g: g.scaled(2).named("a")])
def test_a_cycle_is_refused_and_changes_nothing(wrap):
    group = ht.Group()
    with pytest.raises(ht.HittableError, match="cycle"):
        group.add(NEAR, wrap(group))
    assert len(group) == 0


def test_whose_material():
    own, inner, outer = ht.Metal(), ht.Lambertian(), ht.Dielectric()
    dressed = NEAR.with_material(own)
    assert ht.Group([ht.Group([NEAR], material=inner)], material=outer).hit(RAY).material is inner
    assert ht.Group([dressed], material=inner).hit(RAY).material is own
    assert ht.Instance(dressed, material=inner).hit(RAY).material is own
    overriding = ht.Group([dressed], material=inner, override=True)
    assert ht.Group([overriding], material=outer).hit(RAY).material is inner
    assert overriding.with_material(outer).scaled(2).hit(RAY).material is outer
    assert overriding.hit(RAY).material is inner


def test_bad_input_is_refused():
    group = ht.Group([NEAR])
    with pytest.raises(ht.HittableError, match="not a member"):
        group.remove(FAR)
    with pytest.raises(ht.HittableError, match=r"use its \.world"):
        group.add(ht.Scene())
    with pytest.raises(ht.HittableError, match=r"a light goes in Scene\(world, lights="):
        ht.Group([ht.Sphere(), ht.PointLight((0, 3, 0))])
    with pytest.raises(ht.HittableError, match="must be a hittable, not Metal"):
        ht.Group([ht.Metal()])
    with pytest.raises(ht.HittableError, match="takes a single one"):
        group.material = ht.Lambertian(np.eye(3))
    with pytest.raises(AttributeError, match="did you mean 'material'"):
        group.materail = ht.Metal()


def test_repr_is_a_tree():
    spheres = ht.Sphere(np.zeros((1000, 3)), 0.5, material=ht.Metal(1, emission=2), name="beads")
    assert repr(ht.Group([spheres.scaled(2).translated((1, 0, 0))], name="all")).splitlines() == [
        "Group(name='all') of 1",
        "  Instance(scale=(2, 2, 2), translation=(1, 0, 0))",
        "    Sphere(center=<1000 x 3 array>, radius=0.5, "
        "material=Metal(albedo=(1, 1, 1), fuzz=0, emission=(2, 2, 2)), name='beads')",
    ]


def test_repr_cuts_long_groups_and_huge_trees_short():
    assert repr(ht.Group([NEAR] * 5000)).endswith("\n  ... and 4,990 more")
    huge = NEAR
    for _ in range(60):
        huge = ht.Group([huge, huge])
    assert len(repr(huge).splitlines()) < 300
