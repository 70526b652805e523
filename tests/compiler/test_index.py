"""Finding the package's own kernels without translating them, and never finding stale ones."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hittable as ht
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.memory import layout, pointer_to
from hittable.compiler.objects.forms import Fixed, Form
from hittable.compiler.targets import cache, index
from hittable.compiler.targets.package_digest import PackageDigest
from hittable.fields.dependencies import Dependencies, attribute_value, own_member
from hittable.wavefront.path_state import Column

PRELUDE = """
import json, logging, math, sys
import numpy as np
import hittable as ht
from hittable.compiler.targets import cpu, kernels

class Log(logging.Handler):
    def emit(self, record):
        found["log"].append(record.getMessage())

found = {"log": [], "values": []}
logging.getLogger("hittable").addHandler(Log())
logging.getLogger("hittable").setLevel(logging.DEBUG)
"""

EXAMPLE = """
import math
from typing import Annotated
import numpy as np
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.memory import Row, layout

RESULT = layout(value="f4")
SHIFT, ARRAY, OPTIONS = 0.0, np.zeros(2), {"shift": [0.0]}

class Part:
    SHIFT = 0.0

def helper(shift=0.0):
    return shift

def enclosed(shift):
    return lambda: shift

closure = enclosed(0.0)

@staged
def natively():
    return OPTIONS["shift"][0]

def write(out: Annotated[Row, RESULT], _):
    out.value = 1.0 + SHIFT + ARRAY[1] + Part.SHIFT + helper() + closure() + natively() + abs(0.0) + math.sin(0.0)
"""
"""A module that is added to a copy of the package. Its kernel gives 1."""

RUN = """
from hittable import example

def run():
    kernels.kernel("Example", example.write)(out := np.zeros(1, "f4"))
    found["values"].append(float(out[0]))
"""

PATCHES = [
    "example.SHIFT = 1.0",
    "example.ARRAY[1] = 1",
    "example.OPTIONS['shift'][0] = 1.0",
    "example.Part.SHIFT = 1.0",
    "example.helper = lambda: 1.0",
    "example.helper = example.enclosed(1.0)",
    "example.helper.__defaults__ = (1.0,)",
    "example.helper.__code__ = (lambda shift: 1.0).__code__",
    "example.closure.__closure__[0].cell_contents = 1.0",
    "math.sin = math.cos",
    "import builtins; real = abs; builtins.abs = lambda x: 1.0 if x == 0.0 and type(x) is float else real(x)",
    "from hittable.compiler.frontend import library; library.STRUCTURAL[abs] = math.cos",
]

RENDER = """
from hittable.compiler.targets import index

def render(*more):
    box = ht.Box((-2, -2, -2), (2, -1, 2), material=ht.Principled(ht.Checker()))
    light = ht.Mesh([(0, 3, 0), (1, 3, 0), (0, 3, 1)], [(0, 1, 2)], material=ht.Emissive(9))
    world = ht.Group([box, light, ht.Sphere((0, 0, 0), 1, material=ht.Dielectric()), *more])
    found["values"].append(ht.render(world, size=(8, 8), samples=2, progress=False).rgb.tolist())
"""

HASH_SEEDS = itertools.count(1)


def process(script, cache_folder, source=None):
    """Run a script, and return its `found`."""
    settings = {"HITTABLE_CACHE": str(cache_folder), "PYTHONHASHSEED": str(next(HASH_SEEDS))}
    settings["PYTHONPATH"] = os.pathsep.join([str(source or Path(ht.__file__).parents[1]), *sys.path])
    command = [sys.executable, "-c", f"{PRELUDE}{script}\nprint(json.dumps(found))"]
    done = subprocess.run(command, env=os.environ | settings, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A folder with a copy of the package, and a cache that has its example."""
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(Path(ht.__file__).parent, folder / "hittable")
    (folder / "hittable" / "example.py").write_text(EXAMPLE)
    first = process(RUN + "run()", folder / "cache", folder)
    assert first == {"log": ["translating Example", "compiling Example"], "values": [1]}
    return folder


@pytest.fixture
def example(copy, tmp_path):
    shutil.copytree(copy / "cache", tmp_path / "cache")
    return lambda script: process(RUN + script, tmp_path / "cache", copy)


def test_a_second_process_translates_nothing(example):
    assert example("run()") == {"log": [], "values": [1]}


@pytest.mark.parametrize("patch", PATCHES)
def test_a_monkeypatch_is_compiled_in_and_stays_out_of_other_processes(patch, example):
    assert example(f"{patch}\nrun()")["values"] == [2]
    assert example(f"run()\n{patch}\nkernels._known.clear()\nrun()")["values"] == [1, 2]
    assert example("run()")["values"] == [1]


