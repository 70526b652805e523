"""Renders the manual's images from the code on its pages: python docs/figures.py [PAGE.md | IMAGE ...]

A page that shows `images/NAME.jpg` has code that saves `NAME.png`, or that assigns something to a variable `NAME`.
That thing is rendered on a plain set: a material or a texture on a ball, and a light or a background over one.
"""

import contextlib
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image

import hittable as ht

HERE = Path(__file__).resolve().parent
PAGES = [HERE.parent / "README.md", *sorted(HERE.rglob("*.md"))]
CAMERA = ht.Camera((2.2, 2.7, 5.6), look_at=(0, 0.85, 0), fov=25)
FLOOR = ht.Plane(color=0.45)
BALL = ht.Sphere((0, 1, 0), color=0.8)


def shown_by(text):
    """The file names of a page's images."""
    return re.findall(r"images/(\w+\.(?:jpg|webp))", text)


def run(text):
    """Runs a page's Python in the current folder, with stand-ins for the files that it reads. Returns its variables."""
    for file in ("leaf.png", "leaf_directx.png"):
        ht.Image(np.full((4, 8, 3), 0.5), np.ones((4, 8)), transparent=True).save(file)
    Path("chair.obj").write_text("o seat\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    names = {"__name__": "__main__"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def scene_for(thing):
    """A scene that shows the thing."""
    match thing:
        case ht.Scene():
            return thing
        case ht.Texture():
            return scene_for(ht.Lambertian(thing))
        case ht.Material():
            ball = ht.Sphere(material=thing).translated((0, 1, 0))
            room = ht.Studio(intensity=0.1 if isinstance(thing, ht.Emissive) else 1)
            return ht.Scene([ht.Plane(color=ht.Checker(0.5, 0.3)), ball], CAMERA, room)
        case ht.Light():
            return ht.Scene([FLOOR, BALL], CAMERA, lights=thing)
        case ht.Background():
            balls = [ht.Sphere((-1.1, 1, 0), color=0.8), ht.Sphere((1.1, 1, 0), material=ht.Metal(0.9))]
            return ht.Scene([FLOOR, *balls], ht.Camera((0, 1.4, 7), look_at=(0, 1.1, 0), fov=28), thing)
        case ht.Shape(material=ht.Emissive()):
            return ht.Scene([FLOOR, BALL, thing], CAMERA)
        case ht.Hittable():
            return ht.Scene([FLOOR, ht.Group([thing], material=ht.Plastic("steelblue", 0.3))], CAMERA, ht.Studio())
    raise TypeError(f"there is no set for {thing!r}")


def make(file, names):
    saved = Path(file).with_suffix(".png")
    if file.endswith(".webp"):
        shutil.copy(file, HERE / "images")
        return
    if not saved.exists():
        ht.render(scene_for(names[saved.stem]), size=(180, 120), samples=64, denoise=True).save(saved)
    image = PIL.Image.open(saved).convert("RGBA")
    on_white = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, "white"), image)
    on_white.convert("RGB").save(HERE / "images" / file, quality=85, subsampling=0, optimize=True)


def main(wanted):
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        files = [file for file in shown_by(text) if not wanted or {page.name, Path(file).stem} & wanted]
        if files and page.name != "reference.md":
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                names = run(text)
                for file in files:
                    make(file, names)


if __name__ == "__main__":
    main(set(sys.argv[1:]))
