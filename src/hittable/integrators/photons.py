"""Tracing photons from the lights, through specular surfaces, to the surfaces where they make caustics."""

import math
from typing import Any

import numpy as np

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import fetch_and_add
from hittable.compiler.intrinsics.columns import CAPACITY, Span, each
from hittable.compiler.intrinsics.lanes import active_bits, bits_as_float, lowest_bit, spread, where, width
from hittable.compiler.intrinsics.memory import layout, pointer_to, spill
from hittable.compiler.objects.methods import has, invoke
from hittable.fields.color import LUMINANCE
from hittable.integrators.settings import IntegratorSettings
from hittable.integrators.wavefront_integrator import IntegratorProgram, WavefrontIntegrator
from hittable.kernel import Scatter, Vec3, clamp, dot, length, reflect, unit
from hittable.runtime.program import ENGINE, Loop, Program, Stage, Stages
from hittable.runtime.queues import Item, each_item
from hittable.sampling import sobol
from hittable.scene.sites import union
from hittable.wavefront.alpha import alpha_of
from hittable.wavefront.boxes import are_inside, first_containing
from hittable.wavefront.caustics.aiming import PATCH
from hittable.wavefront.caustics.photon_grid import GRID, at_time, cell_at, to_grid
from hittable.wavefront.caustics.photon_map import PHOTON, volume_cell
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.light_sampler import choose_light
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import COLLISION, Column, path_of, read_path, write_path
from hittable.wavefront.specular_chain import CHAIN, SHARES, Chain, chain_of, photon_share, straightness
from hittable.wavefront.stages.camera_media import starting_media_stages
from hittable.wavefront.stages.resolve import resolve
from hittable.wavefront.vertex import SCATTER, Vertex, add_shadow_ray, each_vertex
from hittable.wavefront.wave import Wave, is_nonzero, set_ray

BLOCKS, BLOCK = 64, 128
"""A work unit is a row of so many pixels with so many samples, each a photon. A wave takes whole blocks."""

