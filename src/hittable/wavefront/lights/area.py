"""Area lights, which are the shapes and triangles that emit: sampling them, and the MIS weight of hitting them."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from numpy.typing import NDArray

from hittable.accel.intersect import surfaces
from hittable.accel.intersect.motion import placement_at, time_of
from hittable.accel.intersect.surfaces import ALL_COLUMNS, ROUNDING, Surface, determinant, largest
from hittable.accel.layouts import CAP, IN_CSG, MOVED, PLACEMENT
from hittable.accel.rays import times
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, TRIPLE, all_finite, invoke
from hittable.compiler.targets.kernels import Kernel
from hittable.compiler.targets.parameters import Array, HostOnly, Struct
from hittable.geometry.shapes.solid_angle import pdf_from_area
from hittable.kernel import Hit, Ray, Vec3, cross, dot, length
from hittable.kernel.rescaling import area_of
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import Item
from hittable.wavefront.alpha import alpha_of
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.lights.csg import CsgLights, cap_area, on_result, row_of_cap, sample_cap
from hittable.wavefront.lights.light_bvh import Receiver
from hittable.wavefront.lights.light_sampler import LightSampler, area_light_index
from hittable.wavefront.lights.mis import power_heuristic
from hittable.wavefront.materials import MaterialGroup, MaterialTable, lazy_material
from hittable.wavefront.specular_chain import CHAIN, chain_of, weight_after_chain
from hittable.wavefront.wave import Wave

_ZERO = Vec3(0.0, 0.0, 0.0)


class AreaLights(Struct):
    """The area lights of one kind of geometry and one material group.

    shape: None for triangles.
    geometry: the number of that kind in the accelerator.
    by_angle: whether to use the shape's `sample_toward`, rather than sample by area.
    measured: an EMITTER for each.
    csg: None unless they are in CSG solids or clipped hittables.
    have_motion: whether any of them moves.
    """

    shape: Form | None
    geometry: int
    group: MaterialGroup
    by_angle: bool
    placements: Annotated[Array, PLACEMENT]
    materials: MaterialTable
    measured: HostOnly[NDArray[Any]]
    csg: CsgLights | None
    have_motion: bool

    @property
    def are_caps(self) -> bool:
        return self.csg is not None and self.csg.are_caps

    @property
    def csg_flags(self) -> int:
        """Which of IN_CSG and CAP their placements have."""
        return 0 if self.csg is None else IN_CSG | CAP * self.are_caps

    @property
    def callees(self) -> Sequence[Kernel]:
        """The kernels that a stage which samples them calls."""
        return self.csg.callees if self.csg else ()

    @property
    def title(self) -> str:
        return f"{self.shape.title if self.shape else 'Mesh'} as an area light"


def _placement(lights: AreaLights, number: int, item: Item) -> Any:
    return placement_at(lights.placements[number], item.ray.time if lights.have_motion else None)


def sample_by_area(lights: AreaLights, placement: Any, light: Any, u: Vec3) -> tuple[Surface, float]:
    """Return a point that is uniform by area, and that area, in the frame of a LIGHT or an EMITTER."""
    if lights.csg is not None and lights.are_caps:
        return sample_cap(lights.csg, placement, light.cap, u)
    shape, number = lights.shape, light.row
    if shape is None:
        a, b, c = surfaces.read_face(placement, number)[2]
        point = a + math.sqrt(u.x) * ((1.0 - u.y) * (b - a) + u.y * (c - a))
        return surfaces.on_triangle(placement, number, point, ALL_COLUMNS), _area(a, b, c)
    row = surfaces.read_row(shape, placement, number)
    point = invoke(row[0], "sample", TRIPLE, u)
    return surfaces.on_shape(placement, row, point, 0.0, ALL_COLUMNS), invoke(row[0], "area", NUMBER)


def in_world(lights: AreaLights, placement: Any, light: Any, sample: Surface, time: float) -> tuple[Surface, bool]:
    """Return a sample in world space, and whether it exists, which it does not on a part that CSG has removed."""
    if lights.csg is not None or time_of(placement) is not None:
        sample = sample._replace(error=sample.error + placement.slack)
    near = surfaces.to_world(placement, sample)
    if lights.csg is None:
        return near, True
    return on_result(lights.csg, lights.shape, placement, light.placement, light.row, near, time)


def _area(a: Vec3, b: Vec3, c: Vec3) -> float:
    return 0.5 * area_of(cross(b - a, c - a))


def emitted_radiance(lights: AreaLights, surface: Surface, direction: Vec3, distance: float, time: float) -> Vec3:
    """Return the radiance that a point on a light sends back along a ray, times its alpha."""
    hit = hit_on(surface, direction, distance, time, lights.group.shift, True)
    ray = Ray(surface.point + lights.group.shift - distance * direction, direction)
    return _emitted(lights, lights.materials.find(surface)[1], ray, hit)


def _emitted(lights: AreaLights, row: int, ray: Ray, hit: Hit) -> Vec3:
    material = lazy_material(lights.materials, lights.group.form, row, hit)
    return invoke(material, "emitted", TRIPLE, ray, hit) * alpha_of(material, hit.front_face)  # type: ignore[no-any-return]


def _pdf_in_world(placement: Any, pdf: float, direction: Vec3) -> float:
    """Convert a density per solid angle in the light's own frame to one about a world direction."""
    if placement.flags & MOVED:
        shrink = 1.0 / length(times(placement.to_local, direction))
        pdf *= abs(determinant([row * shrink for row in placement.to_local]))
    return pdf


