"""The stages for lamps, which are the shapes and faces that emit: sampling and weighing them."""

import math
from typing import Any, NamedTuple

from hittable.accel.intersect import surfaces
from hittable.accel.intersect.surfaces import ROUNDING, Surface, determinant, largest
from hittable.accel.layouts import MOVED
from hittable.accel.rays import times
from hittable.compiler.intrinsics.lanes import spread, where, width
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, TRIPLE, all_finite, invoke
from hittable.geometry.shapes.solid_angle import pdf_from_area
from hittable.kernel import Vec3, cross, dot, length
from hittable.kernel.ray import Ray
from hittable.runtime.faults import fault_number
from hittable.sampling import sampler
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.job import JOB
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.stages.sorting import material_at
from hittable.wavefront.stages.textures import material_in
from hittable.wavefront.vertex import coverage, power_heuristic
from hittable.wavefront.wave import Features, Wave, each_sorted, wave_in

_ZERO = Vec3(0.0, 0.0, 0.0)
ALL_COLUMNS = frozenset(Surface._fields)


class AreaLightKind(NamedTuple):
    """`shape` is None for faces. `by_angle` says whether to use the shape's `sample_toward`."""

    shape: Form | None
    material: Form
    by_angle: bool


def anywhere(kind: AreaLightKind, placement: Any, number: int, u: Vec3) -> tuple[Surface, float]:
    """A point that is uniform by area, and that area, in the lamp's own frame."""
    if kind.shape is None:
        a, b, c = surfaces.read_face(placement, number)[2]
        point = a + math.sqrt(u.x) * ((1.0 - u.y) * (b - a) + u.y * (c - a))
        return surfaces.on_triangle(placement, number, point, ALL_COLUMNS), _area(a, b, c)
    row = surfaces.read_row(kind.shape, placement, number)
    point = invoke(row[0], "sample", TRIPLE, u)
    return surfaces.on_shape(placement, row, point, 0.0, ALL_COLUMNS), invoke(row[0], "area", NUMBER)


def _area(a: Vec3, b: Vec3, c: Vec3) -> float:
    return 0.5 * length(cross(b - a, c - a))


def radiance_of(kind: AreaLightKind, job: Any, surface: Surface, direction: Vec3, distance: float) -> Vec3:
    hit = hit_on(surface, direction, distance, job.shift, True)
    material = material_in(kind.material, job, material_at(job, surface)[1], hit)[0]
    ray = Ray(hit.point - distance * direction, direction)
    return invoke(material, "emitted", TRIPLE, ray, hit) * coverage(material, hit.front_face)  # type: ignore[no-any-return]


def _in_world(placement: Any, pdf: float, direction: Vec3) -> float:
    """A density per solid angle in the lamp's own frame, as one about this world direction."""
    if placement.flags & MOVED:
        shrink = 1.0 / length(times(placement.to_local, direction))
        pdf *= abs(determinant([row * shrink for row in placement.to_local]))
    return pdf


def sample(first: Pointer, second: Pointer, kind: AreaLightKind, is_alone: bool) -> None:
    """A lamp that is alone of its kind is `job.source`. Reading it once for all lanes is much quicker."""
    each_sorted(wave_in(second), first.cast(JOB)[0], _sample, kind, is_alone)


def _sample(item: Any, _: Wave, job: Any, kind: AreaLightKind, is_alone: bool) -> None:
    light, source = item.light, job.sources[job.source if is_alone else item.light.source]
    if light.source != job.source if is_alone else source.kind != job.kind:
        return
    placement, point = job.placements[source.placement], item.surface.point
    u, origin = (
        sampler.uniforms(item.state.key, item.state.order, sampler.LIGHT),
        surfaces.to_local(placement, point, _ZERO)[0],
    )
    if kind.by_angle:
        row = surfaces.read_row(kind.shape, placement, source.row)  # type: ignore[arg-type]
        target, pdf = invoke(row[0], "sample_toward", (TRIPLE, NUMBER), origin, u)
        local = surfaces.on_shape(placement, row, target, 0.0, ALL_COLUMNS)
    else:
        local, area = anywhere(kind, placement, source.row, u)
        pdf = pdf_from_area(local.point - origin, local.normal, area)
    surface = surfaces.to_world(placement, local)
    distance = length(surface.point - point)
    direction = (surface.point - point) * (1.0 / distance)
    pdf = _in_world(placement, pdf, direction) * light.chance
    value = radiance_of(kind, job, surface, direction, distance) * (1.0 / pdf)
    if kind.shape is not None and not all_finite(local.point):
        job.faults[fault_number(kind.shape)] = 1
    if pdf > 0.0 and all_finite(value, direction):
        clearance = surface.error + 8.0 * ROUNDING * (distance + largest(point))
        light.target = surface.point - math.copysign(clearance, dot(direction, surface.normal)) * surface.normal
        light.is_distant, light.value, light.pdf = 0, value, pdf


def weigh(first: Pointer, second: Pointer, shape: Form | None, by_angle: bool, features: Features) -> None:
    """Give the emission that a path has run into its weight against sampling the lamp."""
    each_sorted(wave_in(second), first.cast(JOB)[0], _weigh, shape, by_angle, features)


def _weigh(item: Any, _: Wave, job: Any, shape: Form | None, by_angle: bool, features: Features) -> None:
    ray, placement = item.ray, job.placements[item.ray.placement]
    if item.state.pdf == 0.0 or placement.kind != job.kind:
        return
    source = _source_of(job, ray.placement, ray.primitive)
    if source < 0:
        return
    origin, point = [surfaces.to_local(placement, p, _ZERO)[0] for p in (ray.origin, item.surface.point)]
    if shape is None:
        a, b, c = surfaces.read_face(placement, ray.primitive)[2]
        pdf = pdf_from_area(point - origin, surfaces.direction_of(cross(b - a, c - a)), _area(a, b, c))
    else:
        lamp = surfaces.read_row(shape, placement, ray.primitive)[0]
        if by_angle:
            pdf = invoke(lamp, "pdf_toward", NUMBER, origin, point)
        else:
            pdf = pdf_from_area(point - origin, invoke(lamp, "normal_at", TRIPLE, point), invoke(lamp, "area", NUMBER))
    pdf = _in_world(placement, pdf, ray.direction) * light_bvh.group_chance(job)
    if features.light_tree:
        pdf *= light_bvh.chance_of(job, source, ray.origin, item.state.left_along)
    if pdf > 0.0:
        item.weight = power_heuristic(item.state.pdf, pdf)


def _source_of(job: Any, placement: int, row: int) -> Any:
    """By bisection; -1 for what glows but is not sampled."""
    first, size = spread(0, width()), job.lamp_count
    while size > 1:
        key = job.lamp_keys[first + (size >> 1)]
        is_past = (key.placement > placement) | (key.placement == placement) & (key.row > row)
        first, size = where(is_past, first, first + (size >> 1)), size - (size >> 1)
    key = job.lamp_keys[first]
    return where((key.placement == placement) & (key.row == row), key.source, -1)
