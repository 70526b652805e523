"""The CPU target: LLVM IR in, the address of machine code out."""

import functools
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from hittable.compiler.targets import cache
from hittable.compiler.targets.optimiser import optimised
from hittable.compiler.targets.wide_masks import with_wide_masks
from hittable.errors import InvalidValueError

SYMBOL = "@KERNEL"


class Processor:
    """The JIT compiler for this machine's CPU, or for the model that `HITTABLE_CPU` names, such as "x86-64-v3"."""

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.model, self.features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        sets = self.features.split(",")
        if (chosen := os.environ.get("HITTABLE_CPU", "").strip()) not in ("", "native"):
            sets = _instruction_sets(chosen, self.model, self.features)
            self.model, self.features = chosen, ""
        # With AVX2 a vector is two registers, whose independent instructions hide each other's latency.
        self.width, self.has_avx512 = 16 if "+avx2" in sets else 8, "+avx512vl" in sets
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._machine())
        self._addresses: dict[str, int] = {}

    def _machine(self) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(self.model, self.features, codemodel="jitdefault", jit=True)

    def lowered(self, text: str) -> Any:
        """Return a module that is optimised, and ready for this CPU's instruction selection."""
        module = optimised(text, self._machine())
        if self.has_avx512 or " x i1>" not in text:
            return module
        return llvm.parse_assembly(with_wide_masks(str(module)), llvm.create_context())

    def load(self, text: str, title: str) -> int:
        """Compile a module, and return the address of its function `SYMBOL`, which is renamed to the module's hash."""
        key = cache.key_of(llvm.get_process_triple(), self.model, self.features, text)
        if key not in self._addresses:
            named = text.replace(SYMBOL, f"@kernel_{key}")
            code = cache.made(key, title, lambda: self._machine().emit_object(self.lowered(named)))
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            self._addresses[key] = self._engine.get_function_address(f"kernel_{key}")
        return self._addresses[key]


def _instruction_sets(model: str, host: str, features: str) -> list[str]:
    """List a model's instruction sets, as in "+avx2".

    Refuses a model that LLVM does not know, or whose code this CPU cannot run. Either would end the process.
    """
    key = cache.key_of("instruction sets", llvm.get_process_triple(), model, features)
    if (known := cache.fetch(key)) is not None:
        return known.decode().split()
    command = [sys.executable, "-P", "-W", "ignore", str(Path(__file__).with_name("cpu_probe.py")), model]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    probe = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    advice = f"unset it, or use 'native', 'generic' or a name such as this CPU's, {host!r}"
    if probe.returncode or "not a recognized processor" in probe.stderr or "Available CPUs" in probe.stderr:
        raise InvalidValueError(f"HITTABLE_CPU is {model!r}, which LLVM cannot compile for on this system; {advice}")
    if lacking := ", ".join(name[1:] for name in probe.stdout.split() if name not in features.split(",")):
        raise InvalidValueError(f"HITTABLE_CPU is {model!r}, but this CPU lacks its {lacking}; {advice}")
    cache.keep(key, probe.stdout.encode())
    return probe.stdout.split()


processor = functools.cache(Processor)
