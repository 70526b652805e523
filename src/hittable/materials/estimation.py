"""Evaluating the BSDF of a material that has only `scatter`.

With one number of u held fixed, `scatter` maps a slice of the unit cube to directions. Its BSDF times cosine is the
sum, over the u that give a direction, of the attenuation over the map's Jacobian; a random slice makes that an unbiased
estimate. Newton's method looks for one such u with each sign of the Jacobian, since a map may fold, as a fuzzy metal's
does. If the direction depends on all three numbers, the slices along any one axis may have a Jacobian of zero, so the
axis is random too, and the three are combined by the balance heuristic.

The u that this search would not find are covered by kernel density estimation instead, so no light is lost or counted
twice. Rejection sampling makes a map of too many pieces to search, and is left to the kernel estimate alone.
"""

import math
from typing import NamedTuple

from hittable.compiler.intrinsics.lanes import i32, where
from hittable.kernel import Scatter, Vec3, clamp, cross, dot, length, sample_sphere, unit
from hittable.kernel.sampling import ALMOST_ONE
from hittable.materials.inversion import Search, is_same, seeded, solve
from hittable.materials.lobes import BLACK
from hittable.materials.scatter_map import (
    GREATEST_STEP,
    LEAST_JACOBIAN,
    NO_POINT,
    Lattice,
    Point,
    Sample,
    directions,
    point_at,
    stepped,
    varying,
    wrapped,
)

_CUBE_ODDS, _BALL_ODDS = 1 / 4, 1 / 64
"""The chance that a slice is across u.x, and across u.y. A ball needs them only to bound the noise at its rim."""


_JITTER = 0.01
"""How far a direction is moved at random, as a share of its lobe's width."""

_LEAST_PDF, _GREATEST_PDF = 1.0, 1e3
"""MIS needs only that both strategies see the same pdf. Where it is too high, BSDF sampling makes fireflies."""


_SLICE_LATTICE, CUBE_LATTICE = Lattice(16, Vec3(3, 5, 0) / 16), Lattice(64, Vec3(11, 15, 39) / 64)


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
    direction, step = unit(direction), Vec3(1.0, 0.62, 0.79) * GREATEST_STEP
    # Both ways, since one step may cross into another lobe.
    moved = [clamp(each, 0.0, ALMOST_ONE) for each in (u + step, u - step)]
    gaps = [unit(sample(each).direction) - direction for each in moved]
    squared = min(dot(gaps[0], gaps[0]), dot(gaps[1], gaps[1]))
    return 0.0 if squared < 1e-12 else clamp(GREATEST_STEP**2 / squared, _LEAST_PDF, _GREATEST_PDF)


def estimate_bsdf(sample: Sample, normal: Vec3, direction: Vec3, u: Vec3, shift: Vec3) -> tuple[Vec3, float]:
    """Estimate the BSDF times the cosine, over eta squared, from the random numbers `u` and `shift`.

    Also returns `pdf_at` the u that the estimate came from, which is never 0.
    """
    rejects, uses_z, is_ball = _classify(sample)
    # u.z chooses which number the slice holds fixed, and then its value.
    odds = where(is_ball, _BALL_ODDS, where(uses_z, _CUBE_ODDS, 0.0))
    z_odds, is_x, is_z = 1.0 - 2.0 * odds, u.z < odds, u.z >= 2.0 * odds
    start = Vec3(u.x, u.y, wrapped(where(is_z, (u.z - 2.0 * odds) / z_odds, u.z / odds)))

    def to_cube(v: Vec3) -> tuple[Vec3, float]:
        """Return the u of a point whose x and y are within a slice, and the Jacobian of that change."""
        x, y, z = where(is_z, v, where(is_x, Vec3(v.z, v.x, v.y), Vec3(v.y, v.z, v.x)))
        # Small radii make the middle of a ball's lobe, so they are sampled more often.
        return Vec3(x, y, where(is_ball, z * z * z, z)), where(is_ball, 3.0 * z * z, 1.0)

    def sliced(v: Vec3) -> Scatter:
        in_cube, scale = to_cube(v)
        scatter = sample(in_cube)
        return scatter._replace(attenuation=scatter.attenuation * (scale / (scatter.eta * scatter.eta)))

    lattice = where(rejects, varying(CUBE_LATTICE), varying(_SLICE_LATTICE))
    estimate, extent = kernel_estimate(sliced, normal, direction, lattice, start, shift.z)
    if not rejects:
        chances = where(is_z, Vec3(odds, odds, z_odds), where(is_x, Vec3(odds, z_odds, odds), Vec3(z_odds, odds, odds)))
        # A light is often exactly in line with a map's axis, where the slices are degenerate.
        jitter = sample_sphere(Vec3(u.y, shift.z, 0.0)) * where(uses_z, _JITTER * extent, 0.0)
        target = where(dot(jitter, normal) ** 2 < dot(direction, normal) ** 2, unit(direction + jitter), direction)
        estimate = _root_estimate(sliced, normal, target, chances, estimate, extent, Vec3(shift.x, shift.y, start.z))
    source = to_cube(estimate.u)[0]
    pdf = pdf_at(sample, source, sample(source).direction)
    return where(pdf > 0.0, estimate.value(), BLACK), max(pdf, _LEAST_PDF)


