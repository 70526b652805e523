"""A script that renders examples into a folder, and prints each name when it is done: `examples.py FOLDER NAME ...`."""

import runpy
import sys
from pathlib import Path

import numpy as np

import hittable as ht

_FOLDER = Path(__file__).parents[2] / "examples"
NAMES = [
    path.name for path in sorted(_FOLDER.glob("*.*")) if path.suffix == ".xml" or b"def scene(" in path.read_bytes()
]


def rendered(name):
    """Each pixel is a single path, as `same_paths` needs."""
    scene = ht.load(_FOLDER / name) if name.endswith(".xml") else runpy.run_path(_FOLDER / name)["scene"]()
    return ht.render(scene, size=(96, 64), samples=1, bounces=7, progress=False)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        image = rendered(name)
        np.savez(Path(sys.argv[1]) / name, rgb=image.rgb, alpha=image.alpha)
        print(name, flush=True)
