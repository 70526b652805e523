"""What a cast keeps so that more can be found out about its hits later."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.queries.cpu_runner import CpuRunner
from hittable.queries.gpu_runner import GpuRunner
from hittable.queries.ray_arrays import OnDevice, RayArrays, tail_of

Detail = Literal["geometric_normal", "albedo"]
Runner = CpuRunner | GpuRunner


class KeptRays:
    """Copies of a cast's rays and of each hit's t, which the caller cannot change, and where each hit was.

    It takes `placement` and `part_primitive` out of `results`. `runner_for` compiles a detail.
    """

    def __init__(
        self,
        rays: RayArrays,
        results: dict[str, Any],
        world: Accelerator,
        runner: Runner,
        runner_for: Callable[[Detail], Runner],
    ) -> None:
        self._places = {name: results.pop(name) for name in ("placement", "part_primitive")}
        self._rays = {name: runner.copy_of(rays.arrays[name]) for name in ("origins", "directions", "t_min")}
        self._t = runner.copy_of(RayArrays("cast", t_max=results["t"]).arrays["t_max"])
        self._ray_numbers = np.array(results["ray"]) if "ray" in results else None
        self._axes, self._faults, self._runner_for = rays.axes, world.faults, runner_for

    def evaluate(self, detail: Detail) -> Any:
        arrays = self._rays
        if self._ray_numbers is not None:
            index = np.unravel_index(self._ray_numbers, self._axes)
            on_host = {name: x.on_host() if isinstance(x, OnDevice) else x for name, x in arrays.items()}
            arrays = {name: np.broadcast_to(x, self._axes + tail_of(name))[index] for name, x in on_host.items()}
        rays, runner = RayArrays(detail, None, **arrays, t_max=self._t), self._runner_for(detail)
        values = runner.for_each_ray(rays, {"normal": (np.float32, (3,))}, self._places)["normal"]
        self._faults.warn(stacklevel=6)
        return values

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """It is pickled as None, since it leads to machine code."""
        return type(None), ()
