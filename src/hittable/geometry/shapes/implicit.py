"""The base of solids that are given by a distance function."""

import copy
import math
from abc import abstractmethod
from typing import NamedTuple, Self

from hittable.errors import CompileError
from hittable.fields.derived import derived
from hittable.fields.kinds import Kind
from hittable.fields.plugin import ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.slabs import box_interval, nearest_face
from hittable.kernel import Ray, Vec3, clamp, length

_MAX_STEPS = 512
_SHORTEST_STEP = 2.0 / _MAX_STEPS**2
"""The shortest step, in box diagonals, at first. It grows by this much a step, so `_MAX_STEPS` cross the box."""

_THINNEST = 1 / 256
"""No part that is this many box diagonals thick is stepped over."""

_LONGEST_STEP = 0.125
_MAX_REFINEMENTS = 32
_MARGIN = 1.25
"""How many times steeper the function may be than its grid shows."""

_FARTHEST_MEASURED = 256
"""Beyond this many box diagonals from zero, float32 is too coarse for the grid."""

_MOST_ROWS_MEASURED = 256
"""Measuring each row of a larger array would take longer than cautious steps add to a render."""


class _Box(NamedTuple):
    low: Vec3
    high: Vec3
    diagonal: float
    magnitude: float


class _Steps(NamedTuple):
    """How far a ray steps for each unit of `distance_at`.

    `outside` and `inside` pass over nothing. `typical` is a guess, and serves only for steps up to `_THINNEST`. It
    keeps one steep place from making all steps short.
    """

    outside: float
    inside: float
    typical: float


_CAUTIOUS = _Steps(0.0, 0.0, 1.0)
"""These steps need no knowledge of the function."""


