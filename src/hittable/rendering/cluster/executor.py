"""Running one image's work units on a Dask cluster, and adding their sums as they arrive."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self

from hittable.film.film import Film, Floats, WorkUnit
from hittable.film.tiling import tiles
from hittable.integrators.rounds import Rounds
from hittable.rendering.cluster import tasks
from hittable.rendering.cluster.connection import Connection
from hittable.rendering.executors.executor import Executor
from hittable.rendering.render_job import Kind
from hittable.rendering.stopping import Stop

TASK_SECONDS = 1.0
TASKS_A_SECOND = 100
"""On a cluster that would finish more, tasks are made longer, to spare the scheduler."""

_FIRST_TASK_SAMPLES, _FEWEST_TASK_SAMPLES = 2**18, 2**14
_SHORTEST_SIDE, _LONGEST_SIDE = 32, 256
_FIRST_ROUND, _GROWTH = 16, 4
"""Rounds grow quickly, since each sends the whole film."""

_TASKS_A_THREAD = 3
"""Each thread has one task that runs, one that waits beside it, and one whose result is on its way."""

_MOST_HELD_BYTES = 2**28


class DaskExecutor(Executor):
    """Runs the units of one kind of integrator as tasks on a cluster."""

    def __init__(
        self, connection: Connection, kind: Kind, film: Film, stop: Stop, rounds: Rounds | None = None
    ) -> None:
        super().__init__(film, rounds)
        self._connection, self._kind, self._stop = connection, kind, stop
        self._samples, self._seconds = 0, 0.0  # of the tasks that have returned

    def __enter__(self) -> Self:
        """Wait for the workers to build the scene, which a time limit does not cover."""
        connection = self._connection
        for address in connection.workers() or [None]:
            place = {"workers": [address], "allow_other_workers": True} if address else {}
            connection.submit(partial(tasks.prepare, connection.name), [None], [self._kind], **place)
        while connection.pending and not self._stop.is_asked:
            connection.arrived()
        connection.drop_tasks()
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.drop_tasks()

    def _pieces(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Cut each round when it is reached, by the pace so far."""
        first, end, area = work.first_sample, work.first_sample + work.samples, work.width * work.height
        while first < end:
            budget = self._task_samples(area * (end - first))
            fitting = max(budget // min(area, _SHORTEST_SIDE**2), 1)
            samples = min(end - first, max((_GROWTH - 1) * first, _FIRST_ROUND), fitting)
            side = min(max(math.isqrt(budget // samples), _SHORTEST_SIDE), _LONGEST_SIDE)
            if work.pixels is None:
                yield from tiles(work, 1 << side.bit_length() - 1, first, samples)
            else:
                for start in range(0, area, side * side):
                    pixels = work.pixels[start : start + side * side]
                    yield WorkUnit(0, 0, len(pixels), 1, first, samples, pixels)
            first += samples

    def run(self, units: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        connection, units, ticked_at = self._connection, iter(units), time.monotonic()
        held: list[tuple[WorkUnit, Floats]] = []
        while True:
            has_room = sum(sums.nbytes for _, sums in held) < _MOST_HELD_BYTES
            wanted = max(_TASKS_A_THREAD * connection.threads - connection.pending, 0)
            if has_room and (batch := list(itertools.islice(units, wanted))):
                connection.submit(partial(tasks.trace, connection.name, self._kind), batch, batch)
            if not connection.pending:
                return
            if arrivals := connection.arrived():
                for unit, (sums, seconds, warnings) in arrivals:
                    self._samples, self._seconds = self._samples + unit.slot_count, self._seconds + seconds
                    connection.warn_later(warnings)
                    held.append((unit, sums))
                held = self._add(held)
            if time.monotonic() > ticked_at + self._stop.interval:
                tick()
                ticked_at = time.monotonic()

    def _add(self, results: list[tuple[WorkUnit, Floats]]) -> list[tuple[WorkUnit, Floats]]:
        """Add results to the film, and return those that overtook earlier samples: a checkpoint cannot record a gap."""
        early = []
        for unit, sums in sorted(results, key=lambda result: result[0].first_sample):
            if self.film.awaits(unit):
                self.film.add(unit, sums)
            else:
                early.append((unit, sums))
        return early

    def _task_samples(self, left: int) -> int:
        """Return as many samples as take a task's time, but few enough for each thread to share in what is `left`."""
        threads = self._connection.threads
        seconds = max(TASK_SECONDS, threads / TASKS_A_SECOND)
        timely = int(seconds * self._samples / self._seconds) if self._seconds else _FIRST_TASK_SAMPLES
        return min(timely, max(left // (_TASKS_A_THREAD * threads), _FEWEST_TASK_SAMPLES))
