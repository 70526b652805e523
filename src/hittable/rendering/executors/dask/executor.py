"""One picture on a cluster: regions and ranges of samples, summed as they arrive."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self

from hittable.film.film import Film, Floats, WorkUnit
from hittable.film.tiling import tiles
from hittable.integrators.guides import Guide
from hittable.rendering.executors.dask import tasks
from hittable.rendering.executors.dask.connection import Connection
from hittable.rendering.stopping import Stop

TASK_SECONDS = 1.0
TASKS_A_SECOND = 100
"""On a cluster that would finish more, tasks are made longer, to spare the scheduler."""

_FIRST_TASK_SAMPLES, _FEWEST_TASK_SAMPLES = 2**18, 2**14
_SHORTEST_SIDE, _LONGEST_SIDE = 32, 256
_FIRST_ROUND, _GROWTH = 16, 4
"""Each round sends the whole film, so they grow quickly."""

_TASKS_A_THREAD = 3
"""One that runs, one that waits beside it, and one whose result is on its way."""

_MOST_HELD_BYTES = 2**28
_TICK = 0.1


class DaskExecutor:
    """Exposes a film with the picture, or with a guide, within a `with` block."""

    def __init__(self, connection: Connection, guide: Guide | None, film: Film, stop: Stop) -> None:
        self.film, self.done = film, 0
        self._connection, self._guide, self._stop = connection, guide, stop
        self._seconds = 0.0  # that workers took for what is done

    def __enter__(self) -> Self:
        """Waits for the workers to build the scene, which a time limit does not cover."""
        connection = self._connection
        for address in connection.workers() or [None]:
            place = {"workers": [address], "allow_other_workers": True} if address else {}
            connection.submit(partial(tasks.prepare, connection.name), [None], [self._guide], **place)
        while connection.pending and not self._stop.is_asked:
            connection.arrived()
        connection.drop_tasks()
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.drop_tasks()

    def cut(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Each round is cut when it is reached, by the pace so far."""
        first, end, pixels = work.first_sample, work.first_sample + work.samples, work.width * work.height
        while first < end:
            budget = self._task_samples(pixels * (end - first))
            fitting = max(budget // min(pixels, _SHORTEST_SIDE**2), 1)
            samples = min(end - first, max((_GROWTH - 1) * first, _FIRST_ROUND), fitting)
            side = min(max(math.isqrt(budget // samples), _SHORTEST_SIDE), _LONGEST_SIDE)
            if work.places is None:
                yield from tiles(work, 1 << side.bit_length() - 1, first, samples)
            else:
                for start in range(0, pixels, side * side):
                    places = work.places[start : start + side * side]
                    yield WorkUnit(0, 0, len(places), 1, first, samples, places)
            first += samples

    def run(self, work: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        connection, units, ticked_at = self._connection, iter(work), time.monotonic()
        held: list[tuple[WorkUnit, Floats]] = []
        while True:
            has_room = sum(sums.nbytes for _, sums in held) < _MOST_HELD_BYTES
            wanted = max(_TASKS_A_THREAD * connection.threads - connection.pending, 0)
            if has_room and (batch := list(itertools.islice(units, wanted))):
                connection.submit(partial(tasks.trace, connection.name, self._guide), batch, batch)
            if not connection.pending:
                return
            if arrivals := connection.arrived():
                for unit, (sums, seconds, complaints) in arrivals:
                    self.done, self._seconds = self.done + unit.slot_count, self._seconds + seconds
                    connection.complain(complaints)
                    held.append((unit, sums))
                held = self._add(held)
            if time.monotonic() > ticked_at + _TICK:
                tick()
                ticked_at = time.monotonic()

    def _add(self, results: list[tuple[WorkUnit, Floats]]) -> list[tuple[WorkUnit, Floats]]:
        """Returns those that overtook earlier samples of their pixels: a checkpoint has no way to record a gap."""
        early = []
        for unit, sums in sorted(results, key=lambda result: result[0].first_sample):
            if self.film.awaits(unit):
                self.film.add(unit, sums)
            else:
                early.append((unit, sums))
        return early

    def _task_samples(self, left: int) -> int:
        """As many as take a task's time, but few enough for every thread to have a share of what is `left`."""
        threads = self._connection.threads
        seconds = max(TASK_SECONDS, threads / TASKS_A_SECOND)
        timely = int(seconds * self.done / self._seconds) if self._seconds else _FIRST_TASK_SAMPLES
        return min(timely, max(left // (_TASKS_A_THREAD * threads), _FEWEST_TASK_SAMPLES))
