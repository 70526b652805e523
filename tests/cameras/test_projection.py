"""`project` and `rays`, and the cameras that are known by them."""

import pickle

import cv2
import numpy as np
import pytest

import hittable as ht
from hittable.kernel import Vec3

K = np.array([[520.0, 0, 325.1], [0, 515.0, 249.7], [0, 0, 1]])
SIZE = 640, 480
RVEC, TVEC = np.array([0.3, -0.5, 0.2]), np.array([0.1, -0.2, 4.0])
POSE = np.column_stack([cv2.Rodrigues(RVEC)[0], TVEC])
LENSES = [
    None,
    (-0.28, 0.07, 0.0002, 0.00002),
    (0.2624, -0.9531, -0.0054, 0.0026, 1.1633),
    (0.5, -2.6, 0.0006, -0.0004, 1.5, 0.39, -2.4, 1.4),
    (-0.2, 0.05, 0.001, -0.002, 0.01, 0.02, 0.01, 0.003, 0.02, -0.01, -0.03, 0.015),
    (-0.2, 0.05, 0.001, -0.002, 0.01, 0.02, 0.01, 0.003, 0.02, -0.01, -0.03, 0.015, 0.08, -0.11),
]
FISHEYES = [None, (-0.04, 0.03, -0.02, 0.004), (0.2, -0.05, 0.01, -0.002)]


def by_opencv(points, lens):
    flat = np.ascontiguousarray(points.reshape(-1, 3))
    return cv2.projectPoints(flat, RVEC, TVEC, K, np.array(lens or [0.0] * 4))[0].reshape(*points.shape[:-1], 2)


def pixel_grid(width, height):
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height)))


@pytest.mark.parametrize("lens", LENSES)
def test_project_agrees_with_opencv(lens):
    points = np.random.default_rng(0).uniform(-1.2, 1.2, (2000, 3))
    assert abs(ht.CalibratedCamera(K, POSE, SIZE, lens).project(points) - by_opencv(points, lens)).max() < 1e-6


@pytest.mark.parametrize("lens", LENSES)
def test_opencv_projects_each_ray_onto_its_pixel(lens):
    origins, directions = ht.CalibratedCamera(K, POSE, SIZE, lens).rays()
    assert abs(by_opencv((origins + 3 * directions)[::3, ::3], lens) - pixel_grid(*SIZE)[::3, ::3]).max() < 1e-6


@pytest.mark.parametrize("lens", FISHEYES)
def test_a_fisheye_agrees_with_opencv(lens):
    def expected(points):
        D = np.array(lens or [0.0] * 4)
        return cv2.fisheye.projectPoints(points.reshape(-1, 1, 3), RVEC, TVEC, wide, D, alpha=0.01)[0].reshape(-1, 2)

    wide = np.array([[310.0, 3.1, 325], [0, 305, 250], [0, 0, 1]])
    camera = ht.CalibratedCamera(wide, POSE, SIZE, lens, model="fisheye")
    points = (np.random.default_rng(0).uniform((-3, -3, 0.1), (3, 3, 2), (2000, 3)) - TVEC) @ POSE[:, :3]
    assert abs(camera.project(points) - expected(points)).max() < 1e-6
    origins, directions = camera.rays()
    assert abs(expected(origins + 3 * directions) - pixel_grid(*SIZE).reshape(-1, 2)).max() < 1e-6


def test_a_fisheye_sees_behind_itself_up_to_its_fold():
    """a (1 - a^2 / 12) is greatest at a = 2, where it is 4 / 3."""
    intrinsics, radii = [[20, 0, 32], [0, 20, 32], [0, 0, 1]], np.linalg.norm(pixel_grid(65, 65) - 32, axis=2) / 20
    camera = ht.CalibratedCamera(intrinsics, np.eye(4), (65, 65), (-1 / 12, 0, 0, 0), model="fisheye")
    directions, is_seen = camera.rays()[1], radii < 4 / 3
    assert np.array_equal(directions.any(axis=2), is_seen) and directions[32, 32].tolist() == [0, 0, 1]
    angles = np.arccos(directions[is_seen][:, 2])
    assert angles * (1 - angles**2 / 12) == pytest.approx(radii[is_seen], abs=1e-7) and angles.max() > 1.9
    assert camera.project(directions[is_seen]) == pytest.approx(pixel_grid(65, 65)[is_seen], abs=1e-6)
    behind = ht.Plane((0, 0, -0.01), (0, 0, 1), material=ht.Emissive(1))
    image, level = ht.render(ht.Scene(behind, camera, 0), samples=4, filter="box"), np.pi / 2 * (1 - np.pi**2 / 48)
    assert not image.alpha[(radii < level - 0.04) | (radii > 1.38)].any()
    assert image.alpha[(radii > level + 0.036) & (radii < 1.297)].min() == 1


