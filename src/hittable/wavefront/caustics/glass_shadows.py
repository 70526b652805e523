"""Refracting shadow rays, which bring direct light through panes and thin walls of glass.

Such a ray is a path in a queue of its own, `wave.glass_rays`, which takes the transmitted delta lobe at each surface.
If it arrives, it adds its light times its chain's `straightness`.
"""

import dataclasses
import math

from hittable.accel.layouts import MISS
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import has, invoke
from hittable.kernel import Scatter, Vec3, length, unit
from hittable.runtime.program import ENGINE, Loop, Stage, Stages
from hittable.runtime.queues import Item, each_item
from hittable.wavefront import media
from hittable.wavefront.alpha import alpha_of
from hittable.wavefront.boxes import BoxList, crosses_any
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.materials import MaterialGroup, is_evaluated
from hittable.wavefront.path_state import read_column
from hittable.wavefront.specular_chain import Chain, chain_of, is_undeflected, shares_in, straightness
from hittable.wavefront.stages.intersection import intersection_stages
from hittable.wavefront.vertex import SCATTER, Vertex, each_vertex, short_of
from hittable.wavefront.volumes.stages import Rays
from hittable.wavefront.wave import Wave, add_radiance, is_nonzero


def may_meet_glass(vertex: Vertex, direction: Vec3, boxes: BoxList) -> bool:
    """Return whether the way to a vertex's light sample crosses the boxes around glass."""
    light, point = vertex.item.light, vertex.item.surface.point
    return crosses_any(boxes, point, direction, where(light.is_distant != 0, math.inf, length(light.target - point)))  # type: ignore[no-any-return]


def spawn_glass_ray(vertex: Vertex, direction: Vec3, radiance: Vec3) -> None:
    """Do what `Vertex.spawn_shadow_ray` does, with a ray that refracts."""
    light = vertex.item.light
    if vertex.boundary is not None:
        radiance = media.leaving(
            radiance, vertex.path.media, vertex.boundary, media.transmits(vertex.hit, direction), 0.0
        )
    item = vertex.spawn(vertex.wave.glass_rays, Scatter(direction, radiance, 1.0), radiance)
    item.chain = Chain(1e-30, anchor=where(light.is_distant != 0, Vec3(math.inf, 0.0, 0.0), light.target)).words()


def trace_glass_rays(wave: Wave, scene: CompiledScene, glass: list[MaterialGroup], bounces: int) -> Stages:
    """List the stages that empty `wave.glass_rays`. They overwrite `wave.hits`."""
    wave = dataclasses.replace(wave, paths_start=wave.glass_rays.start)
    with_alpha = [group for group in scene.materials.groups if group.has_alpha and group not in glass]
    on_hits = [*each_vertex(wave, glass, _refract, bounces), *each_vertex(wave, with_alpha, _dim)]
    arrival: Stages = [each_item(ENGINE, wave.paths, _add_if_arrived, wave)]
    stages = intersection_stages(wave, scene, arrival, [*glass, *with_alpha], on_hits, Rays.GLASS_RAYS)[0]
    return [Loop([each_item(ENGINE, wave.paths, _aim, wave), *stages, Stage(ENGINE, _has_more, wave)])]


def _aim(item: Item, wave: Wave) -> None:
    """End a ray at its light. Outside the glass, turn it back to the light, since the glass has displaced it."""
    chain, ray = chain_of(item), item.ray
    if chain.anchor.x < math.inf:
        offset = chain.anchor - ray.origin
        distance = length(offset)
        ray.t = short_of(chain.anchor, distance)
        if chain.is_in_first_medium() | is_undeflected(chain, shares_in(wave)):
            ray.direction = offset * (1.0 / distance)


def _add_if_arrived(item: Item, wave: Wave) -> None:
    ray = item.ray
    if ray.placement == MISS:
        radiance = item.throughput * straightness(chain_of(item), ray.t, shares_in(wave))
        if wave.carries(media.MEDIA):
            absorption = media.absorption_in(read_column(item, media.MEDIA))
            radiance = media.absorbed(radiance, absorption, ray.t - (ray.t_min if wave.has_alpha else 0.0))
        add_radiance(wave, item.slot, radiance)


def _dim(vertex: Vertex) -> None:
    throughput = vertex.path.throughput * (1.0 - alpha_of(vertex.material, not vertex.hit.front_face))
    if is_nonzero(abs(throughput)):
        vertex.pass_through(vertex.wave.paths, throughput)


def _refract(vertex: Vertex, bounces: int) -> None:
    wave, path = vertex.wave, vertex.path
    if wave.has_alpha and vertex.sampler.get_1d("alpha") >= alpha_of(vertex.material, not vertex.hit.front_face):
        vertex.pass_through(wave.paths, path.throughput)
    elif path.depth < bounces and not vertex.is_black:
        scatter, is_delta = _transmitted(vertex)
        throughput = path.throughput * scatter.attenuation
        if is_delta and is_nonzero(abs(throughput)) and media.transmits(vertex.hit, scatter.direction):
            vertex.spawn(wave.paths, Scatter(unit(scatter.direction), throughput, 0.0, scatter.eta), throughput)


def _transmitted(vertex: Vertex) -> tuple[Scatter, bool]:
    """Return a lobe, and whether it is a delta one. `specular` gives the transmitted lobe without noise."""
    if not has(vertex.material, "specular") or (is_evaluated(vertex.form) and not has(vertex.material, "evaluate")):
        u = vertex.sampler.get_3d("bsdf")
        scatter = vertex.sample_bsdf(u)
        return scatter, vertex.is_specular(scatter, u)
    scatter = invoke(vertex.material, "specular", (SCATTER, SCATTER), vertex.ray, vertex.hit)[1]
    return scatter, not is_evaluated(vertex.form) or vertex.evaluate_bsdf(unit(scatter.direction))[1] == 0.0


def _has_more(wave: Wave) -> bool:
    return bool(wave.paths.count[0] > 0)
