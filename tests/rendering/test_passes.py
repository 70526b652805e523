"""The passes, against the geometry that they describe."""

from pathlib import Path

import numpy as np
import pytest
from meshes import ball

import hittable as ht

K = np.array([[70.0, 0, 30.2], [0, 68.0, 25.1], [0, 0, 1]])
SIZE = 64, 48
FRONT = ht.OrthographicCamera((0, 0, 5), height=2)


def passes(world, *names, camera=FRONT, size=(2, 2), samples=1, **settings):
    return ht.render(ht.Scene(world, camera, 1), size=size, samples=samples, bounces=0, passes=names, **settings)


def card(x, z, width=1, **keywords):
    return ht.Quad((x, -1, z), (width, 0, 0), (0, 2, 0), **keywords)


@pytest.mark.parametrize("site", [np.zeros(3), np.array([5e5, 0, 4e6])], ids=["near", "far from zero"])
def test_depth_back_projects_through_k_onto_the_surface(site):
    camera = ht.CalibratedCamera.looking_at(K, SIZE, site + np.array([1, 2, 4]), site)
    world = [ht.Sphere(site, 1, name="ball"), ht.Plane(site - (0, 1, 0), name="ground")]
    image = passes(world, "depth", "distance", "position", "normal", "object_id", camera=camera, size=SIZE, samples=16)
    pixels = np.dstack([*np.meshgrid(np.arange(64), np.arange(48)), np.ones((48, 64))])
    in_camera, pose = image["depth"][..., None] * (pixels @ np.linalg.inv(K).T), np.asarray(camera.world_to_camera)
    points, on_ball = (in_camera - pose[:3, 3]) @ pose[:3, :3] - site, image.mask("ball")
    assert 500 < on_ball.sum() < 1500 and np.array_equal(image.mask("ground"), ~on_ball)
    gaps = np.where(on_ball, np.linalg.norm(points, axis=2) - 1, points[..., 1] + 1)
    assert (abs(gaps) < 1e-5 * image["distance"]).all()
    assert image["distance"] == pytest.approx(np.linalg.norm(in_camera, axis=2), rel=1e-6)
    assert image["position"] - site == pytest.approx(points, abs=1e-4)
    assert image["normal"] == pytest.approx(np.where(on_ball[..., None], points, (0, 1, 0)), abs=1e-4)
    # The image is traced in float32, and must line up with them all the same.
    alone = passes(world[0], camera=camera, size=SIZE, samples=64, filter="box").alpha
    assert on_ball[alone > 0.6].all() and not on_ball[alone < 0.4].any()


def test_a_miss_and_an_edge():
    image = passes(card(-1, 2, 0.6), "depth", "distance", "position", "normal", "uv", "object_id", "primitive")
    assert image["depth"].tolist() == image["distance"].tolist() == [[3, np.inf]] * 2
    assert image["object_id"].tolist() == image["primitive"].tolist() == [[0, -1]] * 2
    assert image["uv"][:, 0] == pytest.approx(np.array([(5 / 6, 0.75), (5 / 6, 0.25)]))
    assert np.isnan(image["position"][:, 1]).all() and not image["normal"][:, 1].any() and not image["uv"][:, 1].any()
    assert image["object_id"].dtype == image["primitive"].dtype == np.int32


@pytest.mark.parametrize(
    ("camera", "world"),
    [
        (ht.Camera((0, 0, 5), fov=90, aperture=2, focus_distance=1), ht.Plane((0, 0, 2), (0, 0, 1))),
        (ht.PanoramaCamera(), ht.Sphere(radius=3)),
    ],
)
def test_depth_is_along_the_axis_from_the_lens_centre_or_all_round_in_a_panorama(camera, world):
    assert passes(world, "depth", camera=camera, size=(200, 100))["depth"] == pytest.approx(np.full((100, 200), 3))


def test_what_fails_the_alpha_test_is_skipped():
    holes = ht.Lambertian(opacity=ht.Bitmap(np.array([[0.49], [0.51]]), filter="nearest"))
    culled = ht.Quad((-1, -1, 4), (0, 2, 0), (2, 0, 0), material=ht.Lambertian(backface="cull"))
    image = passes([culled, card(-1, 3, material=holes), card(-1, 0, 2)], "depth")
    assert image["depth"].tolist() == [[5, 5], [2, 5]]


def test_primitive_is_the_callers_row_or_face():
    beads = ht.Sphere([(0.5, 0.5, 0), (-0.5, 0.5, 0)], 0.1)
    mesh = ht.Mesh([(0, 0, 0), (0, -2, 0), (2, 0, 0), (-2, 0, 0)], [(0, 1, 2), (0, 3, 1)])
    assert passes([beads, mesh], "primitive")["primitive"].tolist() == [[1, 0], [1, 0]]


class _Tinted(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, (2 * u.x * 0.3, 0.2, 0.1))


