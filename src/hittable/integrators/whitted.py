"""The `whitted` integrator."""

from typing import Annotated

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.objects.methods import TRIPLE, has, invoke
from hittable.compiler.targets.parameters import Array, deferred
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Scatter, Vec3, clamp, unit
from hittable.runtime.program import ENGINE, Loop, Stage, Stages
from hittable.runtime.queues import Item, each_item
from hittable.wavefront.alpha import alpha_to_path
from hittable.wavefront.branches import has_room
from hittable.wavefront.estimated_bsdf import NO_BRANCH, estimated_lobes
from hittable.wavefront.lights.ambient import AmbientLight, ambient_at
from hittable.wavefront.lights.area_as_points import POINT, as_points, sample_point
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.environment import EnvironmentLight
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import ETA, Column
from hittable.wavefront.stages.shadow_catcher import catch, shade_for_reference, uncaught
from hittable.wavefront.stages.shadows import PASSED
from hittable.wavefront.vertex import SCATTER, Vertex, each_vertex
from hittable.wavefront.wave import Wave, is_nonzero

LEAST_WEIGHT = 1 / 512
_MOST_BRANCHES = 64 * CAPACITY
_MIDDLE = Vec3(0.5, 0.5, 0.5)


class WhittedIntegrator(WavefrontIntegrator):
    """Whitted's ray tracing, with no random numbers: every light in turn, ambient light, and both specular rays."""

    counters = ("light",)
    stack_size = _MOST_BRANCHES
    is_random = False
    catches_shadows = True

    def state(self) -> list[Column]:
        return [ETA, *[MEDIA] * self.scene.materials.has_interiors]

    def hit_stages(self) -> Stages:
        wave, environment, bounces = self.wave, self.scene.environment, self.settings.bounces
        ambient = AmbientLight.of(environment, self.scene.device)
        return [
            *each_vertex(wave, self.catchers, _catch, environment),
            *self._light_stages(),
            *each_vertex(wave, self.groups, _shade, ambient, bounces),
            *each_vertex(wave, self.catchers, shade_for_reference, deferred(_shade_covered, ambient, bounces)),
        ]

    def _light_stages(self) -> Stages:
        scene, wave, world = self.scene, self.wave, self.scene.accelerator
        hits, stages = wave.hits_on(0, scene.materials.lit_count), Stages()
        if (lighting := DirectLighting(world, [], scene.lights, None, is_random=False)).count:
            sampling = [each_item(ENGINE, hits, _choose_current_light, wave), *lighting.sampling_stages(wave, hits)]
            stages.append(self._for_each_light(lighting.count, sampling, []))
        if len(points := as_points(world, scene.area_lights(roughly=True))):
            have_motion = bool(world.is_moving[points["placement"]].any())
            sampling = [each_item(ENGINE, hits, sample_point, wave, points, world.placements, have_motion)]
            passing = each_item(ENGINE, wave.shadow_rays, _pass_own_light, wave, points)
            stages.append(self._for_each_light(len(points), sampling, [passing]))
        return stages

    def _for_each_light(self, count: int, sampling: Stages, filters: list[Stage]) -> Loop:
        """Return the loop that adds the light of `count` lights, each of which `sampling` samples in its turn."""
        wave, bounces = self.wave, self.settings.bounces
        stages = [
            *sampling,
            *each_vertex(wave, self.groups[: self.scene.materials.lit_count], _add_light_sample, bounces),
            *self.shadow_stages(filters),
        ]
        if self.catchers:
            stages += self.reference_stages(deferred(_add_light_sample, bounces), filters)
        return Loop([*stages, Stage(ENGINE, _next_light, wave, count)])


def _choose_current_light(item: Item, wave: Wave) -> None:
    item.light.index, item.light.probability = wave.counters.light, 1.0


def _next_light(wave: Wave, count: int) -> bool:
    counters = wave.counters
    counters.light = counters.light + 1 if counters.light + 1 < count else 0
    return bool(counters.light)


