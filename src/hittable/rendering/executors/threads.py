"""Running work units on the CPU's threads, with a result that does not depend on how many."""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

from hittable.accel.traverse.stream_state import thread_memory
from hittable.compiler.intrinsics.memory import address_of, allocate
from hittable.compiler.targets.status import Status
from hittable.film.film import Film, Floats, WorkUnit, sum_count
from hittable.film.tiling import MOST_SLOTS
from hittable.integrators.rounds import Round
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.rendering.executors.executor import LocalExecutor
from hittable.wavefront.wave import WORK_UNIT


class Worker:
    """One thread's wave. It is of no further use once its `status` has been cancelled."""

    def __init__(self, compiled: IntegratorProgram) -> None:
        self._program, wave, planes, _ = compiled
        self._memory = thread_memory(wave.nbytes, wave.paths.start, wave.shadow_rays.start, wave.glass_rays.start)
        self._header = self._memory[: WORK_UNIT.itemsize].view(WORK_UNIT)
        self._slots, self._sums = allocate(4 * MOST_SLOTS * planes, np.float32), np.empty((0, 0, sum_count(planes)))
        self.status = Status()

    def run(self, unit: WorkUnit, current: Round) -> Floats | None:
        """Return a unit's sums, which the next run overwrites, or None if it was cancelled."""
        if self._sums.shape[:2] != (unit.height, unit.width):
            self._sums = np.empty((unit.height, unit.width, self._sums.shape[2]))
        addresses = *map(address_of, (self._sums, unit.pixels, self._slots)), current.address
        self._header[0] = unit.x, unit.y, unit.width, unit.first_sample, unit.samples, 0, 0, unit.slot_count, *addresses
        return self._sums if (current.program or self._program).run(self._memory, self.status) else None


class ThreadExecutor(LocalExecutor):
    """Runs units on a pool of threads, and adds them to the film in their order. It ticks every `interval` seconds."""

    def __init__(self, compiled: IntegratorProgram, film: Film, threads: int, interval: float) -> None:
        super().__init__(compiled, film)
        self._threads, self._interval = threads, interval
        self._pool, self._workers = ThreadPoolExecutor(threads), list[Worker]()

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:  # after Ctrl-C or a failure, the other threads must not carry on
            worker.status.cancel()
        self._pool.shutdown()

    def another(self, compiled: IntegratorProgram, film: Film) -> LocalExecutor:
        return ThreadExecutor(compiled, film, self._threads, self._interval)

    def run_round(self, units: Iterable[WorkUnit], current: Round, tick: Callable[[], None]) -> None:
        numbered, added = enumerate(units), 0
        finished: dict[int, tuple[WorkUnit, Floats]] = {}

        def serve(worker: Worker, task: tuple[int, WorkUnit] | None) -> None:
            nonlocal added
            while task and (sums := worker.run(task[1], current)) is not None:
                with self.film.lock:
                    finished[task[0]] = task[1], sums if task[0] == added else sums.copy()
                    while added in finished:
                        self.film.add(*finished.pop(added))
                        added += 1
                    task = next(numbered, None)

        tasks = list(itertools.islice(numbered, self._threads))
        self._workers += [Worker(self._compiled) for _ in tasks[len(self._workers) :]]
        running = {self._pool.submit(serve, *pair) for pair in zip(self._workers, tasks, strict=False)}
        while running:
            ended, running = wait(running, self._interval, FIRST_EXCEPTION)
            for future in ended:
                future.result()
            tick()