def sample_area_light(
    item: Item, wave: Wave, sampler: LightSampler, lights: AreaLights, is_alone: bool, number: int
) -> None:
    """Fill in the light sample of a vertex that chose one of `lights`, whose kind is `number`.

    For a light that `is_alone` of its kind, `number` is its index instead: it is then read once for all lanes.
    """
    light, chosen = item.light, sampler.lights[number if is_alone else item.light.index]
    if light.index != number if is_alone else chosen.kind != number:
        return
    placement, point = _placement(lights, chosen.placement, item), item.surface.point
    u, origin = wave.sampler(item).get_3d("light"), surfaces.to_local(placement, point, _ZERO)[0]
    if lights.shape is not None and lights.by_angle:
        row = surfaces.read_row(lights.shape, placement, chosen.row)
        target, pdf = invoke(row[0], "sample_toward", (TRIPLE, NUMBER), origin, u)
        local = surfaces.on_shape(placement, row, target, 0.0, ALL_COLUMNS)
    else:
        local, area = sample_by_area(lights, placement, chosen, u)
        pdf = pdf_from_area(local.point - origin, local.normal, area)
    surface, exists = in_world(lights, placement, chosen, local, item.ray.time)
    distance = length(surface.point - point)
    direction = (surface.point - point) * (1.0 / distance)
    pdf = _pdf_in_world(placement, pdf, direction) * light.probability
    value = emitted_radiance(lights, surface, direction, distance, item.ray.time) * (1.0 / pdf)
    if lights.shape is not None and not all_finite(local.point):
        wave.faults[fault_number(lights.shape)] = 1
    if exists and pdf > 0.0 and all_finite(value, direction):
        clearance = surface.error + 8.0 * ROUNDING * (distance + largest(point))
        if lights.shape is not None and lights.shape.cls._defines_hit:  # type: ignore[attr-defined]
            # The textbook's quadratic loses the square of the distance, over the radius.
            area = invoke(surfaces.read_row(lights.shape, placement, chosen.row)[0], "area", NUMBER)
            clearance += min(32.0 * ROUNDING * length(local.point - origin) / math.sqrt(area), 0.01) * distance
        light.target = surface.point - math.copysign(clearance, dot(direction, surface.normal)) * surface.normal
        light.is_distant, light.value, light.pdf = 0, value, pdf


def weigh_emission(item: Item, wave: Wave, sampler: LightSampler, lights: AreaLights) -> None:
    """Give the emission that a path has hit its MIS weight against light sampling."""
    ray = item.ray
    if item.bsdf_pdf == 0.0:
        return
    index = _light_hit(item, sampler, lights)
    if index < 0:
        return
    start = where(item.chain[0] > 0.0, chain_of(item).anchor, ray.origin) if wave.carries(CHAIN) else ray.origin
    normal = item.previous_normal if sampler.has_bvh else _ZERO
    receiver = Receiver(start, normal, item.previous_gloss if sampler.has_gloss else None)
    pdf = _pdf_from(item, sampler, lights, index, receiver)
    if pdf > 0.0:
        item.emission_weight = power_heuristic(item.bsdf_pdf, pdf)
    if wave.carries(CHAIN) and item.chain[0] > 0.0:
        hit = hit_on(item.surface, ray.direction, ray.t, ray.time, lights.group.shift, wave.has_shading_normals)
        radiance = _emitted(lights, item.row, Ray(hit.point - hit.t * ray.direction, ray.direction), hit)
        item.emission_weight = weight_after_chain(item, wave, radiance, ray.t, item.emission_weight)


def find_light_pdf(item: Item, sampler: LightSampler, lights: AreaLights) -> None:
    """Give a hit on one of `lights` the pdf with which it is sampled from the ray's origin, with no normal there."""
    if (index := _light_hit(item, sampler, lights)) >= 0:
        pdf = _pdf_from(item, sampler, lights, index, Receiver(item.ray.origin, _ZERO))
        item.light.pdf = pdf if pdf > 0.0 else 0.0


def _light_hit(item: Item, sampler: LightSampler, lights: AreaLights) -> Any:
    """Return the index of the one of `lights` that a path has hit, or -1."""
    ray, placement = item.ray, lights.placements[item.ray.placement]
    if placement.kind != lights.geometry or placement.flags & (IN_CSG | CAP) != lights.csg_flags:
        return -1
    row = row_of_cap(lights.shape, placement, ray.primitive) if lights.are_caps else ray.primitive
    return area_light_index(sampler, ray.placement, row)


def _pdf_from(item: Item, sampler: LightSampler, lights: AreaLights, index: int, receiver: Receiver) -> Any:
    ray, placement = item.ray, _placement(lights, item.ray.placement, item)
    origin, point = [surfaces.to_local(placement, p, _ZERO)[0] for p in (receiver.point, item.surface.point)]
    if lights.csg is not None and lights.are_caps:
        pdf = pdf_from_area(point - origin, Vec3(*placement.cap[:3]), cap_area(lights.csg, sampler.lights[index].cap))
    elif lights.shape is None:
        a, b, c = surfaces.read_face(placement, ray.primitive)[2]
        pdf = pdf_from_area(point - origin, surfaces.direction_of(cross(b - a, c - a)), _area(a, b, c))
    else:
        shape = surfaces.read_row(lights.shape, placement, ray.primitive)[0]
        if lights.by_angle:
            pdf = invoke(shape, "pdf_toward", NUMBER, origin, point)
        else:
            pdf = pdf_from_area(
                point - origin, invoke(shape, "normal_at", TRIPLE, point), invoke(shape, "area", NUMBER)
            )
    pdf = _pdf_in_world(placement, pdf, ray.direction) * sampler.bvh_probability
    if sampler.has_bvh:
        pdf *= light_bvh.probability(sampler.bvh, index, receiver)
    return pdf
