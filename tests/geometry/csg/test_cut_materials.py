"""An operand without a material takes that of the solid that it cuts."""

import math

import numpy as np
import pytest
from measurements import assert_reads, probe
from sample_solids import CUBE_FACES, CUBE_VERTICES, all_hits, cube

import hittable as ht

RED, BLUE, GOLD = (ht.Lambertian(color) for color in ((1, 0, 0), (0, 0, 1), (1, 1, 0)))
ALONG_X = (-5, 0.1, 0.2), (1, 0, 0)
CAMERA = probe(ALONG_X[0], (0, 0.1, 0.2))


def ball(material=None, x=0):
    return ht.Sphere((x, 0, 0), 0.9, material=material)


def west(material=None, end=-0.2):
    """Subtracting it from a ball leaves a face that the ray meets first."""
    return ht.Box((-2, -2, -2), (end, 2, 2), material=material)


def east(material=None):
    """So does intersecting a ball with this."""
    return ht.Box((-0.2, -2, -2), (2, 2, 2), material=material)


CUTS = {
    "a difference": (ball(RED) - west(), RED),
    "its own": (ball(RED) - west(BLUE), BLUE),
    "a chain": (ball(RED) - west(BLUE, -0.5) - west(), RED),
    "a named link": ((ball(RED) - west(BLUE, -0.5)).named("x") - west(), RED),
    "a mesh": (cube().with_material(RED) - cube().scaled(2).translated((-2.2, 0, 0)), RED),
    "a group in the operand": (ball(RED) - ht.Group([west()], material=BLUE), BLUE),
    "beside one that has its own": (ball(RED) - ht.Group([west(BLUE, -0.5), west()]), RED),
    "a nested operand": (ball(RED) - (west(end=2) - east()), RED),
    "a nested operand's own cut": (ball(RED) - (west(BLUE, 2) - east()), BLUE),
    "a clipped operand": (ball(RED) - west(end=2).clipped((-0.2, 0, 0), (1, 0, 0)), RED),
    "an instance of the solid": (ht.Instance(ball(RED), material=BLUE, override=True) - west(), BLUE),
    "a group in the solid": (ht.Group([ht.Group(), ball()], material=BLUE) - west(), BLUE),
    "the first of several": ((ball(BLUE, 3) | ball(RED)) - west(), BLUE),
    "not what was subtracted": ((ball() - west(BLUE, -0.5)).named("x") - west(), None),
    "the difference's own": (ht.Difference(ball(RED), west(), material=GOLD), GOLD),
    "a later link": (ht.Difference(ball(), west(end=-0.5), material=GOLD) - west(), GOLD),
    "before an outer group's": (ht.Group([ball(RED) - west()], material=GOLD), RED),
    "an outer group's": (ht.Group([ball() - west()], material=GOLD), GOLD),
    "an override": ((ball(RED) - west()).with_material(GOLD), GOLD),
    "not the other way": (ball() - ball(RED, 1), None),
    "not the solid's own parts": ((ball(RED, 3) | ball()) - west(end=-1), None),
    "not in a union": (ball(RED) | west(), None),
    "an intersection": (ball(RED) & east(), RED),
    "in either order": (east() & ball(RED), RED),
    "an intersection that is cut": ((east() & ball(RED)) - west(end=0), RED),
    "an intersection's cap": ((east() & ball(RED)).clipped((0, 0, 0), (-1, 0, 0)), RED),
}


@pytest.mark.parametrize("name", CUTS)
def test_the_material_of_a_cut(name, tmp_path):
    solid, expected = CUTS[name]
    assert solid.hit(ht.Ray(*ALONG_X)).material is expected
    image = ht.render(ht.Scene(solid, CAMERA, 1), size=(1, 1), samples=1, passes=["material_id"])
    assert image.materials[image["material_id"].item()] is expected
    ht.save(ht.Scene(solid), tmp_path / "saved.xml")
    assert repr(ht.load(tmp_path / "saved.xml").world.hit(ht.Ray(*ALONG_X)).material) == repr(expected)


def albedo_of(solid):
    return ht.render(ht.Scene(solid, CAMERA, 1), size=(1, 1), samples=1, passes=["albedo"])["albedo"][0, 0]


def test_a_material_with_rows_gives_its_first():
    solid = ht.Sphere([(0, 0, 0), (0, 5, 0)], color=[(0, 1, 0), (0, 0, 1)]) - west()
    assert solid.hit(ht.Ray(*ALONG_X)).material.albedo == (0, 1, 0)
    assert albedo_of(solid) == pytest.approx((0, 1, 0))


def test_an_operand_keeps_its_vertex_colours():
    green = ht.Mesh(CUBE_VERTICES, CUBE_FACES, colors=np.tile((0.0, 1, 0), (8, 1)))
    assert albedo_of(ball(RED) - green.translated((-1.2, 0, 0))) == pytest.approx((0, 1, 0))


def test_a_cut_follows_a_group_that_changes():
    group = ht.Group([ball()], material=RED)
    solid = group - west()
    for group.material in (RED, BLUE):
        assert all_hits(solid, *ALONG_X)[0].material is group.material
        assert albedo_of(solid) == pytest.approx(group.material.albedo)


@pytest.mark.parametrize("settings", [{}, {"compiled": False, "samples": 4, "size": (8, 8), "precision": 0.2}])
def test_hollow_glass_and_a_lens_absorb_along_their_thickness(settings):
    glass, camera = ht.Dielectric(1, absorption=2), probe((0, 0, 5), (0, 0, 0))
    shell, lens = ht.Sphere(material=glass) - ball(), ht.Sphere((0, 0, 0.7)) & ht.Sphere((0, 0, -0.7), material=glass)
    for solid, thickness in ((shell, 0.2), (lens, 0.6)):
        assert_reads(ht.Scene(solid, camera, 1), math.exp(-2 * thickness), **settings)


def test_a_hollow_in_a_scattering_solid_is_empty():
    glass = ht.Dielectric(1, inside=ht.Volume(2, albedo=0))
    assert_reads(ht.Scene(ht.Sphere(material=glass) - ball(), probe((0, 0, 5), (0, 0, 0)), 1), math.exp(-0.4), 0.02)


@pytest.mark.parametrize("settings", [{}, {"compiled": False, "samples": 32, "size": (8, 8), "precision": 0.4}])
def test_the_cut_face_of_a_lamp_is_sampled_as_a_light(settings):
    """Half a ball shows the floor a disk, which is too small to be found by chance."""
    lamp = ht.Sphere((0, 1, 0), 0.05, material=ht.Emissive(400)) & ht.Box((-0.05, 1, -0.05), (0.05, 1.05, 0.05))
    scene = ht.Scene([ht.Plane(color=1), lamp], probe((2, 0.2, 0), (0, 0, 0)), background=0)
    assert_reads(scene, 400 * 0.05**2 / (1 + 0.05**2), **{"precision": 0.03} | settings)


def test_a_cut_does_not_take_the_volume_of_a_group_around_it():
    assert albedo_of(ht.Group([ball(RED) - west()], material=ht.Volume(1))) == pytest.approx((1, 0, 0))
    smoke = ht.Group([east() & ball(ht.Volume(1, albedo=0))], material=ht.Volume(9, albedo=0))
    assert_reads(ht.Scene(smoke, CAMERA, 1), math.exp(-0.2 - math.sqrt(0.9**2 - 0.1**2 - 0.2**2)), 0.02)
