"""Faces that coincide: which of them shows, and the boundary between solids that touch."""

import math

import numpy as np
import pytest
from feature_scenes import faces as faces_scene
from measurements import OnlyScatters, assert_reads, probe
from meshes import ball, cube, directions

import hittable as ht
from hittable.geometry.transform import rotation, translation

TILT = translation((0.3, -0.7, 0.2)) @ rotation((1, 2, 3), 37)
"""It leaves no face along an axis, so that rounding differs from ray to ray."""

RED, GREEN = ht.Lambertian((1, 0, 0)), ht.Lambertian((0, 1, 0))
ABOVE, BELOW = probe((0.5, 5, 1), (0, 0, 0), 0.5), probe((0.5, -5, 1), (0, 0, 0), 0.5)


def tilted(world, camera, *lighting):
    return ht.Scene([item.transformed(TILT) for item in world], camera.rigidly_moved(TILT), *lighting)


def sheet(kind, faces_up, material, half=2.0, height=0.0):
    corner, (u, v) = (
        np.array([-half, height, -half]),
        2.0 * half * np.array([(0, 0, 1), (1, 0, 0)])[:: 2 * faces_up - 1],
    )
    if kind == "quad":
        return ht.Quad(corner, u, v, material=material)
    if kind == "disk":
        return ht.Disk((0, height, 0), normal=np.cross(u, v), radius=half, material=material)
    return ht.Mesh([corner, corner + u, corner + u + v, corner + v], [(0, 1, 2), (0, 2, 3)], material=material)


def albedo(scene):
    return ht.render(scene, size=(16, 16), samples=16, passes=["albedo"])["albedo"].reshape(-1, 3)


def crowd(kind):
    """Enough out of sight that a scene gets a BVH of shapes, or of instances."""
    places = directions(64) * 3 + (40, 0, 0)
    return {"few": [], "shapes": [ht.Sphere(places, 0.1)], "instances": [cube().translated(x) for x in places]}[kind]


@pytest.mark.parametrize("others", ["few", "shapes", "instances"])
@pytest.mark.parametrize(("one", "other"), [("quad", "quad"), ("mesh", "mesh"), ("quad", "mesh"), ("disk", "quad")])
def test_of_two_faces_back_to_back_the_one_that_faces_the_ray_shows(one, other, others):
    world = [ht.Group([sheet(one, True, RED), sheet(other, False, GREEN, 3), *crowd(others)])]
    assert (albedo(tilted(world, ABOVE)) == (1, 0, 0)).all()
    assert (albedo(tilted(world, BELOW)) == (0, 1, 0)).all()


def test_shapes_in_a_bvh_at_the_root_follow_the_rule():
    small = ht.Quad(directions(64) * 3 + (40, 0, 0), (0.1, 0, 0), (0, 0.1, 0))
    corners, edges = np.array([(-2, 0, -2), (-3, 0, -3)]), np.array([(0, 0, 4), (6, 0, 0)])
    turn, colors = TILT[:3, :3].T, [(1, 0, 0), (0, 1, 0)]
    pair = ht.Quad(corners @ turn + TILT[:3, 3], edges @ turn, edges[:, ::-1] @ turn, color=colors)
    for camera, color in zip((ABOVE, BELOW), colors, strict=True):
        assert (albedo(ht.Scene([small, pair], camera.rigidly_moved(TILT))) == color).all()


def lined_ball():
    """One mesh that has each face twice."""
    faces = ball(2).faces
    colors = np.repeat([(0, 1, 0), (1, 0, 0)], len(faces), axis=0)
    return ht.Mesh(ball(2).vertices, np.vstack([faces[:, ::-1], faces]), color=colors)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_lining_neither_shows_nor_shadows(integrator):
    assert_reads(tilted([lined_ball()], ABOVE, 1), np.array([1, 0, 0]), integrator=integrator, samples=16)


@pytest.mark.parametrize("kind", ["one mesh", "meshes", "shapes", "rows", "csg"])
def test_ray_queries_and_plain_python_find_the_face_that_faces_the_ray(kind):
    inward = ht.Mesh(cube().vertices, cube().faces[:, ::-1])
    hollow = ht.Box((-9, -9, -9), (9, 9, 9)) - ht.Box((-1, -1, -1), (1, 1, 1))
    world = {
        "one mesh": lined_ball(),
        "meshes": ht.Group([inward, cube()]),
        "shapes": ht.Group([inward, ht.Box((-1, -1, -1), (1, 1, 1))]),
        "rows": ht.Box([(-1, -1, -1), (-9, -9, 1)], [(1, 1, 1), (9, 9, 2)]),
        "csg": ht.Group([cube(), hollow]),
    }[kind].transformed(TILT)
    origin, toward = TILT[:3, 3], (0.3 * directions(500) + (0, 0, 1)) @ TILT[:3, :3].T
    assert ht.RayCaster(world).cast(origin, toward).front_face.all()
    assert all(world.hit(ht.Ray(origin, direction)).front_face for direction in toward[:40])