def _pass_own_light(item: Item, wave: Wave, points: Annotated[Array, POINT]) -> None:
    """Keep an area light that acts as a point from shadowing itself."""
    if item.group == points[wave.counters.light].group:
        item.group = PASSED


def _covered(vertex: Vertex) -> Vertex:
    """Return a vertex with only the share of its throughput that its surface stops."""
    throughput = vertex.path.throughput * alpha_to_path(vertex)
    return vertex._replace(path=vertex.path.replace(throughput=throughput))


def _add_light_sample(whole: Vertex, bounces: int) -> None:
    vertex, light = _covered(whole), whole.item.light
    if vertex.path.depth < bounces and is_nonzero(light.value) and not vertex.is_black:
        direction = vertex.toward_light()
        value = vertex.evaluate_bsdf(direction, is_random=False)[0]
        if vertex.check_finite(value) and is_nonzero(value):
            vertex.spawn_shadow_ray(direction, value * vertex.path.throughput * light.value, vertex.path.slot)


def _shade(whole: Vertex, ambient: AmbientLight, bounces: int) -> None:
    if whole.wave.has_alpha:
        rest = whole.path.throughput - _covered(whole).path.throughput
        if _is_worth_following(whole.wave, rest, whole.path.eta):
            uncaught(whole).pass_through(whole.wave.stack, rest)
    _shade_covered(whole, ambient, bounces)


def _shade_covered(whole: Vertex, ambient: AmbientLight, bounces: int) -> None:
    """Add emission and ambient light, and push the branches that are to be followed."""
    vertex, wave = _covered(whole), whole.wave
    path = vertex.path
    vertex.add_emission(vertex.item.emission_weight)
    if path.depth >= bounces or vertex.is_black:
        return
    albedo, branches = _lobes(vertex)
    if not vertex.check_finite(albedo, [branch.attenuation for branch in branches]):
        return
    light, matte = ambient_at(ambient, vertex.hit.normal), albedo - branches[0].attenuation - branches[1].attenuation
    vertex.add_radiance(path.throughput * clamp(matte, 0.0, 1e30) * clamp(light, 0.0, 1e30))
    for branch in branches:
        throughput = path.throughput * branch.attenuation * (1.0 / (branch.eta * branch.eta))
        if _is_worth_following(wave, throughput, path.eta * branch.eta):
            branch = branch._replace(direction=unit(branch.direction))
            if vertex.check_finite(branch.direction):
                vertex.spawn(wave.stack, branch, throughput)


def _is_worth_following(wave: Wave, throughput: Vec3, eta: float) -> bool:
    return max(abs(throughput)) * eta * eta >= LEAST_WEIGHT and has_room(wave, _MOST_BRANCHES)


def _lobes(vertex: Vertex) -> tuple[Vec3, tuple[Scatter, Scatter]]:
    """Return the albedo and the two branches. What the material has no method for is worked out from `scatter`."""
    material, ray, hit = vertex.material, vertex.ray, vertex.hit
    albedo, branches = _typical_lobes(vertex) if has(material, "evaluate") else estimated_lobes(vertex)
    if has(material, "albedo_at"):
        albedo = invoke(material, "albedo_at", TRIPLE, ray, hit)
    if has(material, "specular"):
        branches = invoke(material, "specular", (SCATTER, SCATTER), ray, hit)
    return albedo, branches


def _typical_lobes(vertex: Vertex) -> tuple[Vec3, tuple[Scatter, Scatter]]:
    """Take the attenuation of one sample for the albedo. If its direction ignores u.x and u.y, it is a branch."""
    typical, other = vertex.sample_bsdf(_MIDDLE), vertex.sample_bsdf(Vec3(0.3, 0.8, 0.5))
    is_branch = typical.pdf == 0.0 and typical.direction == other.direction
    return typical.attenuation, (typical if is_branch else NO_BRANCH, NO_BRANCH)


def _catch(vertex: Vertex, environment: EnvironmentLight) -> None:
    catch(vertex, environment, alpha_to_path(vertex))
