"""LLVM's passes and code generation, which several threads may run at once."""

import ctypes
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi

LEVEL = 2
"""The passes that simplify a function would take half the time by themselves, but render up to 7% more slowly."""


class Compilation:
    """A module that has been parsed and checked. Another thread may call the methods, if it has `machine` to itself.

    They do not take llvmlite's global lock, which LLVM does not need while threads share no context or machine.
    `rewrite` changes the module's text after the passes.
    """

    def __init__(self, text: str, machine: Any, rewrite: Callable[[str], str] | None = None) -> None:
        self._machine, self._rewrite, self._context = machine, rewrite, llvm.create_context()
        self._module = llvm.parse_assembly(text, self._context)
        self._module.triple, self._module.data_layout = machine.triple, str(machine.target_data)
        self._module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=LEVEL)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # lanes are explicit
        self._builder = llvm.create_pass_builder(machine, options)
        self._passes = self._builder.getModulePassManager()

    def optimised(self) -> Any:
        """Run the passes, and return the module. Call it once."""
        _unlocked("RunNewModulePassManager", self._passes, self._module, self._builder)
        if self._rewrite is None:
            return self._module
        _unlocked("PrintModuleToString", self._module, printed := ctypes.c_char_p())
        text = (printed.value or b"").decode()
        _unlocked("DisposeString", printed)
        module = _unlocked("ParseAssembly", self._context, self._rewrite(text).encode(), error := ctypes.c_char_p())
        if error or _unlocked("VerifyModule", module, error):  # code generation would end the process
            raise RuntimeError(error.value)
        self._rewritten = llvm.ModuleRef(module, self._context)
        return self._rewritten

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
