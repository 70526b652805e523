"""Putting together, and running, the program that casts a caller's rays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.kernels import kernel
from hittable.compiler.memory import address_of
from hittable.tracing import casting
from hittable.tracing.casting import TASK, TASK_BYTES, Wanted
from hittable.tracing.hits import HIT_ARRAYS
from hittable.tracing.interleaving import thread_memory
from hittable.tracing.program import Program
from hittable.tracing.rays import Search, set_bytes
from hittable.tracing.world import World


def cast_program(
    world: World,
    wanted: Wanted,
    object_ids: NDArray[np.int32],
    columns: frozenset[str] = frozenset(),
    add_filters: Callable[[Program, int], None] | None = None,
) -> Program:
    """`add_filters` adds stages that read those `columns` too, for the set of rays at the offset that it is given."""
    program = Program()
    margin = 0.01 * (world.box[3:] - world.box[:3]).max()
    tables = program.hold(object_ids, np.int32), program.hold(world.is_mesh(), np.uint8)
    frame = program.hold([(world.origin, world.box[:3] - margin, world.box[3:] + margin, *tables)], casting.FRAME)
    with program.repeated():
        program.add(kernel("RayCaster", casting.load, wanted), frame)
        world.add_tracing(program, Search.NEXT, TASK_BYTES)
        world.add_describing(program, casting.NEEDS | columns, TASK_BYTES)
        if add_filters:
            add_filters(program, TASK_BYTES)
        program.add(kernel("RayCaster", casting.settle, wanted), frame)
    program.finish()
    return program


def hit_arrays(count: int) -> dict[str, NDArray[Any]]:
    return {name: np.zeros((count, *tail), dtype) for name, (dtype, tail) in HIT_ARRAYS.items()}


def run_chunk(program: Program, arrays: dict[str, NDArray[Any]], room: int) -> Iterator[int]:
    """Trace a chunk. Each time that the room for crossings runs out, and at the end, yield how many there are."""
    memory = thread_memory(TASK_BYTES + set_bytes(casting.CAST), TASK_BYTES)
    task, waiting = memory[: TASK.itemsize].view(TASK), memory[TASK_BYTES : TASK_BYTES + 4].view(np.int32)
    for name, array in arrays.items():
        task[name] = address_of(array)
    task["total"], task["room"] = len(arrays["origins"]), room
    while waiting[0] or task["loaded"][0] < task["total"][0]:
        task["found"] = 0
        program.run(memory)
        yield int(task["found"][0])
