import warnings

import numpy as np
import pytest

import hittable as ht
from hittable.kernel import Vec3

WIDTH = 48


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("cornell-box", 0.01), ("cornell-box-v05", 0.01), ("veach-mis", 0.01), ("veach-mis-v05", 0.01)],
)
def test_the_mean_away_from_area_lights_is_mitsubas(mi, data, name, tolerance):
    folder = data / "mitsuba" / name
    scene = ht.load(folder / "scene.xml")
    size = WIDTH, WIDTH * scene.settings["size"][1] // scene.settings["size"][0]
    twin = folder / "scene_mi3.xml"  # Mitsuba 3 refuses the old dialect
    reference = mi.load_file(str(twin if twin.exists() else folder / "scene.xml"))
    parameters = mi.traverse(reference.sensors()[0])
    parameters["film.size"] = size
    parameters.update()
    ours = np.array([ht.render(scene, size=size, samples=16, seed=seed).rgb for seed in range(8)])
    theirs = np.array([np.array(mi.render(reference, spp=16, seed=seed)) for seed in range(8)])
    # Emitters and their mirror images are so bright that their noise would hide any other difference.
    is_bright = np.pad(np.concatenate([ours, theirs]).max(axis=(0, 3)) > 8, 1)
    kept = ~np.lib.stride_tricks.sliding_window_view(is_bright, (3, 3)).any(axis=(2, 3))
    a, b = (images[:, kept].mean(axis=1) for images in (ours, theirs))
    error = np.sqrt((a.var(axis=0, ddof=1) + b.var(axis=0, ddof=1)) / len(a)) / b.mean(axis=0)
    assert kept.mean() > 0.5
    assert error.max() < tolerance
    assert (abs(a.mean(axis=0) / b.mean(axis=0) - 1) < tolerance + 3 * error).all()


@pytest.mark.parametrize(("name", "approximations"), [("veach-bidir", []), ("staircase2", ["principled"])])
def test_a_scene_of_meshes_has_mitsubas_depths(mi, data, name, approximations):
    path = data / "mitsuba" / name / "scene.xml"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scene = ht.load(path)
    assert len(caught) == len(approximations)
    assert all(word in str(warning.message) for word, warning in zip(approximations, caught, strict=True))
    reference = mi.load_file(str(path))
    for x, y in np.random.default_rng(0).random((10, 2)):
        ray, _ = reference.sensors()[0].sample_ray(0, 0, (x, y), (0.5, 0.5))
        hit = scene.world.hit(scene.camera.ray_through(x, y, 1.0, Vec3(0, 0, 0)))
        np.testing.assert_allclose(hit.point, reference.ray_intersect(ray).p, atol=2e-3)
