"""LLVM's passes and code generation, which several threads may run at once."""

import ctypes
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi

LEVEL = 2
"""The passes that simplify a function would take half the time by themselves, but render up to 7% more slowly."""


def parsed(text: str, machine: Any) -> Any:
    """Return a checked module, in an LLVM context of its own."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return module


def optimised(text: str, machine: Any) -> Any:
    return optimise(parsed(text, machine), machine)


def optimise(module: Any, machine: Any) -> Any:
    options = llvm.create_pipeline_tuning_options(speed_level=LEVEL)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # lanes are explicit
    passes = llvm.create_pass_builder(machine, options)
    _unlocked("RunNewModulePassManager", passes.getModulePassManager(), module, passes)
    return module


def object_code(module: Any, machine: Any) -> bytes:
    """Do as `machine.emit_object`, without llvmlite's lock."""
    with ffi.OutputString() as error:
        if not (buffer := _unlocked("TargetMachineEmitToMemory", machine, module, 1, error)):
            raise RuntimeError(str(error))
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


def _unlocked(name: str, *arguments: Any) -> Any:
    """Call llvmlite's C library without its global lock. LLVM allows that if threads share no context or machine."""
    return getattr(ffi.lib, f"LLVMPY_{name}")._cfn(*arguments)
