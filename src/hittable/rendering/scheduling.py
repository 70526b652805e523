"""Cutting a picture into units of work, and running them on threads with a result that does not depend on how many."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol, Self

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
    return pieces(Unit(0, 0, *size, start, end - start))


def pieces(work: Unit) -> Iterator[Unit]:
    """Work of any size, as units that fit a thread's memory."""
    start, end = work.first_sample, work.first_sample + work.samples
    if work.places is not None:
        return scattered_units(work.places, start, end)
    step = _most_samples(min(work.width, _TILE) * min(work.height, _TILE))
    rounds = (tiles(work, _TILE, first, min(step, end - first)) for first in range(start, end, step))
    return itertools.chain.from_iterable(rounds)


def tiles(region: Unit, side: int, first_sample: int, samples: int) -> Iterator[Unit]:
    right, bottom = region.x + region.width, region.y + region.height
    for y, x in itertools.product(range(region.y, bottom, side), range(region.x, right, side)):
        yield Unit(x, y, min(side, right - x), min(side, bottom - y), first_sample, samples)


def even_regions(taken: NDArray[np.int32]) -> list[Unit]:
    """Rectangles that cover the picture, each of pixels whose next sample is its `first_sample`."""
    regions = []
    for top, bottom in _runs((taken[1:] != taken[:-1]).any(axis=1)):
        row = taken[top]
        regions += [Unit(x, top, end - x, bottom - top, int(row[x]), 0) for x, end in _runs(row[1:] != row[:-1])]
    return regions


def _runs(changes: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1])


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


class Worker:
    """One thread's memory."""

    def __init__(self, routine: Routine) -> None:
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

    def run(self, unit: Unit) -> NDArray[np.float64] | None:
        """The unit's sums, which the next run overwrites; or None if it was stopped."""
        if self._sums.shape != (shape := (unit.height, unit.width, self._depth)):
            self._sums = np.empty(shape)
            self._sums_address = address_of(self._sums)
        addresses = self._sums_address, address_of(unit.places), *self._addresses
        self._unit[0] = unit.x, unit.y, unit.width, unit.first_sample, unit.samples, unit.slot_count, 0, 0, *addresses
        return self._sums if self._routine.program.run(self._address) else None


class AnyCrew(Protocol):
    """Whatever exposes one film, within a `with` block. `done` counts its samples."""

    film: Film
    done: int

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def cut(self, work: Unit) -> Iterator[Unit]:
        """Work of any size, as the units that `expose` takes: in rounds, each from the top left."""

    def expose(self, work: Iterable[Unit], tick: Callable[[], None]) -> None:
        """Add the units to the film, each pixel's in their order, calling `tick` now and then."""


class Crew:
    """Threads that expose one film, within a `with` block. `done` counts their samples."""

    def __init__(self, routine: Routine, size: tuple[int, int], threads: int) -> None:
        self.film, self.done = Film(size, routine.planes), 0
        self._routine, self._threads = routine, threads
        self._pool, self._workers = ThreadPoolExecutor(threads), list[Worker]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._routine.program.stop()  # after Ctrl-C or a failure, the other threads must not carry on
        self._pool.shutdown()

    def cut(self, work: Unit) -> Iterator[Unit]:
        return pieces(work)

    def expose(self, work: Iterable[Unit], tick: Callable[[], None]) -> None:
        """Add the units to the film in their order, calling `tick` now and then."""
        lock, numbered = self.film.lock, enumerate(work)
        finished: dict[int, tuple[Unit, NDArray[np.float64]]] = {}
        added = 0

        def serve(worker: Worker, task: tuple[int, Unit] | None) -> None:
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
