"""A stage's annotations say how its arguments reach it, and a program runs stages in order."""

from typing import Annotated

import numpy as np
import pytest

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.memory import Row, allocated, layout
from hittable.compiler.targets.parameters import Array, Const, Matrix, Offset, Struct
from hittable.kernel import Vec3
from hittable.runtime.device import CPU
from hittable.runtime.names import device_named
from hittable.runtime.program import Loop, Program, Stage

PAIR = layout(a="f4", b="i4")


class Inner(Struct):
    table: Annotated[Array, F32]
    index: int
    is_negated: bool


def copy(
    out: Offset, x: float, vector: Vec3, matrix: Matrix, inner: Inner, pair: Annotated[Row, PAIR], times: Const[int]
):
    found = inner.table[inner.index]
    for k, number in enumerate((x, vector.z, matrix[1].x, -found if inner.is_negated else found, *[pair.b] * times)):
        out.cast(F32)[k] = number


def stage(x=1, times=2):
    inner = Inner(allocated(np.array([5, 6, 7]), np.float32), 2, True)
    pair = allocated(np.array([(0.5, 9)], PAIR), PAIR)
    return Stage("a test", copy, 4, x, Vec3(0, 0, 2.5), np.arange(9).reshape(3, 3), inner, pair, times=times)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_each_kind_of_argument_arrives(gpu, device):
    memory = np.zeros(8, np.float32)
    stage().run(device_named(device), memory)
    assert memory.tolist() == [0, 1, 2.5, 3, -7, 9, 9, 0]


def test_only_a_new_constant_needs_a_new_kernel():
    first, same, other = (each.compiled(CPU)[0] for each in (stage(), stage(x=8), stage(times=3)))
    assert first is same
    assert first is not other


def note(memory: Offset, digit: int, period: int):
    """Appends a digit to a list, and asks for a repeat unless that digit has now come a multiple of `period` times."""
    words = memory.cast(F32)
    words[4 + int(words[0])] = digit
    words[0], words[digit] = words[0] + 1, words[digit] + 1
    return words[digit] % period != 0


def test_loops_nest():
    one, two, three = (Stage("a test", note, 0, digit, period) for digit, period in ((1, 9), (2, 3), (3, 2)))
    memory = np.zeros(32, np.float32)
    assert Program(CPU, [one, Loop([one, Loop([two]), three]), one]).run(memory)
    assert memory[4 : 4 + int(memory[0])].tolist() == [1, 1, 2, 2, 2, 3, 1, 2, 2, 2, 3, 1]
