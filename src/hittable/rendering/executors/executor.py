"""The base of executors."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from hittable.film.film import Film, WorkUnit
from hittable.film.tiling import pieces
from hittable.integrators.rounds import Round, Rounds, Run
from hittable.integrators.wavefront_integrator import IntegratorProgram


class Executor(ABC):
    """Runs an integrator's work units and adds them to a film, within a `with` block. Leaving drops those in hand."""

    def __init__(self, film: Film, rounds: Rounds | None = None) -> None:
        self.film, self._rounds = film, rounds

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def split(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Cut work of any size into the units that `run` takes: in rounds of samples, each from the top left."""
        return itertools.chain.from_iterable(map(self._pieces, self._rounds.split(work) if self._rounds else [work]))

    def _pieces(self, work: WorkUnit) -> Iterator[WorkUnit]:
        return pieces(work)

    @abstractmethod
    def run(self, units: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        """Add units to the film, each pixel's in their order, and call `tick` now and then."""


class LocalExecutor(Executor):
    """An executor on this machine, which also does the integrator's work between rounds."""

    def __init__(self, compiled: IntegratorProgram, film: Film) -> None:
        super().__init__(film, compiled.rounds)
        self._compiled = compiled

    @abstractmethod
    def another(self, compiled: IntegratorProgram, film: Film) -> "LocalExecutor":
        """Return an executor of another program, on the same threads or GPU."""

    @abstractmethod
    def run_round(self, units: Iterable[WorkUnit], current: Round, tick: Callable[[], None]) -> None:
        """Run units of one round."""

    def run(self, units: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        if (rounds := self._rounds) is None:
            self.run_round(units, Round(), tick)
            return
        for samples, some in itertools.groupby(units, lambda unit: rounds.containing(unit.first_sample)):
            self.run_round(some, rounds.prepared(samples, runner(self.another, tick)), tick)


def runner(make: Callable[[IntegratorProgram, Film], LocalExecutor], tick: Callable[[], None]) -> Run:
    def run(compiled: IntegratorProgram, film: Film, units: Iterable[WorkUnit], current: Round) -> None:
        with make(compiled, film) as executor:
            executor.run_round(units, current, tick)

    return run