@pytest.mark.parametrize("patch", ["example.Part.SHIFT = 1.0", "math.sin = math.cos"])
def test_a_kernel_from_the_index_still_notices_what_it_read(patch, example):
    found = example(f"run()\n{patch}\nrun()")
    assert found == {"log": ["translating Example", "compiling Example"], "values": [1, 2]}


def test_nothing_is_indexed_after_a_patch_that_was_undone(example):
    script = "run()\nfor example.SHIFT in (1.0, 0.0):\n    kernels._known.clear()\n    run()"
    assert example(script)["log"] == ["translating Example", "compiling Example", "translating Example"]


@pytest.mark.parametrize(
    ("file", "old", "new", "value"),
    [
        ("example.py", "= 1.0 +", "= 22.0 +", 22),
        ("example.py", 'value="f4"', 'unused="f4", value="f4"', 0),
        ("example.py", "Row, RESULT]", 'Row, layout(unused="f4", value="f4")]', 0),
        ("compiler/codegen/dtypes.py", "c_float(number)", "c_float(3 * number)", 3),
        ("compiler/targets/optimiser.py", "assembly(text,", "assembly(text.replace('0x3ff0', '0x4000'),", 2),
    ],
    ids=["function", "layout", "annotation", "compiler", "back end"],
)
def test_an_edit_to_the_source_is_compiled_in(file, old, new, value, copy, example):
    path = copy / "hittable" / file
    text = path.read_text()
    try:
        path.write_text(text.replace(old, new))
        assert example("kernels.kernel('', example.write)(out := np.zeros(2, 'f4'))\nfound = float(out[0])") == value
    finally:
        path.write_text(text)


@pytest.mark.parametrize(
    "change",
    [
        "sys.version += '+'",
        "np.__version__ += '+'",
        "import llvmlite; llvmlite.__version__ += '+'",
        "cpu.processor().model = 'generic'",
        "cpu.processor().features = ''",
        "cpu.processor().width = 4",
    ],
)
def test_another_version_or_cpu_translates_again(change, example):
    found = example(f"{change}\nrun()")
    assert "translating Example" in found["log"] and found["values"] == [1]


def test_an_entry_whose_code_is_gone_costs_a_compile(example, tmp_path):
    (code,) = (file for file in (tmp_path / "cache").iterdir() if b"kernel_" in file.read_bytes())
    code.unlink()
    assert example("run()") == {"log": ["translating Example", "compiling Example"], "values": [1]}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """A cache after a render, and what that render found. It lists each module whose code ran in a translation."""
    script = """
ran = set()

def note(frame, *_):
    ran.add(frame.f_globals.get("__name__"))

def await_translation(frame, *_):
    if frame.f_code is kernels.written.__code__:
        sys.settrace(note)
        frame.f_trace_lines = False
        return lambda *_: sys.settrace(await_translation)

sys.settrace(await_translation)
render()
found["uncovered"] = sorted({name for name in ran if name.startswith("hittable")} - set(index._package._modules))
found["ran"] = len(ran)
"""
    folder = tmp_path_factory.mktemp("rendered")
    return folder, process(RENDER + script + DEPENDENCIES, folder)


DEPENDENCIES = """
def listed(kernel):
    reads = [x for x in kernel.dependencies if not index._is_immutable(x.owner)]
    return sorted(kernel.reads), sorted((x.getter.__name__, x.owner.__name__, x.name) for x in reads)

found["kernels"] = [listed(kernel) for kernel in kernels._known.values()]
"""


def test_the_keys_cover_every_module_that_takes_part_in_translation(rendered):
    assert rendered[1]["ran"] > 20 and rendered[1]["uncovered"] == []


def test_a_render_from_the_index_has_the_same_image_reads_and_dependencies(rendered):
    folder, first = rendered
    second = process(RENDER + "render()" + DEPENDENCIES, folder)
    assert second == {"log": [], "values": first["values"], "kernels": first["kernels"]}


def test_built_in_classes_that_are_made_at_run_time_are_indexed_too(rendered):
    script = """
coated = ht.Principled(clearcoat=1, normal_map=(0.6, 0.5, 1), clearcoat_normal_map=(0.5, 0.5, 1))
balls = [ht.Sphere(material=coated), ht.Sphere((2, 0, 0), material=ht.Mix(ht.Metal(), ht.Lambertian(), 0.5))]
found["values"].append(ht.render(balls, size=(8, 8), samples=2, bounces=0, passes=["albedo"])["albedo"].tolist())
"""
    first, second = (process(RENDER + script + DEPENDENCIES, rendered[0]) for _ in range(2))
    assert "translating Principled" in first["log"] and second == first | {"log": []}


