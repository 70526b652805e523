"""Running a program on a GPU: a series of launches, each of one stage over many waves."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import block_number
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.targets.parameters import Array, Offset
from hittable.compiler.targets.status import Status
from hittable.runtime.gpu import Gpu, status_of
from hittable.runtime.program import ENGINE, STEP, Program, Stage

_MOST_SWEEPS = 16
"""How often the program's stages may be queued between two looks at whether the waves have finished."""


def _copy_header(wave: Offset, headers: Annotated[Array, I32], words: int) -> None:
    def copy(k: int) -> None:
        wave.cast(I32)[k] = headers[block_number() * words + k]

    one_by_one(0, words, copy)


class Waves:
    """GPU memory for `count` waves of `size` bytes, each of which begins with a `header`."""

    def __init__(self, gpu: Gpu, program: Program, count: int, size: int, header: np.dtype[Any]) -> None:
        self._gpu, self._program, self.count, self._stride = gpu, program, count, -(-size // 256) * 256
        self._memory, self._positions = gpu.zeros((count, self._stride), np.uint8), gpu.empty((count,), np.int32)
        self._headers = gpu.empty((count,), header)
        self._record = gpu.waves_record(self._memory, self._stride, self._positions)
        self._first = Program(gpu, [Stage(ENGINE, _copy_header, 0, self._headers._address, header.itemsize // 4)])
        self._first.steps["number"], self._first.steps["jump"] = -1, 0
        self._launches = [
            (int(kernel), gpu.address_of(each.steps) + k * STEP.itemsize)
            for each in (self._first, program)
            for k, kernel in enumerate(each.steps["kernel"])
        ]

    @property
    def addresses(self) -> NDArray[np.int64]:
        return self._memory._address + self._stride * np.arange(self.count)

    def run(self, headers: NDArray[Any], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Take a wave through the program for each header."""
        self._headers._write(headers)
        self._positions._fill(0xFF)
        self._record._write(Status().words)
        positions, launches, sweeps = np.empty(len(headers), np.int32), self._launches, 1
        while True:
            self._gpu.launch(launches, self._record._address, len(headers))
            meanwhile()
            self._program.faults |= status_of(self._record).faults()
            self._positions._read(positions)
            if positions.min() == len(self._program.steps):
                return
            sweeps = min(2 * sweeps, _MOST_SWEEPS)
            launches = self._launches[1:] * sweeps
