"""What the path tracer does at a surface: add its emission, sample a light, and scatter."""

from typing import Any

from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, TRIPLE, invoke
from hittable.kernel import Vec3, unit
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.shaders import is_evaluated
from hittable.wavefront.vertex import (
    SCATTER,
    Vertex,
    add_emission,
    is_black,
    is_caught,
    is_lit,
    is_sound,
    power_heuristic,
    scatter_into,
    send_shadow,
    slips_through,
    toward_light,
    vertex_of,
)
from hittable.wavefront.wave import Features, Wave, each_sorted, wave_in

FIRST_ROULETTE = 5
"""The first bounce that a path may be ended at by chance."""


def shade(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _shade, form, features)


def _shade(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    vertex = vertex_of(item, job, form, features)
    if slips_through(vertex, wave, features):
        return
    add_emission(vertex, wave, job, form, item.weight)
    if vertex.path.depth >= job.bounces or is_black(vertex) or is_caught(vertex):
        return
    if features.lights and is_evaluated(form) and is_lit(item.light.value):
        _add_light(vertex, wave, job, form, features)
    _scatter(vertex, wave, job, form, features)


def _add_light(vertex: Vertex, wave: Wave, job: Any, form: Form, features: Features) -> None:
    light, direction = vertex.item.light, toward_light(vertex)
    value, pdf = invoke(vertex.material, "evaluate", (TRIPLE, NUMBER), vertex.ray, vertex.hit, direction)
    if is_sound(wave, job, form, vertex.path.slot, value, pdf) and is_lit(value):
        value *= vertex.path.throughput * light.value * power_heuristic(light.pdf, pdf)
        send_shadow(wave, vertex, direction, value, features)


def _scatter(vertex: Vertex, wave: Wave, job: Any, form: Form, features: Features) -> None:
    path = vertex.path
    u = sampler.uniforms(path.key, path.order, sampler.SCATTER)
    scatter = invoke(vertex.material, "scatter", SCATTER, vertex.ray, vertex.hit, u)
    if scatter.attenuation == Vec3(0.0, 0.0, 0.0):
        return
    scatter = scatter._replace(direction=unit(scatter.direction))
    throughput = path.throughput * scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))
    if not is_sound(wave, job, form, path.slot, scatter, throughput):
        return
    # Refraction's change of radiance is undone on the way out, so it must not count here.
    survival = max(throughput) * (path.eta * scatter.eta) ** 2
    if path.depth + 1 >= FIRST_ROULETTE:
        survival = min(survival, 0.95)
        if sampler.uniform(path.key, path.order, sampler.ROULETTE) >= survival:
            return
        throughput *= 1.0 / survival
    if survival > 0.0:
        path = path._replace(throughput=throughput, pdf=scatter.pdf if is_evaluated(form) else 0.0)
        scatter_into(wave.paths, vertex, path, scatter, features)
