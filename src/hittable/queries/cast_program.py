"""Putting together the program that casts a caller's rays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.rays import Search
from hittable.queries import stages
from hittable.queries.cpu_casts import CpuCasts
from hittable.queries.gpu_casts import GpuCasts, gather
from hittable.queries.stages import TASK_BYTES, Wanted
from hittable.runtime.device import CPU
from hittable.runtime.gpu import Gpu
from hittable.runtime.program import Program


def casts_of(program: Program, threads: int) -> CpuCasts | GpuCasts:
    return GpuCasts(program, program.device) if isinstance(program.device, Gpu) else CpuCasts(program, threads)


def cast_program(
    world: Accelerator,
    wanted: Wanted,
    object_ids: NDArray[np.int32],
    columns: frozenset[str] = frozenset(),
    add_filters: Callable[[Program, int], None] | None = None,
) -> Program:
    """`add_filters` adds stages that read those `columns` too, for the set of rays at the offset that it is given."""
    program, stage = Program(world.device), world.device.stage
    if world.device is not CPU:
        program.add(stage("RayCaster", gather))
    if wanted is Wanted.INSIDE:
        root = world.for_points()
        job = program.hold([(world.origin, root.address)], stages.POINTS)
        program.add(stage("RayCaster", stages.test_points, calls=[root.inside()]), job)
        program.finish()
        return program
    margin = 0.01 * (world.box[3:] - world.box[:3]).max()
    tables = program.hold(object_ids, np.int32), program.hold(world.is_mesh(), np.uint8)
    frame = program.hold([(world.origin, world.box[:3] - margin, world.box[3:] + margin, *tables)], stages.FRAME)
    with program.repeated():
        program.add(stage("RayCaster", stages.load, wanted), frame)
        world.add_tracing(program, Search.NEXT, TASK_BYTES)
        world.add_describing(program, stages.NEEDS | columns, TASK_BYTES)
        if add_filters:
            add_filters(program, TASK_BYTES)
        program.add(stage("RayCaster", stages.settle, wanted), frame)
    program.finish()
    return program
