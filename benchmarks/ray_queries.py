"""`RayCaster.cast` beside embreex: a million triangles, incoherent rays, one thread."""

import sys

import numpy as np
from embreex import mesh_construction, rtcore_scene

import hittable as ht
from benchmarks.meshes import rocks
from benchmarks.timing import interleaved, ratio

RAYS = 1_000_000


def embree_scene(vertices, faces):
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, vertices, faces)
    scene.run(np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))  # the first ray builds the BVH
    return scene


def main():
    vertices, faces = rocks(1_000_000)
    random = np.random.default_rng(0)
    origins, targets = random.uniform(-1, 1, (2, RAYS, 3)).astype(np.float32)
    directions = (targets - origins) / np.linalg.norm(targets - origins, axis=1, keepdims=True)
    caster, scene = ht.RayCaster(ht.Mesh(vertices, faces), threads=1), embree_scene(vertices, faces)

    ours, theirs = caster.cast(origins, directions).t, scene.run(origins, directions, output=1)
    agree = np.isclose(ours, np.where(theirs["primID"] < 0, np.inf, theirs["tfar"]), rtol=0, atol=1e-4)
    if agree.mean() < 0.9999:
        sys.exit(f"only {agree.mean():.4%} of the distances agree")
    seconds = interleaved(
        lambda: caster.cast(origins, directions), lambda: scene.run(origins, directions, query="DISTANCE")
    )
    ours_speed, their_speed = RAYS / np.median(seconds, axis=0) / 1e6
    print(f"{ours_speed:.2f}M rays/s, embreex {their_speed:.2f}M: {ratio(seconds[:, 1], seconds[:, 0])}")
    print(f"{np.isfinite(ours).mean():.0%} hit; {np.count_nonzero(~agree)} distances differ by more than 1e-4")
