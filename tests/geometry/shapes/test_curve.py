import numpy as np
import pytest

import hittable as ht
from hittable.testing import check_shape

ZIGZAG = np.array([(0, 0, 0), (1, 0, 0), (2, 0.01, 0), (2.5, 1, 0), (1.5, 1.2, 0.4), (1.5, 2, 0.4)], float)


def rays(points, count=4000):
    random = np.random.default_rng(0)
    directions = random.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return points[random.integers(len(points), size=count)] + random.normal(
        0, 0.1, (count, 3)
    ) - 5 * directions, directions


def distances(points, line, radii):
    """To the union of the balls along a line, by trying many."""
    places = np.linspace(0, len(line) - 1, 4001)
    *center, radius = (np.interp(places, np.arange(len(line)), column) for column in (*line.T, radii))
    return (np.linalg.norm(points[:, None] - np.column_stack(center), axis=2) - radius).min(axis=1)


@pytest.mark.parametrize("radii", [np.full(6, 0.15), np.array([0.05, 0.2, 0.1, 0.25, 0.12, 0.01])])
def test_every_crossing_is_on_the_outside_and_rays_cross_in_pairs(radii):
    curve, (origins, directions) = ht.Curve(ZIGZAG, radii, smooth=False), rays(ZIGZAG, 1000)
    crossings = ht.RayCaster(curve).cast_all(origins, directions)
    assert len(crossings.t) > 1000 and not (np.bincount(crossings.ray) % 2).any()
    np.testing.assert_allclose(distances(crossings.point, ZIGZAG, radii), 0, atol=1e-4)
    first = ht.RayCaster(curve).cast(origins[:50], directions[:50]).t
    plain = [
        hit.t if (hit := curve.hit(ht.Ray(*ray))) else np.inf for ray in zip(origins[:50], directions, strict=False)
    ]
    np.testing.assert_allclose(first, plain, atol=1e-4)


def test_it_is_a_union_of_capsules():
    (origins, directions), capsules = rays(ZIGZAG), ht.Capsule(ZIGZAG[:-1], ZIGZAG[1:], 0.15)
    ours, theirs = (ht.RayCaster(x).cast(origins, directions) for x in (ht.Curve(ZIGZAG, 0.15, False), capsules))
    np.testing.assert_allclose(ours.t, theirs.t, atol=1e-4)
    assert np.isclose(ours.normal, theirs.normal, atol=1e-2).mean() > 0.999


def test_a_smooth_loop_is_a_torus():
    angles = np.linspace(0, 2 * np.pi, 25)
    circle = np.column_stack([np.cos(angles), np.zeros(25), np.sin(angles)])
    for smooth, error in ((True, 0.0015), (False, 0.009)):
        crossings = ht.RayCaster(ht.Curve(circle, 0.1, smooth)).cast_all(*rays(circle))
        x, y, z = crossings.point.T
        assert error / 4 < abs(np.hypot(np.hypot(x, z) - 1, y) - 0.1).max() < error
        assert np.mean(np.bincount(crossings.ray) % 2) < 0.001


def test_a_long_thin_segment_far_away():
    far = np.array((4e5, 5e6, 0.0))
    caster = ht.RayCaster(ht.Curve(far + np.array([(0, 0, 0), (100, 0, 0)]), 0.01))
    assert caster.cast(far + np.array((3, 0.006, 1)), (0, 0, -1)).t == pytest.approx(0.992, abs=1e-4)


LINES = np.array([[(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 0), (1, 1, 0), (2, 1, 0)]], float)
BROKEN = np.vstack([LINES[0], np.full((1, 3), np.nan), LINES[1]])


@pytest.mark.parametrize(
    ("points", "radius", "expected"),
    [
        (LINES, 0.1, [0.1, 0.1]),
        (LINES, [0.1, 0.2], [0.1, 0.2]),
        (LINES, [0.3, 0.1, 0.1], [0.1, 0.1]),
        (LINES, [[0.3, 0.1, 0.1], [0.1, 0.2, 0.2]], [0.1, 0.2]),
        ([LINES[0], LINES[1, 1:]], [[0.3, 0.1, 0.1], [0.2, 0.2]], [0.1, 0.2]),
        (BROKEN, 0.1, [0.1, 0.1]),
        (LINES[:, [0, 1, 1, 2]], 0.1, [0.1, 0.1]),
    ],
)
def test_the_ways_to_give_lines(points, radius, expected):
    found = ht.RayCaster(ht.Curve(points, radius)).cast([(1.5, 0, 1), (1.5, 1, 1), (1, 0.5, 1)], (0, 0, -1))
    np.testing.assert_allclose(found.t, [*(1 - np.array(expected)), np.inf], 1e-5)


def test_colours_and_u_vary_along_it():
    curve = ht.Curve([(0, 0, 0), (1, 0, 0), (4, 0, 0)], 0.5, color=["red", "lime", "blue"])
    scene = ht.Scene(curve, ht.OrthographicCamera((2, 0, 3), (2, 0, 0), height=1e-3))
    image = ht.render(scene, size=(1, 1), passes=["albedo", "uv", "object_id"])
    np.testing.assert_allclose(image["albedo"][0, 0], (0, 2 / 3, 1 / 3), atol=1e-3)
    assert image["uv"][0, 0, 0] == pytest.approx(0.5, abs=1e-3) and image.objects == (curve,)
    assert curve.bounds() == ((-0.5, -0.5, -0.5), (4.5, 0.5, 0.5))


def test_it_is_a_solid():
    check_shape(ht.Curve(ZIGZAG, 0.15, False))
    cut = ht.Curve(ZIGZAG, 0.15, False) - ht.Box((0.5, -1, 0), (1.5, 0.5, 1))
    assert ht.RayCaster(cut).cast((1, 0, 1), (0, 0, -1)).t == pytest.approx(1)
    assert cut.hit(ht.Ray((1, 0, 1), (0, 0, -1))).t == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": np.zeros((4, 2))}, "points must be an array of shape"),
        ({"points": [(0, 0, 0)]}, "at least two points"),
        ({"points": ZIGZAG, "color": np.ones((6, 3)), "material": ht.Metal()}, "material or color, not both"),
        ({"points": [ZIGZAG, ZIGZAG[:2]], "radius": [[1] * 6, 2]}, "radius has lines or rows"),
        ({"points": ZIGZAG, "radius": -1}, "radius must be finite and above 0"),
        ({"points": ZIGZAG, "radius": [1, 2]}, "radius must be one value, or one for each of the 6 points"),
        ({"points": ZIGZAG, "color": np.full((6, 3), 2)}, "colors must be between 0 and 1"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ht.HittableError, match=f"Curve: .*{message}"):
        ht.Curve(**arguments)
