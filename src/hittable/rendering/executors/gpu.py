"""Exposing a film on a GPU: thousands of units of work at a time, each shared among a few waves."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.film.film import Film, WorkUnit, sum_count
from hittable.film.tiling import pieces
from hittable.rendering.executors.threads import IntegratorProgram
from hittable.runtime.device_array import DeviceArray
from hittable.runtime.gpu import Gpu
from hittable.runtime.gpu_waves import Waves
from hittable.wavefront.stages.gpu_resolve import SHARE
from hittable.wavefront.wave import BRANCH_BYTES, SLOTS, wave_bytes

_MOST_SHARES = 16
"""Of a unit, when there are too few units to fill the card."""


class GpuExecutor:
    """Within a `with` block. While the card traces one batch of units, the host adds the one before to the film."""

    def __init__(self, routine: IntegratorProgram, size: tuple[int, int], gpu: Gpu) -> None:
        self.film, self.done = Film(size, routine.planes), 0
        self._routine, self._gpu, self._depth = routine, gpu, sum_count(routine.planes)
        self._ends_at = wave_bytes(routine.field_words)
        self._branches_at = self._ends_at + 4 * (routine.shader_count + 1)
        self._wave_bytes = self._branches_at + BRANCH_BYTES * routine.has_branches
        self._slot_bytes = 16 * SLOTS * routine.planes
        self._most_waves = gpu.room_for_waves(self._wave_bytes + self._slot_bytes + 4 * SLOTS * self._depth)
        self._waves: Waves | None = None
        self._slots: DeviceArray | None = None
        self._finished: list[tuple[WorkUnit, NDArray[np.float32]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._waves = self._slots = None

    def cut(self, work: WorkUnit) -> Iterator[WorkUnit]:
        return pieces(work)

    def run(self, work: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        def meanwhile() -> None:
            self._add_finished()
            tick()

        units = iter(work)
        while batch := list(itertools.islice(units, self._most_waves)):
            self._finished = self._traced(batch, meanwhile)
        meanwhile()

    def _add_finished(self) -> None:
        with self.film.lock:
            for unit, sums in self._finished:
                self.film.add(unit, sums)
                self.done += unit.slot_count
            self._finished = []

    def _traced(
        self, batch: list[WorkUnit], meanwhile: Callable[[], None]
    ) -> list[tuple[WorkUnit, NDArray[np.float32]]]:
        starts = np.cumsum([0, *(unit.width * unit.height for unit in batch)])
        shares, owners = _shares(batch, min(self._most_waves // len(batch), _MOST_SHARES))
        waves, slots = self._memory_for(len(shares), len(batch))
        sums, records = self._gpu.empty((int(starts[-1]), self._depth), np.float32), shares["unit"]
        records["sums"] = sums._address + 4 * self._depth * starts[owners]
        records["slots"] = slots._address + self._slot_bytes * owners
        records["ends"] = waves.addresses[: len(shares)] + self._ends_at
        records["branches"] = waves.addresses[: len(shares)] + self._branches_at
        if scattered := [unit.places for unit in batch if unit.places is not None]:
            places = self._gpu.copy_of(np.concatenate(scattered))
            records["places"] = places._address + 8 * starts[owners]
        waves.run(shares, meanwhile)
        parts = np.split(np.asarray(sums), starts[1:-1])
        return [(unit, part.reshape(unit.height, unit.width, -1)) for unit, part in zip(batch, parts, strict=True)]

    def _memory_for(self, wave_count: int, unit_count: int) -> tuple[Waves, DeviceArray]:
        if self._waves is None or self._waves.count < wave_count:
            self._waves = None  # so that the card need not hold both
            self._waves = Waves(self._gpu, self._routine.program, wave_count, self._wave_bytes, SHARE)
        if self._slots is None or self._slots.shape[0] < unit_count:
            self._slots = None
            self._slots = self._gpu.zeros((unit_count, self._slot_bytes), np.uint8)
        return self._waves, self._slots


def _shares(batch: list[WorkUnit], most: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each unit's pixels in at most so many runs, none of which is much less than a wave; and whose each run is."""
    x, y, width, height, first_sample, samples = np.array([unit[:6] for unit in batch]).T
    pixels = width * height
    counts = np.clip(np.minimum(pixels * samples // CAPACITY, pixels), 1, most)
    owners = np.repeat(np.arange(len(batch)), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    first, end = ((ranks + k) * pixels[owners] // counts[owners] for k in (0, 1))
    shares = np.zeros(len(owners), SHARE)
    for name, values in {"x": x, "y": y, "width": width, "first_sample": first_sample, "samples": samples}.items():
        shares["unit"][name] = values[owners]
    shares["first_pixel"] = first
    shares["unit"]["started"], shares["unit"]["slot_count"] = first * samples[owners], end * samples[owners]
    return shares, owners
