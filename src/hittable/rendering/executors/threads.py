"""Running units of work on threads, with a result that does not depend on how many."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from hittable.accel.traverse.stream import thread_memory
from hittable.compiler.intrinsics.memory import address_of, allocate
from hittable.film.film import Film, WorkUnit, sum_count
from hittable.film.tiling import pieces
from hittable.runtime.program import Program
from hittable.wavefront.wave import BRANCH_BYTES, PATHS_AT, SHADOWS_AT, SLOTS, UNIT, wave_bytes

_TICK = 0.1


class IntegratorProgram(NamedTuple):
    """A program that takes a thread's memory through one unit of work, and what that memory must hold."""

    program: Program
    shader_count: int
    field_words: int
    planes: int
    has_branches: bool


class Worker:
    """One thread's memory."""

    def __init__(self, routine: IntegratorProgram) -> None:
        self._routine = routine
        self._memory = thread_memory(wave_bytes(routine.field_words), PATHS_AT, SHADOWS_AT)
        self._sums, self._depth = np.empty((0, 0, 0)), sum_count(routine.planes)
        self._arrays = {
            "slots": allocate(4 * SLOTS * routine.planes, np.float32),
            "ends": allocate(routine.shader_count + 1, np.int32),
            "branches": allocate(BRANCH_BYTES if routine.has_branches else 0, np.uint8),
        }
        self._addresses = [address_of(array) for array in self._arrays.values()]
        self._address, self._sums_address = address_of(self._memory), 0
        self._unit = self._memory[: UNIT.itemsize].view(UNIT)

    def run(self, unit: WorkUnit) -> NDArray[np.float64] | None:
        """The unit's sums, which the next run overwrites; or None if it was stopped."""
        if self._sums.shape != (shape := (unit.height, unit.width, self._depth)):
            self._sums = np.empty(shape)
            self._sums_address = address_of(self._sums)
        addresses = self._sums_address, address_of(unit.places), *self._addresses
        self._unit[0] = unit.x, unit.y, unit.width, unit.first_sample, unit.samples, unit.slot_count, 0, 0, *addresses
        return self._sums if self._routine.program.run(self._address) else None


class Executor(Protocol):
    """Whatever exposes one film, within a `with` block. `done` counts its samples."""

    film: Film
    done: int

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def cut(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Work of any size, as the units that `expose` takes: in rounds, each from the top left."""

    def run(self, work: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        """Add the units to the film, each pixel's in their order, calling `tick` now and then."""


class ThreadExecutor:
    """Threads that expose one film, within a `with` block. `done` counts their samples."""

    def __init__(self, routine: IntegratorProgram, size: tuple[int, int], threads: int) -> None:
        self.film, self.done = Film(size, routine.planes), 0
        self._routine, self._threads = routine, threads
        self._pool, self._workers = ThreadPoolExecutor(threads), list[Worker]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._routine.program.stop()  # after Ctrl-C or a failure, the other threads must not carry on
        self._pool.shutdown()

    def cut(self, work: WorkUnit) -> Iterator[WorkUnit]:
        return pieces(work)

    def run(self, work: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        """Add the units to the film in their order, calling `tick` now and then."""
        lock, numbered = self.film.lock, enumerate(work)
        finished: dict[int, tuple[WorkUnit, NDArray[np.float64]]] = {}
        added = 0

        def serve(worker: Worker, task: tuple[int, WorkUnit] | None) -> None:
            nonlocal added
            while task and (sums := worker.run(task[1])) is not None:
                with lock:
                    finished[task[0]] = task[1], sums if task[0] == added else sums.copy()
                    self.done += task[1].slot_count
                    while added in finished:
                        self.film.add(*finished.pop(added))
                        added += 1
                    task = next(numbered, None)

        tasks = list(itertools.islice(numbered, self._threads))
        self._workers += [Worker(self._routine) for _ in tasks[len(self._workers) :]]
        running = {self._pool.submit(serve, *pair) for pair in zip(self._workers, tasks, strict=False)}
        while running:
            ended, running = wait(running, _TICK, FIRST_EXCEPTION)
            for future in ended:
                future.result()
            tick()
