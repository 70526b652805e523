"""Stages, and the compiled loop that runs a list of them over one wave's memory without the GIL."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, ParamSpec, Self

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.checks import STATUS
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.codegen.emitter import Emitter
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, allocate, allocated, layout, pointer_to
from hittable.compiler.targets.kernels import Kernel, kernel, remembered, translate, written
from hittable.compiler.targets.parameters import Call, marshalled, run_call
from hittable.compiler.targets.status import Status
from hittable.runtime.device import CPU, Device

P = ParamSpec("P")
ENGINE = "the renderer"
"""The title of a stage that holds no class's code."""

STEP = layout(kernel=pointer_to(), arguments=pointer_to(), number="i4", jump="i4")
"""One stage of a program. If its kernel returns true, `jump` is the next step."""

_RUN = layout(steps=pointer_to(STEP), count="i8", status=pointer_to(STATUS))


class Stage:
    """A function that works on a whole wave, with its arguments. `title` says whose code it compiles, for messages.

    `hittable.compiler.targets.parameters` tells how the function's annotations pass its arguments.
    """

    def __init__(self, title: str, function: Callable[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> None:
        self.title = title
        self._call = Call(function, dict(zip(function.__code__.co_varnames, args, strict=False), **kwargs))
        self._callees: Sequence[Kernel] = ()
        self._compiled: tuple[Kernel, NDArray[Any]] | None = None

    def calling(self, callees: Sequence[Kernel]) -> Self:
        """Name the kernels that the stage may call through a pointer, which a GPU must know in advance."""
        self._callees = callees
        return self

    def compiled(self, device: Device) -> tuple[Kernel, NDArray[Any]]:
        """Return the kernel and its argument record. A stage belongs to the first device that it is compiled for."""
        if self._compiled is None:
            signature, record = marshalled(self._call, device.address_of)
            self._compiled = device.stage(self.title, run_call, signature, calls=self._callees), record
        return self._compiled

    def frame_words(self, device: Device) -> Mapping[str, int]:
        """Return the sizes of the frames of the stage's coroutine. It translates the stage, but does not compile it."""
        signature = marshalled(self._call, device.address_of)[0]

        def measured() -> Kernel:
            out = translate(run_call, signature)[1] if device is CPU else written(Emitter(1, F32), run_call, signature)
            return Kernel(0, frozenset(), out.dependencies, frame_words=out.frame_words)

        return remembered(("frames", device is CPU, signature), measured).frame_words

    def run(self, device: Device, memory: NDArray[Any]) -> None:
        """Run the stage by itself, with `memory` as its wave."""
        device.run(*self.compiled(device), memory)


class Loop(NamedTuple):
    """Stages that run again for as long as the last of them returns true."""

    stages: Sequence["Stage | Loop"]


Stages = list[Stage | Loop]


def attributes_read(stages: Iterable[Stage | Loop], device: Device) -> frozenset[str]:
    """Compile stages, and return each "Class.attribute" that they read."""
    return frozenset(read for stage, _ in _flattened(stages, 0) for read in stage.compiled(device)[0].reads)


def _flattened(stages: Iterable[Stage | Loop], number: int) -> Iterator[tuple[Stage, int]]:
    """Yield each stage with the number of the step that it jumps to. The first has `number`."""
    for each in stages:
        steps = [(each, number + 1)] if isinstance(each, Stage) else list(_flattened(each.stages, number))
        yield from steps[:-1]
        yield steps[-1][0], number + isinstance(each, Stage)
        number += len(steps)


class Program:
    """Stages compiled for a device. `steps` has a STEP for each. Running it adds the messages of faults to `faults`.

    reads: each "Class.attribute" that they read.
    """

    def __init__(self, device: Device, stages: Iterable[Stage | Loop], faults: set[str] | None = None) -> None:
        self.faults = set() if faults is None else faults
        self.device, self._stages = device, list(_flattened(stages, 0))  # they hold the arrays that records point to
        kernels, records = zip(*(stage.compiled(device) for stage, _ in self._stages), strict=True)
        self.reads = frozenset[str]().union(*(each.reads for each in kernels))
        size = -(-max(record.nbytes for record in records) // 16) * 16
        self._records = allocated(np.frombuffer(b"".join(x.tobytes().ljust(size) for x in records), np.uint8), np.uint8)
        self.steps = steps = allocate(len(kernels), STEP)
        steps["kernel"], steps["number"] = [each.address for each in kernels], np.arange(len(steps))
        steps["arguments"] = device.address_of(self._records) + size * np.arange(len(steps))
        steps["jump"] = [jump for _, jump in self._stages]
        self._run_steps = kernel(ENGINE, _run_steps) if device is CPU else None

    def run(self, memory: NDArray[Any], status: Status | None = None) -> bool:
        """Run on the CPU, and return whether the end was reached. Another thread may cancel `status`."""
        assert self._run_steps
        status = status or Status()
        run = np.array([(address_of(self.steps), len(self.steps), status.address)], _RUN)
        has_ended = self._run_steps(run, memory, status)
        self.faults |= status.faults()
        return bool(has_ended)


def _run_steps(run: Annotated[Row, _RUN], memory: Pointer) -> bool:
    k = 0
    while k < run.count:
        if run.status[0].stop:
            return False
        step = run.steps[k]
        k = step.jump if step.kernel.call(step.arguments, memory) else k + 1
    return not run.status[0].stop
