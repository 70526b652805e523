import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import hittable as ht
from hittable.testing import check_shape

RANDOM = np.random.default_rng(0)
LOW, HIGH = np.array((-1.0, 0.0, 2.0)), np.array((1.0, 1.5, 3.0))


def rays(count, low=LOW, high=HIGH):
    random = np.random.default_rng(1)
    directions = random.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return random.uniform(low, high, (count, 3)) - 4 * directions, directions


def test_it_finds_the_first_crossing_of_the_trilinear_field():
    values = RANDOM.random((19, 12, 10)) ** 4 * (np.arange(19) > 9)[:, None, None]
    field = RegularGridInterpolator(
        list(map(np.linspace, LOW, HIGH, values.shape)), values, bounds_error=False, fill_value=0
    )
    (origins, directions), steps = rays(300), np.linspace(1, 7, 6001)
    is_inside = field(origins[:, None] + steps[:, None] * directions[:, None]) > 0.4
    expected = np.where(is_inside.any(axis=1), steps[is_inside.argmax(axis=1)], np.inf)
    shape = ht.Isosurface(values, 0.4, LOW, HIGH)
    found = ht.RayCaster(shape).cast(origins, directions).t
    assert np.isfinite(expected).sum() > 50 and (found <= expected + 1e-5).all()
    assert np.isclose(found, expected, atol=1.1e-3).mean() > 0.99  # the steps may pass over a corner
    plain = [hit.t if (hit := shape.hit(ht.Ray(*ray))) else np.inf for ray in zip(origins, directions, strict=True)]
    np.testing.assert_allclose(found, plain, atol=1e-4)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.float32])
def test_a_single_voxel_shows(dtype):
    values = np.zeros((101, 101, 101), dtype)
    values[64, 40, 8] = 1  # on the faces of blocks
    caster = ht.RayCaster(ht.Isosurface(values, 0.99))
    for axis in np.identity(3):
        assert caster.cast((0.64, 0.4, 0.08) + 2 * axis, -axis).t == pytest.approx(2 - 1e-4, abs=1e-5)


def ball(size=12):
    x, y, z = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j, -1 : 1 : size * 1j]
    return ht.Isosurface(1 - x * x - y * y - z * z, 0.5, (-1, -1, -1), (1, 1, 1))


def test_its_normals_are_smooth():
    """Central differences of a quadratic are exact, where the facets' own normals are several degrees off."""
    hits = ht.RayCaster(ball()).cast(*rays(500, -0.3, 0.3))
    np.testing.assert_allclose(hits.normal, hits.point / np.linalg.norm(hits.point, axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("shape", [ball(), ht.Isosurface(RANDOM.random((3, 3, 3)))], ids=["ball", "cut by its box"])
def test_it_passes_the_checks(shape):
    check_shape(shape)


def test_it_is_a_solid_that_light_cannot_leak_into():
    mask = RANDOM.random((9, 9, 9)) > 0.6
    for level in (0.5, 0):  # at 0 the surface lies in the faces of cells
        caster, (origins, directions) = ht.RayCaster(ht.Isosurface(mask, level)), rays(2000, 0, 1)
        assert np.mean(np.bincount(caster.cast_all(origins, directions).ray, minlength=2000) % 2) < 0.002
    cut = ht.RayCaster(ball().clipped((0, 0, 0.1), (0, 0, 1)) - ht.Sphere((0, 0, 0.1), 0.2))
    np.testing.assert_allclose(cut.cast([(0, 0, 2), (0.4, 0, 2)], (0, 0, -1)).t, [2.1, 1.9], 1e-5)
    image = ht.render(ht.Scene(ball(40).with_material(ht.Lambertian(1)), background=1), size=(32, 32), samples=16)
    assert image.rgb.min() > 0.85 and image.rgb.mean() == pytest.approx(1, abs=0.005)


def test_rows_of_levels_share_the_array():
    shells = ball()._replace(level=np.array([0.5, 0.9]))
    assert len(ht.RayCaster(shells).cast_all((0.01, 0.02, 3), (0, 0, -1)).t) == 4


@pytest.mark.parametrize("values", [np.ones((4, 4)), np.ones((1, 4, 4)), np.ones((2, 2, 2, 3))])
def test_other_shapes_of_array_are_refused(values):
    with pytest.raises(ht.HittableError, match=r"Isosurface: values must be a 3D array"):
        ht.Isosurface(values)
