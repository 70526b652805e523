"""The driver's functions, called through C as the real ones are."""

import collections
import ctypes
import functools
import re
import threading
from unittest import mock

from hittable.compiler.targets import cache, optimiser, ptx
from hittable.runtime.driver import CONSTANTS, PROTOTYPES
from hittable.runtime.gpu import Gpu
from simulated_gpu.blocks import Blocks
from simulated_gpu.memory import Memory

_FAILED = 719
_THREADS = 32
"""Blocks are smaller than a real GPU's unless a test says otherwise, since each thread costs time at every barrier."""

_ANYWHERE = ("cuInit", "cuGetErrorString", "cuDevice", "cuCtxPush")
"""The functions that need no current context."""


class SimulatedDriver:
    """`calls` counts each function's, and `uploaded` the bytes sent.

    Memory is reserved for a stack of `stack_limit` bytes for each of `resident_threads`.
    """

    def __init__(self):
        self.memory, self.calls, self.uploaded = Memory(), collections.Counter(), 0
        self.attributes = {
            "MAX_THREADS_PER_BLOCK": _THREADS,
            "MULTIPROCESSOR_COUNT": 1,
            "COMPUTE_CAPABILITY_MAJOR": 9,
            "COMPUTE_CAPABILITY_MINOR": 0,
        }
        self.stack_limit, self.resident_threads, self._stack_sizes = 1024, 0, {}
        self._blocks, self._sources, self._functions = Blocks(self.memory), {}, {}
        self._address_of = functools.cache(self._loaded)
        self._assembly, self._complaint = ptx.assembly, b""
        self._lock, self._contexts = threading.RLock(), collections.Counter()
        self.opened = functools.cache(Gpu)
        for name, arguments in PROTOTYPES.items():
            setattr(self, name, ctypes.CFUNCTYPE(ctypes.c_int, *arguments)(self._guarded(name)))

    def assembly(self, text, title):
        """Stands in for `ptx.assembly`, to learn what each PTX text was written from, before and after the passes."""
        emit = ptx.machine().emit_assembly

        def emit_assembly(module):
            cache.keep(_optimised_key(text), str(module).encode())
            return emit(module)

        with mock.patch.object(ptx.machine(), "emit_assembly", emit_assembly):
            code = self._assembly(text, title)
        self._sources[code] = text
        return code

    def _guarded(self, name):
        def guarded(*arguments):
            with self._lock:
                self.calls[name] += 1
                try:
                    assert name.startswith(_ANYWHERE) or self._contexts[threading.get_ident()], "no current context"
                    return getattr(self, f"_{name.removesuffix('_v2')}")(*arguments) or 0
                except Exception as error:
                    self._complaint = repr(error).encode()
                    return _FAILED

        return guarded

    def _cuInit(self, flags):
        assert flags == 0

    def _cuGetErrorString(self, _, text):
        text[0] = self._complaint

    def _cuDeviceGetCount(self, count):
        count[0] = 1

    def _cuDeviceGet(self, simulated, number):
        simulated[0] = number

    def _cuDeviceGetAttribute(self, value, which, _):
        (value[0],) = [x for name, x in self.attributes.items() if CONSTANTS[f"CU_DEVICE_ATTRIBUTE_{name}"] == which]

    def _cuDevicePrimaryCtxRetain(self, context, _):
        context[0] = id(self)

    def _cuCtxPushCurrent(self, context):
        assert context == id(self)
        self._contexts[threading.get_ident()] += 1

    def _cuCtxPopCurrent(self, _):
        self._contexts[threading.get_ident()] -= 1

    def _cuCtxSynchronize(self):
        """A launch has ended by the time that it returns."""

    def _cuCtxGetLimit(self, value, which):
        assert which == CONSTANTS["CU_LIMIT_STACK_SIZE"]
        value[0] = self.stack_limit

    def _cuCtxSetLimit(self, which, value):
        assert which == CONSTANTS["CU_LIMIT_STACK_SIZE"]
        if (more := (value - self.stack_limit) * self.resident_threads) > self.memory.free_bytes:
            return CONSTANTS["CUDA_ERROR_OUT_OF_MEMORY"]
        self.stack_limit, self.memory.limit = value, self.memory.limit - more
        return 0

    def _cuMemGetInfo(self, free, total):
        free[0], total[0] = self.memory.free_bytes, self.memory.limit

    def _cuMemAlloc(self, address, size):
        assert size > 0
        address[0] = self.memory.allocate(size) or 0
        return 0 if address[0] else CONSTANTS["CUDA_ERROR_OUT_OF_MEMORY"]

    def _cuMemFree(self, address):
        self.memory.free(address)

    def _cuMemsetD8(self, address, byte, size):
        self.memory.view(address, size)[:] = byte

    def _cuMemcpyHtoD(self, address, source, size):
        self.uploaded += size
        ctypes.memmove(self.memory.view(address, size).ctypes.data, source, size)

    def _cuMemcpyDtoH(self, target, address, size):
        ctypes.memmove(target, self.memory.view(address, size).ctypes.data, size)

    def _cuPointerGetAttribute(self, answer, _, address):
        self.memory.view(address, 1)
        ctypes.c_int.from_address(answer).value = 0

    def _cuModuleLoadData(self, module, code):
        module[0] = len(self._functions) + 1
        self._functions[module[0]] = self._sources[code]
        self._stack_sizes[module[0]] = sum(map(int, re.findall(rb"__local_depot\d+\[(\d+)\]", code)))

    def _cuModuleGetFunction(self, function, module, name):
        assert name == ptx.ENTRY.encode()
        function[0] = module

    def _cuFuncGetAttribute(self, value, which, function):
        assert which == CONSTANTS["CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES"]
        value[0] = self._stack_sizes[function]

    def _cuLaunchKernel(self, function, blocks, rows, layers, threads, *rest):
        *shape, _, arguments, _ = rest
        assert blocks > 0 and (rows, layers, *shape) == (1, 1, 1, 1, 0)
        assert threads <= min(ptx.MOST_THREADS, self.attributes["MAX_THREADS_PER_BLOCK"])
        stack = max(self._stack_sizes[function], self.stack_limit)
        if failure := self._cuCtxSetLimit(CONSTANTS["CU_LIMIT_STACK_SIZE"], stack):
            return failure
        first, second = (ctypes.c_uint64.from_address(arguments[k]).value for k in (0, 1))
        self._blocks.run(self._address_of(self._functions[function]), first, second, blocks, threads)
        return 0

    def _loaded(self, text):
        def optimised():
            return str(optimiser.optimised(text, ptx.machine())).encode()

        return self._blocks.load(cache.made(_optimised_key(text), "a simulation", optimised).decode())


def _optimised_key(text):
    return cache.key_of("optimised for a GPU", text)
