"""Area lights approximated by point lights, for an integrator that uses no random numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.fields.kinds import Point, Vector
from hittable.fields.methods import provides
from hittable.kernel import Vec3, dot, length
from hittable.lights.light import Light, toward
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.light_bounds import brightness


class AreaLightPoint(Light):
    """A point that is exact from afar for a sphere, whose `axis` is zero, and for a flat light, whose normal it is."""

    _has_array_form = True

    position: Point
    power: Vector
    axis: Vector

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        direction, distance, falloff = toward(self.position, point)
        share = 0.25 * max(1.0 - length(self.axis), 0.0) + max(-dot(self.axis, direction), 0.0)
        return direction, distance, self.power * (share * falloff), 0.0


def as_points(world: Accelerator, area_lights: list[AreaLights]) -> tuple[list[Light], list[int]]:
    """Return a point for each side of each shape and of each mesh, and the material group of each point."""
    points, numbers = list[Light](), list[int]()
    for some in area_lights:
        keys = np.column_stack([some.measured["placement"], some.measured["row"]])
        front, back, shape = some.measured["front"], some.measured["back"], some.shape
        outside, inside = brightness(front) > 0, brightness(back) > 0
        is_closed = (np.linalg.norm(front["axis"], axis=1) < 0.5) & bool(shape and provides(shape.cls, "contains"))
        if shape is None:
            for placement in np.unique(keys[:, 0]):
                part, own = world.parts[world.host_placements["part"][placement]], keys[:, 0] == placement
                keys[own, 1] = np.searchsorted(part.entries["first"], keys[own, 1], side="right") - 1
                # Finding out whether a mesh is closed is slow, and matters only if its back emits.
                closed = [k for k in np.unique(keys[own & inside, 1]) if part.members[k].leaf._is_closed]
                is_closed[own] = np.isin(keys[own, 1], closed)
        # Only one side of a closed light can be seen from anywhere, so one point stands for both.
        for side, emits in ((front, outside), (back, inside & ~(is_closed & outside))):
            if emits.any():
                points.append(
                    _merged(side[emits], np.unique(keys[emits], axis=0, return_inverse=True)[1], world.origin)
                )
                numbers += [some.group.number] * (points[-1]._rows or 0)
    return points, numbers


def _merged(sides: NDArray[Any], groups: NDArray[np.intp], origin: NDArray[np.float64]) -> AreaLightPoint:
    def total(name: str, weights: Any) -> NDArray[np.float64]:
        return np.column_stack([np.bincount(groups, column * weights) for column in sides[name].T])

    shares = brightness(sides) / np.bincount(groups, brightness(sides))[groups]
    return AreaLightPoint(total("center", shares) + origin, total("power", 1.0), total("axis", shares))
