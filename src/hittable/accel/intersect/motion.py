"""Where moving instances and placements are at a ray's time. A time of None stands for a scene that is still."""

import math
from dataclasses import dataclass
from typing import Any

from hittable.accel.intersect.triangles import accurate_cross
from hittable.accel.layouts import TURNING_TERMS
from hittable.accel.rays import reproducible_dot, times, transposed_times
from hittable.compiler.codegen.structures import Symbolic, staged
from hittable.compiler.intrinsics.lanes import exact_product, mul_add
from hittable.compiler.intrinsics.memory import Pointer, Row
from hittable.compiler.targets.parameters import Matrix
from hittable.kernel import Vec3

Affine = tuple[Matrix, Vec3]


def _segment_at(motion: Row, time: float) -> Affine:
    number = min(int(time * motion.count), motion.count - 1)
    segment, u = motion.segments[number], mul_add(time, float(motion.count), -float(number))
    words = _plus(segment.constant, u, segment.linear)
    if (half := 0.5 * u * segment.angle) > 0.0:
        sine, versine = 2.0 * math.sin(half) * math.cos(half), 2.0 * math.sin(half) * math.sin(half)
        for name, weight in zip(TURNING_TERMS, (sine, versine, u * sine, u * versine), strict=True):
            words = _plus(words, weight, getattr(segment, name))
    return tuple([Vec3(*words[k : k + 3]) for k in (0, 4, 8)]), Vec3(*words[3::4])


def _plus(words: Any, weight: float, term: Any) -> Any:
    return tuple([mul_add(weight, x, word) for word, x in zip(words, term, strict=True)])


def product_of(a: Matrix, b: Matrix) -> Matrix:
    return tuple([transposed_times(b, row) for row in a])


def inverse_of(matrix: Matrix) -> Matrix:
    a, b, c = matrix
    columns = accurate_cross(b, c), accurate_cross(c, a), accurate_cross(a, b)
    scale = 1.0 / reproducible_dot(a, columns[0])
    return tuple([Vec3(*[exact_product(x, scale) for x in row]) for row in zip(*columns, strict=True)])


def moved_ray(motion: Row, time: float, origin: Vec3, direction: Vec3) -> tuple[Vec3, Vec3]:
    """Return a ray as a single MOTION carries it along."""
    linear, offset = _segment_at(motion, time)
    return times(linear, origin) + offset, times(linear, direction)


def unmoved_ray(motion: Pointer, time: float | None, origin: Vec3, direction: Vec3) -> tuple[Vec3, Vec3]:
    """Return the ray that meets something, as it is at time 0, where this one meets it at a time."""
    if time is not None and not motion.is_null():
        for k in range(motion[0].depth):
            linear, offset = _segment_at(motion[k], time)
            inverse = inverse_of(linear)
            origin, direction = times(inverse, origin - offset), times(inverse, direction)
    return origin, direction


@dataclass(frozen=True, eq=False)
class _Posed(Symbolic):
    """A PLACEMENT at a time."""

    _row: Row
    time: float
    position: Vec3
    to_world: Matrix
    to_local: Matrix

    def __getattr__(self, name: str) -> Any:
        return getattr(self._row, name)


@staged
def _posed(*fields: Any) -> _Posed:
    return _Posed(*fields)


def placement_at(placement: Row, time: float | None) -> Any:
    """Return a placement with the transform that it has at a time."""
    if time is None:
        return placement
    position, to_world, to_local, motion = placement.position, placement.to_world, placement.to_local, placement.motion
    if not motion.is_null():
        for k in range(motion[0].depth):
            linear, offset = _segment_at(motion[k], time)
            position += times(to_world, offset)
            to_world, to_local = product_of(to_world, linear), product_of(inverse_of(linear), to_local)
    return _posed(placement, time, position, to_world, to_local)


@staged
def time_of(placement: Any) -> Any:
    return placement.time if isinstance(placement, _Posed) else None


def deformed(placement: Any, values: Pointer, changes: Pointer, corners: tuple[int, ...]) -> Any:
    """Return the vertices or the normals of a face's corners, at its placement's time."""
    found, time = tuple([values[corner] for corner in corners]), time_of(placement)
    if time is not None and not changes.is_null():
        found = tuple([Vec3(*_plus(x, time, changes[corner])) for x, corner in zip(found, corners, strict=True)])
    return found