@pytest.mark.parametrize("lens", [LENSES[1], LENSES[-1]])
def test_the_image_is_distorted_as_opencv_says(lens):
    centers = (np.array([(-2.2, -1.6, 4), (2, 1.5, 4), (0.1, 0.2, 4)]) - TVEC) @ POSE[:, :3]
    dots = ht.Sphere(centers, 0.05, material=ht.Emissive(1))
    image = ht.render(ht.Scene(dots, ht.CalibratedCamera(K, POSE, SIZE, lens)), samples=16, bounces=0)
    for expected in by_opencv(centers, lens):
        weights = image.alpha * (np.linalg.norm(pixel_grid(*SIZE) - expected, axis=2) < 20)
        assert np.tensordot(weights, pixel_grid(*SIZE), 2) / weights.sum() == pytest.approx(expected, abs=0.05)


def test_pixels_beyond_the_fold_of_a_lens_see_nothing():
    """r (1 - r^2 / 3) is greatest at r = 1, where it is 2 / 3."""
    camera = ht.CalibratedCamera([[30, 0, 31.5], [0, 30, 31.5], [0, 0, 1]], np.eye(4), (64, 64), (-1 / 3, 0, 0, 0))
    radii = np.linalg.norm(pixel_grid(64, 64) - 31.5, axis=2) / 30
    image = ht.render(ht.Scene(ht.Plane((0, 0, 1), (0, 0, -1)), camera, 1), samples=4, passes=["depth"])
    assert np.array_equal(camera.rays()[1].any(axis=2), radii < 2 / 3)
    assert np.array_equal(np.isfinite(image["depth"]), radii < 2 / 3)
    assert not image.rgb[radii > 0.72].any() and not image.alpha[radii > 0.72].any() and image.alpha[radii < 0.61].all()


@pytest.mark.parametrize(
    "camera",
    [
        ht.Camera((1, 2, 3), (0, 1, 0), (0.2, 1, 0), fov=70, aperture=0.5),
        ht.OrthographicCamera((1, 2, 3), height=3),
        ht.PanoramaCamera((1, 2, 3), (5, 0, 1), (0, 0, 1)),
        ht.CalibratedCamera.looking_at([[50, 2, 30], [0, 45, 20], [0, 0, 1]], (60, 36), (4e6, 2, 3), (4e6, 0, 0)),
    ],
)
def test_project_undoes_rays(camera):
    origins, directions = camera.rays((20, 12))
    assert np.linalg.norm(directions, axis=2) == pytest.approx(np.ones((12, 20)), abs=1e-12)
    assert camera.project(origins + 7 * directions, (20, 12)) == pytest.approx(pixel_grid(20, 12), abs=1e-7)
    if not isinstance(camera, ht.PanoramaCamera):
        assert np.isnan(camera.project(origins - directions, (20, 12))).all()


def test_looking_at_is_the_plain_camera_of_the_same_angle():
    calibrated = ht.CalibratedCamera.looking_at([[4, 0, 5.5], [0, 4, 3.5], [0, 0, 1]], (12, 8), (1, 2, 3), (0, 1, 0))
    copy = pickle.loads(pickle.dumps(calibrated))
    assert np.array(copy.rays()) == pytest.approx(np.array(ht.Camera((1, 2, 3), (0, 1, 0), fov=90).rays((12, 8))))
    assert copy.world_to_camera[:3] @ (0, 1, 0, 1) == pytest.approx([0, 0, 11**0.5])


