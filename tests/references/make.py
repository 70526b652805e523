"""Renders the reference images with Mitsuba: `python tests/references/make.py [NAME ...]`, about a minute each.

Each NAME.xml gives a NAME.npz, with every pixel's `mean` and the `variance` of that mean. hittable plays no part.
"""

import sys
from pathlib import Path

import mitsuba as mi
import numpy as np

FOLDER = Path(__file__).parent
RUNS, SAMPLES = 256, 1024


def write_ring(around=12, across=6):
    """A torus of 144 triangles about the Y axis."""
    i, j = np.divmod(np.arange(around * across), across)
    u, v = 2 * np.pi * i / around, 2 * np.pi * j / across
    radius = 1 + 0.3 * np.cos(v)
    vertices = np.column_stack([radius * np.cos(u), 0.3 * np.sin(v), radius * np.sin(u)])
    a, b, c, d = (1 + (i + di) % around * across + (j + dj) % across for di, dj in [(0, 0), (0, 1), (1, 1), (1, 0)])
    lines = ["v {:.4f} {:.4f} {:.4f}\n".format(*vertex) for vertex in vertices]
    lines += ["f {} {} {}\n".format(*face) for face in np.hstack([[a, b, c], [a, c, d]]).T]
    (FOLDER / "ring.obj").write_text("".join(lines))


def write_sky():
    """Dim blue, with one bright meridian and one of medium brightness."""
    texels = np.full((8, 16, 3), (0.2, 0.3, 0.5), np.float32)
    texels[:, 4], texels[:, 10] = (9, 7, 4), (1, 3, 2)
    mi.Bitmap(texels).write(str(FOLDER / "sky.exr"))


def write_reference(path):
    scene = mi.load_file(str(path))
    runs = np.array([np.array(mi.render(scene, spp=SAMPLES, seed=seed)) for seed in range(RUNS)], float)
    np.savez_compressed(
        path.with_suffix(".npz"),
        mean=runs.mean(axis=0).astype(np.float32),
        variance=(runs.var(axis=0, ddof=1) / RUNS).astype(np.float32),
        runs=RUNS,
        source=f"Mitsuba {mi.__version__}, {mi.variant()}, {RUNS} runs of {SAMPLES} independent samples a pixel",
    )


if __name__ == "__main__":
    mi.set_variant("scalar_rgb")
    write_ring()
    write_sky()
    for path in [FOLDER / f"{name}.xml" for name in sys.argv[1:]] or sorted(FOLDER.glob("*.xml")):
        write_reference(path)
