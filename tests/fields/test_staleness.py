"""What an object keeps follows the globals that it was computed from, as in a notebook."""

import copy
import math

import numpy as np
import pytest

import hittable as ht

NOTEBOOK = """
import argparse, collections, itertools, types
import numpy as np
import hittable as ht
from hittable.kernel import Vec3, length

class Slider:
    __module__ = "numpy"  # a library's class, which keeps its state as it likes
    def __init__(self):
        self.__dict__["-state"] = [1.0]
    def __getattr__(self, name):
        return self.__dict__["-state"][0] if name == "value" else object.__getattribute__(self, name)

R, ARGS, ARRAY, QUEUE, slider = 1.0, argparse.Namespace(r=1.0), np.ones(1), collections.deque([1.0]), Slider()
LISTED, config, SHIFT, calls = collections.UserList([1.0]), types.ModuleType("config"), 0.0, itertools.count()
config.r = 1.0

def r_of(owner):
    return owner.r

def radius():
    return R * r_of(ARGS) * r_of(config) * ARRAY[0] * QUEUE[0] * LISTED[0] * slider.value

class Ball(ht.Implicit):
    center: ht.Point = (0, 0, 0)
    def bounds(self):
        return self.center - radius() * 1.1, self.center + radius() * 1.1
    def distance_at(self, point):
        return length(point - self.center) - radius()

class Sized(ht.Sphere):
    @ht.derived
    def radius(self):
        return radius() if self.center.x == 0 else 1.0

class Counted(ht.Texture):
    @ht.derived
    def level(self):
        return next(calls) + 1.0
    def value_at(self, hit):
        return self.level + SHIFT
"""
EDITS = [
    *("R = 2.0", "ARGS.r = 2.0", "config.r = 2.0", "ARRAY[0] = 2", "QUEUE[0] = 2.0", "LISTED[0] = 2.0"),
    *("vars(slider)['-state'][0] = 2.0", "def radius(): return 2.0"),
]
ABOVE = ht.Ray((0, 0, 5), (0, 0, -1))


@pytest.fixture
def names():
    exec(NOTEBOOK, scope := {"__name__": "notebook"})
    return scope


def top_of(shape):
    return 5 - ht.RayCaster(shape).cast([ABOVE.origin], [ABOVE.direction]).t[0]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("cls", ["Ball", "Sized"])
def test_a_shape_follows_an_edit(names, cls, edit):
    shape = names[cls]()
    assert top_of(shape) == pytest.approx(1, abs=1e-4)
    twin = copy.copy(shape)
    exec(edit, names)
    assert [*map(top_of, (copy.copy(shape), shape, twin))] == pytest.approx([2, 2, 2], abs=1e-4)


def test_a_render_follows_and_so_does_its_automatic_camera(names):
    ball, shot = names["Ball"](), {"size": (24, 24), "samples": 16, "integrator": "normals", "filter": "box"}
    scene = ht.Scene(ball, ht.OrthographicCamera((0, 0, 5), height=6))
    framed = ht.render(ball, **shot).alpha
    frames = ht.render_frames((scene for names["R"] in (1.0, 2.0)), **shot)
    assert [image.alpha.mean() for image in frames] == pytest.approx([math.pi / 36, math.pi / 9], rel=0.02)
    assert ht.render(ball, **shot).alpha.mean() == pytest.approx(framed.mean(), rel=0.01)


def test_plain_python_follows(names):
    ball, balls = names["Ball"](), names["Ball"]([(0, 0, 0), (9, 0, 0)])
    assert ball.hit(ABOVE).t == pytest.approx(4) and balls.bounds()[1].x == pytest.approx(10.1)
    names["R"] = 2.0
    assert ball.hit(ABOVE).t == pytest.approx(3) and balls.bounds()[1].x == pytest.approx(11.2)


def test_a_large_array_follows_in_a_row_that_is_not_its_first(names):
    centers = np.zeros((2000, 3))
    centers[:-1, 0] = np.arange(1999) + 10
    shapes = names["Sized"](centers)
    assert top_of(shapes) == pytest.approx(1)
    names["R"] = 2.0
    assert top_of(shapes) == pytest.approx(2)


def test_a_ray_caster_never_has_new_code_in_an_old_box(names):
    caster = ht.RayCaster(names["Ball"]())
    names["R"] = 2.0
    assert caster.cast([ABOVE.origin], [ABOVE.direction]).t[0] == pytest.approx(3, abs=1e-4)
    names["R"] = 3.0
    assert caster.contains([(2.9, 0, 0), (2.2, 2.2, 0)]).tolist() == [True, False]


def test_a_derived_value_is_computed_once_while_what_it_uses_stays(names):
    scene = ht.Scene(ht.Sphere(radius=9, material=ht.Emissive(names["Counted"]())), ht.Camera((0, 0, 10)))
    frames = ht.render_frames((scene for names["SHIFT"] in (0.0, 0.5)), size=(1, 1), samples=1, bounces=0)
    assert [image.rgb.mean() for image in frames] == [1.0, 1.5]
