"""The stage that tops a wave up with new paths."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.columns import CAPACITY, Span, append, each
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, all_finite, invoke
from hittable.kernel import Vec3, unit
from hittable.kernel.ray import Ray
from hittable.kernel.sampling import on_circle
from hittable.runtime.faults import fault_number
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.wave import (
    MEDIUM_WORDS,
    MOST_MEDIA,
    Features,
    Path,
    Wave,
    aim,
    deposit,
    drop,
    wave_in,
    write_path,
)

_RAY = Ray(TRIPLE, TRIPLE)
_NOTHING = Vec3(0.0, 0.0, 0.0)


def _box(u: Vec3) -> tuple[float, float]:
    return u.x - 0.5, u.y - 0.5


def _tent(u: Vec3) -> tuple[float, float]:
    """Reaches one pixel."""
    x, y = [math.copysign(1.0 - math.sqrt(1.0 - abs(2.0 * k - 1.0)), k - 0.5) for k in (u.x, u.y)]
    return x, y


def _gaussian(u: Vec3) -> tuple[float, float]:
    """With a standard deviation of half a pixel, out to two pixels."""
    return on_circle(math.sqrt(-0.5 * math.log(1.0 - u.x * (1.0 - math.exp(-8.0)))), u.y)


FILTERS = {"box": _box, "tent": _tent, "gaussian": _gaussian}
"""Each gives an offset from the pixel's centre, with the filter as its density."""


class Pattern(NamedTuple):
    """Where samples go. `is_regular` gives every pixel the same ones; with `is_scattered`, a unit lists its pixels."""

    filter: str
    is_regular: bool
    is_scattered: bool


def refill(first: Pointer, second: Pointer, form: Form, pattern: Pattern, features: Features) -> None:
    job, wave = first.cast(JOB)[0], wave_in(second)
    camera, start = unpack(form, job.rows.words(word_count(form))), wave.unit.started
    wave.unit.started = end = min(start + CAPACITY - wave.paths.count[0], wave.unit.slot_count)
    each(start, end, _start, wave, job, form, camera, pattern, features)


def _start(span: Span, wave: Wave, job: Any, form: Form, camera: Any, pattern: Pattern, features: Features) -> None:
    slot, work, (filter, is_regular, is_scattered) = span.index, wave.unit, pattern
    pixel, sample = _split(slot, work.samples)
    if is_scattered:
        x, y = work.places[pixel]
    else:
        row, column = _split(pixel, work.width)
        x, y = work.x + column, work.y + row
    key, order = sampler.first_key(job.seed, y * job.width + x), sampler.order_of(work.first_sample + sample)
    if is_regular:
        u, lens = sampler.regular(order, 0 if filter == "gaussian" else 2**31), sampler.regular(order, 0)
    else:
        u, lens = sampler.uniforms(key, order, sampler.PIXEL), sampler.uniforms(key, order, sampler.LENS)
    across, down = FILTERS[filter](u)
    place = (x + 0.5 + across) * (1.0 / job.width), (y + 0.5 + down) * (1.0 / job.height)
    ray = invoke(camera, "ray_through", _RAY, *place, job.width / job.height, lens)
    origin, direction = ray.origin - job.shift, unit(ray.direction)
    if not all_finite(origin, direction):
        if ray.direction == _NOTHING:
            deposit(wave, slot, _NOTHING, 1.0)
        else:
            job.faults[fault_number(form)] = 1
            drop(wave, slot)
        return
    item = wave.paths.items[append(wave.paths.count)]
    aim(item, origin, direction, features)
    path = Path(Vec3(1.0, 1.0, 1.0), slot, key, order, 0, 0.0, 1.0, direction, (0.0,) * (MEDIUM_WORDS * MOST_MEDIA))
    write_path(item, path, features)


def _split(number: int, size: int) -> tuple[int, int]:
    """`divmod` for numbers below 2**20, which needs no division for each lane."""
    quotient = int((number + 0.5) * (1.0 / size))
    return quotient, number - quotient * size


def has_more(_: Pointer, second: Pointer) -> bool:
    wave = wave_in(second)
    return bool(wave.paths.count[0] > 0 or wave.unit.started < wave.unit.slot_count)
