"""The vertices of a convex polyhedron, found by clipping it with one half-space after another."""

import itertools
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

HalfSpaces: TypeAlias = NDArray[np.float64]
"""Rows (a, b, c, d) with (a, b, c) unit, each for the points where a x + b y + c z + d <= 0."""

_ROUNDING = 2.0**-40
_AT_INFINITY = -1
"""The number of the face that closes an unbounded polyhedron. Any other face has the number of its half-space."""


def vertices_of(half_spaces: HalfSpaces) -> NDArray[np.float64] | None:
    """Return the vertices of the polyhedron that half-spaces enclose: none if it is empty, None if it is unbounded."""
    first = _independent(half_spaces[:, :3])
    if first is None:
        return None
    polyhedron = _Polyhedron(half_spaces, first)
    for face, half_space in enumerate(half_spaces):
        if face not in first:
            polyhedron.clip(face, half_space)
    vertices = polyhedron.vertices[list(polyhedron.faces)]
    is_finite = vertices[:, 3] == 1.0
    return None if is_finite.any() and not is_finite.all() else vertices[is_finite, :3]


def _independent(normals: NDArray[np.float64]) -> list[int] | None:
    """Return three normals that are far from lying in one plane, or None if all do."""
    chosen = []
    for _ in range(3):
        lengths = np.linalg.norm(normals, axis=1)
        if lengths.max(initial=0.0) <= _ROUNDING:
            return None
        chosen.append(k := int(np.argmax(lengths > 0.5 * lengths.max())))
        normals = normals - np.outer(normals @ normals[k], normals[k]) / lengths[k] ** 2
    return sorted(chosen)


class _Polyhedron:
    """A convex polyhedron with three faces at each vertex. Where more faces meet, several vertices coincide.

    A vertex is (x, y, z, 1), or a direction (x, y, z, 0). One that has been cut off is all zeros, which no plane cuts.
    """

    def __init__(self, half_spaces: HalfSpaces, first: list[int]) -> None:
        """Start with the cone that three of the half-spaces enclose."""
        self.vertices, self._count = np.zeros((16, 4)), 0
        self.faces: dict[int, tuple[int, ...]] = {}
        self._ends: dict[tuple[int, ...], set[int]] = {}  # of the edge between two faces
        edges = -np.linalg.inv(half_spaces[first, :3])
        self._add(np.append(edges @ half_spaces[first, 3], 1.0), tuple(first))
        for face, edge in zip(first, edges.T, strict=True):
            self._add(np.append(edge / np.linalg.norm(edge), 0.0), (_AT_INFINITY, *(x for x in first if x != face)))

    def clip(self, face: int, half_space: NDArray[np.float64]) -> None:
        """Cut off the vertices outside a half-space, and add one on each edge that leaves it."""
        heights = self.vertices[: self._count] @ half_space
        outside = {k for k in np.flatnonzero(heights > 0).tolist() if not self._is_on(k, heights[k], half_space)}
        crossings = []
        for k in outside:
            for edge in itertools.combinations(self.faces.pop(k), 2):
                self._ends[edge].remove(k)
                crossings += [(edge, kept, k) for kept in self._ends[edge] - outside]
        for edge, kept, removed in crossings:
            is_on = self._is_on(kept, heights[kept], half_space)
            vertex = self.vertices[kept] if is_on else self._crossing(kept, removed, heights)
            self._add(vertex, tuple(sorted((*edge, face))))
        self.vertices[list(outside)] = 0.0

    def _is_on(self, k: int, height: float, half_space: NDArray[np.float64]) -> bool:
        x, y, z, w = self.vertices[k].tolist()
        return bool(abs(height) <= _ROUNDING * (max(abs(x), abs(y), abs(z)) + abs(w * half_space[3])))

    def _crossing(self, a: int, b: int, heights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return where an edge has height 0. It steps from the nearer finite end, which loses the fewest digits."""
        near, far = sorted((a, b), key=lambda k: (-self.vertices[k, 3], abs(heights[k])))
        start, end = self.vertices[near], self.vertices[far]
        vertex: NDArray[np.float64] = start - (end - end[3] * start) * (
            heights[near] / (heights[far] - end[3] * heights[near])
        )
        return vertex if vertex[3] else vertex / np.linalg.norm(vertex)

    def _add(self, vertex: NDArray[np.float64], faces: tuple[int, ...]) -> None:
        if self._count == len(self.vertices):
            self.vertices = np.vstack([self.vertices, np.zeros_like(self.vertices)])
        self.vertices[self._count], self.faces[self._count] = vertex, faces
        for edge in itertools.combinations(faces, 2):
            self._ends.setdefault(edge, set()).add(self._count)
        self._count += 1
