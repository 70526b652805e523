"""The record through which the host stops a kernel, and learns which checks in users' code have failed.

A CPU thread finds it in thread-specific storage, and a GPU passes it as a parameter.
"""

import ctypes

import llvmlite.binding as llvm
import numpy as np

from hittable.compiler.codegen.checks import CANCELLED, ENDLESS, STATUS, STATUS_GETTER, STATUS_KEY, failed_check
from hittable.compiler.codegen.places import located
from hittable.errors import HittableError

# Python's thread-specific storage is the same on every platform, and can be read without the GIL.
_KEY = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyThread_tss_create", ctypes.pythonapi))(_KEY)
_set = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(("PyThread_tss_set", ctypes.pythonapi))
llvm.add_symbol(STATUS_KEY, _KEY)
llvm.add_symbol(STATUS_GETTER, ctypes.cast(ctypes.pythonapi.PyThread_tss_get, ctypes.c_void_p).value)

_ENDLESS = (
    "has a loop that did not end within four billion operations on one ray; "
    "if it waits for a tolerance, remember that compiled floats have only 7 digits"
)


class Status:
    """A STATUS for kernels on the CPU, or the copy of a GPU's. It is of no further use once it has stopped them."""

    def __init__(self) -> None:
        self.words = np.zeros(STATUS.itemsize // 4, np.int32)
        self.address = self.words.ctypes.data

    def bind(self) -> None:
        """Have the kernels that this thread runs next use it."""
        _set(_KEY, self.address)

    def cancel(self) -> None:
        """Stop the kernels soon, from any thread. Their results are then worthless."""
        self.words[0] = self.words[0] or CANCELLED

    def raise_if_endless(self) -> None:
        if self.words[0] == ENDLESS:
            raise HittableError(located(failed_check(self.words[1])[0], _ENDLESS, on_one_line=True))

    def faults(self) -> set[str]:
        """Return a message for each check that has failed."""
        stop, loop, *faults = self.words.tolist()
        numbers = [loop] if stop else faults  # other checks may have failed only because a loop was abandoned
        return {located(*failed_check(number), on_one_line=True) for number in numbers if number}
