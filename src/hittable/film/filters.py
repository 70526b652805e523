"""Pixel filters. They are importance sampled rather than splatted, which keeps pixels independent."""

import math

from hittable.kernel import Vec3
from hittable.kernel.sampling import on_circle


def _box(u: Vec3) -> tuple[float, float]:
    return u.x - 0.5, u.y - 0.5


def _tent(u: Vec3) -> tuple[float, float]:
    """Sample a tent with a radius of one pixel."""
    x, y = [math.copysign(1.0 - math.sqrt(1.0 - abs(2.0 * k - 1.0)), k - 0.5) for k in (u.x, u.y)]
    return x, y


def _gaussian(u: Vec3) -> tuple[float, float]:
    """Sample a Gaussian with a standard deviation of half a pixel, out to two pixels."""
    return on_circle(math.sqrt(-0.5 * math.log(1.0 - u.x * (1.0 - math.exp(-8.0)))), u.y)


FILTERS = {"tent": _tent, "box": _box, "gaussian": _gaussian}
"""Each gives an offset from the pixel's centre, with the filter as its density."""
