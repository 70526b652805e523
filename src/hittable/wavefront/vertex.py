"""A path at the surface that it has hit: what every integrator knows there, and how rays leave."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.columns import append
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, TRIPLE, all_finite, has, invoke
from hittable.kernel import Vec3, clamp, dot, length
from hittable.kernel.hit import Hit
from hittable.kernel.ray import Ray
from hittable.kernel.scatter import Scatter
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.runtime.faults import fault_number
from hittable.sampling import sampler
from hittable.wavefront import media
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.shaders import glows
from hittable.wavefront.wave import Features, Path, Rays, Wave, aim, deposit, drop, read_path, write_path

SCATTER = Scatter(TRIPLE, TRIPLE, NUMBER, NUMBER)
_GRAZING = 0.125


class Vertex(NamedTuple):
    """`path` has lost what was absorbed on the way. `ray` is in the material's frame."""

    item: Any
    path: Path
    material: Any
    ray: Ray
    hit: Hit
    boundary: media.Boundary


def vertex_of(item: Any, job: Any, form: Form, features: Features) -> Vertex:
    material, path, ray = unpack(form, item.words("fields", word_count(form))), read_path(item), item.ray
    boundary = media.Boundary(1.0, 1.0, Vec3(0.0, 0.0, 0.0), path.media)
    if features.media:
        if has(material, "interior"):
            ior, absorption = invoke(material, "interior", (NUMBER, TRIPLE))
            boundary = media.boundary(path.media, ior, absorption, dot(ray.direction, item.surface.normal) < 0.0)
        else:
            boundary = media.no_boundary(path.media)
        travelled = ray.t - ray.t_min if features.cut_outs else ray.t
        path = path._replace(throughput=media.absorbed(path.throughput, boundary.absorption, travelled))
    hit = hit_on(item.surface, ray.direction, ray.t, job.shift, features.smooth, boundary.outside_ior)
    return Vertex(item, path, material, Ray(ray.origin + job.shift, ray.direction), hit, boundary)


def coverage(material: Any, front_face: bool) -> Any:
    """The share of rays that the surface stops."""
    return where(front_face, material.opacity, 0.0) if material.backface == "cull" else material.opacity


def is_black(vertex: Vertex) -> bool:
    return vertex.material.backface == "black" and not vertex.hit.front_face


def is_caught(vertex: Vertex) -> bool:
    """Whether a camera ray has met a shadow catcher, which has stages of its own."""
    return isinstance(vertex.material, ShadowCatcher) and vertex.path.depth == 0


def pass_through(vertex: Vertex, path: Path, rays: Rays, features: Features) -> None:
    """Go on along the same ray, as if the surface were not there."""
    ray, item = vertex.item.ray, rays.items[append(rays.count)]
    aim(item, ray.origin, ray.direction, features, after=(ray.t, ray.placement, ray.primitive))
    write_path(item, path._replace(key=sampler.next_key(path.key)), features)


def slips(vertex: Vertex, features: Features) -> bool:
    """Whether the path passes, by chance, a surface that is not wholly opaque."""
    if not features.cut_outs:
        return False
    u = sampler.uniform(vertex.path.key, vertex.path.order, sampler.OPACITY)
    return bool(u >= coverage(vertex.material, vertex.hit.front_face))


def slips_through(vertex: Vertex, wave: Wave, features: Features) -> bool:
    """Send the path on if it slips."""
    passes = slips(vertex, features)
    if passes:
        pass_through(vertex, vertex.path, wave.paths, features)
    return passes


def departure(vertex: Vertex, direction: Vec3, features: Features) -> tuple[Vec3, bool]:
    """Where a ray starts, just clear of the surface, and whether that is on the far side.

    The shading normal says which side. A ray that then heads into the true surface meets it again, and so cannot leak.
    """
    surface, normal = vertex.item.surface, vertex.hit.geometric_normal
    crosses = dot(direction, vertex.hit.normal) < 0.0
    origin = surface.point + where(crosses, -surface.error, surface.error) * normal
    if features.smooth:
        # Grazing rays start from the curved surface, so that flat faces cast no shadow on it (Hanika, 2021).
        share = clamp(1.0 - dot(direction, normal) * (1.0 / _GRAZING))
        origin += where(crosses | (dot(surface.lift, normal) <= 0.0), 0.0, share) * surface.lift
    return origin, crosses


def scatter_into(rays: Rays, vertex: Vertex, path: Path, scatter: Scatter, features: Features) -> None:
    """`path` has its new throughput and pdf already."""
    origin, crosses = departure(vertex, scatter.direction, features)
    item = rays.items[append(rays.count)]
    aim(item, origin, scatter.direction, features)
    path = path._replace(
        key=sampler.next_key(path.key),
        depth=path.depth + 1,
        eta=path.eta * scatter.eta,
        left_along=vertex.hit.normal,
        media=where(crosses, vertex.boundary.beyond, path.media),
    )
    write_path(item, path, features)


def toward_light(vertex: Vertex) -> Vec3:
    light = vertex.item.light
    offset = where(light.is_distant != 0, light.target, light.target - vertex.item.surface.point)
    return offset * (1.0 / length(offset))  # type: ignore[no-any-return]


def send_shadow(wave: Wave, vertex: Vertex, direction: Vec3, value: Vec3, features: Features) -> None:
    """`value` reaches the film unless something stands between the vertex and its light sample."""
    light = vertex.item.light
    origin, crosses = departure(vertex, direction, features)
    reach = math.inf
    if not light.is_distant:
        reach = length(light.target - origin)
        direction = (light.target - origin) * (1.0 / reach)
    if features.media:
        around = where(crosses, vertex.boundary.beyond, vertex.path.media)
        value = media.absorbed(value, media.absorption_in(around), reach)
        value *= where(crosses, 1.0 / (vertex.boundary.eta * vertex.boundary.eta), 1.0)
    add_shadow(wave, origin, direction, reach, value, vertex.path.slot)


def add_shadow(wave: Wave, origin: Vec3, direction: Vec3, reach: float, value: Vec3, slot: int) -> None:
    item = wave.shadows.items[append(wave.shadows.count)]
    aim(item, origin, direction, Features(), reach)
    item.state.throughput, item.state.slot = value, slot


def is_sound(wave: Wave, job: Any, form: Form, slot: int, *values: Any) -> bool:
    """Whether what a class returned is finite. If not, the sample is dropped and the class reported."""
    finite = all_finite(values)
    if not finite:
        job.faults[fault_number(form)] = 1
        drop(wave, slot)
    return bool(finite)


def add_emission(vertex: Vertex, wave: Wave, job: Any, form: Form, weight: float) -> None:
    if glows(form):
        path, radiance = vertex.path, invoke(vertex.material, "emitted", TRIPLE, vertex.ray, vertex.hit)
        if is_sound(wave, job, form, path.slot, radiance) and radiance != Vec3(0.0, 0.0, 0.0):
            deposit(wave, path.slot, path.throughput * radiance * weight)


def is_lit(color: Vec3) -> bool:
    return color.x + color.y + color.z > 0.0


def power_heuristic(pdf: float, other_pdf: float) -> float:
    """The weight of a sample that another strategy could have made too. A pdf of 0 marks one that it could not."""
    ratio = other_pdf / pdf
    return 1.0 / (1.0 + ratio * ratio) if 0.0 < pdf < math.inf else 1.0
