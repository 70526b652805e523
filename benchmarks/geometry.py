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
    def with_quad(**fields):
        quad = ht.Quad((0, -50, 0), (0.1, 0, 0), (0, 0, 0.1), material=ht.Lambertian(0.5, **fields))
        return with_world(pair.ours, [pair.ours.world, quad])

    for title, scene in (("an alpha-tested", with_quad(opacity=ht.Checker(0, 1))), ("an opaque", with_quad())):
        speed_beside(f"{name} with {title} quad out of sight", scene, pair.ours, bounces=pair.bounces)


def with_world(scene, world):
    return ht.Scene(world, scene.camera, scene.background, scene.lights)


def csg():
    box, ball = ht.Box((-1, 0, -1), (0.6, 1.6, 0.6), color="tomato"), ht.Sphere((0.6, 1.2, 0.6), 0.9, color="white")
    union, group = (outdoors(world, (4, 3, 5), (0, 0.9, 0)) for world in ([box | ball], [box, ball]))
    speed_beside("box | ball, beside the two in a group", union, group)
    for name in ("machined_part.py", "gyroid.py"):
        seconds = interleaved(renderer(runpy.run_path(EXAMPLES / name)["scene"]()))
        print(f"{name}: {scenes.SIZE**2 * SAMPLES / np.median(seconds) / 1e6:.2f}M samples/s", flush=True)


def merged(mesh, matrices, **fields):
    """Return one mesh with the triangles of many instances."""
    vertices = np.vstack([mesh.vertices @ x[:3, :3].T + x[:3, 3] for x in matrices])
    faces = np.vstack([mesh.faces + k * len(mesh.vertices) for k in range(len(matrices))])
    return ht.Mesh(vertices, faces, **fields)


def instances(count=17):
    """As in `herd`; and matte and side by side, where traversal is most of the work."""
    herd = scenes.generated("herd", count)
    cows = [(leaf, x) for leaf, x in herd.ours.world._leaves(np.identity(4)) if isinstance(leaf, ht.Mesh)]
    cow, matrices = cows[0][0], [x for _, x in cows]
    ground = next(node for node in herd.ours.world._with_descendants() if isinstance(node, ht.Quad))
    normals, uvs = np.vstack([cow.normals @ x[:3, :3].T for x in matrices]), np.tile(cow.uvs, (count, 1))
    material = herd.ours.world.hit(ht.Ray(matrices[0][:3, 3] + (0, 9, 0), (0, -1, 0))).material
    whole = with_world(herd.ours, [ground, merged(cow, matrices, normals=normals, uvs=uvs, material=material)])
    speed_beside(f"a herd of {count} instances, beside one mesh", herd.ours, whole, bounces=herd.bounces)

    cow, angles = ht.Mesh(cow.vertices, cow.faces), np.random.default_rng(0).uniform(0, 360, count)
    places = [(1.5 * (k % 5) - 3, 0.74, 2 * (k // 5) - 3) for k in range(count)]
    rows = [cow.rotated((0, 1, 0), angle).translated(place) for angle, place in zip(angles, places, strict=True)]
    worlds = rows, [merged(cow, [each.transform for each in rows])]
    speed_beside("the same, matte and side by side", *(outdoors(x, (5, 5.7, 7), (0, 0.7, 0)) for x in worlds))


def main():
    csg()
    if not scenes.FILES.is_dir():
        print(f"skipped: the third-party scenes in {scenes.FILES}")
        return
    mi.set_variant("scalar_rgb")
    instances()
    alpha("textured_model", scenes.generated("textured_model"))
    for name in ("staircase2", "cornell-box"):
        alpha(name, scenes.published(name))
