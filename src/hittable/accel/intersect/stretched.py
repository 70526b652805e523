"""The nearest point of a shape that is scaled unevenly or sheared, found with the shape's own `nearest_point`.

With the greatest scale taken as 1, an offset `x` in the shape's frame has the squared length `|x|² - |E x|²` in the
world, where E has two rows. That is the minimum over 2-vectors `w` of `|x|² - 2 w.(E x) + |w|²`. For a given `w`, the
best point of the shape is the one nearest to the offset `Eᵀw`, and the first two terms are then concave in `w`. So
their values at a rectangle's corners bound them inside it, and branch and bound finds the global minimum.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.intersect.surfaces import ROUNDING, largest
from hittable.compiler.codegen.dtypes import F64
from hittable.compiler.intrinsics.lanes import f32, f64
from hittable.compiler.intrinsics.memory import VECTOR, Row, allocate, layout, local
from hittable.kernel import Vec3, dot

EVEN = 2.0**-20
"""Scales that differ by less than this share are the same but for rounding."""

_DOUBLES, _PAIR = np.dtype(("f8", 3)), np.dtype(("f8", 2))
STRETCH = layout(first=_DOUBLES, second=_DOUBLES, reach=_PAIR, scale="f8", unevenness="f8")
"""A placement's stretch has the rows of E, the greatest `w` for an offset of length 1, and its greatest scale.
`unevenness` is the product of that scale's ratios to the other two, which a search's time can grow with."""

_CELL = layout(center=_PAIR, half=_PAIR, corners=("f8", 4))
"""A cell is a rectangle of `w`, with the concave part at its corners, in the order --, +-, -+, ++."""

_BEST = layout(square="f8", point=VECTOR, met_nan="i4")
_DEPTH = 64
_TOLERANCE = 2.0**-21
_NEWTON_STEPS = 4

Pair = tuple[float, float]
_Probe = Callable[[Pair], tuple[Vec3, float, Pair]]
"""Given `w`, this returns the shape's best point, its squared distance in the world, and `E x`."""


def stretches_of(matrices: NDArray[np.float64]) -> NDArray[Any]:
    """Return the STRETCH of each 3 x 3 matrix. That of an even scale has a `reach` of 0."""
    stretches, grams = allocate(len(matrices), STRETCH), matrices.swapaxes(1, 2) @ matrices
    squares = np.trace(grams, axis1=1, axis2=2) / 3
    stretches["scale"], stretches["unevenness"] = np.sqrt(squares), 1.0
    uneven = np.abs(grams / squares[:, None, None] - np.identity(3)).max(axis=(1, 2), initial=0.0) > EVEN
    _, scales, axes = np.linalg.svd(matrices[uneven])
    shares = scales[:, :0:-1] / scales[:, :1]
    weights = np.sqrt(1.0 - shares**2)
    stretches["first"][uneven], stretches["second"][uneven] = (weights[:, :, None] * axes[:, :0:-1]).swapaxes(0, 1)
    stretches["reach"][uneven], stretches["scale"][uneven] = weights / shares, scales[:, 0]
    stretches["unevenness"][uneven] = 1.0 / shares.prod(axis=1)
    return stretches


def nearest_stretched(
    nearest_point: Callable[[Vec3], Vec3], stretch: Row, point: Vec3, limit: float
) -> tuple[Vec3, float]:
    """Return the nearest point, in the shape's frame, and its squared world distance if that is under `limit`."""
    first, second, unit_square = stretch.first, stretch.second, stretch.scale * stretch.scale
    best, start = local(_BEST)[0], f64(limit) / unit_square
    best.square, best.point, best.met_nan = start, point, 0

    def probe(w: Pair) -> tuple[Vec3, float, Pair]:
        place = nearest_point(f32(f64(point) + w[0] * first + w[1] * second))
        offset = f64(place) - f64(point)
        x, y = dot(first, offset), dot(second, offset)
        return place, dot(offset, offset) - x * x - y * y, (x, y)

    def concave_part(w: Pair) -> float:
        place, square, (x, y) = probe(w)
        if square < best.square:
            best.square, best.point = square, place
        elif math.isnan(place.x + place.y + place.z):
            best.met_nan = 1
        return square + x * (x - 2.0 * w[0]) + y * (y - 2.0 * w[1])

    plain_square = concave_part((f64(0.0), f64(0.0)))
    if plain_square < best.square * (1.0 + stretch.reach[0] * stretch.reach[0]):  # or even the least scale is too much
        _branch_and_bound(concave_part, stretch, best)
    if best.met_nan or best.square == start:
        return point, math.nan if best.met_nan else math.inf
    offset = f64(best.point) - f64(point)
    _polish(probe, (dot(first, offset), dot(second, offset)), best)
    return best.point, f32(max(best.square, 0.0) * unit_square)