class Implicit(Shape):
    """A solid that is given by a function. A subclass annotates its fields, and defines `bounds` and `distance_at`.

    The solid is the part of the box `bounds` where `distance_at` is not positive. Where that reaches the box, the box
    closes it with flat faces. So the bounds must be finite, and a pattern that goes on for ever becomes a block.

    A true distance is quickest, but any continuous function serves. Parts and gaps that are thicker than 1/256 of the
    box's diagonal are always found, and with a true distance most rays find those of 1/4,000.

    Rays step by the function's value over its steepest slope until the sign changes, and the root is then refined to
    rounding. A function that only touches zero has no inside and is not hit, so write a sheet as `abs(f) - thickness`.

    - The slope is measured on first use, on a grid of up to 258 points each way. That takes about 10 ms for each shape
      or row of a simple function. An array of more than 256 rows is not measured, nor is a function that cannot be
      compiled. Their rays step at most 1/256 of the diagonal, which is slower.
    - The shortest step grows as a ray goes on, so a ray takes at most 512. It finds parts of 1/4,000 of the diagonal if
      it arrives within 30 steps.
    - The normal points toward growing `distance_at`, by central differences, which round an edge over about 1/4,000 of
      the diagonal. Define `normal_at` if you know better. The uv is (0, 0) unless you define `uv_at`.
    - Far from zero, hold the position in a `Point` field or use `translated`. Coordinates that are written into the
      methods cannot be recentred.
    """

    intersection_error_scale = 2.0  # a ball and a gyroid need 0.5; the rest is for functions that round more often

    @abstractmethod
    def distance_at(self, point: Vec3) -> float:
        """The distance to the surface, or an estimate of it: positive outside and negative inside."""

    def __post_init__(self) -> None:
        if self._rows != 0:
            low, high = self.bounds()
            has_volume = all(0.0 < b - a < math.inf for a, b in zip(low, high, strict=True))
            ensure(has_volume, "the bounds of an Implicit must be finite, and its low corner below its high one")

    @derived
    def _box(self) -> _Box:
        low, high = [Vec3(*[float(side) for side in corner]) for corner in self.bounds()]
        return _Box(low, high, length(high - low), max(*abs(low), *abs(high)))

    @derived
    def _steps(self) -> _Steps:
        from hittable.geometry.shapes.slope_grid import slopes_of  # LLVM is slow to import

        shape = self._near_zero()
        low, high, diagonal, magnitude = shape._box
        if magnitude > _FARTHEST_MEASURED * diagonal:
            return _CAUTIOUS
        shape.__dict__["_steps"] = _CAUTIOUS  # compiling it reads each derived value
        try:
            outside, inside, typical = slopes_of(shape, low, high)
        except CompileError:
            return _CAUTIOUS  # it may still run as plain Python
        if not 0.0 < max(outside, inside) < math.inf:
            return _CAUTIOUS
        safe = [1.0 / (_MARGIN * slope) for slope in (outside or inside, inside or outside)]
        return _Steps(safe[0], safe[1], 0.5 / typical if typical else 0.0)

    def _near_zero(self) -> Self:
        """Returns a copy, with its `Point` fields moved toward zero if float32 could not resolve it where it is."""
        low, _, diagonal, magnitude = self._box
        if magnitude <= _FARTHEST_MEASURED * diagonal:
            return copy.copy(self)
        points = {field.name: getattr(self, field.name) for field in self._all_fields if field.kind is Kind.POINT}
        return self._replace(**{name: point - low for name, point in points.items() if point is not None})

    def _row(self, index: int) -> Self:
        single = super()._row(index)
        if (self._rows or 0) > _MOST_ROWS_MEASURED:
            single.__dict__["_steps"] = _CAUTIOUS
        return single

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        box, (outside, inside, typical) = self._box, self._steps
        enter, leave = box_interval(box.low, box.high, ray)
        if not (enter < leave and t_min < leave and enter < t_max):
            return math.inf
        # The steps start where the ray does, never at `t_min`, so that every call finds the same roots. They are
        # counted from the box, where a distant origin cannot cost them their digits.
        skipped = clamp(0.0, enter, leave)
        near_ray, last = Ray(ray.at(skipped), ray.direction), leave - skipped
        s = enter - skipped if t_min < skipped else 0.0
        value, steps, thinnest = self.distance_at(near_ray.at(s)), 1, _THINNEST * box.diagonal
        if value <= 0.0 and enter > t_min:
            return enter
        while True:
            before, value_before = s, value
            while s < last and skipped + s < t_max and not math.isnan(value):
                before, value_before = s, value
                steps = 1 if s == 0.0 else steps
                guess = min(thinnest, max(steps * _SHORTEST_STEP * box.diagonal, abs(value) * typical))
                step = min(max(guess, value * (outside if value > 0.0 else -inside)), _LONGEST_STEP * box.diagonal)
                steps += int(step != thinnest)
                s = min(s + step, 0.0 if s < 0.0 else last)
                value = self.distance_at(near_ray.at(s))
                if (value <= 0.0) != (value_before <= 0.0) and skipped + s > t_min:
                    break
            if math.isnan(value):
                return math.nan
            if (value <= 0.0) == (value_before <= 0.0) or not skipped + s > t_min:
                return leave if value <= 0.0 and leave < t_max else math.inf
            t = min(skipped + self._root_between(near_ray, before, value_before, s, value), leave)
            if t > t_min:
                return t if t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        face, beyond = nearest_face(self._box.low, self._box.high, point)
        value, gradient = self._slope_at(point)
        steepness = math.hypot(*gradient)
        return face if beyond * steepness >= value or steepness == 0.0 else gradient / steepness

    def contains(self, point: Vec3) -> bool:
        return nearest_face(self._box.low, self._box.high, point)[1] <= 0.0 and self.distance_at(point) <= 0.0

    def _root_between(self, ray: Ray, a: float, value_a: float, b: float, value_b: float) -> float:
        """Refines a root by the Illinois method, which keeps it between `a` and the latest estimate, `b`."""
        low, high, magnitude = a, b, self._box.magnitude
        for turn in range(_MAX_REFINEMENTS):
            share = value_b / (value_b - value_a)
            s = b + (share if 0.0 <= share <= 1.0 else 0.5) * (a - b)
            if turn > 0 and magnitude + 0.5 * abs(s - b) == magnitude:  # a test that suits any precision
                b = s
                break
            value = self.distance_at(ray.at(s))
            a, value_a = (a, 0.5 * value_a) if (value <= 0.0) == (value_b <= 0.0) else (b, value_b)
            b, value_b = s, value
            if value == 0.0:
                break
        return clamp(b, low, high)

    def _slope_at(self, point: Vec3) -> tuple[float, Vec3]:
        """The function's value and its gradient, by central differences over a span that rounding can resolve."""
        _, _, diagonal, magnitude = self._box
        is_float32 = diagonal + 2.0**-30 * diagonal == diagonal
        span = 2.0**-12 * (math.sqrt(magnitude * diagonal) if is_float32 else diagonal)
        value, rise, k = 0.0, Vec3(0.0, 0.0, 0.0), -3
        while k <= 3:  # a for loop this short would be compiled as seven copies of `distance_at`
            offset = Vec3(float(abs(k) == 1), float(abs(k) == 2), float(abs(k) == 3)) * (1.0 if k > 0 else -1.0)
            found = self.distance_at(point + span * offset)
            value, rise, k = found if k == 0 else value, rise + found * offset, k + 1
        return value, rise * (0.5 / span)
