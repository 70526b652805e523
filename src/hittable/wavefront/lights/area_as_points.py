"""Lamps as the points that `whitted` takes them for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.fields.kinds import Point, Vector
from hittable.fields.plugin import provides
from hittable.kernel import Vec3, dot, length
from hittable.lights.light import Light, toward
from hittable.wavefront.lights.area_search import AreaLights, brightness


class AreaLightPoint(Light):
    """Exact from afar for a ball, whose `lean` is zero, and for a flat lamp, whose `lean` is its normal."""

    _has_array_form = True

    position: Point
    power: Vector
    lean: Vector

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        direction, distance, falloff = toward(self.position, point)
        share = 0.25 * max(1.0 - length(self.lean), 0.0) + max(-dot(self.lean, direction), 0.0)
        return direction, distance, self.power * (share * falloff), 0.0


def lamp_points(world: Accelerator, all_lamps: list[AreaLights]) -> tuple[list[Light], list[int]]:
    """A point for each side of each shape and of each mesh, and the shader of each of those."""
    points, shaders = list[Light](), list[int]()
    for some in all_lamps:
        keys = np.column_stack([some.measured["placement"], some.measured["row"]])
        front, back, shape = some.measured["front"], some.measured["back"], some.kind.shape
        outside, inside = brightness(front) > 0, brightness(back) > 0
        is_closed = (np.linalg.norm(front["lean"], axis=1) < 0.5) & bool(shape and provides(shape.cls, "contains"))
        if shape is None:
            for placement in np.unique(keys[:, 0]):
                part, own = world.parts[world.sites["part"][placement]], keys[:, 0] == placement
                keys[own, 1] = np.searchsorted(part.entries["first"], keys[own, 1], side="right") - 1
                # Finding out whether a mesh is closed is slow, and matters only if its back shines.
                closed = [k for k in np.unique(keys[own & inside, 1]) if part.members[k].leaf._is_closed]
                is_closed[own] = np.isin(keys[own, 1], closed)
        # Only one side of a closed lamp can be seen from anywhere, so one point stands for both.
        for side, shines in ((front, outside), (back, inside & ~(is_closed & outside))):
            if shines.any():
                points.append(
                    _merged(side[shines], np.unique(keys[shines], axis=0, return_inverse=True)[1], world.origin)
                )
                shaders += [some.shader] * (points[-1]._rows or 0)
    return points, shaders


def _merged(sides: NDArray[Any], groups: NDArray[np.intp], origin: NDArray[np.float64]) -> AreaLightPoint:
    def total(name: str, weights: Any) -> NDArray[np.float64]:
        return np.column_stack([np.bincount(groups, column * weights) for column in sides[name].T])

    shares = brightness(sides) / np.bincount(groups, brightness(sides))[groups]
    return AreaLightPoint(total("center", shares) + origin, total("power", 1.0), total("lean", shares))
