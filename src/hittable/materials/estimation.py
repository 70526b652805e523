"""Evaluating the BSDF of a material that has only `scatter`.

With one number of u held fixed, `scatter` maps a slice of the unit cube to directions. Its BSDF times cosine is the
sum, over the u that give a direction, of the attenuation over the map's Jacobian; a random slice makes that an unbiased
estimate. Newton's method looks for one such u with each sign of the Jacobian, since a map may fold, as a fuzzy metal's
does. If the direction depends on all three numbers, the slices along any one axis may have a Jacobian of zero, so the
axis is random too, and the three are combined by the balance heuristic.

The u that this search would not find are covered by kernel density estimation instead, so no light is lost or counted
twice. Rejection sampling makes a map of too many pieces to search, and is left to the kernel estimate alone.

Loops count to an `i32`, so that they are not unrolled: each copy of `scatter` takes time to compile.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from hittable.compiler.codegen.structures import map_leaves, staged
from hittable.compiler.intrinsics.lanes import i32, spread, where, width
from hittable.kernel import Scatter, Vec3, clamp, cross, dot, length, sample_sphere, unit
from hittable.materials.lobes import BLACK

Sample = Callable[[Vec3], Scatter]
"""A material's `scatter`, for one ray and hit."""

_ALMOST_ONE = 1.0 - 2.0**-24
_LEAST_STEP, _STEP, _GREATEST_STEP = 2.0**-21, 2.0**-12, 2.0**-9
"""The steps of finite differences, in u."""

_CUBE_ODDS, _BALL_ODDS = 1 / 4, 1 / 64
"""The chance that a slice is across u.x, and across u.y. A ball needs such slices only to bound the noise at its rim."""

_SEEDS = 8
_ITERATIONS, _STALL_COST = 24.0, 6.0
"""An iteration that stays far away counts as several, since often there is no root."""

_LONGEST_MOVE = 0.2
_TOLERANCE, _POLE_TOLERANCE = 3e-4, 1e-2
"""How close a root's direction must be, as a share of its lobe's width. Convergence is slow at a pole of the map."""

_LEAST_JACOBIAN = 1e-6
_JITTER = 0.01
"""How far a direction is moved at random, as a share of its lobe's width."""

_LEAST_PDF, _GREATEST_PDF = 1.0, 1e3
"""MIS needs only that both strategies see the same pdf. Where it is too high, BSDF sampling makes fireflies."""


class _Lattice(NamedTuple):
    """A rank-1 lattice in the unit cube."""

    size: int
    step: Vec3

    def point(self, k: int, shift: Vec3) -> Vec3:
        return Vec3(*[_wrapped(number) for number in shift + self.step * k])


_SEED_LATTICE = _Lattice(_SEEDS, Vec3(1, 3, 0) / _SEEDS)
_SLICE_LATTICE, _CUBE_LATTICE = _Lattice(16, Vec3(3, 5, 0) / 16), _Lattice(64, Vec3(11, 15, 39) / 64)


class _Search(NamedTuple):
    """A search for the u that gives `target` with a Jacobian of some sign. `u` is the seed that comes closest."""

    target: Vec3
    sign: float
    u: Vec3
    cosine: float = -2.0


class _Point(NamedTuple):
    """A u, its direction, and the direction's derivatives along u.x and u.y, which were taken around `middle`."""

    u: Vec3
    middle: Vec3
    direction: Vec3
    along_x: Vec3
    along_y: Vec3
    jacobian: float


_NO_POINT = _Point(BLACK, BLACK, BLACK, BLACK, BLACK, 0.0)


class _Reservoir(NamedTuple):
    """One of some terms, chosen in proportion to its size (weighted reservoir sampling), with the u that it is from."""

    color: Vec3
    total: float
    u: Vec3
    random: float

    def added(self, term: Vec3, u: Vec3) -> "_Reservoir":
        size = term.x + term.y + term.z
        if not 0.0 < size < math.inf:
            return self
        total = self.total + size
        share = size / total
        if self.random < share:
            return _Reservoir(term * (1.0 / size), total, u, self.random / share)
        return _Reservoir(self.color, total, self.u, (self.random - share) / max(1.0 - share, 1e-9))

    def value(self) -> Vec3:
        """Estimate the sum of all the terms."""
        return self.color * self.total


def is_specular_at(sample: Sample, u: Vec3, direction: Vec3) -> bool:
    """Whether the direction that u gave is of a delta lobe, which shows in that it stays the same when u moves."""
    return pdf_at(sample, u, direction) == 0.0


