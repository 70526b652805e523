"""Evaluating the BSDF of a material that has only `scatter`.

At a fixed u.z, `scatter` maps the unit square to directions. Its BSDF times cosine is the sum, over the u that give a
direction, of the attenuation over the map's Jacobian; a random u.z makes that an unbiased estimate. Newton's method
looks for one such u with each sign of the Jacobian, since a map may fold, as a fuzzy metal's does.

The u that this search would not find are covered by kernel density estimation instead. So a map that is not smooth,
or has more folds, gives a blurred and noisier lobe, but no light is lost or counted twice.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from hittable.compiler.intrinsics.lanes import where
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
_PDF_RANGE = 0.03, 1e3
"""MIS needs only that both strategies see the same pdf. These limits tame that of a map which is not smooth."""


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
    weight: Vec3
    jacobian: float
    inward: Vec3


_NO_ROOT = _Root(BLACK, BLACK, BLACK, 0.0, BLACK)


def is_specular_at(sample: Sample, u: Vec3, direction: Vec3) -> bool:
    """Whether the direction that u gave is of a delta lobe, which shows in that it stays the same when u moves."""
    direction, step = unit(direction), Vec3(1.0, 0.62, 0.79) * _STEP
    # Both ways, since one step may cross into another lobe.
    gaps = [_direction(sample, clamp(moved, 0.0, _ALMOST_ONE)) - direction for moved in (u + step, u - step)]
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
    stray, stray_direction, stray_value = _kernel_estimate(sample, normal, direction, u, shift.z)
    stray_jacobian = 0.0
    if max(stray_value) > 0.0 and not is_specular_at(sample, stray, stray_direction):
        stray_jacobian = _jacobian(sample, stray)
    else:
        stray_value = BLACK
    searches = _seeded(
        sample,
        (_Search(direction, 1.0, u), _Search(direction, -1.0, u), _Search(stray_direction, stray_jacobian, u)),
        Vec3(shift.x, shift.y, u.z),
    )
    estimate = _Reservoir(BLACK, 0.0, 0.0, (shift.z * 4096.0) % 1.0)
    for k in range(3):
        search = where(k == 0, searches[0], where(k == 1, searches[1], searches[2]))
        root = _solve(sample, search) if search.cosine > -2.0 else _NO_ROOT
        is_found = dot(root.direction, normal) * dot(search.target, normal) > 0.0
        if k == 2:
            estimate = estimate.added(BLACK if is_found and _is_near(root.u, stray) else stray_value, stray_jacobian)
        elif is_found:
            jacobian = inside = _jacobian(sample, root.u)
            if abs(jacobian - root.jacobian) > 0.1 * abs(root.jacobian):  # the square may reach over the lobe's edge
                inside = _jacobian(sample, root.u + 0.5 * _STEP * root.inward)
            estimate = estimate.added(root.weight * (1.0 / max(abs(inside), _LEAST_JACOBIAN)), jacobian)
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


def _direction(sample: Sample, u: Vec3) -> Vec3:
    return unit(sample(u).direction)


def _weight(scatter: Scatter) -> Vec3:
    return scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))


def _pdf_from(jacobian: float) -> float:
    return clamp(1.0 / abs(jacobian), *_PDF_RANGE) if abs(jacobian) > 0.0 else _PDF_RANGE[1]


def _jacobian(sample: Sample, u: Vec3) -> float:
    """Return the signed solid angle of a small square around u, over its area. This holds at a pole of the map too."""
    x, y = [clamp(number - 0.5 * _STEP, 0.0, _ALMOST_ONE - _STEP) for number in (u.x, u.y)]
    a, b, c, d = [_direction(sample, Vec3(x + i * _STEP, y + j * _STEP, u.z)) for j in (0, 1) for i in (0, 1)]
    return dot(cross(d - a, c - b), a) * (0.5 / (_STEP * _STEP))


def _derivatives(sample: Sample, u: Vec3, direction: Vec3, x: float, y: float) -> tuple[Vec3, Vec3, float]:
    """Return the direction's derivatives along u.x and u.y, from moving those to x and y, and the Jacobian."""
    along_x = (_direction(sample, Vec3(x, u.y, u.z)) - direction) * (1.0 / (x - u.x))
    along_y = (_direction(sample, Vec3(u.x, y, u.z)) - direction) * (1.0 / (y - u.y))
    return along_x, along_y, dot(cross(along_x, along_y), direction)


def _stepped(number: float, sign: float, size: float) -> float:
    """Take a step with a sign, or else the other way if that would leave [0, 1)."""
    return number + math.copysign(size, sign if size < number < _ALMOST_ONE - size else 0.5 - number)


def _wraps(sample: Sample, u: Vec3) -> tuple[bool, bool]:
    """Return whether each of u.x and u.y is periodic near u, as an angle is: its ends meet, but not at a pole."""
    found = (False, False)
    for axis in range(2):
        other = where(axis == 0, u.y, u.x)
        places = (0.0, other), (_ALMOST_ONE, other), (0.0, other + math.copysign(0.01, 0.5 - other))
        start, end, beside = [_direction(sample, where(axis == 0, Vec3(a, b, u.z), Vec3(b, a, u.z))) for a, b in places]
        found = found[1], length(end - start) < 0.1 * length(beside - start)
    return found


