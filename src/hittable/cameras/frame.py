"""The orientation of a camera."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.kernel import Vec3, cross, dot, length, unit

LENS_CENTER = Vec3(0.0, 0.0, 0.5)
"""The `u` for which `ray_through` starts at the centre of the lens."""


class Frame(NamedTuple):
    """The unit directions of the image's right, its top, and the view."""

    right: Vec3
    up: Vec3
    forward: Vec3

    def coordinates(self, points: NDArray[np.float64], origin: Vec3) -> tuple[Any, ...]:
        """Returns how far right, up and forward of `origin` each of (..., 3) points lies."""
        x, y, z = (points[..., k] - origin[k] for k in range(3))
        return tuple(axis.x * x + axis.y * y + axis.z * z for axis in self)


def look_along(view: Vec3, up: Vec3) -> Frame:
    """The frame that faces along `view`, with its top as near to `up` as can be."""
    forward = unit(view)
    right = cross(forward, unit(up))
    if length(right) < 1e-9:  # looking along `up`, to within rounding: any heading will do
        right, _ = horizontal_axes(up)
    top = unit(cross(right, forward))
    return Frame(cross(forward, top), top, forward)


def horizontal_axes(up: Vec3) -> tuple[Vec3, Vec3]:
    """The level directions right and front: +X and +Z when +Y is up, +X and -Y when +Z is."""
    up = unit(up)
    axis = Vec3(1.0, 0.0, 0.0) if abs(up.x) < 0.9 else Vec3(0.0, 1.0, 0.0)
    right = unit(axis - dot(axis, up) * up)
    return right, cross(right, up)
