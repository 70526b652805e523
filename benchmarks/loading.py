"""Seconds and peak memory to load a million triangles, beside trimesh with its merging of vertices turned off."""

import functools
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import trimesh

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import interleaved, ratio

TRIANGLES = 1_000_000


def write_files(folder):
    vertices, faces = rock(TRIANGLES)
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    for name in ("plain.obj", "binary.ply", "binary.stl", "binary.glb"):
        mesh.export(folder / name)
        yield folder / name
    with (folder / "uvs-and-normals.obj").open("w") as file:
        np.savetxt(file, vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, vertices[:, :2], "vt %.6f %.6f")
        np.savetxt(file, mesh.vertex_normals, "vn %.4f %.4f %.4f")
        np.savetxt(file, np.repeat(faces + 1, 3, axis=1), "f" + " %d/%d/%d" * 3)
    yield folder / "uvs-and-normals.obj"


def peak_megabytes(load):
    """Of what Python and NumPy allocate."""
    tracemalloc.start()
    load()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def check_agreement(path, ours, theirs):
    ((mesh,), (other,)) = ours.world, theirs.geometry.values()
    mesh = getattr(mesh, "child", mesh)
    if not np.allclose(mesh.vertices[mesh.faces], other.triangles):
        sys.exit(f"{path.name}: the triangles differ")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for path in write_files(Path(folder)):
            ours, theirs = functools.partial(ht.load, path), functools.partial(trimesh.load_scene, path, process=False)
            check_agreement(path, ours(), theirs())
            seconds = interleaved(ours, theirs)
            our_time, their_time = np.median(seconds, axis=0)
            our_peak, their_peak = peak_megabytes(ours), peak_megabytes(theirs)
            speed = ratio(seconds[:, 1], seconds[:, 0])
            print(
                f"{path.name}: {our_time:.3f} s, trimesh {their_time:.3f} s: {speed} as fast;"
                f" {our_peak:.0f} MB, trimesh {their_peak:.0f} MB: {our_peak / their_peak:.2f} of its memory"
            )


if __name__ == "__main__":
    main()
