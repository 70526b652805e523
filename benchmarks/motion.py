"""The speed of rendering with one object in ten moving by its own size, over that of the same scene standing still."""

import functools

import numpy as np

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import THREADS, interleaved, ratio
from hittable.geometry.transform import rotation, translation

PLACES = np.mgrid[-10:10, 0:1, -10:10].reshape(3, -1).T + 0.5 * np.random.default_rng(0).random((400, 3)) * (1, 0, 1)
RADIUS = 0.25
STEP = np.array([0, 2 * RADIUS, 0])


def slid(part, _):
    return part.moving(to=STEP)


def tumbled(part, place):
    return part.moving(to=translation(place + STEP) @ rotation((1, 2, 3), 60) @ translation(-place))


def deformed(part, _):
    mesh = part.child
    return mesh.moving(vertices=mesh.vertices * (1, 1.2, 1) + STEP / RADIUS).transformed(part.transform)


def scene(parts, move):
    parts = [move(part, PLACES[k]) if move and k % 10 == 3 else part for k, part in enumerate(parts)]
    return ht.Scene([ht.Plane((0, -RADIUS, 0)), *parts], ht.Camera((9, 6, 11), fov=35), 1)


def main():
    mesh = ht.Mesh(*rock(5000))
    spheres = [ht.Sphere(place, RADIUS) for place in PLACES]
    rocks = [mesh.scaled(RADIUS).translated(place) for place in PLACES]
    render = functools.partial(ht.render, size=(384, 256), samples=64, threads=THREADS, progress=False)
    for title, parts, moves in (("spheres", spheres, (slid, tumbled)), ("rocks", rocks, (slid, tumbled, deformed))):
        seconds = interleaved(*(functools.partial(render, scene(parts, move)) for move in (None, *moves)))
        for move, column in zip(moves, seconds.T[1:], strict=True):
            print(f"400 {title}, one in ten {move.__name__}: {ratio(seconds[:, 0], column)} of the speed", flush=True)
