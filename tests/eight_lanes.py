"""A second process whose kernels have 8 SIMD lanes, as on every CPU without AVX-512."""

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

_X86_64_V3 = "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"


def cpu_model():
    """AVX2, which most users have, if the host can run it."""
    features = llvm.get_host_cpu_features()
    return "x86-64-v3" if all(features.get(name) for name in _X86_64_V3) else "generic"


def _start(model):
    os.environ["HITTABLE_CPU"] = model
    warnings.simplefilter("error")


@contextlib.contextmanager
def process():
    """Gives a function that calls another there. The width is fixed for the life of a process, so it cannot fork."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (cpu_model(),)) as pool:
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