def _branch_and_bound(concave_part: Callable[[Pair], float], stretch: Row, best: Row) -> None:
    stack, values, distance = local(_CELL, _DEPTH), local(F64, 4), math.sqrt(max(best.square, 0.0))
    whole, k = (stretch.reach[0] * distance, stretch.reach[1] * distance), 0
    while k < 4:  # a for loop would be unrolled, with a copy of the shape's code in each turn
        values[k] = concave_part(((2 * (k & 1) - 1) * whole[0], ((k & 2) - 1) * whole[1]))
        k += 1
    stack[0].center, stack[0].half, stack[0].corners = (0.0, 0.0), whole, (values[0], values[1], values[2], values[3])
    top, floor = 1, ROUNDING * f64(largest(best.point)) / (1.0 + stretch.reach[0])
    while top:
        top -= 1
        (x, y), (half_x, half_y), (a, b, c, d) = cell = stack[top].center, stack[top].half, stack[top].corners
        enough = math.sqrt(max(best.square, 0.0)) * (1.0 - _TOLERANCE) - floor
        if not (enough > 0.0 and _lower_bound(*cell) < enough * enough and top < _DEPTH - 1):
            continue
        cuts_x, k = half_x >= half_y, 0
        while k < 2:
            values[k] = concave_part((x, y + (2 * k - 1) * half_y) if cuts_x else (x + (2 * k - 1) * half_x, y))
            k += 1
        e, f = values[0], values[1]
        if cuts_x:
            half = 0.5 * half_x, half_y
            low, high = ((x - half[0], y), half, (a, e, c, f)), ((x + half[0], y), half, (e, b, f, d))
        else:
            half = half_x, 0.5 * half_y
            low, high = ((x, y - half[1]), half, (a, b, e, f)), ((x, y + half[1]), half, (e, f, c, d))
        for child in (high, low) if _lower_bound(*low) < _lower_bound(*high) else (low, high):
            stack[top].center, stack[top].half, stack[top].corners = child
            top += 1


def _lower_bound(center: Pair, half: Pair, corners: tuple[float, float, float, float]) -> float:
    """Bound the minimum over a cell, by interpolating its corners bilinearly, which a concave function is above."""
    (x, y), (half_x, half_y), (a, b, c, d) = center, half, corners
    bound = 0.25 * (a + b + c + d - abs(a - b - c + d))
    for middle, size, rise in ((x, half_x, 0.25 * (b + d - a - c)), (y, half_y, 0.25 * (c + d - a - b))):
        slope = rise / size if size > 0.0 else 0.0
        w = min(max(-0.5 * slope, middle - size), middle + size)
        bound += slope * (w - middle) + w * w
    # This second bound closes in however the corners were rounded, so the search ends.
    left, right = (x - half_x) * (x - half_x), (x + half_x) * (x + half_x)
    below, above = (y - half_y) * (y - half_y), (y + half_y) * (y + half_y)
    least = min(min(a + left, b + right) + below, min(c + left, d + right) + above)
    return max(bound, least - half_x * half_x - half_y * half_y)


def _polish(probe: _Probe, w: Pair, best: Row) -> None:
    """Solve `E x = w` by Newton's method. Distances alone fix the point only to the square root of their precision."""
    distance, size = math.sqrt(max(best.square, 0.0)), f64(largest(best.point))
    allowed, step = distance * (1.0 + _TOLERANCE) + 4.0 * ROUNDING * size, 2.0**-8 * distance + 2.0**-14 * size
    residuals, least, k = local(_PAIR, 3), f64(math.inf), 0
    while k <= 3 * _NEWTON_STEPS:
        turn = k % 3
        moved = w[0] + (step if turn == 1 else 0.0), w[1] + (step if turn == 2 else 0.0)
        place, square, (x, y) = probe(moved)
        residuals[turn] = x - moved[0], y - moved[1]
        if turn == 0:
            residual = abs(x - w[0]) + abs(y - w[1])
            if residual < least and square <= allowed * allowed:
                least, best.square, best.point = residual, square, place
        elif turn == 2:
            (u, v), along_x, along_y = residuals[0], residuals[1], residuals[2]
            a, c, b, d = along_x[0] - u, along_x[1] - v, along_y[0] - u, along_y[1] - v
            factor = step / (a * d - b * c)
            w = w[0] - factor * (d * u - b * v), w[1] - factor * (a * v - c * u)
            if not abs(w[0]) + abs(w[1]) < 1e18:
                break
        k += 1
