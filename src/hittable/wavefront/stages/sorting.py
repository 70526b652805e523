"""The stages that find each hit's material, and gather the paths of each shader together."""

from typing import Any

from hittable.accel.layouts import MISS
from hittable.compiler.intrinsics.columns import append
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.methods import all_finite
from hittable.wavefront.job import JOB
from hittable.wavefront.wave import Features, Wave, drop, each_of, read_path, wave_in, write_path

NO_SHADER = -1


def find_materials(first: Pointer, second: Pointer, of_shadows: bool) -> None:
    wave = wave_in(second)
    each_of(wave.shadows if of_shadows else wave.paths, _find_material, wave, first.cast(JOB)[0])


def _find_material(item: Any, wave: Wave, job: Any) -> None:
    item.shader = NO_SHADER
    if item.ray.placement == MISS:
        return
    if all_finite(item.surface.normal):
        item.shader, item.row = material_at(job, item.surface)
    else:
        drop(wave, item.state.slot)


def material_at(job: Any, surface: Any) -> tuple[int, int]:
    """The shader, and where the material's words begin."""
    material = job.materials[surface.material + 1]
    return material.shader, material.start + material.step * surface.primitive


def sort(first: Pointer, second: Pointer, columns: tuple[str, ...], features: Features) -> None:
    """Move the paths that hit to the sorted set, with those columns of their surfaces."""
    wave = wave_in(second)
    wave.sorted.count[0] = 0
    for shader in range(first.cast(JOB)[0].end_shader):
        each_of(wave.paths, _gather, wave, shader, columns, features)
        wave.unit.ends[shader + 1] = wave.sorted.count[0]
    wave.paths.count[0] = 0


def _gather(item: Any, wave: Wave, shader: int, columns: tuple[str, ...], features: Features) -> None:
    if item.shader == shader:
        copy = wave.sorted.items[append(wave.sorted.count)]
        old, new = item.ray, copy.ray
        new.origin, new.direction, new.t, copy.row = old.origin, old.direction, old.t, item.row
        new.placement, new.primitive = old.placement, old.primitive
        if features.cut_outs:
            new.t_min = old.t_min
        for name in columns:
            setattr(copy.surface, name, getattr(item.surface, name))
        write_path(copy, read_path(item), features)
