"""Running a query on the CPU, with a chunk of rays for each thread."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hittable.accel.traverse.stream_state import thread_memory
from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.memory import address_of
from hittable.compiler.targets.status import Status
from hittable.errors import InvalidValueError
from hittable.queries.hits import CROSSING_ARRAYS, ArrayTypes
from hittable.queries.ray_arrays import RayArrays, host_copy
from hittable.queries.stages import RAYS, TASK, TASK_BYTES
from hittable.runtime.program import Program
from hittable.runtime.threads import in_parallel

_CHUNK = 32768

Arrays = dict[str, NDArray[Any]]
Result = TypeVar("Result")


class CpuRunner:
    """If it `is_cancellable`, for loops that may be long, Ctrl-C cancels a query of more than one wave in mid-chunk."""

    def __init__(self, program: Program, threads: int, is_cancellable: bool) -> None:
        self._program, self._threads, self._is_cancellable = program, threads, is_cancellable

    def copy_of(self, array: Any) -> NDArray[Any]:
        return host_copy(array, self._threads)

    def for_each_ray(self, rays: RayArrays, kinds: ArrayTypes, given: Arrays | None = None) -> Arrays:
        """Return arrays of those `kinds`. `given` has more of a TASK's arrays, with a number for each ray."""
        outputs = _zeros(kinds, rays.count)
        arrays = outputs | {name: array.reshape(-1) for name, array in (given or {}).items()}

        def fill(chunk: slice, status: Status) -> list[int]:
            parts = {name: array[chunk] for name, array in arrays.items()}
            return list(self._run(rays, chunk, parts, CAPACITY, status))

        self._each_chunk(rays, fill)
        return {name: array.reshape(rays.shape + array.shape[1:]) for name, array in outputs.items()}

    def crossings(self, rays: RayArrays) -> Arrays:
        def cross(chunk: slice, status: Status) -> Arrays:
            buffers = _zeros(CROSSING_ARRAYS, _CHUNK + CAPACITY)
            counts = self._run(rays, chunk, buffers, _CHUNK + CAPACITY, status)
            found = _joined([{name: array[:count].copy() for name, array in buffers.items()} for count in counts])
            order = np.lexsort((found["t"], found["ray"]))
            return {name: array[order] for name, array in found.items()}

        return _joined([_zeros(CROSSING_ARRAYS, 0), *self._each_chunk(rays, cross)])

    def _each_chunk(self, rays: RayArrays, work: Callable[[slice, Status], Result]) -> list[Result]:
        if rays.on_device:
            place = rays.places[rays.on_device[0]]
            raise InvalidValueError(f"{place} is on a GPU; make the RayCaster with device='cuda', or copy it to NumPy")
        size = min(_CHUNK, max(CAPACITY, -(-rays.count // self._threads)))
        chunks = [slice(start, min(start + size, rays.count)) for start in range(0, rays.count, size)]
        status = Status()
        cancel = status.cancel if self._is_cancellable and rays.count > CAPACITY else None
        try:
            return in_parallel(lambda chunk: work(chunk, status), chunks, self._threads, cancel)
        except BaseException:
            self._program.faults.clear()  # or the next query would warn of them
            raise

    def _run(self, rays: RayArrays, chunk: slice, outputs: Arrays, room: int, status: Status) -> Iterator[int]:
        """Run one chunk. Yields the number of hits in `outputs` each time that their room runs out, and at the end."""
        memory, arrays = thread_memory(TASK_BYTES + RAYS.nbytes, TASK_BYTES), rays.part(chunk) | outputs
        task, waiting = memory[: TASK.itemsize].view(TASK), memory[TASK_BYTES : TASK_BYTES + 4].view(np.int32)
        for name, array in arrays.items():
            task[name] = address_of(array)
        task["first"], task["total"], task["room"] = chunk.start, chunk.stop - chunk.start, room
        while waiting[0] or task["loaded"][0] < task["total"][0]:
            task["found"] = 0
            if not self._program.run(memory, status):
                return
            yield int(task["found"][0])


def _zeros(kinds: ArrayTypes, count: int) -> Arrays:
    return {name: np.zeros((count, *tail), dtype) for name, (dtype, tail) in kinds.items()}


def _joined(pieces: list[Arrays]) -> Arrays:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
