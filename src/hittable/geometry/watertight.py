"""One ray against many triangles, in NumPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.kernel.ray import Ray


class Crossing(NamedTuple):
    """Where a ray meets a face, with the barycentric weights of that face's three vertices."""

    t: float
    face: int
    weights: NDArray[np.float64]


def nearest_crossing(
    vertices: NDArray[Any], faces: NDArray[np.int32], ray: Ray, t_min: float, t_max: float
) -> Crossing | None:
    """The nearest face with `t_min < t < t_max`, by the watertight test of Woop, Benthin and Wald.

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
        pierced = np.flatnonzero((sides >= 0).all(axis=1) | (sides <= 0).all(axis=1))
        weights = sides[pierced] / sides[pierced].sum(axis=1, keepdims=True)
        t = (weights * relative[faces[pierced], kz]).sum(axis=1) / direction[kz]
    a, b, c = vertices[faces[pierced].T].astype(np.float64)
    has_area = np.cross(b - a, c - a).any(axis=1)
    candidates = np.flatnonzero((t_min < t) & (t < t_max) & has_area)
    if not len(candidates):
        return None
    nearest = candidates[np.argmin(t[candidates])]
    return Crossing(float(t[nearest]), int(pierced[nearest]), weights[nearest])
