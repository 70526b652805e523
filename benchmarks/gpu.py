"""All that needs a real GPU: agreement with the CPU, compute-sanitizer, and samples per second."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mitsuba as mi
import numpy as np

import hittable as ht
from benchmarks import scenes
from benchmarks.speed import SCENES, check_agreement
from benchmarks.timing import interleaved, ratio

ROOT = Path(__file__).parents[1]
AGREEMENT = ["tests/runtime/test_images.py", "tests/runtime/test_ray_caster.py"]
STATISTICS = ["tests/integrators/test_path.py", "tests/wavefront"]
SAMPLES, CPU_SAMPLES = 4096, 256


def verdict(tests, *wrapper):
    command = [*wrapper, sys.executable, "-m", "pytest", "--quiet", "--gpu", "real", *tests]
    return "FAILED" if subprocess.call(command, cwd=ROOT) else "passed"


def has_cuda_variant():
    try:
        mi.set_variant("cuda_ad_rgb")
        scenes.cornell_box()
    except (ImportError, RuntimeError) as error:
        print(f"Mitsuba's cuda_ad_rgb does not run here: {error}")
        mi.set_variant("scalar_rgb")
        return False
    return True


def compare(name, pair, with_mitsuba):
    ours, on_cpu = functools.partial(pair.render_ours, device="cuda"), pair.render_ours
    check_agreement(name, ours(CPU_SAMPLES), *(on_cpu(CPU_SAMPLES, seed=seed) for seed in (1, 2)))
    contenders = {"ours": (ours, SAMPLES), f"on {os.cpu_count()} cores": (on_cpu, CPU_SAMPLES)}
    contenders |= {"cuda_ad_rgb": (pair.their_renderer("independent"), SAMPLES)} if with_mitsuba else {}
    seconds = interleaved(*(functools.partial(*each) for each in contenders.values()))
    rates = scenes.SIZE**2 * np.array([samples for _, samples in contenders.values()]) / seconds / 1e6
    for label, column in zip(contenders, rates.T, strict=True):
        print(f"{name}, {label}: {np.median(column):.0f}M samples/s; ours is {ratio(rates[:, 0], column)}")


def main():
    try:
        ht.RayCaster(ht.Sphere(), device="cuda")
    except ht.HittableError as error:
        print(f"skipped: {error}")
        return
    print(f"agreement: {verdict(AGREEMENT)}; statistical tests: {verdict(STATISTICS)}")
    sanitizer = shutil.which("compute-sanitizer")
    for tool in ("memcheck", "synccheck"):
        options = sanitizer, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"
        print(f"compute-sanitizer's {tool}: {verdict(AGREEMENT, *options) if sanitizer else 'not installed'}")
    with_mitsuba = has_cuda_variant()
    for name, make in SCENES.items():
        compare(name, make(), with_mitsuba)
