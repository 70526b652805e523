"""One picture on a cluster: regions and ranges of samples, summed as they arrive."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self

from hittable.film.film import Film, Floats, Unit
from hittable.film.tiling import tiles
from hittable.integrators.guides import Guide
from hittable.rendering.executors.dask import tasks
from hittable.rendering.executors.dask.connection import Hire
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


class ClusterCrew:
    """Exposes a film with the picture, or with a guide, within a `with` block."""

    def __init__(self, hire: Hire, guide: Guide | None, film: Film, stop: Stop) -> None:
        self.film, self.done = film, 0
        self._hire, self._guide, self._stop = hire, guide, stop
        self._seconds = 0.0  # that workers took for what is done

    def __enter__(self) -> Self:
        """Waits for the workers to build the scene, which a time limit does not cover."""
        hire = self._hire
        for address in hire.workers() or [None]:
            place = {"workers": [address], "allow_other_workers": True} if address else {}
            hire.submit(partial(tasks.prepare, hire.name), [None], [self._guide], **place)
        while hire.pending and not self._stop.is_asked:
            hire.arrived()
        hire.drop_tasks()
        return self

    def __exit__(self, *_: object) -> None:
        self._hire.drop_tasks()

    def cut(self, work: Unit) -> Iterator[Unit]:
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
                    yield Unit(0, 0, len(places), 1, first, samples, places)
            first += samples

    def expose(self, work: Iterable[Unit], tick: Callable[[], None]) -> None:
        hire, units, ticked_at = self._hire, iter(work), time.monotonic()
        held: list[tuple[Unit, Floats]] = []
        while True:
            has_room = sum(sums.nbytes for _, sums in held) < _MOST_HELD_BYTES
            wanted = max(_TASKS_A_THREAD * hire.threads - hire.pending, 0)
            if has_room and (batch := list(itertools.islice(units, wanted))):
                hire.submit(partial(tasks.trace, hire.name, self._guide), batch, batch)
            if not hire.pending:
                return
            if arrivals := hire.arrived():
                for unit, (sums, seconds, complaints) in arrivals:
                    self.done, self._seconds = self.done + unit.slot_count, self._seconds + seconds
                    hire.complain(complaints)
                    held.append((unit, sums))
                held = self._add(held)
            if time.monotonic() > ticked_at + _TICK:
                tick()
                ticked_at = time.monotonic()

    def _add(self, results: list[tuple[Unit, Floats]]) -> list[tuple[Unit, Floats]]:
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
        threads = self._hire.threads
        seconds = max(TASK_SECONDS, threads / TASKS_A_SECOND)
        timely = int(seconds * self.done / self._seconds) if self._seconds else _FIRST_TASK_SAMPLES
        return min(timely, max(left // (_TASKS_A_THREAD * threads), _FEWEST_TASK_SAMPLES))
