"""Measuring each area light's power, place and direction, for the light BVH."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.intersect import surfaces
from hittable.accel.intersect.surfaces import ALL_COLUMNS, Surface, determinant
from hittable.accel.layouts import MOVED
from hittable.accel.rays import transposed_times
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import VECTOR, layout
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, has, invoke
from hittable.fields.color import LUMINANCE
from hittable.kernel import Ray, Vec3, dot, length, sample_sphere
from hittable.kernel.basis import basis
from hittable.kernel.rescaling import rescaling
from hittable.kernel.sampling import on_circle
from hittable.runtime.program import Stage
from hittable.runtime.queues import Item, Queue, each_item
from hittable.sampling import sobol
from hittable.wavefront.lights.area import AreaLights, emitted_radiance, in_world, sample_by_area
from hittable.wavefront.lights.light_bvh import LIGHT_BOUNDS

_SIDE = layout(power=VECTOR, center=VECTOR, axis=VECTOR, radius_squared="f4")
EMITTER = layout(placement="i4", row="i4", cap="i4", front=_SIDE, back=_SIDE)
"""One area light. `power` is radiance times area, and the rest are as in LIGHT_BOUNDS."""

_QUEUE = Queue(0, EMITTER)
_GOLDEN_RATIO = 0.6180339887
_ZERO = Vec3(0.0, 0.0, 0.0)


def measuring_stage(lights: AreaLights, points: int) -> Stage:
    """Return the stage that fills in both sides of each EMITTER, from so many points, which is a power of two."""
    return each_item(lights.title, _QUEUE, _measure, lights, points).calling(lights.callees)


def points_for(count: int) -> int:
    """Return from how many points to measure each of so many lights."""
    return 1 << min(max(22 - count.bit_length(), 2), 8)


def without_dark(emitters: NDArray[Any]) -> NDArray[Any]:
    """Zero the sides that give no light, and return the emitters that have a side left."""
    is_lit = np.zeros(len(emitters), bool)
    for side in (emitters["front"], emitters["back"]):
        emits = np.isfinite(side["radius_squared"]) & (brightness(side) > 0)
        side[~emits], is_lit = 0, is_lit | emits
    return emitters if is_lit.all() else emitters[is_lit]


def brightness(sides: NDArray[Any]) -> NDArray[np.float32]:
    return np.nan_to_num(sides["power"], posinf=0, neginf=0) @ np.array(LUMINANCE, np.float32)  # type: ignore[no-any-return]


def bounds_of(emitters: NDArray[Any]) -> NDArray[Any]:
    """Return the LIGHT_BOUNDS of each emitter's two sides together."""
    bounds, sides = np.zeros(len(emitters), LIGHT_BOUNDS), (emitters["front"], emitters["back"])
    bounds["power"] = sum(brightness(side) for side in sides)
    for side in sides:
        share = brightness(side) / bounds["power"]
        bounds["radius_squared"] += share * side["radius_squared"]
        for name in ("center", "axis"):
            bounds[name] += share[:, None] * side[name]
    return bounds


def _measure(emitter: Item, lights: AreaLights, points: int) -> None:
    shape, nothing = lights.shape, (_ZERO, _ZERO, _ZERO, 0.0)
    placement, anchor, sums = lights.placements[emitter.placement], _ZERO, (nothing, nothing)
    factor = 0.0  # for lengths, since the sums hold their fourth powers
    for k in range(points):
        u = sobol.lattice(k, points)
        if shape is None or lights.are_caps or (has(shape.cls, "sample") and has(shape.cls, "area")):
            local, area = sample_by_area(lights, placement, emitter, u)
        else:
            local, area = _sample_by_line(shape, placement, emitter, u, k * _GOLDEN_RATIO % 1.0)
        surface, exists = in_world(lights, placement, emitter, local, 0.0)
        if placement.flags & MOVED:
            area *= _area_ratio(placement, local.normal)
        factor = where((factor == 0.0) & (area > 0.0), rescaling(area), factor)
        anchor = where(k == 0, surface.point, anchor)
        offset, normals = (surface.point - anchor) * factor, (surface.normal, -surface.normal)
        share = area * factor * factor / points
        powers = [emitted_radiance(lights, surface, -normal, math.sqrt(area), 0.0) * share for normal in normals]
        if exists and area > 0.0:
            sums = tuple(_added(*arguments, offset) for arguments in zip(sums, powers, normals, strict=True))
    for side, (power, center, axis, square) in zip((emitter.front, emitter.back), sums, strict=True):
        scale, unit = 1.0 / dot(power, LUMINANCE), 1.0 / factor
        side.power, side.center, side.axis = power * (unit * unit), anchor + center * scale * unit, axis * scale
        side.radius_squared = 2.0 * unit * unit * max(square * scale - dot(center * scale, center * scale), 0.0)


def _area_ratio(placement: Any, normal: Vec3) -> float:
    """Return how many times a placement enlarges a surface with this unit normal."""
    factor = rescaling(sum([dot(row, row) for row in placement.to_world]))
    gradient = transposed_times(placement.to_local, normal * (1.0 / factor))
    return length(gradient * determinant([row * factor for row in placement.to_world])) / (factor * factor)


def _sample_by_line(shape: Form, placement: Any, emitter: Item, u: Vec3, turn: float) -> tuple[Surface, float]:
    """Sample a shape that has no `sample`, with a line through its bounding sphere, which `emitter.front` holds.

    Evenly spread lines meet its outside evenly, and their share that does gives its area (Cauchy). A miss has none.
    """
    row, direction = surfaces.read_row(shape, placement, emitter.row), sample_sphere(u)
    radius = math.sqrt(emitter.front.radius_squared)
    (x, y), (tangent, bitangent) = on_circle(math.sqrt(u.z), turn), basis(direction)
    ray = Ray(emitter.front.center + radius * (x * tangent + y * bitangent - 2.0 * direction), direction)
    t = invoke(row[0], "intersect", NUMBER, ray, 0.0, math.inf)
    surface = surfaces.on_shape(placement, row, ray.at(min(3.0 * radius, t)), 0.0, ALL_COLUMNS)
    normal = surface.normal if t < math.inf else direction
    # A sheet is met from both sides, and each of its sides is counted anyway.
    area = 4.0 * math.pi * radius * radius if t < math.inf and dot(normal, direction) < 0.0 else 0.0
    return surface._replace(normal=normal, shading=normal), area


def _added(sums: Any, power: Vec3, normal: Vec3, offset: Vec3) -> Any:
    weight = dot(power, LUMINANCE)
    return sums[0] + power, sums[1] + weight * offset, sums[2] + weight * normal, sums[3] + weight * dot(offset, offset)
