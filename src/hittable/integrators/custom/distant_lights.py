"""The environment and the suns as a user's integrator sees them: as one light, whose pdf is the sum of theirs."""

from typing import Any

from hittable.accel.rays import times
from hittable.compiler.objects.methods import NUMBER, TRIPLE, invoke
from hittable.integrators.custom.context import Context
from hittable.kernel import Vec3, unit
from hittable.wavefront.lights.environment import background_pdf, radiance_toward


def distant_radiance(context: Context, direction: Vec3) -> Any:
    return radiance_toward(context.environment, unit(direction)) + _suns(context, unit(direction))[0]


def distant_pdf(context: Context, direction: Vec3) -> Any:
    if not context.has_lights:
        return 0.0
    environment, pdf = context.environment, _suns(context, unit(direction))[1] * context.sampler.distant_probability
    if context.samples_environment:
        local = times(environment.to_local, unit(direction))
        pdf += background_pdf(environment.background[0], local) * context.sampler.environment_probability
    return pdf


def _suns(context: Context, direction: Vec3) -> tuple[Vec3, float]:
    radiance, pdf = Vec3(0.0, 0.0, 0.0), 0.0
    for suns in context.suns:
        for k in range(suns.count):
            seen = invoke(suns[k], "seen_along", (TRIPLE, NUMBER), direction)
            radiance, pdf = radiance + seen[0], pdf + seen[1]
    return radiance, pdf
