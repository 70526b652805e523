"""What alpha, CSG and instances cost, each beside a scene that does without."""

import functools
import runpy
from pathlib import Path

import mitsuba as mi
import numpy as np

import hittable as ht
from benchmarks import scenes
from benchmarks.timing import THREADS, interleaved, ratio

EXAMPLES = Path(__file__).parents[1] / "examples"
SPOT = scenes.FILES.parent / "meshes" / "spot" / "spot_triangulated.obj"
SAMPLES = 64


def renderer(scene, **settings):
    settings |= {"size": (scenes.SIZE, scenes.SIZE), "samples": SAMPLES, "threads": THREADS, "progress": False}
    return functools.partial(ht.render, scene, **settings)


def speed_beside(title, scene, plain, **settings):
    seconds = interleaved(renderer(scene, **settings), renderer(plain, **settings), rounds=9)
    print(f"{title}: {ratio(seconds[:, 1], seconds[:, 0])} the speed", flush=True)


def outdoors(world, position, look_at):
    camera, sun = ht.Camera(position, look_at, fov=33), ht.SunLight((-1, -2, -1), 2)
    return ht.Scene([*world, ht.Plane(color="silver")], camera, 0.8, sun)


def alpha(name, pair):
    quad = ht.Quad((0, -50, 0), (0.1, 0, 0), (0, 0, 0.1), material=ht.Lambertian(0.5, opacity=ht.Checker(0, 1)))
    plain = pair.ours
    scene = ht.Scene([plain.world, quad], plain.camera, plain.background, plain.lights)
    speed_beside(f"{name} with an alpha-tested quad out of sight", scene, plain, bounces=pair.bounces)


def csg():
    box, ball = ht.Box((-1, 0, -1), (0.6, 1.6, 0.6), color="tomato"), ht.Sphere((0.6, 1.2, 0.6), 0.9, color="white")
    union, group = (outdoors(world, (4, 3, 5), (0, 0.9, 0)) for world in ([box | ball], [box, ball]))
    speed_beside("box | ball, beside the two in a group", union, group)
    for name in ("machined_part.py", "gyroid.py"):
        seconds = interleaved(renderer(runpy.run_path(EXAMPLES / name)["scene"]()))
        print(f"{name}: {scenes.SIZE**2 * SAMPLES / np.median(seconds) / 1e6:.2f}M samples/s", flush=True)


def instances(count=17):
    loaded = next(node for node in ht.load(SPOT).world._with_descendants() if isinstance(node, ht.Mesh))
    cow, angles = ht.Mesh(loaded.vertices, loaded.faces), np.random.default_rng(0).uniform(0, 360, count)
    herd = [
        cow.rotated((0, 1, 0), x).translated((1.5 * (k % 5) - 3, 0.74, 2 * (k // 5) - 3)) for k, x in enumerate(angles)
    ]
    vertices = np.vstack([cow.vertices @ each.transform[:3, :3].T + each.transform[:3, 3] for each in herd])
    merged = ht.Mesh(vertices, np.vstack([cow.faces + k * len(cow.vertices) for k in range(count)]))
    apart, together = (outdoors(world, (5, 5.7, 7), (0, 0.7, 0)) for world in (herd, [merged]))
    speed_beside(f"{count} instances of spot, beside one mesh", apart, together)


def main():
    csg()
    if not scenes.FILES.is_dir():
        print(f"skipped: the third-party scenes in {scenes.FILES}")
        return
    instances()
    mi.set_variant("scalar_rgb")
    alpha("textured_model", scenes.generated("textured_model"))
    for name in ("staircase2", "cornell-box"):
        alpha(name, scenes.published(name))
