"""Which changes to a user's own code and values make a checkpoint another render's."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import stored

import hittable as ht

SCRIPT = """
import argparse, array, collections, dataclasses, decimal, enum, functools, math, pathlib, types, typing
import numpy as np
import hittable as ht
from hittable.kernel import Vec3, length

ARGS = argparse.Namespace(level=0.01, by_name=0.02, samples=4, output="a.png")
helpers = types.ModuleType("helpers")
helpers.SCALE, helpers.UNUSED = 0.03, 0.04
GAIN, WEIGHTS, MODES, UNUSED = 2.0, np.array([1.0, 2.0]), {"a", "b", "c"}, 1
QUEUE, PACKED, KEYED = collections.deque([0.05]), array.array("d", [0.06]), types.MappingProxyType({"k": 0.07})
LISTED, COUNTS, EXACT = collections.UserList([0.08]), collections.defaultdict(float, a=0.09), decimal.Decimal("0.11")
NESTED, HASHES = [argparse.Namespace(inner=0.12)], np.array([2**60 + 1])
FAST, SLOW = object(), object()
Mode = enum.Enum("Mode", "ROUGH FINE")
QUALITY, MODE = FAST, Mode.ROUGH
CHECKS = ht.Checker(0.1, 0.2)

@dataclasses.dataclass
class Options:
    gain: float
    threads: int
    samples: int = 64

    @property
    def fresh(self):
        return types.SimpleNamespace(first=0.13, second=0.14)

class Pair(typing.NamedTuple):
    a: float
    b: float = 0.15

OPTIONS = Options(0.16, threads=1)
FIRST = SECOND = argparse.Namespace(shared=0.17)

def wave(x, phase=0.25):
    return math.sin(x + phase) * WEIGHTS[1]

def scale_of(module):
    return module.SCALE

def scaling(factor):
    return lambda x: x * factor

scaled, bound = scaling(3), functools.partial(wave, phase=0.35)

class Glow(ht.Texture):
    STEPS, _private = 3, [0.18]

    @ht.derived
    def from_file(self):
        return float(DATA.read_text())

    def value_at(self, hit):
        total = sum([scaled(wave(k)) * GAIN for k in range(self.STEPS) if "a" in MODES]) + bound(0.5)
        total += ARGS.level + getattr(ARGS, "by_" + "name") + scale_of(helpers) + self.from_file + self._private[0]
        total += QUEUE[0] + PACKED[0] + KEYED["k"] + LISTED[0] + COUNTS["a"] + COUNTS["absent"] + float(EXACT)
        total += NESTED[0].inner + HASHES[0] % 2 + (QUALITY is FAST) + (MODE is Mode.ROUGH) + CHECKS.value_at(hit).x
        total += OPTIONS.gain + OPTIONS.fresh.first + OPTIONS.fresh.second
        return total + Pair(1).b + FIRST.shared + SECOND.shared

class Block(ht.Implicit):
    def bounds(self):
        return Vec3(-1, -1, -1) * HALF, Vec3(1, 1, 1) * HALF

    def distance_at(self, point):
        return -1.0

class Grown(ht.Sphere):
    @ht.derived
    def radius(self):
        return RADII[int(self.center.x)]

class Lens(ht.Camera):
    fov = property(lambda self: FOV)