def test_of_two_that_face_the_same_way_the_later_shows():
    world = [sheet("mesh", True, GREEN, 3), sheet("quad", True, RED)]
    for order, color in ((world, (1, 0, 0)), (world[::-1], (0, 1, 0))):
        scene = tilted(order, ABOVE)
        origins, toward = (array.reshape(-1, 3) for array in scene.camera.rays((6, 6)))
        assert (albedo(scene) == color).all()
        assert (ht.RayCaster(scene.world).cast(origins, toward).object_id == 1).all()
        assert all(scene.world.hit(ht.Ray(*ray)).shape is order[1] for ray in zip(origins, toward, strict=True))


def test_faces_that_are_just_apart_do_not_coincide():
    world = [sheet("quad", False, GREEN, height=1e-4), sheet("quad", True, RED)]
    assert (albedo(tilted(world, ABOVE)) == (0, 1, 0)).all()


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_what_passes_one_face_meets_the_next(integrator):
    def veil(kind, emission, opacity):
        return sheet(kind, True, ht.Emissive(emission, opacity=opacity))

    world = [veil("mesh", (0, 0, 1), 0.5), veil("quad", (0, 1, 0), 0.5), veil("disk", (1, 0, 0), 0.5)]
    expected = np.array([0.5, 0.25, 0.125]) + 0.125 * 2
    assert_reads(tilted(world, ABOVE, 2), expected, integrator=integrator, samples=1024, precision=0.02)


def test_a_single_sided_face_that_is_there_twice_reflects_once():
    """The floor's radiance is L = a (1 + b L), as under one ceiling."""
    ceiling = sheet("quad", False, ht.Lambertian(0.8, backface="cull"), 300, 1)
    scene = ht.Scene([ht.Plane(color=0.5), ceiling, ceiling.named("again")], probe((0.3, 0.5, 0), (0, 0, 0)), 1)
    assert_reads(scene, 0.5 / (1 - 0.5 * 0.8))


@pytest.mark.parametrize("backface", ["same", "cull"])
@pytest.mark.parametrize("ceiling", ["quad", "mesh"])
@pytest.mark.parametrize("floor", [ht.Lambertian, OnlyScatters])
def test_a_light_flush_in_its_ceiling_lights_the_room(floor, ceiling, backface):
    """A disk of radius r at height h gives an irradiance of pi r^2 / (r^2 + h^2) times its radiance."""
    light = sheet("disk", False, ht.Emissive(1, backface=backface), 1, 1)
    world = [light, sheet(ceiling, False, ht.Lambertian(0), 20, 1), sheet("quad", True, floor(1))]
    assert_reads(tilted(world, probe((0.3, 0.5, 0), (0, 0, 0))), 0.5, samples=512)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_light_flush_in_its_ceiling_is_seen_in_the_image_and_its_passes(integrator):
    world = [sheet("disk", False, ht.Emissive(3), 1), sheet("mesh", False, RED, 20), sheet("mesh", True, GREEN, 20)]
    image = ht.render(tilted(world, BELOW), size=(16, 16), samples=4, integrator=integrator, passes=["object_id"])
    assert (image.rgb == 3).all() and (image["object_id"] == 0).all()


def block(kind, low, high, material, half=3):
    box = ht.Box((-half, low, -half), (half, high, half), material=material)
    if kind == "mesh":
        return cube(material=material).scaled((half, (high - low) / 2, half)).translated((0, (low + high) / 2, 0))
    return box if kind == "box" else ht.Box((-half, -9, -half), (half, high, half), material=material) & box


def through_plates(*indices):
    """Stokes: boundaries of reflectance R pass 1 / (1 + the sum of R / (1 - R))."""
    reflectances = np.square(np.diff(indices) / np.add(indices[1:], indices[:-1]))
    return 1 / (1 + np.sum(reflectances / (1 - reflectances)))


