import meshes
import numpy as np
import pytest

import hittable as ht
from hittable.runtime import names

pytestmark = pytest.mark.usefixtures("gpu")
CENTER = np.array([1e6, 0.0, 0.0])
RAYS = meshes.directions(1500)


def on_gpu(array):
    return names.open_gpu(0).copy_of(np.asarray(array))


class Viewed:
    """Another library's view of an array on the GPU."""

    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes


@pytest.fixture
def caster(gpu):
    """A hollow ball, from radius 2 to 3, around a cube."""
    shell = ht.Sphere(CENTER, 3) - ht.Sphere(CENTER, 2)
    return ht.RayCaster(ht.Group([shell, meshes.cube().translated(CENTER)]), device="cuda")


def test_queries_give_what_geometry_says(caster):
    to_cube = 1 / abs(RAYS).max(axis=1)
    hits = caster.cast(CENTER, RAYS)
    assert isinstance(hits.t, np.ndarray)
    np.testing.assert_allclose(hits.t, to_cube, rtol=1e-5)
    np.testing.assert_allclose(hits.point - CENTER, RAYS * to_cube[:, None], atol=1e-5)
    assert np.array_equal(caster.occluded(CENTER, RAYS, t_max=1.3), to_cube < 1.3)
    crossings = caster.cast_all(CENTER, RAYS)
    assert np.array_equal(crossings.ray, np.repeat(np.arange(len(RAYS)), 3))
    np.testing.assert_allclose(crossings.t.reshape(-1, 3), to_cube[:, None] * [1, 0, 0] + [0, 2, 3], rtol=1e-5)
    assert caster.contains(CENTER + np.outer([0.5, 1.9, 2.5, 3.5], (0, 1, 0))).tolist() == [True, False, True, False]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_on_the_gpu_give_arrays_on_the_gpu(caster, dtype):
    hits = caster.cast(CENTER, on_gpu(RAYS.reshape(30, 50, 3).astype(dtype)), t_min=on_gpu(np.full((30, 1), 2.5)))
    assert hits.t.__cuda_array_interface__["shape"] == (30, 50)
    np.testing.assert_allclose(np.asarray(hits.t), 3, rtol=1e-5)
    np.testing.assert_allclose(np.asarray(caster.cast(hits.point, -RAYS.reshape(30, 50, 3)).t), 1, rtol=1e-4)


def test_a_strided_view_is_read_where_it_lies(caster):
    transposed = Viewed(on_gpu(RAYS.T), shape=RAYS.shape, strides=(8, 8 * len(RAYS)))
    np.testing.assert_allclose(np.asarray(caster.cast(CENTER, transposed).t), 1 / abs(RAYS).max(axis=1), rtol=1e-5)


def test_rays_on_the_gpu_are_not_copied(simulated):
    caster = ht.RayCaster(meshes.cube(), device="cuda")
    directions = on_gpu(RAYS)
    caster.cast((0, 0, 0), directions)
    before = simulated.uploaded
    caster.cast((0, 0, 0), directions)
    assert simulated.uploaded - before < RAYS.nbytes / 20


def test_rays_with_unequal_numbers_of_crossings(gpu):
    heights = np.random.default_rng(0).uniform(0, 5.5, 300)
    onion = ht.RayCaster(ht.Sphere((0, 0, 0), np.arange(1.0, 6.0)), device="cuda")
    crossings = onion.cast_all(np.outer(heights, (0, 1, 0)), (1, 0, 0))
    expected = [(k, (r**2 - y**2) ** 0.5) for k, y in enumerate(heights) for r in range(1, 6) if r > y]
    np.testing.assert_allclose(np.column_stack([crossings.ray, crossings.t]), expected, rtol=1e-3)


def test_no_rays_and_invalid_rays(caster):
    assert caster.cast(np.empty((0, 3)), (0, 0, 1)).t.shape == (0,)
    assert len(caster.cast_all((0, 0, 0), (0, 1, 0)).t) == 0
    assert not caster.occluded([CENTER, (np.nan, 0, 0), CENTER], [(0, 0, 0), (1, 0, 0), (np.inf, 0, 0)]).any()


def test_arrays_that_the_gpu_cannot_read_are_refused(caster):
    with pytest.raises(ht.HittableError, match="directions is on a GPU, where it must be float32 or float64"):
        caster.cast(CENTER, on_gpu(np.ones((2, 3), np.int32)))
    with pytest.raises(ht.HittableError, match="directions is not in the memory of 'cuda:0'"):
        caster.cast(CENTER, Viewed(on_gpu(RAYS), data=(RAYS.ctypes.data, False)))
    with pytest.raises(ht.HittableError, match=r"directions is on a GPU.*device='cuda'"):
        ht.RayCaster(ht.Sphere()).cast(CENTER, on_gpu(RAYS))
