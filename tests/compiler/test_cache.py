"""What is compiled again, and when."""

import itertools
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from compiler.harness import cell

import hittable as ht
from hittable.compiler.targets import cache, kernels
from hittable.compiler.targets.cpu import Processor

WALL = """
import math
import hittable as ht
from hittable.kernel import Vec3

class Wall(ht.Shape):
    def bounds(self):
        return Vec3(-9, -9, -9), Vec3(9, 9, 9999)
    def intersect(self, ray, t_min, t_max):
        t = (self.depth() - ray.origin.z) / ray.direction.z
        return t if t > t_min and int(t) not in {-5, -6, -7} else math.inf
    def normal_at(self, point):
        return Vec3(0, 0, -1)
"""

SCRIPT = f"""{WALL}
import logging, sys
import helpers

class Near(Wall):
    def depth(self):
        return helpers.near()

class Far(Wall):
    def depth(self):
        return 7.0

logging.basicConfig(level=logging.INFO, format="%(message)s")
print(*(ht.RayCaster(globals()[name]()).cast([(0, 0, 0)], [(0, 0, 1)]).t[0] for name in sys.argv[1:]))
"""


def test_processes_share_the_cache(tmp_path):
    hash_seeds = itertools.count(1)

    def start(*names):
        settings = {"HITTABLE_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": str(next(hash_seeds))}
        settings["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
        command = [sys.executable, "-B", "-c", SCRIPT, *names]
        return subprocess.Popen(command, env=os.environ | settings, text=True, stdout=-1, stderr=-1)

    def finish(process):
        output, log = process.communicate()
        assert process.returncode == 0, log
        return output.split(), set(log.splitlines())

    (tmp_path / "helpers.py").write_text("DEPTH = 2.0\ndef near():\n    return DEPTH\n")
    near, far = [finish(process) for process in [start("Near"), start("Far")]]  # both write the engine's kernels
    assert near[0] == ["2.0"] and "compiling Near" in near[1]
    assert far[0] == ["7.0"] and "compiling Far" in far[1]
    assert finish(start("Near", "Far")) == (["2.0", "7.0"], set())

    (tmp_path / "helpers.py").write_text("DEPTH = 3.0\ndef near():\n    return DEPTH\n")
    assert finish(start("Near", "Far")) == (["3.0", "7.0"], {"compiling Near"})
    assert not list((tmp_path / "cache").glob("*.tmp"))


NOTEBOOK = f"""{WALL}
import array, collections, ctypes, functools, types
import numpy as np
SCALE, ARRAY, LIST, OPTIONS = 1.0, np.zeros(2), [0.0], {{"shift": 0.0}}
settings = types.SimpleNamespace(shift=0.0)
QUEUE, PACKED, BYTES, C_ARRAY = collections.deque([0]), array.array("d", [0]), bytearray(1), (ctypes.c_int * 1)()
HIDDEN, LISTED, OBJECTS = {{"a": 0, "b": 0}}, collections.UserList(), np.array([[0], None], object)
PROXY, VALUES = types.MappingProxyType(HIDDEN), (VIEWED := {{"a": 0}}).values()
ORDERED, first_of = collections.OrderedDict(a=0, b=1), functools.partial(lambda items: items[0], [0])

class Number:
    value = 0
    def __float__(self):
        return float(self.value)

NUMBER = Number()

@functools.cache
def cached():
    return 0

def others():
    total = QUEUE[0] + PACKED[0] + BYTES[0] + C_ARRAY[0] + PROXY["a"] + sum(VALUES) + OBJECTS[0][0] + bool(LISTED)
    return total + list(ORDERED.values())[0] + first_of() + float(NUMBER) + cached()

def helper(shift=0.0):
    return others() + SCALE * BASE + shift + ARRAY[1] + LIST[0] + OPTIONS.get("shift") + settings.shift

class Edited(Wall):
    SHIFT = 0.0
    @staticmethod
    def more():
        return 0.0
    def depth(self):
        return helper() + self.SHIFT + self.more()

class Other(Wall):
    def depth(self):
        return 7.0
"""

EDITS = [
    "SCALE = (BASE + 1) / BASE",
    "ARRAY[1] = 1",
    "LIST[0] = 1",
    "OPTIONS['shift'] = 1",
    "settings.shift = 1",
    "Edited.SHIFT = 1",
    "def helper(): return BASE + 1",
    "helper.__defaults__ = (1,)",
    "Edited.depth = lambda self: BASE + 1",
    "Edited.more.__code__ = (lambda: 1).__code__",
    *(f"{name}[0] = 1" for name in ("QUEUE", "PACKED", "BYTES", "C_ARRAY", "OBJECTS[0]", "first_of.args[0]")),
    "HIDDEN['a'] = 1",
    "VIEWED['a'] = 1",
    "LISTED.append(5)",
    "ORDERED.move_to_end('a')",
    "NUMBER.value = 1",
    "cached.__wrapped__.__code__ = (lambda: 1).__code__",
]


def depth_of(shape):
    return ht.RayCaster(shape).cast([(0, 0, 0)], [(0, 0, 1)]).t[0]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_within_a_process_recompiles_that_class_alone(edit, caplog, monkeypatch, tmp_path):
    base = 100.0
    names = cell(NOTEBOOK, BASE=base)
    edited, other = names["Edited"](), names["Other"]()
    assert (depth_of(edited), depth_of(other)) == (base, 7)
    exec(edit, names)
    monkeypatch.setattr(kernels.processor(), "_code", {})  # so that whatever is translated again is compiled again
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))
    with caplog.at_level(logging.INFO, "hittable"):
        assert (depth_of(edited), depth_of(other)) == (base + 1, 7)
    assert {(record.name, record.levelname, record.message) for record in caplog.records} == {
        ("hittable", "INFO", "compiling Edited")
    }


