"""Running a query's own stages over a caller's arrays, on either kind of device."""

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.compiler.intrinsics.memory import allocated
from hittable.queries.cpu_runner import CpuRunner
from hittable.queries.gpu_runner import GpuRunner, gather
from hittable.queries.kept_rays import Runner
from hittable.queries.stages import FRAME, QueryKind, QueryWave
from hittable.runtime.gpu import Gpu
from hittable.runtime.program import Loop, Program, Stage, Stages


def wave_of(world: Accelerator, kind: QueryKind = QueryKind.CLOSEST_HIT) -> QueryWave:
    low, high = world.bounds[:3], world.bounds[3:]
    margin = 0.01 * (high - low).max()
    frame = allocated(np.array([(world.origin, low - margin, high + margin)], FRAME), FRAME)
    id_shifts = allocated(world.host_placements["id_shift"], np.int32)
    return QueryWave(kind, frame, id_shifts, allocated(world.is_mesh(), np.uint8))


def runner_of(
    world: Accelerator, wave: QueryWave, step: Stage | Loop, threads: int, is_cancellable: bool = True
) -> Runner:
    """Compile a step that answers for all of a task's rays."""
    device, faults = world.device, world.faults.messages
    if isinstance(device, Gpu):
        return GpuRunner(Program(device, [Stage("RayCaster", gather, wave), step], faults), device)
    return CpuRunner(Program(device, [step], faults), threads, is_cancellable)


def for_each_wave(wave: QueryWave, stages: Stages) -> Loop:
    """Repeat stages that answer for one wave's worth of rays each time that they run."""
    return Loop([*stages, Stage("RayCaster", _has_more, wave)])


def _has_more(wave: QueryWave) -> bool:
    wave.rays.count[0] = 0
    return bool(wave.task.loaded < wave.task.total)
