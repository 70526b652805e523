"""A second process whose kernels are written for another kind of CPU than the host."""

import contextlib
import multiprocessing
import os
import re
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import llvmlite.binding as llvm

import hittable as ht
from hittable.compiler.targets.cpu import processor

KINDS = "8 lanes", "16 lanes"
"""The second is AVX2 on a host with AVX-512. On any other it is the IR for AVX-512, which LLVM lowers for the host."""


def _start(kind):
    features = llvm.get_host_cpu_features()
    if kind == "8 lanes":
        os.environ["HITTABLE_CPU"] = "generic"
    elif features.get("avx512vl"):
        os.environ["HITTABLE_CPU"] = "x86-64-v3"
    else:
        _emulate_avx512(processor())
    warnings.simplefilter("error")


def _emulate_avx512(cpu):
    """Only the IR is a user's, so LLVM may lower it the quick way. That machine code gets its own keys in the cache."""
    target = llvm.Target.from_triple(cpu.triple)
    cpu.width, cpu.has_avx512, cpu._backend = 16, True, f"{cpu._backend} emulating AVX-512"
    cpu._machine = lambda: target.create_target_machine(cpu.model, cpu.features, 0, codemodel="jitdefault", jit=True)


@contextlib.contextmanager
def process(kind):
    """Gives a function that calls another there. The width is fixed for the life of a process, so it cannot fork."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (kind,)) as pool:
        yield lambda function, *args, **keywords: pool.submit(function, *args, **keywords).result()


def float_vector_widths():
    """The widths of the float vectors in the code that LLVM is given for a render of a class that is new to it."""

    class Probe(ht.Background):
        def radiance(self, direction):
            return direction * direction

    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, HITTABLE_CACHE=empty),
        mock.patch.object(llvm, "parse_assembly", wraps=llvm.parse_assembly) as parse,
    ):
        ht.render(ht.Scene(ht.Sphere(), background=Probe()), size=(4, 4), samples=1)
    return {int(width) for call in parse.call_args_list for width in re.findall(r"<(\d+) x float>", call.args[0])}
