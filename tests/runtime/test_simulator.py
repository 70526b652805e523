"""The simulated GPU notices the faults that the other tests count on it to notice."""

import numpy as np
import pytest

import hittable as ht
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.blocks import barrier, fetch_and_add, set_in_step, thread_number
from hittable.compiler.intrinsics.columns import one_by_one
from hittable.runtime import names

SIZE = 100


def run(stage, *constants):
    gpu, numbers = names.open_gpu(0), np.arange(SIZE, dtype=np.int32)
    gpu.run(gpu.stage("a test", stage, *constants), np.zeros(1), numbers)
    return numbers


def for_each(_, second, body):
    one_by_one(0, SIZE, body, second.cast(I32))


def doubles(k, numbers):
    numbers[k] *= 2


def counts(k, numbers):
    fetch_and_add(numbers, 1)


def overruns(k, numbers):
    numbers[k + 1] = 0


def loads_askew(k, numbers):
    if k == 1:
        numbers[4] = (numbers + k).cast(F32).vector(0, 4)


def counts_carelessly(k, numbers):
    numbers[0] += 1


def shifts(k, numbers):
    numbers[k] = numbers[k // 2]


def waits_alone(_, second):
    if thread_number() == 3:
        set_in_step(True)
        barrier()


def test_sound_kernels_run(simulated):
    assert np.array_equal(run(for_each, doubles), 2 * np.arange(SIZE))
    assert run(for_each, counts)[0] == SIZE


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [
        ((for_each, overruns), "outside the GPU's memory"),
        ((for_each, loads_askew), "misaligned"),
        ((for_each, counts_carelessly), "a race"),
        ((for_each, shifts), "a race"),
        ((waits_alone,), "different barriers"),
    ],
)
def test_faults_are_reported(simulated, kernel, fault):
    with pytest.raises(ht.HittableError, match=fault):
        run(*kernel)
