"""Renders the images beside it, or those that are named: python docs/gallery/render.py [NAME ...]"""

import runpy
import sys
from pathlib import Path

import hittable as ht

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
NAMES = "cover", "cornell_box", "molecule", "machined_part", "gyroid", "knot", "height_field", "figure", "bottle"
NAMES += "cloud", "scan", "candle"
SAMPLES = {"gyroid": 24, "machined_part": 64, "cornell_box": 1024, "cloud": 24, "scan": 16, "candle": 48}


def image(name, size=(900, 600), samples=None):
    (path,) = EXAMPLES.glob(f"{name}.*")
    scene = ht.load(path) if path.suffix == ".xml" else runpy.run_path(path)["scene"]()
    size = (size[1], size[1]) if name == "cornell_box" else size
    samples = samples or SAMPLES.get(name, 128)
    settings = {"clamp": 15} if name == "cornell_box" else {"transparent": name == "figure"}
    return ht.render(scene, size=size, samples=samples, denoise=True, **settings)


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        image(name).save(HERE / f"{name}.jpg", exposure=0.8 * (name == "cornell_box"))
