"""GPU thread blocks, each of which shares one wave. On the CPU, where one thread has the wave, these are plain code."""

from typing import Any

from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import staged
from hittable.compiler.codegen.values import Value, call_llvm, convert, emit

_BARRIER = "llvm.nvvm.barrier.cta.sync.aligned.all"


@staged
def on_gpu() -> bool:
    return emitter().width == 1


def _register(name: str, otherwise: int) -> Any:
    return call_llvm(f"llvm.nvvm.read.ptx.sreg.{name}.x", I32, 1) if on_gpu() else otherwise


@staged
def thread_number() -> Any:
    return _register("tid", 0)


@staged
def block_size() -> Any:
    return _register("ntid", 1)


@staged
def block_number() -> Any:
    return _register("ctaid", 0)


@staged
def barrier() -> None:
    """Wait for the block's other threads, and see what they have stored."""
    if emitter().in_step:
        emitter().preamble[_BARRIER] = f"declare void @{_BARRIER}(i32)"
        emitter().do(f"call void @{_BARRIER}(i32 0)")


@staged
def set_in_step(in_step: bool) -> None:
    emitter().in_step = in_step and on_gpu()


@staged
def fetch_and_add(place: Any, amount: Any) -> Value:
    """Add to `place[0]`, atomically on a GPU, and return what it was before."""
    amount = convert(amount, place.element)
    if not on_gpu():
        before: Value = place[0]
        place[0] = before + amount
        return before
    opcode = "fadd" if amount.dtype.is_float else "add"
    return emit(f'atomicrmw {opcode} {place.address}, {amount} syncscope("block") monotonic', amount.dtype, 1)
