"""Checks the methods by which a shape is sampled as an area light."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from hittable.fields.methods import is_outdated
from hittable.fields.wording import brief
from hittable.kernel import Ray, Vec3, dot, length, unit
from hittable.testing.shape_probe import ShapeProbe

_SAMPLES = 3000
_GRID = 23
_DEVIATIONS = 4.5
"""The tolerance in standard deviations. A correct shape fails one comparison in 150,000, and being seeded, always."""


def check_sampling(probe: ShapeProbe) -> None:
    """Check that `sample` is uniform on the surface, and that `area` is that of the surface that rays find."""
    for pair in (("area", "sample"), ("sample_toward", "pdf_toward")):
        for present, absent in (pair, pair[::-1]):
            if probe.has(present) and not probe.has(absent):
                own = " of its own" if is_outdated(type(probe.shape), absent) else ""
                raise probe.fail(f"it has {present} but no {absent}{own}; an area light needs both")
    if not probe.has("area"):
        return
    area = probe.call("area")
    if not (0 < area < math.inf and probe.is_bounded):
        raise probe.fail(f"area gave {brief(area)}; an area light must be bounded, with an area above 0")
    samples = [Vec3(*probe.call("sample", probe.uniform())) for _ in range(_SAMPLES)]
    for point in samples[:100]:
        _require_on_surface(probe, "sample", point)
    _compare_with_rays(probe, area, samples)
    if probe.has("sample_toward"):
        for distance in (0.1, 0.7, 3.0):
            _check_toward(probe, probe.center + distance * probe.size * probe.direction(), area, samples)


def _require_on_surface(probe: ShapeProbe, method: str, point: Vec3) -> None:
    if all(map(math.isfinite, point)):
        normal, reach = probe.normal(point), 10.0 * probe.tolerance
        if probe.intersect(Ray(point + reach * normal, -normal), 0.0) < 2.0 * reach:
            return
    raise probe.fail(f"{method} gave {brief(point)}, which is not on the surface that intersect finds")


def _measure_surface(probe: ShapeProbe) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Measure the surface by ray casting. Returns hits, the area and ray number of each, and the largest area.

    Two rays run through each cell of a grid on three sides of the bounds. A patch casts a shadow along each axis in
    proportion to that component of its normal, so weighting by the component again adds up to the patch's area.
    """
    low, extents = np.array(probe.low), np.array(probe.high - probe.low)
    cells = np.roll(extents, 1) * np.roll(extents, 2) / (2 * _GRID**2)
    found = []
    for number, (axis, i, j, _) in enumerate(itertools.product(range(3), range(_GRID), range(_GRID), range(2))):
        if cells[axis] > 0:
            origin = low + extents * (np.roll((0, i, j), axis) + probe.random.random(3)) / _GRID
            origin[axis] = low[axis] - probe.size
            ray = Ray(origin, np.eye(3)[axis])
            for point in map(ray.at, probe.trace(ray)):
                found.append((*point, cells[axis] * abs(probe.normal(point)[axis]), number))
    table = np.array(found).reshape(-1, 5)
    return table[:, :3], table[:, 3], table[:, 4].astype(int), cells.max()


def _compare_with_rays(probe: ShapeProbe, area: float, samples: list[Vec3]) -> None:
    points, weights, rays, cell = _measure_surface(probe)
    for part, among_samples, among_points in _parts(probe, np.array(samples), points):
        pairs = np.bincount(rays[among_points], weights[among_points], 6 * _GRID**2).reshape(-1, 2)
        share = among_samples.mean()
        found, claimed = pairs.sum(), area * share
        # The pairs' differences show the rays' scatter, but not that of something so thin that all of them missed it.
        variance = (np.diff(pairs) ** 2).sum() + 2.0 * cell * abs(found - claimed)
        if abs(found - claimed) > _DEVIATIONS * math.sqrt(variance + area * claimed * (1.0 - share) / _SAMPLES):
            if part is None:
                raise probe.fail(f"area gave {area:.4g}, but the surface that rays find measures about {found:.3g}")
            raise probe.fail(
                f"sample is not uniform by area: {share:.0%} of its points are {part}, "
                f"which has about {found / area:.0%} of the area"
            )


def _parts(
    probe: ShapeProbe, samples: np.ndarray, points: np.ndarray
) -> Iterator[tuple[str | None, np.ndarray, np.ndarray]]:
    """Yield the whole surface and then parts of it, each with masks of the samples and the points in it."""
    yield None, np.ones(len(samples), bool), np.ones(len(points), bool)
    center = np.array(probe.center)
    measures = [(name, samples[:, k], points[:, k]) for k, name in enumerate("xyz")]
    of_samples, of_points = (np.linalg.norm(some - center, axis=1) for some in (samples, points))
    measures.append(("the distance from the middle", of_samples, of_points))
    for name, of_samples, of_points in measures:
        # The shift keeps a cut out of a face that is level with it.
        for cut in np.quantile(of_samples, (0.2, 0.5, 0.8)) + 10.0 * probe.tolerance:
            yield f"where {name} is under {cut:.4g}", of_samples < cut, of_points < cut
            yield f"where {name} is over {cut:.4g}", of_samples > cut, of_points > cut


def _check_toward(probe: ShapeProbe, origin: Vec3, area: float, samples: list[Vec3]) -> None:
    """Check that area sampling and `sample_toward` measure the same solid angle visible from `origin`."""
    by_angle = []
    for k in range(_SAMPLES // 4):
        point, pdf = probe.call("sample_toward", origin, probe.uniform())
        point = Vec3(*point)
        if k < 30:
            _require_on_surface(probe, "sample_toward", point)
            if not math.isclose(pdf, stated := probe.call("pdf_toward", origin, point), rel_tol=1e-4):
                raise probe.fail(
                    f"from {brief(origin)}, sample_toward gave {brief(point)} with a pdf of {pdf:.6g}, "
                    f"but pdf_toward gives {stated:.6g}"
                )
        by_angle.append(1.0 / pdf if pdf > 0 and _is_visible(probe, origin, point) else 0.0)
    by_area = [
        area * abs(dot(probe.normal(point), point - origin)) / length(point - origin) ** 3
        if _is_visible(probe, origin, point)
        else 0.0
        for point in samples
    ]
    deviation = math.sqrt(np.var(by_angle) / len(by_angle) + np.var(by_area) / len(by_area))
    if abs(np.mean(by_angle) - np.mean(by_area)) > _DEVIATIONS * deviation + 1e-6 * np.mean(by_area):
        raise probe.fail(
            f"from {brief(origin)} it fills a solid angle of about {np.mean(by_area):.3g}, "
            f"but the pdfs of sample_toward make it {np.mean(by_angle):.3g}"
        )


def _is_visible(probe: ShapeProbe, origin: Vec3, point: Vec3) -> bool:
    return probe.intersect(Ray(origin, unit(point - origin)), 0.0) > length(point - origin) - 10.0 * probe.tolerance
