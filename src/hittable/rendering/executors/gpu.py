"""Running work units on a GPU: thousands at a time, each shared among a few waves."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.film.film import Film, WorkUnit, sum_count
from hittable.film.tiling import MOST_SLOTS
from hittable.integrators.rounds import Round
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.rendering.executors.executor import LocalExecutor
from hittable.runtime.device_array import DeviceArray
from hittable.runtime.gpu import Gpu
from hittable.runtime.gpu_waves import Waves
from hittable.wavefront.wave import WORK_UNIT

_MOST_SHARES = 16
"""The most waves that share one unit, when there are too few units to fill the GPU."""


class GpuExecutor(LocalExecutor):
    """Runs units in batches. While the GPU traces one batch, the host adds the one before to the film."""

    def __init__(self, compiled: IntegratorProgram, film: Film, gpu: Gpu) -> None:
        super().__init__(compiled, film)
        self._gpu, self._program, self._depth = gpu, compiled.program, sum_count(compiled.planes)
        self._slot_bytes = 16 * MOST_SLOTS * compiled.planes
        self._most_waves = gpu.room_for_waves(compiled.wave.nbytes + self._slot_bytes + 4 * MOST_SLOTS * self._depth)
        self._waves: Waves | None = None
        self._slots: DeviceArray | None = None
        self._finished: list[tuple[WorkUnit, NDArray[np.float32]]] = []

    def __exit__(self, *_: object) -> None:
        self._waves = self._slots = None

    def another(self, compiled: IntegratorProgram, film: Film) -> LocalExecutor:
        return GpuExecutor(compiled, film, self._gpu)

    def run_round(self, units: Iterable[WorkUnit], current: Round, tick: Callable[[], None]) -> None:
        def meanwhile() -> None:
            self._add_finished()
            tick()

        if (program := current.program or self._compiled.program) is not self._program:
            self._program, self._waves = program, None
        units = iter(units)
        while batch := list(itertools.islice(units, self._most_waves)):
            self._finished = self._traced(batch, current.address, meanwhile)
        meanwhile()

    def _add_finished(self) -> None:
        with self.film.lock:
            for unit, sums in self._finished:
                self.film.add(unit, sums)
            self._finished = []

    def _traced(
        self, batch: list[WorkUnit], record: int, meanwhile: Callable[[], None]
    ) -> list[tuple[WorkUnit, NDArray[np.float32]]]:
        starts = np.cumsum([0, *(unit.width * unit.height for unit in batch)])
        shares, owners = _shares(batch, min(self._most_waves // len(batch), _MOST_SHARES))
        waves, slots = self._memory_for(len(shares), len(batch))
        sums = self._gpu.empty((int(starts[-1]), self._depth), np.float32)
        shares["sums"] = sums._address + 4 * self._depth * starts[owners]
        shares["slots"], shares["round"] = slots._address + self._slot_bytes * owners, record
        if scattered := [unit.pixels for unit in batch if unit.pixels is not None]:
            pixels = self._gpu.copy_of(np.concatenate(scattered))
            shares["pixels"] = pixels._address + 8 * starts[owners]
        waves.run(shares, meanwhile)
        parts = np.split(np.asarray(sums), starts[1:-1])
        return [(unit, part.reshape(unit.height, unit.width, -1)) for unit, part in zip(batch, parts, strict=True)]

    def _memory_for(self, wave_count: int, unit_count: int) -> tuple[Waves, DeviceArray]:
        if self._waves is None or self._waves.count < wave_count:
            self._waves = None  # so that the GPU need not hold both
            self._waves = Waves(self._gpu, self._program, wave_count, self._compiled.wave.nbytes, WORK_UNIT)
        if self._slots is None or self._slots.shape[0] < unit_count:
            self._slots = None
            self._slots = self._gpu.zeros((unit_count, self._slot_bytes), np.uint8)
        return self._waves, self._slots


def _shares(batch: list[WorkUnit], most: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Cut each unit's pixels into at most so many runs, none much smaller than a wave. Also returns whose each is."""
    x, y, width, height, first_sample, samples = np.array([unit[:6] for unit in batch]).T
    pixels = width * height
    counts = np.clip(np.minimum(pixels * samples // CAPACITY, pixels), 1, most)
    owners = np.repeat(np.arange(len(batch)), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    first, end = ((ranks + k) * pixels[owners] // counts[owners] for k in (0, 1))
    shares = np.zeros(len(owners), WORK_UNIT)
    for name, values in {"x": x, "y": y, "width": width, "first_sample": first_sample, "samples": samples}.items():
        shares[name] = values[owners]
    shares["first_slot"] = shares["next_slot"] = first * samples[owners]
    shares["end_slot"] = end * samples[owners]
    return shares, owners
