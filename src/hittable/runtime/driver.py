"""The CUDA driver API, which is all that running on a GPU needs."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

from hittable.errors import DeviceError

PROTOTYPES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorString": [c_int, POINTER(c_char_p)],
    "cuDeviceGetCount": [POINTER(c_int)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuCtxSynchronize": [],
    "cuCtxGetLimit": [POINTER(c_size_t), c_int],
    "cuCtxSetLimit": [c_int, c_size_t],
    "cuMemGetInfo_v2": [POINTER(c_size_t), POINTER(c_size_t)],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemsetD8_v2": [c_uint64, c_ubyte, c_size_t],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
    "cuPointerGetAttribute": [c_void_p, c_int, c_uint64],
    "cuModuleLoadData": [POINTER(c_void_p), c_char_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuFuncGetAttribute": [POINTER(c_int), c_int, c_void_p],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
}
CONSTANTS = {
    "CUDA_ERROR_OUT_OF_MEMORY": 2,
    "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK": 1,
    "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT": 16,
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": 75,
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR": 76,
    "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL": 9,
    "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES": 3,
    "CU_LIMIT_STACK_SIZE": 0,
}
LIBRARY = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"


def library() -> Any:
    try:
        return ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise DeviceError(f"device 'cuda' needs NVIDIA's driver, which was not found: {error}") from None


class Driver:
    """One GPU, in the primary context that other libraries in the process use too. Any thread may call it."""

    def __init__(self, number: int) -> None:
        self.number, self._functions, self._context = number, {}, c_void_p()
        loaded = library()
        for name, arguments in PROTOTYPES.items():
            self._functions[name] = ctypes.cast(getattr(loaded, name), ctypes.CFUNCTYPE(c_int, *arguments))
        self._call("cuInit", 0)
        if number >= (count := self._ask(c_int, "cuDeviceGetCount")):
            raise DeviceError(f"there is no device 'cuda:{number}': this machine has {count}, numbered from 0")
        self._device = self._ask(c_int, "cuDeviceGet", number)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), self._device)

    def attribute(self, name: str) -> int:
        return self._ask(c_int, "cuDeviceGetAttribute", CONSTANTS[f"CU_DEVICE_ATTRIBUTE_{name}"], self._device)

    def free_bytes(self) -> int:
        with self._current():
            return self._ask(c_size_t, "cuMemGetInfo_v2", byref(c_size_t()))

    def allocate(self, size: int) -> int:
        with self._current():
            return self._ask(c_uint64, "cuMemAlloc_v2", max(size, 1))

    def free(self, address: int) -> None:
        with contextlib.suppress(DeviceError):  # after a failure or a fork, the memory has gone with the context
            self.do("cuMemFree_v2", address)

    def holds(self, address: int) -> bool:
        number = c_int(-1)
        with contextlib.suppress(DeviceError):
            self.do("cuPointerGetAttribute", byref(number), CONSTANTS["CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL"], address)
        return number.value == self.number

    def load(self, ptx: bytes, entry: str) -> int:
        """Return a function, and reserve its stack for every thread that the GPU can hold.

        The first launch would do that too, but `free_bytes` would then have promised the memory to something else.
        """
        with self._current():
            module = self._ask(c_void_p, "cuModuleLoadData", ptx)
            function = self._ask(c_void_p, "cuModuleGetFunction", module, entry.encode())
            stack = self._ask(c_int, "cuFuncGetAttribute", CONSTANTS["CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES"], function)
            if stack > self._ask(c_size_t, "cuCtxGetLimit", CONSTANTS["CU_LIMIT_STACK_SIZE"]):
                self._call("cuCtxSetLimit", CONSTANTS["CU_LIMIT_STACK_SIZE"], stack)
            return function

    def launch(self, launches: list[tuple[int, int]], second: int, blocks: int, threads: int) -> None:
        """Queue each function with its own first argument, and return without waiting."""
        arguments = (c_uint64 * 2)(0, second)
        places = (c_void_p * 2)(ctypes.addressof(arguments), ctypes.addressof(arguments) + 8)
        with self._current():
            for function, arguments[0] in launches:
                self._call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, places, None)

    def do(self, name: str, *arguments: Any) -> None:
        with self._current():
            self._call(name, *arguments)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._functions["cuCtxPopCurrent_v2"](byref(c_void_p()))

    def _ask(self, kind: Any, name: str, *arguments: Any) -> int:
        answer = kind()
        self._call(name, byref(answer), *arguments)
        return int(answer.value)

    def _call(self, name: str, *arguments: Any) -> None:
        status = self._functions[name](*arguments)
        if status == CONSTANTS["CUDA_ERROR_OUT_OF_MEMORY"]:
            raise DeviceError(f"device 'cuda:{self.number}' has too little free memory for this; 'cpu' may have enough")
        if status:
            text = c_char_p(b"an unknown error")
            self._functions["cuGetErrorString"](status, byref(text))
            raise DeviceError(
                f"device 'cuda:{self.number}' failed in {name}: {(text.value or b'').decode()} ({status})"
            )
