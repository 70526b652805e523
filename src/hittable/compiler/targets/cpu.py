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
from hittable.errors import InvalidValueError

SYMBOL = "@KERNEL"


class Processor:
    """The JIT compiler for this machine's CPU, or for the model that `HITTABLE_CPU` names, such as "x86-64-v3"."""

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.model, self.features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        if (chosen := os.environ.get("HITTABLE_CPU", "").strip()) not in ("", "native"):
            _check_model(chosen, self.model, self.features)
            self.model, self.features = chosen, ""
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


def _check_model(model: str, host: str, features: str) -> None:
    """Refuse a model that LLVM does not know, or whose code this CPU cannot run. Either would end the process."""
    key = cache.key_of("runs on", llvm.get_process_triple(), model, features)
    if cache.fetch(key) is not None:
        return
    command = [sys.executable, "-P", "-W", "ignore", str(Path(__file__).with_name("cpu_probe.py")), model]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    probe = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    advice = f"unset it, or use 'native', 'generic' or a name such as this CPU's, {host!r}"
    if probe.returncode or "not a recognized processor" in probe.stderr or "Available CPUs" in probe.stderr:
        raise InvalidValueError(f"HITTABLE_CPU is {model!r}, which LLVM cannot compile for on this system; {advice}")
    if probe.stdout:
        raise InvalidValueError(f"HITTABLE_CPU is {model!r}, but this CPU lacks its {probe.stdout}; {advice}")
    cache.keep(key, b"")


processor = functools.cache(Processor)
