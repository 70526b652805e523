import os
import subprocess
import sys
import types

import numpy as np
import pytest

import hittable as ht
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.settings import Settings

PLUGIN = """
import functools, math
import numpy as np
import hittable as ht
from hittable.kernel import Vec3

GAIN, WEIGHTS, MODES, UNUSED = 2.0, np.array([1.0, 2.0]), {"a", "b", "c"}, 1

def wave(x, phase=0.25):
    return math.sin(x + phase) * WEIGHTS[1] * helpers.SCALE

def scaling(factor):
    return lambda x: x * factor

scaled = scaling(3)

class Base(ht.Shape):
    def bounds(self):
        return Vec3(-7, -7, -7), Vec3(1, 1, 1)

class Blob(Base):
    width: float = 0.5
    STEPS = 11

    @ht.derived
    def _half(self):
        return self.width / 22

    def intersect(self, ray, t_min, t_max):
        return sum([scaled(wave(k)) * GAIN for k in range(self.STEPS) if "a" in MODES])

    def normal_at(self, point):
        return point
"""


def of(*world, **others):
    return Fingerprint.of(ht.Scene(world, **others), Settings())


def of_plugin(source, scale=1.0, name="plugin"):
    helpers = types.ModuleType("helpers")
    helpers.SCALE = scale
    exec(source, scope := {"__name__": name, "helpers": helpers})
    return of(scope["Blob"]())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2.0,", "= 2.5,"),
        ("[1.0, 2.0]", "[1.0, 3.0]"),
        ("phase=0.25", "phase=0.3"),
        ("math.sin", "math.cos"),
        ("scaling(3)", "scaling(4)"),
        ("-7, -7, -7", "-7, -8, -7"),
        ("= 0.5", "= 0.6"),
        ("= 11", "= 12"),
        ("/ 22", "/ 23"),
        ("* GAIN", "+ GAIN"),
        ("return point", "return -point"),
    ],
)
def test_whatever_a_plugin_runs_counts(old, new):
    assert PLUGIN.count(old) == 1 and of_plugin(PLUGIN.replace(old, new)) != of_plugin(PLUGIN)


def test_a_constant_in_another_of_the_users_files_counts():
    assert of_plugin(PLUGIN, scale=2.0) != of_plugin(PLUGIN)


def test_comments_docstrings_places_and_what_is_not_used_do_not_count():
    edited = PLUGIN.replace("        return point", '        "Outward."\n        # a note\n        return point')
    assert of_plugin("\n\n" + edited.replace("}, 1", "}, 2"), name="__main__") == of_plugin(PLUGIN)


def test_it_is_the_same_in_every_process():
    script = f"import runpy; m = runpy.run_path({__file__!r}); print(m['of_plugin'](m['PLUGIN']))"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert run.stdout.decode().strip() == str(of_plugin(PLUGIN))


def test_every_part_of_a_scene_counts():
    ball, box, red, corners = ht.Sphere(), ht.Box((0, 0, 0), (1, 1, 1)), ht.Lambertian("red"), np.identity(3)
    textures = [np.full((2, 2, 3), 1, kind) for kind in (np.uint8, np.uint16, np.float32)] + [np.identity(2)]
    worlds = [
        *(ball, box, ball | box, ball & box, ball - box, box - ball, ht.Group([ball, box])),
        *(ht.Sphere((1e7 + x, 0, 0)) for x in (0, 0.01)),
        *(ht.Sphere(corners, radii) for radii in ([1, 1, 1], [1, 2, 1])),
        *(ball.translated((x, 0, 0)) for x in (1, 2)),
        *(ball.clipped((x, 0, 0), (1, 0, 0)) for x in (0, 0.5)),
        *(ht.Group([ball], material=red, override=override) for override in (False, True)),
        *(ht.Sphere(color=ht.Bitmap(pixels)) for pixels in textures),
        *(ht.Mesh(corners, [(0, 1, 2)], **more) for more in ({}, {"normals": corners}, {"color": 0.5})),
        ht.Mesh(corners, [(0, 2, 1)]),
    ]
    others = [{"camera": ht.Camera((0, 0, 1), (0, 0, 0))}, {"background": 1}, {"background": ht.Sky()}, {"up": "z"}]
    prints = [of(world) for world in worlds] + [of(ball, **more) for more in others]
    prints.append(of(ball, lights=ht.PointLight((0, 1, 0), 1)))
    assert len({each.scene for each in prints}) == len(prints)


def test_names_sharing_and_what_a_render_leaves_behind_do_not_count():
    mesh, other = (ht.Mesh(np.identity(3), [(0, 1, 2)], color=ht.Bitmap(np.identity(2)), name=name) for name in "ab")
    before = of(mesh, other)
    ht.render(mesh, size=(2, 2), samples=1)
    assert of(mesh, mesh) == before


def test_a_built_in_may_gain_a_field_and_change_its_code():
    class Sphere(ht.Sphere):
        __module__ = "hittable.geometry.moved"
        squash: float = 1.0

        def normal_at(self, point):
            return point

    assert of(Sphere(radius=2)) == of(ht.Sphere(radius=2)) != of(Sphere(radius=2, squash=0.5))
