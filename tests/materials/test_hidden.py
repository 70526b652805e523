"""A surface that is hidden from the camera."""

import numpy as np
import pytest
from manual import manuals_integrators

import hittable as ht


@pytest.mark.parametrize("how", ["path", "whitted", "own", "plain"])
def test_it_shows_only_in_a_mirror(how):
    """The camera looks through a lamp at a mirror, which gives back half of that lamp."""
    lamp = ht.Quad((-9, -9, 1), (18, 0, 0), (0, 18, 0), material=ht.Emissive(1, two_sided=True, to_camera="hidden"))
    mirror = ht.Quad((-9, -9, 0), (18, 0, 0), (0, 18, 0), material=ht.Metal(0.5))
    scene = ht.Scene([lamp, mirror], ht.OrthographicCamera((0, 0, 5)), 0)
    integrator = {"own": manuals_integrators()["PathTracer"](), "plain": "path"}.get(how, how)
    passes = ["depth"] * (how == "path")
    image = ht.render(scene, size=(2, 2), samples=2, integrator=integrator, compiled=how != "plain", passes=passes)
    np.testing.assert_allclose(image.rgb, 0.5, rtol=1e-5)
    for name in passes:
        np.testing.assert_allclose(image[name], 5, rtol=1e-5)