def _seeded(sample: Sample, searches: tuple[_Search, ...], shift: Vec3) -> tuple[_Search, ...]:
    """Give each search the best point of a shifted lattice."""
    for k in range(_SEEDS):
        u = Vec3(_wrapped(shift.x + k / _SEEDS), _wrapped(shift.y + k * (3 / _SEEDS)), shift.z)
        direction = _direction(sample, u)
        jacobian = _derivatives(sample, u, direction, _stepped(u.x, 1.0, _STEP), _stepped(u.y, 1.0, _STEP))[2]
        searches = tuple([_improved(search, u, direction, jacobian) for search in searches])
    return searches


def _improved(search: _Search, u: Vec3, direction: Vec3, jacobian: float) -> _Search:
    cosine = dot(direction, search.target)
    is_better = (cosine > search.cosine) & (jacobian * search.sign > 0.0) & (abs(jacobian) > _LEAST_JACOBIAN)
    return where(is_better, search._replace(u=u, cosine=cosine), search)  # type: ignore[no-any-return]


def _solve(sample: Sample, search: _Search) -> _Root:
    """Run Newton's method from the search's seed."""
    root, last, move, wraps = _NO_ROOT, search.u, (0.0, 0.0), _wraps(sample, search.u)
    left, inward = _ITERATIONS, BLACK
    while left > 0.0 and root.jacobian == 0.0:
        u = Vec3(_moved(last.x, move[0], wraps[0]), _moved(last.y, move[1], wraps[1]), last.z)
        # A lobe's edge is often a pole, where the slope of a square root has no bound, so steps shrink there.
        rooms = [where(wraps[k], 1.0, min(u[k], 1.0 - u[k], abs(move[k]) if inward[k] else 1.0)) for k in (0, 1)]
        beside = [_stepped(u[k], inward[k], clamp(0.1 * rooms[k], 2.0**-22, _STEP)) for k in (0, 1)]
        scatter = sample(u)
        direction = unit(scatter.direction)
        along_x, along_y, jacobian = _derivatives(sample, u, direction, *beside)
        if jacobian * search.sign > 0.0 and abs(jacobian) > _LEAST_JACOBIAN:
            error = search.target - direction
            if dot(error, error) < _TOLERANCE**2 * min(abs(jacobian), 4.0 * math.pi):
                root = _Root(u, direction, _weight(scatter), jacobian, inward)
            steps = dot(cross(error, along_y), direction), dot(cross(along_x, error), direction)
            move = tuple([clamp(step / jacobian, -_LONGEST_MOVE, _LONGEST_MOVE) for step in steps])
            last, left = u, left - 1.0
        else:  # past a fold, or in another lobe
            move, left = (0.45 * move[0], 0.45 * move[1]), left - 0.5
            inward = Vec3(math.copysign(1.0, -move[0]), math.copysign(1.0, -move[1]), 0.0)
    return root


def _wrapped(number: float) -> float:
    return min(number - math.floor(number), _ALMOST_ONE)


def _moved(number: float, step: float, wraps: bool) -> float:
    inside = clamp(number + step, 0.05 * number, min(0.95 + 0.05 * number, _ALMOST_ONE))
    return where(wraps, _wrapped(number + step), inside)  # type: ignore[no-any-return]


def _is_near(a: Vec3, b: Vec3) -> bool:
    return min(abs(abs(a.x - b.x) - 0.5), abs(abs(a.y - b.y) - 0.5)) > 0.45


def _slice(sample: Sample, random: float) -> tuple[float, float]:
    """Choose u.z, and return it with 1 / its pdf.

    If the lobe shrinks as u.z does, that is a radius in a ball. Small radii then make the middle of the lobe, so they
    are sampled more often.
    """
    inner, outer = [
        length(_direction(sample, Vec3(0.4, 0.3, z)) - _direction(sample, Vec3(0.7, 0.6, z))) for z in (1e-6, 1e-3)
    ]
    return where(inner < 0.2 * outer, (random**3, 3.0 * random**2), (random, 1.0))  # type: ignore[no-any-return]


def _kernel_estimate(sample: Sample, normal: Vec3, target: Vec3, shift: Vec3, random: float) -> tuple[Vec3, Vec3, Vec3]:
    """Estimate the value from the samples near `target`. Returns one of them, as its u and direction, and the value."""
    estimate, previous, spread, gaps = _Reservoir(BLACK, 0.0, -1.0, random), target, 0.0, 0.0
    for k in range(-3, _KERNEL_SAMPLES):
        scatter = sample(_lattice(k, shift))
        direction = unit(scatter.direction)
        if k >= 0:
            # Narrow for a narrow lobe, and never reaching through the surface.
            radius = min(0.25 * (spread / gaps if gaps > 0.0 else 1.0), max(0.7 * abs(dot(direction, normal)), 0.02))
            gap, squared = direction - target, radius * radius
            if dot(gap, gap) < squared and dot(direction, normal) * dot(target, normal) > 0.0:
                density = (1.0 - dot(gap, gap) / squared) * (2.0 / (math.pi * _KERNEL_SAMPLES)) / squared
                estimate = estimate.added(_weight(scatter) * density, k)
        if k > -3 and length(direction - previous) > 1e-4:
            spread, gaps = spread + length(direction - previous), gaps + 1.0
        previous = direction
    u = _lattice(estimate.tag, shift)
    return u, _direction(sample, u), estimate.value()


def _lattice(k: float, shift: Vec3) -> Vec3:
    return Vec3(_wrapped(shift.x + k * (3 / _KERNEL_SAMPLES)), _wrapped(shift.y + k * (5 / _KERNEL_SAMPLES)), shift.z)
