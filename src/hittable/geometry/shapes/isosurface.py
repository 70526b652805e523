"""The isosurface of a 3D array."""

import math
from typing import Annotated, Any

from hittable.fields.derived import derived
from hittable.fields.kinds import FINITE, Point, ReadBy
from hittable.fields.plugin import components, ensure
from hittable.fields.table import Table
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.slabs import box_interval, nearest_face
from hittable.kernel import Ray, Vec3, clamp, dot, unit
from hittable.textures.voxels import BLOCK_BITS, Voxels, corners_of, trilinear

_BISECTIONS = 12
_GAP = 2.0**-12
_NUDGE = 2.0**-10
"""A search resumes this many cells before `t_min`, so that it sees both sides of a crossing on a cell's face."""

Cubic = list[float]
"""Coefficients, the constant one first."""


class Isosurface(Shape):
    """The solid in which a 3D array, interpolated trilinearly, is above a level. It is exact, and smooth-shaded.

    values: `values[i, j, k]` runs along x, y and z, as in a `Grid`.
    level: the value at the surface.
    min, max: the corners of a box, at which the first and the last sample lie. The box closes the solid.
    """

    values: Annotated[Table, ReadBy(Voxels.of)]
    level: Annotated[float, FINITE] = 0.5
    min: Point = Vec3(0.0, 0.0, 0.0)
    max: Point = Vec3(1.0, 1.0, 1.0)

    intersection_error_scale = 4.0

    def __post_init__(self) -> None:
        shape, sides = self.values.shape, components(self.max) - components(self.min)
        ensure(len(shape) == 3 and min(shape) > 1, f"values must be a 3D array, at least 2 by 2 by 2, not {shape}")
        ensure((sides.x > 0.0) & (sides.y > 0.0) & (sides.z > 0.0), "min must be below max on each axis")

    @derived
    def _blocks(self) -> Table:
        return self.values.blocks  # type: ignore[attr-defined, no-any-return]

    @derived
    def _cells(self) -> Vec3:
        return Vec3(*[size - 1.0 for size in self.values.shape])

    @derived
    def _scale(self) -> Vec3:
        """Cells to a unit of length."""
        return self._cells / (self.max - self.min)

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self.min, self.max

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        enter, leave = box_interval(self.min, self.max, ray)
        if not (enter < leave and t_min < leave and enter < t_max):
            return math.inf
        # From here on, lengths are in cells, and t counts from where the ray is near the box.
        skipped = clamp(0.0, enter, leave)
        origin, direction = (ray.at(skipped) - self.min) * self._scale, ray.direction * self._scale
        inverse = Vec3(*[1.0 / (x if abs(x) > 1e-20 else 1e-20) for x in direction])
        start = max(enter, t_min - _NUDGE / max(abs(direction)))
        cell = _floor(clamp(origin + (start - skipped) * direction, 0.0, self._cells - 1.0))
        was_inside, is_first = False, True
        while True:
            low, high, corners = self._region(cell)
            exits = [(b if x > 0.0 else a) - p for a, b, x, p in zip(low, high, inverse, origin, strict=True)]
            entries = [(a if x > 0.0 else b) - p for a, b, x, p in zip(low, high, inverse, origin, strict=True)]
            fars, near = Vec3(*exits) * inverse, max(Vec3(*entries) * inverse)
            far = min(fars)
            cubic = [corners[0], 0.0, 0.0, 0.0]
            is_mixed = min(corners) <= 0.0 < max(corners)
            if is_mixed:
                cubic = _along(corners, origin + near * direction - cell, (far - near) * direction)
            if is_first and cubic[0] > 0.0 and enter > t_min:
                return enter
            t = skipped + near
            if (cubic[0] > 0.0) == was_inside or is_first or t <= t_min:
                t = _first_root(cubic, skipped + near, max(far - near, 0.0), t_min) if is_mixed else math.inf
            if t < math.inf or skipped + far >= t_max:
                return min(t, leave) if t < t_max else math.inf
            was_inside, is_first = _value(cubic, 1.0) > 0.0, False
            within = _floor(clamp(origin + far * direction, low, high - 1.0))
            beyond = [b if x > 0.0 else a - 1.0 for a, b, x in zip(low, high, inverse, strict=True)]
            cell = Vec3(*[out if end <= far else kept for out, end, kept in zip(beyond, fars, within, strict=True)])
            if not (min(cell) >= 0.0 and min(self._cells - cell) >= 1.0 and far < math.inf):
                return leave if was_inside and leave < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._normal(point, False)

    def shading_normal_at(self, point: Vec3) -> Vec3:
        return self._normal(point, True)

    def contains(self, point: Vec3) -> bool:
        is_in_box = nearest_face(self.min, self.max, point)[1] <= 0.0
        return is_in_box and trilinear(self.values, (point - self.min) * self._scale) > self.level

    def _region(self, cell: Vec3) -> tuple[Vec3, Vec3, list[float]]:
        """Returns a cell's box and its corners' values less the level; or its block's, if no surface is in that."""
        i, j, k = [int(x) >> BLOCK_BITS for x in cell]
        least, most = self._blocks[i, j, k, 0], self._blocks[i, j, k, 1]
        if least <= self.level < most:
            return cell, cell + 1.0, self._corners(cell)
        low = Vec3(float(i), float(j), float(k)) * 2.0**BLOCK_BITS
        return low, clamp(low + 2.0**BLOCK_BITS, 0.0, self._cells), [most - self.level] * 8

    def _corners(self, cell: Vec3) -> list[float]:
        """Returns a cell's values less the level. One at the level counts as just below, or sides would touch there."""
        corners = [x - self.level for x in corners_of(self.values, int(cell.x), int(cell.y), int(cell.z))]
        below = -_GAP * max(*corners, 0.0)
        return [below if x == 0.0 else x for x in corners]

    def _normal(self, point: Vec3, is_smooth: bool) -> Vec3:
        """Returns the normal of the box or of the field. The smooth one is by central differences of the samples."""
        place = clamp((point - self.min) * self._scale, 0.0, self._cells)
        cell = _floor(clamp(place, 0.0, self._cells - 1.0))
        corners = self._corners(cell)
        cubics = [_along(corners, place - cell, axis) for axis in _AXES]
        gradient, (face, beyond) = Vec3(*[x[1] for x in cubics]) * self._scale, nearest_face(self.min, self.max, point)
        if cubics[0][0] + beyond * math.hypot(*gradient) > 0.0 and beyond * max(self._scale) > -0.25:
            return face
        if is_smooth or not max(abs(gradient)) > 0.0:  # a crossing may lie on the face of a cell that is level
            gradient = Vec3(*[self._slope(place, axis) for axis in _AXES]) * self._scale
        steepness = max(abs(gradient))
        return -unit(gradient / steepness) if steepness > 0.0 else face

    def _slope(self, place: Vec3, axis: Vec3) -> float:
        before, after = clamp(place - axis, 0.0, self._cells), clamp(place + axis, 0.0, self._cells)
        return (trilinear(self.values, after) - trilinear(self.values, before)) / dot(after - before, axis)