def test_a_patched_method_of_a_built_in_class_shows_in_the_next_render(rendered):
    script = "render()\nht.Checker.value_at = lambda self, hit: 0.0\nrender()"
    before, after = process(RENDER + script, rendered[0])["values"]
    assert before == rendered[1]["values"][0] and np.sum(after) < np.sum(before)


def test_only_the_kernels_with_a_users_code_are_translated_and_their_checks_still_report(rendered):
    script = """
import warnings

class Ball(ht.Sphere):
    def normal_at(self, point):
        assert point.x > 99
        return (point - self.center) / self.radius

with warnings.catch_warnings(record=True) as caught:
    render(Ball((1, 1, 1), 1, material=ht.Dielectric()))
found["warnings"] = [str(each.message) for each in caught]
"""
    _, second = (process(RENDER + script, rendered[0]) for _ in range(2))
    assert {line for line in second["log"] if "Ball" not in line} == set() and second["log"]
    assert any("Ball.normal_at fails an assertion" in line for line in second["warnings"])


def test_each_module_that_a_kernel_may_reach_has_the_same_digest_in_every_process(rendered):
    """One that fails has a global that belongs in `package_digest._PROCESS_STATE`, or needs a rule in `description`."""
    script = """
import importlib, pkgutil
from hittable.compiler.targets.package_digest import _Module

above = "__main__", "cli", "viewer", "formats", "rendering"
modules = [x for x in pkgutil.walk_packages(ht.__path__, "hittable.") if x.name.split(".")[1] not in above]
names = [importlib.import_module(x.name).__name__ for x in modules if not x.ispkg]
found = {name: _Module(name).digest for name in names}
"""
    fresh = process(script, rendered[0])
    assert len(fresh) > 200 and fresh == process(RENDER + "render()" + script, rendered[0])


@pytest.fixture
def fresh_index(monkeypatch, tmp_path):
    monkeypatch.setattr(index, "_package", PackageDigest())  # other tests have patched the package
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))


def test_constants_that_compile_differently_have_different_keys(fresh_index):
    def constants():
        yield from (1, 1.0, True, "1", 0.0, -0.0, None, (1,), [1], frozenset({1}), Fixed(1), F32, I32)
        yield from (layout(a=pointer_to(F32)), layout(a=pointer_to(I32)), layout(b=pointer_to(I32)), np.dtype("u8"))
        yield from (Form(ht.Sphere, ()), Form(ht.Box, ()), np.zeros(2), np.ones(2), np.sin, np.cos)
        yield from (Column("a", "f4", initial=0.0), Column("a", "f4", initial=1.0))

    keys = [index.key_of((each,)) for each in constants()]
    assert None not in keys and len(set(keys)) == len(keys)
    assert keys == [index.key_of((each,)) for each in constants()]


def test_a_users_code_or_a_bare_object_has_no_key(fresh_index):
    class Ball(ht.Sphere):
        pass

    constants = (
        Form(Ball, ()),
        Column("a", "f4", initial=0.0, scattered=lambda *_: 0.0),
        object(),
        sys.modules[__name__],
    )
    assert [index.key_of((each,)) for each in constants] == [None] * 4
    assert index.key_of((1,))


def test_an_entry_is_kept_only_if_its_reads_can_be_made_again(fresh_index):
    def stored(getter, owner, name):
        (dependencies := Dependencies()).read(getter, owner, name)
        index.keep(key := index.Key(cache.key_of(name), ()), index.Entry("code", frozenset(), dependencies))
        return index.fetch(key)

    assert [read.value for read in stored(own_member, ht.Sphere, "area").dependencies] == [ht.Sphere.area]
    assert stored(attribute_value, np.zeros(2), "size") is None
    assert stored(lambda owner, name: 1, ht.Sphere, "bounds") is None


@pytest.mark.parametrize(
    "entry",
    [
        b"",
        b"\x80\x04N.",
        b'["code", []]',
        b'["code", [], [["eval", "builtins", "", "1", ""]]]',
        b'["code", [], [["getattr", "this", "", "s", ""]]]',
    ],
    ids=["empty", "pickle", "short", "unknown getter", "module that is not imported"],
)
def test_a_foreign_entry_is_a_miss(entry, fresh_index):
    cache.keep(key := cache.key_of("foreign"), entry)
    assert index.fetch(index.Key(key, ())) is None and "this" not in sys.modules
