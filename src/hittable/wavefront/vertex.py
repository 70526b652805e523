"""A path vertex: the surface that a path has hit, what its material does there, and the rays that leave it."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, NamedTuple, ParamSpec

from hittable.accel.intersect.surfaces import largest
from hittable.compiler.intrinsics.lanes import active_bits, where
from hittable.compiler.intrinsics.random_sources import seeded
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, has_outdated, invoke
from hittable.compiler.targets.parameters import deferred
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot, length, unit
from hittable.materials.estimation import is_specular_at
from hittable.runtime.program import Stages
from hittable.runtime.queues import Item, Queue, each_item
from hittable.sampling.sampler import Sampler
from hittable.wavefront import media
from hittable.wavefront.estimated_bsdf import estimated_bsdf
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import MaterialGroup, is_emissive, is_evaluated, lets_light_pass
from hittable.wavefront.path_state import LAST_FACE, PASSED_FACES, Path, path_of, read_path, write_path
from hittable.wavefront.wave import Wave, add_radiance, check_finite, set_ray

P = ParamSpec("P")
SCATTER = Scatter(TRIPLE, TRIPLE, NUMBER, NUMBER)
_GRAZING = 0.125
_SHORT_BY = 2.0**-17


class Vertex(NamedTuple):
    """A path at a hit. `path` has lost what was absorbed on the way, and `ray` and `hit` are in the material's frame.

    `boundary` is None unless the path carries `MEDIA`. If it `is_lit_on_front`, the material gives off
    nothing from its back, and scatters only the light that arrives at its front.
    """

    wave: Wave
    item: Item
    path: Path
    form: Form
    material: Any
    ray: Ray
    hit: Hit
    boundary: Any
    is_lit_on_front: Any = False

    @property
    def sampler(self) -> Sampler:
        return self.wave.sampler(self.path)

    @property
    def is_black(self) -> bool:
        """Whether this is the back of a surface that is black from behind."""
        return self.material.backface == "black" and not self.hit.front_face

    def check_finite(self, *values: Any) -> bool:
        """Return whether what the material gave is finite. If not, drop the sample and report its class."""
        return check_finite(self.wave, self.path.slot, self.form, values)

    def add_radiance(self, radiance: Vec3) -> None:
        add_radiance(self.wave, self.path.slot, radiance)

    def add_emission(self, weight: float) -> None:
        if is_emissive(self.form) and (not self.is_lit_on_front or self.hit.front_face):
            radiance = invoke(self.material, "emitted", TRIPLE, self.ray, self.hit)
            if self.check_finite(radiance) and radiance != Vec3(0.0, 0.0, 0.0):
                self.add_radiance(self.path.throughput * radiance * weight)

    def sample_bsdf(self, u: Vec3) -> Scatter:
        source = None if self.path is None else seeded((self.path.key, self.path.order), u)
        scatter: Scatter = invoke(self.material, "scatter", SCATTER, self.ray, self.hit, u, source=source)
        if has_outdated(self.material, "scatter") and scatter.pdf > 0.0:  # only its direction and pdf still hold
            value, pdf = self.evaluate_bsdf(unit(scatter.direction))
            scatter = scatter._replace(attenuation=value * (1.0 / scatter.pdf), pdf=max(pdf, 1e-30))
        return scatter._replace(attenuation=self._if_lit_from(scatter.direction, scatter.attenuation))

    def is_specular(self, scatter: Scatter, u: Vec3) -> bool:
        """Return whether what `sample_bsdf(u)` gave is of a delta lobe, which `evaluate_bsdf` leaves out."""
        if not is_evaluated(self.form):
            return True
        if has(self.material, "evaluate"):
            return scatter.pdf == 0.0
        return is_specular_at(self.sample_bsdf, u, scatter.direction)

    def evaluate_bsdf(self, direction: Vec3, is_random: bool = True) -> tuple[Vec3, float]:
        """Return the BSDF times the cosine, and the pdf per solid angle. Without `evaluate` they are estimated."""
        if has(self.material, "evaluate"):
            value, pdf = invoke(self.material, "evaluate", (TRIPLE, NUMBER), self.ray, self.hit, direction)
        else:
            value, pdf = estimated_bsdf(self, direction, is_random)
        return self._if_lit_from(direction, value), pdf

    def _if_lit_from(self, direction: Vec3, value: Vec3) -> Vec3:
        is_behind = self.is_lit_on_front and media.transmits(self.hit, direction) == self.hit.front_face
        return Vec3(0.0, 0.0, 0.0) if is_behind else value

    def toward_light(self) -> Vec3:
        """Return the unit direction to the vertex's light sample."""
        light = self.item.light
        offset = where(light.is_distant != 0, light.target, light.target - self.item.surface.point)
        return offset * (1.0 / length(offset))  # type: ignore[no-any-return]

    def offset_origin(self, direction: Vec3) -> Vec3:
        """Return where a ray starts, just clear of the surface.

        The shading normal says which side. A ray that then heads into the geometry meets it again, so cannot leak.
        """
        surface, normal, transmits = self.item.surface, self.hit.geometric_normal, media.transmits(self.hit, direction)
        origin: Vec3 = surface.point + where(transmits, -surface.error, surface.error) * normal
        if self.wave.has_shading_normals:
            # Grazing rays start from the curved surface, which avoids the shadow terminator problem (Hanika, 2021).
            share = clamp(1.0 - dot(direction, normal) * (1.0 / _GRAZING))
            origin += where(transmits | (dot(surface.lift, normal) <= 0.0), 0.0, share) * surface.lift
        return origin

    def spawn(self, queue: Queue, scatter: Scatter, throughput: Vec3) -> Item:
        """Continue the path along a scatter's unit direction, with a new throughput. Returns its place in the queue."""
        origin, state = self.offset_origin(scatter.direction), self.wave.state
        item = queue.push()
        set_ray(item, origin, scatter.direction, self.wave.first_cursor, time=self.wave.time_of(self.item))
        values = [getattr(self.path, x.name) if x.scattered is None else x.scattered(self, scatter) for x in state]
        write_path(item, state, path_of(state, values).replace(throughput=throughput))
        return item

    def pass_through(self, queue: Queue, throughput: Vec3) -> None:
        """Continue along the same ray, as if the surface were not there. A face that coincides with it still is."""
        ray, item, path = self.item.ray, queue.push(), self.path
        after = ray.placement, ray.primitive
        if self.wave.carries(PASSED_FACES):
            after = where(path.passed_faces != 0, (ray.after_placement, ray.after_primitive), after)
            path = path.replace(passed_faces=where(path.passed_faces & LAST_FACE != 0, 0, path.passed_faces))
        set_ray(item, ray.origin, ray.direction, (ray.t, *after), time=self.wave.time_of(self.item))
        # Traversal may skip a face that is wholly clear, so that must not change the random numbers.
        is_hidden = self.material.to_camera == "hidden" and not lets_light_pass(self.form)
        key = where(self.material.opacity == 0.0 or is_hidden, path.key, self.sampler.next_key())
        write_path(item, self.wave.state, path.replace(throughput=throughput, key=key))

    def spawn_shadow_ray(self, direction: Vec3, radiance: Vec3, slot: int) -> None:
        """Have `radiance` added to a slot, times the transmittance from here to the vertex's light sample."""
        light, origin, distance = self.item.light, self.offset_origin(direction), math.inf
        transmits = media.transmits(self.hit, direction)
        if not light.is_distant:
            distance = length(light.target - origin)
            direction = (light.target - origin) * (1.0 / distance)
        if self.boundary is not None:
            radiance = media.leaving(radiance, self.path.media, self.boundary, transmits, distance)
        if not light.is_distant:
            distance = short_of(light.target, distance)
        item = add_shadow_ray(self.wave, origin, direction, distance, radiance, slot, self.item)
        if self.wave.has_volumes and self.boundary is not None:
            item.medium = media.medium_number(where(transmits, self.boundary.beyond, self.path.media))


