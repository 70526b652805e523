"""Evaluating the BSDF of a material that has only `scatter`.

At a fixed u.z, `scatter` maps the unit square to directions. Its BSDF times cosine is the sum, over the u that give a
direction, of the attenuation over the map's Jacobian; a random u.z makes that an unbiased estimate. Newton's method
looks for one such u with each sign of the Jacobian, since a map may fold, as a fuzzy metal's does.

The u that this search would not find are covered by kernel density estimation instead. So a map that is not smooth,
or has more folds, gives a blurred and noisier lobe, but no light is lost or counted twice.

Loops count to an `i32`, so that they are not unrolled: each copy of `scatter` takes time to compile.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from hittable.compiler.codegen.structures import map_leaves, staged
from hittable.compiler.intrinsics.lanes import i32, spread, where, width
from hittable.kernel import Scatter, Vec3, clamp, cross, dot, length, unit
from hittable.materials.lobes import BLACK

Sample = Callable[[Vec3], Scatter]
"""A material's `scatter`, for one ray and hit."""

_ALMOST_ONE = 1.0 - 2.0**-24
_STEP = 2.0**-9
"""The step of finite differences, in u."""

_SEEDS = 8
_ITERATIONS = 12.0
_LONGEST_MOVE = 0.2
_TOLERANCE = 1e-3
"""How close a root's direction must be, as a share of its lobe's width."""

_LEAST_JACOBIAN = 1e-6
_KERNEL_SAMPLES = 16

LEAST_PDF, _GREATEST_PDF = 12.0, 1e3
"""MIS needs only that both strategies see the same pdf. An estimate is costly, so the lower limit leaves wide lights to
BSDF sampling. The upper one keeps small lights for a map whose Jacobian is zero."""


class _Search(NamedTuple):
    """A search for the u that gives `target` with a Jacobian of some sign. `u` is the seed that comes closest."""

    target: Vec3
    sign: float
    u: Vec3
    cosine: float = -2.0


class _Root(NamedTuple):
    """A u that gives the target. If the search met an edge of the lobe, `inward` has the signs that lead away."""

    u: Vec3
    direction: Vec3
    jacobian: float
    inward: Vec3


_NO_ROOT = _Root(BLACK, BLACK, 0.0, BLACK)


def is_specular_at(sample: Sample, u: Vec3, direction: Vec3) -> bool:
    """Whether the direction that u gave is of a delta lobe, which shows in that it stays the same when u moves."""
    direction, step = unit(direction), Vec3(1.0, 0.62, 0.79) * _STEP
    # Both ways, since one step may cross into another lobe.
    moved = [clamp(each, 0.0, _ALMOST_ONE) for each in (u + step, u - step)]
    gaps = [each - direction for each in _directions(sample, *moved)]
    return (dot(gaps[0], gaps[0]) < 1e-12) | (dot(gaps[1], gaps[1]) < 1e-12)


def pdf_at(sample: Sample, u: Vec3) -> float:
    """Return the pdf, for MIS, of the direction that a u outside the delta lobes gives."""
    return _pdf_from(_jacobian(sample, u))


def estimate_bsdf(sample: Sample, normal: Vec3, direction: Vec3, u: Vec3, shift: Vec3) -> tuple[Vec3, float]:
    """Estimate the BSDF times the cosine, over eta squared, from the random numbers `u` and `shift`.

    Also returns `pdf_at` the u that the estimate came from.
    """
    z, scale = _slice(sample, u.z)
    u = Vec3(u.x, u.y, z)
    nearby, nearby_direction, nearby_value = _kernel_estimate(sample, normal, direction, u, shift.z)
    nearby_jacobian = 0.0
    if max(nearby_value) > 0.0 and not is_specular_at(sample, nearby, nearby_direction):
        nearby_jacobian = _jacobian(sample, nearby, _STEP / 16)  # small, lest a lobe's edge change its sign
    else:
        nearby_value = BLACK
    # The third search is for the kernel estimate's sample, which counts only if Newton's method misses it.
    searches = _seeded(
        sample,
        (_Search(direction, 1.0, u), _Search(direction, -1.0, u), _Search(nearby_direction, nearby_jacobian, u)),
        Vec3(shift.x, shift.y, u.z),
    )
    estimate = _varying(_Reservoir(BLACK, 0.0, 0.0, (shift.z * 4096.0) % 1.0))
    for k in range(i32(3)):
        search = where(k == 0, searches[0], where(k == 1, searches[1], searches[2]))
        root = _solve(sample, search) if search.cosine > -2.0 else _NO_ROOT
        is_found = dot(root.direction, normal) * dot(search.target, normal) > 0.0
        if k == 2:
            estimate = estimate.added(BLACK if is_found and _is_near(root.u, nearby) else nearby_value, nearby_jacobian)
        elif is_found:
            jacobian = inside = _jacobian(sample, root.u)
            if abs(jacobian - root.jacobian) > 0.1 * abs(root.jacobian):  # the square may reach over the lobe's edge
                inside = _jacobian(sample, root.u + 0.5 * _STEP * root.inward)
            estimate = estimate.added(_weight(sample(root.u)) * (1.0 / max(abs(inside), _LEAST_JACOBIAN)), jacobian)
    return estimate.value() * scale, _pdf_from(estimate.tag)