def test_albedo_is_averaged_and_defaults_to_the_attenuation():
    world = [card(-1, 0, 0.5, color=(0.8, 0.4, 0.2)), card(0, 0, material=_Tinted())]
    albedo = passes(world, "albedo", samples=64, filter="box", clamp=0.01)["albedo"]
    assert albedo[0] == pytest.approx(np.array([(0.4, 0.2, 0.1), (0.3, 0.2, 0.1)]), abs=0.005)


def test_passes_do_not_change_the_image():
    scene = ht.Scene([ball(2), ht.Plane((0, -1, 0))])
    plain, with_passes = (ht.render(scene, size=SIZE, samples=4, passes=p) for p in ([], ["albedo", "depth"]))
    assert np.array_equal(plain.rgb, with_passes.rgb)


def test_ids_stay_while_things_move_hide_and_leave_the_view():
    mesh = ball(1).scaled(0.4)
    for xs in [(-0.5, 0.5, 0), (0.5, 9, -0.5), (0, 0, 0.5)]:
        world = [mesh.translated((x, 0, -k)).named(name) for k, (x, name) in enumerate(zip(xs, "abc", strict=True))]
        image = passes(world, "object_id", camera=ht.OrthographicCamera((0, 0, 5), height=0.5), size=(3, 1))
        assert image["object_id"].tolist() == [[xs.index(x) if x in xs else -1 for x in (-0.5, 0, 0.5)]]
        assert image.objects == tuple(world)


def test_masks():
    small = card(0, 0, 0.9)
    twins, loose = (
        [card(x, 0, name="twin") for x in (-3, -2)],
        ht.Group([card(-1, 0), card(0, 0).translated((0, 0, 1))]),
    )
    copies = [small.translated((x, 0, 0)) for x in (1, 2)]
    image = passes([*twins, loose, *copies], "object_id", size=(6, 2))

    def columns(wanted):
        return np.flatnonzero(image.mask(wanted)[0]).tolist()

    assert [columns(wanted) for wanted in ("twin", twins[1], loose, small)] == [[0, 1], [1], [2, 3], [4, 5]]
    assert [columns(copy) for copy in copies] == [[4], [5]]
    mistakes = [
        ("twins", "did you mean 'twin'"),
        (small.translated((1, 0, 0)), "not in the"),
        (card(0, 0), "not in the"),
        (0, "name"),
    ]
    for wanted, message in mistakes:
        with pytest.raises(ht.HittableError, match=message):
            image.mask(wanted)


def test_each_occurrence_has_an_id_of_its_own():
    plain, named = card(0, 0), card(1, 0, name="named")
    cut = ht.Box((2, -1, -1), (3, 1, 0)) & ht.Box((2, -2, -2), (3, 2, 1))
    row = ht.Group([plain, named, ht.Group(), cut.clipped((0, 0, -0.5), (0, 0, 1)).moving(to=(0, 0, -1))])
    second = row.translated((3, 0, 0))
    pair = ht.Group([row, second])
    world = [row.translated((-3, 0, 0)).named("whole"), pair, pair.translated((6, 0, 0)).moving(to=(0, 0, -1))]
    image = passes(world, "object_id", camera=ht.OrthographicCamera((4.5, 0, 5), (4.5, 0, 0), height=1), size=(15, 1))
    assert image.objects == (world[0], *[plain, named, *cut.operands] * 4)
    assert image["object_id"].tolist() == [[0, 0, 0, *(1 + 4 * k + j for k in range(4) for j in range(3))]]
    masks = {plain: [3, 6, 9, 12], "named": [4, 7, 10, 13], second: [6, 7, 8, 12, 13, 14], world[2]: range(9, 15)}
    for wanted, columns in masks.items():
        assert np.flatnonzero(image.mask(wanted)).tolist() == list(columns)


def test_instances_count_whole_where_what_they_hold_would_be_too_many_objects():
    beads = ht.Group([ht.Sphere((0, 0, -k), 0.4) for k in range(4097)])
    world = [beads.translated((k + 1, 0, 0)) for k in range(4096)]
    caster = ht.RayCaster(world)
    assert caster.objects == tuple(world)
    assert caster.cast([(1, 5, -7), (4096, 5, -9)], (0, -1, 0)).object_id.tolist() == [0, 4095]


@pytest.mark.parametrize("hide", [lambda it: it.named("left"), lambda it: ht.Group([it], name="left")])
def test_an_instance_under_a_name_is_not_given_the_mask_of_another(hide):
    ball = ht.Sphere(radius=0.4)
    left, right = ball.translated((-0.5, 0, 0)), ball.translated((0.5, 0, 0))
    world = [hide(left), right]
    scene = ht.Scene(world, ht.OrthographicCamera((0, 0, 3), height=1))
    image = ht.render(scene, size=(2, 1), samples=1, passes=["object_id"])
    masks = [image.mask(wanted)[0].tolist() for wanted in ("left", right, ht.Group(world))]
    assert masks == [[True, False], [False, True], [True, True]]
    with pytest.raises(ht.HittableError, match="inside something named"):
        image.mask(left)


