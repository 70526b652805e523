"""The last stage of a work unit, which sums each pixel's finite samples and clears their slots."""

import math
from typing import Any

from hittable.compiler.codegen.dtypes import F32, F64
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.intrinsics.lanes import f64, lane, lane_numbers, spread, where
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.targets.parameters import Const
from hittable.film.film import sum_count
from hittable.film.tiling import MOST_SLOTS
from hittable.wavefront.wave import Wave


def resolve(wave: Wave, clamp: float, planes: Const[int]) -> None:
    """Write the unit's sums: in float64 on the CPU, and in float32 on a GPU, where float64 is slow."""
    work = wave.unit
    slots, samples, sums = work.slots, work.samples, work.sums.cast(F32 if on_gpu() else F64)

    def sum_pixel(pixel: int) -> None:
        zero = spread(0.0, 4) if on_gpu() else f64(spread(0.0, 4))
        totals, count = [(zero, zero)] * planes, 0
        for slot in range(pixel * samples, (pixel + 1) * samples):
            taken = [_emptied((slots + slot + plane * MOST_SLOTS).cast(F32)) for plane in range(planes)]
            if abs(sum([lane(sample, k) for sample in taken for k in range(3)])) < math.inf:
                taken = _limited(taken, clamp)
                totals, count = [_added(*total, sample) for total, sample in zip(totals, taken, strict=True)], count + 1
        own = sums + pixel * sum_count(planes)
        for plane, (total, _) in enumerate(totals):
            own[4 * plane] = total
        own[4 * planes] = count

    one_by_one(work.first_slot // samples, work.end_slot // samples, sum_pixel)


def _added(total: Any, error: Any, sample: Any) -> tuple[Any, Any]:
    """Add to a sum. In float32 it carries its rounding error along (Kahan)."""
    if not on_gpu():
        return total + f64(sample), error
    step = sample - error
    return total + step, (total + step - total) - step


def _emptied(slot: Pointer) -> Any:
    sample, slot[0] = slot.vector(0, 4), spread(0.0, 4)
    return sample


def _limited(planes: list[Any], limit: float) -> list[Any]:
    """Clamp a sample. A catcher's light loses only what objects add to it, or its shadows would change."""
    if len(planes) == 1:
        return [_clamped(planes[0], limit)]
    image, behind, received, reference = planes
    received = _clamped(received, max(limit, _brightest(reference)))
    return [_clamped(image, limit), _clamped(behind, limit), received, reference]


def _brightest(sample: Any) -> Any:
    return max([lane(sample, k) for k in range(3)])


def _clamped(sample: Any, limit: float) -> Any:
    brightest = _brightest(sample)
    if brightest > limit:
        sample *= where(lane_numbers(4) < 3, limit / brightest, 1.0)
    return sample
