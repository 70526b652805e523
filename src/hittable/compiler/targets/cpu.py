"""The CPU target: LLVM IR in, the address of machine code out."""

import functools
import os
from typing import Any

import llvmlite.binding as llvm

from hittable.compiler.targets import cache
from hittable.compiler.targets.optimiser import optimised

SYMBOL = "@KERNEL"


class Processor:
    """The JIT compiler for this machine's CPU, or for the model that `HITTABLE_CPU` names, such as "x86-64-v3"."""

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.model = os.environ.get("HITTABLE_CPU") or llvm.get_host_cpu_name()
        self.features = "" if os.environ.get("HITTABLE_CPU") else llvm.get_host_cpu_features().flatten()
        self.width = 16 if "+avx512vl" in self.features else 8
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._machine())
        self._addresses: dict[str, int] = {}

    def _machine(self) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(self.model, self.features, codemodel="jitdefault", jit=True)

    def load(self, text: str, title: str) -> int:
        """Compile a module, and return the address of its function `SYMBOL`, which is renamed to the module's hash."""
        key = cache.key_of(llvm.get_process_triple(), self.model, self.features, text)
        if key not in self._addresses:
            named = text.replace(SYMBOL, f"@kernel_{key}")
            code = cache.made(key, title, lambda: self._machine().emit_object(optimised(named, self._machine())))
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            self._addresses[key] = self._engine.get_function_address(f"kernel_{key}")
        return self._addresses[key]


processor = functools.cache(Processor)
