"""The IR builder, which writes the text of one LLVM module."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from hittable.compiler.codegen.dtypes import DType
from hittable.fields.dependencies import Dependencies

MUST_SKIP = 10_000
"""The cost given to code that must not run when no SIMD lane is active, so that it is always branched around."""


class Unsupported(Exception):
    """Raised for code that cannot be compiled. `trail` gathers (code, line, class of self), innermost first."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.culprit: Any = None  # the frame at which the trail is to begin, if not the innermost
        self.line = line  # if it is not the one that is being translated
        self.trail: list[tuple[CodeType, int, type | None]] = []


@dataclass(eq=False)
class Block:
    label: str
    phis: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Emitter:
    """Builds the basic blocks of one function. `width` is the number of SIMD lanes, `real` a Python float's type.

    A GPU has one lane: its threads take the place of the others. Only AVX-512 has fast gathers and compression.
    """

    def __init__(self, width: int, real: DType, has_avx512: bool = False, has_neon: bool = False) -> None:
        self.width, self.real, self.has_avx512, self.has_neon = width, real, has_avx512, has_neon
        self.serial = 0
        self.cost = 0
        self.preamble: dict[str, str] = {}
        self.entry = self.block = Block("entry")
        self.blocks = [self.entry]
        self.branch_mask: Any = True
        """The SIMD lanes that the enclosing branches and loops leave active."""
        self.coroutine: Any = None
        self.suspensions: tuple[Any, ...] = ()
        """The suspension points of the `Coroutine` that it is in, so far."""
        self.exit_values: set[str] = set()
        """The values that hold what lanes had as they left a loop. They are zero in the lanes that are still in it."""
        self.frame_words: dict[Any, int] = {}
        """For each kind of suspension point, the size of its largest frame, once that coroutine is complete."""
        self.frames: list[Any] = []
        self.divergent: set[CodeType] = set()
        self.dependencies = Dependencies()
        self.reads: set[str] = set()
        self.anchored = {"%first", "%second"}
        """Addresses that can be read even when no lane is active."""
        self.indexed: dict[str, tuple[Any, Any, int, Any]] = {}
        """For some varying addresses: their uniform base, their index, its step in bytes, and an offset."""
        self.in_step = False
        """Whether all the threads of a GPU's block run this code, with the same values."""
        self.in_method = False
        """Whether this code is a class's method, or is called by one."""
        self.is_checked = False
        """Whether it is also a user's own, and so must give Python's answer or report a fault."""
        self.loops: list[tuple[int, Any]] = []
        """The users' loops that it is in, outermost first: each one's number, and the slices used before it."""
        self.has_null_rows = False
        """Whether a loop, if it is abandoned, leaves a table's row with a null address."""
        self.loop_depth = 0
        """The number of run-time loops that it is in, the engine's included."""
        self.random: Any = None
        """The `RandomSource` of the method that it is in."""
        self.draws: Any = 0
        """That source's state."""
        self.provisional: dict[str, tuple[list[Any], int]] = {}
        """The lines of checks that are needed only if more than so many of some values' bits are read."""
        self.steps: dict[str, tuple[list[Any], list[Any]]] = {}
        """For each int that a user's loop carries, the results of small steps down from it, and up."""
        self.masks: dict[str, int] = {}
        """The values that depend on only so many of their operands' lowest bits."""

    @property
    def mask(self) -> Any:
        """The active SIMD lanes."""
        return self.running(self.branch_mask)

    @property
    def site(self) -> frozenset[tuple[int, ...]]:
        """The allocation site of what is made here: the bytecode offset of each call that led here."""
        return frozenset({tuple(frame.offset for frame in self.frames)})

    def running(self, lanes: Any) -> Any:
        """Return those of some lanes that no coroutine has suspended."""
        return lanes if self.coroutine is None else self.coroutine.running() & lanes

    def fresh(self) -> str:
        self.serial += 1
        return f"%v{self.serial}"

    def assign(self, instruction: str) -> str:
        name = self.fresh()
        self.do(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self.cost += 1
        self.block.lines.append(instruction)

    def allocate(self, size: int) -> str:
        """Emit an alloca in the entry block, which lasts for the whole call, and return its name."""
        name = self.fresh()
        self.anchored.add(name)
        self.entry.phis.append(f"{name} = alloca [{size} x i8], align 32")
        return name

    def new_block(self) -> Block:
        self.serial += 1
        self.blocks.append(Block(f"b{self.serial}"))
        return self.blocks[-1]

    @contextmanager
    def at(self, block: Block) -> Iterator[None]:
        previous, self.block = self.block, block
        try:
            yield
        finally:
            self.block = previous

    @contextmanager
    def calling_method(self) -> Iterator[None]:
        previous, self.in_method = self.in_method, True
        try:
            yield
        finally:
            self.in_method = previous

    @contextmanager
    def in_loop(self) -> Iterator[None]:
        self.loop_depth += 1
        try:
            yield
        finally:
            self.loop_depth -= 1

    def checkpoint(self) -> Callable[[], None]:
        """Return a function that discards all the IR emitted from now on."""
        block, lines, count = self.block, len(self.block.lines), len(self.blocks)
        state = self.cost, self.branch_mask, self.draws, self.suspensions

        def restore() -> None:
            del block.lines[lines:], self.blocks[count:]
            self.block, (self.cost, self.branch_mask, self.draws, self.suspensions) = block, state

        return restore

    def body(self) -> str:
        return "\n".join("\n  ".join([f"{block.label}:", *block.phis, *block.lines]) for block in self.blocks)


_current: ContextVar[Emitter] = ContextVar("emitter")
emitter = _current.get


@contextmanager
def emitting(target: Emitter) -> Iterator[Emitter]:
    token = _current.set(target)
    try:
        yield target
    finally:
        _current.reset(token)
