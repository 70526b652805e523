"""An array in a GPU's memory."""

import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hittable.compiler.intrinsics.memory import address_of
from hittable.runtime.driver import Driver


class DeviceArray:
    """A GPU array, which CuPy, PyTorch and Numba take without a copy. `numpy.asarray` copies it to the host."""

    def __init__(self, driver: Driver, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._driver, self._bytes = driver, math.prod(shape) * self.dtype.itemsize
        self._address = driver.allocate(self._bytes)
        weakref.finalize(self, driver.free, self._address).atexit = False

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        data = self._address if self._bytes else 0, False
        return {"shape": self.shape, "typestr": self.dtype.str, "data": data, "strides": None, "version": 3}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a GPU cannot reach the host without a copy")
        array = np.empty(self.shape, self.dtype)
        self._read(array)
        return np.asarray(array, dtype)

    def __repr__(self) -> str:
        return f"<{self.dtype} array of shape {self.shape} on cuda:{self._driver.number}>"

    def _fill(self, byte: int) -> "DeviceArray":
        if self._bytes:
            self._driver.do("cuMemsetD8_v2", self._address, byte, self._bytes)
        return self

    def _write(self, array: NDArray[Any], start: int = 0) -> "DeviceArray":
        """Upload a contiguous array, from byte `start` on."""
        if array.nbytes:
            self._driver.do("cuMemcpyHtoD_v2", self._address + start, address_of(array), array.nbytes)
        return self

    def _read(self, array: NDArray[Any], start: int = 0) -> None:
        """Download into an array, once the kernels that are queued have finished."""
        if array.nbytes:
            self._driver.do("cuMemcpyDtoH_v2", address_of(array), self._address + start, array.nbytes)
