"""The stages of lights and backgrounds: sampling them, and adding what a ray that hits nothing sees."""

import math
from typing import Any

from hittable.accel.layouts import MISS
from hittable.accel.rays import times, transposed_times
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import spread, where, width
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.kernel import Vec3, sample_sphere
from hittable.sampling import sampler
from hittable.wavefront import media
from hittable.wavefront.job import JOB
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.vertex import is_lit, is_sound, power_heuristic
from hittable.wavefront.wave import Features, Wave, deposit, each_of, each_sorted, wave_in

_SHORT_OF = 1.0 - 1e-4
"""A shadow ray stops just short, so that a light may lie in a surface."""

SURVEY_POINTS = 4096


def _object_at(form: Form, job: Any, word: int) -> Any:
    return unpack(form, (job.rows + word).words(word_count(form)))


def sample_light(first: Pointer, second: Pointer, form: Form, is_regular: bool) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _sample_light, form, is_regular)


def _sample_light(item: Any, wave: Wave, job: Any, form: Form, is_regular: bool) -> None:
    light, source, point = item.light, job.sources[item.light.source], item.surface.point
    if source.kind != job.kind:
        return
    if is_regular:  # the middle of a disc in the sky, or of anything else
        u = Vec3(0.0, 0.0, 0.0) + (0.0 if has(form.cls, "seen_along") else 0.5)
    else:
        u = sampler.uniforms(item.state.key, item.state.order, sampler.LIGHT)
    model = TRIPLE, NUMBER, TRIPLE, NUMBER
    direction, distance, value, pdf = invoke(
        _object_at(form, job, source.row), "illuminate", model, point + job.shift, u
    )
    is_distant = distance == math.inf
    light.target = target = where(is_distant, direction, point + _SHORT_OF * distance * direction)
    light.is_distant, light.value = is_distant, 0.0
    if is_sound(wave, job, form, item.state.slot, target, value, pdf) and distance > 0.0:
        light.value, light.pdf = (
            value * (1.0 / light.chance),
            pdf * light.chance if has(form.cls, "seen_along") else 0.0,
        )


def sample_background(first: Pointer, second: Pointer, form: Form) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _sample_background, form)


def _sample_background(item: Any, wave: Wave, job: Any, form: Form) -> None:
    light, background = item.light, _object_at(form, job, 0)
    if job.sources[light.source].kind == job.kind:
        u = sampler.uniforms(item.state.key, item.state.order, sampler.LIGHT)
        direction, pdf = invoke(background, "sample", (TRIPLE, NUMBER), u)
        radiance = invoke(background, "radiance", TRIPLE, direction)
        if is_sound(wave, job, form, item.state.slot, direction, radiance) and pdf > 0.0:
            light.target, light.is_distant = transposed_times(job.to_background, direction), 1
            light.value, light.pdf = radiance * (1.0 / (pdf * light.chance)), pdf * light.chance


def _escaped(item: Any, job: Any, radiance: Vec3, pdf: float, features: Features) -> Vec3:
    arriving = item.state.throughput * radiance
    if features.transparent:
        arriving = where(item.state.depth == 0, Vec3(0.0, 0.0, 0.0), arriving)
    if features.lights:
        arriving *= power_heuristic(item.state.pdf, pdf * light_bvh.group_chance(job))
    return media.absorbed(arriving, media.absorption_in(item.state.media), math.inf) if features.media else arriving


def show_background(first: Pointer, second: Pointer, form: Form, is_sampled: bool, features: Features) -> None:
    wave = wave_in(second)
    each_of(wave.paths, _show_background, wave, first.cast(JOB)[0], form, is_sampled, features)


def _show_background(item: Any, wave: Wave, job: Any, form: Form, is_sampled: bool, features: Features) -> None:
    if item.ray.placement != MISS:
        return
    background, direction = _object_at(form, job, 0), times(job.to_background, item.ray.direction)
    radiance = invoke(background, "radiance", TRIPLE, direction)
    pdf = invoke(background, "pdf", NUMBER, direction) if is_sampled else 0.0
    if is_sound(wave, job, form, item.state.slot, radiance, pdf):
        arriving = _escaped(item, job, radiance, pdf, features._replace(lights=is_sampled))
        is_direct = item.state.depth == 0
        if is_direct | is_lit(abs(arriving)):
            deposit(wave, item.state.slot, arriving, item.state.throughput.y if is_direct else 0.0)


def show_lights(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    job, wave = first.cast(JOB)[0], wave_in(second)
    for k in range(job.count):
        each_of(wave.paths, _show_light, wave, job, form, _object_at(form, job, k * word_count(form)), features)


def _show_light(item: Any, wave: Wave, job: Any, form: Form, light: Any, features: Features) -> None:
    if item.ray.placement == MISS:
        radiance, pdf = invoke(light, "seen_along", (TRIPLE, NUMBER), item.ray.direction)
        if is_sound(wave, job, form, item.state.slot, radiance, pdf) and is_lit(radiance):
            deposit(wave, item.state.slot, _escaped(item, job, radiance, pdf, features))


def survey_background(first: Pointer, second: Pointer, form: Form) -> None:
    """Write six columns: evenly chosen directions, and their radiance over their pdf."""
    each(0, SURVEY_POINTS, _survey, first.cast(JOB)[0], second.cast(F32), form)


def _survey(span: Span, job: Any, out: Pointer, form: Form) -> None:
    background, u = _object_at(form, job, 0), sampler.lattice(span.index, SURVEY_POINTS)
    if has(form.cls, "sample"):
        direction, pdf = invoke(background, "sample", (TRIPLE, NUMBER), u)
    else:
        direction, pdf = sample_sphere(u), 0.25 / math.pi
    value = invoke(background, "radiance", TRIPLE, direction) * (1.0 / pdf)
    for column, number in enumerate((*transposed_times(job.to_background, direction), *value)):
        out[column * SURVEY_POINTS + span.first] = spread(number, width())
