"""What the renderer applies to any material: media, opacity, back faces and shading normals."""

import math

import numpy as np
import pytest
from measurements import OnlyScatters, assert_reads, probe
from meshes import ball

import hittable as ht
from hittable.kernel import Vec3

THROUGH = probe((0, 0, 9), (0, 0, 0))
WALL = ht.Quad((-9, -9, -5), (18, 0, 0), (0, 18, 0), material=ht.Emissive(1))


def slab(half, material):
    return ht.Box((-3 - half, -3 - half, -half), (3 + half, 3 + half, half), material=material)


def test_beers_law():
    tea = ht.Dielectric(1, absorption=(0, 0.5, 2))
    assert_reads(ht.Scene([slab(1, tea), WALL], THROUGH), np.exp([0, -1, -4]))
    assert_reads(ht.Scene([slab(1, tea), WALL], probe((0, 0, 0.5), (0, 0, -1))), np.exp([0, -0.75, -3]))


def test_an_inner_solid_takes_the_place_of_the_outer():
    world = [slab(2, ht.Dielectric(1, absorption=(1, 0, 0))), slab(0.5, ht.Dielectric(1, absorption=(0, 1, 0))), WALL]
    assert_reads(ht.Scene(world, THROUGH), np.exp([-3, -1, 0]))


def test_overlapping_solids_are_both_left_behind():
    first = slab(1, ht.Dielectric(1, absorption=(1, 0, 0)))
    second = slab(1, ht.Dielectric(1, absorption=(0, 1, 0))).scaled((2, 2, 1)).translated((0, 0, -1.5))
    assert_reads(ht.Scene([first, second, WALL], THROUGH), np.exp([-2, -1.5, 0]))


def test_a_pile_of_plates():
    """Stokes: boundaries of reflectance R pass 1 / (1 + the sum of R / (1 - R))."""
    world = [slab(2, ht.Dielectric(1.33)), slab(1, ht.Dielectric(2.4)), WALL]
    reflectances = np.square([0.33 / 2.33, 1.07 / 3.73] * 2)
    assert_reads(ht.Scene(world, THROUGH), 1 / (1 + np.sum(reflectances / (1 - reflectances))), samples=1024)


@pytest.mark.parametrize("roughness", [0, 0.5])
def test_a_ball_inside_another_of_equal_index_is_invisible(roughness):
    class Stripes(ht.Background):
        def radiance(self, direction):
            return 1 + math.sin(9 * direction.x)

    def image(*inside):
        world = [ht.Sphere(material=ht.Dielectric(1.5)), *inside]
        return ht.render(ht.Scene(world, ht.Camera((0, 0, 3)), Stripes()), size=(12, 12), samples=4096, bounces=99).rgb

    assert image(ht.Sphere((0.2, 0, 0), 0.6, material=ht.Dielectric(1.5, roughness))) == pytest.approx(
        image(), abs=0.04
    )


def test_a_csg_lens_focuses_by_snells_law():
    """Through the flat side of half a ball, a ray at height h meets the curve at asin(h) and leaves at asin(1.5 h)."""
    inside, outside = math.asin(0.4), math.asin(0.6)
    light = np.array([0.4, 0, -math.cos(inside)]) + 4 * np.array(
        [-math.sin(outside - inside), 0, -math.cos(outside - inside)]
    )
    passed = 0.96 * (1 - ht.kernel.fresnel(math.cos(inside), 1 / 1.5))
    glass = ht.Sphere(material=ht.Dielectric(1.5))
    for lens in (glass - ht.Plane(normal=(0, 0, -1), material=ht.Dielectric(1.5)), glass.clipped((0, 0, 0), (0, 0, 1))):
        world = [lens, ht.Sphere(light, 0.02, material=ht.Emissive(1))]
        assert_reads(ht.Scene(world, probe((0.4, 0, 9), (0.4, 0, 0))), passed, bounces=2)


def test_light_is_absorbed_on_its_way_to_a_surface():
    world = [ht.Plane(color=1), ht.Sphere(radius=4, material=ht.Dielectric(1, absorption=0.25))]
    scene = ht.Scene(world, probe((0, 9, 0), (0, 0, 0)), lights=[ht.PointLight((0, 2, 0), 4)])
    assert_reads(scene, math.exp(-0.25 * 6) / math.pi, bounces=2)


