"""The vertices of the polyhedron that half-spaces enclose."""

import itertools

import numpy as np
import pytest

from hittable.geometry.csg.polyhedron import vertices_of

CUBE = np.column_stack([np.vstack([np.eye(3), -np.eye(3)]), -np.ones(6)])


def unit(rows):
    return rows / np.linalg.norm(rows[:, :3], axis=1, keepdims=True)


def by_brute_force(half_spaces):
    """The points in which three planes meet, and which lie in all the half-spaces."""
    triples = np.array(list(itertools.combinations(half_spaces, 3)))
    triples = triples[abs(np.linalg.det(triples[:, :, :3])) > 1e-9]
    points = np.linalg.solve(triples[:, :, :3], -triples[:, :, 3:])[:, :, 0]
    return points[(points @ half_spaces[:, :3].T + half_spaces[:, 3] < 1e-9).all(axis=1)]


@pytest.mark.parametrize("on_a_grid", [False, True], ids=["general", "with planes through vertices and edges"])
def test_they_are_where_three_planes_meet_inside_the_rest(on_a_grid):
    random, empty = np.random.default_rng(0), 0
    for _ in range(100):
        rows = random.integers((-1, -1, -1, -2), 2, (7, 4)) if on_a_grid else random.normal((0, 0, 0, -0.5), 1, (7, 4))
        half_spaces = random.permutation(np.vstack([CUBE, unit(rows[rows[:, :3].any(axis=1)])]))
        found, expected = vertices_of(half_spaces), by_brute_force(half_spaces)
        assert bool(len(found)) == bool(len(expected))
        if len(found):
            gaps = np.linalg.norm(found[:, None] - expected, axis=2)
            assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-9
        empty += not len(found)
    assert 0 < empty < 100


@pytest.mark.parametrize("rows", [[], [0, 3], [0, 1, 3, 4], [0, 1, 2], [0, 1, 2, 3, 4]])
def test_an_unbounded_one_has_none(rows):
    assert vertices_of(CUBE[rows]) is None


def test_a_pyramid_of_many_sides_has_no_more_vertices_than_eulers_formula_allows():
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    sides = unit(np.column_stack([np.cos(angles), np.sin(angles), np.ones(400), -np.ones(400)]))
    found = vertices_of(np.vstack([sides, (0, 0, -1, 0)]))
    assert len(found) <= 2 * 401 - 4
    assert np.array([found.min(axis=0), found.max(axis=0)]) == pytest.approx(np.array([(-1, -1, 0), (1, 1, 1)]))
