"""Keeping to a time limit without leaving a round of samples half done."""

import math
from collections.abc import Callable, Iterator
from time import perf_counter


class Clock:
    """A time limit. `spent` is the seconds that earlier runs took of it, and `pace` their seconds for a sample.

    `uncounted` returns the seconds so far that the limit does not cover.
    """

    def __init__(self, limit: float, spent: float, pace: float, uncounted: Callable[[], float]) -> None:
        self.is_up, self._uncounted = False, uncounted
        self._limit, self._spent, self._started = max(limit - spent, 1e-9), spent, self._now()
        self._pace = pace

    def _now(self) -> float:
        return perf_counter() - self._uncounted()

    @property
    def used(self) -> float:
        """The seconds used, over all runs."""
        return self._spent + self._now() - self._started

    @property
    def share_used(self) -> float:
        return (self._now() - self._started) / self._limit

    def slices(self, steps: int, samples_each: float) -> Iterator[tuple[int, int]]:
        """Yield the starts and ends of ranges of steps, for as long as another step fits. The first always does."""
        if self._limit == math.inf:
            yield 0, steps
            return
        start = 0
        while start < steps:
            began = self._now()
            room = (self._started + self._limit - began) / (self._pace * samples_each) if self._pace else 1.0
            if room < 1.0:
                self.is_up = True
                return
            # The pace may be off, so a slice takes at most half of what is left, and as much as those before it.
            count = max(int(min(room / 2, start, steps - start)), 1)
            yield start, start + count
            self._pace, start = max(self._now() - began, 1e-9) / (count * samples_each), start + count
