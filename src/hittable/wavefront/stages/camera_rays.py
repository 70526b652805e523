"""Generating camera rays. Each round tops the wave up, so that it stays full as paths end."""

from typing import Any

from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.objects.methods import all_finite
from hittable.compiler.targets.parameters import Struct
from hittable.film.filters import FILTERS
from hittable.kernel import Vec3, unit
from hittable.runtime.faults import fault_number
from hittable.sampling import sobol
from hittable.wavefront.camera_rows import CameraRows, camera_ray
from hittable.wavefront.path_state import path_of, write_path
from hittable.wavefront.wave import Wave, add_radiance, drop_sample, set_ray

_NOTHING = Vec3(0.0, 0.0, 0.0)


class PixelSampling(Struct):
    """Where an image's samples go. The seed is in two 32-bit halves. If `is_regular`, all pixels share one pattern."""

    width: int
    height: int
    seed_high: int
    seed_low: int
    filter: str
    is_regular: bool
    shutter: float


def generate_camera_rays(wave: Wave, cameras: CameraRows, pixels: PixelSampling, most_paths: int) -> None:
    camera, start = cameras.start[0], wave.unit.next_slot
    wave.unit.next_slot = end = min(start + max(most_paths - wave.paths.count[0], 0), wave.unit.end_slot)
    each(start, end, _start_path, wave, cameras, camera, pixels)


def _start_path(span: Span, wave: Wave, cameras: CameraRows, camera: Any, pixels: PixelSampling) -> None:
    slot, work = span.index, wave.unit
    pixel, sample = _divmod(slot, work.samples)
    if work.pixels.is_null():
        row, column = _divmod(pixel, work.width)
        x, y = work.x + column, work.y + row
    else:
        x, y = work.pixels[pixel]
    key = sobol.pixel_key((pixels.seed_high, pixels.seed_low), y * pixels.width + x)
    path = path_of(wave.state, [column.initial for column in wave.state])
    path = path.replace(slot=slot, key=key, order=sobol.order_of(work.first_sample + sample))
    if pixels.is_regular:
        u, lens = [sobol.unscrambled(path.order, start) for start in (0 if pixels.filter == "gaussian" else 2**31, 0)]
    else:
        u, lens = wave.sampler(path).get_3d("pixel"), wave.sampler(path).get_3d("lens")
    across, down = FILTERS[pixels.filter](u)
    place = (x + 0.5 + across) * (1.0 / pixels.width), (y + 0.5 + down) * (1.0 / pixels.height)
    time = 0.0
    if wave.has_time or cameras.end is not None:
        time = sobol.unscrambled_third(path.order) if pixels.is_regular else u.z
        time *= pixels.shutter
    ray = camera_ray(cameras, camera, time, *place, pixels.width / pixels.height, lens)
    origin, direction = ray.origin, unit(ray.direction)
    if all_finite(origin, direction):
        item = wave.paths.push()
        set_ray(item, origin, direction, wave.first_cursor, time=time if wave.has_time else None)
        write_path(item, wave.state, path)
    elif ray.direction == _NOTHING:
        add_radiance(wave, slot, _NOTHING, 1.0)
    else:
        wave.faults[fault_number(camera)] = 1
        drop_sample(wave, slot)


def _divmod(number: int, size: int) -> tuple[int, int]:
    """Divide a number below 2**20, with no division for each lane."""
    quotient = int((number + 0.5) * (1.0 / size))
    return quotient, number - quotient * size


def has_more_paths(wave: Wave) -> bool:
    return bool(wave.paths.count[0] > 0 or wave.unit.next_slot < wave.unit.end_slot)
