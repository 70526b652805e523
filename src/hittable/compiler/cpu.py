"""The processor as a target: LLVM text in, the address of machine code out."""

import functools
import hashlib
import logging
import os
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from hittable.compiler import cache

SYMBOL = "@KERNEL"
_PASSES = 2


class Processor:
    """`HITTABLE_CPU` names another model than this machine's, such as "generic" or "x86-64-v3"."""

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
        """The address of the function `SYMBOL` of a module. Its name is the hash, so no two kernels share one."""
        origin = llvmlite.__version__, llvm.get_process_triple(), self.model, self.features, _PASSES, text
        key = hashlib.sha256(repr(origin).encode()).hexdigest()[:40]
        if key not in self._addresses:
            code = cache.fetch(key)
            if code is None:
                logging.getLogger("hittable").info("compiling %s", title)
                code = self._machine().emit_object(self.optimised(text.replace(SYMBOL, f"@kernel_{key}")))
                cache.keep(key, code)
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            self._addresses[key] = self._engine.get_function_address(f"kernel_{key}")
        return self._addresses[key]

    def optimised(self, text: str) -> Any:
        machine, module = self._machine(), llvm.parse_assembly(text, llvm.create_context())
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=_PASSES)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # lanes are explicit
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        return module


processor = functools.cache(Processor)
