"""A list of stages, and the small compiled driver that runs it over one thread's memory without the GIL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.memory import Layout, Pointer, address_of, allocated, layout, pointer_to
from hittable.compiler.targets.kernels import Kernel, kernel
from hittable.runtime.device import CPU, Device

_STEP = layout(kernel=pointer_to(), arguments=pointer_to(), offset="i4", jump="i4")
_PROGRAM = layout(steps=pointer_to(_STEP), stop=pointer_to(I32), count="i4")


class Program:
    """Each stage is called with its own arguments, and with the thread's memory from `offset` bytes on."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.steps: list[tuple[int, int, int, int]] = []
        self._memory: list[Any] = []
        self._stop = allocated(np.zeros(1), np.int32)
        self._finished: tuple[Kernel, int] | None = None

    def hold(self, values: Any, kind: Layout | type) -> int:
        """The address of a copy that lasts as long as the program."""
        self._memory.append(allocated(np.array(values, kind), kind))
        return self.device.address_of(self._memory[-1])

    def add(self, stage: Kernel, arguments: int = 0, offset: int = 0) -> None:
        self.steps.append((stage.address, arguments, offset, len(self.steps) + 1))

    @contextmanager
    def repeated(self) -> Iterator[None]:
        """The stages added inside run again for as long as the last of them returns true."""
        start = len(self.steps)
        yield
        self.steps[-1] = (*self.steps[-1][:3], start)

    def finish(self) -> None:
        if self.device is not CPU:
            return
        record = self.hold(self.steps, _STEP), address_of(self._stop), len(self.steps)
        self._finished = kernel("the renderer", _drive), self.hold([record], _PROGRAM)

    def run(self, memory: int) -> bool:
        """On the memory at that address. Returns whether it ran to its end."""
        assert self._finished
        driver, record = self._finished
        return bool(driver.at_addresses(record, memory))

    def stop(self) -> None:
        """Make every run end after its present stage."""
        self._stop[0] = 1


def _drive(first: Pointer, memory: Pointer) -> bool:
    program, k = first.cast(_PROGRAM)[0], 0
    while k < program.count:
        if program.stop[0]:
            return False
        step = program.steps[k]
        k = step.jump if step.kernel.call(step.arguments, memory + step.offset) else k + 1
    return True
