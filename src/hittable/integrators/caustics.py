"""The rounds of progressive photon mapping: for each, a fresh map of caustics, with smaller cells than the last."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.memory import allocate
from hittable.fields.color import LUMINANCE
from hittable.film.film import Film, WorkUnit
from hittable.integrators.photons import BLOCK, BLOCKS, EMISSION
from hittable.integrators.rounds import Round, Rounds, Run
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.wavefront.boxes import Corners, box_table
from hittable.wavefront.caustics import aiming
from hittable.wavefront.caustics.photon_grid import View, random_grid
from hittable.wavefront.caustics.photon_map import PHOTON, ROUND, sorted_by_cell
from hittable.wavefront.caustics.small_lights import SMALL_SOLID_ANGLE
from hittable.wavefront.compiled_scene import CompiledScene

_UNIT = BLOCKS * BLOCK
_MOST_PHOTONS = 2**21
"""In a round. This bounds the memory that it takes."""

_PHOTONS_PER_SAMPLE = 1 / 128, 1 / 2
"""The fewest and the most. Between them, a photon is taken to cost as much as a sample with `_SAMPLE_VARIANCE`."""

_SAMPLE_VARIANCE = 0.5
_TOLERANCE, _STEADY_SAMPLES = 0.04, 64
"""The tolerance of `straightness`, and the size of cells, stay the same for so many samples, and then shrink."""

_MOST_PILOTS, _MOST_PATCHES = 8, 512
_BRIGHTEST = 64
"""A pilot should find so many photons. The patches that most of its brightest come from are split."""
_RETRIED_PHOTONS = 16 * _UNIT


class Photons(NamedTuple):
    """The program that traces photons, roughly the irradiance in the scene, and the bounds of its chief lights."""

    program: IntegratorProgram
    irradiance: float
    bounds: NDArray[Any]


class _Aim(NamedTuple):
    """The boxes and the patches that photons are aimed at, and each patch's weight."""

    view: View
    boxes: Corners
    patches: NDArray[Any]
    weights: NDArray[np.float64]
    photons_per_sample: float = 0.0