_AXES = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


def _floor(place: Any) -> Vec3:
    return Vec3(*[x // 1.0 for x in place])


def _along(corners: list[float], start: Vec3, change: Vec3) -> Cubic:
    """Returns the trilinear function along a line in a cell, as a cubic in the share of `change`."""
    polynomials = [[value] for value in corners]
    for axis in (2, 1, 0):
        pairs = zip(polynomials[::2], polynomials[1::2], strict=True)
        polynomials = [_blended(first, second, start[axis], change[axis]) for first, second in pairs]
    return polynomials[0]


def _blended(first: list[float], second: list[float], share: float, slope: float) -> list[float]:
    rises = [b - a for a, b in zip(first, second, strict=True)]
    level = [a + share * rise for a, rise in zip(first, rises, strict=True)]
    return [level[0], *[x + slope * rise for x, rise in zip(level[1:], rises, strict=False)], slope * rises[-1]]


def _value(cubic: Cubic, s: float) -> float:
    return cubic[0] + s * (cubic[1] + s * (cubic[2] + s * cubic[3]))


def _first_root(cubic: Cubic, start: float, span: float, t_min: float) -> float:
    """Returns the first t past `t_min` at which a cubic in (t - start) / span changes its sign, within the span."""
    a, b, c = 3.0 * cubic[3], cubic[2], cubic[1]
    q = -(b + math.copysign(math.sqrt(max(b * b - a * c, 0.0)), b))
    turns = clamp(q / a) if a else 1.0, clamp(c / q) if q else 1.0
    ends, k = (0.0, min(turns), max(turns), 1.0), 0  # between which it is monotonic
    while k < 3:
        low, high, k = ends[k], ends[k + 1], k + 1
        is_inside = _value(cubic, low) > 0.0
        if (_value(cubic, high) > 0.0) != is_inside and (
            t := start + span * _root(cubic, low, high, is_inside)
        ) > t_min:
            return t
    return math.inf


def _root(cubic: Cubic, low: float, high: float, starts_inside: bool) -> float:
    for _ in range(_BISECTIONS):
        middle = 0.5 * (low + high)
        low, high = (middle, high) if (_value(cubic, middle) > 0.0) == starts_inside else (low, middle)
    s = low
    for _ in range(2):
        slope = cubic[1] + s * (2.0 * cubic[2] + 3.0 * s * cubic[3])
        s = clamp(s - _value(cubic, s) / slope, low, high) if slope else s
    return s
