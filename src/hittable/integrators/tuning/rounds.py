"""The rounds of an image whose light sampling and path guiding are tuned by pilot passes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hittable.film.film import Film
from hittable.integrators.rounds import Round, Rounds, Run
from hittable.integrators.tuning import pilot
from hittable.integrators.tuning.sources import fit_guide, has_fireflies
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.runtime.program import Program
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.guiding import Guide
from hittable.wavefront.lights.direct_lighting import DirectLighting

_LARGE_IMAGE, _LONG_RENDER = 2**15, 2**20
"""An image of so many pixels is tuned from the start, and a smaller one once it has had so many samples in all."""

_FEW_PATHS, _MANY_PATHS = 2**13, 2**16
"""The size of the first pilot, and of the second, which looks for secondary sources if the first has seen fireflies."""

_LEAST_SHARE = 0.08
"""No class of lights is chosen less often, since one that matters little to the image may light a part of it."""


class Tunable(Protocol):
    """What tuning needs of an integrator."""

    scene: CompiledScene
    lighting: DirectLighting
    can_be_guided: bool

    def pilot(self, size: tuple[int, int], log: pilot.PilotLog) -> IntegratorProgram: ...

    def tuned(self, lighting: DirectLighting, guide: Guide | None) -> Program: ...


class TunedRounds(Rounds):
    """Gives a tuned program to the `others`, if there are any, or else to one round that never ends.

    The pilots have a seed of their own and add nothing to the image, so tuning brings no bias.
    """

    def __init__(self, integrator: Tunable, others: Rounds | None) -> None:
        super().__init__(1)
        self._integrator, self._others, self._size = integrator, others, integrator.scene.size
        pixels = math.prod(self._size)
        self._start = 0 if pixels >= _LARGE_IMAGE else 1 << (_LONG_RENDER // pixels - 1).bit_length()
        self._program: Program | None = None
        self._is_tuned = False

    def containing(self, sample: int) -> range:
        if self._others:
            return self._others.containing(sample)
        return range(self._start) if sample < self._start else range(self._start, 2**31)

    def make(self, samples: range, run: Run) -> Round:
        if samples.start < self._start:
            return self._untuned(samples, run)
        if not self._is_tuned:
            self._program, self._is_tuned = self._tuned(run), True
        return self._untuned(samples, run)._replace(program=self._program)

    def _untuned(self, samples: range, run: Run) -> Round:
        return self._others.prepared(samples, run) if self._others else Round()

    def _tuned(self, run: Run) -> Program | None:
        integrator, lighting = self._integrator, self._integrator.lighting
        found, guide = self._piloted(_FEW_PATHS, 0, run), None
        if integrator.can_be_guided and has_fireflies(found):
            found = self._piloted(_MANY_PATHS, 1, run)
            guide = fit_guide(found)
        if guide is None and not lighting.has_several_classes:
            return None
        if lighting.has_several_classes:
            lighting = lighting.with_shares(_light_shares(lighting, found))
        with self._compiling():
            return integrator.tuned(lighting, guide)

    def _piloted(self, paths: int, sample: int, run: Run) -> pilot.Pilot:
        size = pilot.size_for(self._size, paths)
        log, film = pilot.PilotLog.for_size(size), Film(size, 1)
        first_round = self._untuned(self.containing(0), run)
        with self._compiling():
            compiled = self._integrator.pilot(size, log)
        run(compiled, film, pilot.work_for(size, sample), first_round)
        return pilot.read_log(log, film, self._integrator.scene.device)

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        began = perf_counter()
        yield
        self.compiling += perf_counter() - began


def _light_shares(lighting: DirectLighting, found: pilot.Pilot) -> NDArray[np.float64]:
    """Return the probability of each class of lights that gives the least variance."""
    even = lighting.choices / lighting.choices.sum()
    shares = np.sqrt(even * np.bincount(lighting.classes_of(found.light), np.square(found.direct), len(even)))
    shares = np.maximum(shares / shares.sum(), _LEAST_SHARE * (even > 0)) if shares.any() else even
    return shares / shares.sum()  # type: ignore[no-any-return]
