"""Taking samples until there are enough, the noise is low enough, the time is up, or a stop is asked for."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hittable.film.adaptive import Blocks, NoiseMap
from hittable.film.film import Film, WorkUnit
from hittable.film.tiling import even_regions
from hittable.rendering.checkpoint.checkpoint import Checkpoint, History
from hittable.rendering.clock import Clock
from hittable.rendering.executors.executor import Executor
from hittable.rendering.settings import FEWEST_ADAPTIVE, Settings
from hittable.rendering.stopping import Stop

Report = Callable[[float], None]
"""A function that is told now and then what share of the work is done."""

_STEPS = FEWEST_ADAPTIVE // 2
"""A round can end after any of this many equal steps."""

_FIRST_ROUNDS = (1, 16)
"""Where the first rounds end if the image may be wanted early. The second brings the rest back to round numbers."""


class _OverdueError(Exception):
    """Leaves the executor's `with` block, which drops the units in hand."""


class UnconfirmedError(Exception):
    """Raised before any sample is added to a checkpoint that is not confirmed. A finished one needs no confirming."""


class SampleLoop:
    """Has an executor add samples to its film, from where the film or the checkpoint left off."""

    def __init__(
        self,
        executor: Executor,
        settings: Settings,
        stop: Stop,
        report: Report = lambda _: None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._executor, self._film, self._settings = executor, executor.film, settings
        self._stop, self._report, self._checkpoint = stop, report, checkpoint
        self._history = checkpoint.restore(self._film, settings.samples) if checkpoint else History()
        self._resumed, self._most = self._film.total, math.prod(self._film.size) * settings.samples
        self._noise = NoiseMap(self._film) if settings.is_adaptive else None
        if checkpoint and self._noise and self._history.noise:
            with checkpoint.reading():
                self._noise.restore(self._history.noise)

    @property
    def _added(self) -> int:
        return self._film.total - self._resumed

    def run(self) -> Film:
        try:
            with suppress(_OverdueError), self._executor:
                self._stop.begin()
                # A pace says whether another sample fits, and a pixel that has none must get one regardless.
                pace = self._history.seconds / self._resumed if self._resumed and self._film.taken.all() else 0.0
                self._clock = Clock(self._settings.time_limit, self._history.seconds, pace, self._executor.compiling)
                self._sample_adaptively(self._noise) if self._noise else self._sample_evenly()
        except Exception:  # such as a lost cluster; what has been added is sound
            self._save()
            raise
        self._save()
        return self._film

    def take(self, work: Iterable[WorkUnit]) -> bool:
        """Run some work in place of the settings' own. Returns False if a stop that was overdue cut it short."""
        with suppress(_OverdueError), self._executor:
            self._executor.run(itertools.chain.from_iterable(map(self._executor.split, work)), self._leave_if_overdue)
            return True
        return False

    def _leave_if_overdue(self) -> None:
        if self._stop.is_overdue:
            raise _OverdueError

    def _save(self) -> None:
        if self._checkpoint and self._added:
            history = History(self._clock.used, self._noise.state() if self._noise else {})
            self._checkpoint.save(self._film, history)

    def _tick(self, expected: float = np.inf) -> None:
        self._leave_if_overdue()
        if self._checkpoint and self._checkpoint.is_due and not self._stop.is_asked:
            self._save()
        to_do = max(min(expected, self._most) - self._resumed, 1)
        self._report(min(max(self._added / to_do, self._clock.share_used), 1.0))

    def _run(self, work: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        """Run work of any size. Once a stop is asked for, it ends with the round that has begun."""
        stop = self._stop

        def is_wanted(unit: WorkUnit) -> bool:
            return unit.x > 0 or unit.y > 0 or unit.first_sample == 0 or not stop.is_asked

        units = itertools.chain.from_iterable(map(self._executor.split, work))
        if self._checkpoint and not self._checkpoint.is_confirmed and next(units, None):
            raise UnconfirmedError
        self._executor.run(units if type(stop) is Stop else itertools.takewhile(is_wanted, units), tick)

    def _ranges(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        early = [count for count in _FIRST_ROUNDS if start < count < end] if self._stop.wants_image else []
        return itertools.pairwise([start, *early, end] if start < end else [])

    def _sample_evenly(self) -> None:
        """Sample all pixels evenly."""
        (width, height), samples = self._film.size, self._settings.samples
        regions = even_regions(self._film.taken) if self._resumed else []
        levels = [region.first_sample for region in regions] or [0]
        fewest, most = min(levels), max(levels)

        def work(start: int, end: int) -> Iterator[WorkUnit]:
            for region in regions:  # those that were left behind catch up first
                for first, last in self._ranges(max(start, region.first_sample), min(end, most)):
                    yield region._replace(first_sample=first, samples=last - first)
            for first, last in self._ranges(max(start, most), end):
                yield WorkUnit(0, 0, width, height, first, last - first)

        for start, end in self._clock.slices(samples - fewest, width * height):
            self._run(work(fewest + start, fewest + end), self._tick)
            if self._stop.is_asked:
                return

    def _sample_adaptively(self, noise: NoiseMap) -> None:
        """Sample adaptively. Each round is chosen from the film alone, so threads and resuming change nothing."""
        target, samples, expected = self._settings.noise, self._settings.samples, np.inf
        if noise.round is None:
            pixels, owners = noise.pixels_of(np.arange(len(noise.counts)))
            ends = np.maximum(noise.most_taken() if self._resumed else noise.counts, _STEPS)
            if not self._take(pixels, owners, noise.counts, ends, expected):
                return
            noise.counts[:] = ends
            blocks = np.flatnonzero(ends < samples)
        else:
            blocks = noise.round.blocks if len(noise.round.blocks) else noise.choose(target, samples)
        while len(blocks):
            pixels, owners = noise.pixels_of(blocks)
            ends = noise.begin_round(blocks, pixels, samples)
            if not self._take(pixels, owners, noise.counts[blocks], ends, expected):
                return
            noise.end_round(pixels, owners)
            blocks, expected = (
                noise.choose(target, samples),
                self._film.total * noise.excess(target),
            )

    def _take(
        self,
        pixels: NDArray[np.int32],
        owners: Blocks,
        starts: NDArray[np.int64],
        ends: NDArray[np.int64],
        expected: float,
    ) -> bool:
        """Bring each block's pixels from its start to its end. Returns whether nothing cut that short."""
        if self._resumed and not self._added:  # a checkpoint may have been saved halfway through a block
            starts, ends = self._film.taken[pixels[:, 1], pixels[:, 0]].astype(np.int64), ends[owners]
            owners = np.arange(len(pixels))
        _, firsts, kinds = np.unique(starts << 32 | ends, return_index=True, return_inverse=True)
        groups = [(pixels[kinds[owners] == k], int(starts[i]), int(ends[i])) for k, i in enumerate(firsts)]
        samples = sum(len(some) * max(end - start, 0) for some, start, end in groups)

        def work(*steps: int) -> Iterator[WorkUnit]:
            for some, start, end in groups:
                for first, last in self._ranges(*(start + (end - start) * step // _STEPS for step in steps)):
                    yield WorkUnit(0, 0, len(some), 1, first, last - first, some)

        tick = partial(self._tick, max(expected, self._film.total + samples))
        for steps in self._clock.slices(_STEPS if samples else 0, samples / _STEPS):
            self._run(work(*steps), tick)
            if self._stop.is_asked:
                return False
        return not self._clock.is_up
