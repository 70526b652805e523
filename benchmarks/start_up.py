"""Whole processes: with an empty cache, with a warm one, and after an edit to one class."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MODELS = "gltf/ToyCar/ToyCar.gltf", "meshes/teapot.stl"
"""These are others' files, which their licences keep out of the project."""

TINY = "--size", "32x32", "--samples", "1"
OWN_SCENE = '<hittable version="1"><gem center="0 0 0"><velvet base="0.1 0.1 0.5"/></gem></hittable>'


def seconds(cache, *arguments):
    start, environment = time.perf_counter(), os.environ | {"HITTABLE_CACHE": str(cache)}
    subprocess.run([sys.executable, "-m", "hittable", *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def report(what, times):
    times = sorted(times)
    print(f"{what}: {times[len(times) // 2]:.2f} s ({times[0]:.2f} to {times[-1]:.2f})")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        render = "render", "-o", folder / "out.png", "--quiet"
        cornell = *render, EXAMPLES / "cornell_box.xml"
        report("the README's image, empty cache", [seconds(folder / str(k), *cornell) for k in range(3)])
        report("the same, warm cache", [seconds(folder / "0", *cornell) for _ in range(3)])
        report("32x32 at 1 sample, warm cache", [seconds(folder / "0", *cornell, *TINY) for _ in range(7)])
        report("--help", [seconds(folder, "--help") for _ in range(7)])
        for model in [DATA / name for name in MODELS]:
            if not model.is_file():
                print(f"{model.name}: skipped, since {model} is missing")
                continue
            caches, tiny = [folder / f"{model.stem}{k}" for k in range(3)], (*render, model, *TINY)
            report(f"{model.name}, 32x32 at 1 sample, empty cache", [seconds(cache, *tiny) for cache in caches])
            report("the same, warm cache", [seconds(caches[0], *tiny) for _ in range(7)])

        def after_edit(old, new):
            (folder / "own.py").write_text((EXAMPLES / "own_classes.py").read_text().replace(old, new))
            return seconds(folder / "0", *render, folder / "own.xml", "--plugin", folder / "own.py")

        (folder / "own.xml").write_text(OWN_SCENE)
        after_edit("", "")
        report("after editing a material", [after_edit("** 3", f"** {k}") for k in range(4, 9)])
        report("after editing a shape", [after_edit("math.sqrt(3) - dot", f"1.{k} - dot") for k in range(75, 80)])
