"""A blurred image is the mean over the shutter of sharp ones, whose geometry these tests pose for themselves."""

import meshes
import numpy as np
import pytest
from manual import manuals_integrators

import hittable as ht
from hittable.geometry.transform import rotation, scaling, translation

GLOW = ht.Emissive(1.0)
FRONT = ht.OrthographicCamera((0, 0, 9), height=4)


def slab(**keywords):
    """It covers the view to the left of x = -1."""
    return ht.Box((-9, -5, -1), (-1, 5, 1), **keywords)


def slab_mesh(**keywords):
    cube = meshes.cube()
    return ht.Mesh(np.where(cube.vertices > cube.vertices.mean(0), (-1, 5, 1), (-9, -5, -1)), cube.faces, **keywords)


def far_off(count):
    """Enough different things out of sight that the scene has a BVH."""
    return [meshes.cube().translated((20 + 3 * k, 0, 0)) for k in range(count)]


RIGHT = (2, 0, 0)
EDGES = {
    "shape": lambda: slab().moving(to=RIGHT),
    "mesh": lambda: slab_mesh().moving(to=RIGHT),
    "deforming": lambda: (mesh := slab_mesh()).moving(vertices=mesh.vertices + RIGHT),
    "array": lambda: ht.Box([(-9, y, -1) for y in range(-3, 3)], [(-1, y, 1) for y in range(-2, 4)]).moving(to=RIGHT),
    "in a BVH": lambda: ht.Group([slab().moving(to=RIGHT), *far_off(50)]),
    "mesh in a BVH": lambda: ht.Group([slab_mesh().moving(to=RIGHT), *far_off(50)]),
    "large group": lambda: ht.Group([slab_mesh(), *far_off(300)]).moving(to=RIGHT),
    "nested": lambda: slab().moving(to=(3, 1, 0)).scaled((1, 2, 1)).moving(to=(-1, -2, 0)),
    "CSG": lambda: (slab() - ht.Sphere((-7, 0, 0))).moving(to=RIGHT),
    "operand": lambda: ht.Box((-9, -5, -1), (9, 5, 1)) - ht.Box((-1, -6, -2), (20, 6, 2)).moving(to=RIGHT),
    "deforming operand": lambda: ht.Sphere(radius=6) & (mesh := slab_mesh()).moving(vertices=mesh.vertices + RIGHT),
    "clipped": lambda: slab().moving(to=RIGHT).clipped((0, 0, 0), (0, 0, 1)),
}


def assert_ramp(world, camera=FRONT, shutter=1.0, **settings):
    scene = ht.Scene(world.with_material(GLOW), camera, 0)
    image = ht.render(scene, size=(16, 16), samples=256, filter="box", bounces=0, shutter=shutter, **settings)
    x = (np.arange(16) + 0.5) / 4 - 2
    np.testing.assert_allclose(image.rgb.mean(axis=(0, 2)), np.clip(1 - (x + 1) / (2 * shutter), 0, 1), atol=0.01)


@pytest.mark.parametrize("name", EDGES)
def test_an_edge_is_blurred_into_a_ramp(name):
    assert_ramp(EDGES[name]())


@pytest.mark.parametrize("name", ["mesh in a BVH", "deforming"])
def test_a_shorter_shutter_shortens_the_ramp(name):
    assert_ramp(EDGES[name](), shutter=0.25)


@pytest.mark.parametrize("integrator", ["whitted", "own"])
def test_other_integrators(integrator):
    integrator = manuals_integrators()["PathTracer"]() if integrator == "own" else integrator
    assert_ramp(EDGES["shape"](), integrator=integrator)


@pytest.mark.parametrize("place", [(0, 0, 0), (5e5, 4e6, 100)])
def test_the_camera_may_move_instead_or_as_well(place):
    start, end = (ht.OrthographicCamera(np.add(place, (x, 0, 9)), np.add(place, (x, 0, 0)), height=4) for x in (0, -1))
    assert_ramp(slab().moving(to=(1, 0, 0)).translated(place), start.moving(to=end))


