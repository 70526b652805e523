"""The base of executors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from hittable.film.film import Film, WorkUnit
from hittable.film.tiling import pieces


class Executor(ABC):
    """Runs an integrator's work units and adds them to a film, within a `with` block. Leaving drops those in hand."""

    def __init__(self, film: Film) -> None:
        self.film = film

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def split(self, work: WorkUnit) -> Iterator[WorkUnit]:
        """Cut work of any size into the units that `run` takes: in rounds of samples, each from the top left."""
        return pieces(work)

    @abstractmethod
    def run(self, units: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        """Add units to the film, each pixel's in their order, and call `tick` now and then."""
