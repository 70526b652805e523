"""LLVM's passes and code generation, which several threads may run at once."""

import ctypes
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi

LEVEL = 2
"""The passes that simplify a function would take half the time by themselves, but render up to 7% more slowly."""


class Compilation:
    """A module that has been parsed and checked. Another thread may call the methods, if it has `machine` to itself.

    They do not take llvmlite's global lock, which LLVM does not need while threads share no context or machine.
    """

    def __init__(self, text: str, machine: Any) -> None:
        self._machine, self._module = machine, llvm.parse_assembly(text, llvm.create_context())
        self._module.triple, self._module.data_layout = machine.triple, str(machine.target_data)
        self._module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=LEVEL)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # lanes are explicit
        self._builder = llvm.create_pass_builder(machine, options)
        self._passes = self._builder.getModulePassManager()

    def optimised(self) -> Any:
        """Run the passes, and return the module. Call it once."""
        _unlocked("RunNewModulePassManager", self._passes, self._module, self._builder)
        return self._module

    def object_code(self) -> bytes:
        """Run the passes, and return an object file."""
        error = ctypes.c_char_p()
        if not (buffer := _unlocked("TargetMachineEmitToMemory", self._machine, self.optimised(), 1, error)):
            raise RuntimeError(error.value)
        try:
            return ctypes.string_at(_unlocked("GetBufferStart", buffer), _unlocked("GetBufferSize", buffer))
        finally:
            _unlocked("DisposeMemoryBuffer", buffer)


def optimised(text: str, machine: Any) -> Any:
    return Compilation(text, machine).optimised()


def _unlocked(name: str, *arguments: Any) -> Any:
    return getattr(ffi.lib, f"LLVMPY_{name}")._cfn(*arguments)
