"""Putting together the program that casts a caller's rays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hittable.devices.device import CPU
from hittable.devices.gpu import Gpu
from hittable.tracing import casting
from hittable.tracing.casting import TASK_BYTES, Wanted
from hittable.tracing.cpu_casts import CpuCasts
from hittable.tracing.gpu_casts import GpuCasts, gather
from hittable.tracing.program import Program
from hittable.tracing.rays import Search
from hittable.tracing.world import World


def casts_of(program: Program, threads: int) -> CpuCasts | GpuCasts:
    return GpuCasts(program, program.device) if isinstance(program.device, Gpu) else CpuCasts(program, threads)


def cast_program(
    world: World,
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
        job = program.hold([(world.origin, root.address)], casting.POINTS)
        program.add(stage("RayCaster", casting.test_points, calls=[root.inside()]), job)
        program.finish()
        return program
    margin = 0.01 * (world.box[3:] - world.box[:3]).max()
    tables = program.hold(object_ids, np.int32), program.hold(world.is_mesh(), np.uint8)
    frame = program.hold([(world.origin, world.box[:3] - margin, world.box[3:] + margin, *tables)], casting.FRAME)
    with program.repeated():
        program.add(stage("RayCaster", casting.load, wanted), frame)
        world.add_tracing(program, Search.NEXT, TASK_BYTES)
        world.add_describing(program, casting.NEEDS | columns, TASK_BYTES)
        if add_filters:
            add_filters(program, TASK_BYTES)
        program.add(stage("RayCaster", casting.settle, wanted), frame)
    program.finish()
    return program