def test_materials_and_parts():
    red, blue, grey, gold, unused = (ht.Lambertian(color) for color in ("red", "blue", "grey", "gold", "green"))
    flat = [(0, -1, 0), (1, -1, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2), (0, 2, 3)]
    door = ht.Mesh(np.add(flat[0], (1, 0, 0)), flat[1], material=red, name="door")
    beads, wheel = ht.Sphere([(2.5, 0, z) for z in range(-50, 0)], 0.3), card(3, 0, material=blue).named("wheel")
    car = ht.Group([ht.Mesh(*flat), door, beads, wheel], material=grey, name="car")
    loose, hidden = card(8, 0), card(9, 0, material=unused)
    world = [car, car.with_material(gold).translated((4, 0, 0)), loose, ht.Group([hidden], material=red, override=True)]
    camera = ht.OrthographicCamera((5.5, 0, 5), (5.5, 0, 0), height=1)
    image = passes(world, "material_id", "part_id", camera=camera, size=(11, 1))
    assert image.materials == (red, blue, grey, gold, None) and image.parts == (car, door, wheel, loose, hidden)
    assert image["material_id"].tolist() == [[2, 0, 2, 1, 3, 3, 3, 3, 4, 0, -1]]
    assert image["part_id"].tolist() == [[0, 1, 0, 2, 0, 1, 0, 2, 3, 4, -1]]


def test_labels_are_the_users_own_objects_beside_volumes():
    milk = ht.Dielectric(inside=ht.Volume(1))
    glass, smoke = ht.Sphere((0, 0, 0), 0.4, material=milk), ht.Sphere((0, 0, 1), 0.4, material=ht.Volume(1))
    pair = ht.Group([smoke, glass], name="pair")
    world = [pair.translated((x, 0, 0)) for x in (-1, 1)]
    image = passes(world, "object_id", "part_id", "material_id", size=(2, 1))
    assert (image.objects, image.parts) == ((pair, pair), (pair,)) and image.materials[0] is milk
    assert image.mask(world[1]).tolist() == [[False, True]]


@pytest.mark.parametrize("site", [np.zeros(3), np.array([5e5, 0, 4e6])], ids=["near", "far from zero"])
def test_local_position_is_in_the_shapes_own_coordinates(site):
    corners = np.add(site, [(-1, -2, 0), (3, -2, 0), (-1, 3, 0)])
    things = ht.Group([ht.Sphere(np.add(site, (0, 0, 1)), 0.5), ht.Mesh(corners, [(0, 1, 2)])])
    placed = things.translated(-site).scaled((1, 0.5, 2)).rotated((1, 2, 3), 20).translated(site[::-1])
    camera = ht.Camera(np.add(site[::-1], (0, 0, 8)), site[::-1])
    image = passes(placed, "local_position", "position", "object_id", camera=camera, size=SIZE)
    local, ids = image["local_position"], image["object_id"]
    assert np.bincount(ids.ravel() + 1).min() > 40 and np.isnan(local[ids < 0]).all()
    assert np.linalg.norm(local[ids == 0] - site - (0, 0, 1), axis=1) == pytest.approx(0.5, abs=1e-5)
    assert local[ids == 1][:, 2] - site[2] == pytest.approx(0, abs=1e-5)
    again = local @ placed.transform[:3, :3].T + placed.transform[:3, 3]
    assert again == pytest.approx(image["position"], rel=0, abs=1e-7, nan_ok=True)


def test_boxes():
    world = [card(-3, 0, 2), card(9, 0), ht.Sphere([(2.5, 1.5, 0), (0.5, 0.5, 0)], 0.2)]
    image = passes(world, "object_id", camera=ht.OrthographicCamera((0, 0, 5), height=4), size=(6, 4))
    assert image.boxes() == {0: (0, 1, 2, 3), 2: (3, 0, 6, 2)}
    assert passes(None, "object_id", "part_id", "material_id", "flow").boxes() == {}


def test_a_limit_too_large_for_a_float_is_no_limit():
    assert ht.render(ht.Sphere(), size=(1, 1), samples=1, time_limit=10**400).alpha.shape == (1, 1)


def test_a_missing_pass_says_how_to_get_it():
    image = passes(None, "depth")
    assert "depth" in image and "normal" not in image and np.isinf(image["depth"]).all()
    with pytest.raises(KeyError, match=r"passes=\['object_id'\]"):
        image.mask("a")
    with pytest.raises(ht.HittableError, match="did you mean 'normal'"):
        passes(None, "normals")


def test_no_pixel_looks_through_the_seams_of_a_room():
    """The corners of a square image lie exactly on the seams."""
    room = ht.load(Path(__file__).parents[2] / "examples/cornell_box.xml")
    ids = ht.render(room, size=(512, 512), samples=1, passes=["object_id"])["object_id"]
    assert (ids[32:-32, 32:-32] >= 0).all()
