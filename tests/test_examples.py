import runpy
from pathlib import Path

import numpy as np
import pytest

import hittable as ht
from hittable.testing import check_material, check_shape

EXAMPLES = Path(__file__).parents[1] / "examples"
IMAGES = [path for path in sorted(EXAMPLES.glob("*.*")) if path.suffix == ".xml" or "def scene(" in path.read_text()]


@pytest.mark.parametrize("path", IMAGES, ids=lambda path: path.name)
def test_an_example_gives_a_well_exposed_image(path):
    scene = ht.load(path) if path.suffix == ".xml" else runpy.run_path(path)["scene"]()
    image = ht.render(scene, size=(32, 24), samples=4)
    assert image.alpha.mean() > 0.1
    assert 0.02 < np.median(image.rgb) <= 1 and image.rgb.std() > 0.02


def test_the_example_classes_pass_the_checks():
    classes = runpy.run_path(EXAMPLES / "own_classes.py")
    check_shape(classes["Gem"]((1, 2, 3), 0.5))
    check_material(classes["Velvet"](0.5))


def test_the_textbooks_classes_and_integrator_agree_with_the_built_ins():
    example = runpy.run_path(EXAMPLES / "one_weekend.py")
    own = ht.render(example["scene"](), size=(64, 36), samples=32, integrator=example["RayColor"]())
    built_in = ht.render(example["scene"](ht.Sphere, ht.Lambertian, ht.Metal, ht.Dielectric), size=(64, 36), samples=32)
    np.testing.assert_allclose(own.rgb.mean(axis=(0, 1)), built_in.rgb.mean(axis=(0, 1)), rtol=0.01)