def veil(height, **fields):
    return ht.Quad((-1e3, height, -1e3), (0, 0, 2e3), (2e3, 0, 0), material=ht.Lambertian(0, **fields))


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_opacity_cuts_shadows_and_sight_alike(integrator):
    world = [ht.Plane(color=1), veil(1, opacity=0.25), veil(2, opacity=0.5), veil(2, opacity=0.5)]
    scene = ht.Scene(world, probe((1, 5, 0), (0, 0, 0)), lights=[ht.SunLight((0, -1, 0), math.pi)])
    assert_reads(scene, (0.75 * 0.5 * 0.5) ** 2, bounces=1, integrator=integrator, samples=4096, precision=0.02)


@pytest.mark.parametrize("floor", [ht.Lambertian, OnlyScatters])
@pytest.mark.parametrize(("x", "expected"), [(0.5, 0.01), (-0.5, 0)])
def test_an_alpha_tested_texture_lets_light_through_its_holes(x, expected, floor):
    mask = ht.Bitmap(np.array([[1.0], [0.0]], np.float32)[::-1], filter="nearest")
    screen = ht.Quad((-2, 0.5, -2), (0, 0, 4), (4, 0, 0), material=ht.Lambertian(0, opacity=mask))
    world = [ht.Plane(material=floor(1)), screen, ht.Sphere((x, 2, 0), 0.2, material=ht.Emissive(1))]
    assert_reads(ht.Scene(world, probe((x + 1, 0.2, 0), (x, 0, 0))), expected, samples=4096, precision=0.05)


@pytest.mark.parametrize(("backface", "behind"), [("same", 0.5), ("black", 0), ("cull", 1)])
def test_back_faces(backface, behind):
    sheet = ht.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), material=ht.Lambertian(0.5, backface=backface))
    assert_reads(ht.Scene(sheet, THROUGH, background=1), 0.5)
    assert_reads(ht.Scene(sheet, probe((0, 0, -9), (0, 0, 0)), background=1), behind)


def test_a_coarse_smooth_sphere_has_a_smooth_terminator():
    """Every pixel is lit as its shading normal says: no face shadows another."""
    vertices = ball(1).vertices
    sphere, camera = ht.Mesh(vertices, ball(1).faces, normals=vertices, color=1), probe((0, 0, 5), (0, 0, 0), 1.2)
    toward = np.array([1, 0.3, 0.1]) / np.linalg.norm([1, 0.3, 0.1])
    scene = ht.Scene(sphere, camera, lights=[ht.SunLight(-toward, math.pi)])
    lit, normals = (
        ht.render(scene, size=(64, 64), samples=1, bounces=1, integrator=name).rgb for name in ("path", "normals")
    )
    assert len(sphere.faces) == 80
    assert lit[..., 0] == pytest.approx(np.maximum((2 * normals - 1) @ toward, 0), abs=0.01)


class Bumps(ht.Texture):
    def value_at(self, hit):
        return 0.5 + 0.5 * ht.kernel.unit(Vec3(0.6 * math.sin(9 * hit.point.x), 0.6 * math.sin(7 * hit.point.z), 1))


def test_a_normal_mapped_mirror_at_85_degrees_has_no_black_patches():
    camera = probe((20 * math.sin(math.radians(85)), 20 * math.cos(math.radians(85)), 0), (0, 0, 0), 1)
    scene = ht.Scene(ht.Plane(material=ht.Metal(1, normal_map=Bumps())), camera, background=1)
    assert ht.render(scene, size=(64, 64), samples=1, bounces=1).rgb == pytest.approx(1)


@pytest.mark.parametrize("side", [1, -1])
def test_a_normal_map_leans_toward_growing_u_and_v(side):
    leaning = np.array([0.36, 0.48, 0.8])
    sheet = ht.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), material=ht.Lambertian(normal_map=0.5 + 0.5 * leaning))
    assert_reads(ht.Scene(sheet, probe((0, 0, side), (0, 0, 0))), 0.5 + 0.5 * side * leaning, integrator="normals")


def test_without_a_material_a_mesh_shows_its_vertex_colours():
    painted = ht.Mesh(ball(1).vertices, ball(1).faces, colors=np.tile((0.9, 0.4, 0.1), (42, 1)))
    assert_reads(ht.Scene(painted, THROUGH, background=1), np.array([0.9, 0.4, 0.1]))


def test_any_number_of_solids_of_one_glass_may_overlap():
    nested = ht.Sphere((0, 0, 0), np.linspace(1, 2, 9), material=ht.Dielectric(1.5))
    assert_reads(ht.Scene([nested, WALL], THROUGH), 0.96 / 1.04, samples=1024)
