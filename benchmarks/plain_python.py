"""Classes in the textbook's form beside the built-ins, and the manual's path tracer beside `path` and Mitsuba."""

import functools
import re
import runpy
import sys
from pathlib import Path

import drjit as dr
import mitsuba as mi
import numpy as np

import hittable as ht
from benchmarks import scenes
from benchmarks.timing import THREADS, interleaved, ratio

ROOT = Path(__file__).parents[1]
SAMPLES = 64


def agreement(name, ours, reference, tolerance):
    difference = np.mean(ours, dtype=float) / np.mean(reference, dtype=float) - 1
    if abs(difference) > tolerance:
        sys.exit(f"{name}: the means differ by {difference:.2%}")
    return f"the means differ by {difference:+.2%}"


def one_weekend():
    example = runpy.run_path(ROOT / "examples/one_weekend.py")
    own, built_in = example["scene"](), example["scene"](ht.Sphere, ht.Lambertian, ht.Metal, ht.Dielectric)
    render = functools.partial(ht.render, size=(400, 225), samples=SAMPLES, threads=THREADS, progress=False)
    contenders = {
        "the built-ins": functools.partial(render, built_in),
        "its classes under `path`": functools.partial(render, own),
        "its classes and its integrator": functools.partial(render, own, integrator=example["RayColor"]()),
    }
    seconds, reference = interleaved(*contenders.values(), rounds=7).T, render(built_in).rgb
    for (name, run), own_seconds in list(zip(contenders.items(), seconds, strict=True))[1:]:
        means = agreement(name, run().rgb, reference, 0.01)
        print(f"One Weekend, {name}: {ratio(seconds[0], own_seconds)} the built-ins' speed; {means}")


def manuals_path_tracer():
    names = {"__name__": "manual"}
    text = (ROOT / "docs/integrators.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names["PathTracer"]


def power_heuristic(pdf, other):
    return dr.select(pdf > 0, dr.rcp(1 + dr.square(other / pdf)), 1)


def their_path_tracer(bounces):
    """The same algorithm as a Python plugin of Mitsuba's LLVM variant, whose loop becomes one kernel."""

    class PathTracer(mi.SamplingIntegrator):
        @dr.syntax
        def sample(self, scene, sampler, ray, medium=None, active=True):
            ray, active, bounce = mi.Ray3f(ray), mi.Bool(active), mi.UInt32(0)
            color, weight, pdf, previous = mi.Spectrum(0), mi.Spectrum(1), mi.Float(0), dr.zeros(mi.Interaction3f)
            context, bounces = mi.BSDFContext(), self.bounces
            while dr.hint(active, exclude=[scene, context]):
                hit = scene.ray_intersect(ray)
                toward = mi.DirectionSample3f(scene, hit, previous)
                share = power_heuristic(pdf, scene.pdf_emitter_direction(previous, toward, pdf > 0))
                color += weight * share * toward.emitter.eval(hit)
                active &= hit.is_valid() & (bounce < bounces)
                light, radiance = scene.sample_emitter_direction(hit, sampler.next_2d(), True, active)
                u = sampler.next_1d(), sampler.next_2d()
                value, bsdf_pdf, scatter, attenuation = hit.bsdf(ray).eval_pdf_sample(
                    context, hit, hit.to_local(light.d), *u, active
                )
                color[active] += weight * value * radiance * power_heuristic(light.pdf, bsdf_pdf)
                weight, pdf, previous = weight * attenuation, scatter.pdf, mi.Interaction3f(hit)
                survival = dr.select(bounce >= 4, dr.minimum(dr.max(weight), 0.95), 1)
                active &= (dr.max(weight) > 0) & (sampler.next_1d() < survival)
                weight /= survival
                ray, bounce = hit.spawn_ray(hit.to_world(scatter.wo)), bounce + 1
            return color, mi.Bool(True), []

    PathTracer.bounces = bounces
    return PathTracer(mi.Properties())


def cornell_box():
    mi.set_variant("llvm_ad_rgb")
    dr.set_thread_count(THREADS)
    pair = scenes.cornell_box()
    sensor = mi.load_dict(pair.sensor | {"type": "perspective", "film": scenes.FILM})
    theirs = their_path_tracer(pair.bounces)
    own = functools.partial(pair.render_ours, SAMPLES, threads=THREADS, integrator=manuals_path_tracer()(pair.bounces))
    contenders = {
        "`path`": functools.partial(pair.render_ours, SAMPLES, threads=THREADS),
        "the same in Python for Mitsuba": lambda: np.array(
            mi.render(pair.theirs, sensor=sensor, integrator=theirs, spp=SAMPLES)
        ),
    }
    *seconds, own_seconds = interleaved(*contenders.values(), own, rounds=7).T
    for (name, run), other_seconds in zip(contenders.items(), seconds, strict=True):
        means = agreement(name, own(), run(), 0.005)
        print(
            f"Cornell box, the manual's path tracer: {ratio(other_seconds, own_seconds)} the speed of {name}; {means}"
        )


def main():
    one_weekend()
    cornell_box()
