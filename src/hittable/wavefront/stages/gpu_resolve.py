"""Adding a unit's samples up on a GPU, where float64 is slow."""

from typing import Any

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.intrinsics.lanes import spread
from hittable.compiler.intrinsics.memory import Pointer, layout
from hittable.film.film import sum_count, taken_sample
from hittable.wavefront.job import JOB
from hittable.wavefront.wave import UNIT, wave_in

SHARE = layout(unit=UNIT, first_pixel="i4")
"""A wave may take only a unit's pixels from this one on, as far as its `slot_count` goes."""


def resolve(first: Pointer, second: Pointer, planes: int) -> None:
    """Like the processor's, but the sums are float32, which carry their rounding errors along (Kahan)."""
    work = wave_in(second).unit
    start, end = second.cast(SHARE)[0].first_pixel, work.slot_count // work.samples
    one_by_one(start, end, _resolve, work, first.cast(JOB)[0].clamp, planes)


def _resolve(pixel: int, work: Any, limit: float, planes: int) -> None:
    totals, errors, count = [spread(0.0, 4)] * planes, [spread(0.0, 4)] * planes, 0
    for slot in range(pixel * work.samples, (pixel + 1) * work.samples):
        is_finite, taken = taken_sample(work.slots + slot, limit, planes)
        if is_finite:
            steps = [sample - error for sample, error in zip(taken, errors, strict=True)]
            errors = [(total + step - total) - step for total, step in zip(totals, steps, strict=True)]
            totals, count = [total + step for total, step in zip(totals, steps, strict=True)], count + 1
    sums = work.sums.cast(F32) + pixel * sum_count(planes)
    for plane, total in enumerate(totals):
        sums[4 * plane] = total
    sums[4 * planes] = count
