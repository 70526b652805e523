"""The stages that follow the tracing of shadow rays."""

from typing import Any

from hittable.accel.layouts import LAST, MISS
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, append, sift
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.job import JOB
from hittable.wavefront.stages.textures import material_in
from hittable.wavefront.vertex import coverage, is_lit
from hittable.wavefront.wave import Features, Wave, aim, deposit, each_of, wave_in

_PASSED = -2
"""In place of a shadow ray's shader, once it has been let through."""


def collect(_: Pointer, second: Pointer) -> None:
    """Among opaque surfaces: add the light of the rays that nothing blocked."""
    wave = wave_in(second)
    each_of(wave.shadows, _collect, wave)
    wave.shadows.count[0] = 0


def _collect(item: Any, wave: Wave) -> None:
    if item.ray.t >= 0.0:
        deposit(wave, item.state.slot, item.state.throughput)


def rewind(_: Pointer, second: Pointer) -> None:
    """Give the rays a cursor, so that they can pass through surfaces."""
    each_of(wave_in(second).shadows, _rewind)


def _rewind(item: Any) -> None:
    item.ray.t_min, item.ray.after_placement, item.ray.after_primitive, item.weight = 0.0, LAST, 0, item.ray.t


def pass_own_lamp(first: Pointer, second: Pointer) -> None:
    """A lamp that acts as a point must not stand in its own light. The job's rows give each light's shader."""
    wave = wave_in(second)
    each_of(wave.shadows, _pass, first.cast(JOB)[0].rows.cast(I32)[wave.unit.turn])


def _pass(item: Any, shader: int) -> None:
    if item.shader == shader:
        item.shader = _PASSED


def dim(first: Pointer, second: Pointer, form: Form | None, smooth: bool) -> None:
    """Let through what one shader's surfaces do not stop; with no form, all of it."""
    each_of(wave_in(second).shadows, _dim, first.cast(JOB)[0], form, smooth)


def _dim(item: Any, job: Any, form: Form | None, smooth: bool) -> None:
    if item.shader == job.first_shader:
        item.shader = _PASSED
        if form is not None:
            hit = hit_on(item.surface, item.ray.direction, item.ray.t, job.shift, smooth)
            item.state.throughput *= 1.0 - coverage(material_in(form, job, item.row, hit)[0], hit.front_face)


def advance(_: Pointer, second: Pointer) -> bool:
    """Add the light of the rays that have arrived, and keep those that go on. Returns whether any does."""
    wave = wave_in(second)
    sift(wave.shadows.count, _read, _advance, wave)
    return bool(wave.shadows.count[0])


def _read(first: int, wave: Wave) -> tuple[Any, ...]:
    item = wave.shadows.items[Span(first)]
    ray, state = item.ray, item.state
    crossing = ray.t, ray.placement, ray.primitive
    return ray.origin, ray.direction, crossing, item.weight, item.shader, state.throughput, state.slot


def _advance(shadow: tuple[Any, ...], wave: Wave) -> None:
    origin, direction, crossing, reach, shader, value, slot = shadow
    if crossing[1] == MISS:
        deposit(wave, slot, value)
    elif shader == _PASSED and is_lit(value):
        kept = wave.shadows.items[append(wave.shadows.count)]
        aim(kept, origin, direction, Features(cut_outs=True), reach, crossing)
        kept.state.throughput, kept.state.slot, kept.weight = value, slot, reach
