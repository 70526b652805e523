import itertools
import math

import numpy as np
import pytest
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3, dot, length, unit

MIDDLE = Vec3(0.5, 0.5, 0.5)
CAMERAS = [ht.Camera, ht.OrthographicCamera]


def test_fov_is_vertical_and_the_image_starts_at_the_top_left():
    ray = ht.Camera((1, 2, 3), (1, 2, 0), fov=90).ray_through(0, 0, 2, MIDDLE)
    assert ray.origin == (1, 2, 3)
    assert ray.direction == approx(unit((-2, 1, -1)))


def test_orthographic_rays_are_parallel():
    assert ht.OrthographicCamera((0, 0, 5), height=4).ray_through(1, 0, 1.5, MIDDLE) == ((3, 2, 5), (0, 0, -1))


@pytest.mark.parametrize(("focus", "depth"), [({}, 5), ({"focus_distance": 2}, 2)])
def test_rays_from_all_over_the_lens_meet_on_the_plane_of_focus(focus, depth):
    camera = ht.Camera((0, 0, 5), fov=90, aperture=0.5, **focus)
    for u in [Vec3(1.0, 0.1, 0), Vec3(0.25, 0.6, 0)]:
        ray = camera.ray_through(0.75, 0, 1, u)
        assert length(ray.origin - (0, 0, 5)) == approx(0.25 * math.sqrt(u.x))
        assert ray.at(depth / -ray.direction.z) == approx((depth / 2, depth, 5 - depth))


@pytest.mark.parametrize(
    ("position", "up", "top"),
    [((0, 5, 0), (0, 1, 0), (0, 0, -1)), ((0, -5, 0), (0, 1, 0), (0, 0, 1)), ((0, 0, 5), (0, 0, 1), (0, 1, 0))],
)
def test_looking_along_up_keeps_x_to_the_right(position, up, top):
    ray = ht.Camera(position, up=up, fov=90).ray_through(1, 0, 1, MIDDLE)
    assert ray.direction == approx(unit(-unit(position) + (1, 0, 0) + top))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"look_at": (0, 0, 1)}, "look_at must differ from position"),
        ({"up": (0, 0, 0)}, "up must not be zero"),
        ({"fov": 180}, "fov must be strictly between 0 and 180"),
        ({"aperture": -1}, "aperture must be"),
        ({"fov": [30, 40]}, "fov must be a single value"),
    ],
)
def test_bad_cameras_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ht.Camera((0, 0, 1), **arguments)


def image_coordinates(camera, point, aspect):
    """Where a point appears, from -1 to 1, found from the rays through the middle and the edges."""
    middle, *edges = (camera.ray_through(x, y, aspect, MIDDLE) for x, y in [(0.5, 0.5), (1, 0.5), (0.5, 0)])
    depth = dot(point - middle.origin, middle.direction)
    assert depth > 0
    spans = [edge.at(depth / dot(edge.direction, middle.direction)) - middle.at(depth) for edge in edges]
    return [dot(point - middle.at(depth), span) / dot(span, span) for span in spans]


@pytest.mark.parametrize("cls", CAMERAS)
@pytest.mark.parametrize(("aspect", "elevation"), [(2, 25), (0.5, -40), (1, 90)])
def test_framing_just_fits_the_bounded_parts(cls, aspect, elevation):
    low, high = (500_000, 1, -3), (500_004, 2, 5)
    world = ht.Group([ht.Plane(), ht.Box(low, high)])
    camera = cls.framing(world, 110, elevation, margin=0.25, aspect=aspect)
    corners = itertools.product(*zip(low, high, strict=True))
    assert np.abs([image_coordinates(camera, Vec3(*corner), aspect) for corner in corners]).max() == approx(1 / 1.25)


def test_a_framed_sphere_touches_the_sides_of_the_view():
    assert length(ht.Camera.framing(ht.Sphere(radius=3), margin=0, fov=60).position) == approx(6)


@pytest.mark.parametrize(
    ("up", "azimuth", "elevation", "direction"),
    [("y", 0, 0, (0, 0, 1)), ("y", 90, 45, (1, 1, 0)), ("z", 0, 0, (0, -1, 0)), ((0, 0, 2), 90, 45, (1, 0, 1))],
)
def test_azimuth_and_elevation_follow_up(up, azimuth, elevation, direction):
    assert unit(ht.Camera.framing(ht.Sphere(), azimuth, elevation, up).position) == approx(unit(direction))


@pytest.mark.parametrize("cls", CAMERAS)
@pytest.mark.parametrize(
    "world", [ht.Group(), ht.Plane(), ht.Box((0, 0, 0), (0, 0, 0)), ht.Box((0, 0, -1), (0, 0, 1)), ht.Scene()]
)
def test_framing_copes_with_worlds_of_no_width(cls, world):
    camera = cls.framing(world, 0, 0)
    assert camera.look_at == (0, 0, 0)
    assert camera.position.z > 1


@pytest.mark.parametrize("field", ["position", "look_at", "up"])
@pytest.mark.parametrize(
    "make",
    [
        ht.Camera,
        ht.OrthographicCamera,
        ht.PanoramaCamera,
        lambda **fields: ht.CalibratedCamera.looking_at(np.identity(3), (2, 2), **fields),
    ],
)
def test_a_camera_that_float32_cannot_hold_is_refused(make, field):
    with pytest.raises(ht.HittableError, match=rf"{field} must be between -1e\+30 and 1e\+30"):
        make(**{"position": (0, 0, 5), field: (0, 1, -1e300)})


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda: ht.Camera((0, 0, 5), aperture=1e300), "aperture"),
        (lambda: ht.OrthographicCamera((0, 0, 5), height=1e300), "height"),
        (
            lambda: ht.CalibratedCamera(np.identity(3), np.column_stack([np.eye(3), (0, 0, 1e300)]), (2, 2)),
            "translation",
        ),
    ],
)
def test_so_are_such_lengths(make, field):
    with pytest.raises(ht.HittableError, match=rf"{field} .*1e\+30"):
        make()
