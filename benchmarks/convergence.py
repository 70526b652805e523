"""What adaptive sampling and denoising save. Errors are RMS in sRGB, against a render with many more samples."""

import functools

import mitsuba as mi
import numpy as np

import hittable as ht
from benchmarks import scenes
from benchmarks.meshes import rock
from benchmarks.timing import THREADS, interleaved, ratio

render = functools.partial(ht.render, size=(scenes.SIZE, scenes.SIZE), threads=THREADS, progress=False)


def error(image, truth, where=...):
    a, b = (np.clip(each.rgb[where], 0, 1) for each in (image, truth))
    a, b = (np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055) for x in (a, b))
    return np.sqrt(np.mean(np.square(a - b)))


def still_life():
    """Glass, metal and clay on a plate, under an area light, before a plain background."""
    things = [
        ht.Cylinder((0, -0.1, 0), (0, 0, 0), 2.2, color=0.6),
        ht.Sphere((-1.1, 0.6, 0.5), 0.6, material=ht.Dielectric()),
        ht.Torus((0.9, 0.2, 1), major=0.55, minor=0.2, material=ht.Conductor("gold", roughness=0.3)),
        ht.Mesh(*rock(20_000), color="tomato").scaled(0.8).translated((0.3, 0.8, -0.7)),
    ]
    light = ht.Sphere((-5, 9, 4), 1.5, material=ht.Emissive(20))
    return ht.Scene([*things, light], ht.Camera.framing(ht.Group(things)), background=0.4)


def model():
    """A bare mesh, framed for you, under a plain sky and a sun."""
    mesh = ht.Mesh(*rock(20_000), material=ht.Plastic("teal", roughness=0.3))
    return ht.Scene(mesh, background=0.5, lights=ht.SunLight((1, -2, -1), 2, angle=5))


def adaptive(name, scene, noise):
    truth, image = render(scene, samples=4096, seed=1), render(scene, noise=noise)
    counts = 2 ** np.arange(4, 12)
    errors = np.array([error(render(scene, samples=int(count)), truth) for count in counts])
    # Plain sampling is at its best at powers of two, so it is timed at one and scaled along the line through them.
    needed = 2 ** np.interp(-np.log(error(image, truth)), -np.log(errors), np.log2(counts))
    nearest = 2 ** round(np.log2(needed))
    seconds = interleaved(lambda: render(scene, noise=noise), lambda: render(scene, samples=nearest))
    print(
        f"{name}, covering {truth.alpha.mean():.0%}, noise={noise}: the objects' error is"
        f" {error(image, truth, truth.alpha > 0):.4f}, as with {needed:.0f} plain samples,"
        f" in {ratio(seconds[:, 0], seconds[:, 1] * needed / nearest)} of their time"
    )


def denoising():
    mi.set_variant("scalar_rgb")
    render_box = functools.partial(render, scenes.cornell_box().ours)
    truth, plain, clean = (
        render_box(samples=4096, seed=1),
        render_box(samples=128),
        render_box(samples=16, denoise=True),
    )
    print(f"Cornell box: {error(clean, truth):.4f} with 16 samples denoised, {error(plain, truth):.4f} with 128 plain")


def main():
    adaptive("still life", still_life(), 0.01)
    adaptive("model", model(), 0.004)
    denoising()
