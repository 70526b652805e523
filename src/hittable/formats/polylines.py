"""The lines of model files, drawn as thin tubes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.geometry.curve.curve import Curve

_THICKEST = 0.002
"""The radius of a few lines, as a share of their model's diagonal. Many are thinner, so that they stay apart."""


def line_radius(points: NDArray[Any], pairs: NDArray[Any]) -> float:
    """Choose a radius for segments, each a pair of rows of a model's `points`."""
    if not np.isfinite(points).all():
        raise InvalidValueError("the points of lines must be finite")
    diagonal = float(np.linalg.norm(np.ptp(points.astype(np.float64), axis=0))) or 1.0
    total = float(np.linalg.norm(np.diff(points[pairs].astype(np.float64), axis=1), axis=2).sum())
    return diagonal * min(_THICKEST, 0.25 * diagonal / (total or 1.0))


def curve_along(
    points: NDArray[Any], pairs: NDArray[Any], colors: NDArray[Any] | None, radius: float, **keywords: Any
) -> Curve:
    """Make a curve of segments. One that starts where the last has ended goes on from it."""
    is_new = np.append(True, (points[pairs[1:, 0]] != points[pairs[:-1, 1]]).any(axis=1))
    is_kept = np.column_stack([is_new, is_new, np.ones(len(pairs), bool)])
    rows = np.column_stack([np.full(len(pairs), -1), pairs.astype(np.int64)])[is_kept][1:]  # with -1 between lines
    joined = np.where(rows[:, None] < 0, np.nan, points[rows])
    return Curve(joined, radius, smooth=False, colors=None if colors is None else colors[rows], **keywords)