class CausticRounds(Rounds):
    """The rounds of one image of a scene with specular surfaces. Without `photons`, they only set a tolerance."""

    def __init__(self, scene: CompiledScene, seed: int, photons: Photons | None) -> None:
        self._scene, self._seed, self._photons = scene, seed, photons
        self._camera, self._size, self._casters = scene.camera, scene.size, scene.casters()
        self._lights = scene.lights
        self._aim: _Aim | None = None
        fitting = int(_MOST_PHOTONS / _PHOTONS_PER_SAMPLE[1]) // math.prod(scene.size)
        super().__init__(1 << max(min(fitting, 256).bit_length() - 1, 0) if photons else 2**30)

    def make(self, samples: range, run: Run) -> Round:
        record, locate, arrays = allocate(1, ROUND), self._scene.device.address_of, []
        record["shares"]["tolerance"] = _tolerance(samples.start)
        if self._photons:
            self._aim = aim = self._aim or self._aimed(run)
            count = min(round(math.prod(self._size) * len(samples) * aim.photons_per_sample), _MOST_PHOTONS)
            emission, boxes, photons, places = self._traced(aim, count, samples.start, 0, run)
            record["shares"], record["grid"] = emission["shares"], emission["grid"]
            tables, record["shift"] = sorted_by_cell(photons, places)
            for name, table in tables.items() if len(places) else ():
                record[name] = locate(table)
            arrays = [boxes, *tables.values()]
        return Round(locate(record), [record, *arrays])

    def _aimed(self, run: Run) -> _Aim:
        """Find where photons matter to the image, by pilot passes, each of which subdivides the patches that do."""
        assert self._photons
        world = self._scene.accelerator
        view = View.of(self._camera, self._size, world.origin)
        boxes = aiming.clear_of_lights(self._casters.boxes, self._photons.bounds)
        boxes = aiming.nested_about(view, boxes, self._casters.extent)
        patches = aiming.refined_near_lights(aiming.faces_of(boxes), self._lights, self._photons.bounds, world.origin)
        inherited = np.zeros(len(patches))
        for number in range(1, _MOST_PILOTS + 1):
            aim, count = _Aim(view, boxes, patches, np.zeros(len(patches))), _UNIT * (1 + 64 * len(patches) // _UNIT)
            _, _, photons, places = self._traced(aim, count, 0, number, run)
            if number == 1 and len(places) < _BRIGHTEST:  # what it lights may be small, so look once more, and harder
                count = max(count, _RETRIED_PHOTONS)
                _, _, photons, places = self._traced(aim, count, 0, number, run)
            irradiance = photons["irradiance"][places].astype(np.float64) @ np.array(LUMINANCE)
            irradiance *= view.importance(photons["point"][places])
            # The image's variance is least when a patch's photons are in proportion to this.
            sources = aiming.shared_out(patches, aim.weights, count)["first"].searchsorted(
                photons["number"][places], "right"
            )
            deviations = np.sqrt(np.bincount(sources - 1, irradiance * irradiance, len(patches)))
            # A pilot is noisy, so a patch keeps some of the weight that earlier ones gave it or its parent.
            weights = deviations / max(deviations.sum(), 1e-300) + inherited
            is_heavy = weights > weights.sum() / 16
            is_enough = irradiance.sum() ** 2 >= 0.1 * is_heavy.sum() * count / len(patches) * (irradiance @ irradiance)
            if is_enough or not is_heavy.any() or len(patches) > _MOST_PATCHES:
                break
            # One photon may outweigh all others by chance, so the patches of the runners-up are split as well.
            tally = np.bincount(
                sources[np.argsort(-irradiance, kind="stable")[:_BRIGHTEST]] - 1, minlength=len(patches)
            )
            patches, inherited = aiming.subdivided(patches, 0.5 * weights, is_heavy | (tally > tally.sum() / 16))
        # This is the deviation of a pixel from one photon for each, relative to the light that it is likely to get.
        deviation = (
            math.sqrt(count / len(patches)) * deviations.sum() / (math.prod(self._size) * self._photons.irradiance)
        )
        ratio = float(np.clip(deviation / math.sqrt(_SAMPLE_VARIANCE), *_PHOTONS_PER_SAMPLE))
        return aim._replace(weights=weights, photons_per_sample=ratio)

    def _traced(
        self, aim: _Aim, count: int, sample: int, pilot: int, run: Run
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[np.intp]]:
        """Trace about so many photons. Returns the EMISSION, its boxes, an array, and the photons' places in that."""
        assert self._photons
        device, random = self._scene.device, np.random.default_rng([self._seed, sample, pilot])
        units, boxes = max(round(count / _UNIT), 1), box_table(aim.boxes)
        patches = aiming.shared_out(aim.patches, aim.weights, units * _UNIT)
        shares = _tolerance(sample), SMALL_SOLID_ANGLE / self._photons.irradiance, device.address_of(boxes), len(boxes)
        scale = float(np.abs(aim.boxes[0].reshape(2, 3) - aim.view.eye).max()) or 1.0
        shrinking = max(sample / _STEADY_SAMPLES, 1) ** (-1 / 6)
        grid = random_grid(aim.view, scale, shrinking, self._scene.accelerator.shutter, random)
        aiming_at = device.address_of(patches), len(patches), random.integers(2**31, size=2)
        room = 1
        while True:
            emission, photons = allocate(1, EMISSION), allocate(room * units * _UNIT, PHOTON)
            counts = allocate(units * BLOCKS, np.int32)
            emission[0] = shares, grid, *aiming_at, room, 0, *map(device.address_of, (photons, counts))
            work = (WorkUnit(0, 0, BLOCKS, 1, k * BLOCK, BLOCK) for k in range(units))
            run(self._photons.program, Film((BLOCKS, 1), 1), work, Round(device.address_of(emission)))
            device.fetch(emission)
            if not emission["is_full"][0]:
                break
            room *= 2
        device.fetch(counts)
        device.fetch(photons)
        blocks = np.flatnonzero(counts)
        starts = room * BLOCK * blocks - (counts[blocks].cumsum() - counts[blocks])
        return emission, boxes, photons, np.repeat(starts, counts[blocks]) + np.arange(counts.sum())


def _tolerance(sample: int) -> float:
    return float(_TOLERANCE * max(sample / _STEADY_SAMPLES, 1) ** -0.25)
