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


def runner_of(world: Accelerator, wave: QueryWave, stages: Stages, threads: int) -> Runner:
    """Compile stages that answer for one wave's worth of rays each time that they run."""
    device, loop = world.device, Loop([*stages, Stage("RayCaster", _has_more, wave)])
    if isinstance(device, Gpu):
        return GpuRunner(Program(device, [Stage("RayCaster", gather, wave), loop], world.faults.messages), device)
    return CpuRunner(Program(device, [loop], world.faults.messages), threads, is_cancellable=True)


def _has_more(wave: QueryWave) -> bool:
    wave.rays.count[0] = 0
    return bool(wave.task.loaded < wave.task.total)
