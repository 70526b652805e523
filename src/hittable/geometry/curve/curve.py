"""Curves of round section."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.color import parse_color
from hittable.fields.convert import numbers, require
from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NOT_NEGATIVE, POSITIVE, Limits, ReadBy
from hittable.fields.plugin import ensure
from hittable.fields.table import Table
from hittable.geometry.curve.lines import PerPoint, for_each_point, joined_lines, point_table, separated
from hittable.geometry.curve.segments import COLOR, RADIUS, ColoredSegments, Segments
from hittable.geometry.intervals import Boundary, Interior, Intervals, intervals_between, t_error_of
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.edges import NOWHERE
from hittable.geometry.support import BOX_DIRECTIONS, bounds_from
from hittable.kernel import Hit, Ray, Vec3, length
from hittable.materials.material import Material


def _per_point(limits: Limits) -> Callable[[Any], PerPoint]:
    def read(value: Any) -> PerPoint:
        array = numbers(value, "numbers")
        require(limits.admit(array) | np.isnan(array), array, limits)
        return value if isinstance(value, PerPoint) else PerPoint(array)

    return read


def _radius(value: Any) -> Any:
    if (array := numbers(value, "numbers")).size != 1:
        return _per_point(NOT_NEGATIVE)(value)
    if not POSITIVE.admit(radius := float(array.item())):
        raise InvalidValueError(f"must be {POSITIVE}, not {radius:g}")
    return radius


class Curve(Shape):
    """Solid tubes along lines, such as streamlines or hair. Their ends are round, and their joints have no seams.

    points: an array of shape (n, 3) or (lines, n, 3), or a list of lines. A row with NaN ends a line.
    radius: one number, or one for each point or each line. It may taper to 0.
    smooth: whether the tubes follow a spline through the points, and not straight lines between them.
    colors: a linear colour for each point or each line, as `VertexColor` gives it. `color` takes such an array too.

    u runs from 0 to 1 along each line, and v once round it.

    A line that ends where it began is a loop. With `smooth`, segments are subdivided until they turn by about 6
    degrees. That stops at a million segments, or at a quarter more than were given. `hit.primitive` counts those
    segments. A curve has no array form, and one that emits is not sampled as a light.
    """

    _has_array_form = False

    points: Annotated[Table, ReadBy(_per_point(Limits(-1e30, 1e30)))]
    radius: Annotated[Table, ReadBy(_radius)] = 0.01  # type: ignore[assignment]
    smooth: bool = True
    colors: Annotated[Table | None, ReadBy(_per_point(FRACTION)), KEYWORD_ONLY] = None

    def __init__(
        self,
        points: Any,
        radius: Any = 0.01,
        smooth: bool = True,
        *,
        colors: Any = None,
        material: Material | None = None,
        color: Any = None,
        **others: Any,
    ) -> None:
        if colors is None and _is_many(color):
            if material is not None:
                raise InvalidValueError(
                    "Curve: give material or color, not both; give colors=, and the material VertexColor()"
                )
            colors, color = color, None
        name = "points"
        try:
            joined, counts = joined_lines(points)
            name, is_single = "radius", not isinstance(radius, list | tuple) and np.size(radius) == 1
            if not (is_single or (len(radius) == 1 and np.ndim(radius[0]) == 0)):
                radius = separated(for_each_point(radius, counts, ()), counts)
            if (name := "colors") and colors is not None:
                colors = [parse_color(x) for x in colors] if _is_names(colors) else colors
                colors = separated(for_each_point(colors, counts, (3,)), counts)
        except (ValueError, TypeError) as error:
            cause = error if isinstance(error, InvalidValueError) else "has lines or rows of shapes that do not match"
            raise InvalidValueError(f"{type(self).__name__}: {name} {cause}") from None
        super().__init__(
            separated(joined, counts), radius, smooth, colors=colors, material=material, color=color, **others
        )

    def __post_init__(self) -> None:
        ensure(len(self.points) != 1, "a line needs at least two points")

    @cached_property
    def _traced(self) -> Segments:
        points = self.points.array
        low, high = [x.reduce(points, axis=0, initial=np.nan) for x in (np.fmin, np.fmax)]
        origin = np.nan_to_num((low + high) / 2 * (np.abs(low + high).max() > 32.0 * (high - low).max()))
        rows = np.zeros((len(points), COLOR + 3 * (self.colors is not None)), np.float32)
        rows[:, :RADIUS], rows[:, RADIUS] = points - origin, self.radius
        if self.colors is not None:
            rows[:, COLOR:] = self.colors.array
        table, firsts = point_table(rows, self.smooth)
        return (Segments if self.colors is None else ColoredSegments)(table, firsts, origin)

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self._box

    @cached_property
    def _box(self) -> tuple[Vec3, Vec3]:
        return bounds_from([self.support_along(direction) for direction in BOX_DIRECTIONS])

    def support_along(self, direction: Vec3) -> float:
        table, firsts = self._traced.points.array, np.asarray(self._traced.first)
        reach = table[:, : RADIUS + 1] @ np.array([*direction, length(direction)], np.float32)
        farthest = max(float(reach[firsts + step].max(initial=-math.inf)) for step in (0, 1))
        return farthest + float(np.dot(self._traced.origin, direction))

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        return hit.t if (hit := self._hit(ray, t_min, t_max)) else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        def distance(segment: Segments) -> float:
            _, offset, radius = segment._cone(0).nearest(point)
            return length(offset) - radius

        return min((segment for _, segment in self._traced._singles()), key=distance).normal_at(point)  # type: ignore[no-any-return]

    def contains(self, point: Vec3) -> bool:
        return self._traced._interior_at(point) is not None

    def nearest_point(self, point: Vec3) -> Vec3:
        found = (segment.nearest_point(point) for _, segment in self._traced._singles())
        return min(found, key=lambda place: length(place - point), default=NOWHERE)

    def _replace(self, **changes: Any) -> Self:
        copy = super()._replace(**changes)
        if "_traced" in vars(self) and changes.keys() <= set(self._keywords):
            vars(copy)["_traced"] = self._traced
        return copy

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        hit = self._traced._hit(ray, t_min, t_max)
        return hit and replace(hit, shape=self, material=self.material)

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        crossings, size = list[Boundary](), max(map(length, self._box))
        while hit := self._hit(ray, crossings[-1].hit.t if crossings else start, math.inf):
            crossings.append(Boundary(hit, t_error_of(ray, hit.t, hit.geometric_normal, size)))
        return intervals_between(crossings, self.contains, ray, start, bounded=True)

    def _interior_at(self, point: Vec3) -> Interior | None:
        interior = self._traced._interior_at(point)
        return interior and replace(interior, shape=self, material=self.material)


def _is_names(colors: Any) -> bool:
    return isinstance(colors, list | tuple) and all(isinstance(color, str) for color in colors)


def _is_many(color: Any) -> bool:
    """Whether a `color` is one for each point or line, and not a single colour or a texture."""
    first = next(iter(color), 0.0) if np.iterable(color) and not isinstance(color, str) else 0.0
    return isinstance(first, str) or np.iterable(first)
