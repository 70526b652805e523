"""The generalised winding number of a mesh that is not closed, in NumPy (Jacobson, Kavan and Sorkine-Hornung, 2013).

It is the solid angle that the faces subtend, over 4 pi, and a point is inside where its size is above a half. It equals
the signed number of faces that a ray from the point crosses, plus a term that depends on the boundary edges alone.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.mesh.closure import welded_numbers
from hittable.geometry.mesh.orientation import boundary_edges, oriented
from hittable.geometry.mesh.watertight import PROBES, crossed_from
from hittable.geometry.surface import normalized
from hittable.kernel import Ray, Vec3

_MOST_OPENNESS = 0.15
"""A box without its lid has 0.11, a hemisphere 0.18 and a flat sheet 0.5."""

_SAMPLES = 64
_BISECTIONS = 52
_MOST_TERMS = 2**22


class OpenSurface(NamedTuple):
    """A mesh's faces, oriented consistently, and the ends of its boundary edges, of shape (2, E, 3)."""

    vertices: NDArray[Any]
    faces: NDArray[np.int32]
    boundary: NDArray[np.float64]

    @classmethod
    def around_solid(cls, vertices: NDArray[Any], faces: NDArray[np.int32], size: float) -> "OpenSurface | None":
        """Returns the surface, or None if it is more of a sheet than a solid with holes."""
        a, b, c = vertices[faces.T].astype(np.float64)
        welded, areas = welded_numbers(vertices, size), np.linalg.norm(np.cross(b - a, c - a), axis=1)
        faces = oriented(faces, welded, areas)
        surface = cls(vertices, faces, vertices[boundary_edges(faces, welded).T].astype(np.float64))
        # The openness is how far the winding number is from a whole one, on average over the faces.
        count = min(max(_MOST_TERMS // max(surface.boundary.shape[1], 1), 4), _SAMPLES)
        chosen = np.searchsorted(np.cumsum(areas), (np.arange(count) + 0.5) / count * (1 - 1e-9) * areas.sum())
        centers = (a[chosen] + b[chosen] + c[chosen]) / 3
        terms = np.array([surface._boundary_term(Ray(center, PROBES[0]), 0.0) for center in centers])
        return surface if areas.any() and abs(terms - np.rint(terms)).mean() < _MOST_OPENNESS else None

    def winding_number(self, point: Vec3) -> tuple[float, int]:
        """Returns the winding number at a point, and a face that is visible from there."""
        turns, face, ray = crossed_from(self.vertices, self.faces, point)
        return turns + self._boundary_term(ray, 0.0), face

    def openings(self, ray: Ray, ts: Sequence[float]) -> Iterator[float]:
        """Yields each t at which a ray enters or leaves by a hole. `ts` are its start, its crossings and its end."""
        for start, end in itertools.pairwise(ts if self.boundary.size else ()):
            middle = 0.5 * (start + end)
            whole = self.winding_number(ray.at(middle))[0] - self._boundary_term(ray, middle)

            def is_inside(t: float, whole: float = whole) -> bool:
                return abs(whole + self._boundary_term(ray, t)) > 0.5

            samples = np.linspace(1e-9, 1 - 1e-9, _SAMPLES) * (end - start) + start
            for (low, was), (high, now) in itertools.pairwise((t, is_inside(t)) for t in samples.tolist()):
                if was != now:
                    for _ in range(_BISECTIONS):
                        t = 0.5 * (low + high)
                        low, high = (t, high) if is_inside(t) == was else (low, t)
                    yield high

    def _boundary_term(self, ray: Ray, t: float) -> float:
        """The winding number, at a point of a ray, of the strips that the boundary sweeps back along its direction.

        It changes smoothly with t, unless the ray meets an edge.
        """
        direction, offsets = np.array(normalized(ray.direction)), self.boundary - np.array(ray.origin)
        along = offsets @ direction
        across = offsets - along[..., None] * direction
        along, squares = along - t * math.hypot(*ray.direction), np.square(across).sum(axis=2)
        total = np.sqrt(squares + along * along) + abs(along)
        excess = np.divide(squares, total, out=total, where=along > 0)  # the distance less `along`, not cancelling
        sines, cosines = np.cross(across[1], across[0]) @ direction, (across[0] * across[1]).sum(axis=1)
        return float(np.arctan2(sines, cosines + excess[0] * excess[1]).sum()) / math.tau
