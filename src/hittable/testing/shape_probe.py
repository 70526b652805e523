"""Tracing seeded rays through a shape, to give the checks intersections to judge."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hittable.fields.methods import provides
from hittable.fields.wording import brief
from hittable.geometry.shape import Shape
from hittable.kernel import Ray, Vec3, length, unit
from hittable.scene.origin import points_of

_MAX_CROSSINGS = 1000
_RAYS_OF_A_KIND = 40
_MAX_TRIES = 20_000


class Crossing(NamedTuple):
    ray: Ray
    t: float
    point: Vec3

    def __str__(self) -> str:
        return f"at {brief(self.point)}, where {described(self.ray)} has t = {brief(self.t)}"


class ShapeProbe:
    """Test rays and their crossings for one shape, in plain Python. `size` is the diagonal of the box aimed at."""

    def __init__(self, shape: Shape, title: str) -> None:
        self.shape: Any = shape
        self.random = np.random.default_rng(0)
        self._title = title
        self.low, self.high = self._checked_bounds()
        self.is_bounded = all(map(math.isfinite, self.high - self.low))
        self._box = self._finite_box()
        self.center = Vec3(*self._box.mean(axis=0).tolist())
        self.size = float(np.linalg.norm(np.ptp(self._box, axis=0)))
        self.tolerance = 1e-6 * self.size + 1e-14 * length(self.center)
        self.paths = [(ray, self.trace(ray)) for ray in self._first_rays()]
        self._aim_at_surface()
        self.crossings = [Crossing(ray, t, ray.at(t)) for ray, ts in self.paths for t in ts]

    def fail(self, problem: str) -> AssertionError:
        return AssertionError(f"{self._title}: {problem}")

    def has(self, method: str) -> bool:
        return provides(type(self.shape), method)

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the shape. An arithmetic error fails the check: compiled code would give NaN or infinity."""
        try:
            return getattr(self.shape, method)(*arguments)
        except (ArithmeticError, ValueError) as error:
            given = ", ".join(described(x) if isinstance(x, Ray) else brief(x) for x in arguments)
            raise self.fail(f"{method}({given}) raised {type(error).__name__}: {error}") from error

    def intersect(self, ray: Ray, t_min: float, t_max: float = math.inf) -> float:
        t = self.call("intersect", ray, t_min, t_max)
        if not isinstance(t, int | float | np.floating) or math.isnan(t):
            raise self.fail(f"intersect gave {brief(t)} for {described(ray)}; it must give a number, math.inf to miss")
        if t <= t_min:
            raise self.fail(
                f"intersect does not honour t_min: it gave {brief(t)} for {described(ray)} with t_min = "
                f"{brief(t_min)}; it must give the next crossing, or math.inf"
            )
        return float(t)

    def trace(self, ray: Ray) -> list[float]:
        """Return the distances of all the ray's crossings, in order."""
        ts = [0.0]
        while (t := self.intersect(ray, ts[-1])) < math.inf:
            if t - ts[-1] < 1e-12 * t:
                raise self.fail(f"passing t = {brief(ts[-1])} back as t_min finds it again, for {described(ray)}")
            ts.append(t)
            if len(ts) > _MAX_CROSSINGS:
                if self.is_bounded:
                    raise self.fail(f"{described(ray)} has no end of crossings; each t_min must lead on to the next")
                break
        return ts[1:]

    def normal(self, point: Vec3) -> Vec3:
        return Vec3(*self.call("normal_at", point))

    def direction(self) -> Vec3:
        return unit(Vec3(*self.random.normal(size=3).tolist()))

    def uniform(self) -> Vec3:
        return Vec3(*self.random.random(3).tolist())

    def point(self, spread: float = 1.0) -> Vec3:
        """Draw a point in the box, scaled by `spread`. A flat box is thickened, or rays would lie in its plane."""
        extents = np.maximum(np.ptp(self._box, axis=0), 1e-3 * self.size)
        return self.center + spread * (self.uniform() - 0.5) * Vec3(*extents.tolist())

    def _checked_bounds(self) -> tuple[Vec3, Vec3]:
        bounds = self.call("bounds")
        low, high = (Vec3(*map(float, corner)) for corner in bounds)
        if not all(a <= b for a, b in zip(low, high, strict=True)):
            raise self.fail(f"bounds gave {brief(low)} and {brief(high)}, which are not the low and the high corner")
        return low, high

    def _finite_box(self) -> Any:
        """Return the bounds, with each infinite side replaced by one near a point of the shape."""
        corners = np.array([self.low, self.high])
        extents = corners[1] - corners[0]
        reach = extents[np.isfinite(extents)].max(initial=0.0) or 1.0
        anchor = np.clip(next(iter(points_of(self.shape)), np.zeros(3)), *corners)
        return np.where(np.isfinite(corners), corners, [anchor - reach, anchor + reach])

    def _first_rays(self) -> Iterator[Ray]:
        for k in range(_RAYS_OF_A_KIND):
            direction, axis = self.direction(), Vec3(*np.eye(3)[k % 3].tolist()) * (-1.0) ** k
            # Aimed past the box too, since that is where wrong bounds show.
            yield Ray(self.point(1.5) - 2.0 * self.size * direction, direction)
            yield Ray(self.point() - 2.0 * self.size * axis, axis)
            yield Ray(self.point(), self.direction())

    def _aim_at_surface(self) -> None:
        """Adds rays that start near the surface, which matters for a shape that fills little of its box."""
        points = [ray.at(t) for ray, ts in self.paths for t in ts[:1]]
        if not points and self.has("sample"):
            points = [Vec3(*self.call("sample", self.uniform())) for _ in range(_RAYS_OF_A_KIND)]
        for _ in range(_MAX_TRIES):
            if points:
                break
            ray = Ray(self.point(), self.direction())
            points = [ray.at(t) for t in self.trace(ray)]
        for k in range(2 * _RAYS_OF_A_KIND if points else 0):
            direction, distance = self.direction(), self.size * 10.0 ** self.random.uniform(-3.0, 0.5)
            ray = Ray(points[k % len(points)] + distance * (1e-3 * self.direction() - direction), direction)
            self.paths.append((ray, self.trace(ray)))
        if not any(ts for _, ts in self.paths):
            raise self.fail("no ray that was aimed at its bounds hit it")


def described(ray: Ray) -> str:
    return f"the ray from {brief(ray.origin)} along {brief(ray.direction)}"
