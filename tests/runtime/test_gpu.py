"""How the GPU is opened, filled and refused."""

import gc

import meshes
import numpy as np
import pytest
from feature_scenes import bvhs
from same_paths import SINGLE_PATHS, assert_same_image

import hittable as ht
from hittable.runtime import driver, gpu, names

TINY = {"size": (8, 8), "samples": 1, "integrator": "normals", "device": "cuda"}


def test_without_a_driver_nothing_moves_to_the_cpu(monkeypatch):
    monkeypatch.setattr(driver, "LIBRARY", "no-such-library")
    monkeypatch.setattr(names, "open_gpu", gpu.Gpu)
    with pytest.raises(ht.HittableError, match="'cuda' needs NVIDIA's driver"):
        ht.render(ht.Sphere(), **TINY)
    with pytest.raises(ht.HittableError, match="'cuda' needs NVIDIA's driver"):
        ht.RayCaster(ht.Sphere(), device="cuda")


@pytest.mark.parametrize(
    ("name", "message"), [("gpu", "did you mean 'cuda'"), (0, "device must be"), ("cuda:1", "this machine has 1")]
)
def test_a_wrong_name(simulated, name, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.render(ht.Sphere(), device=name)


def test_a_gpu_that_is_too_old(simulated, monkeypatch):
    monkeypatch.setitem(simulated.attributes, "COMPUTE_CAPABILITY_MAJOR", 6)
    with pytest.raises(ht.HittableError, match=r"compute capability 6\.0, and 7\.0 is needed"):
        gpu.Gpu(0)


def leave_free(simulated, monkeypatch, size):
    gc.collect()
    monkeypatch.setattr(simulated.memory, "limit", simulated.memory.limit - simulated.memory.free_bytes + size)


def test_waves_fit_the_free_memory_or_the_error_says_so(simulated, monkeypatch):
    settings = TINY | {"size": (200, 130)}
    roomy = ht.render(ht.Sphere(), **settings).rgb
    leave_free(simulated, monkeypatch, 4 << 20)
    assert np.array_equal(ht.render(ht.Sphere(), **settings).rgb, roomy)
    leave_free(simulated, monkeypatch, 100_000)
    with pytest.raises(ht.HittableError, match="too little free memory"):
        ht.render(ht.Sphere(), **settings)


def test_waves_leave_room_for_the_threads_stacks(simulated, monkeypatch):
    """The stacks take three quarters of the memory, so waves in half of all of it would not fit beside them."""
    mesh, settings = meshes.ball(2), TINY | {"size": (200, 130)}
    monkeypatch.setattr(simulated, "stack_limit", 0)
    monkeypatch.setattr(names, "open_gpu", gpu.Gpu)  # each is new, so it loads its functions again
    roomy = ht.render(mesh, **settings).rgb
    monkeypatch.setattr(simulated, "resident_threads", (12 << 20) // simulated.stack_limit)
    simulated.stack_limit = 0
    leave_free(simulated, monkeypatch, 16 << 20)
    assert np.array_equal(ht.render(mesh, **settings).rgb, roomy)


def test_blocks_of_a_real_gpus_size(simulated, monkeypatch):
    monkeypatch.setitem(simulated.attributes, "MAX_THREADS_PER_BLOCK", 1024)
    monkeypatch.setattr(names.open_gpu(0), "_threads", threads := gpu.Gpu(0)._threads)
    settings = SINGLE_PATHS | {"size": (40, 30)}
    assert threads == 256
    assert_same_image(ht.render(bvhs(), device="cuda", **settings), ht.render(bvhs(), **settings))


def test_a_mesh_is_uploaded_once_and_freed_with_its_object(simulated):
    ht.render(meshes.ball(2), **TINY)
    gc.collect()
    free, mesh, sent = simulated.memory.free_bytes, meshes.ball(6), []
    for angle in (10, 20):
        before = simulated.uploaded
        ht.render(mesh.rotated((0, 1, 0), angle), **TINY)
        sent.append(simulated.uploaded - before)
    assert sent[0] > mesh.faces.size * 12 > 10 * sent[1]
    del mesh
    gc.collect()
    assert simulated.memory.free_bytes == free


def test_the_host_does_not_wait_for_each_stage(simulated):
    scene = ht.Scene(ht.Sphere(material=ht.Lambertian(0.99, emission=1, two_sided=True)), ht.Camera((0, 0, 0.5)))
    before = simulated.calls.copy()
    ht.render(scene, size=(4, 4), samples=4, bounces=40, device="cuda")
    made = simulated.calls - before
    assert made["cuLaunchKernel"] > 50 * (made["cuMemcpyDtoH_v2"] + made["cuCtxSynchronize"])


def test_ptx_is_cached_on_disk(simulated, caplog, monkeypatch):
    ht.render(ht.Sphere(), **TINY)
    monkeypatch.setattr(names, "open_gpu", gpu.Gpu)  # each is new, so it asks for its stages again
    with caplog.at_level("INFO", "hittable"):
        ht.render(ht.Sphere(), **TINY)
    assert not caplog.records


def test_a_class_that_cannot_be_compiled_is_named(simulated):
    class Talkative(ht.Lambertian):
        def scatter(self, ray, hit, u):
            return open("no")

    with pytest.raises(ht.HittableError, match=r"Talkative\.scatter cannot be compiled"):
        ht.render(ht.Sphere(material=Talkative()), device="cuda")
