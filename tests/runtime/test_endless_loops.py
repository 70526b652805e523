"""A loop in a user's method that never ends raises an error that names it. The limit is lowered, to save time."""

import collections
import math
import queue
import signal
import threading

import numpy as np
import pytest
from compiler.harness import N, X, agree, cell, compiled

import hittable as ht
from hittable.compiler.codegen import checks
from hittable.compiler.targets import kernels
from hittable.compiler.targets.status import Status
from hittable.errors import CompileError
from hittable.kernel import Vec3, length
from hittable.rendering.executors.threads import Worker
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.runtime.program import Program

_KNOWN = collections.defaultdict(dict)
"""The kernels for each limit, which is compiled into them."""


def set_limit(monkeypatch, slices):
    monkeypatch.setattr(checks, "MOST_SLICES", slices)
    monkeypatch.setattr(kernels, "_known", _KNOWN[slices])


@pytest.fixture(autouse=True)
def _low_limit(monkeypatch):
    set_limit(monkeypatch, 16)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


def settled(x, tolerance):
    """It ends at once for a tolerance of 1, and never for one below 0."""
    a = x = 2.0 + abs(x)
    while abs(x * x - a) > tolerance:
        x = 0.5 * (x + a / x)
    return x


class Root(ht.Texture):
    tolerance: float = -1.0

    def value_at(self, hit):
        return min(settled(hit.point.x, self.tolerance), 0.5)


class Pebble(ht.Shape):
    center: ht.Point = (0, 0, 0)
    tolerance: float = -1.0

    def bounds(self):
        return self.center - 1, self.center + 1

    def intersect(self, ray, t_min, t_max):
        t = (self.center.z - ray.origin.z) / ray.direction.z * min(settled(ray.origin.x, self.tolerance), 1.0)
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return Vec3(0, 0, 1)

    def contains(self, point):
        return settled(point.x, self.tolerance) > 0


class Blob(ht.Implicit):
    def bounds(self):
        return Vec3(-1, -1, -1), Vec3(1, 1, 1)

    def distance_at(self, point):
        return length(point) - settled(point.x, -1.0)


def raises(method):
    line = settled.__code__.co_firstlineno + 3
    return pytest.raises(ht.HittableError, match=rf"^{method} has a loop that did not end.*line {line}, in settled")


def render(world, **options):
    scene = ht.Scene(world, ht.OrthographicCamera((0, 0, 5), height=1), 0)
    return ht.render(scene, size=(8, 8), samples=2, **options).rgb


@pytest.mark.parametrize("material", [ht.Emissive, ht.Dielectric], ids=["light", "probed for caustics"])
def test_a_render_raises_and_the_next_is_right(device, material):
    made = material(Root()) if material is ht.Emissive else material(roughness=Root())
    with raises("Root.value_at"):
        render([ht.Sphere(material=made), ht.Sphere((0, 9, 0), material=ht.Emissive(1))], device=device, time_limit=60)
    np.testing.assert_allclose(render(ht.Sphere(material=ht.Emissive(Root(1.0))), device=device), 0.5)


@pytest.mark.parametrize("count", [1, 100], ids=["listed", "in a BVH"])
def test_ray_queries_raise_and_the_next_is_right(device, count):
    centers = np.array([(3.0 * k, 0, 0) for k in range(count)])
    caster = ht.RayCaster(ht.Group([Pebble(centers), ht.Sphere((0, 9, 0))]), threads=2, device=device)
    origins = np.tile((0.0, 0.0, 5.0), (2100 if device == "cpu" else 3, 1))
    for query in (caster.cast, caster.occluded, caster.cast_all):
        with raises("Pebble.intersect"):
            query(origins, (0, 0, -1))
    with raises("Pebble.contains"):
        caster.contains([(0, 0, 0)])
    if count > 1:  # a shape that is in no BVH meets every ray
        assert caster.cast([(0, 9, 5)], (0, 0, -1)).t == pytest.approx([4])


def test_an_operand_of_csg_in_an_instance(device):
    with raises("Pebble.(intersect|contains)"):
        render((Pebble() & ht.Sphere()).rotated((1, 0, 0), 10), device=device)


