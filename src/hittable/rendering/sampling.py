"""Taking samples until there are enough, the noise is low enough, or the time is up."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hittable.rendering.adaptive import Blocks, NoiseMap
from hittable.rendering.clock import Clock
from hittable.rendering.film import Film, Unit
from hittable.rendering.scheduling import Crew, Routine, scattered_units, units
from hittable.rendering.settings import FEWEST_ADAPTIVE, Settings
from hittable.tracing.threads import thread_count

Report = Callable[[float], None]
"""Is told now and then what share of the work is done."""

_STEPS = FEWEST_ADAPTIVE // 2
"""A round can end after any of this many equal steps."""


def exposed(routine: Routine, settings: Settings, report: Report) -> Film:
    with Crew(routine, settings.size, thread_count(settings.threads)) as crew:
        clock, pixels = Clock(settings.time_limit), settings.size[0] * settings.size[1]

        def tick(expected: float = np.inf) -> None:
            report(min(max(crew.done / min(expected, pixels * settings.samples), clock.share_used), 1.0))

        if settings.is_adaptive:
            _refine(crew, settings, clock, tick)
        else:
            for start, end in clock.slices(settings.samples, pixels):
                crew.expose(units(settings.size, start, end), tick)
    return crew.film


def _refine(crew: Crew, settings: Settings, clock: Clock, tick: Callable[[float], None]) -> None:
    """Each choice is made between rounds, from the film alone, so the threads have no say in it."""
    noise, expected = NoiseMap(crew.film, settings.transparent), np.inf

    def take(owners: Blocks, places: NDArray[np.int32], starts: NDArray[np.int64], ends: NDArray[np.int64]) -> None:
        _, firsts, kinds = np.unique(starts, return_index=True, return_inverse=True)
        groups = [(places[kinds[owners] == k], int(starts[i]), int(ends[i])) for k, i in enumerate(firsts)]
        samples = sum(len(some) * (end - start) for some, start, end in groups)
        for steps in clock.slices(_STEPS, samples / _STEPS):
            crew.expose(_units(groups, *steps), partial(tick, max(expected, crew.done + samples)))

    blocks = np.arange(len(noise.counts))
    places, owners = noise.pixels_of(blocks)
    take(owners, places, noise.counts, noise.counts + _STEPS)
    noise.counts += _STEPS
    while len(blocks) and not clock.is_up:
        places, owners = noise.pixels_of(blocks)
        before, ends = noise.look(places), np.minimum(2 * noise.counts[blocks], settings.samples)
        take(owners, places, noise.counts[blocks], ends)
        noise.update(blocks, ends, owners, before, noise.look(places))
        blocks, expected = noise.choose(settings.noise, settings.samples), crew.done * noise.excess(settings.noise)


def _units(groups: list[tuple[NDArray[np.int32], int, int]], first_step: int, end_step: int) -> Iterator[Unit]:
    for places, start, end in groups:
        yield from scattered_units(places, *(start + (end - start) * step // _STEPS for step in (first_step, end_step)))