def pdf_at(sample: Sample, u: Vec3, direction: Vec3) -> float:
    """Return a rough pdf, for MIS, of the direction that u gave, from how fast it moves with u. A delta lobe's is 0."""
    direction, step = unit(direction), Vec3(1.0, 0.62, 0.79) * _GREATEST_STEP
    # Both ways, since one step may cross into another lobe.
    moved = [clamp(each, 0.0, _ALMOST_ONE) for each in (u + step, u - step)]
    gaps = [unit(sample(each).direction) - direction for each in moved]
    squared = min(dot(gaps[0], gaps[0]), dot(gaps[1], gaps[1]))
    return 0.0 if squared < 1e-12 else clamp(_GREATEST_STEP**2 / squared, _LEAST_PDF, _GREATEST_PDF)


def estimate_bsdf(sample: Sample, normal: Vec3, direction: Vec3, u: Vec3, shift: Vec3) -> tuple[Vec3, float]:
    """Estimate the BSDF times the cosine, over eta squared, from the random numbers `u` and `shift`.

    Also returns `pdf_at` the u that the estimate came from, which is never 0.
    """
    rejects, uses_z, is_ball = _classify(sample)
    side = where(is_ball, _BALL_ODDS, where(uses_z, _CUBE_ODDS, 0.0))
    odds = Vec3(side, side, 1.0 - 2.0 * side)
    is_x, is_z = u.z < odds.x, u.z >= odds.x + odds.y
    start = Vec3(u.x, u.y, _wrapped(where(is_z, (u.z - 2.0 * side) / odds.z, u.z / side)))

    def to_cube(v: Vec3) -> tuple[Vec3, float]:
        """Return the u of a point whose x and y are within a slice, and the Jacobian of that change."""
        x, y, z = where(is_z, v, where(is_x, Vec3(v.z, v.x, v.y), Vec3(v.y, v.z, v.x)))
        # Small radii make the middle of a ball's lobe, so they are sampled more often.
        return Vec3(x, y, where(is_ball, z * z * z, z)), where(is_ball, 3.0 * z * z, 1.0)

    def sliced(v: Vec3) -> Scatter:
        in_cube, scale = to_cube(v)
        scatter = sample(in_cube)
        return scatter._replace(attenuation=scatter.attenuation * (scale / (scatter.eta * scatter.eta)))

    lattice = where(rejects, _varying(_CUBE_LATTICE), _varying(_SLICE_LATTICE))
    estimate, extent = _kernel_estimate(sliced, normal, direction, lattice, start, shift.z)
    if not rejects:
        odds = where(is_z, odds, where(is_x, Vec3(odds.y, odds.z, odds.x), Vec3(odds.z, odds.x, odds.y)))
        # A light is often exactly in line with a map's axis, where the slices are degenerate.
        jitter = sample_sphere(Vec3(u.y, shift.z, 0.0)) * where(uses_z, _JITTER * extent, 0.0)
        target = where(dot(jitter, normal) ** 2 < dot(direction, normal) ** 2, unit(direction + jitter), direction)
        estimate = _root_estimate(sliced, normal, target, odds, estimate, extent, Vec3(shift.x, shift.y, start.z))
    source = to_cube(estimate.u)[0]
    pdf = pdf_at(sample, source, sample(source).direction)
    return where(pdf > 0.0, estimate.value(), BLACK), max(pdf, _LEAST_PDF)


def _classify(sample: Sample) -> tuple[bool, bool, bool]:
    """Return whether the map is rejection sampling, and otherwise whether it uses u.z, and does so as a ball's radius.

    Rejection sampling jumps at the edge of the unit disc and ball. A ball's lobe shrinks as u.z does.
    """
    across = [Vec3(0.5 + r * math.cos(x), 0.5 + r * math.sin(x), 0.5) for x in (0.7, 4.0) for r in (0.4999, 0.5001)]
    places = (0.4, 1e-6), (0.7, 1e-6), (0.4, 1e-3), (0.7, 1e-3), (0.4, 0.998), (0.4, 0.999)
    a, b, c, d, e, f, p, q, r, s = _directions(sample, *[Vec3(x, x - 0.1, z) for x, z in places], *across)
    rejects = min(length(p - q), length(r - s)) > 0.02 * length(p - r) + 1e-6
    uses_z = (length(a - c) + length(e - f) > 0.0) and not rejects
    return rejects, uses_z, uses_z & (length(a - b) < 0.2 * length(c - d))


