"""Motion as a function of time: screw motions between keyframes, which need no pivot, and a stretch."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.transform import Matrix, is_identity

Floats: TypeAlias = NDArray[np.float64]

_LEAST_ANGLE = 1e-7
_STEP = 0.2
"""Swept bounds are taken at steps of this many radians, and padded for the arcs between them."""

_CORNERS = np.array([[k & 1, k >> 1 & 1, k >> 2] for k in range(8)], bool)
_CROSS = np.cross(np.identity(3)[:, None], np.identity(3)).swapaxes(1, 2)
"""Times a vector, it gives the matrix that takes the cross product with that vector."""


class Motion(NamedTuple):
    """An affine transform that is the identity at time 0, in segments that take equal shares of the time up to 1.

    At a share u of a segment it is a sum of six 4x4 `terms`, times 1, u, s, c, u s and u c. There s is the sine of u
    times the segment's angle, and c is 1 less the cosine.
    """

    terms: Floats
    angles: Floats

    @classmethod
    def through(cls, poses: Floats, center: Any) -> Self:
        """Interpolates keyframes, the first of which is the identity. It stretches about `center`."""
        steps, pivots = poses[1:] @ np.linalg.inv(poses[:-1]), poses[:-1] @ (*center, 1.0)
        terms, angles = _segments(steps, pivots[:, :, None])
        return cls(terms @ poses[:-1, None], angles)

    def within(self, frame: Matrix) -> "Motion":
        """Returns the same motion in the coordinates from which `frame` leads to these."""
        return self if is_identity(frame) else Motion(np.linalg.inv(frame) @ self.terms @ frame, self.angles)

    def at(self, times: Any) -> Floats:
        """Returns the matrix at each time."""
        scaled = np.asarray(times, np.float64) * len(self.angles)
        numbers = np.minimum(scaled.astype(int), len(self.angles) - 1)
        u = scaled - numbers
        s, c = np.sin(u * self.angles[numbers]), 2.0 * np.sin(0.5 * u * self.angles[numbers]) ** 2
        weights = np.array([np.ones_like(u), u, s, c, u * s, u * c])
        return np.einsum("k...,...kij->...ij", weights, self.terms[numbers])  # type: ignore[no-any-return]

    def swept(self, boxes: Floats, until: float) -> Floats:
        """Returns the bounds of all that each of (N, 6) boxes passes through, from time 0 until a time."""
        is_finite = np.isfinite(boxes).all(axis=1, keepdims=True)
        finite = np.where(is_finite, boxes, 0.0)[:, None]
        corners = np.dstack([np.where(_CORNERS, finite[..., 3:], finite[..., :3]), np.ones((len(boxes), 8))])
        low, high, count = finite[:, 0, :3], finite[:, 0, 3:], len(self.angles)
        for k, angle in enumerate(self.angles[: math.ceil(until * count)]):
            share, steps = min(until * count - k, 1.0), math.ceil(angle / _STEP)
            if not steps:
                points = corners @ (self.terms[k, 0] + share * self.terms[k, 1])[:3].T
                low, high = np.minimum(low, points.min(axis=1)), np.maximum(high, points.max(axis=1))
                continue
            points = corners[:, None] @ self.at((k + np.linspace(0.0, share, steps + 1)) / count)[:, :3].swapaxes(1, 2)
            # A curve strays from its chord by at most its second derivative times an eighth of the step squared.
            sizes = np.abs(corners[:, None] @ self.terms[k, 2:, :3].swapaxes(1, 2)).max(axis=2)
            arc = np.repeat([angle**2, angle**2 + 2.0 * angle], 2) @ sizes * (share / steps) ** 2 / 8.0
            low, high = np.minimum(low, points.min(axis=(1, 2)) - arc), np.maximum(high, points.max(axis=(1, 2)) + arc)
        return np.where(is_finite, np.hstack([low, high]), np.repeat([-np.inf, np.inf], 3))


Motions: TypeAlias = Sequence[Motion]
"""Motions in one frame, the outermost first, whose matrices multiply."""


def matrix_at(motions: Motions, time: float) -> Matrix:
    matrix = np.identity(4)
    for motion in motions:
        matrix = matrix @ motion.at(time)
    return matrix


def swept_boxes(motions: Motions, boxes: Floats, until: float) -> Floats:
    """Returns bounds on all that (N, 6) boxes pass through, from time 0 until a time."""
    for motion in reversed(motions):
        boxes = motion.swept(boxes, until)
    return boxes


def _segments(steps: Floats, pivots: Floats) -> tuple[Floats, Floats]:
    """Returns the terms and the angle that lead from the identity to each matrix, by its polar decomposition.

    Vectors are columns here, of shape (N, 3, 1).
    """
    linear, shift, terms = steps[:, :3, :3], (steps @ pivots - pivots)[:, :3], np.zeros((len(steps), 6, 4, 4))
    left, _, right = np.linalg.svd(linear)
    rotation, identity = left @ right, np.identity(3)
    axis = np.linalg.svd(rotation - identity)[2][:, 2, :, None]
    sine = 0.5 * axis.swapaxes(1, 2) @ (rotation - rotation.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0], None]
    cosine = 0.5 * (np.trace(rotation, axis1=1, axis2=2)[:, None, None] - 1.0)
    axis, angles = np.copysign(1.0, sine) * axis, np.arctan2(abs(sine), cosine)
    turn, along = (_CROSS @ axis[:, None])[..., 0], axis @ axis.swapaxes(1, 2) @ shift
    # From the screw's axis to the pivot.
    arm = -0.5 * (shift - along + turn @ shift / np.tan(0.5 * np.maximum(angles, _LEAST_ANGLE)))
    stretch, twice = rotation.swapaxes(1, 2) @ linear - identity, turn @ turn
    by_term = terms.swapaxes(0, 1)
    by_term[1:, :, :3, :3] = stretch, turn, twice, turn @ stretch, twice @ stretch
    by_term[1:4, :, :3, 3:] = along, turn @ arm, twice @ arm
    if (is_straight := angles.ravel() < _LEAST_ANGLE).any():
        angles[is_straight], terms[is_straight] = 0.0, 0.0
        terms[is_straight, 1, :3] = np.dstack([linear - identity, shift])[is_straight]
    terms[..., :3, 3:] -= terms[..., :3, :3] @ pivots[:, None, :3]
    terms[:, 0] = np.identity(4)
    return terms, angles.ravel()