def test_a_shutter_of_0_gives_the_still_image():
    settings, camera = {"size": (16, 16), "samples": 4}, ht.Camera((3, 2, 9))
    still = ht.render(ht.Scene(slab_mesh(), camera), **settings)
    moving = ht.Scene(EDGES["deforming"]().moving(to=RIGHT), camera.moving(to=FRONT))
    np.testing.assert_array_equal(ht.render(moving, shutter=0, **settings).rgb, still.rgb)


def test_a_spinning_blade_covers_its_share_of_the_turn_at_every_radius():
    quarter = ht.Quad((1, 1, 0), (9, 0, 0), (0, 9, 0), material=GLOW)
    turns = [translation((1, 1, 0)) @ rotation((0, 0, 1), 90 * k) @ translation((-1, -1, 0)) for k in range(5)]
    image = ht.render(ht.Scene(quarter.moving(to=turns), FRONT, 0), size=(8, 8), samples=4096, bounces=0)
    np.testing.assert_allclose(image.rgb, 0.25, atol=0.02)


def tumbled(time):
    return (
        translation((1, 2, 3)) @ rotation((1, 2, 3), 100 * time) @ scaling(1 + 0.5 * time) @ translation((-1, -2, -3))
    )


@pytest.mark.parametrize("place", [(0, 0, 0), (300, -200, 100), (5e5, 4e6, 100)])
def test_a_convex_surface_does_not_meet_itself(place):
    """Under a white sky each sample of it is exactly its albedo, unless the ray that leaves it is blocked."""
    ball = meshes.ball(2)
    parts = (
        ht.Sphere(),
        ball,
        ball.moving(vertices=ball.vertices * (1.5, 1, 0.7)),
        ht.Sphere() & ht.Box((-1,) * 3, (0.5,) * 3),
    )
    for part in parts:
        world = part.moving(to=tumbled(1)).moving(to=(0.5, 0, 0)).translated(place).with_material(ht.Lambertian(0.5))
        scene = ht.Scene(world, ht.Camera(np.add(place, (0, 0, 9)), place, fov=30), 1)
        image = ht.render(scene, size=(16, 16), samples=64, bounces=1, transparent=True)
        assert image.alpha.mean() > 0.05
        assert image.rgb[..., 0].sum() == pytest.approx(0.5 * image.alpha.sum(), rel=2e-4)


def swung(time):
    return translation((0, 0.5 * time, 0)) @ rotation((0, 1, 0), 120 * time)


def assert_mean_of_sharp_images(make, **settings):
    """`make(move)` builds the scene, given a function that sets a hittable in motion or poses it.

    All renders have as many samples, since the size of a photon map's cells depends on that.
    """

    def render(move, seed):
        return ht.render(make(move), size=(12, 12), samples=512, filter="box", seed=seed, **settings).rgb

    blurred = np.mean([render(lambda part: part.moving(to=swung(1)), k) for k in range(16)], axis=0)
    sharp = [render(lambda part, k=k: part.transformed(swung((k + 0.5) / 16)), k) for k in range(16)]
    expected = np.mean(sharp, axis=0)
    error, change = (np.sqrt(np.square(x - expected).mean()) / expected.mean() for x in (blurred, sharp[0]))
    assert blurred.mean() == pytest.approx(expected.mean(), rel=0.005)
    assert error < 0.025 and change > 0.1


FLOOR, ABOVE = ht.Quad((-4, -1, -4), (0, 0, 8), (8, 0, 0)), ht.Camera((0, 7, 3), fov=45)


