"""Putting a render's program together: each stage with its job."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.compiler.intrinsics.memory import allocated
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form
from hittable.runtime.program import Program
from hittable.scene.origin import points_of, recentred
from hittable.wavefront.job import JOB


class Stages:
    def __init__(self, world: Accelerator) -> None:
        self.world, self.device, self.program = world, world.device, Program(world.device)
        self._shared = np.zeros(1, JOB)
        self._memory: list[Any] = []
        self.share(placements=world.placements_address, faults=world.faults.address)

    def finished(self) -> Program:
        """The program so far. Stages that are added later begin another."""
        program, self.program = self.program, Program(self.device)
        program.finish()
        return program

    def share(self, **fields: Any) -> None:
        """Set fields for every job from now on. An array that is given for a pointer is copied."""
        for name, value in fields.items():
            if JOB[name].metadata and isinstance(value, np.ndarray):
                self._memory.append(allocated(value, value.dtype))
                value = self.device.address_of(self._memory[-1])
            self._shared[name] = value

    def job(self, **fields: Any) -> NDArray[Any]:
        job = self._shared.copy()
        for name, value in fields.items():
            job[name] = value
        return job

    def add(self, title: str, function: Callable[..., Any], *constants: Hashable, **fields: Any) -> None:
        self.program.add(self.device.stage(title, function, *constants), self.program.hold(self.job(**fields), JOB))

    def placed(self, plugins: Sequence[Any], are_moved: bool = False) -> tuple[Form, dict[str, Any]]:
        """The form of cameras, lights or backgrounds, and their job's fields. With `Point` fields they are moved."""
        shift = np.zeros(3) if are_moved else self.world.origin
        if points_of(plugins[0]):
            plugins, shift = [recentred(plugin, shift) for plugin in plugins], np.zeros(3)
        batch = Batch.of(plugins)
        rows = batch.rows(locate=self.device.address_of)
        self._memory += [batch, rows]
        self.world.faults.watch([batch.form])
        return batch.form, {"rows": self.device.address_of(rows), "count": len(rows), "shift": shift}