def test_a_second_render_translates_nothing(monkeypatch):
    edited = cell(NOTEBOOK, BASE=5.0)["Edited"]()
    world = ht.Group([edited, ht.Sphere((0, 0, 0), 1, material=ht.Emissive(1))])
    ht.render(world, size=(2, 2), samples=1, progress=False)
    monkeypatch.setattr(kernels, "translate", lambda function, *_, **__: pytest.fail(f"translated {function}"))
    ht.render(world, size=(2, 2), samples=1, progress=False)


def compiles_afresh(caplog):
    """Whether a new process would compile a small kernel, which must work either way."""
    text, out = kernels.translate(lambda first, second: 42)
    processor = Processor()
    caplog.clear()
    with caplog.at_level(logging.INFO, "hittable"):
        assert kernels.Kernel(processor.load(text, "Answer"), frozenset(), out.dependencies)(np.zeros(1)) == 42
    return caplog.messages == ["compiling Answer"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:]],
    ids=["empty", "truncated", "flipped"],
)
def test_a_damaged_entry_costs_one_compile(damage, caplog, monkeypatch, tmp_path):
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))
    assert [compiles_afresh(caplog), compiles_afresh(caplog)] == [True, False]
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles_afresh(caplog), compiles_afresh(caplog)] == [True, False]


def test_a_folder_that_cannot_exist_costs_a_compile_each_time(caplog, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path / "file" / "cache"))
    assert [compiles_afresh(caplog), compiles_afresh(caplog)] == [True, True]


def test_a_read_only_folder_costs_a_compile_each_time(caplog, monkeypatch, tmp_path):
    def refuse(path, data):  # permissions would not stop root
        raise PermissionError(path)

    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))
    monkeypatch.setattr(type(tmp_path), "write_bytes", refuse)
    assert [compiles_afresh(caplog), compiles_afresh(caplog)] == [True, True]


def test_the_least_recently_used_entries_go_when_the_folder_is_full_and_other_files_stay(monkeypatch, tmp_path):
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 50_000)
    others, draft = [tmp_path / "notes.txt", tmp_path / ("a" * 40)], tmp_path / f"{'b' * 40}.{'c' * 16}.tmp"
    for file in [*others, draft]:
        file.write_text("old")
        os.utime(file, (0, 0))
    keys = [cache.key_of(str(k)) for k in range(200)]
    for age, key in enumerate(keys, 1):
        cache.keep(key, bytes(968))
        os.utime(tmp_path / key, (age, age))
        assert cache.fetch(keys[0]) and sum(file.stat().st_size for file in tmp_path.iterdir()) <= 50_000
    assert [key for key in keys[1:150] if cache.fetch(key)] == [] and all(map(cache.fetch, keys[-40:]))
    assert all(file.exists() for file in others) and not draft.exists()