@pytest.mark.parametrize(
    "lamp",
    [
        ht.Sphere((1.5, 0, 0), 0.7),
        meshes.ball(1).translated((1.5, 0.2, 0)),
        ht.Sphere((1.5, 0, 0)) & ht.Sphere((1, 0, 0)),
    ],
    ids=["shape", "mesh", "CSG"],
)
def test_a_light_on_a_moving_shape(lamp):
    assert_mean_of_sharp_images(lambda move: ht.Scene([FLOOR, move(lamp.with_material(GLOW))], ABOVE, 0), bounces=1)


def test_the_shadow_of_a_moving_leaf_with_alpha():
    material = ht.Lambertian(0.5, opacity=ht.Checker(0.0, 0.8))
    leaf = ht.Mesh([(0, 0, -1), (3, 0, 0), (0, 0, 2)], [(0, 1, 2)], material=material)
    sun = ht.SunLight((1, -2, 0), 3)
    assert_mean_of_sharp_images(lambda move: ht.Scene([FLOOR, move(leaf)], ABOVE, 0, [sun]), bounces=1)


def test_moving_glass_under_a_point_light():
    ball, light = ht.Sphere((1.5, 0.2, 0), material=ht.Dielectric()), ht.PointLight((0, 5, 0), 30)
    assert_mean_of_sharp_images(lambda move: ht.Scene([FLOOR, move(ball)], ABOVE, 0, [light]), bounces=4)


def test_a_volume_carries_its_texture_along():
    density = ht.Grid(np.array([[[0.0, 0.0], [0.0, 6.0]], [[2.0, 0.0], [0.0, 0.0]]]), (0, -1, -1), (3, 1, 1))
    smoke = ht.Box((0, -1, -1), (3, 1, 1), material=ht.Volume(density, 0.0))
    assert_mean_of_sharp_images(lambda move: ht.Scene(move(smoke), ABOVE, 1), bounces=1)


def test_an_orbiting_camera():
    """Turning the camera about the world is turning the world the other way."""
    world = ht.Sphere([(2, 0, 0), (0, 1, 1)], 0.7, material=GLOW)
    start, settings = ht.Camera((0, 2, 9)), {"size": (12, 12), "samples": 4096, "bounces": 0}
    orbiting = start.moving(to=start.rigidly_moved(swung(1)))
    turning = world.moving(to=np.linalg.inv(swung(1)))
    images = [ht.render(ht.Scene(*pair, 0), **settings).rgb for pair in ((world, orbiting), (turning, start))]
    np.testing.assert_allclose(*images, atol=0.002)


def test_clipping_planes_turn_with_the_camera():
    """A narrow view that turns a quarter sees a sphere around it, which lies between its planes, all the time."""
    start, end = (ht.Camera((0, 0, 0), x, fov=5, near_clip=0.9, far_clip=1.1) for x in ((0, 0, -1), (1, 0, 0)))
    shells = ht.Sphere(radius=[0.5, 1], material=ht.Emissive([(1, 0, 0), (0, 1, 0)], two_sided=True))
    image = ht.render(ht.Scene(shells, start.moving(to=end), 0), size=(4, 4), samples=16, bounces=0)
    np.testing.assert_allclose(image.rgb, np.broadcast_to((0, 1, 0), (4, 4, 3)))


def test_a_zoom_scales_the_image():
    """The edge is at x = -1, and the view's half width goes evenly from 2 to 1, so it is at -1 / (2 - time) of that."""
    scene = ht.Scene(slab(material=GLOW), FRONT.moving(to=ht.OrthographicCamera((0, 0, 9), height=2)), 0)
    image = ht.render(scene, size=(16, 16), samples=256, filter="box", bounces=0)
    x = (np.arange(4) + 0.5) / 8 - 1
    np.testing.assert_allclose(image.rgb.mean(axis=(0, 2))[:4], 2 + 1 / x, atol=0.01)


class Clock(ht.Texture):
    def value_at(self, hit):
        return hit.time**2


