"""Ray queries from NumPy."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.compiler.columns import CAPACITY
from hittable.errors import InvalidValueError
from hittable.fields.wording import brief
from hittable.geometry.hittable import Hittable, checked_hittable
from hittable.tracing.cast_program import cast_program, hit_arrays, run_chunk
from hittable.tracing.casting import Wanted
from hittable.tracing.hits import Crossings, Hits
from hittable.tracing.program import Program
from hittable.tracing.threads import in_parallel, thread_count
from hittable.tracing.world import World

_CHUNK = 32768

Result = TypeVar("Result")


class RayCaster:
    """Traces many rays at once, compiled, through a snapshot of `world`.

    Origins and directions are arrays of shape (..., 3). They broadcast against each other, `t_min` and `t_max`.
    A hit has `t_min < t < t_max`, in lengths of its direction. A surface that passes within rounding of either end is
    not hit, so a ray may start or end at a returned point. A ray that is infinite, NaN or without a direction misses.

    threads: how many to use; None is every core.

    `objects` lists what `object_id` refers to: each outermost named hittable, and each shape or mesh outside those.
    """

    def __init__(self, world: Hittable, *, threads: int | None = None) -> None:
        self._threads = thread_count(threads)
        self._world = World(checked_hittable("RayCaster", "world", world), self._threads)
        objects, self._object_ids = self._world.visible_objects()
        self.objects: tuple[Hittable, ...] = tuple(objects)
        self._programs: dict[Wanted, Program] = {}

    def cast(
        self, origins: ArrayLike, directions: ArrayLike, t_min: ArrayLike = 0.0, t_max: ArrayLike = math.inf
    ) -> Hits:
        """The closest hit of each ray."""
        rays = _Rays("cast", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        arrays = hit_arrays(rays.count)
        self._fill(Wanted.FIRST, rays, arrays)
        return Hits(**{name: rays.shaped(array) for name, array in arrays.items()}, _objects=self.objects)

    def occluded(
        self, origins: ArrayLike, directions: ArrayLike, t_min: ArrayLike = 0.0, t_max: ArrayLike = math.inf
    ) -> NDArray[np.bool_]:
        """Whether each ray hits anything."""
        rays = _Rays("occluded", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        blocked = np.zeros(rays.count, bool)
        self._fill(Wanted.ANY, rays, {"front_face": blocked})
        return rays.shaped(blocked)

    def cast_all(
        self, origins: ArrayLike, directions: ArrayLike, t_min: ArrayLike = 0.0, t_max: ArrayLike = math.inf
    ) -> Crossings:
        """Every crossing of each ray, in order. An edge or a vertex that faces share is crossed once."""
        rays = _Rays("cast_all", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        program = self._program(Wanted.ALL)

        def empty(size: int) -> dict[str, NDArray[Any]]:
            return hit_arrays(size) | {"ray": np.zeros(size, np.int32)}

        def cross(chunk: slice, inputs: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
            buffers = empty(_CHUNK + CAPACITY)
            pieces = [
                {name: array[:found].copy() for name, array in buffers.items()}
                for found in run_chunk(program, inputs | buffers, len(buffers["t"]))
            ]
            found = _joined(pieces)
            found["ray"] = found["ray"].astype(np.int64) + chunk.start
            order = np.lexsort((found["t"], found["ray"]))
            return {name: array[order] for name, array in found.items()}

        nothing = empty(0) | {"ray": np.zeros(0, np.int64)}
        return Crossings(**_joined([nothing, *self._each_chunk(rays, cross)]), _objects=self.objects)

    def contains(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether each point is inside a solid: a shape with `contains`, a closed mesh, or a combination of them."""
        given, test = _Rays("contains", points=points), self._world.point_test()
        inside = np.zeros(given.count, bool)
        self._each_chunk(given, lambda chunk, inputs: test(inputs["points"], inside[chunk]))
        return given.shaped(inside)

    def _fill(self, wanted: Wanted, rays: "_Rays", outputs: dict[str, NDArray[Any]]) -> None:
        program = self._program(wanted)

        def fill(chunk: slice, inputs: dict[str, NDArray[Any]]) -> list[int]:
            return list(run_chunk(program, inputs | {name: array[chunk] for name, array in outputs.items()}, CAPACITY))

        self._each_chunk(rays, fill)

    def _each_chunk(self, rays: "_Rays", work: Callable[[slice, dict[str, NDArray[Any]]], Result]) -> list[Result]:
        size = min(_CHUNK, max(CAPACITY, -(-rays.count // self._threads)))
        chunks = [slice(start, min(start + size, rays.count)) for start in range(0, rays.count, size)]
        results = in_parallel(lambda chunk: work(chunk, rays.part(chunk)), chunks, self._threads)
        self._world.faults.warn()
        return results

    def _program(self, wanted: Wanted) -> Program:
        if wanted not in self._programs:
            self._programs[wanted] = cast_program(self._world, wanted, self._object_ids)
        return self._programs[wanted]

    def __repr__(self) -> str:
        return f"<RayCaster of {len(self.objects)} objects>"


class _Rays:
    """The caller's arrays, broadcast but not copied."""

    def __init__(self, method: str, **given: ArrayLike) -> None:
        arrays = {name: _numbers(method, name, value) for name, value in given.items()}
        tails = {name: () if name.startswith("t_") else (3,) for name in arrays}
        for name, array in arrays.items():
            if tails[name] and array.shape[-1:] != (3,):
                raise InvalidValueError(f"{method}: {name} must have shape (..., 3), not {array.shape}")
        try:
            self.shape = np.broadcast_shapes(*(x.shape[: x.ndim - len(tails[name])] for name, x in arrays.items()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
            raise InvalidValueError(f"{method}: the shapes do not broadcast together: {shapes}") from None
        if "t_min" in arrays and np.isneginf(arrays["t_min"]).any():
            raise InvalidValueError(f"{method}: t_min may be negative, but not -inf")
        self.count, self._axes = math.prod(self.shape), self.shape or (1,)
        self._arrays = {name: np.broadcast_to(array, self._axes + tails[name]) for name, array in arrays.items()}

    def part(self, chunk: slice) -> dict[str, NDArray[np.float64]]:
        index = chunk if len(self._axes) == 1 else np.unravel_index(np.arange(chunk.start, chunk.stop), self._axes)
        return {name: np.require(array[index], np.float64, ["C", "A"]) for name, array in self._arrays.items()}

    def shaped(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.reshape(self.shape + array.shape[1:])


def _numbers(method: str, name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "fiu":
        raise InvalidValueError(f"{method}: {name} must be an array of numbers, not {brief(value)}")
    return array


def _joined(pieces: list[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
