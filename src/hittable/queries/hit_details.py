"""The stages that go back to a cast's hits for their geometric normals or their albedos."""

from hittable.accel.accelerator import Accelerator
from hittable.accel.intersect.surfaces import facing
from hittable.accel.layouts import MISS, RAY, SURFACE
from hittable.compiler.intrinsics.columns import CAPACITY, one_by_one
from hittable.compiler.intrinsics.memory import VECTOR, layout
from hittable.queries.kept_rays import Runner
from hittable.queries.runners import for_each_wave, runner_of, wave_of
from hittable.queries.stages import TASK_BYTES, QueryWave, segment_of
from hittable.runtime.program import Stage, Stages
from hittable.runtime.queues import Item, Queue, each_item

DETAILS = Queue(TASK_BYTES, layout(ray=RAY, surface=SURFACE, number="i4", length="f4", value=VECTOR))
"""These take the place of a wave's RAYS. `length` is the distance from the caller's origin to the hit."""


def geometric_normal_runner(world: Accelerator, threads: int) -> Runner:
    return detail_runner(world, frozenset({"normal"}), [each_item("RayCaster", DETAILS, _face_the_ray)], threads)


def detail_runner(world: Accelerator, columns: frozenset[str], stages: Stages, threads: int) -> Runner:
    """Compile stages that set each hit's `value` from those SURFACE columns.

    The runner takes the rays with each hit's t as `t_max`, and their `placement` and `part_primitive`. The values come
    back as `normal`.
    """
    wave = wave_of(world)
    load, store = Stage("RayCaster", _load_all, wave, DETAILS), Stage("RayCaster", _store_all, wave, DETAILS)
    loop = for_each_wave(wave, [load, *world.surfaces(DETAILS, columns | {"exact"}), *stages, store])
    return runner_of(world, wave, loop, threads)


def _load_all(wave: QueryWave, hits: Queue) -> None:
    task = wave.task
    start = task.loaded
    task.loaded = end = min(start + CAPACITY, task.total)
    hits.count[0] = end - start
    one_by_one(start, end, lambda number: _load(number, hits[number - start], wave))


def _load(number: int, item: Item, wave: QueryWave) -> None:
    task, ray = wave.task, item.ray
    ray.origin, ray.direction, ray.t, _, t_per_length = segment_of(wave, number)
    ray.placement, ray.primitive = task.placement[number], task.part_primitive[number]
    item.number, item.length = number, task.t_max[number] / t_per_length


def _face_the_ray(item: Item) -> None:
    item.value = facing(item.ray.direction, item.surface.normal, item.surface.normal)[1]


def _store_all(wave: QueryWave, hits: Queue) -> None:
    def store(k: int) -> None:
        if hits[k].ray.placement != MISS:
            wave.task.normal[hits[k].number] = hits[k].value

    one_by_one(0, hits.count[0], store)
