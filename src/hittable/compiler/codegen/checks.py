"""Run-time checks, which users' methods get wherever compiled code may depart from Python. The engine's get none.

A kernel keeps the number of the first check that fails, and writes it to its STATUS as it returns. A loop counts its
instructions, and after each slice of them reads the STATUS to learn whether it must stop.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hittable.compiler.codegen.demanded_bits import demanded_bits
from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, I32
from hittable.compiler.codegen.emitter import Block, Emitter, emitter
from hittable.compiler.codegen.places import Trail
from hittable.compiler.codegen.values import Value, any_lane, convert, emit, select

_SLOTS = 30
STATUS = np.dtype([("stop", "i4"), ("loop", "i4"), ("faults", "i4", _SLOTS)])
"""`stop` is 0, CANCELLED or ENDLESS. `loop` and `faults` hold the numbers of checks, or 0."""

CANCELLED, ENDLESS = 1, 2
STATUS_GETTER, STATUS_KEY = "hittable_thread_value", "hittable_status_key"
"""The symbols by which a kernel on the CPU finds its thread's STATUS. On a GPU that is a parameter."""

_SLICE = 1 << 16
MOST_SLICES = 1 << 16
"""A loop that takes more, with those inside it, is taken to be endless. That is about a second on a CPU."""

_NOTABLE_SLICES = 1 << 10
"""A loop that has taken so many when it is cancelled is named."""

_RARELY = '!prof !{!"branch_weights", i32 1, i32 100000}'
_NOTE = """define internal void @note(ptr %fault, i1 %fails, i32 %number) alwaysinline {
  %earlier = load i32, ptr %fault
  %latest = select i1 %fails, i32 %number, i32 0
  %none = icmp eq i32 %earlier, 0
  %first = select i1 %none, i32 %latest, i32 %earlier
  store i32 %first, ptr %fault
  ret void
}"""

_checks: dict[int, tuple[Trail, str]] = {}


def failed_check(number: int) -> tuple[Trail, str]:
    """Return where a check is, and what it means that it failed."""
    return _checks[number]


def has_checks(out: Emitter) -> bool:
    """Whether a kernel may report a number, whose meaning only the process that translated it knows."""
    return not out.anchored.isdisjoint(("%fault", "%slices"))


def _numbered(complaint: str, line: int | None = None) -> int:
    """Number a check. Lines and files play no part, so that moving a class does not change its machine code."""
    frames = [frame for frame in emitter().frames[::-1] if frame.is_checked]
    trail = [frame.place for frame in frames]
    trail[0] = trail[0][0], line or trail[0][1], trail[0][2]
    names = [(code.co_qualname, code.co_code, cls and cls.__name__) for code, _, cls in trail]
    number = zlib.crc32(repr((names, [frame.offset for frame in frames], complaint)).encode()) >> 1 or 1
    _checks[number] = trail, complaint
    return number


def _variable(name: str, initial: int = 0) -> str:
    """Return the address of an int that lasts for the whole call."""
    out, address = emitter(), f"%{name}"
    if address not in out.anchored:
        out.anchored.add(address)
        out.entry.phis += [f"{address} = alloca i32", f"store i32 {initial}, ptr {address}"]
    return address


def _load(address: str, how: str = "load") -> Value:
    return emit(f"{how} i32, ptr {address}", I32, 1)


def _store(address: str, number: Any, how: str = "store") -> None:
    emitter().do(f"{how} {convert(number, I32)}, ptr {address}")


def _status_word(index: Any) -> str:
    out, status = emitter(), "%status"
    if out.width > 1:
        out.preamble[STATUS_GETTER] = f"declare ptr @{STATUS_GETTER}(ptr) nounwind\n@{STATUS_KEY} = external global i8"
        status = out.assign(f"call ptr @{STATUS_GETTER}(ptr @{STATUS_KEY})")
    return emit(f"getelementptr i32, ptr {status}, {convert(index, I32)}", ADDRESS, 1).name


