"""The stage that finds each lamp's power, place and direction, for the light tree."""

import math
from typing import Any

from hittable.accel.intersect import surfaces
from hittable.accel.intersect.surfaces import Surface, determinant
from hittable.accel.layouts import MOVED
from hittable.accel.rays import ray_set, transposed_times
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, layout
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, has, invoke
from hittable.kernel import Vec3, dot, length, sample_sphere
from hittable.kernel.basis import basis
from hittable.kernel.ray import Ray
from hittable.kernel.sampling import on_circle
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.lights.area import ALL_COLUMNS, AreaLightKind, anywhere, radiance_of
from hittable.wavefront.stages.textures import LUMINANCE

_SIDE = layout(power=VECTOR, center=VECTOR, lean=VECTOR, radius_squared="f4")
MEASURED = layout(placement="i4", row="i4", front=_SIDE, back=_SIDE)
"""`power` is radiance times area. The rest are as in CLUSTER."""

_GOLDEN_RATIO = 0.6180339887
_ZERO = Vec3(0.0, 0.0, 0.0)


def measure(first: Pointer, second: Pointer, kind: AreaLightKind) -> None:
    """Sum up each of a set of lamps from `job.count` points on it, a power of two."""
    count, lamps = ray_set(second, MEASURED)
    each(0, count[0], _measure, lamps, first.cast(JOB)[0], kind)


def _measure(span: Span, lamps: Any, job: Any, kind: AreaLightKind) -> None:
    lamp, nothing = lamps[span], (_ZERO, _ZERO, _ZERO, 0.0)
    placement, anchor, sums = job.placements[lamp.placement], _ZERO, (nothing, nothing)
    for k in range(job.count):
        u = sampler.lattice(k, job.count)
        if kind.shape is None or (has(kind.shape.cls, "sample") and has(kind.shape.cls, "area")):
            local, area = anywhere(kind, placement, lamp.row, u)
        else:
            local, area = _probed(kind.shape, placement, lamp, u, k * _GOLDEN_RATIO % 1.0)
        surface = surfaces.to_world(placement, local)
        if placement.flags & MOVED:
            area *= length(transposed_times(placement.to_local, local.normal) * determinant(placement.to_world))
        anchor = where(k == 0, surface.point, anchor)
        offset, normals = surface.point - anchor, (surface.normal, -surface.normal)
        powers = [radiance_of(kind, job, surface, -normal, math.sqrt(area)) * (area / job.count) for normal in normals]
        if area > 0.0:
            sums = tuple(_added(*arguments, offset) for arguments in zip(sums, powers, normals, strict=True))
    for side, (power, center, lean, square) in zip((lamp.front, lamp.back), sums, strict=True):
        scale = 1.0 / dot(power, LUMINANCE)
        side.power, side.center, side.lean = power, anchor + center * scale, lean * scale
        side.radius_squared = 2.0 * max(square * scale - dot(center * scale, center * scale), 0.0)


def _probed(shape: Form, placement: Any, lamp: Any, u: Vec3, turn: float) -> tuple[Surface, float]:
    """For a shape that cannot be sampled: a line through the ball around it, which `lamp.front` holds at first.

    Evenly spread lines meet its outside evenly, and their share that does gives its area (Cauchy). A miss has none.
    """
    row, radius, direction = (
        surfaces.read_row(shape, placement, lamp.row),
        math.sqrt(lamp.front.radius_squared),
        sample_sphere(u),
    )
    (x, y), (tangent, bitangent) = on_circle(math.sqrt(u.z), turn), basis(direction)
    ray = Ray(lamp.front.center + radius * (x * tangent + y * bitangent - 2.0 * direction), direction)
    t = invoke(row[0], "intersect", NUMBER, ray, 0.0, math.inf)
    surface = surfaces.on_shape(placement, row, ray.at(min(3.0 * radius, t)), 0.0, ALL_COLUMNS)
    normal = surface.normal if t < math.inf else direction
    # A sheet is met from both sides, and each of its sides is counted anyway.
    area = 4.0 * math.pi * radius * radius if t < math.inf and dot(normal, direction) < 0.0 else 0.0
    return surface._replace(normal=normal, shading=normal), area


def _added(sums: Any, power: Vec3, normal: Vec3, offset: Vec3) -> Any:
    weight = dot(power, LUMINANCE)
    return sums[0] + power, sums[1] + weight * offset, sums[2] + weight * normal, sums[3] + weight * dot(offset, offset)
