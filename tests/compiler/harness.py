"""Runs a function both compiled and as plain Python.

An array gives each lane its own number. A single number is shared by all lanes, but is not a constant.
"""

import numpy as np

import hittable as ht
from hittable.compiler.codegen.dtypes import F32, F64, I32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import leaves, staged
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.columns import each
from hittable.compiler.intrinsics.lanes import spread, width
from hittable.compiler.intrinsics.memory import address_of, allocate, allocated, layout, pointer_to
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.targets.kernels import kernel
from hittable.compiler.targets.status import Status

ROWS = 203
"""No multiple of a vector's length, so that the last vector has inactive lanes."""

_JOB = layout(inputs=pointer_to(pointer_to(F32)), outputs=pointer_to(F64), count="i4", stride="i4", size="i4")
_MOST_RESULTS = 64

_random = np.random.default_rng(1)
# Eighths, so that sums and products are exact and both sides take the same branches.
X, Y = _random.integers(-40, 41, (2, ROWS)) / 8
N = _random.integers(-20, 21, ROWS)
X[32:64].sort()
X[64:96], N[64:96] = 2.5, 3  # whole vectors that agree, so that blocks are skipped


def _loop(first, _, function, kinds):
    job = first.cast(_JOB)[0]
    each(0, job.count, _one_vector, job, function, kinds)


@staged
def _one_vector(span, job, function, kinds):
    def argument(memory, kind, varies):
        if isinstance(kind, Form):
            rows = memory.cast(layout(row=("f4", word_count(kind) + 1))) + (span.index if varies else 0)
            return unpack(kind, rows.words(word_count(kind)))
        return memory.cast(kind).vector(span.first, width()) if varies else memory.cast(kind)[0]

    with emitter().calling_method():
        results = leaves(call(function, *(argument(job.inputs[k], *kind) for k, kind in enumerate(kinds))))
    assert len(results) <= _MOST_RESULTS
    job.size = len(results)
    for k, result in enumerate(results):
        job.outputs[k * job.stride + span.first] = spread(result, width())


def _varies(argument):
    return isinstance(argument, np.ndarray) or getattr(argument, "_rows", None) is not None


def _count(arguments):
    return max((getattr(x, "_rows", None) or len(x) for x in arguments if _varies(x)), default=1)


def compiled(function, *arguments, fault=None):
    """The numbers that the function returns, a row for each lane. It must report no fault, or one with those words."""
    results, faults = compiled_with_faults(function, *arguments)
    assert [fault in message for message in faults] == [True] if fault else not faults, faults
    return results


def compiled_with_faults(function, *arguments):
    count, kinds, memory = _count(arguments), [], []
    for argument in arguments:
        if isinstance(argument, ht.Shape | ht.Material):
            batch = Batch.of([argument])
            kind, numbers = batch.form, batch.rows(extra=1)
        elif np.asarray(argument).dtype.kind == "f":
            kind, numbers = F32, allocated(np.append(argument, [np.nan, np.inf] * 8), np.float32)
        else:
            kind, numbers = I32, allocated(np.append(argument, [2**31 - 1, -(2**31)] * 8), np.int32)
        kinds.append((kind, _varies(argument)))
        memory.append(numbers)
    addresses = np.array([address_of(numbers) for numbers in memory], np.uint64)
    outputs = allocate(_MOST_RESULTS * (count + 16), np.float64).reshape(_MOST_RESULTS, -1)
    job = np.array([(address_of(addresses), address_of(outputs), count, count + 16, 0)], _JOB)
    kernel(function.__name__, _loop, function, tuple(kinds))(job, status=(status := Status()))
    return outputs[: job["size"][0], :count].T, status.faults()


def _flat(value):
    return [x for part in value for x in _flat(part)] if isinstance(value, tuple | list | np.ndarray) else [value]


def interpreted(function, *arguments):
    def item(argument, row):
        if not _varies(argument):
            return argument
        return argument[row].item() if isinstance(argument, np.ndarray) else argument._row(row)

    return np.array([_flat(function(*(item(x, row) for x in arguments))) for row in range(_count(arguments))], float)


def agree(function, *arguments, tolerance=0.0):
    expected = interpreted(function, *arguments)
    np.testing.assert_allclose(compiled(function, *arguments), expected, tolerance, tolerance, strict=True)


def cell(source, **names):
    """The names that source defines when it is run as in a notebook, with no file behind it."""
    names = {"__name__": "__main__", **names}
    exec(compile(source, "<cell>", "exec"), names)
    return names