def _classify(sample: Sample) -> tuple[bool, bool, bool]:
    """Return whether the map is rejection sampling, and otherwise whether it uses u.z, and does so as a ball's radius.

    Rejection sampling jumps at the edge of the unit disc and ball. A ball's lobe shrinks as u.z does.
    """
    across = [Vec3(0.5 + r * math.cos(x), 0.5 + r * math.sin(x), 0.5) for x in (0.7, 4.0) for r in (0.4999, 0.5001)]
    places = (0.4, 1e-6), (0.7, 1e-6), (0.4, 1e-3), (0.7, 1e-3), (0.4, 0.998), (0.4, 0.999)
    found = directions(sample, *[Vec3(x, x - 0.1, z) for x, z in places], *across)
    lowest, low, high, edge, far_edge = [found[k : k + 2] for k in range(0, 10, 2)]
    rejects = min(_gap(*edge), _gap(*far_edge)) > 0.02 * _gap(edge[0], far_edge[0]) + 1e-6
    uses_z = (_gap(lowest[0], low[0]) + _gap(*high) > 0.0) and not rejects
    return rejects, uses_z, uses_z & (_gap(*lowest) < 0.2 * _gap(*low))


def _gap(a: Vec3, b: Vec3) -> float:
    return length(a - b)


def _root_estimate(
    sample: Sample, normal: Vec3, target: Vec3, odds: Vec3, kernel: _Reservoir, extent: float, shift: Vec3
) -> _Reservoir:
    """Sum the roots in the slice at `shift.z`, and the part of the `kernel` estimate that the search would miss."""
    nearby = point_at(sample, kernel.u, (min(2e-5 / extent, GREATEST_STEP),) * 2)
    nearby_sign = where(kernel.total > 0.0, nearby.jacobian, 0.0)
    # The third search is for the kernel estimate's sample, which counts only if Newton's method misses it.
    searches = Search(target, 1.0, shift), Search(target, -1.0, shift), Search(nearby.direction, nearby_sign, shift)
    searches = seeded(sample, searches, normal * dot(target, normal), shift)
    estimate = varying(_Reservoir(BLACK, 0.0, shift, (kernel.random * 4096.0) % 1.0))
    for k in range(i32(3)):
        search = where(k == 0, searches[0], where(k == 1, searches[1], searches[2]))
        point = solve(sample, search, extent) if search.cosine > -2.0 else NO_POINT
        is_found = dot(point.direction, normal) * dot(search.target, normal) > 0.0
        term = sample(point.u).attenuation if is_found else BLACK
        if k == 2:
            is_specular = length(nearby.along_x) + length(nearby.along_y) == 0.0
            is_missed = not (is_specular or (is_found and is_same(point, nearby.u)))
            point, term = nearby, kernel.value() * where(is_missed, max(abs(nearby.jacobian), LEAST_JACOBIAN), 0.0)
        if max(term) > 0.0:
            estimate = estimate.added(term * (1.0 / _mean_jacobian(sample, point, odds)), point.u)
    return estimate  # type: ignore[no-any-return]


def _mean_jacobian(sample: Sample, point: Point, odds: Vec3) -> float:
    """Return the mean size of the Jacobians of the three slices through a point, for the balance heuristic."""
    x, y, z = point.middle
    here, beside = directions(sample, point.middle, Vec3(x, y, stepped(z, GREATEST_STEP)))
    along_z = (beside - here) * (1.0 / GREATEST_STEP)
    sizes = Vec3(length(cross(point.along_y, along_z)), length(cross(along_z, point.along_x)), abs(point.jacobian))
    return max(dot(sizes, odds), LEAST_JACOBIAN)


def kernel_estimate(
    sample: Sample, normal: Vec3, target: Vec3, lattice: Lattice, shift: Vec3, random: float
) -> tuple[_Reservoir, float]:
    """Estimate the value from the samples near `target`. Also returns the lobe's width, as their mean distance apart.

    The kernel is narrow for a narrow lobe. At grazing angles it is an ellipse, which stays clear of the surface but
    centred on the target, so that it has no bias where the value changes linearly.
    """
    estimate, previous, distance, gaps = varying((_Reservoir(BLACK, 0.0, shift, random), target, 0.0, 0.0))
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
