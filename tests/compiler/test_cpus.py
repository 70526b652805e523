"""CPUs other than this one."""

import platform
import re

import llvmlite.binding as llvm
import meshes
import numpy as np
import pytest
from compiler.harness import N, X, Y, agree

import hittable as ht
from hittable.compiler.targets import cpu, kernels
from hittable.compiler.targets.wide_masks import with_wide_masks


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


def cross_compiled(world, monkeypatch, triple, model, width, has_avx512=False, **options):
    """The assembly of each kernel of a render, for another CPU."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    monkeypatch.setattr(kernels, "_known", {})
    ht.render(world, size=(2, 2), samples=1, progress=False)

    other, machine = cpu.Processor(), llvm.Target.from_triple(triple).create_target_machine(model, **options)
    other.width, other.has_avx512, other._machine = width, has_avx512, lambda: machine
    other.has_neon = triple.startswith("aarch64")
    monkeypatch.setattr(kernels, "processor", lambda: other)
    assert len(kernels._known) > 5
    for function, constants, real in kernels._known:
        yield machine.emit_assembly(other.lowered(kernels.translate(function, *constants, real=real)[0]))


def test_the_kernels_of_a_render_compile_for_arm(monkeypatch):
    ball = ht.Sphere((0, 0, 0), 1, material=ht.Emissive(1))
    assembly = "".join(cross_compiled(ball, monkeypatch, "aarch64-unknown-linux-gnu", "generic", 8, opt=0))
    assert set(re.findall(r"\bbl\s+(\w+)", assembly)) <= {"memset", "memcpy"}
    assert re.search(r"\btbl\s", assembly), "appending to a queue permutes the lanes in registers"


def test_the_kernels_of_a_render_have_no_masked_stores_with_avx2(monkeypatch):
    """AMD's CPUs run those in microcode."""
    balls = ht.Sphere(np.random.default_rng(0).normal(size=(100, 3)), 0.1)
    for assembly in cross_compiled(balls, monkeypatch, "x86_64-unknown-linux-gnu", "znver3", 16):
        assert not re.search(r"maskmov\w+\s+%.mm\d+, %.mm\d+, ", assembly)


def test_a_queue_is_appended_to_with_one_compression_under_avx512(monkeypatch):
    kernels_ = cross_compiled(meshes.ball(1), monkeypatch, "x86_64-unknown-linux-gnu", "x86-64-v4", 16, has_avx512=True)
    assembly = "".join(kernels_)
    assert re.search(r"vpcompressd.*%zmm", assembly) and re.search(r"vperm(ps|d).*%zmm", assembly)


@pytest.mark.skipif(not llvm.get_host_cpu_features().get("avx2"), reason="needs AVX2")
def test_a_named_model_gets_the_lanes_of_its_instruction_sets(monkeypatch):
    models = {"x86-64-v2": (8, False), "x86-64-v3": (16, False)}
    models |= {"x86-64-v4": (16, True)} if llvm.get_host_cpu_features()["avx512vl"] else {}
    for model, expected in models.items():
        monkeypatch.setenv("HITTABLE_CPU", model)
        assert (cpu.Processor().width, cpu.Processor().has_avx512) == expected


def test_wide_masks_leave_valid_ir_whatever_makes_or_names_a_mask():
    text = """define i16 @f(<16 x i32> %x, i1 %all) {
  %1 = call { <16 x i32>, <16 x i1> } @llvm.sadd.with.overflow.v16i32(<16 x i32> %x, <16 x i32> %x)
  %.pre-phi = extractvalue { <16 x i32>, <16 x i1> } %1, 1
  %2 = trunc <16 x i32> %x to <16 x i1>
  %3 = select i1 %all, <16 x i1> splat (i1 true), <16 x i1> %2
  %4 = xor <16 x i1> %.pre-phi, %3
  %5 = bitcast <16 x i1> %4 to i16
  ret i16 %5
}"""
    rewritten = with_wide_masks(text)
    llvm.parse_assembly(rewritten).verify()
    assert "xor <16 x i32>" in rewritten and "xor <16 x i1>" not in rewritten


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