def short_of(target: Vec3, distance: float) -> float:
    """Return how far a shadow ray goes, so that it stops short of a face that coincides with its light."""
    return max(distance - _SHORT_BY * (distance + largest(target)), 0.0)


def add_shadow_ray(
    wave: Wave, origin: Vec3, direction: Vec3, distance: float, radiance: Vec3, slot: int, source: Item
) -> Item:
    """Queue a shadow ray. It has the time of its source's path, and in volumes draws on that path's sampler."""
    item = wave.shadow_rays.push()
    set_ray(item, origin, direction, None, distance, wave.time_of(source))
    item.throughput, item.slot = radiance, slot
    if wave.has_alpha:
        item.length = distance
    if wave.has_volumes:
        item.key, item.order, item.medium = source.key, source.order, 0.0
    return item


def each_vertex(
    wave: Wave,
    groups: Iterable[MaterialGroup],
    function: Callable[Concatenate[Vertex, P], None],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> Stages:
    """List a stage for each material group, which runs `function(vertex, *args, **kwargs)` for its hits."""
    body = deferred(function, *args, **kwargs)
    return [each_item(x.form.title, wave.hits_on(x.number), _at_vertex, wave, x.untextured(), body) for x in groups]


def _at_vertex(item: Item, wave: Wave, group: MaterialGroup, function: Callable[[Vertex], None]) -> None:
    form, path, ray, boundary = group.form, read_path(item, wave.state), item.ray, None
    material = unpack(form, item.words("fields", word_count(form)))
    if wave.carries(media.MEDIA):
        front_face = dot(ray.direction, item.surface.normal) < 0.0
        boundary = media.boundary_of(material, path.media, front_face, wave.solid_size(ray))
        if active_bits(item.has_beyond != 0) and item.has_beyond:
            boundary = media.boundary_between(material, path.media, item.beyond, front_face)
        travelled = ray.t - ray.t_min if wave.has_alpha else ray.t
        path = path.replace(throughput=media.absorbed(path.throughput, boundary.absorption, travelled))
    outside_ior = 1.0 if boundary is None else boundary.outside_ior
    hit = hit_on(item.surface, ray.direction, ray.t, ray.time, group.shift, wave.has_shading_normals, outside_ior)
    function(Vertex(wave, item, path, form, material, Ray(ray.origin + group.shift, ray.direction), hit, boundary))
