"""Newton's method for the u at which `scatter` gives a direction, in a slice of the unit cube at a fixed u.z."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.lanes import i32, where
from hittable.kernel import Vec3, clamp, cross, dot, length
from hittable.kernel.sampling import ALMOST_ONE
from hittable.materials.scatter_map import (
    GREATEST_STEP,
    LEAST_JACOBIAN,
    LEAST_STEP,
    NO_POINT,
    STEP,
    Lattice,
    Point,
    Sample,
    directions,
    point_at,
    stepped,
    varying,
    wrapped,
)

_SEEDS = Lattice(8, Vec3(1, 3, 0) / 8)
_ITERATIONS, _STALL_COST = 24.0, 6.0
"""An iteration that stays far away counts as several, since often there is no root."""

_LONGEST_MOVE = 0.2
_TOLERANCE, _POLE_TOLERANCE = 3e-4, 1e-2
"""How close a root's direction must be, as a share of its lobe's width. At a pole, it may never come closer."""

_WIDEST = math.sqrt(4.0 * math.pi)
"""The width of a lobe that covers the sphere."""


class Search(NamedTuple):
    """A search for the u that gives `target` with a Jacobian of some sign. `u` is the seed that comes closest."""

    target: Vec3
    sign: float
    u: Vec3
    cosine: float = -2.0


def seeded(sample: Sample, searches: tuple[Search, ...], side: Vec3, shift: Vec3) -> Any:
    """Give each search the best point of a shifted lattice, if any leaves on that `side` of the surface."""
    searches, reaches = varying((searches, False))
    for k in range(i32(_SEEDS.size)):
        point = point_at(sample, _SEEDS.point(k, shift), (STEP, STEP))
        searches = tuple([_improved(search, point) for search in searches])
        reaches = reaches | (dot(point.direction, side) > 0.0)
    return [search._replace(cosine=where(reaches, search.cosine, -2.0)) for search in searches]


def solve(sample: Sample, search: Search, extent: float) -> Point:
    """Run Newton's method from the search's seed, in a lobe of some `extent`. Without a root, return `NO_POINT`."""
    root, last, move, steps, left, best = varying((NO_POINT, search.u, (0.0, 0.0), (STEP, STEP), _ITERATIONS, 4.0))
    wraps, cost = _wraps(sample, search.u), varying(1.0)
    while left > 0.0:
        u = Vec3(_moved(last.x, move[0], wraps[0]), _moved(last.y, move[1], wraps[1]), last.z)
        point = point_at(sample, u, steps)
        _, _, direction, along_x, along_y, jacobian = point
        error = search.target - direction
        if _suits(search, point) and length(error) < 1.5 * best:
            size, speeds = min(math.sqrt(abs(jacobian)), _WIDEST), (length(along_x), length(along_y))
            # Near a pole, an angle goes round a small circle. It is as slow near a fold, but the Jacobian is small too.
            circle = min([where(wraps[k], speeds[k], math.inf) for k in (0, 1)]) / math.tau
            is_pole = (circle < _POLE_TOLERANCE * size) & (size > 1.2 * extent)
            is_exact = length(error) < _TOLERANCE * size + 3e-7
            is_close = is_exact | (is_pole & (length(error) < min(_POLE_TOLERANCE * size, best)))
            # A pole is often at a lobe's edge. A rise in the Jacobian shows that the differences reach over it.
            if is_close and (root.jacobian == 0.0 or abs(jacobian) < 1.25 * abs(root.jacobian)):
                root = point
            # Steps are as short as rounding allows, so that they stay in the lobe, however steep its edge.
            steps = tuple([clamp(max(1e-4 * size, 3e-5) / speed, LEAST_STEP, GREATEST_STEP) for speed in speeds])
            full = dot(cross(error, along_y), direction), dot(cross(along_x, error), direction)
            move = tuple([clamp(each / jacobian, -_LONGEST_MOVE, _LONGEST_MOVE) for each in full])
            cost = where(length(error) > max(0.9 * best, 0.2 * size), _STALL_COST, 1.0)
            last, left, best = u, where(is_exact, 0.0, left - cost), length(error)
        else:  # past a fold, or in another lobe, for which an angle is less likely to blame
            move, left = tuple([move[k] * where(wraps[k], 0.8, 0.4) for k in (0, 1)]), left - 0.5 * cost
    return root  # type: ignore[no-any-return]


def is_same(root: Point, u: Vec3) -> bool:
    """Whether a u that gives a root's direction is that root, and not another."""
    x, y = [0.5 - abs(abs(root.u[k] - u[k]) - 0.5) for k in (0, 1)]
    return x * length(root.along_x) + y * length(root.along_y) < 0.1 * math.sqrt(abs(root.jacobian))


def _suits(search: Search, point: Point) -> bool:
    return (point.jacobian * search.sign > 0.0) & (abs(point.jacobian) > LEAST_JACOBIAN)


def _improved(search: Search, point: Point) -> Search:
    cosine = dot(point.direction, search.target)
    return where((cosine > search.cosine) & _suits(search, point), search._replace(u=point.u, cosine=cosine), search)  # type: ignore[no-any-return]


def _wraps(sample: Sample, u: Vec3) -> tuple[bool, bool]:
    """Return whether each of u.x and u.y is periodic near u, as an angle is: its ends meet, but not at a pole."""
    x, y = stepped(u.x, 0.01), stepped(u.y, 0.01)
    places = (0.0, u.y), (ALMOST_ONE, u.y), (0.0, y), (u.x, 0.0), (u.x, ALMOST_ONE), (x, 0.0)
    found = directions(sample, *[Vec3(*place, u.z) for place in places])
    along_x, along_y = [
        length(end - start) < 0.1 * length(beside - start) for start, end, beside in (found[:3], found[3:])
    ]
    return along_x, along_y


def _moved(number: float, step: float, wraps: bool) -> float:
    inside = clamp(number + step, 0.05 * number, min(0.95 + 0.05 * number, ALMOST_ONE))
    return where(wraps, wrapped(number + step), inside)  # type: ignore[no-any-return]
