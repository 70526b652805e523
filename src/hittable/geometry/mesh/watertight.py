"""Intersects one ray with many triangles, watertight and in NumPy."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.coincidence import PARALLEL
from hittable.geometry.intervals import ROUNDING
from hittable.kernel import Ray, Vec3

# Directions that no grid of vertices lines up with.
PROBES = ((1.0, 0.6180339887, 0.4142135624), (-0.3027756377, 1.0, 0.7320508076), (0.2360679775, -0.6457513111, 1.0))


class Crossing(NamedTuple):
    """Where a ray meets a face, with the barycentric weights of that face's three vertices and the error in t."""

    t: float
    face: int
    weights: NDArray[np.float64]
    t_error: float


class _Candidates(NamedTuple):
    t: NDArray[np.float64]
    faces: NDArray[np.intp]
    weights: NDArray[np.float64]
    t_error: NDArray[np.float64]
    turns: NDArray[np.float64]


def crossings(vertices: NDArray[Any], faces: NDArray[np.int32], ray: Ray) -> list[Crossing]:
    """Returns the crossings along the ray's whole line, in order. A shared edge or vertex gives only one.

    So do two faces back to back, of which it is the one that faces the ray.
    """
    hits = _intersect_all(vertices, faces, ray)
    a, b, c = vertices[faces[hits.faces].T].astype(np.float64)
    normals = np.cross(b - a, c - a)
    candidates = np.flatnonzero(normals.any(axis=1) & np.isfinite(hits.t))
    found: list[Crossing] = []
    last = 0
    for k in candidates[np.argsort(hits.t[candidates], kind="stable")]:
        crossing = Crossing(float(hits.t[k]), int(hits.faces[k]), hits.weights[k], float(hits.t_error[k]))
        if not found or crossing.t - found[-1].t > crossing.t_error + found[-1].t_error:
            found.append(crossing)
            last = k
        elif np.dot(normals[k], ray.direction) < 0 and _are_opposed(normals[k], normals[last]):
            found[-1], last = crossing, k
    return found


def _are_opposed(one: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    return bool((one / math.hypot(*one)) @ (other / math.hypot(*other)) < -PARALLEL)


def crossed_from(vertices: NDArray[Any], faces: NDArray[np.int32], point: Vec3) -> tuple[int, int, Ray]:
    """Casts a ray from a point. Returns its signed count of crossings, the first face crossed or 0, and the ray."""
    for direction in PROBES:
        hits = _intersect_all(vertices, faces, Ray(point, direction))
        ahead = np.flatnonzero(hits.t >= 0)
        if hits.weights[ahead].all():  # else an edge would count twice
            break
    first = hits.faces[ahead[np.argmin(hits.t[ahead])]] if len(ahead) else 0
    return int(hits.turns[ahead].sum()), int(first), Ray(point, direction)


def _intersect_all(vertices: NDArray[Any], faces: NDArray[np.int32], ray: Ray) -> _Candidates:
    """The watertight test of Woop, Benthin and Wald.

    Space is sheared so that the ray is the z axis. Two faces then compute the same number, but for its sign, for the
    edge that they share, and no ray can slip between them.
    """
    direction = np.array(ray.direction)
    kz = int(np.argmax(abs(direction)))
    kx, ky = (kz + 1) % 3, (kz + 2) % 3
    relative = vertices - np.array(ray.origin)
    with np.errstate(all="ignore"):  # a face that is edge-on gives NaN, which fails every comparison
        x = (relative[:, kx] - direction[kx] / direction[kz] * relative[:, kz])[faces]
        y = (relative[:, ky] - direction[ky] / direction[kz] * relative[:, kz])[faces]
        following, preceding = [1, 2, 0], [2, 0, 1]
        sides = x[:, following] * y[:, preceding] - y[:, following] * x[:, preceding]
        hits = np.flatnonzero((sides >= 0).all(axis=1) | (sides <= 0).all(axis=1))
        areas, depths = sides[hits].sum(axis=1), relative[faces[hits], kz]
        weights = sides[hits] / areas[:, None]
        t = (depths[:, 0] + (weights * (depths - depths[:, :1])).sum(axis=1)) / direction[kz]
        # The weights lose digits as a face looks thinner, which matters as far as it is spread in depth.
        widths = np.ptp(x[hits], axis=1) + np.ptp(y[hits], axis=1)
        spread = np.ptp(depths, axis=1) * np.minimum(widths * widths / abs(areas), 1 / math.sqrt(ROUNDING))
        t_error = ROUNDING * (abs(depths).max(axis=1) + spread) / abs(direction[kz])
    return _Candidates(t, hits, weights, t_error, np.sign(areas))
