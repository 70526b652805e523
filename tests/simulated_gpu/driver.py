"""The driver's functions, called through C as the real ones are."""

import collections
import ctypes
import functools
import threading

from hittable.compiler.targets import cache, optimiser, ptx
from hittable.runtime.driver import CONSTANTS, PROTOTYPES
from hittable.runtime.gpu import Gpu
from simulated_gpu.blocks import Blocks
from simulated_gpu.machine import THREADS
from simulated_gpu.memory import Memory

_FAILED = 719
_ANYWHERE = ("cuInit", "cuGetErrorString", "cuDevice", "cuCtxPush")
"""The functions that need no current context."""


class SimulatedDriver:
    """`calls` counts each function's, and `uploaded` the bytes sent."""

    def __init__(self):
        self.memory, self.calls, self.uploaded = Memory(), collections.Counter(), 0
        self.attributes = {
            "MAX_THREADS_PER_BLOCK": THREADS,
            "MULTIPROCESSOR_COUNT": 1,
            "COMPUTE_CAPABILITY_MAJOR": 9,
            "COMPUTE_CAPABILITY_MINOR": 0,
        }
        self._blocks, self._sources, self._functions = Blocks(self.memory), {}, {}
        self._assembly, self._complaint = ptx.assembly, b""
        self._lock, self._contexts = threading.RLock(), collections.Counter()
        self.opened = functools.cache(Gpu)
        for name, arguments in PROTOTYPES.items():
            setattr(self, name, ctypes.CFUNCTYPE(ctypes.c_int, *arguments)(self._guarded(name)))

    def assembly(self, text, title):
        """Stands in for `ptx.assembly`, to learn what each PTX text was written from."""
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

    def _cuModuleGetFunction(self, function, module, name):
        assert name == ptx.ENTRY.encode()
        function[0] = module

    def _cuLaunchKernel(self, function, blocks, rows, layers, threads, *rest):
        *shape, _, arguments, _ = rest
        assert blocks > 0 and (rows, layers, threads, *shape) == (1, 1, THREADS, 1, 1, 0)
        if isinstance(text := self._functions[function], str):
            key = cache.key_of("optimised for a GPU", text)
            optimised = cache.made(key, "a simulation", lambda: str(optimiser.optimised(text, ptx.machine())).encode())
            self._functions[function] = self._blocks.load(optimised.decode())
        first, second = (ctypes.c_uint64.from_address(arguments[k]).value for k in (0, 1))
        self._blocks.run(self._functions[function], first, second, blocks)
