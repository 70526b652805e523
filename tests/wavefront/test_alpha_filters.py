"""The alpha test inside traversal, and the search for any hit that comes before it."""

import math

import numpy as np
import pytest
from measurements import assert_reads, probe

import hittable as ht

SUN = ht.SunLight((0, -1, 0), math.pi)
FLOOR = probe((0.3, 0.5, 0), (0, 0, 0))


def square(height, material=None, half=4.0):
    """A mesh that faces up. Its u grows along x, and its v along z."""
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    vertices = np.insert(half * corners, 1, height, axis=1)
    return ht.Mesh(vertices, [(0, 1, 2), (0, 2, 3)], uvs=(corners + 1) / 2, material=material)


def veil(opacity, **fields):
    return ht.Lambertian(0, opacity=ht.Bitmap(np.atleast_2d(np.float32(opacity)), filter="nearest"), **fields)


def arranged(kind, layers):
    """Squares at heights 1, 2 and so on, with those materials."""
    if kind == "one BVH":
        return [square(k + 1, material) for k, material in enumerate(layers)]
    shared, aside = square(0), [square(0).translated((20, 0, 10 * k)) for k in range(20 * (kind == "many instances"))]
    return [*(shared.translated((0, k + 1, 0)).with_material(material) for k, material in enumerate(layers)), *aside]


KINDS = pytest.mark.parametrize("kind", ["one BVH", "few instances", "many instances"])


@KINDS
@pytest.mark.parametrize("opacities", [(0, 0, 0), (0, 1, 0), (0.5, 0, 0.25), (0.5, 0, 1), (1, 0.5)])
def test_a_shadow_is_the_product_of_its_layers(kind, opacities):
    world = [ht.Plane(color=1), *arranged(kind, [veil(opacity) for opacity in opacities])]
    assert_reads(ht.Scene(world, FLOOR, 0, SUN), np.prod(1 - np.array(opacities)), samples=16)


@KINDS
@pytest.mark.parametrize("opaque_first", [True, False])
def test_an_opaque_layer_blocks_whatever_else_is_on_the_way(kind, opaque_first):
    layers = [veil(0.5), veil(0), ht.Lambertian(0)][:: -1 if opaque_first else 1]
    assert_reads(ht.Scene([ht.Plane(color=1), *arranged(kind, layers)], FLOOR, 0, SUN), 0, samples=16)


@KINDS
@pytest.mark.parametrize("samples", [1, 32], ids=["streams", "packets"])
def test_the_camera_sees_the_first_layer_that_is_there(kind, samples):
    masks, colors = np.random.default_rng(0).integers(2, size=(6, 8, 8)), np.arange(1.0, 7.0)
    world = arranged(kind, [veil(mask, emission=color) for mask, color in zip(masks, colors, strict=True)])
    camera = ht.OrthographicCamera((0, 9, 0), (0, 0, 0), up=(0, 0, -1), height=8)
    image = ht.render(ht.Scene(world, camera, 0), size=(32, 32), samples=samples, filter="box")
    expected = (masks * colors[:, None, None]).max(axis=0)[::-1].repeat(4, 0).repeat(4, 1)
    np.testing.assert_allclose(image.rgb[..., 0], expected, atol=1e-5)


def test_a_clear_face_among_faces_that_coincide_changes_nothing():
    layers = veil(0, emission=9), veil(0.5, emission=2), veil(0, emission=9), ht.Lambertian(0), veil(0, emission=9)
    world = [square(1, material) for material in layers]
    assert_reads(ht.Scene(world, probe((0.3, 5, 0.1), (0.3, 0, 0.1)), 1), 0.5 * 2, precision=0.02)


@pytest.mark.parametrize("shape", [ht.Sphere(), ht.Cylinder((0, -1, 0), (0, 1, 0), 1)], ids=repr)
def test_a_path_meets_each_side_of_a_listed_shape_once(shape):
    world = [shape.with_material(ht.Lambertian(0, opacity=0.5)), ht.Sphere((0, 30, 0), 1, color=0)]
    assert_reads(ht.Scene(world, probe((20, 0.3, 7), (0, 0, 0), height=0.8), 1), 0.25, precision=0.02, samples=512)
