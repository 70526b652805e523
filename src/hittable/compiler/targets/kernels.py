"""A kernel is a Python function, specialised for some constants, that has become machine code."""

import ctypes
import logging
import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from hittable.compiler.codegen.checks import finish_checks, has_checks
from hittable.compiler.codegen.dtypes import ADDRESS, F32, I32, DType
from hittable.compiler.codegen.emitter import Emitter, Unsupported, emitting
from hittable.compiler.codegen.places import located
from hittable.compiler.codegen.values import Value, convert
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import Pointer, address_of
from hittable.compiler.targets import index
from hittable.compiler.targets.cpu import SYMBOL, lock, processor
from hittable.compiler.targets.parameters import as_parameters
from hittable.compiler.targets.status import Status
from hittable.errors import CompileError
from hittable.fields.cached_property import cached_property
from hittable.fields.dependencies import Dependencies

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
_MOST_REMEMBERED = 2048

_known: dict[Hashable, "Kernel"] = {}
_recorded: ContextVar["_Recording"] = ContextVar("recorded")


@dataclass(frozen=True, eq=False)
class Kernel:
    """Machine code that takes two pointers to memory that does not overlap, and returns an int.

    `code` is its address, or a function that waits until LLVM has compiled it and returns that.
    `reads` has each "Class.attribute" that it reads.
    One that other kernels call on a GPU has a number for its address, and the `definitions` that they must include.
    A coroutine that has only been measured has no code, but the `frame_words` of its `Emitter`.
    """

    code: int | Callable[[], int]
    reads: frozenset[str]
    dependencies: Dependencies
    definitions: Mapping[str, str] = field(default_factory=dict)
    frame_words: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def address(self) -> int:
        """Ask for it as late as possible, since LLVM works on one kernel while the next is translated."""
        return self.code if isinstance(self.code, int) else self.code()

    def __call__(self, first: NDArray[Any], second: NDArray[Any] | None = None, status: Status | None = None) -> int:
        """Run it, without the GIL. An endless loop in a user's method raises; other faults are left in `status`."""
        status = status or Status()
        status.bind()
        result = int(_SIGNATURE(self.address)(address_of(first), address_of(second)))
        status.raise_if_endless()
        return result


def kernel(title: str, function: Callable[..., Any], *constants: Hashable, real: DType = F32) -> Kernel:
    """Compile `function(first, second, *constants)`, or find it compiled. `title` says whose code it is."""

    def make() -> Kernel:
        cpu = processor()
        key = index.key_of((function, constants, real, cpu.identity), _recorded.get(None))
        if key and (entry := index.fetch(key)) and (code := cpu.cached(entry.code_key)):
            return Kernel(code, entry.reads, entry.dependencies)
        logging.getLogger("hittable").debug("translating %s", title)
        text, out = translate(function, *constants, real=real)
        entry = index.Entry(cpu.key_of(text), frozenset(out.reads), out.dependencies)
        with reporting_llvm_errors(title):
            code = cpu.load(text, title)
        if key and not has_checks(out):
            index.keep(key, entry)
        return Kernel(reporting_llvm_errors(title)(code), entry.reads, entry.dependencies)

    return remembered((function, constants, real), make)


def remembered(key: Hashable, make: Callable[[], Kernel]) -> Kernel:
    """Return what `make` gave last time, unless something that it read has changed."""
    with lock:
        found, block = _known.pop(key, None), _recorded.get(None)
        if found is None or not ((block and found in block.kernels) or found.dependencies.unchanged()):
            found = make()
        _known[key] = found
        if block:
            block.kernels.add(found)
        if len(_known) > _MOST_REMEMBERED:
            del _known[next(iter(_known))]
        return found


@dataclass(frozen=True, eq=False)
class _Recording:
    kernels: set[Kernel]


@contextmanager
def recording(kernels: set[Kernel]) -> Iterator[None]:
    """Add each kernel that this thread asks for within the block to a set. Those in it are taken to be up to date.

    So the block must change nothing that they read, and must not patch the package.
    """
    token = _recorded.set(_Recording(kernels))
    try:
        yield
    finally:
        _recorded.reset(token)


@contextmanager
def reporting_llvm_errors(title: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as failure:  # LLVM's own message runs to pages
        reason = "this is a fault in hittable's compiler; please report it, with the output under HITTABLE_DEBUG=1"
        raise CompileError(f"{title} cannot be compiled: {reason}") from _cause(failure)


def _cause(failure: Exception) -> Exception | None:
    return failure if os.environ.get("HITTABLE_DEBUG") else None


def translate(function: Callable[..., Any], *constants: Any, real: DType = F32) -> tuple[str, Emitter]:
    """Return a kernel's LLVM IR. Its hash is the machine code's key in the cache."""
    cpu = processor()
    out = written(Emitter(cpu.width, real, cpu.has_avx512, cpu.has_neon), function, *constants)
    options = f'nounwind "min-legal-vector-width"="{32 * out.width}" "prefer-vector-width"="{32 * out.width}"'
    head = f"define i32 {SYMBOL}(ptr noalias %first, ptr noalias %second) {options} {{"
    return "\n".join([*out.preamble.values(), head, out.body(), "}"]), out


def written(out: Emitter, function: Callable[..., Any], *constants: Any) -> Emitter:
    """Write the body of a function of %first and %second into `out`."""
    pointers = [Pointer(Value(name, ADDRESS, 1)) for name in ("%first", "%second")]
    with emitting(out):
        try:
            result = call(function, *as_parameters(function, pointers), *constants)
        except Unsupported as failure:
            raise CompileError(located(failure.trail, f"cannot be compiled: {failure}")) from _cause(failure)
        out.do(f"ret {convert(0 if result is None else result, I32)}")
        finish_checks()
    return out


# CPython takes its frames from blocks of 16 KB, and frees a block at once when a return empties it. Translation crosses
# their ends so often that this would take a sixth of its time. A frame with a large stack gets a much larger block.
written.__code__ = written.__code__.replace(co_stacksize=1 << 16)
