"""Single-sided faces, which stop the camera's rays and the light that meet their fronts."""

import math

import numpy as np
import pytest
from measurements import OnlyScatters, assert_reads, probe
from meshes import cube

import hittable as ht
from hittable.kernel import Vec3, sample_sphere, unit

UNDER = probe((0.3, 0.5, 0), (0, 0, 0))
SUN = ht.SunLight((0, -1, 0), math.pi)


def sheet(height, faces_up, material, half=1e3):
    u, v = (0, 0, 2 * half), (2 * half, 0, 0)
    return ht.Quad((-half, height, -half), *((u, v) if faces_up else (v, u)), material=material)


def culled(albedo=0.0, **fields):
    return ht.Lambertian(albedo, backface="cull", **fields)


def inside_out(material):
    return ht.Mesh(cube().vertices, cube().faces[:, ::-1], material=material)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(("faces_up", "opacity", "expected"), [(True, 1, 0), (True, 0.25, 0.75), (False, 1, 1)])
def test_a_roof_casts_a_shadow_if_it_faces_the_sun(faces_up, opacity, expected, integrator):
    world = [ht.Plane(color=1), sheet(1, faces_up, culled(opacity=opacity))]
    assert_reads(ht.Scene(world, UNDER, 0, SUN), expected, integrator=integrator, samples=16)


@pytest.mark.parametrize("floor", [ht.Lambertian, OnlyScatters])
@pytest.mark.parametrize(("faces_up", "opacity", "expected"), [(True, 1, 0), (True, 0.25, 0.75), (False, 0.5, 1)])
def test_scattered_paths_agree_with_shadow_rays(faces_up, opacity, expected, floor):
    world = [ht.Plane(material=floor(1)), sheet(1, faces_up, culled(opacity=opacity)), sheet(2, False, ht.Emissive(1))]
    assert_reads(ht.Scene(world, UNDER), expected, precision=0.02)


def test_a_material_that_gives_no_pdf_is_shadowed_too():
    class Textbook(ht.Material):
        def scatter(self, ray, hit, u):
            return ht.Scatter(unit(hit.normal + sample_sphere(u)), Vec3(1.0, 1.0, 1.0))

    for faces_up in (True, False):
        world = [ht.Plane(material=Textbook()), sheet(1, faces_up, culled())]
        assert_reads(ht.Scene(world, UNDER, 1), float(not faces_up), samples=16)


def test_a_ceiling_lets_the_sky_in_and_reflects_the_floor():
    """The floor's radiance is L = a (1 + b L), where a and b are the albedos."""
    world = [ht.Plane(color=0.5), sheet(1, False, culled(0.8))]
    assert_reads(ht.Scene(world, UNDER, 1), 0.5 / (1 - 0.5 * 0.8))


def test_paths_that_split_faster_than_the_wave_has_room_lose_nothing():
    """Each ceiling sends the floor its emission. The lowest also reflects the floor: L = a (6 + b L)."""
    world = [ht.Plane(color=0.9), *(sheet(1 + k, False, culled(0.9, emission=1)) for k in range(6))]
    assert_reads(ht.Scene(world, UNDER), 0.9 * 6 / (1 - 0.81), precision=0.05, bounces=200)


def test_a_sky_box_emits_and_lets_the_sun_in():
    world = [sheet(0, True, ht.Lambertian(0.5), 1), inside_out(ht.Emissive(2, backface="cull")).scaled(5)]
    assert_reads(ht.Scene(world, UNDER, 0, SUN), 0.5 * (2 + 1), samples=1024)


@pytest.mark.parametrize("integrator", ["path", "whitted", "ao"])
def test_an_outline_leaves_its_model_lit(integrator):
    world = [cube(material=culled(1)), inside_out(culled()).scaled(1.05)]
    assert_reads(ht.Scene(world, probe((0, 0, 5), (0, 0, 0)), 1), 1, integrator=integrator, samples=16)
    if integrator != "ao":
        assert_reads(ht.Scene(world, probe((1.02, 0, 5), (1.02, 0, 0)), 1), 0, integrator=integrator, samples=16)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize("faces_camera", [True, False])
def test_mirrors_and_glass_show_what_the_camera_would_see(faces_camera, integrator):
    in_mirror = [ht.Plane(material=ht.Metal(1)), sheet(1, not faces_camera, culled())]
    behind_glass = [ht.Box((-1, -1, -1), (1, 0, 1), material=ht.Dielectric(1)), sheet(-2, faces_camera, culled())]
    for world in (in_mirror, behind_glass):
        assert_reads(ht.Scene(world, UNDER, 1), float(not faces_camera), integrator=integrator, samples=4)


@pytest.mark.parametrize(("faces_up", "expected"), [(True, (1, 0.5, 0.25)), (False, (1, 1, 1))])
def test_a_pane_tints_only_the_light_that_meets_its_front(faces_up, expected):
    pane = ht.Principled((1, 0.5, 0.25), roughness=0, ior=1, transmission=1, thin=True, backface="cull")
    assert_reads(ht.Scene([ht.Plane(color=1), sheet(1, faces_up, pane)], UNDER, 1), np.array(expected), samples=16)
