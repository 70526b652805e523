"""Cutting a picture into units of work, and running them on threads with a result that does not depend on how many."""

import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.memory import address_of, allocate
from hittable.rendering.film import SUMS, Film, Unit
from hittable.rendering.pipeline import Pipeline
from hittable.rendering.wave import BRANCH_BYTES, PATHS_AT, SHADOWS_AT, UNIT, wave_bytes
from hittable.tracing.interleaving import thread_memory

_TILE = 64
_SLOTS = 2**16
_TICK = 0.1


def units(size: tuple[int, int], samples: int) -> Iterator[Unit]:
    """Where they begin depends on the size alone. All tiles get a range of samples before any gets the next."""
    width, height = size
    step = 1 << (_SLOTS // (min(width, _TILE) * min(height, _TILE))).bit_length() - 1
    for first in range(0, samples, step):
        for y, x in itertools.product(range(0, height, _TILE), range(0, width, _TILE)):
            yield Unit(x, y, min(_TILE, width - x), min(_TILE, height - y), first, min(step, samples - first))


class _Worker:
    """One thread's memory."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._program = pipeline.program
        self._memory = thread_memory(wave_bytes(pipeline.field_words), PATHS_AT, SHADOWS_AT)
        self._arrays = {
            "slots": allocate(4 * _SLOTS, np.float32),
            "ends": allocate(pipeline.shader_count + 1, np.int32),
            "branches": allocate(BRANCH_BYTES if pipeline.has_branches else 0, np.uint8),
        }
        self._unit = self._memory[: UNIT.itemsize].view(UNIT)

    def run(self, unit: Unit) -> NDArray[np.float64] | None:
        """The unit's sums, or None if it was stopped."""
        sums, (slots, ends, branches) = (
            np.empty((unit.height, unit.width, SUMS)),
            map(address_of, self._arrays.values()),
        )
        range_of_work = unit.x, unit.y, unit.width, unit.first_sample, unit.samples, unit.slot_count
        self._unit[0] = (*range_of_work, 0, 0, slots, address_of(sums), ends, branches)
        return sums if self._program.run(self._memory) else None


def expose(film: Film, pipeline: Pipeline, work: Iterator[Unit], threads: int, report: Callable[[int], None]) -> None:
    """Add the units to the film in their order. `report` is told now and then how many samples are done."""
    lock, numbered = threading.Lock(), enumerate(work)
    finished: dict[int, tuple[Unit, NDArray[np.float64]]] = {}
    added = done = 0

    def take() -> tuple[int, Unit] | None:
        with lock:
            return next(numbered, None)

    def serve(task: tuple[int, Unit] | None) -> None:
        nonlocal added, done
        worker = _Worker(pipeline)
        while task and (sums := worker.run(task[1])) is not None:
            with lock:
                finished[task[0]], done = (task[1], sums), done + task[1].slot_count
                while added in finished:
                    film.add(*finished.pop(added))
                    added += 1
            task = take()

    with ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(serve, task) for task in list(itertools.islice(numbered, threads))}
            while running:
                ended, running = wait(running, _TICK, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                report(done)
        finally:
            pipeline.program.stop()  # after Ctrl-C or a failure, the other threads must not carry on
