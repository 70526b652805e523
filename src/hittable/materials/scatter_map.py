"""A material's `scatter` as a map from the unit cube to directions: its values and its derivatives.

Most loops over it count to an `i32`, so that they are not unrolled: each copy of `scatter` takes time to compile.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import map_leaves, staged
from hittable.compiler.intrinsics.lanes import i32, spread, width
from hittable.kernel import Scatter, Vec3, cross, dot, unit
from hittable.kernel.sampling import ALMOST_ONE
from hittable.materials.lobes import BLACK

Sample = Callable[[Vec3], Scatter]
"""A material's `scatter`, for one ray and hit."""

LEAST_STEP, STEP, GREATEST_STEP = 2.0**-21, 2.0**-12, 2.0**-9
"""The steps of finite differences, in u."""

LEAST_JACOBIAN = 1e-6


class Lattice(NamedTuple):
    """A rank-1 lattice in the unit cube."""

    size: int
    step: Vec3

    def point(self, k: int, shift: Vec3) -> Vec3:
        return Vec3(*[wrapped(number) for number in shift + self.step * k])


class Point(NamedTuple):
    """A u, its direction, and the direction's derivatives along u.x and u.y, which were taken around `middle`."""

    u: Vec3
    middle: Vec3
    direction: Vec3
    along_x: Vec3
    along_y: Vec3
    jacobian: float


NO_POINT = Point(BLACK, BLACK, BLACK, BLACK, BLACK, 0.0)


@staged
def varying(values: Any) -> Any:
    """Give each number a value in every SIMD lane. A loop that starts so is translated fewer times."""
    return map_leaves(lambda number: spread(number, width()), values) if emitter(None) else values


def directions(sample: Sample, *points: Vec3) -> Any:
    """Return the direction that each u gives."""
    queue = varying(points)
    for _ in range(i32(len(points))):
        queue = (*queue[1:], varying(unit(sample(queue[0]).direction)))
    return queue


def point_at(sample: Sample, u: Vec3, steps: tuple[float, ...]) -> Point:
    """Take finite differences across a small rectangle. With all four corners, they hold at a pole of the map too."""
    x, y = stepped(u.x, steps[0]), stepped(u.y, steps[1])
    a, b, c, d = [unit(sample(Vec3(i, j, u.z)).direction) for j in (u.y, y) for i in (u.x, x)]
    along_x, along_y = ((b - a) + (d - c)) * (0.5 / (x - u.x)), ((c - a) + (d - b)) * (0.5 / (y - u.y))
    return Point(u, Vec3(0.5 * (u.x + x), 0.5 * (u.y + y), u.z), a, along_x, along_y, dot(cross(along_x, along_y), a))


def stepped(number: float, size: float) -> float:
    """Take a step toward the middle, so that it stays in [0, 1) and leads away from a pole at either end."""
    return number + math.copysign(size, 0.5 - number)


def wrapped(number: float) -> float:
    return min(number - math.floor(number), ALMOST_ONE)
