"""Copying a caller's array within a GPU's memory."""

import threading

import numpy as np

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.compiler.intrinsics.memory import layout, pointer_to
from hittable.compiler.targets.parameters import Offset
from hittable.queries.ray_arrays import OnDevice
from hittable.runtime.gpu import Gpu
from hittable.runtime.gpu_waves import Waves
from hittable.runtime.program import Program, Stage

_SHARE = layout(source=pointer_to(I32), target=pointer_to(I32), count="i4")
_MOST_WAVES, _LEAST_SHARE = 1024, 16384


def _copy_share(wave: Offset) -> None:
    share = wave.cast(_SHARE)[0]

    def copy(k: int) -> None:
        share.target[k] = share.source[k]

    one_by_one(0, share.count, copy)


class GpuCopier:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._lock = gpu, threading.Lock()
        self._waves = Waves(gpu, Program(gpu, [Stage("RayCaster", _copy_share, 0)]), _MOST_WAVES, 256, _SHARE)

    def copy_of(self, array: OnDevice) -> OnDevice:
        """Return a copy with the same strides."""
        if 0 in array.shape:
            empty = self._gpu.empty(array.shape, array.dtype)
            return array._replace(address=empty._address, owner=empty)
        reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
        before, words = sum(min(x, 0) for x in reaches), (sum(map(abs, reaches)) + array.dtype.itemsize) // 4
        copy, size = self._gpu.empty((words,), np.int32), max(_LEAST_SHARE, -(-words // _MOST_WAVES))
        starts = np.arange(0, words, size)
        shares = np.zeros(len(starts), _SHARE)
        shares["source"], shares["target"] = array.address + before + 4 * starts, copy._address + 4 * starts
        shares["count"] = np.minimum(words - starts, size)
        with self._lock:
            self._waves.run(shares)
        return array._replace(address=copy._address - before, owner=copy)