class _Reservoir(NamedTuple):
    """One of some terms, chosen in proportion to its size (weighted reservoir sampling), with its `tag`."""

    color: Vec3
    total: float
    tag: float
    random: float

    def added(self, term: Vec3, tag: float) -> "_Reservoir":
        size = term.x + term.y + term.z
        if not 0.0 < size < math.inf:
            return self
        total = self.total + size
        share = size / total
        if self.random < share:
            return _Reservoir(term * (1.0 / size), total, tag, self.random / share)
        return _Reservoir(self.color, total, self.tag, (self.random - share) / max(1.0 - share, 1e-9))

    def value(self) -> Vec3:
        """Estimate the sum of all the terms."""
        return self.color * self.total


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


def _weight(scatter: Scatter) -> Vec3:
    return scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))


def _pdf_from(jacobian: float) -> float:
    return clamp(1.0 / abs(jacobian), LEAST_PDF, _GREATEST_PDF) if abs(jacobian) > 0.0 else _GREATEST_PDF


def _jacobian(sample: Sample, u: Vec3, side: float = _STEP) -> float:
    """Return the signed solid angle of a small square around u, over its area. This holds at a pole of the map too."""
    x, y = [clamp(number - 0.5 * side, 0.0, _ALMOST_ONE - side) for number in (u.x, u.y)]
    a, b, c, d = _directions(sample, *[Vec3(x + i * side, y + j * side, u.z) for j in (0, 1) for i in (0, 1)])
    return dot(cross(d - a, c - b), a) * (0.5 / (side * side))


def _derivatives(sample: Sample, u: Vec3, x: float, y: float) -> tuple[Vec3, Vec3, Vec3, float]:
    """Return the direction, its derivatives along u.x and u.y from moving those to x and y, and the Jacobian."""
    direction, at_x, at_y = _directions(sample, u, Vec3(x, u.y, u.z), Vec3(u.x, y, u.z))
    along_x, along_y = (at_x - direction) * (1.0 / (x - u.x)), (at_y - direction) * (1.0 / (y - u.y))
    return direction, along_x, along_y, dot(cross(along_x, along_y), direction)


def _stepped(number: float, sign: float, size: float) -> float:
    """Take a step with a sign, or else the other way if that would leave [0, 1)."""
    return number + math.copysign(size, sign if size < number < _ALMOST_ONE - size else 0.5 - number)


def _wraps(sample: Sample, u: Vec3) -> tuple[bool, bool]:
    """Return whether each of u.x and u.y is periodic near u, as an angle is: its ends meet, but not at a pole."""
    x, y = _stepped(u.x, 1.0, 0.01), _stepped(u.y, 1.0, 0.01)
    places = (0.0, u.y), (_ALMOST_ONE, u.y), (0.0, y), (u.x, 0.0), (u.x, _ALMOST_ONE), (x, 0.0)
    found = _directions(sample, *[Vec3(*place, u.z) for place in places])
    along_x, along_y = [
        length(end - start) < 0.1 * length(beside - start) for start, end, beside in (found[:3], found[3:])
    ]
    return along_x, along_y


def _seeded(sample: Sample, searches: tuple[_Search, ...], shift: Vec3) -> tuple[_Search, ...]:
    """Give each search the best point of a shifted lattice."""
    searches = _varying(searches)
    for k in range(i32(_SEEDS)):
        u = Vec3(_wrapped(shift.x + k / _SEEDS), _wrapped(shift.y + k * (3 / _SEEDS)), shift.z)
        direction, _, _, jacobian = _derivatives(sample, u, _stepped(u.x, 1.0, _STEP), _stepped(u.y, 1.0, _STEP))
        searches = tuple([_improved(search, u, direction, jacobian) for search in searches])
    return searches


def _improved(search: _Search, u: Vec3, direction: Vec3, jacobian: float) -> _Search:
    cosine = dot(direction, search.target)
    is_better = (cosine > search.cosine) & (jacobian * search.sign > 0.0) & (abs(jacobian) > _LEAST_JACOBIAN)
    return where(is_better, search._replace(u=u, cosine=cosine), search)  # type: ignore[no-any-return]


