"""CPUs other than this one."""

import platform
import re

import llvmlite.binding as llvm
import numpy as np
import pytest
from compiler.harness import N, X, Y, agree

import hittable as ht
from hittable.compiler.targets import cpu, kernels
from hittable.compiler.targets.optimiser import optimised


@pytest.fixture
def use_model(monkeypatch):
    def use(model):
        monkeypatch.setenv("HITTABLE_CPU", model)
        processor = cpu.Processor()
        monkeypatch.setattr(kernels, "processor", lambda: processor)
        monkeypatch.setattr(kernels, "_known", {})

    return use


def rounding(x, y, n):
    return round(x), int(x), x // 0.75, n // 3, n % -5, np.ceil(y), np.sin(x), np.exp(y)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names models of x86")
@pytest.mark.parametrize("model", ["generic", "x86-64-v2"])
def test_a_cpu_that_lacks_instructions_calls_the_c_library(model, use_model):
    use_model(model)
    agree(rounding, X, Y, N, tolerance=5e-7)


def cross_compiled(world, monkeypatch, triple, model, **options):
    """The assembly of each kernel of a render, for another CPU with 8 SIMD lanes."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    monkeypatch.setattr(kernels, "_known", {})
    ht.render(world, size=(2, 2), samples=1, progress=False)

    other, machine = cpu.Processor(), llvm.Target.from_triple(triple).create_target_machine(model, **options)
    other.width, other._machine = 8, lambda: machine
    monkeypatch.setattr(kernels, "processor", lambda: other)
    assert len(kernels._known) > 5
    for function, constants, real in kernels._known:
        yield machine.emit_assembly(optimised(kernels.translate(function, *constants, real=real)[0], machine))


def test_the_kernels_of_a_render_compile_for_arm(monkeypatch):
    ball = ht.Sphere((0, 0, 0), 1, material=ht.Emissive(1))
    for assembly in cross_compiled(ball, monkeypatch, "aarch64-unknown-linux-gnu", "generic", opt=0):
        assert set(re.findall(r"\bbl\s+(\w+)", assembly)) <= {"memset", "memcpy"}


def test_the_kernels_of_a_render_have_no_masked_stores_with_avx2(monkeypatch):
    """AMD's CPUs run those in microcode."""
    balls = ht.Sphere(np.random.default_rng(0).normal(size=(100, 3)), 0.1)
    for assembly in cross_compiled(balls, monkeypatch, "x86_64-unknown-linux-gnu", "znver3"):
        assert not re.search(r"maskmov\w+\s+%.mm\d+, %.mm\d+, ", assembly)


def test_native_is_this_cpu(monkeypatch):
    monkeypatch.setenv("HITTABLE_CPU", "native")
    processor = cpu.Processor()
    assert (processor.model, processor.features) == (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@pytest.mark.parametrize("model", ["pentium-9", "i386", "help"])
def test_a_model_that_llvm_cannot_compile_for_is_an_error(model, monkeypatch, capfd):
    monkeypatch.setenv("HITTABLE_CPU", model)
    with pytest.raises(ht.HittableError, match=f"HITTABLE_CPU is '{model}', which LLVM cannot compile for"):
        cpu.Processor()
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names models of x86")
def test_a_model_with_instructions_that_this_cpu_lacks_is_an_error(monkeypatch):
    """No CPU has both Bulldozer's XOP and AVX-512."""
    model, feature = ("x86-64-v4", "avx512f") if llvm.get_host_cpu_features()["xop"] else ("bdver2", "xop")
    monkeypatch.setenv("HITTABLE_CPU", model)
    with pytest.raises(ht.HittableError, match=f"HITTABLE_CPU is '{model}', but this CPU lacks its .*{feature}"):
        cpu.Processor()
