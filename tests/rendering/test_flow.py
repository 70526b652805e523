"""Optical flow, against points that are moved by hand and projected by OpenCV."""

import cv2
import numpy as np
import pytest
from meshes import ball_arrays

import hittable as ht
from hittable.kernel import Vec3

SIZE = 160, 120
K = np.array([[140.0, 0, 81.2], [0, 138.0, 58.9], [0, 0, 1]])
LENS = np.array([-0.25, 0.08, 0.002, -0.001, -0.01])
PIXELS = np.dstack(np.meshgrid(*map(np.arange, SIZE)))
FRONT = ht.OrthographicCamera((0, 0, 5), height=2)


def rendered(world, camera, size=SIZE, shutter=0):
    names = "flow", "position", "object_id", "primitive"
    return ht.render(ht.Scene(world, camera, 1), size=size, samples=1, bounces=0, shutter=shutter, passes=names)


def pose(rotation, offset, about=(0, 0, 0)):
    linear = cv2.Rodrigues(np.array(rotation, float))[0]
    return np.vstack([np.column_stack([linear, np.add(about, offset) - linear @ about]), (0, 0, 0, 1)])


def applied(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.mark.parametrize(
    ("site", "shutter"),
    [(np.zeros(3), 0), (np.zeros(3), 0.5), (np.array([5e5, 0, 4e6]), 0)],
    ids=["sharp", "open", "far"],
)
def test_flow_under_a_moving_distorted_camera(site, shutter):
    vertices, faces = ball_arrays(2)
    squash, spin = np.diag([1.2, 0.7, 1.0, 1.0]), pose((0.2, 0.9, -0.3), (0.3, 0.2, -0.4), site)
    inner, turn = pose((0, 0, 0.5), (0.1, 0, 0)), pose((0.3, 0, 0.2), np.add(site, (1.3, 0.6, 0)))
    later = vertices + 0.2 * np.sin(3 * vertices[:, ::-1])
    world = [
        ht.Quad(np.add(site, (-3, -1, 2)), (6, 0, 0), (0, 0, -4)),
        (ht.Box(site - 0.5, site + 0.5) - ht.Sphere(site, 0.6)).named("cut").moving(spin),
        ht.Sphere(radius=0.5).moving(inner @ squash).transformed(turn).moving((0, 0.25, 0)),
        ht.Mesh(vertices, faces).moving(vertices=later).scaled(0.6).translated(np.add(site, (-1.6, 0, 0))).moving(spin),
    ]
    start = ht.CalibratedCamera.looking_at(K, SIZE, np.add(site, (0.2, 1, 4)), site, distortion=LENS)
    zoomed = K * [[1.05], [1.05], [1]]
    end = ht.CalibratedCamera.looking_at(
        zoomed, SIZE, np.add(site, (0.7, 1.2, 3.8)), np.add(site, (0.2, 0, 0)), distortion=LENS
    )
    image = rendered(world, start.moving(to=end), shutter=shutter)
    ids, points = image["object_id"], image["position"].copy()
    assert np.bincount(ids.ravel() + 1).min() > 500

    points[ids == 1] = applied(spin, points[ids == 1])
    points[ids == 2] = applied(turn @ inner @ squash @ np.linalg.inv(turn), points[ids == 2])
    points[ids == 2] += 0, 0.25, 0
    corners, own = faces[image["primitive"][ids == 3]], (points[ids == 3] - site - (-1.6, 0, 0)) / 0.6
    weights = np.linalg.solve(vertices[corners].swapaxes(1, 2), own[..., None])
    points[ids == 3] = applied(spin, (weights * later[corners]).sum(axis=1) * 0.6 + np.add(site, (-1.6, 0, 0)))
    in_camera = applied(np.asarray(end.world_to_camera), points)
    in_camera[ids < 0] = start.rays()[1][ids < 0] @ end.world_to_camera[:3, :3].T
    expected = cv2.projectPoints(in_camera.reshape(-1, 3), np.zeros(3), np.zeros(3), zoomed, LENS)[0]
    error = abs(image["flow"] - (expected.reshape(PIXELS.shape) - PIXELS)).max()
    assert error < 0.001 and abs(image["flow"]).mean() > 3


def test_flow_is_columns_and_rows_and_what_is_still_has_none():
    world = [ht.Sphere((-0.5, 0.5, 0), 0.3).moving((2, 3, 0)), ht.Sphere((0.5, 0.5, 0), 0.3)]
    assert rendered(world, FRONT, (2, 2))["flow"].tolist() == [[[2, -3], [0, 0]], [[0, 0], [0, 0]]]


def test_a_cap_stays_while_its_solid_moves_through_the_plane():
    solid = ht.Box((-2, -2, -1), (2, 2, 1)).moving((1, 0, 0)).clipped((0, 0, 0), (0, 0, 1))
    assert rendered(solid.moving((0, 1, 0)), FRONT, (2, 2))["flow"] == pytest.approx(np.tile([0, -1], (2, 2, 1)))


def test_the_sky_does_not_move_as_a_camera_travels_and_a_panorama_wraps_round():
    for travelling in (
        ht.Camera((0, 0, 1)).moving(ht.Camera((9, 0, 1), (9, 0, 0))),
        FRONT.moving(FRONT._replace(height=3)),
    ):
        assert abs(rendered(None, travelling, (8, 6))["flow"]).max() < 1e-6
    turning = ht.PanoramaCamera(look_at=(0, 0, -1)).moving(ht.PanoramaCamera(look_at=(1, 0, -1)))
    assert rendered(None, turning, (16, 8))["flow"] == pytest.approx(np.tile([-2, 0], (8, 16, 1)), abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_the_sky_does_not_move_as_an_orthographic_camera_turns():
    turning = FRONT.moving(ht.OrthographicCamera((1, 2, 5), height=2))
    assert not rendered(None, turning, (8, 6))["flow"].any()


def test_a_point_that_goes_behind_the_camera_or_beyond_the_fold_has_no_flow():
    """The lens folds at 45 degrees, and OpenCV would put a point at 60 degrees back in the middle."""
    camera = ht.CalibratedCamera([[30, 0, 0], [0, 30, 0], [0, 0, 1]], np.eye(4), (1, 1), (-1 / 3, 0, 0, 0))
    wall = ht.Plane((0, 0, 1), (0, 0, -1))
    flows = [
        rendered(wall.moving(to), camera, (1, 1))["flow"][0, 0, 0] for to in [(0.9, 0, 0), (1.7, 0, 0), (0, 0, -2)]
    ]
    assert flows == pytest.approx([30 * 0.9 * (1 - 0.81 / 3), np.nan, np.nan], nan_ok=True)


class _Slit(ht.BaseCamera):
    def ray_through(self, x, y, aspect, u):
        return ht.Ray(Vec3(x, 0, 5), Vec3(0, 0, -1))


def test_a_users_camera_must_project_only_if_something_moves():
    assert not rendered(ht.Sphere(), _Slit(), (2, 2))["flow"].any()
    with pytest.raises(ht.HittableError, match="'flow' needs _Slit to define its own project_to_ndc"):
        rendered(ht.Sphere().moving((1, 0, 0)), _Slit(), (2, 2))
