"""A caller's arrays of rays, on the host or on a GPU, checked and broadcast but not copied."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief
from hittable.runtime.threads import in_parallel

_SAMPLE = 63
_LEAST_SHARE = 2**20
"""Fewer bytes than this are not worth a thread of their own."""


class OnDevice(NamedTuple):
    """An array on a GPU, as its `__cuda_array_interface__` describes it. `owner` keeps the memory alive."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    address: int
    owner: Any

    def on_host(self) -> NDArray[Any]:
        """Download it. Its `owner` must be a `DeviceArray`."""
        return np.ndarray(
            self.shape, self.dtype, np.asarray(self.owner), self.address - self.owner._address, self.strides
        )


def tail_of(name: str) -> tuple[int, ...]:
    return () if name.startswith("t_") else (3,)


def host_copy(array: Any, threads: int = 1) -> NDArray[Any]:
    """Return a copy, which stays broadcast along the axes that the array is."""
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    copy, count = np.empty(distinct.shape, array.dtype), min(threads, distinct.nbytes // _LEAST_SHARE)
    if count < 2:
        copy[...] = distinct
    else:
        pieces = zip(*(np.array_split(x, count, int(np.argmax(x.shape))) for x in (copy, distinct)), strict=True)
        in_parallel(lambda pair: np.copyto(*pair), list(pieces), threads)
    return np.broadcast_to(copy, array.shape)


class RayArrays:
    """A query's input arrays. `given` has them under TASK's names; `names` has the caller's where those differ."""

    def __init__(self, method: str, names: dict[str, str] | None = None, **given: Any) -> None:
        self.places = {name: f"{method}: {(names or {}).get(name, name)}" for name in given}
        self.arrays = arrays = {name: _numbers(self.places[name], value) for name, value in given.items()}
        for name, array in arrays.items():
            if tail_of(name) and array.shape[-1:] != (3,):
                raise InvalidValueError(f"{self.places[name]} must have shape (..., 3), not {array.shape}")
        try:
            self.shape = np.broadcast_shapes(
                *(x.shape[:-1] if tail_of(name) else x.shape for name, x in arrays.items())
            )
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.shape)
            raise InvalidValueError(f"{method}: the shapes do not broadcast together: {shapes}") from None
        if isinstance(t_min := arrays.get("t_min"), np.ndarray) and np.isneginf(t_min).any():
            raise InvalidValueError(f"{method}: t_min may be negative, but not -inf")
        self.count, self.axes = math.prod(self.shape), self.shape or (1,)
        self.on_device = [name for name, array in arrays.items() if isinstance(array, OnDevice)]

    def typical_origin(self) -> NDArray[np.float64]:
        """Return the median of some of the finite origins; NaN if there are none, or they are on a GPU."""
        origins = self.arrays["origins"]
        if isinstance(origins, np.ndarray) and origins.size:
            rows = np.linspace(0, origins.size // 3 - 1, _SAMPLE).astype(np.intp)
            some = np.atleast_2d(origins)[np.unravel_index(rows, origins.shape[:-1] or (1,))].astype(np.float64)
            if len(some := some[np.isfinite(some).all(axis=1)]):
                return np.sort(some, axis=0)[len(some) // 2]  # type: ignore[no-any-return]
        return np.full(3, np.nan)

    def part(self, chunk: slice) -> dict[str, NDArray[np.float64]]:
        index = chunk if len(self.axes) == 1 else np.unravel_index(np.arange(chunk.start, chunk.stop), self.axes)
        whole = {
            name: np.broadcast_to(np.asarray(array), self.axes + tail_of(name)) for name, array in self.arrays.items()
        }
        return {name: np.require(array[index], np.float64, ["C", "A"]) for name, array in whole.items()}


def _numbers(place: str, value: Any) -> NDArray[Any] | OnDevice:
    if isinstance(value, OnDevice):
        return value
    if hasattr(value, "__cuda_array_interface__"):
        return _on_device(place, value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "fiu":
        raise InvalidValueError(f"{place} must be an array of numbers, not {brief(value)}")
    return array


def _on_device(place: str, value: Any) -> OnDevice:
    given = value.__cuda_array_interface__
    shape, dtype, address = tuple(given["shape"]), np.dtype(given["typestr"]), given["data"][0]
    if dtype not in (np.float32, np.float64) or given.get("mask") is not None:
        raise InvalidValueError(f"{place} is on a GPU, where it must be float32 or float64 with no mask, not {dtype}")
    strides = given.get("strides") or [dtype.itemsize * math.prod(shape[k + 1 :]) for k in range(len(shape))]
    if any(number % dtype.itemsize for number in (address, *strides)):
        raise InvalidValueError(f"{place} is on a GPU, where its numbers must be aligned")
    return OnDevice(shape, tuple(strides), dtype, address, value)