def test_a_panorama_has_a_level_horizon_and_look_at_in_the_middle():
    camera = ht.PanoramaCamera(look_at=(0, 5, -5))
    places = camera.project([(0, 0, -1), (1, 0, 0), (-1, 1, 0), (0, 5, -5)], (360, 180)) + 0.5
    assert places == pytest.approx(np.array([(180, 90), (270, 90), (90, 45), (180, 45)]))


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_panorama_of_an_environment_is_its_image(up):
    texels = np.random.default_rng(0).random((8, 16, 3))
    camera = ht.PanoramaCamera(up=(0, 1, 0) if up == "y" else (0, 0, 1))
    scene = ht.Scene(None, camera, ht.Environment(texels), up=up)
    assert ht.render(scene, size=(16, 8), samples=1, integrator="whitted").rgb == pytest.approx(texels, abs=1e-4)


class _Slit(ht.Camera):
    def ray_through(self, x, y, aspect, u):
        return ht.Ray(self.position + Vec3(x, 0, 0), Vec3(0, -y, -1))


def test_a_users_camera_has_rays_but_no_inherited_project():
    origins, directions = _Slit((0, 0, 1)).rays((2, 1))
    assert origins.tolist() == [[[0.25, 0, 1], [0.75, 0, 1]]]
    assert directions[0, 0] == pytest.approx(np.array([0, -1, -2]) / 5**0.5)
    with pytest.raises(ht.HittableError, match="_Slit has its own ray_through"):
        _Slit((0, 0, 1)).project((0, 0, 0), (2, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"K": K.T}, "K must be .* transposed"),
        ({"K": K[:2]}, "K must be a 3 x 3"),
        ({"K": K * [[1], [0], [1]]}, "fy other than 0"),
        ({"world_to_camera": np.vstack([POSE, (0, 0, 0, 1)]).T}, "world_to_camera .* transpose"),
        ({"world_to_camera": 2 * POSE}, "scales"),
        ({"world_to_camera": POSE * [[1], [-1], [1]]}, "mirror"),
        ({"world_to_camera": POSE * np.nan}, "finite"),
        ({"size": (640.5, 480)}, "size must be a whole"),
        ({"distortion": (0.1, 0.2)}, "distortion must be OpenCV's 4, 5, 8, 12 or 14"),
        ({"distortion": [0] * 13 + [5]}, "right angle"),
        ({"distortion": np.ones(5), "model": "fisheye"}, "k1 to k4, not 5"),
        ({"model": "fish"}, "fisheye"),
    ],
)
def test_a_bad_calibration_is_refused(changes, message):
    with pytest.raises(ht.HittableError, match=f"CalibratedCamera: .*{message}"):
        ht.CalibratedCamera(**{"K": K, "world_to_camera": POSE, "size": SIZE} | changes)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ht.render(ht.Scene(None, ht.CalibratedCamera(K, POSE, SIZE)), size=(64, 64)), "calibrated for 640"),
        (lambda: ht.Camera((0, 0, 1)).rays(), r"Camera.rays: size must be"),
        (lambda: ht.Camera((0, 0, 1)).project([(1, 2)], SIZE), r"shape \(..., 3\)"),
        (lambda: ht.PanoramaCamera(look_at=(0, 3, 0)), "straight above"),
    ],
)
def test_other_mistakes(attempt, message):
    with pytest.raises(ht.HittableError, match=message):
        attempt()


def test_negative_focal_lengths_and_a_pose_in_float32():
    pose, K = np.identity(4, np.float32), np.array([[-160.0, 0, 64], [0, -160, 64], [0, 0, 1]])
    pose[2, 3], pose[3, 3] = 4, np.nextafter(np.float32(1), np.float32(0))
    camera = ht.CalibratedCamera(K, pose, (128, 128))
    np.testing.assert_allclose(camera.project((0.5, 0.25, 0)), (44, 54))
    image = ht.render(ht.Scene(ht.Sphere((0.5, 0.25, 0), 0.02), camera), samples=1, passes=["depth"])
    assert np.isfinite(image["depth"][54, 44]) and np.isfinite(image["depth"]).sum() < 9
    assert ht.Sphere().transformed(pose).bounds()[1][2] == 5