def seen_through(world, side):
    wall = sheet("quad", side > 0, ht.Emissive(1), 9, -5 * side)
    return tilted([*world, wall], ht.OrthographicCamera((0, 4 * side, 0), (0, 0, 0), up=(0, 0, 1), height=0.5))


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(("one", "other"), [("box", "box"), ("mesh", "box"), ("csg", "mesh")])
def test_liquid_touches_its_glass(one, other, integrator):
    glass, liquid = ht.Dielectric(1.5), ht.Dielectric(1.33)
    world = [block(one, 1, 1.1, glass), block(other, -1, 1, liquid, 2), block(one, -1.1, -1, glass)]
    expected = through_plates(1, 1.5, 1.33, 1.5, 1)
    if integrator == "path":
        assert_reads(seen_through(world, 1), expected)
    else:  # it leaves out the faintest reflections
        assert ht.render(seen_through(world, 1), size=(8, 8), integrator=integrator).rgb == pytest.approx(
            expected, 0.003
        )


@pytest.mark.parametrize("side", [1, -1])
def test_each_of_the_solids_that_touch_absorbs(side):
    tints = [ht.Dielectric(1, absorption=x) for x in np.identity(3)]
    world = [block("box", 1, 2, tints[0]), block("mesh", -1, 1, tints[1], 2), block("box", -1.5, -1, tints[2])]
    assert_reads(seen_through(world, side), np.exp([-1, -2, -0.5]), samples=16)


def test_no_air_lies_between_blocks_of_one_glass():
    """At 45 degrees inside the glass, an air gap would reflect everything."""
    glass = ht.Dielectric(1.5)
    halves = [ht.Sphere(material=glass).clipped((0, 0, 0), (side, side, 0)) for side in (1, -1)]
    scene = tilted([*halves, sheet("quad", True, ht.Emissive(1), 1, -5)], probe((1e-4, 4, 0), (0, 0, 0)))
    assert_reads(scene, through_plates(1, 1.5, 1))


@pytest.mark.parametrize("kind", ["csg", "meshes"])
def test_a_ball_that_fills_a_shell_of_its_index_makes_one_ball(kind):
    """The core is another medium by a trace of absorption. An air gap would reflect the rays that graze it."""

    class Stripes(ht.Background):
        def radiance(self, direction):
            return 2 + math.sin(3 * direction.x)

    def image(*world):
        scene = tilted(world, ht.Camera((0, 0, 3), (0, 0, 0)), Stripes())
        return ht.render(scene, size=(48, 48), samples=1, integrator="whitted").rgb

    glass, core = ht.Dielectric(1.5), ht.Dielectric(1.5, absorption=1e-6)
    if kind == "csg":
        whole, inner = ht.Sphere(material=glass), ht.Sphere(radius=0.6, material=core)
        shell = whole - inner.with_material(glass)
    else:
        vertices, faces = ball(2).vertices, ball(2).faces
        whole, inner = ball(2, material=glass), ball(2, material=core).scaled(0.6)
        lined = np.vstack([faces, faces[:, ::-1] + len(vertices)])
        shell = ht.Mesh(np.vstack([vertices, 0.6 * vertices]), lined, material=glass)
    assert image(shell, inner) == pytest.approx(image(whole), abs=0.01)


def test_the_sides_of_a_very_thin_pane_stay_apart():
    pane = ht.Box((-3, 1, -3), (3, 1 + 2e-5, 3), material=ht.Dielectric(1.5))
    assert_reads(seen_through([pane], 1), through_plates(1, 1.5, 1))


def test_light_does_not_leak_through_what_touches_glass():
    for faces_up in (True, False):
        world = [sheet("mesh", faces_up, ht.Lambertian(0)), block("box", 0, 1, ht.Dielectric(1))]
        for side in (1, -1):
            assert_reads(seen_through(world, side), 0, samples=16)


def test_a_ray_through_an_edge_enters_a_mesh_once():
    tea = cube(material=ht.Dielectric(1, absorption=1))
    wall = ht.Quad((-9, -9, -5), (18, 0, 0), (0, 18, 0), material=ht.Emissive(1))
    scene = ht.Scene([tea, wall], ht.OrthographicCamera((0, 0, 4), (0, 0, 0), height=1))
    rgb = ht.render(scene, size=(8, 8), samples=1, filter="box", integrator="whitted").rgb
    assert rgb == pytest.approx(math.exp(-2), 1e-4)


def test_threads_change_no_bit():
    one, two = (ht.render(faces_scene(), size=(130, 70), samples=4, threads=threads).rgb for threads in (1, 2))
    assert (one == two).all()
