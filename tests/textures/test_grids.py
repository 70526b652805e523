"""Grids, colour maps and bump maps."""

import math

import numpy as np
import pytest
from measurements import probe
from scipy.interpolate import RegularGridInterpolator

import hittable as ht

LOW, HIGH = (-1, 0, -0.5), (1, 2, 0.75)
VIRIDIS = [(0.267004, 0.004874, 0.329415), (0.993248, 0.906157, 0.143936)]  # its published ends, in sRGB


def on_plane(texture):
    """A texture's values in the plane z = 0, and where they are."""
    scene = ht.Scene(
        ht.Plane(normal=(0, 0, 1), material=ht.Emissive(texture)), ht.OrthographicCamera((0, 1, 1), (0, 1, 0), height=3)
    )
    image = ht.render(scene, size=(23, 23), samples=1, integrator="whitted", filter="box", passes=["position"])
    return image.rgb, image["position"]


@pytest.mark.parametrize("shape", [(3, 4, 5), (5, 3, 2), (3, 4, 5, 3)])
@pytest.mark.parametrize("method", ["linear", "nearest"])
def test_a_grid_interpolates_as_scipy_does(shape, method):
    values = np.random.default_rng(0).random(shape)
    found, points = on_plane(ht.Grid(values, LOW, HIGH, filter="trilinear" if method == "linear" else method))
    field = RegularGridInterpolator(list(map(np.linspace, LOW, HIGH, shape)), values, method, False, 0)
    is_clear = (abs(points[..., :2] - (0, 1)) > 1e-6).all(axis=2)  # of ties between voxels
    np.testing.assert_allclose(found[is_clear], (np.atleast_3d(field(points)) * np.ones(3))[is_clear], atol=1e-5)


def test_a_colour_map_as_a_texture_and_for_arrays():
    values = np.random.default_rng(0).uniform(0, 5, (3, 4, 5))
    grid = ht.Grid(values, LOW, HIGH)
    np.testing.assert_allclose(
        on_plane(ht.ColorMap(grid, "magma", 1, 4))[0], ht.color_map(on_plane(grid)[0][..., 0], "magma", 1, 4), atol=1e-4
    )
    np.testing.assert_allclose(ht.color_map([3, 7]), ht.srgb(VIRIDIS), atol=1e-5)
    np.testing.assert_allclose(ht.color_map([9, -1], "viridis_r", 0, 1), ht.srgb(VIRIDIS), atol=1e-5)
    np.testing.assert_allclose(
        ht.color_map([0, 1, 4, np.nan], ["red", "blue"])[1:], [(0.75, 0, 0.25), (0, 0, 1), [np.nan] * 3]
    )
    ends = ht.srgb(VIRIDIS)
    np.testing.assert_allclose(
        [ht.color_map([0, 5], low=10), ht.color_map([20, 30], high=10)], ends[[[0, 0], [1, 1]]], atol=1e-5
    )
    np.testing.assert_allclose(ht.color_map(np.ma.masked_less([0, 1, -99], 0)), [*ends, [np.nan] * 3], atol=1e-5)
    as_matplotlibs = lambda x: np.column_stack([x, 0 * x, 1 - x, 1 + 0 * x])  # noqa: E731
    np.testing.assert_allclose(ht.color_map([0, 0.5, 1], as_matplotlibs)[1], ht.srgb([0.5, 0, 0.5]), atol=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.Grid(np.ones((4, 4))), r"Grid: values must be a 3D array, not one of shape \(4, 4\)"),
        (lambda: ht.Grid(np.full((2, 2, 2), np.inf)), r"Grid: values must be finite, but has inf at \[0, 0, 0\]"),
        (lambda: ht.Grid(np.ones((2, 2, 2)), max=(1, 0, 1)), "min must be below max"),
        (lambda: ht.ColorMap(0.5, "virdis"), "ColorMap: colors .* did you mean 'viridis'"),
        (lambda: ht.color_map([1], 3), "color_map: colors must be a colour map"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()


class Rising(ht.Texture):
    by: int

    def value_at(self, hit):
        return (hit.local_point.x, hit.uv[0], hit.point.x)[self.by]


def flat(kind, material):
    if kind == "quad":
        return ht.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0), material=material)
    return ht.Mesh([(-1, -1, 0), (1, -1, 0), (-1, 3, 0)], [(0, 1, 2)], uvs=[(0, 0), (1, 0), (0, 2)], material=material)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("kind", ["quad", "mesh"])
@pytest.mark.parametrize(("by", "slope"), [(0, 0.2), (1, 0.1), (2, 0.6)])
def test_a_bump_map_tilts_the_normal_by_its_slope(kind, by, slope, compiled):
    shape = flat(kind, ht.Lambertian(bump_map=Rising(by), bump_height=0.2)).scaled(3)
    scene = ht.Scene(shape, probe((0.3, 0.2, 2), (0.3, 0.2, 0)))
    normal = 2 * ht.render(scene, size=(1, 1), samples=1, integrator="normals", compiled=compiled).rgb[0, 0] - 1
    np.testing.assert_allclose(normal, np.array((-slope, 0, 1)) / math.hypot(slope, 1), atol=2e-3)


def test_bumps_keep_their_slope_far_from_the_origin():
    ramp = ht.Grid(np.linspace(0, 1, 2)[:, None, None], (1e4, -1, -1), (1e4 + 1, 1, 1))
    floor = ht.Plane((1e4, 0, 0), (0, 0, 1), material=ht.Lambertian(bump_map=ramp, bump_height=0.3))
    scene = ht.Scene(floor, probe((1e4 + 0.5, 0, 2), (1e4 + 0.5, 0, 0)))
    x, _, z = 2 * ht.render(scene, size=(1, 1), integrator="normals").rgb[0, 0] - 1
    assert -x / z == pytest.approx(0.3, rel=0.05)


def test_bumps_add_to_a_normal_map_and_work_in_a_mix():
    bumped = ht.Lambertian(1, bump_map=Rising(0), bump_height=0.4, normal_map=(0.5 - 0.1, 0.5, 1))
    for material in (bumped, ht.Mix(bumped, ht.Lambertian(), 0)):
        scene = ht.Scene(
            flat("quad", material), probe((0, 0, 2), (0, 0, 0)), 0, ht.SunLight((1, 0, -1), math.pi, angle=0)
        )
        expected = (0.6 + 1) / math.hypot(0.6, 1) / math.sqrt(2)
        assert ht.render(scene, size=(2, 2), samples=4, bounces=1).rgb.mean() == pytest.approx(expected, rel=3e-3)
