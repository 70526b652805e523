"""The CUDA target: kernels in, PTX out. The driver turns that into the GPU's own code."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import llvmlite.binding as llvm

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.codegen.emitter import Emitter
from hittable.compiler.intrinsics.memory import SWITCH
from hittable.compiler.targets import cache, optimiser
from hittable.compiler.targets.cpu import SYMBOL
from hittable.compiler.targets.kernels import Kernel, written

ENTRY = "stage"
OLDEST_CAPABILITY = 7, 0
MOST_THREADS = 256
"""The most threads in a block. So many fit on any GPU, however many registers each needs."""

_TARGET = "nvptx64-nvidia-cuda", "sm_{}{}".format(*OLDEST_CAPABILITY), "+ptx70"


def callee(function: Callable[..., Any], constants: Sequence[Hashable], calls: Sequence[Kernel]) -> Kernel:
    """Translate a kernel that other kernels call, and that may itself call only `calls`."""
    return _defined(written(Emitter(1, F32), function, *constants), "ptr noalias", calls)


def entry(function: Callable[..., Any], constants: Sequence[Hashable], calls: Sequence[Kernel]) -> tuple[str, Emitter]:
    """Return the LLVM IR of a kernel that the host launches, and that a block's threads run in step.

    Its second argument points to a STATUS, which is passed on to every function as a third.
    """
    out = Emitter(1, F32)
    out.in_step = True
    body = _defined(written(out, function, *constants), "ptr", calls)
    launch = f"""define ptx_kernel void @{ENTRY}(ptr %first, ptr %second) convergent "nvvm.maxntid"="{MOST_THREADS}" {{
entry:
  call i32 {_name(body)}(ptr %first, ptr %second, ptr %second) alwaysinline
  ret void
}}"""
    return "\n".join([*body.definitions.values(), launch]), out


def _name(kernel: Kernel) -> str:
    return f"@kernel{kernel.address}"


def _defined(out: Emitter, pointer: str, calls: Sequence[Kernel]) -> Kernel:
    """Define a function, named by a hash that covers its callees. None can recurse, so its stack's size is known."""
    calls = sorted({each.address: each for each in calls}.values(), key=lambda each: each.address)
    options = "nounwind convergent" if out.in_step else "nounwind"
    parameters = f"{pointer} %first, {pointer} %second, ptr %status"
    text = f"define internal i32 {SYMBOL}({parameters}) {options} {{\n{out.body()}\n}}"
    if SWITCH in text:
        text += _switch(calls)
    number = int(cache.key_of(text)[:15], 16)
    definitions = {name: line for each in calls for name, line in each.definitions.items()} | out.preamble
    result = Kernel(number, frozenset(out.reads), out.dependencies, definitions)
    definitions[_name(result)] = text.replace(SYMBOL, _name(result)).replace(SWITCH, f"@switch{number}")
    return result


def _switch(calls: Sequence[Kernel]) -> str:
    """Define the function that calls a kernel by number. The first is the default, so a lone one needs no test."""
    cases = " ".join(f"i64 {each.address}, label %case{k}" for k, each in enumerate(calls) if k)
    arguments = "ptr %a, ptr %b, ptr %status"
    bodies = [f"%r{k} = call i32 {_name(each)}({arguments})\n  ret i32 %r{k}" for k, each in enumerate(calls)]
    lines = [
        f"\ndefine internal i32 {SWITCH}(ptr %which, {arguments}) alwaysinline {{",
        "%number = ptrtoint ptr %which to i64",
        f"switch i64 %number, label %case0 [{cases}]",
        *(f"case{k}:\n  {body}" for k, body in enumerate(bodies or ["ret i32 0"])),
    ]
    return "\n  ".join(lines) + "\n}"


@functools.cache
def machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(_TARGET[0]).create_target_machine(*_TARGET[1:])


def assembly(text: str, title: str) -> bytes:
    def make() -> bytes:
        return str(machine().emit_assembly(optimiser.optimised(text, machine()))).encode()

    return cache.made(cache.key_of(*_TARGET, text), title, make)
