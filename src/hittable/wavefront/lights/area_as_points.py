"""Area lights approximated by point lights, for an integrator that uses no random numbers."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.intersect.motion import placement_at
from hittable.accel.intersect.surfaces import determinant
from hittable.accel.layouts import PLACEMENT
from hittable.accel.rays import times, transposed_times
from hittable.compiler.intrinsics.memory import VECTOR, allocated, layout
from hittable.compiler.targets.parameters import Array
from hittable.fields.methods import provides
from hittable.kernel import Vec3, dot
from hittable.lights.light import toward
from hittable.runtime.queues import Item
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.light_bounds import brightness
from hittable.wavefront.lights.punctual import SHORT_OF
from hittable.wavefront.wave import Wave

_SHAPE = layout(center=VECTOR, axis=VECTOR, roundness="f4")
POINT = layout(power=VECTOR, start=_SHAPE, end=_SHAPE, placement="i4", group="i4")
"""A point light that is exact from afar for a sphere, whose `roundness` is 1, and for a flat light, whose normal is
`axis`. `end` is what a mesh deforms to by time 1, where its placement is at time 0. `group` is its material's.
"""


def as_points(world: Accelerator, area_lights: list[AreaLights]) -> NDArray[Any]:
    """Return a POINT for each side of each shape and of each mesh."""
    points = [np.empty(0, POINT)]
    for some in area_lights:
        keys = np.column_stack([some.measured["placement"], some.measured["row"]])
        front, back, shape = some.measured["front"], some.measured["back"], some.shape
        outside, inside = brightness(front) > 0, brightness(back) > 0
        is_closed = (np.linalg.norm(front["axis"], axis=1) < 0.5) & bool(shape and provides(shape.cls, "contains"))
        later = some.measured.copy()
        if shape is None:
            for placement in np.unique(keys[:, 0]):
                part, own = world.parts[world.host_placements["part"][placement]], keys[:, 0] == placement
                if part.deforms and not some.are_caps:
                    linear = world.host_placements["matrix"][placement, :3, :3]
                    later[own] = _deformed(later[own], part.members[0].leaf, linear)
                keys[own, 1] = np.searchsorted(part.entries["first"], keys[own, 1], side="right") - 1
                # Finding out whether a mesh is closed is slow, and matters only if its back emits.
                closed = [k for k in np.unique(keys[own & inside, 1]) if part.members[k].leaf._is_closed]
                is_closed[own] = np.isin(keys[own, 1], closed)
        # Only one side of a closed light can be seen from anywhere, so one point stands for both.
        for side, emits in (("front", outside), ("back", inside & ~(is_closed & outside))):
            if emits.any():
                owners, numbers = np.unique(keys[emits], axis=0, return_inverse=True)
                points.append(_merged(some.measured[side][emits], later[side][emits], numbers))
                points[-1]["placement"], points[-1]["group"] = owners[:, 0], some.group.number
    return allocated(np.concatenate(points), POINT)


def _deformed(emitters: NDArray[Any], mesh: Any, linear: NDArray[np.float64]) -> NDArray[Any]:
    """Change the EMITTER of each of some faces to what it is at time 1, and return them."""
    start, end = (x[mesh.faces[emitters["row"]]] @ linear.T for x in (mesh.vertices, mesh._later_vertices))
    before, after = (np.cross(x[:, 1] - x[:, 0], x[:, 2] - x[:, 0]) for x in (start, end))
    area, later_area = (np.linalg.norm(x, axis=1, keepdims=True) + 1e-300 for x in (before, after))
    for side in (emitters["front"], emitters["back"]):
        side["center"] += (end - start).mean(axis=1)
        side["power"] *= later_area / area
        side["axis"] = (side["axis"] * before / area).sum(axis=1, keepdims=True) * after / later_area
    return emitters


def _merged(start: NDArray[Any], end: NDArray[Any], numbers: NDArray[np.intp]) -> NDArray[Any]:
    """Merge emitters' sides, as they are at times 0 and 1, into the points that have those numbers."""

    def totals(vectors: NDArray[Any], weights: Any) -> NDArray[np.float64]:
        return np.column_stack([np.bincount(numbers, column * weights) for column in vectors.T])

    points, first_power = np.zeros(numbers.max() + 1, POINT), np.bincount(numbers, brightness(start))
    points["power"] = totals(start["power"], 1.0)
    for shape, sides in ((points["start"], start), (points["end"], end)):
        shares = np.maximum(brightness(sides) / first_power[numbers], 1e-30)
        growth = np.bincount(numbers, shares)
        shape["center"], shape["axis"] = (
            totals(sides["center"], shares) / growth[:, None],
            totals(sides["axis"], shares),
        )
        shape["roundness"] = np.maximum(growth - np.linalg.norm(shape["axis"], axis=1), 0.0)
    return points


def sample_point(
    item: Item, wave: Wave, points: Annotated[Array, POINT], placements: Annotated[Array, PLACEMENT], has_motion: bool
) -> None:
    """Fill in a vertex's light sample from the point whose turn it is."""
    point, light = points[wave.counters.light], item.light
    center, axis, roundness = point.start.center, point.start.axis, point.start.roundness
    if has_motion:
        center, axis, roundness = _at_time(point, placements[point.placement], item.ray.time)
    direction, distance, falloff = toward(center, item.surface.point)
    light.target, light.is_distant, light.pdf = item.surface.point + SHORT_OF * distance * direction, 0, 0.0
    light.value = point.power * ((0.25 * roundness + max(-dot(axis, direction), 0.0)) * falloff)


def _at_time(point: Any, placement: Any, time: float) -> tuple[Vec3, Vec3, float]:
    """Return a point's centre, axis and roundness once it has deformed and moved. The last two grow with its area."""
    start, end, posed = point.start, point.end, placement_at(placement, time)
    center = times(placement.to_local, start.center + time * (end.center - start.center) - placement.position)
    axis = transposed_times(placement.to_world, start.axis + time * (end.axis - start.axis))
    volume = abs(determinant([transposed_times(placement.to_local, row) for row in posed.to_world]))
    return (
        posed.position + times(posed.to_world, center),
        volume * transposed_times(posed.to_local, axis),
        volume ** (2.0 / 3.0) * (start.roundness + time * (end.roundness - start.roundness)),
    )
