"""Whole processes, with an empty cache and with a warm one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCENE = Path(__file__).parents[1] / "examples/cornell_box.xml"


def seconds(folder, *flags):
    command = [sys.executable, "-m", "hittable", "render", SCENE, "-o", Path(folder) / "out.png", "--quiet", *flags]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"HITTABLE_CACHE": folder}, check=True)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        print(f"the README's picture, empty cache: {seconds(folder):.1f} s")
        warm = sorted(seconds(folder, "--size", "32x32", "--samples", "1") for _ in range(5))
        print(f"32x32 at 1 sample, warm cache: {warm[2]:.2f} s ({warm[0]:.2f} to {warm[-1]:.2f})")