EMISSION = layout(
    shares=SHARES,
    grid=GRID,
    patches=pointer_to(PATCH),
    patch_count="i4",
    seed=("i4", 2),
    room="i4",  # in `photons`, for each one emitted
    is_full="i4",
    photons=pointer_to(np.dtype(("f4", PHOTON.itemsize // 4))),
    counts=pointer_to(I32),  # at a wave's first block, of the photons that it has left
)
"""What a work unit's `round` points to."""

_MOST_CORRECTION = 8.0
_LEAST_REFLECTED = 0.2
_STATE = (
    Column("box", "i4"),  # that it was aimed at
    Column("brightness", "f4"),
    Column("survival", "f4", 1.0),  # its flux as a share of what it began with
    Column("bsdf_pdf", "f4", 1.0),  # as if it had left a lit surface, so that it has a chain
    CHAIN,
)


class PhotonIntegrator(WavefrontIntegrator):
    """Follows photons through delta lobes alone. A path's throughput is its flux."""

    dimensions = (*WavefrontIntegrator.dimensions, "patch")

    def __init__(self, scene: CompiledScene, settings: IntegratorSettings, lighting: DirectLighting) -> None:
        super().__init__(scene, settings)
        self._lighting = lighting

    def state(self) -> list[Column]:
        return [*_STATE, *[MEDIA] * self.scene.materials.has_interiors, *[COLLISION] * bool(self.scene.volumes)]

    def miss_stages(self) -> Stages:
        return []

    def hit_stages(self) -> Stages:
        return each_vertex(self.wave, self.groups, _interact, self.settings.bounces)

    def compiled(self) -> IntegratorProgram:
        wave, lighting, aimed = self.wave, self._lighting, self.wave.hits_on(0)
        emission = [
            Stage(ENGINE, _aim, wave, self.settings.shutter),
            each_item(ENGINE, aimed, choose_light, wave, lighting.sampler),
            *lighting.sampling_stages(wave, aimed),
            each_item(ENGINE, aimed, _emit, wave),
            *self.shadow_stages(),
            each_item(ENGINE, aimed, _launch, wave),
        ]
        rest, needs = self._sweep
        stages: Stages = [Loop([*emission, *self._media_stages(needs), *rest]), Stage(ENGINE, resolve, wave, 1.0, 1)]
        return IntegratorProgram(Program(self.scene.device, stages, self.scene.accelerator.faults.messages), wave, 1)

    def _media_stages(self, needs: frozenset[str]) -> Stages:
        """List the stages that start photons in their light's medium, if any light lies among the glass."""
        centers, boxes = self._lighting.bounds["center"], self.scene.casters().glass_boxes
        enclosed = centers[are_inside(boxes, centers)] + self.scene.accelerator.origin
        return starting_media_stages(self.wave, self.scene, needs, union(np.tile(enclosed, 2))) if len(enclosed) else []


def _emission(wave: Wave) -> Any:
    return wave.unit.round.cast(EMISSION)[0]


def _number(wave: Wave, slot: int) -> Any:
    """Return a photon's place in its round."""
    return wave.unit.first_sample * BLOCKS + slot


def _aim(wave: Wave, shutter: float) -> None:
    """Fill `wave.hits` with points on the patches, from which the lights' own stages then sample them."""
    start, wave.hits.count[0] = wave.unit.next_slot, 0
    wave.unit.next_slot = end = min(start + CAPACITY - wave.paths.count[0], wave.unit.end_slot)
    each(start, end, _aim_one, wave, shutter)
    wave.group_ends.cast(I32)[1] = wave.hits.count[0]


def _aim_one(span: Span, wave: Wave, shutter: float) -> None:
    emission, number = _emission(wave), _number(wave, span.index)
    source, size = spread(0, width()), emission.patch_count
    while size > 1:
        middle = source + (size >> 1)
        source, size = where(emission.patches[middle].first > number, source, middle), size - (size >> 1)
    patch = emission.patches[source]
    if patch.area > 0.0:
        path = path_of(wave.state, [column.initial for column in wave.state])
        key, order = sobol.pixel_key(emission.seed, source), sobol.order_of(number - patch.first)
        path = path.replace(slot=span.index, key=key, order=order, box=patch.box, throughput=patch.area / patch.count)
        u, item = wave.sampler(path).get_3d("patch"), wave.hits.push()
        surface, item.ray.direction = item.surface, patch.normal
        surface.point, surface.normal = patch.corner + u.x * patch.across + u.y * patch.up, patch.normal
        surface.shading = patch.normal
        if wave.has_time:
            item.ray.time = shutter * wave.sampler(path).get_3d("patch").z
        write_path(item, wave.state, path)


def _emit(item: Item, wave: Wave) -> None:
    """Give a photon its ray and its flux. One from a distant light starts near its box, where floats are precise."""
    shares, light, point, ray = _emission(wave).shares, item.light, item.surface.point, item.ray
    is_distant, box = light.is_distant != 0, shares.boxes[item.box]
    ray.direction = direction = where(is_distant, -light.target, unit(point - light.target))
    ray.origin = origin = where(is_distant, point - length(box.high - box.low) * direction, light.target)
    radiance = where(light.pdf > 0.0, dot(light.value, LUMINANCE) * light.pdf, math.inf)
    item.brightness = brightness = radiance * shares.inverse_radiance
    flux = item.throughput * light.value * dot(direction, item.surface.normal)
    is_emitted = is_nonzero(flux) & (photon_share(brightness, 1.0) > 0.0)
    item.throughput = where(is_emitted, flux, Vec3(0.0, 0.0, 0.0))
    if is_emitted and is_distant:
        add_shadow_ray(wave, origin, -direction, math.inf, Vec3(1.0, 1.0, 1.0), item.slot, item)


def _launch(item: Item, wave: Wave) -> None:
    """Start a photon's path. The slot of one from a distant light holds the transmittance of the way so far."""
    path = read_path(item, wave.state)
    if item.light.is_distant:
        transmittance, chain = Vec3(*wave.unit.slots[path.slot][:3]), Chain(math.inf, math.inf).words()
        path = path.replace(throughput=path.throughput * transmittance, chain=chain)
    if is_nonzero(abs(path.throughput)):
        origin, direction, photon = item.ray.origin, item.ray.direction, wave.paths.push()
        set_ray(photon, origin, direction, wave.first_cursor, time=wave.time_of(item))
        write_path(photon, wave.state, path)


def _interact(vertex: Vertex, bounces: int) -> None:
    wave, path, emission = vertex.wave, vertex.path, _emission(vertex.wave)
    if wave.has_alpha and vertex.sampler.get_1d("alpha") >= alpha_of(vertex.material, vertex.hit.front_face):
        vertex.pass_through(wave.paths, path.throughput)
        return
    if vertex.is_black:
        return
    u = vertex.sampler.get_3d("bsdf")
    scatter = vertex.sample_bsdf(u)
    is_specular = max(scatter.attenuation) > 0.0 and vertex.is_specular(scatter, u)
    has_other_lobes = is_evaluated(vertex.form) and (not is_specular or _has_other_lobes(vertex))
    if has_other_lobes and path.depth > 0:
        _deposit(vertex)
    if has(vertex.material, "specular") and not has_other_lobes:
        scatter = _favouring_the_faint(vertex, scatter, u.z)
    if not is_specular or path.depth + 1 >= bounces:
        return
    shares = emission.shares
    if path.depth == 0 and first_containing(shares.boxes, shares.box_count, vertex.item.surface.point) != path.box:
        return
    _bounce(vertex, Scatter(unit(scatter.direction), scatter.attenuation, 0.0, scatter.eta))


def _has_other_lobes(vertex: Vertex) -> bool:
    """Return whether a BSDF with delta lobes has others too, as plastic has and polished glass has not."""
    mirrored = reflect(vertex.ray.direction, vertex.hit.normal)
    return not has(vertex.material, "evaluate") or vertex.evaluate_bsdf(mirrored)[1] > 0.0


def _favouring_the_faint(vertex: Vertex, scatter: Scatter, u: float) -> Scatter:
    """Choose again between glass's lobes, so that a faint reflection has many faint photons, not a few bright ones."""
    reflected, refracted = invoke(vertex.material, "specular", (SCATTER, SCATTER), vertex.ray, vertex.hit)
    share = max(reflected.attenuation) / (max(reflected.attenuation) + max(refracted.attenuation))
    if 0.0 < share < _LEAST_REFLECTED:
        scatter, chance = where(
            u < _LEAST_REFLECTED, (reflected, _LEAST_REFLECTED), (refracted, 1.0 - _LEAST_REFLECTED)
        )
        scatter = scatter._replace(attenuation=scatter.attenuation * (1.0 / chance))
    return scatter


def _bounce(vertex: Vertex, scatter: Scatter) -> None:
    path, hit, weight = vertex.path, vertex.hit, scatter.attenuation
    if vertex.wave.has_shading_normals:
        # The adjoint BSDF (Veach, 1997), by which photons agree with paths from the camera.
        before, after = [
            dot(x, hit.normal) / dot(x, hit.geometric_normal) for x in (vertex.ray.direction, scatter.direction)
        ]
        weight *= min(max(before / after, 0.0), _MOST_CORRECTION)
    survival = path.survival * max(weight)
    chance = min(20.0 * survival, 1.0 if path.depth < 8 else 0.9)
    if vertex.check_finite(scatter) and vertex.sampler.get_fourth("bsdf") < chance:
        vertex = vertex._replace(path=path.replace(survival=survival / chance))
        vertex.spawn(vertex.wave.paths, scatter, path.throughput * weight * (1.0 / chance))


def _deposit(vertex: Vertex) -> None:
    wave, path, item = vertex.wave, vertex.path, vertex.item
    emission, point = _emission(wave), item.surface.point
    share = 1.0 - straightness(chain_of(path), item.ray.t, emission.shares, is_toward_light=False)
    if share > 0.0 and is_nonzero(abs(path.throughput)):
        is_volume = vertex.material._is_volume
        cell = volume_cell(emission, item) if is_volume else cell_at(emission.grid, to_grid(emission.grid, point))
        cell = at_time(emission.grid, cell, wave.time_of(item))
        inverse = 1.0 / (cell.size * emission.grid.unit)
        irradiance = path.throughput * inverse * inverse * share
        if is_volume:  # collisions are as dense as the fluence times the density
            irradiance *= inverse / clamp(vertex.material.density * item.collision[1], 1e-20, 1e30)
        key, bounces, number = [bits_as_float(x) for x in (cell.key, path.depth, _number(wave, path.slot))]
        words = (*point, key, *item.surface.normal, bounces, *-item.ray.direction, path.brightness, *irradiance, number)
        _append(wave, active_bits(True), spill(words))


def _append(wave: Wave, lanes: int, spilled: Any) -> None:
    work, emission = wave.unit, _emission(wave)
    first = _number(wave, work.first_slot)
    while lanes:
        place = fetch_and_add(emission.counts + first // BLOCK, 1)
        if place < emission.room * (work.end_slot - work.first_slot):
            emission.photons[emission.room * first + place] = spilled[lowest_bit(lanes)]
        else:
            emission.is_full = 1
        lanes &= lanes - 1