HALF, RADII, FOV = 0.5, {2: 0.3, 3: 0.4}, 50.0
world = ht.Group([Block(), Grown([(2, 0, 0), (3, 0, 0)])], material=ht.Emissive(Glow()))
scene = ht.Scene(world, Lens((0, 0, 4)), 0)
"""
SHOT = {"size": (4, 3), "bounces": 0}


def scene_of(source, data, name="script"):
    exec(source, scope := {"__name__": name, "DATA": data})
    return scope["scene"]


def render(source, folder, samples, **options):
    scene = scene_of(source, folder / "data.txt")
    return ht.render(scene, **SHOT, samples=samples, checkpoint=folder / "a.ckpt", **options).rgb


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    (folder / "data.txt").write_text("0.19")
    render(SCRIPT, folder, 2)
    return (folder / "a.ckpt").read_bytes()


@pytest.fixture
def folder(tmp_path, begun):
    (tmp_path / "data.txt").write_text("0.19")
    (tmp_path / "a.ckpt").write_bytes(begun)
    return tmp_path


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("level=0.01", "level=0.5", "value of ARGS.level"),
        ("by_name=0.02", "by_name=0.5", "value of ARGS.by_name"),
        ("= 0.03,", "= 0.5,", "value of helpers.SCALE"),
        ("= 2.0, np", "= 2.5, np", "value of GAIN"),
        ("[1.0, 2.0]", "[1.0, 3.0]", "value of WEIGHTS"),
        ('{"a", "b"', '{"d", "b"', "value of MODES"),
        ("[0.05]", "[0.5]", "value of QUEUE"),
        ("[0.06]", "[0.5]", "value of PACKED"),
        (": 0.07", ": 0.5", "value of KEYED"),
        ("[0.08]", "[0.5]", "value of LISTED"),
        ("a=0.09", "a=0.5", "value of COUNTS"),
        ('"0.11"', '"0.5"', "value of EXACT"),
        ("inner=0.12", "inner=0.5", "value of NESTED.inner"),
        ("2**60 + 1", "2**60", "value of HASHES"),
        ("= FAST, Mode", "= SLOW, Mode", "value of (QUALITY|FAST)"),
        ("FAST, Mode.ROUGH", "FAST, Mode.FINE", "value of MODE"),
        ("Checker(0.1, 0.2)", "Checker(0.5, 0.2)", "value of CHECKS"),
        ("second=0.14", "second=0.5", "value of OPTIONS.fresh.second"),
        ("= 0.15", "= 0.5", "value of Pair.b"),
        ("Options(0.16", "Options(0.5", "value of OPTIONS.gain"),
        ("FIRST = SECOND =", "FIRST, SECOND = argparse.Namespace(shared=0.5),", "value of (FIRST|SECOND)"),
        ("[0.18]", "[0.5]", "value of Glow._private"),
        ("= 3, [", "= 4, [", "value of Glow.STEPS"),
        ("phase=0.25", "phase=0.3", "code in (wave|bound)"),
        ("phase=0.35", "phase=0.3", "value of bound"),
        ("math.sin", "math.cos", "code in (wave|bound)"),
        ("scaling(3)", "scaling(4)", "value of factor"),
        ("* GAIN", "+ GAIN", "code in Glow.value_at"),
        ("return -1.0", "return -1.0\n    contains = None", "code in Block"),
        ("FOV = 0.5,", "FOV = 0.6,", "value of Block.bounds"),
        ("3: 0.4", "3: 0.5", "value of Grown.radius"),
        ("50.0", "60.0", "value of Lens.fov"),
    ],
)
def test_whatever_is_compiled_in_or_stored_in_rows_counts(folder, begun, old, new, named):
    assert SCRIPT.count(old) == 1
    with pytest.raises(ht.HittableError, match=f"cannot resume: it was made with (an)?other {named}"):
        render(SCRIPT.replace(old, new), folder, 4)
    assert (folder / "a.ckpt").read_bytes() == begun


def test_what_a_derived_value_reads_from_a_file_counts(folder):
    (folder / "data.txt").write_text("0.5")
    with pytest.raises(ht.HittableError, match=r"another value of Glow\.from_file"):
        render(SCRIPT, folder, 4)


def test_so_it_does_for_the_same_object_if_recentring_reads_the_file_again(tmp_path):
    class Sized(ht.Sphere):
        @ht.derived
        def radius(self):
            return float((tmp_path / "radius.txt").read_text())

    shape, shot = Sized((1e6, 0, 0)), SHOT | {"checkpoint": tmp_path / "a.ckpt"}
    (tmp_path / "radius.txt").write_text("1")
    for samples in (1, 2):
        ht.render(shape, **shot, samples=samples)
    (tmp_path / "radius.txt").write_text("0.5")
    with pytest.raises(ht.HittableError, match=r"another value of Sized\.radius"):
        ht.render(shape, **shot, samples=3)


def test_comments_places_passes_and_what_is_not_read_do_not_count(folder):
    edits = {"samples=4": "samples=8", "a.png": "b.png", "0.04": "0.5", '"c"}, 1': '"c"}, 2', "threads=1": "threads=2"}
    edits["        return -1.0"] = '        "Inside."\n        # a note\n        return -1.0'
    edits["int = 64"] = "int = 256"
    edits["= 2.0, np"] = "= math.nextafter(2.0, 3.0), np"  # as another machine may round it
    source = SCRIPT
    for old, new in edits.items():
        assert source.count(old) == 1
        source = source.replace(old, new)
    scene, shot = scene_of("\n\n" + source, folder / "data.txt", "__main__"), SHOT | {"samples": 4}
    resumed = ht.render(scene, **shot, checkpoint=folder / "a.ckpt", passes=["albedo", "uv"], threads=2)
    assert resumed.rgb == pytest.approx(ht.render(scene, **shot).rgb, rel=1e-6)
    render(SCRIPT, folder, 5, threads=1)
    assert (stored(folder / "a.ckpt")["taken"] == 5).all()


def test_it_resumes_in_another_process_with_other_simd_lanes(folder):
    script = f"import runpy, pathlib; m = runpy.run_path({__file__!r}); m['render'](m['SCRIPT'], pathlib.Path(), 4)"
    settings = {"PYTHONHASHSEED": "7", "HITTABLE_CPU": "generic", "PYTHONPATH": os.pathsep.join(sys.path)}
    before = stored(folder / "a.ckpt")["header"]
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=os.environ | settings, check=True)
    after = stored(folder / "a.ckpt")
    assert (after["taken"] == 4).all() and after["header"]["derived"] == before["derived"]


def test_our_own_code_and_what_it_derives_do_not_count(folder, monkeypatch):
    header = json.dumps(stored(folder / "a.ckpt")["header"])
    assert "_steps" not in header and "_half_height" not in header
    monkeypatch.setattr(ht.Implicit, "normal_at", lambda self, point: point)
    monkeypatch.setattr(ht.Implicit._steps, "_function", lambda self: (0.0, 0.0, 0.5))
    render(SCRIPT, folder, 4)
    assert (stored(folder / "a.ckpt")["taken"] == 4).all()


class Loose(ht.Sphere):
    def bounds(self):
        return self.center - ROOM, self.center + ROOM


ROOM = 1.0


def test_the_automatic_camera_stays_as_it_began(tmp_path, monkeypatch):
    shot = {"size": (16, 12), "integrator": "normals"}
    ht.render(Loose(), **shot, samples=2, checkpoint=tmp_path / "a.ckpt")
    expected = ht.render(Loose(), **shot, samples=4)
    monkeypatch.setattr(sys.modules[__name__], "ROOM", 3.0)
    assert ht.render(Loose(), **shot, samples=4).alpha.mean() < expected.alpha.mean() / 2
    assert np.allclose(ht.render(Loose(), **shot, samples=4, checkpoint=tmp_path / "a.ckpt").alpha, expected.alpha)
