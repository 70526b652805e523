"""The stages for a scene's `Light` objects, such as points, spots and suns, which are not part of its geometry."""

import math
from typing import Any

from hittable.accel.layouts import MISS
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, has_outdated, invoke
from hittable.kernel import Vec3
from hittable.runtime.queues import Item, for_each
from hittable.wavefront.lights.environment import from_infinity
from hittable.wavefront.lights.light_sampler import LightSampler
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.wave import Wave, add_radiance, check_finite, is_nonzero

SHORT_OF = 1.0 - 1e-4
"""A shadow ray stops just short, so that a light may lie in a surface."""


def sample_light(item: Item, wave: Wave, sampler: LightSampler, kind: int, lights: ObjectRows, is_random: bool) -> None:
    """Fill in the light sample of a vertex that chose one of `lights`."""
    sample, chosen, point = item.light, sampler.lights[item.light.index], item.surface.point
    if chosen.kind != kind:
        return
    light, has_disc = lights[chosen.row], has(lights.form.cls, "seen_along")
    middle = Vec3(0.0, 0.0, 0.0) + (0.0 if has_disc else 0.5)
    u = wave.sampler(item).get_3d("light") if is_random else middle
    model = TRIPLE, NUMBER, TRIPLE, NUMBER
    direction, distance, value, pdf = invoke(light, "illuminate", model, point + lights.shift, u)
    if has_outdated(light, "illuminate") and pdf > 0.0:
        value = invoke(light, "seen_along", (TRIPLE, NUMBER), direction)[0] * (1.0 / pdf)
    is_distant = has_disc or distance == math.inf  # as it is to the rays that see it, with which MIS must agree
    sample.target = target = where(is_distant, direction, point + SHORT_OF * distance * direction)
    sample.is_distant, sample.value = is_distant, 0.0
    if check_finite(wave, item.slot, light, target, value, pdf) and distance > 0.0:
        sample.value, sample.pdf = value * (1.0 / sample.probability), pdf * sample.probability if has_disc else 0.0


def add_distant_lights(wave: Wave, lights: ObjectRows, is_seen: bool, sampler: LightSampler | None) -> None:
    """Add the radiance of lights that have a disc in the sky to the paths that missed."""
    for k in range(lights.count):
        _add_distant_light(wave, lights[k], is_seen, sampler)


def _add_distant_light(wave: Wave, light: Any, is_seen: bool, sampler: LightSampler | None) -> None:
    def add(item: Item) -> None:
        if item.ray.placement == MISS:
            radiance, pdf = invoke(light, "seen_along", (TRIPLE, NUMBER), item.ray.direction)
            if check_finite(wave, item.slot, light, radiance, pdf) and is_nonzero(radiance):
                pdf *= 0.0 if sampler is None else sampler.distant_probability
                add_radiance(wave, item.slot, from_infinity(item, wave, radiance, pdf, is_seen, sampler is not None))

    for_each(wave.paths, add)
