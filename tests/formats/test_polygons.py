import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hittable.formats.polygons import triangulate


def star(rng, size):
    """A simple polygon, usually concave, and its area by the shoelace formula."""
    angles = (np.arange(size) + rng.uniform(0, 0.4, size)) * 2 * np.pi / size
    x, y = rng.uniform(0.1, 1, size) * [np.cos(angles), np.sin(angles)]
    return np.column_stack([x, y, np.zeros(size)]), (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def area_vectors(triangles):
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


@given(st.lists(st.integers(3, 12), min_size=1, max_size=8), st.integers(0, 2**32))
def test_triangles_cover_each_polygon_once_in_order_and_with_its_winding(sizes, seed):
    rng = np.random.default_rng(seed)
    outlines, areas = zip(*(star(rng, size) for size in sizes), strict=True)
    turn = Rotation.from_quat(rng.normal(size=4))
    vertices = turn.apply(np.concatenate(outlines)) + rng.normal(size=3)

    triangles = triangulate(vertices, np.arange(len(vertices)), np.array(sizes))

    signed = area_vectors(vertices[triangles]) @ turn.apply([0, 0, 1])
    assert signed.min() > -1e-12
    owners = np.repeat(np.arange(len(sizes)), np.array(sizes) - 2)
    np.testing.assert_allclose(np.bincount(owners, signed), areas)
    assert (np.repeat(np.arange(len(sizes)), sizes)[triangles] == owners[:, None]).all()


@pytest.mark.parametrize("start", range(12))
def test_a_frame_whose_hole_is_bridged_to_its_outline(start):
    outline = [(0, 0), (1, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1.5, 1), (1, 1)]
    vertices = np.roll([(x, 0.0, y) for x, y in outline], start, axis=0)
    triangles = triangulate(vertices, np.arange(12), np.array([12]))
    assert len(triangles) == 10
    facing_down = -area_vectors(vertices[triangles])[:, 1]
    assert (facing_down.sum(), np.abs(facing_down).sum()) == pytest.approx((8, 8))
