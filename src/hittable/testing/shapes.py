"""Checks that a shape's methods agree with each other and with their compiled forms."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief
from hittable.geometry.shape import Shape
from hittable.kernel import Ray, Vec3, dot, length, unit
from hittable.kernel.basis import basis
from hittable.testing.shape_compiled import check_compiled
from hittable.testing.shape_probe import Crossing, ShapeProbe, described
from hittable.testing.shape_sampling import check_sampling

_MAX_ROWS = 3
_MAX_POINTS = 150
_NEAREST_POINTS = 40
_EDGE_SHARE = 0.03
"""The share of points that may disagree with their neighbours, as those by an edge or a seam do."""


def check_shape(shape: Shape) -> None:
    """Raises `AssertionError`, saying what is wrong and for which ray or point, unless all of this holds:

    - Hits lie in `bounds`, `t_min` and `t_max` are honoured, and the ray's reverse finds the same crossings.
    - Normals are unit, across the surface, and point out of a solid. `contains` changes just at the surface.
    - `tangent_at` is the direction of growing u.
    - `nearest_point` is on the surface, and no hit is nearer.
    - `sample` is uniform over the surface, `area` is that surface's, and `sample_toward` has the right pdf.
    - Compiled code finds the same hits, normals, uvs and insides as plain Python.

    The rays are random but seeded. Of an array of shapes, the first, middle and last rows are checked.
    Up to 3% of rays may disagree about a normal or a crossing, as those at edges do. The area must be right within
    about 3% for a shape that fills its box, and more loosely for one that is thin.
    """
    if not isinstance(shape, Shape):
        hint = f"; make one with {shape.__name__}(...)" if isinstance(shape, type) else ""
        raise InvalidValueError(f"check_shape: shape must be a Shape, not {brief(shape)}{hint}")
    if shape._rows == 0:
        raise InvalidValueError(f"check_shape: this {type(shape).__name__} has no rows to check")
    for row in sorted(set(np.linspace(0, (shape._rows or 1) - 1, _MAX_ROWS).astype(int).tolist())):
        probe = ShapeProbe(shape._row(row), type(shape).__name__ + ("" if shape._rows is None else f" (row {row})"))
        points = probe.crossings[:: math.ceil(len(probe.crossings) / _MAX_POINTS)]
        _check_bounds(probe)
        _check_limits(probe)
        _check_reversal(probe)
        _check_normals(probe, points)
        if not shape._row(row)._solid_complaint():
            _check_inside(probe, points)
        if probe.has("uv_at"):
            _check_uvs(probe, points)
        if probe.has("nearest_point"):
            _check_nearest(probe, points)
        check_sampling(probe)
        check_compiled(probe)


def _check_bounds(probe: ShapeProbe) -> None:
    for crossing in probe.crossings:
        if min(*(crossing.point - probe.low), *(probe.high - crossing.point)) < -probe.tolerance:
            raise probe.fail(f"a hit is outside the bounds {brief(probe.low)} to {brief(probe.high)}: {crossing}")


def _check_limits(probe: ShapeProbe) -> None:
    for ray, ts in probe.paths:
        for before, t in zip([0.0, *ts], ts[:4], strict=False):
            if abs((found := probe.intersect(ray, 0.5 * (before + t))) - t) > probe.tolerance:
                raise probe.fail(
                    f"intersect does not honour t_min: {described(ray)} crosses at t = {brief(t)}, "
                    f"but with t_min = {brief(0.5 * (before + t))} it gave {brief(found)}"
                )
            for t_max in (t + 2.0 * probe.tolerance, 0.5 * (before + t)):
                found = probe.intersect(ray, before, t_max)
                if abs(found - t) > probe.tolerance and (found < t_max or t < t_max):
                    raise probe.fail(
                        f"intersect does not honour t_max: {described(ray)} crosses at t = {brief(t)}, "
                        f"but with t_max = {brief(t_max)} it gave {brief(found)}"
                    )


def _check_reversal(probe: ShapeProbe) -> None:
    """Check that a reversed ray finds the same crossings, which fails if far sides or inside rays are forgotten."""
    wrong, paths = [], [(ray, ts) for ray, ts in probe.paths if ts]
    for ray, ts in paths:
        end = ts[-1] + probe.size
        back = [end - t for t in reversed(probe.trace(Ray(ray.at(end), -ray.direction))) if t < end]
        if len(back) != len(ts) or not np.allclose(back, ts, rtol=1e-9, atol=100.0 * probe.tolerance):
            wrong.append(f"{described(ray)} crosses at t = {_listed(ts)}, but its reverse at {_listed(back)}")
    _allow_few(probe, "intersect misses or misplaces crossings", wrong, len(paths))


def _check_normals(probe: ShapeProbe, points: Sequence[Crossing]) -> None:
    wrong = []
    for crossing in points:
        normal = probe.normal(crossing.point)
        if not abs(length(normal) - 1.0) < 1e-4:
            raise probe.fail(f"normal_at gave {brief(normal)}, whose length is not 1, {crossing}")
        for across in basis(unit(normal)):
            # Over the plane across a true normal, the surface is as high on one side as on the other.
            heights = [_height(probe, crossing.point + side * probe.tolerance * across, normal) for side in (1, -1)]
            if not abs(heights[0] - heights[1]) < 0.04 * probe.tolerance:
                wrong.append(f"it gave {brief(normal)} {crossing}")
                break
    _allow_few(probe, "normal_at is not perpendicular to the surface", wrong, len(points))


def _height(probe: ShapeProbe, point: Vec3, normal: Vec3) -> float:
    reach = 4.0 * probe.tolerance
    return reach - probe.intersect(Ray(point + reach * normal, -normal), 0.0, 2.0 * reach)


def _check_inside(probe: ShapeProbe, points: Sequence[Crossing]) -> None:
    inward, unchanged = [], []
    for crossing in points:
        step = 4.0 * probe.tolerance * probe.normal(crossing.point)
        behind, ahead = (bool(probe.call("contains", crossing.point + side * step)) for side in (-1, 1))
        if behind == ahead:
            unchanged.append(f"it is {behind} on both sides {crossing}")
        elif ahead:
            inward.append(f"contains is True in front of it and False behind {crossing}")
    _allow_few(probe, "normal_at points inward", inward, len(points))
    _allow_few(probe, "contains does not change at the surface", unchanged, len(points))
    strays = []
    for ray, ts in probe.paths:
        ends = [0.0, *ts, (ts[-1] if ts else 0.0) + 4.0 * probe.size]
        for start, end in itertools.pairwise(ends):
            along = [ray.at(start + share * (end - start)) for share in (0.001, 0.25, 0.5, 0.75, 0.999)]
            if len({bool(probe.call("contains", point)) for point in along}) > 1:
                strays.append(f"it does so between t = {brief(start)} and {brief(end)} of {described(ray)}")
                break
    _allow_few(probe, "contains changes where intersect finds no surface", strays, len(probe.paths))


def _check_uvs(probe: ShapeProbe, points: Sequence[Crossing]) -> None:
    wrong = []
    for crossing in points:
        uv = tuple(probe.call("uv_at", crossing.point))
        if len(uv) != 2 or not all(map(math.isfinite, uv)):
            raise probe.fail(f"uv_at gave {brief(uv)}, which is not two finite numbers, {crossing}")
        if probe.has("tangent_at"):
            tangent = Vec3(*probe.call("tangent_at", crossing.point))
            is_across = abs(dot(tangent, probe.normal(crossing.point))) < 0.01 * length(tangent)
            if not (is_across and probe.call("uv_at", crossing.point + probe.tolerance * unit(tangent))[0] > uv[0]):
                wrong.append(f"it gave {brief(tangent)} {crossing}")
    _allow_few(probe, "tangent_at is not a direction along the surface in which u grows", wrong, len(points))


def _check_nearest(probe: ShapeProbe, points: Sequence[Crossing]) -> None:
    hits, random = np.array([crossing.point for crossing in probe.crossings]), np.random.default_rng(0)
    slack, strays = 100.0 * probe.tolerance, []
    for k in range(_NEAREST_POINTS):
        spread = probe.size * 10.0 ** random.uniform(-3.0, 0.0)
        point = points[k % len(points)].point + spread * Vec3(*random.normal(size=3).tolist())
        found, distances = Vec3(*probe.call("nearest_point", point)), np.linalg.norm(hits - point, axis=1)
        case = f"for {brief(point)} it gave {brief(found)}"
        if not length(found - point) <= distances.min() + slack:
            nearer = probe.crossings[distances.argmin()]
            raise probe.fail(f"nearest_point is not the nearest: {case}, but there is a hit {nearer}")
        # It may be on an edge, which a ray aimed straight at it only grazes.
        rays = (Ray(found + slack * (0.1 * offset - way), way) for way, offset in _ways(random))
        if not any(probe.intersect(ray, 0.0, 2.0 * slack) < 2.0 * slack for ray in rays):
            strays.append(case)
    _allow_few(probe, "nearest_point is not on the surface", strays, _NEAREST_POINTS)


def _ways(random: np.random.Generator) -> Iterator[tuple[Vec3, Vec3]]:
    """Yield random directions, each with a small random offset."""
    for direction, offset in random.normal(size=(200, 2, 3)).tolist():
        yield unit(Vec3(*direction)), Vec3(*offset)


def _allow_few(probe: ShapeProbe, problem: str, cases: Sequence[str], total: int) -> None:
    if len(cases) > _EDGE_SHARE * total:
        raise probe.fail(f"{problem}, in {len(cases)} of {total} cases: {cases[0]}")


def _listed(ts: Sequence[float]) -> str:
    return ", ".join(f"{t:.6g}" for t in ts[:8]) or "none"
