"""The rounds of an image whose light sampling and path guiding are tuned by pilot passes."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hittable.film.film import Film
from hittable.integrators.rounds import Round, Rounds, Run
from hittable.integrators.tuning import pilot
from hittable.integrators.tuning.sources import fit_guide
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.runtime.program import Program
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.guiding import Guide
from hittable.wavefront.lights.direct_lighting import DirectLighting

_LARGE_IMAGE, _LONG_RENDER = 2**15, 2**20
"""An image of so many pixels is tuned from the start, and a smaller one once it has had so many samples in all."""

_FEW_PATHS, _MANY_PATHS = 2**13, 2**16
"""The sizes of the pilots that test for noise or weigh the lights, and of the one that finds secondary sources."""

_NOISY = 1.0
"""The relative variance of a sample from which guiding is tried."""

_LEAST_SHARE = 0.08
"""No class of lights is chosen less often, since one that matters little to the image may light a part of it."""


class Tunable(Protocol):
    """What tuning needs of an integrator."""

    scene: CompiledScene
    lighting: DirectLighting
    can_be_guided: bool

    def pilot(self, size: tuple[int, int], log: pilot.PilotLog | None) -> IntegratorProgram: ...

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
        is_noisy = integrator.can_be_guided and self._variance(run) > _NOISY
        if not is_noisy and np.count_nonzero(lighting.choices) < 2:
            return None
        size = pilot.size_for(self._size, _MANY_PATHS if is_noisy else _FEW_PATHS)
        log = pilot.PilotLog.for_size(size)
        film = self._traced(integrator.pilot(size, log), size, 2, run)
        vertices = pilot.read_log(log, film, integrator.scene.device)
        guide = fit_guide(vertices) if is_noisy else None
        return integrator.tuned(lighting.with_shares(_light_shares(lighting, vertices)), guide)

    def _variance(self, run: Run) -> float:
        size = pilot.size_for(self._size, _FEW_PATHS)
        program = self._integrator.pilot(size, None)
        return pilot.relative_variance(*(self._traced(program, size, sample, run) for sample in (0, 1)))

    def _traced(self, program: IntegratorProgram, size: tuple[int, int], sample: int, run: Run) -> Film:
        film = Film(size, 1)
        run(program, film, pilot.work_for(size, sample), self._untuned(self.containing(0), run))
        return film


def _light_shares(lighting: DirectLighting, vertices: pilot.PilotVertices) -> NDArray[np.float64]:
    """Return the probability of each class of lights that gives the least variance."""
    even = lighting.choices / lighting.choices.sum()
    shares = np.sqrt(even * np.bincount(lighting.classes_of(vertices.light), np.square(vertices.direct), len(even)))
    shares = np.maximum(shares / shares.sum(), _LEAST_SHARE * (even > 0)) if shares.any() else even
    return shares / shares.sum()  # type: ignore[no-any-return]
