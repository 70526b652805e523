"""The CPU target: LLVM IR in, the address of machine code out.

AVX-512 has mask registers, gather instructions, and a compress instruction for appending to a queue. Other CPUs have
masks of 32 bits a lane, gather by plain loads, and append by a table of permutations, which NEON applies with `tbl`.
"""

import functools
import logging
import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from hittable.compiler.targets import background, cache
from hittable.compiler.targets.optimiser import Compilation
from hittable.compiler.targets.wide_masks import with_wide_masks
from hittable.errors import InvalidValueError

SYMBOL = "@KERNEL"
_BACKEND = "cpu.py", "optimiser.py", "wide_masks.py"
"""The files that decide what machine code some IR becomes."""

lock = threading.RLock()
"""Held while a kernel is translated or linked."""


def _before_fork() -> None:
    """Keep a child process from inheriting LLVM halfway through a compile."""
    lock.acquire()
    background.wait_for_all_but(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lock.release, after_in_child=lock.release)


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
        # With AVX2 or NEON a vector is two registers, whose independent instructions hide each other's latency.
        self.width, self.has_avx512 = 16 if "+avx2" in sets else 8, "+avx512vl" in sets
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._machine())
        self.triple = llvm.get_process_triple()
        self.has_neon = self.triple.startswith(("aarch64", "arm64"))  # on macOS, LLVM lists no features
        self._backend = cache.key_of(*(pkgutil.get_data(__package__, name) or b"" for name in _BACKEND))
        self._code: dict[str, Callable[[], int]] = {}

    def _machine(self) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(self.model, self.features, codemodel="jitdefault", jit=True)

    def _compilation(self, text: str) -> Compilation:
        return Compilation(text, self._machine(), None if self.has_avx512 or " x i1>" not in text else with_wide_masks)

    def lowered(self, text: str) -> Any:
        """Return a module that is optimised, and ready for this CPU's instruction selection."""
        return self._compilation(text).optimised()

    @property
    def identity(self) -> tuple[Any, ...]:
        """Its public attributes, any of which may affect a kernel."""
        return tuple(item for item in vars(self).items() if not item[0].startswith("_"))

    def key_of(self, text: str) -> str:
        return cache.key_of(self.triple, self.model, self.features, self._backend, text)

    def cached(self, key: str) -> Callable[[], int] | None:
        """Return a function that gives the address of the code with this key, if that needs no further compile."""
        if key not in self._code and (code := cache.fetch(key)) is not None:
            self._code[key] = self._linker(key, lambda: code)
        return self._code.get(key)

    def load(self, text: str, title: str) -> Callable[[], int]:
        """Start to compile a module. Returns a function that waits, and gives the address of the module's `SYMBOL`."""
        if not self.cached(key := self.key_of(text)):
            logging.getLogger("hittable").info("compiling %s", title)
            compilation = self._compilation(text.replace(SYMBOL, f"@kernel_{key}"))

            def compiled() -> bytes:
                cache.keep(key, code := compilation.object_code())
                return code

            self._code[key] = self._linker(key, background.started(compiled).result)
        return self._code[key]

    def _linker(self, key: str, code: Callable[[], bytes]) -> Callable[[], int]:
        def address() -> int:
            object_file = code()
            with lock:
                background.release_finished()
                if not (found := self._engine.get_function_address(f"kernel_{key}")):
                    self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
                    self._engine.finalize_object()
                    found = self._engine.get_function_address(f"kernel_{key}")
                self._code[key] = lambda: found  # which lets go of the object file
            return int(found)

        return address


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
