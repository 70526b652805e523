"""Cutting a picture into units of work, and running them on threads with a result that does not depend on how many."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.memory import address_of, allocate, allocated
from hittable.rendering.film import Film, Unit, sum_count
from hittable.rendering.wave import BRANCH_BYTES, PATHS_AT, SHADOWS_AT, SLOTS, UNIT, wave_bytes
from hittable.tracing.interleaving import thread_memory
from hittable.tracing.program import Program

_TILE = 64
_TICK = 0.1
_FEWEST_PLACES = 512
"""In a unit of scattered pixels, where there are as many. The host's cost for each is then spread over 128 samples."""


class Routine(NamedTuple):
    """A program that takes a thread's memory through one unit of work, and what that memory must hold."""

    program: Program
    shader_count: int
    field_words: int
    planes: int
    has_branches: bool


def units(size: tuple[int, int], start: int, end: int) -> Iterator[Unit]:
    """For those samples of every pixel. All tiles get a range of samples before any gets the next."""
    width, height = size
    step = _most_samples(min(width, _TILE) * min(height, _TILE))
    for first in range(start, end, step):
        for y, x in itertools.product(range(0, height, _TILE), range(0, width, _TILE)):
            yield Unit(x, y, min(_TILE, width - x), min(_TILE, height - y), first, min(step, end - first))


def scattered_units(places: NDArray[np.int32], start: int, end: int) -> Iterator[Unit]:
    """For those samples of the pixels at some x and y."""
    step = _most_samples(min(len(places), _FEWEST_PLACES))
    for first in range(start, end, step):
        samples = min(step, end - first)
        for k in range(0, len(places), SLOTS // samples):
            some = allocated(places[k : k + SLOTS // samples], np.int32)
            yield Unit(0, 0, len(some), 1, first, samples, some)


def _most_samples(pixels: int) -> int:
    return 1 << (SLOTS // pixels).bit_length() - 1


class _Worker:
    """One thread's memory."""

    def __init__(self, routine: Routine) -> None:
        self._routine = routine
        self._memory = thread_memory(wave_bytes(routine.field_words), PATHS_AT, SHADOWS_AT)
        self._arrays = {
            "slots": allocate(4 * SLOTS * routine.planes, np.float32),
            "ends": allocate(routine.shader_count + 1, np.int32),
            "branches": allocate(BRANCH_BYTES if routine.has_branches else 0, np.uint8),
        }
        self._unit = self._memory[: UNIT.itemsize].view(UNIT)

    def run(self, unit: Unit) -> NDArray[np.float64] | None:
        """The unit's sums, or None if it was stopped."""
        sums = np.empty((unit.height, unit.width, sum_count(self._routine.planes)))
        addresses = map(address_of, (sums, unit.places, *self._arrays.values()))
        self._unit[0] = unit.x, unit.y, unit.width, unit.first_sample, unit.samples, unit.slot_count, 0, 0, *addresses
        return sums if self._routine.program.run(self._memory) else None


class Crew:
    """Threads that expose one film, within a `with` block. `done` counts their samples."""

    def __init__(self, routine: Routine, size: tuple[int, int], threads: int) -> None:
        self.film, self.done = Film(size, routine.planes), 0
        self._routine, self._threads = routine, threads
        self._pool, self._workers = ThreadPoolExecutor(threads), list[_Worker]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._routine.program.stop()  # after Ctrl-C or a failure, the other threads must not carry on
        self._pool.shutdown()

    def expose(self, work: Iterable[Unit], tick: Callable[[], None]) -> None:
        """Add the units to the film in their order, calling `tick` now and then."""
        lock, numbered = threading.Lock(), enumerate(work)
        finished: dict[int, tuple[Unit, NDArray[np.float64]]] = {}
        added = 0

        def serve(worker: _Worker, task: tuple[int, Unit] | None) -> None:
            nonlocal added
            while task and (sums := worker.run(task[1])) is not None:
                with lock:
                    finished[task[0]] = task[1], sums
                    self.done += task[1].slot_count
                    while added in finished:
                        self.film.add(*finished.pop(added))
                        added += 1
                    task = next(numbered, None)

        tasks = list(itertools.islice(numbered, self._threads))
        self._workers += [_Worker(self._routine) for _ in tasks[len(self._workers) :]]
        running = {self._pool.submit(serve, *pair) for pair in zip(self._workers, tasks, strict=False)}
        while running:
            ended, running = wait(running, _TICK, FIRST_EXCEPTION)
            for future in ended:
                future.result()
            tick()
