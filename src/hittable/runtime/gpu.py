"""An NVIDIA GPU as a device. A thread block does what one thread does on the CPU."""

import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hittable.compiler.codegen.checks import STATUS
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import block_number
from hittable.compiler.intrinsics.lanes import i64
from hittable.compiler.intrinsics.memory import Row, address_of, layout, pointer_to
from hittable.compiler.targets import ptx
from hittable.compiler.targets.kernels import Kernel, remembered, reporting_llvm_errors
from hittable.compiler.targets.status import Status
from hittable.errors import DeviceError
from hittable.runtime.device import Device
from hittable.runtime.device_array import DeviceArray
from hittable.runtime.driver import Driver
from hittable.runtime.program import STEP

WAVES = layout(status=STATUS, memory=pointer_to(), stride="i8", positions=pointer_to(I32))
"""`positions` has the number of each wave's next step."""

_ALIGNMENT = 256
_WAVES_PER_MULTIPROCESSOR = 16


def _launched(
    step: Annotated[Row, STEP], waves: Annotated[Row, WAVES], function: Callable[..., Any], constants: tuple[Any, ...]
) -> None:
    """Run a stage on the waves whose turn it is. Each keeps its own place, so the host need not ask how a loop went."""
    position = waves.positions + block_number()
    if position[0] == step.number:
        again = function(step.arguments, waves.memory + i64(block_number()) * waves.stride, *constants)
        position[0] = step.jump if again else step.number + 1


class _DeviceCopy(NamedTuple):
    """The copy of a host array. It begins `start` bytes in, so that it is aligned as the original is."""

    array: DeviceArray
    start: int
    original: weakref.ref[NDArray[Any]]


class Gpu(Device):
    def __init__(self, number: int) -> None:
        self.driver = driver = Driver(number)
        capability = driver.attribute("COMPUTE_CAPABILITY_MAJOR"), driver.attribute("COMPUTE_CAPABILITY_MINOR")
        if capability < ptx.OLDEST_CAPABILITY:
            has, needs = ("{}.{}".format(*version) for version in (capability, ptx.OLDEST_CAPABILITY))
            raise DeviceError(f"device 'cuda:{number}' has compute capability {has}, and {needs} is needed")
        self._threads = min(ptx.MOST_THREADS, driver.attribute("MAX_THREADS_PER_BLOCK"))
        self._most_waves = _WAVES_PER_MULTIPROCESSOR * driver.attribute("MULTIPROCESSOR_COUNT")
        self._copies: dict[int, _DeviceCopy] = {}
        self._functions: dict[bytes, int] = {}
        self._lock = threading.Lock()

    def stage(
        self, title: str, function: Callable[..., Any], *constants: Hashable, calls: Sequence[Kernel] = ()
    ) -> Kernel:
        def make() -> Kernel:
            text, out = ptx.entry(_launched, (function, constants), calls)
            with reporting_llvm_errors(title):
                code = ptx.assembly(text, f"{title} for the GPU")
            if code not in self._functions:
                self._functions[code] = self.driver.load(code, ptx.ENTRY)
            return Kernel(self._functions[code], frozenset(out.reads), out.dependencies)

        return remembered((self, function, constants, frozenset(each.address for each in calls)), make)

    def callee(
        self, title: str, function: Callable[..., Any], *constants: Hashable, calls: Sequence[Kernel] = ()
    ) -> Kernel:
        key = Gpu, function, constants, frozenset(each.address for each in calls)
        return remembered(key, lambda: ptx.callee(function, constants, calls))

    def address_of(self, array: NDArray[Any] | None) -> int:
        if array is None:
            return 0
        found, start = self._uploaded(array)
        return found.array._address + start

    def send(self, array: NDArray[Any]) -> None:
        found, start = self._uploaded(array)
        found.array._write(array, start)

    def fetch(self, array: NDArray[Any]) -> None:
        found, start = self._uploaded(array)
        found.array._read(array, start)

    def _uploaded(self, array: NDArray[Any]) -> tuple[_DeviceCopy, int]:
        """Return the copy of the whole array that this views, and the offset of the view. It lives as long as that."""
        whole = array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        key, copies = id(whole), self._copies
        with self._lock:
            if key not in copies:
                start = address_of(whole) % _ALIGNMENT
                original = weakref.ref(whole, lambda _: copies.pop(key, None))
                copy = self.empty((start + whole.nbytes,), np.uint8)._write(whole, start)
                copies[key] = _DeviceCopy(copy, start, original)
        return copies[key], copies[key].start + address_of(array) - address_of(whole)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        return DeviceArray(self.driver, shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        return self.empty(shape, dtype)._fill(0)

    def copy_of(self, array: NDArray[Any]) -> DeviceArray:
        return self.empty(array.shape, array.dtype)._write(np.ascontiguousarray(array))

    def room_for_waves(self, size: int) -> int:
        """Return how many to run at once: enough to fill the GPU, in no more than half of its free memory."""
        return max(1, min(self._most_waves, self.driver.free_bytes() // 2 // size))

    def waves_record(self, memory: DeviceArray, stride: int, positions: DeviceArray) -> DeviceArray:
        return self.copy_of(np.array([((0, 0, 0), memory._address, stride, positions._address)], WAVES))

    def launch(self, steps: list[tuple[int, int]], waves: int, count: int) -> None:
        """Queue stages, each with the address of its STEP, for `count` waves at the address of a WAVES."""
        self.driver.launch(steps, waves, count, self._threads)

    def run(self, stage: Kernel, record: NDArray[Any], memory: NDArray[Any]) -> None:
        arguments, wave, position = self.copy_of(record), self.copy_of(memory), self.zeros((1,), np.int32)
        step = self.copy_of(np.array([(0, arguments._address, 0, 0)], STEP))
        waves = self.waves_record(wave, 0, position)
        self.launch([(stage.address, step._address)], waves._address, 1)
        status_of(waves)
        wave._read(memory)


def status_of(waves: DeviceArray) -> Status:
    """Wait for the launches that were given a WAVES, and return its status. An endless loop raises."""
    status = Status()
    waves._read(status.words)
    status.raise_if_endless()
    return status
