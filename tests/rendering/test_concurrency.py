"""Rendering from several threads at once, and from other processes."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import meshes
import numpy as np
import pytest

import hittable as ht

SCRIPT = """
import multiprocessing, sys
import hittable as ht

class Radiance(ht.Texture):
    level: float

    def value_at(self, hit):
        return self.level

def brightness(scene):
    return float(ht.render(scene, size=(8, 8), samples=2).rgb.mean())

if __name__ == "__main__":
    scenes = [ht.Scene(ht.Plane(material=ht.Emissive(Radiance(k))), ht.Camera((0, 1, 0))) for k in range(1, 5)]
    brightness(scenes[0])
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(*pool.map(brightness, scenes))
"""


def test_threads_that_compile_and_render_at_once_get_their_own_images():
    class Radiance(ht.Texture):
        level: float

        def value_at(self, hit):
            return 0.5 * self.level

    mesh = meshes.ball(3)

    def middle(level):
        scene = ht.Scene(mesh.with_material(ht.Emissive(Radiance(level))), ht.Camera((0, 0, 3), fov=10))
        return ht.render(scene, size=(70, 70), samples=4, integrator=("path", "whitted")[level % 2]).rgb.mean()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(middle, range(1, 13))) == pytest.approx(0.5 * np.arange(1, 13))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_pool_of_processes_renders_a_scripts_own_class(method, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    said = subprocess.run([sys.executable, "script.py", method], cwd=tmp_path, capture_output=True, timeout=300)
    assert [float(word) for word in said.stdout.split()] == pytest.approx([1, 2, 3, 4]), said.stderr


def test_a_ray_caster_says_what_to_send_in_its_place():
    with pytest.raises(TypeError, match="send its world"):
        pickle.dumps(ht.RayCaster(ht.Sphere()))