def _solve(sample: Sample, search: _Search) -> _Root:
    """Run Newton's method from the search's seed."""
    root, last, move, left, inward = _varying((_NO_ROOT, search.u, (0.0, 0.0), _ITERATIONS, BLACK))
    wraps = _wraps(sample, search.u)
    while left > 0.0 and root.jacobian == 0.0:
        u = Vec3(_moved(last.x, move[0], wraps[0]), _moved(last.y, move[1], wraps[1]), last.z)
        # A lobe's edge is often a pole, where the slope of a square root has no bound, so steps shrink there.
        rooms = [where(wraps[k], 1.0, min(u[k], 1.0 - u[k], abs(move[k]) if inward[k] else 1.0)) for k in (0, 1)]
        beside = [_stepped(u[k], inward[k], clamp(0.1 * rooms[k], 2.0**-22, _STEP)) for k in (0, 1)]
        direction, along_x, along_y, jacobian = _derivatives(sample, u, *beside)
        if jacobian * search.sign > 0.0 and abs(jacobian) > _LEAST_JACOBIAN:
            error = search.target - direction
            if dot(error, error) < _TOLERANCE**2 * min(abs(jacobian), 4.0 * math.pi):
                root = _Root(u, direction, jacobian, inward)
            steps = dot(cross(error, along_y), direction), dot(cross(along_x, error), direction)
            move = tuple([clamp(step / jacobian, -_LONGEST_MOVE, _LONGEST_MOVE) for step in steps])
            last, left = u, left - 1.0
        else:  # past a fold, or in another lobe, for which an angle is less likely to blame
            move, left = tuple([move[k] * where(wraps[k], 0.8, 0.4) for k in (0, 1)]), left - 0.5
            inward = Vec3(math.copysign(1.0, -move[0]), math.copysign(1.0, -move[1]), 0.0)
    return root  # type: ignore[no-any-return]


def _wrapped(number: float) -> float:
    return min(number - math.floor(number), _ALMOST_ONE)


def _moved(number: float, step: float, wraps: bool) -> float:
    inside = clamp(number + step, 0.05 * number, min(0.95 + 0.05 * number, _ALMOST_ONE))
    return where(wraps, _wrapped(number + step), inside)  # type: ignore[no-any-return]


def _is_near(a: Vec3, b: Vec3) -> bool:
    """Whether two u that give one direction are the same root. At a pole, only one of their numbers matters."""
    x, y = [0.5 - abs(abs(a[k] - b[k]) - 0.5) for k in (0, 1)]
    return (max(x, y) < 0.05) | (min(x, y) < 2e-5)


def _slice(sample: Sample, random: float) -> tuple[float, float]:
    """Choose u.z, and return it with 1 / its pdf.

    If the lobe shrinks as u.z does, that is a radius in a ball. Small radii then make the middle of the lobe, so they
    are sampled more often.
    """
    a, b, c, d = _directions(sample, *[Vec3(x, x - 0.1, z) for z in (1e-6, 1e-3) for x in (0.4, 0.7)])
    return where(length(a - b) < 0.2 * length(c - d), (random**3, 3.0 * random**2), (random, 1.0))  # type: ignore[no-any-return]


def _kernel_estimate(sample: Sample, normal: Vec3, target: Vec3, shift: Vec3, random: float) -> tuple[Vec3, Vec3, Vec3]:
    """Estimate the value from the samples near `target`. Returns one of them, as its u and direction, and the value."""
    estimate, previous, distance, gaps = _varying((_Reservoir(BLACK, 0.0, -1.0, random), target, 0.0, 0.0))
    for k in range(-3, i32(_KERNEL_SAMPLES)):
        scatter = sample(_lattice(k, shift))
        direction = unit(scatter.direction)
        if k >= 0:
            # Narrow for a narrow lobe, and never reaching through the surface.
            radius = min(0.25 * (distance / gaps if gaps > 0.0 else 1.0), max(0.7 * abs(dot(direction, normal)), 0.02))
            gap, squared = direction - target, radius * radius
            if dot(gap, gap) < squared and dot(direction, normal) * dot(target, normal) > 0.0:
                density = (1.0 - dot(gap, gap) / squared) * (2.0 / (math.pi * _KERNEL_SAMPLES)) / squared
                estimate = estimate.added(_weight(scatter) * density, k)
        if k > -3 and length(direction - previous) > 1e-4:
            distance, gaps = distance + length(direction - previous), gaps + 1.0
        previous = direction
    u = _lattice(estimate.tag, shift)
    return u, unit(sample(u).direction), estimate.value()


def _lattice(k: float, shift: Vec3) -> Vec3:
    return Vec3(_wrapped(shift.x + k * (3 / _KERNEL_SAMPLES)), _wrapped(shift.y + k * (5 / _KERNEL_SAMPLES)), shift.z)
