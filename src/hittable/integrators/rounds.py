"""Work that an integrator does between rounds of samples."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hittable.film.film import Film, WorkUnit
from hittable.runtime.program import Program

Run = Callable[[Any, Film, Iterable[WorkUnit], "Round"], None]
"""A function that runs an `IntegratorProgram`, given a film, work units and their round."""

_MOST_KEPT_BYTES = 2**28


class Round(NamedTuple):
    """What the samples of one round share: a record at `address` on the device, and the arrays that must outlive it.

    If there is a `program`, they run that in place of the integrator's, on the same layout of a wave.
    """

    address: int = 0
    arrays: Sequence[NDArray[Any]] = ()
    program: Program | None = None


class Rounds(ABC):
    """Cuts an image's samples into rounds by their numbers, and makes each round's record.

    A record depends only on the scene, the seed and the round, so any thread, worker or resumed render makes the same.
    Rounds double in length up to `longest`, which is a power of two.
    """

    def __init__(self, longest: int) -> None:
        self._longest, self._kept, self._lock = longest, dict[range, Round](), threading.Lock()

    @abstractmethod
    def make(self, samples: range, run: Run) -> Round: ...

    def containing(self, sample: int) -> range:
        length = min(1 << max(sample.bit_length() - 1, 0), self._longest)
        return range(sample - sample % length, sample - sample % length + length)

    def split(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Cut work where rounds end."""
        start, end = work.first_sample, work.first_sample + work.samples
        while start < end:
            stop = min(self.containing(start).stop, end)
            yield work._replace(first_sample=start, samples=stop - start)
            start = stop

    def prepared(self, samples: range, run: Run) -> Round:
        """Return a round. The latest are kept, since adaptive sampling and a cluster's tasks come back to them."""
        with self._lock:
            self._kept[samples] = found = self._kept.pop(samples, None) or self.make(samples, run)
            sizes = [sum(array.nbytes for array in each.arrays) for each in self._kept.values()]
            while len(sizes) > 1 and (sum(sizes) > _MOST_KEPT_BYTES or len(sizes) > 64):
                del self._kept[next(iter(self._kept))], sizes[0]
            return found
