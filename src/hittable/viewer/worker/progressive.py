"""Sampling a view: a coarse estimate at once, then larger ones, then ones with more and more samples."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.film.film import Film
from hittable.images.passes import viewable
from hittable.integrators.albedo import AlbedoIntegrator
from hittable.integrators.denoiser_guides import AlbedoGuide, NormalGuide
from hittable.rendering.render_job import MOST_AUXILIARY_SAMPLES, Kind, RenderJob
from hittable.rendering.stopping import Stop
from hittable.viewer.worker.denoiser import denoising

T = TypeVar("T")
Work = Generator[None, None, T]
"""A computation that yields whenever an order is waiting, and can then be resumed or dropped."""

_SAMPLED = ("picture", "alpha", "albedo")
_FIRST_PIXELS = 128 * 128
_FEWEST_PIXELS = 24 * 24

# In seconds.
_COARSE_FRAME = 0.018
_DRAG_GAP = 0.04
_SHORTEST_ROUND, _LONGEST_ROUND = 0.1, 1.0
_POLL = 0.002


@dataclass(frozen=True, eq=False)
class Estimate:
    """A view so far. `speed` is in samples a second.

    values: its film; or its denoised colours and alpha; or a traced pass's display colours.
    """

    values: Film | tuple[NDArray[Any], NDArray[Any]] | NDArray[Any]
    size: tuple[int, int]
    samples: int
    speed: float


class _OrderStop(Stop):
    """Drops the samples in hand as soon as an order from the session is waiting."""

    interval = _POLL

    def __init__(self, has_order: Callable[[float], bool]) -> None:
        self._has_order = has_order

    @property
    def is_overdue(self) -> bool:
        return self._has_order(0.0)


class _OverdueError(Exception):
    """Leaves the tracing of a pass."""


class ProgressiveRenderer:
    """Renders views progressively. `has_order(seconds)` waits up to that long for an order."""

    def __init__(self, job: RenderJob, has_order: Callable[[float], bool]) -> None:
        self._job, self.has_order, self._stop = job, has_order, _OrderStop(has_order)
        self._coarse_pixels: dict[str, float] = {}
        self._guides: dict[Kind, Film] = {}
        self._background = ThreadPoolExecutor(2)
        self.seconds = 0.0
        """The time that the present size of the present view has taken."""

    def goal(self, layer: str) -> int:
        return self._job.settings.samples if layer in _SAMPLED else 1

    def estimates(self, camera: BaseCamera, layer: str) -> Iterator[Estimate | None]:
        """Yield a view's estimates, or None if an order is waiting. The first comes regardless, to show a long drag."""
        job, self._guides = self._job, {}
        kind = AlbedoIntegrator if layer == "albedo" else job.integrator
        values: Film | NDArray[Any]
        for number, size in enumerate(_sizes(job.settings.size, self._coarse_pixels.get(layer, _FIRST_PIXELS))):
            started, self.seconds, stop = time.perf_counter(), 0.0, self._stop if number else Stop()
            job.set_camera(camera, size)
            if layer in _SAMPLED:
                values = film = job.new_film(kind)
                self.seconds += yield from self._sampled(kind, film, 1, stop)
            else:
                colors = partial(viewable, layer, (yield from self._traced(layer, stop)))
                values = (yield from self._in_background(colors)) if number else colors()
            if number == 0:  # at most a doubling or a halving, since a compile or a busy moment says little
                ratio = _COARSE_FRAME / (time.perf_counter() - started)
                self._coarse_pixels[layer] = max(math.prod(size) * min(max(ratio, 0.5), 2.0), _FEWEST_PIXELS)
            yield Estimate(values, size, 1, math.prod(size) / self.seconds)
            if number == 0 and self.has_order(_DRAG_GAP):
                yield None
        samples = 1
        while samples < self.goal(layer):
            seconds = min(max(self.seconds / 2, _SHORTEST_ROUND), _LONGEST_ROUND)
            samples = min(samples + max(int(samples * seconds / self.seconds), 1), self.goal(layer))
            self.seconds += yield from self._sampled(kind, film, samples, self._stop)
            yield Estimate(film, size, samples, math.prod(size) * samples / self.seconds)

    def denoised(self, estimate: Estimate) -> Generator[Estimate | None, None, None]:
        """Denoise the present view's latest estimate as `render` would, and yield it, after None for each order."""
        job, film = self._job, estimate.values
        assert isinstance(film, Film)
        self._guides = self._guides or {kind: job.new_film(kind) for kind in (AlbedoGuide, NormalGuide)}
        for kind, guide in self._guides.items():
            yield from self._sampled(kind, guide, min(estimate.samples, MOST_AUXILIARY_SAMPLES), self._stop)
        with denoising(film, list(self._guides.values()), job.threads, job.blurs_background) as result:
            values = yield from self._in_background(result)
        yield Estimate(values, estimate.size, estimate.samples, estimate.speed)

    def _sampled(self, kind: Kind, film: Film, samples: int, stop: Stop) -> Work[float]:
        """Bring a film up to so many samples, and return the seconds that this took."""
        seconds = 0.0
        while film.total < math.prod(film.size) * samples:
            started = time.perf_counter()
            self._job.sample(kind, film, samples, stop)
            seconds += time.perf_counter() - started
            if stop.is_overdue:
                yield
        return seconds

    def _traced(self, layer: str, stop: Stop) -> Work[NDArray[Any]]:
        def leave_if_overdue() -> None:
            if stop.is_overdue:
                raise _OverdueError

        while True:
            try:
                started = time.perf_counter()
                values = self._job.geometry.traced([layer], leave_if_overdue)[layer]
                self.seconds = time.perf_counter() - started
                return values
            except _OverdueError:
                yield

    def _in_background(self, function: Callable[[], T]) -> Work[T]:
        """Call a function that cannot be interrupted, on a thread, so that a drag need not wait for it."""
        future = self._background.submit(function)
        while not wait([future], _POLL).done:
            if self.has_order(0.0):
                yield
        return future.result()


def _sizes(full: tuple[int, int], first_pixels: float) -> Iterator[tuple[int, int]]:
    """Yield sizes that double up to the full one. A step that would be nearly that is not worth taking."""
    scale, limit = math.sqrt(first_pixels / math.prod(full)), 0.9
    while scale < limit:
        yield max(round(scale * full[0]), 1), max(round(scale * full[1]), 1)
        scale, limit = 2 * scale, 0.6
    yield full
