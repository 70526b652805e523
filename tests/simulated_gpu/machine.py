"""What a simulated kernel calls at each barrier, load and store. These are compiled too, since they run so often."""

from hittable.compiler.codegen.dtypes import I32, I64, U8
from hittable.compiler.intrinsics.lanes import i64
from hittable.compiler.intrinsics.memory import layout, pointer_to
from simulated_gpu.contexts import CONTEXT

READ, WRITE, ATOMIC = range(3)
FAULTS = (
    None,
    "an address outside the GPU's memory",
    "a misaligned address",
    "a race",
    "threads at different barriers",
)

_RANGE = layout(start="i8", end="i8")
STATE = layout(
    tid="i4",
    ntid="i4",
    ctaid="i4",
    turn="i4",
    order=pointer_to(I32),
    kernel=pointer_to(),
    first=pointer_to(),
    second=pointer_to(),
    swap=pointer_to(),
    contexts=pointer_to(CONTEXT),  # one for each thread, and then the host's
    barrier="i8",
    epoch="i8",  # counts barriers
    block_began="i8",
    launch_began="i8",
    arena=_RANGE,
    stacks=_RANGE,
    allocated=pointer_to(U8),
    stamps=pointer_to(I64),  # for each word and kind of access: the latest one's epoch and thread
    before=pointer_to(I32),
    fault="i4",
    place="i8",
)
HANDLE = pointer_to(STATE)
"""Kernels may assume that nothing else changes what their arguments point to, so the state is one step further."""

_SEVERAL = 511


def _fail(state, fault, place):
    state.fault, state.place = fault, place
    state.swap.call(state.contexts + state.turn, state.contexts + state.ntid)


def _meet(state, barrier):
    turn = state.turn
    if turn and state.barrier != barrier:
        _fail(state, 4, barrier)
    state.barrier, state.turn = barrier, 0 if turn + 1 == state.ntid else turn + 1
    state.tid, state.epoch = state.order[state.turn], state.epoch + (state.turn == 0)
    state.swap.call(state.contexts + turn, state.contexts + (state.turn if barrier else turn + 1))


def meet(handle, barrier):
    _meet(handle.cast(HANDLE)[0][0], i64(barrier.address))


def serve(handle, _):
    """A thread's whole life. The end of a kernel is barrier 0, from which the last thread goes back to the host."""
    state = handle.cast(HANDLE)[0][0]
    while not state.fault:
        state.kernel.call(state.first, state.second)
        _meet(state, 0)


def _is_another_block(state, stamp):
    return state.launch_began <= stamp >> 9 < state.block_began


def _is_unordered(state, stamp):
    return _is_another_block(state, stamp) or (stamp >> 9 == state.epoch and stamp & _SEVERAL != state.tid)


def _stamp(state, address, kind):
    stamps = state.stamps + (address - state.arena.start) // 4 * 3
    for other in (READ, WRITE, ATOMIC):
        if other != kind or kind == WRITE:
            if _is_unordered(state, stamps[other]):
                _fail(state, 3, address)
        elif kind == ATOMIC and _is_another_block(state, stamps[other]):
            _fail(state, 3, address)
    stamps[kind] = stamps[kind] | _SEVERAL if _is_unordered(state, stamps[kind]) else state.epoch << 9 | state.tid


def before(handle, place, kind, size, alignment):
    state, address = handle.cast(HANDLE)[0][0], i64(place.address)
    if address % alignment:
        _fail(state, 2, address)
    if state.stacks.start <= address < state.stacks.end:
        return
    if not state.arena.start <= address <= state.arena.end - size:
        _fail(state, 1, address)
    allocated = state.allocated + (address - state.arena.start)
    if not (allocated[0] and allocated[size - 1]):
        _fail(state, 1, address)
    for k in range(size // 4):
        if kind == WRITE:
            state.before[k] = place.cast(I32)[k]
        else:
            _stamp(state, address + 4 * k, kind)


def after_store(handle, place, size):
    """Threads may all store the same number."""
    state, address = handle.cast(HANDLE)[0][0], i64(place.address)
    if state.arena.start <= address < state.arena.end:
        for k in range(size // 4):
            if state.before[k] != place.cast(I32)[k]:
                _stamp(state, address + 4 * k, WRITE)
