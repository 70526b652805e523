"""Running a program on a GPU: a series of launches, each of one stage over many waves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import block_number
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.intrinsics.memory import Pointer, layout, pointer_to
from hittable.runtime.gpu import STEP, WAVES, Gpu
from hittable.runtime.program import Program

_HEADERS = layout(words=pointer_to(I32), size="i4")
_MOST_SWEEPS = 16
"""Through the program, between two looks at whether the waves have finished."""


def _begin(first: Pointer, second: Pointer) -> None:
    headers = first.cast(_HEADERS)[0]
    one_by_one(0, headers.size, _copy, headers.words + block_number() * headers.size, second.cast(I32))


def _copy(k: int, source: Pointer, target: Pointer) -> None:
    target[k] = source[k]


class Waves:
    """Memory for `count` waves of `size` bytes, each of which begins with a `header`."""

    def __init__(self, gpu: Gpu, program: Program, count: int, size: int, header: np.dtype[Any]) -> None:
        self._gpu, self._program, self.count, self._stride = gpu, program, count, -(-size // 256) * 256
        self._memory, self._positions = gpu.zeros((count, self._stride), np.uint8), gpu.empty((count,), np.int32)
        self._headers = gpu.empty((count,), header)
        self._record = gpu.copy_of(np.array([(self._memory._address, self._stride, self._positions._address)], WAVES))
        self._job = gpu.copy_of(np.array([(self._headers._address, header.itemsize // 4)], _HEADERS))
        records = [(arguments, offset, k, jump) for k, (_, arguments, offset, jump) in enumerate(program.steps)]
        self._steps = gpu.copy_of(np.array([(self._job._address, 0, -1, 0), *records], STEP))
        functions = [gpu.stage("the renderer", _begin).address, *(step[0] for step in program.steps)]
        self._launches = [(function, self._steps._address + k * STEP.itemsize) for k, function in enumerate(functions)]

    @property
    def addresses(self) -> NDArray[np.int64]:
        return self._memory._address + self._stride * np.arange(self.count)

    def run(self, headers: NDArray[Any], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Take a wave through the program for each header."""
        self._headers._write(headers)
        self._positions._fill(0xFF)
        positions, launches, sweeps = np.empty(len(headers), np.int32), self._launches, 1
        while True:
            self._gpu.launch(launches, self._record._address, len(headers))
            meanwhile()
            self._positions._read(positions)
            if positions.min() == len(self._program.steps):
                return
            sweeps = min(2 * sweeps, _MOST_SWEEPS)
            launches = self._launches[1:] * sweeps