def _root_estimate(
    sample: Sample, normal: Vec3, target: Vec3, odds: Vec3, kernel: _Reservoir, extent: float, shift: Vec3
) -> _Reservoir:
    """Sum the roots in the slice at `shift.z`, and the part of the `kernel` estimate that the search would miss."""
    nearby = _point_at(sample, kernel.u, (min(2e-5 / extent, _GREATEST_STEP),) * 2)
    nearby_sign = where(kernel.total > 0.0, nearby.jacobian, 0.0)
    # The third search is for the kernel estimate's sample, which counts only if Newton's method misses it.
    searches = _Search(target, 1.0, shift), _Search(target, -1.0, shift), _Search(nearby.direction, nearby_sign, shift)
    searches = _seeded(sample, searches, normal * dot(target, normal), shift)
    estimate = _varying(_Reservoir(BLACK, 0.0, shift, (kernel.random * 4096.0) % 1.0))
    for k in range(i32(3)):
        search = where(k == 0, searches[0], where(k == 1, searches[1], searches[2]))
        point = _solve(sample, search, extent) if search.cosine > -2.0 else _NO_POINT
        is_found = dot(point.direction, normal) * dot(search.target, normal) > 0.0
        term = sample(point.u).attenuation if is_found else BLACK
        if k == 2:
            is_specular = length(nearby.along_x) + length(nearby.along_y) == 0.0
            is_missed = not (is_specular or (is_found and _is_same(point, nearby.u)))
            point, term = nearby, kernel.value() * where(is_missed, max(abs(nearby.jacobian), _LEAST_JACOBIAN), 0.0)
        if max(term) > 0.0:
            estimate = estimate.added(term * (1.0 / _mean_jacobian(sample, point, odds)), point.u)
    return estimate  # type: ignore[no-any-return]


def _mean_jacobian(sample: Sample, point: _Point, odds: Vec3) -> float:
    """Return the mean size of the Jacobians of the three slices through a point, for the balance heuristic."""
    x, y, z = point.middle
    here, beside = _directions(sample, point.middle, Vec3(x, y, _stepped(z, _GREATEST_STEP)))
    along_z = (beside - here) * (1.0 / _GREATEST_STEP)
    sizes = Vec3(length(cross(point.along_y, along_z)), length(cross(along_z, point.along_x)), abs(point.jacobian))
    return max(dot(sizes, odds), _LEAST_JACOBIAN)


@staged
def _varying(values: Any) -> Any:
    """Give each number a value in every SIMD lane. A loop that starts so is translated fewer times."""
    return map_leaves(lambda number: spread(number, width()), values)


def _directions(sample: Sample, *points: Vec3) -> Any:
    """Return the direction that each u gives."""
    queue = _varying(points)
    for _ in range(i32(len(points))):
        queue = (*queue[1:], _varying(unit(sample(queue[0]).direction)))
    return queue


def _point_at(sample: Sample, u: Vec3, steps: tuple[float, ...]) -> _Point:
    """Take finite differences across a small rectangle. With all four corners, they hold at a pole of the map too."""
    x, y = _stepped(u.x, steps[0]), _stepped(u.y, steps[1])
    a, b, c, d = [unit(sample(Vec3(i, j, u.z)).direction) for j in (u.y, y) for i in (u.x, x)]
    along_x, along_y = ((b - a) + (d - c)) * (0.5 / (x - u.x)), ((c - a) + (d - b)) * (0.5 / (y - u.y))
    return _Point(u, Vec3(0.5 * (u.x + x), 0.5 * (u.y + y), u.z), a, along_x, along_y, dot(cross(along_x, along_y), a))


def _stepped(number: float, size: float) -> float:
    """Take a step up, or else down if that would leave [0, 1)."""
    return number + where(number + size < _ALMOST_ONE, size, -size)  # type: ignore[no-any-return]


def _wraps(sample: Sample, u: Vec3) -> tuple[bool, bool]:
    """Return whether each of u.x and u.y is periodic near u, as an angle is: its ends meet, but not at a pole."""
    x, y = _stepped(u.x, 0.01), _stepped(u.y, 0.01)
    places = (0.0, u.y), (_ALMOST_ONE, u.y), (0.0, y), (u.x, 0.0), (u.x, _ALMOST_ONE), (x, 0.0)
    found = _directions(sample, *[Vec3(*place, u.z) for place in places])
    along_x, along_y = [
        length(end - start) < 0.1 * length(beside - start) for start, end, beside in (found[:3], found[3:])
    ]
    return along_x, along_y


def _seeded(sample: Sample, searches: tuple[_Search, ...], side: Vec3, shift: Vec3) -> Any:
    """Give each search the best point of a shifted lattice, if any leaves on that `side` of the surface."""
    searches, reaches = _varying((searches, False))
    for k in range(i32(_SEED_LATTICE.size)):
        point = _point_at(sample, _SEED_LATTICE.point(k, shift), (_STEP, _STEP))
        searches = tuple([_improved(search, point) for search in searches])
        reaches = reaches | (dot(point.direction, side) > 0.0)
    return [search._replace(cosine=where(reaches, search.cosine, -2.0)) for search in searches]


def _suits(search: _Search, point: _Point) -> bool:
    return (point.jacobian * search.sign > 0.0) & (abs(point.jacobian) > _LEAST_JACOBIAN)


