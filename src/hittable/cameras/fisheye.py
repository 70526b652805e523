"""OpenCV's fisheye model (Kannala and Brandt), whose radius on the image is a polynomial in the angle from the axis."""

import math
from typing import Any, NamedTuple

import numpy as np

_MAX_STEPS = 40


class Fisheye(NamedTuple):
    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0

    def radius(self, angle: Any) -> tuple[Any, Any]:
        """Returns the radius at an angle, in focal lengths, and its derivative. It takes numbers or arrays."""
        (k1, k2, k3, k4), a2 = self, angle * angle
        slope = 1.0 + a2 * (3.0 * k1 + a2 * (5.0 * k2 + a2 * (7.0 * k3 + a2 * 9.0 * k4)))
        return angle * (1.0 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))), slope

    def fold(self) -> float:
        """The angle at which the model turns back toward the centre, or else straight behind."""
        angles = np.linspace(0.0, math.pi, 4096)
        grows = self.radius(angles)[1] > 0.0
        return math.pi if grows.all() else float(angles[np.argmin(grows) - 1])

    def angle(self, radius: float, fold: float) -> float:
        """Inverts `radius` within the fold, by Newton's method with bisection where that strays."""
        low, high, angle = 0.0, fold, min(radius, 0.9 * fold)
        for _ in range(_MAX_STEPS):
            now, slope = self.radius(angle)
            low, high = (angle, high) if now < radius else (low, angle)
            ahead = angle + (radius - now) / max(slope, 1e-9)
            angle = ahead if low <= ahead <= high else 0.5 * (low + high)
            if abs(radius - now) <= 1e-6 * radius and angle == ahead:
                break
        return angle
