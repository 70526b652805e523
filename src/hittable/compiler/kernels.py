"""A kernel is a Python function, specialised for some constants, that has become machine code."""

import ctypes
import linecache
import os
import sysconfig
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hittable.compiler.cpu import SYMBOL, processor
from hittable.compiler.dependencies import Dependencies
from hittable.compiler.dtypes import ADDRESS, F32, I32, DType
from hittable.compiler.emitter import Emitter, Unsupported, emitting
from hittable.compiler.interpreter import call
from hittable.compiler.memory import Pointer, address_of
from hittable.compiler.values import Value, convert
from hittable.errors import CompileError

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
_PACKAGE = str(Path(__file__).parent.parent) + os.sep
_MOST_REMEMBERED = 2048

_lock = threading.RLock()
_known: dict[Hashable, "Kernel"] = {}
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM halfway through a compile
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(frozen=True, eq=False)
class Kernel:
    """Takes two pointers to memory that does not overlap, and returns an int. `reads` holds "Class.attribute"."""

    address: int
    reads: frozenset[str]
    dependencies: Dependencies

    def __call__(self, first: NDArray[Any], second: NDArray[Any] | None = None) -> int:
        """Run it, without the GIL."""
        return int(_SIGNATURE(self.address)(address_of(first), address_of(second)))


def kernel(title: str, function: Callable[..., Any], *constants: Hashable, real: DType = F32) -> Kernel:
    """Compile `function(first, second, *constants)`, or find it compiled. `title` says whose code it is."""
    key = function, constants, real
    with _lock:
        found = _known.pop(key, None)
        if found is None or not found.dependencies.unchanged():
            text, out = translate(function, *constants, real=real)
            found = Kernel(_load(text, title), frozenset(out.reads), out.dependencies)
        _known[key] = found
        if len(_known) > _MOST_REMEMBERED:
            del _known[next(iter(_known))]
        return found


def _load(text: str, title: str) -> int:
    try:
        return processor().load(text, title)
    except RuntimeError as failure:  # LLVM's own complaint runs to pages
        reason = "this is a fault in hittable's compiler; please report it, with the output under HITTABLE_DEBUG=1"
        raise CompileError(f"{title} cannot be compiled: {reason}") from _cause(failure)


def _cause(failure: Exception) -> Exception | None:
    return failure if os.environ.get("HITTABLE_DEBUG") else None


def translate(function: Callable[..., Any], *constants: Any, real: DType = F32) -> tuple[str, Emitter]:
    """The kernel as LLVM text. That text is the cache's key: it changes exactly when the machine code would."""
    with emitting(Emitter(processor().width, real)) as out:
        try:
            result = call(function, *(Pointer(Value(name, ADDRESS, 1)) for name in ("%first", "%second")), *constants)
        except Unsupported as failure:
            raise CompileError(_explain(failure)) from _cause(failure)
        out.do(f"ret {convert(0 if result is None else result, I32)}")
    options = f'nounwind "min-legal-vector-width"="{32 * out.width}" "prefer-vector-width"="{32 * out.width}"'
    head = f"define i32 {SYMBOL}(ptr noalias %first, ptr noalias %second) {options} {{"
    return "\n".join([*out.preamble.values(), head, out.body(), "}"]), out


def _explain(failure: Unsupported) -> str:
    """Name the innermost place that is the user's own, and the method of theirs that led there."""
    trail = [place for place in failure.trail if not place[0].co_filename.startswith(_PACKAGE)] or failure.trail
    libraries = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")
    code, line, _ = next((place for place in trail if not place[0].co_filename.startswith(libraries)), trail[0])
    method = next((f"{cls.__name__}.{inner.co_name}" for inner, _, cls in trail if cls), code.co_qualname)
    source = linecache.getline(code.co_filename, line).strip()
    place = f'File "{code.co_filename}", line {line}, in {code.co_name}'
    return f"{method} cannot be compiled: {failure}\n  {place}" + (f"\n    {source}" if source else "")