def _improved(search: _Search, point: _Point) -> _Search:
    cosine = dot(point.direction, search.target)
    return where((cosine > search.cosine) & _suits(search, point), search._replace(u=point.u, cosine=cosine), search)  # type: ignore[no-any-return]


def _solve(sample: Sample, search: _Search, extent: float) -> _Point:
    """Run Newton's method from the search's seed."""
    root, last, move, steps, left, best = _varying((_NO_POINT, search.u, (0.0, 0.0), (_STEP, _STEP), _ITERATIONS, 4.0))
    wraps, cost = _wraps(sample, search.u), _varying(1.0)
    while left > 0.0 and root.jacobian == 0.0:
        u = Vec3(_moved(last.x, move[0], wraps[0]), _moved(last.y, move[1], wraps[1]), last.z)
        point = _point_at(sample, u, steps)
        _, _, direction, along_x, along_y, jacobian = point
        error = search.target - direction
        if _suits(search, point) and length(error) < 1.5 * best:
            size, speeds = min(math.sqrt(abs(jacobian)), 3.5), (length(along_x), length(along_y))
            # Near a pole, one number is an angle, and goes round a small circle.
            is_pole = min([where(wraps[k], speeds[k], math.inf) for k in (0, 1)]) < math.tau * _POLE_TOLERANCE * size
            is_pole &= size > 0.5 * extent  # it is slow at a fold too, but there the Jacobian vanishes
            if length(error) < where(is_pole, _POLE_TOLERANCE, _TOLERANCE) * size + 3e-7:
                root = point
            # Steps are as short as rounding allows, so that they stay in the lobe, however steep its edge.
            steps = tuple([clamp(max(1e-4 * size, 3e-5) / speed, _LEAST_STEP, _GREATEST_STEP) for speed in speeds])
            full = dot(cross(error, along_y), direction), dot(cross(along_x, error), direction)
            move = tuple([clamp(each / jacobian, -_LONGEST_MOVE, _LONGEST_MOVE) for each in full])
            cost = where(length(error) > max(0.9 * best, 0.2 * size), _STALL_COST, 1.0)
            last, left, best = u, left - cost, length(error)
        else:  # past a fold, or in another lobe, for which an angle is less likely to blame
            move, left = tuple([move[k] * where(wraps[k], 0.8, 0.4) for k in (0, 1)]), left - 0.5 * cost
    return root  # type: ignore[no-any-return]


def _wrapped(number: float) -> float:
    return min(number - math.floor(number), _ALMOST_ONE)


def _moved(number: float, step: float, wraps: bool) -> float:
    inside = clamp(number + step, 0.05 * number, min(0.95 + 0.05 * number, _ALMOST_ONE))
    return where(wraps, _wrapped(number + step), inside)  # type: ignore[no-any-return]


def _is_same(root: _Point, u: Vec3) -> bool:
    """Whether a u that gives a root's direction is that root, and not another."""
    x, y = [0.5 - abs(abs(root.u[k] - u[k]) - 0.5) for k in (0, 1)]
    return x * length(root.along_x) + y * length(root.along_y) < 0.1 * math.sqrt(abs(root.jacobian))


def _kernel_estimate(
    sample: Sample, normal: Vec3, target: Vec3, lattice: _Lattice, shift: Vec3, random: float
) -> tuple[_Reservoir, float]:
    """Estimate the value from the samples near `target`. Also returns the lobe's width, as their mean distance apart.

    The kernel is narrow for a narrow lobe. At grazing angles it is an ellipse, which stays clear of the surface but
    centred on the target, so that it has no bias where the value changes linearly.
    """
    estimate, previous, distance, gaps = _varying((_Reservoir(BLACK, 0.0, shift, random), target, 0.0, 0.0))
    height = max(abs(dot(target, normal)), 0.01)
    for k in range(-3, lattice.size):
        u = lattice.point(k, shift)
        scatter = sample(u)
        direction = unit(scatter.direction)
        if k >= 0:
            gap, inverse = direction - target, (4.0 * gaps / distance if gaps > 0.0 else 4.0) ** 2
            squeeze = max(1.0 / (height * height) - inverse, 0.0)
            squared = dot(gap, gap) * inverse + dot(gap, normal) ** 2 * squeeze
            if squared < 1.0 and dot(direction, normal) * dot(target, normal) > 0.0:
                area = math.pi / math.sqrt(inverse * (inverse + squeeze * (1.0 - height * height)))
                estimate = estimate.added(scatter.attenuation * (2.0 * (1.0 - squared) / (area * lattice.size)), u)
        if k > -3 and length(direction - previous) > 1e-4:
            distance, gaps = distance + length(direction - previous), gaps + 1.0
        previous = direction
    return estimate, distance / gaps if gaps > 0.0 else 1.0
