"""Where `random.random()` gets its numbers in compiled code.

Each call site has a number, in the order of translation. In a loop it also counts its own turns, for each SIMD lane.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from hittable.compiler.codegen.dtypes import F32, I32, U32
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import leaves, staged
from hittable.compiler.codegen.values import Value, convert, emit, intrinsic, reinterpret, select
from hittable.kernel import Vec3

_MOST_SEEDS = 40


class RandomSource(Protocol):
    def draw(self) -> Any:
        """Return the next number in [0, 1)."""

    def align(self) -> None:
        """Make the next two numbers a stratified pair."""


class MethodSource:
    """The random numbers of one call to a method. The path's sampler seeds them, or else the arguments do.

    Number k is component k % 3 of `u`, shifted at random (a Cranley-Patterson rotation). So the numbers are independent
    and stratified, while `scatter` stays a piecewise smooth function of `u`, from which its BSDF can be estimated.
    The first three are not shifted if the method has not been given `u` itself.
    """

    def __init__(self, salt: int, seeds: Sequence[Any], u: Vec3 | None) -> None:
        out = emitter()
        self._salt, self._seeds, self._loop_depth = salt, seeds, out.loop_depth
        self.u, self.first, self.is_unused = u, 0, False
        self._start = out.block, len(out.block.lines)
        out.block.lines.append("")  # where the counters of turns are cleared

    def draw(self) -> Any:
        out = emitter()
        k, out.draws = out.draws - self.first, out.draws + 1
        turn = self._count_turn() if out.loop_depth > self._loop_depth else 0
        hashed: Any = convert(self._salt, U32)
        seeds = [seed for seed in leaves(self._seeds) if isinstance(seed, Value) and seed.dtype.bits == 32]
        for seed in (*seeds[:_MOST_SEEDS], convert(out.draws * 0x9E3779B9 & 0xFFFFFFFF, U32), convert(turn, I32)):
            hashed = (hashed ^ reinterpret(seed, U32)) * 0x21F0AAAD
            hashed ^= hashed >> 15
        hashed = hashed * 0x735A2D97
        shift = convert(convert((hashed ^ hashed >> 15) >> 8, I32), F32) * 2.0**-24
        if self.u is None:
            return shift
        shifted = self.u[k % 3] + shift
        return select(self.is_unused and k < 3 and turn == 0, self.u[k % 3], shifted - intrinsic("floor", shifted))

    def align(self) -> None:
        if self.u is not None and (emitter().draws - self.first) % 3 == 2:
            emitter().draws += 1

    def _count_turn(self) -> Value:
        out, (block, line) = emitter(), self._start
        kind, counter = I32.spelled(out.width), out.allocate(4 * out.width)
        block.lines[line] += f"store {kind} zeroinitializer, ptr {counter}, align 4\n  "
        turn = emit(f"load {kind}, ptr {counter}, align 4", I32, out.width)
        out.do(f"store {select(out.mask, turn + 1, turn)}, ptr {counter}, align 4")
        return turn


@staged
def seeded(seeds: Sequence[Any], u: Vec3) -> MethodSource:
    """Return a source for the next call, which does not depend on how its arguments were rounded."""
    return MethodSource(0, seeds, u)


@contextmanager
def drawing(source: RandomSource) -> Iterator[None]:
    """Have the code that is emitted in this block draw from a source."""
    out = emitter()
    outer = out.random, out.draws
    out.random, out.draws = source, 0
    try:
        yield
    finally:
        out.random, out.draws = outer


def _source() -> RandomSource:
    if (source := emitter().random) is None:
        raise Unsupported("random numbers can be drawn only by the methods that run for a ray")
    return source  # type: ignore[no-any-return]


@staged
def draw() -> Any:
    return _source().draw()


@staged
def draw_triple() -> Vec3:
    _source().align()
    return Vec3(draw(), draw(), draw())


@contextmanager
def starting_with(u: Vec3 | None) -> Iterator[None]:
    """Make `u` the next three numbers that a method draws."""
    source = emitter().random
    if u is None or not isinstance(source, MethodSource):
        yield
        return
    outer = source.u, source.first, source.is_unused
    source.u, source.first, source.is_unused = u, emitter().draws, True
    try:
        yield
    finally:
        source.u, source.first, source.is_unused = outer