class Searcher(ht.Texture):
    table: ht.Table

    def value_at(self, hit):
        x = hit.point.x
        while True:
            plane = self.table[int(4 * x)]
            if x > 9:
                break
            x = -x
        return plane[3][3]


def test_a_loop_that_had_yet_to_choose_a_row_of_a_table(device):
    with pytest.raises(ht.HittableError, match=r"Searcher\.value_at has a loop that did not end"):
        render(ht.Sphere(material=ht.Emissive(Searcher(np.ones((4, 4, 4))))), device=device)


def test_an_implicit_shape_raises_while_it_is_measured():
    with raises("Blob.distance_at"):
        render(Blob())


LOOPS = {
    "while x == x:\n x = -x": 2,
    "for i in range(3):\n while x == x:\n  x = -x": 3,
    "for i in range(99):\n while x == x:\n  x = -x": 3,
    "while x == x:\n for i in range(99):\n  x = -x": 2,
    "while True:\n x = -x\n if x > 9:\n  return 1\n if x > 8:\n  break": 2,
    "for i in range(2**31 - 1):\n x = -x": 2,
    "while x == x:\n row = GRID[n % 4]\n if x > 9:\n  break\nx = row[1]": 2,
}


@pytest.mark.parametrize("arguments", [(X, N), (1.0, 2)], ids=["varying", "uniform"])
@pytest.mark.parametrize("body", LOOPS)
def test_the_loop_that_is_at_fault_is_named(body, arguments):
    source = "def f(x, n):\n " + body.replace("\n", "\n ") + "\n return x"
    with pytest.raises(ht.HittableError, match=f"did not end.*line {LOOPS[body]},"):
        compiled(cell(source, GRID=np.ones((4, 4)))["f"], *arguments)


def test_a_loop_with_no_way_out_is_refused():
    with pytest.raises(CompileError, match="never ends"):
        compiled(cell("def f(x):\n if x > 9:\n  while True: x += 1\n return x")["f"], X)


def test_the_limit_is_for_each_loop_and_not_for_all_rays_together():
    def total(n):
        result = 0
        for k in range(5000):
            result = (result + k * n) & 0xFFFF
        return result

    agree(total, np.arange(1000))


def test_a_stop_ends_a_long_loop_and_names_it(monkeypatch):
    class Late(Stop):
        interval = 0.01
        is_overdue = property(lambda self: has_begun.is_set())

    def run(*arguments, run=Worker.run):
        has_begun.set()
        return run(*arguments)

    set_limit(monkeypatch, 2**31 - 1)
    monkeypatch.setattr(checks, "_NOTABLE_SLICES", 0)
    monkeypatch.setattr(Worker, "run", run)
    has_begun, scene = threading.Event(), ht.Scene(Pebble(), ht.OrthographicCamera((0, 0, 5), height=1))
    job = RenderJob().update(scene, Settings(size=(8, 8), samples=1))
    for _ in range(100):  # the stop may come before the loop does
        has_begun.clear()
        assert job.run(Late()).total == 0
        if job.scene.accelerator.faults.messages:
            break
    with pytest.warns(ht.HittableWarning, match="Pebble.intersect was still in a long loop"):
        job.scene.accelerator.faults.warn()


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_a_ray_query_that_is_in_a_long_loop(monkeypatch):
    def run(*arguments, run=Program.run):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        ended.put(run(*arguments))

    set_limit(monkeypatch, 2**20)  # past which it would raise, and add nothing to `ended`
    monkeypatch.setattr(Program, "run", run)
    ended = queue.SimpleQueue()
    with pytest.raises(KeyboardInterrupt):
        ht.RayCaster(Pebble(), threads=1).cast(np.tile((0.0, 0.0, 5.0), (2000, 1)), (0, 0, -1))
    assert ended.get(timeout=120) is False


def test_what_an_abandoned_loop_leaves_is_no_fault(monkeypatch):
    def inverse(n):
        found = 0
        while not found:
            n += 1
            found = n > 10**6
        return 1 / found

    cancelled = Status()
    cancelled.cancel()
    monkeypatch.setattr("compiler.harness.Status", lambda: cancelled)
    assert np.isinf(compiled(inverse, N)).all()
