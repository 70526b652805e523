"""Coroutines: functions that stop at some calls, and go on in a later run of the kernel, once those are answered.

Predicated code is a program of its own in each SIMD lane. So the lanes that reach a suspension point store their live
values in a frame and are switched off, while the rest go on. Any lanes that have stopped at the same point can later
be resumed together, which keeps vectors full however paths differ.

A loop that suspends keeps all its variables for each lane, since paths in different turns share a vector.
"""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from hittable.compiler.codegen.checks import carried_over_suspension
from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F32, F64, I32, I64, U8, U16, DType
from hittable.compiler.codegen.emitter import MUST_SKIP, Block, emitter
from hittable.compiler.codegen.liveness import demote, live_values, remove_dead, types_of
from hittable.compiler.codegen.values import Value, any_lane, convert, emit, negate, select
from hittable.compiler.intrinsics.lanes import lane
from hittable.compiler.intrinsics.memory import from_words, to_words

_DTYPES = {dtype.llvm: dtype for dtype in (BOOL, U8, U16, I32, I64, F32, F64, ADDRESS)}
StoreFrame = Callable[[list[Value]], None]


class Variable:
    """A number for each SIMD lane, which keeps its value across suspension points."""

    def __init__(self, dtype: DType, initial: Any) -> None:
        out = emitter()
        self._dtype, self._address = dtype, out.allocate(4 * out.width)
        self.overwrite(initial)

    def get(self) -> Value:
        lanes = emitter().width
        return emit(f"load {self._dtype.spelled(lanes)}, ptr {self._address}, align 4", self._dtype, lanes)

    def set(self, value: Any) -> None:
        """Assign to the active lanes."""
        self.overwrite(select(emitter().mask, convert(value, self._dtype), self.get()))

    def overwrite(self, value: Any) -> None:
        emitter().do(f"store {convert(value, self._dtype, emitter().width)}, ptr {self._address}, align 4")


class _Suspension(NamedTuple):
    save: Block
    resume: Block
    store_frame: StoreFrame
    kind: Hashable


class Coroutine:
    """The coroutine that is being emitted. Its suspension points are numbered from 1, and 0 is its start.

    Values that are emitted before `run` are not saved, so they must be the same in every run, or come from the item.
    """

    def __init__(self) -> None:
        self._running = Variable(I32, select(emitter().mask, -1, 0))
        self._variables: list[Variable] = []
        self._exit = Block(f"exit{emitter().serial}")

    def variable(self, dtype: DType, initial: Any) -> Variable:
        self._variables.append(variable := Variable(dtype, initial))
        return variable

    def running(self) -> Any:
        """Return the lanes that have not stopped."""
        return self._running.get() < 0

    def run(self, body: Callable[[], None], point: Value, load_frame: Callable[[int], list[Value]], first: Any) -> None:
        """Emit `body`, entered at a uniform `point`, where lane `first` is active."""
        out = emitter()
        dispatch, start, outer = out.block, len(out.blocks), out.branch_mask
        out.block, out.branch_mask, out.coroutine = out.new_block(), True, self
        body()
        out.do(f"br label %{self._exit.label}")
        points, blocks, out.suspensions, out.coroutine = out.suspensions, out.blocks[start:], (), None
        cases = " ".join(f"i32 {k}, label %{each.resume.label}" for k, each in enumerate(points, 1))
        dispatch.lines.append(f"switch {point}, label %{blocks[0].label} [{cases}]")
        remove_dead(blocks)
        live = live_values(blocks, {each.save: each.resume for each in points})
        types = types_of(blocks, set().union(*(live[each.resume] for each in points)))
        slots = demote(blocks, dict(sorted(types.items())))
        for each in points:
            saved = [(slots[name], *_parsed(types[name])) for name in sorted(live[each.resume] - out.exit_values)]
            zeros = sorted(live[each.resume] & out.exit_values)
            each.resume.lines[:0] = [f"store {types[name]} zeroinitializer, ptr {slots[name]}" for name in zeros]
            out.frame_words[each.kind] = max(
                _transfer(each, saved, load_frame, first), out.frame_words.get(each.kind, 0)
            )
        out.blocks.append(self._exit)
        out.block, out.branch_mask = self._exit, outer

    def suspend(self, kind: Hashable, request: Callable[[int], StoreFrame]) -> None:
        """Stop the active lanes here. `request(point)` queues them, and returns how to store their frames."""
        out = emitter()
        active, values = out.mask, [variable.get() for variable in self._variables]
        restore_watch = carried_over_suspension()
        queue, after = out.new_block(), out.new_block()
        out.do(f"br {any_lane(active)}, label %{queue.label}, label %{after.label}")
        out.block = queue
        store_frame = request(len(out.suspensions) + 1)
        save, resume = out.new_block(), out.new_block()
        out.do(f"br label %{save.label}")
        out.block = save
        self._running.overwrite(select(self.running() & negate(active), -1, 0))
        out.do(f"br {any_lane(self.running())}, label %{after.label}, label %{self._exit.label}")
        out.block = resume
        for variable, value in zip(self._variables, values, strict=True):
            variable.overwrite(value)
        restore_watch()
        out.do(f"br label %{after.label}")
        out.suspensions += (_Suspension(save, resume, store_frame, kind),)
        out.block, out.cost = after, out.cost + MUST_SKIP


def _parsed(kind: str) -> tuple[DType, int]:
    vector = re.fullmatch(r"<(\d+) x (\w+)>", kind)
    return (_DTYPES[vector[2]], int(vector[1])) if vector else (_DTYPES[kind], 1)


def _transfer(
    point: _Suspension, saved: list[tuple[str, DType, int]], load_frame: Callable[[int], list[Value]], first: Any
) -> int:
    """Copy stack slots to the frame where lanes stop, and back where they go on. Returns its size in words."""
    out, flags = emitter(), [each for each in saved if each[1] is BOOL]
    numbers = [each for each in saved if each[1] is not BOOL]

    def load(slot: str, dtype: DType, lanes: int) -> Value:
        return emit(f"load {dtype.spelled(lanes)}, ptr {slot}", dtype, lanes)

    def store(value: Value, slot: str, dtype: DType, lanes: int) -> None:
        out.do(f"store {convert(value if lanes > 1 else lane(value, first), dtype)}, ptr {slot}")

    out.block, rest, point.save.lines = point.save, point.save.lines, []
    words = [word for each in numbers for word in to_words(load(*each))]
    for start in range(0, len(flags), 31):
        words += to_words(sum(select(load(*x), 1 << k, 0) for k, x in enumerate(flags[start : start + 31])))  # type: ignore[arg-type]
    point.store_frame(words)
    point.save.lines += rest
    out.block, rest, point.resume.lines = point.resume, point.resume.lines, []
    source = iter(load_frame(len(words)))
    for slot, dtype, lanes in numbers:
        whole = dtype if dtype.bits >= 32 else I32
        store(from_words([next(source) for _ in range(whole.bits // 32)], whole), slot, dtype, lanes)
    for start in range(0, len(flags), 31):
        word = from_words([next(source)], I32)
        for k, each in enumerate(flags[start : start + 31]):
            store(word & 1 << k != 0, *each)
    point.resume.lines += rest
    return len(words)
