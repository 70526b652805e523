"""What the simulated GPU cannot judge, against NVIDIA's own assembler and header."""

import ctypes
import re
import subprocess
from pathlib import Path

import meshes
import pytest
from manual import manuals_integrators

import hittable as ht
from hittable.accel.accelerator import Accelerator
from hittable.accel.rays import Search
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.lanes import exact_product
from hittable.compiler.targets import ptx
from hittable.queries.stages import RAYS
from hittable.runtime import names
from hittable.runtime.driver import CONSTANTS, PROTOTYPES


def toolkit(package, file):
    return Path(pytest.importorskip(f"nvidia.{package}").__path__[0]) / file


class Halved(ht.Texture):
    def value_at(self, hit):
        x = abs(hit.point.x)
        while x >= 1:
            x /= 2
        return (0.2, 0.4)[int(2 * x)]


def test_the_assembler_takes_every_kind_of_stage(ptx_texts, tmp_path):
    ptxas = toolkit("cuda_nvcc", "bin/ptxas")
    rock = meshes.ball(2, material=ht.Dielectric(roughness=0.2)) - ht.Sphere((1, 0, 0))
    world = ht.Group([rock, rock.translated((2, 0, 0)), ht.Sphere((0, 3, 0), material=ht.Emissive(Halved()))])
    ht.render(world, size=(4, 4), samples=1, passes=["depth"], device="cuda")
    ht.render(world, size=(4, 4), samples=1, integrator=manuals_integrators()["PathTracer"](), device="cuda")
    assert len(ptx_texts) > 15 and any(b".f64" in text for text in ptx_texts)
    assert any(b"st.volatile" in text for text in ptx_texts)  # the checks in a user's code
    for text in ptx_texts:
        (tmp_path / "stage.ptx").write_bytes(text)
        command = [ptxas, "--gpu-name", "sm_90", "--warning-as-error", "--opt-level", "1", "stage.ptx"]
        subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("count", [1, 40], ids=["a mesh", "instances"])
def test_traversal_fits_128_registers_and_the_default_stack(count, ptx_texts, tmp_path):
    ptxas, ball = toolkit("cuda_nvcc", "bin/ptxas"), meshes.ball(2)
    world = Accelerator(ht.Group([ball.translated((3 * k, 0, 0)) for k in range(count)]), device=names.open_gpu(0))
    for search in Search:
        (stage,) = world.intersect(RAYS, search)
        stage.compiled(world.device)
        (tmp_path / "stage.ptx").write_bytes(ptx_texts[-1])
        command = [ptxas, "--gpu-name", "sm_90", "--verbose", "stage.ptx"]
        report = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
        registers, stack = map(int, re.search(r"Used (\d+) registers.* (\d+) bytes cumulative stack", report).groups())
        assert registers <= 128 and 0 < stack <= 1024


def _difference_of_products(first, _):
    x = first.cast(F32)
    x[0] = exact_product(x[1], x[2]) - exact_product(x[3], x[4])


def test_products_that_watertightness_needs_are_not_fused():
    """The assembler may fuse a product only if it names no rounding."""
    code = ptx.assembly(ptx.entry(_difference_of_products, (), [])[0], "a test")
    assert re.findall(rb"\b(?:mul|fma)\S*\.f32", code) == [b"mul.rn.f32"] * 2


def test_the_driver_is_called_as_its_header_says():
    header = toolkit("cuda_runtime", "include/cuda.h").read_text("utf-8")
    for name, value in CONSTANTS.items():
        assert int(re.search(rf"\b{name} += (\w+),", header)[1], 0) == value, name
    small = {"unsigned char": 1, "int": 4, "unsigned int": 4, "CUresult": 4, "CUdevice": 4}
    small |= {"CUdevice_attribute": 4, "CUpointer_attribute": 4, "CUfunction_attribute": 4, "CUlimit": 4}
    for name, arguments in PROTOTYPES.items():
        plain = name.removesuffix("_v2")
        assert bool(re.search(rf"#define {plain} .*\b{plain}_v2\b", header)) == (plain != name), name
        declared = re.search(rf"^CUresult CUDAAPI {plain}\((.*?)\);", header, re.M | re.S)[1].split(",")
        sizes = [small.get(each.strip().rsplit(" ", 1)[0], 8) if "*" not in each else 8 for each in declared]
        assert [ctypes.sizeof(kind) for kind in arguments] == sizes * (declared != ["void"]), name