@pytest.mark.parametrize("shutter", [0, 0.6, 1])
def test_a_method_reads_the_time_in_a_still_scene(shutter):
    mirror = ht.Quad((-9, -9, 0), (18, 0, 0), (0, 18, 0), material=ht.Metal(1.0))
    scene = ht.Scene([mirror, ht.Sphere(radius=30, material=ht.Emissive(Clock(), two_sided=True))], FRONT, 0)
    image = ht.render(scene, size=(4, 4), samples=256, shutter=shutter)
    np.testing.assert_allclose(image.rgb, shutter**2 / 3, atol=1e-3)


def test_passes_are_taken_at_time_0():
    scenes = ht.Scene(EDGES["deforming"]().moving(to=RIGHT), FRONT.moving(to=ABOVE)), ht.Scene(slab_mesh(), FRONT)
    moving, still = (ht.render(x, size=(16, 16), samples=1, passes=["depth", "albedo"]) for x in scenes)
    np.testing.assert_allclose(moving["depth"], still["depth"])
    np.testing.assert_allclose(moving["albedo"], still["albedo"])


def test_motion_is_saved_in_xml(tmp_path):
    ball = meshes.ball(1, normals="smooth")
    world = [
        ball.moving(vertices=2 * ball.vertices),
        ht.Sphere((2, 0, 0)).moving(to=[tumbled(k) for k in (0.1, 0.5, 1)]),
    ]
    scene = ht.Scene(world, ABOVE.moving(to=FRONT))
    scene.settings["shutter"] = 0.5
    ht.save(scene, tmp_path / "scene.xml")
    images = [
        ht.render(x, size=(12, 12), samples=4, integrator="normals").rgb
        for x in (scene, ht.load(tmp_path / "scene.xml"))
    ]
    np.testing.assert_allclose(*images, atol=1e-5)


def test_xml_as_people_write_it(tmp_path):
    (tmp_path / "scene.xml").write_text(
        """<hittable><box min="-8 -5 -1" max="0 5 1">
        <translate by="-1 0 0"/><move><translate by="2 0 0"/></move></box></hittable>"""
    )
    assert_ramp(ht.load(tmp_path / "scene.xml").world)


def test_a_moving_camera_counts_as_one_of_a_files_cameras(tmp_path):
    (tmp_path / "scene.xml").write_text(
        """<hittable><moving-camera><camera field="start" position="0 0 1"/><camera field="end" position="0 0 2"/>
        </moving-camera><define><camera id="far" position="0 0 9"/></define></hittable>"""
    )
    scene = ht.load(tmp_path / "scene.xml")
    assert scene._cameras == (scene.camera, scene._cameras[1])
    assert scene._cameras[1].position == (0, 0, 9)


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        ("<sphere/>", "cannot go inside <move>"),
        ("<pose/><scale by='2'/>", "must be inside a <pose>"),
        ("<pose/>", "two"),
    ],
)
def test_a_wrong_move(tmp_path, inside, message):
    (tmp_path / "scene.xml").write_text(f"<hittable><sphere><move>{inside}</move></sphere></hittable>")
    with pytest.raises(ht.HittableError, match=rf"scene\.xml.*{message}"):
        ht.load(tmp_path / "scene.xml")


def test_a_checkpoint_knows_the_motion(tmp_path):
    settings, ball = {"size": (4, 4), "samples": 1, "checkpoint": tmp_path / "job.ckpt"}, meshes.ball(1)

    def world(offset=1, size=2):
        return ball.moving(to=(offset, 0, 0), vertices=size * ball.vertices)

    ht.render(world(), integrator="normals", **settings)
    for other, shutter in ((world(offset=2), 1), (world(size=3), 1), (world(), 0.5)):
        with pytest.raises(ht.HittableError, match=r"another scene|shutter"):
            ht.render(other, shutter=shutter, integrator="normals", **settings)


@pytest.mark.parametrize(("settings", "message"), [({"shutter": 2}, "from 0"), ({"compiled": False}, "give shutter=0")])
def test_refusals(settings, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.render(EDGES["shape"](), **settings)