def rarely(condition: Any, rare: Block, usual: Block) -> None:
    emitter().do(f"br {convert(condition, BOOL)}, label %{rare.label}, label %{usual.label}, {_RARELY}")


def check(
    fails: Any, complaint: str, values: list[Value] | None = None, bits: int = 0, line: int | None = None
) -> None:
    """In users' code, report a fault if `fails` holds in an active lane. `complaint` follows the method's name.

    Given `values` whose lowest `bits` are right regardless, the check is kept only if something reads the others.
    """
    out = emitter()
    if not out.is_checked or fails is False:
        return
    out.preamble["note"] = _NOTE
    failed = convert(any_lane(out.mask & fails), BOOL)
    out.do(f"call void @note(ptr {_variable('fault')}, {failed}, i32 {_numbered(complaint, line)})")
    if values is not None:
        out.provisional[out.block.lines[-1]] = values, bits


def finish_checks() -> None:
    """Drop the checks that cannot matter, and emit the report of the first that failed. Call it just after `ret`."""
    out = emitter()
    if out.provisional:
        demanded = demanded_bits(out)
        needless = {
            line for line, (values, bits) in out.provisional.items() if all(demanded[x.name] <= bits for x in values)
        }
        for block in out.blocks:
            block.lines = [line for line in block.lines if line not in needless]
    if "%fault" in out.anchored:
        ret = out.block.lines.pop()
        number, report, after = _load("%fault"), out.new_block(), out.new_block()
        rarely(number != 0, report, after)
        out.block = report
        _store(_status_word(2 + number % _SLOTS), number, "store volatile")
        out.do(f"br label %{after.label}")
        after.lines.append(ret)


@contextmanager
def watched_loop(line: int) -> Iterator[None]:
    """Emit a user's loop within this block, which must begin before its header."""
    out, slices = emitter(), _variable("slices")
    if not out.loops:
        _store(slices, 0)
    out.loops.append((_numbered("was still in a long loop when it was stopped", line), _load(slices)))
    try:
        yield
    finally:
        out.loops.pop()


def carried_over_suspension() -> Callable[[], None]:
    """Return what keeps the watch on the enclosing loops when a coroutine is resumed. Waiting counts as a slice."""
    if not emitter().loops:
        return lambda: None
    slices, fuel = _load("%slices"), _variable("fuel", _SLICE)

    def restore() -> None:
        _store("%slices", slices)
        _store(fuel, 0)

    return restore


def must_stop(instructions: int) -> Value:
    """Count one turn of the innermost watched loop, and return whether it must be abandoned."""
    out, fuel = emitter(), _variable("fuel", _SLICE)
    _store(fuel, left := _load(fuel) - instructions)
    before, poll, after = out.block, out.new_block(), out.new_block()
    rarely(left < 0, poll, after)
    out.block = poll
    stops = _poll()
    _store(fuel, select(stops, 0, _SLICE))  # so that every other loop stops after one turn
    out.do(f"br label %{after.label}")
    result = Value(out.fresh(), BOOL, 1)
    after.phis.append(f"{result.name} = phi i1 [false, %{before.label}], [{stops.name}, %{out.block.label}]")
    out.block = after
    return result


def _poll() -> Any:
    """Count a slice, and return whether to stop. The innermost loop that took most of the slices is the one named."""
    out, stop_word = emitter(), _status_word(0)
    slices, stop = _load("%slices") + 1, _load(stop_word, "load volatile")
    is_endless = (stop == 0) & (slices > MOST_SLICES)
    is_named = is_endless | (stop == CANCELLED) & (slices > _NOTABLE_SLICES)
    _store("%slices", select(is_named, 0, slices))
    name, after = out.new_block(), out.new_block()
    rarely(is_named, name, after)
    out.block, culprit = name, out.loops[0][0]
    for number, began in out.loops[1:]:
        culprit = select(2 * began < slices, number, culprit)
    _store(_status_word(1), culprit, "store volatile")
    _store(stop_word, select(is_endless, ENDLESS, stop), "store volatile")
    out.do(f"br label %{after.label}")
    out.block = after
    return is_endless | (stop != 0)
