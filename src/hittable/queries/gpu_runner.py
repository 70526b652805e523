"""Running a query on a GPU, with a chunk of rays for each wave. Arrays that are there already stay there."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import F32, F64
from hittable.compiler.intrinsics.columns import CAPACITY, one_by_one
from hittable.compiler.intrinsics.lanes import f64, i64
from hittable.compiler.intrinsics.memory import Row, layout, pointer_to
from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.queries.gpu_copies import GpuCopier
from hittable.queries.hits import CROSSING_ARRAYS, ArrayTypes
from hittable.queries.ray_arrays import OnDevice, RayArrays, host_copy, tail_of
from hittable.queries.stages import RAYS, TASK, TASK_BYTES, QueryWave
from hittable.runtime.device_array import DeviceArray
from hittable.runtime.gpu import Gpu
from hittable.runtime.gpu_waves import Waves
from hittable.runtime.program import Program

_INPUTS = {"origins": 0, "directions": 3, "t_min": 6, "t_max": 7}
"""This gives where each input begins in a wave's float64 copy of its chunk, in numbers for each ray."""

_AXIS = layout(size="i8", stride="i8")
_SOURCE = layout(data=pointer_to(), axes=pointer_to(_AXIS), last_stride="i8", axis_count="i4", is_double="i4")
"""A source is a caller's strided array. Its axes are the rays', the fastest first; `last_stride` leads from x to y."""

_INPUTS_AT = TASK_BYTES + RAYS.nbytes
_WAVE_BYTES = _INPUTS_AT + 8 * 8 * CAPACITY


def gather(wave: QueryWave) -> None:
    one_by_one(0, wave.task.total, _gather, wave.task)


def _gather(number: int, task: Row) -> None:
    for k, (name, size) in enumerate(zip(_INPUTS, (3, 3, 1, 1), strict=True)):
        source = task.sources.cast(_SOURCE)[k]
        if not source.data.is_null():
            start = _start_of(source, task.first + number)
            for axis in range(size):
                place = source.data + (start + axis * source.last_stride)
                value = place.cast(F64)[0] if source.is_double else f64(place.cast(F32)[0])
                getattr(task, name).cast(F64)[size * number + axis] = value


def _start_of(source: Row, ray: int) -> Any:
    start = i64(0)
    for k in range(source.axis_count):
        ray, index = divmod(ray, source.axes[k].size)
        start += index * source.axes[k].stride
    return start


class GpuRunner:
    def __init__(self, program: Program, gpu: Gpu) -> None:
        self._program, self._gpu, self._lock = program, gpu, threading.Lock()
        self._waves: Waves | None = None

    def copy_of(self, array: NDArray[Any] | OnDevice) -> NDArray[Any] | OnDevice:
        """Copy an array where it is."""
        return self._copier.copy_of(array) if isinstance(array, OnDevice) else host_copy(array)

    @cached_property
    def _copier(self) -> GpuCopier:
        return GpuCopier(self._gpu)

    def for_each_ray(self, rays: RayArrays, kinds: ArrayTypes, given: dict[str, Any] | None = None) -> dict[str, Any]:
        """Return arrays of those `kinds`. `given` has more of a TASK's arrays, with a number for each ray."""
        outputs = self._zeros(kinds, rays.shape)
        inputs = {name: x if isinstance(x, DeviceArray) else self._gpu.copy_of(x) for name, x in (given or {}).items()}
        self._run(rays, self._sources(rays), outputs | inputs, {})
        return _delivered(rays, outputs)

    def crossings(self, rays: RayArrays) -> dict[str, Any]:
        """Find all hits by tracing twice: to count each ray's, and then to put them in their places."""
        sources, places = self._sources(rays), self._gpu.zeros((rays.count,), np.int64)
        self._run(rays, sources, {"places": places}, {})
        counts = np.asarray(places)
        places._write(np.cumsum(counts) - counts)
        outputs = self._zeros(CROSSING_ARRAYS, (int(counts.sum()),))
        self._run(rays, sources, {"places": places}, outputs)
        return _delivered(rays, outputs)

    def _zeros(self, kinds: ArrayTypes, shape: tuple[int, ...]) -> dict[str, DeviceArray]:
        return {name: self._gpu.zeros(shape + tail, dtype) for name, (dtype, tail) in kinds.items()}

    def _sources(self, rays: RayArrays) -> list[Any]:
        """Return a table with a _SOURCE for each input, followed by all that it points to."""
        gpu, table, held = self._gpu, np.zeros(len(_INPUTS), _SOURCE), list[Any]()
        gpu.driver.do("cuCtxSynchronize")  # whichever stream is writing the caller's arrays
        for name, array in rays.arrays.items():
            if not isinstance(array, OnDevice):
                host = np.require(array, np.float32 if array.dtype == np.float32 else np.float64, ["C", "A"])
                copy = gpu.copy_of(host)
                array = OnDevice(host.shape, host.strides, host.dtype, copy._address, copy)
            elif rays.count and not gpu.driver.holds(array.address):
                raise InvalidValueError(f"{rays.places[name]} is not in the memory of 'cuda:{gpu.driver.number}'")
            strides = [stride * (size > 1) for size, stride in zip(array.shape, array.strides, strict=True)]
            last = strides.pop() if tail_of(name) else 0
            axes = gpu.copy_of(np.array(list(zip(rays.axes[::-1], strides[::-1], strict=False)), _AXIS))
            is_double = array.dtype.itemsize == 8
            table[list(_INPUTS).index(name)] = array.address, axes._address, last, len(strides), is_double
            held += [array, axes]
        return [gpu.copy_of(table), *held]

    def _run(
        self, rays: RayArrays, sources: list[Any], by_ray: dict[str, DeviceArray], whole: dict[str, DeviceArray]
    ) -> None:
        with self._lock:
            starts = np.arange(0, rays.count, CAPACITY)
            count = min(len(starts), self._gpu.room_for_waves(_WAVE_BYTES))
            if count and (self._waves is None or self._waves.count < count):
                self._waves = Waves(self._gpu, self._program, count, _WAVE_BYTES, TASK)
            while len(starts) and (waves := self._waves):
                some, starts = starts[: waves.count], starts[waves.count :]
                tasks = np.zeros(len(some), TASK)
                tasks["first"], tasks["total"], tasks["room"] = some, np.minimum(rays.count - some, CAPACITY), CAPACITY
                tasks["sources"], inputs = sources[0]._address, waves.addresses[: len(some)] + _INPUTS_AT
                for name, start in _INPUTS.items():
                    tasks[name] = inputs + 8 * CAPACITY * start
                for name, array in by_ray.items():
                    tasks[name] = array._address + some * (array.dtype.itemsize * math.prod(array.shape) // rays.count)
                for name, array in whole.items():
                    tasks[name] = array._address
                self._waves = None  # one that is interrupted still holds rays
                waves.run(tasks)
                self._waves = waves


def _delivered(rays: RayArrays, outputs: dict[str, DeviceArray]) -> dict[str, Any]:
    return outputs if rays.on_device else {name: np.asarray(array) for name, array in outputs.items()}
