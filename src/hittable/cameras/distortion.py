"""OpenCV's radial, tangential and thin-prism distortion, on the plane at depth 1, and its tilted sensor."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_STEPS = 30


class Distortion(NamedTuple):
    k1: float = 0.0
    k2: float = 0.0
    p1: float = 0.0
    p2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0
    k5: float = 0.0
    k6: float = 0.0
    s1: float = 0.0
    s2: float = 0.0
    s3: float = 0.0
    s4: float = 0.0

    def _radial(self, r2: Any) -> tuple[Any, Any]:
        """Returns the radial factor at a squared radius, and its derivative with respect to that."""
        k1, k2, _, _, k3, k4, k5, k6 = self[:8]
        inverse = 1.0 / (1.0 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        factor = (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))) * inverse
        slope = k1 + r2 * (2.0 * k2 + 3.0 * r2 * k3) - factor * (k4 + r2 * (2.0 * k5 + 3.0 * r2 * k6))
        return factor, slope * inverse

    def distort(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Returns the distorted position. It takes numbers or arrays."""
        r2 = x * x + y * y
        factor = self._radial(r2)[0] + 2.0 * (self.p1 * y + self.p2 * x)
        return x * factor + (self.p2 + self.s1 + self.s2 * r2) * r2, y * factor + (
            self.p1 + self.s3 + self.s4 * r2
        ) * r2

    def fold(self) -> float:
        """The squared radius at which the model turns back toward the centre, and stops describing a lens."""
        r2 = np.square(np.tan(np.linspace(0.0, math.radians(89.9), 2048)))
        with np.errstate(all="ignore"):
            factor, slope = self._radial(r2)
            grows = (factor > 0.0) & (factor + 2.0 * r2 * slope > 0.0)
        return float(r2[-1] if grows.all() else r2[np.argmin(grows)])

    def undistort(self, seen_x: float, seen_y: float, fold: float) -> tuple[float, float, bool]:
        """Inverts `distort` within the fold by Newton's method, and also returns whether it converged."""
        shrink = min(0.7 * math.sqrt(fold / max(seen_x * seen_x + seen_y * seen_y, 1e-20)), 1.0)
        x, y, is_found = seen_x * shrink, seen_y * shrink, False
        for _ in range(_MAX_STEPS):
            now_x, now_y = self.distort(x, y)
            miss_x, miss_y, r2 = seen_x - now_x, seen_y - now_y, x * x + y * y
            factor, slope = self._radial(r2)
            prism_x, prism_y = self.s1 + 2.0 * self.s2 * r2, self.s3 + 2.0 * self.s4 * r2
            xx = factor + 2.0 * (x * x * slope + self.p1 * y + (3.0 * self.p2 + prism_x) * x)
            yy = factor + 2.0 * (y * y * slope + self.p2 * x + (3.0 * self.p1 + prism_y) * y)
            shared = x * y * slope + self.p1 * x + self.p2 * y
            xy, yx = 2.0 * (shared + prism_x * y), 2.0 * (shared + prism_y * x)
            inverse = 1.0 / max(xx * yy - xy * yx, 1e-9)
            step_x, step_y = (yy * miss_x - xy * miss_y) * inverse, (xx * miss_y - yx * miss_x) * inverse
            if (x + step_x) ** 2 + (y + step_y) ** 2 > fold:  # go halfway to it, since other solutions lie beyond
                share = 0.5 * (math.sqrt(fold) - math.sqrt(r2)) / max(math.hypot(step_x, step_y), 1e-20)
                step_x, step_y = step_x * share, step_y * share
            x, y = x + step_x, y + step_y
            if abs(miss_x) + abs(miss_y) < 2e-6 * (1.0 + abs(seen_x) + abs(seen_y)):
                is_found = True
                break
        return x, y, is_found


def tilt(about_x: float = 0.0, about_y: float = 0.0) -> NDArray[np.float64]:
    """Returns the homography from the distorted plane to a sensor that is tilted by two angles, in radians."""
    (cos_x, cos_y), (sin_x, sin_y) = np.cos([about_x, about_y]), np.sin([about_x, about_y])
    return np.array([(cos_x, 0, 0), (-sin_x * sin_y, cos_y, 0), (sin_y, -sin_x * cos_y, cos_x * cos_y)])
