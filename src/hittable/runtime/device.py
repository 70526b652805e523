"""A device is where stages run and their arrays live. The base class is the CPU."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from numpy.typing import NDArray

from hittable.compiler.intrinsics.memory import address_of
from hittable.compiler.targets.kernels import Kernel, kernel


class Device:
    def stage(
        self, title: str, function: Callable[..., Any], *constants: Hashable, calls: Sequence[Kernel] = ()
    ) -> Kernel:
        """Compile a kernel that works on a whole wave. `calls` are all that it may call through a pointer."""
        return kernel(title, function, *constants)

    callee = stage
    """Compile a kernel that other kernels call for one ray."""

    def address_of(self, array: NDArray[Any] | None) -> int:
        """Return the address at which kernels find an array, for as long as it lives."""
        return address_of(array)

    def send(self, array: NDArray[Any]) -> None:
        """Have kernels see that the host has changed the array."""

    def fetch(self, array: NDArray[Any]) -> None:
        """Have the host see what kernels have stored in the array."""

    def run(self, stage: Kernel, record: NDArray[Any], memory: NDArray[Any]) -> None:
        """Run one stage on one wave, given its argument record."""
        stage(record, memory)


CPU = Device()
