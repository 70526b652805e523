"""The mean of our image of each sample Mitsuba scene over Mitsuba's, leaving out the pixels that see an emitter."""

import warnings
from pathlib import Path

import numpy as np

import hittable as ht
from benchmarks.timing import THREADS

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "mitsuba"
TOLERANCES = {
    "cornell-box": 0.01,
    "cornell-box-v05": 0.01,
    "veach-mis": 0.01,
    "veach-mis-v05": 0.01,
    "veach-bidir": 0.01,
    "staircase2": 0.03,
}
WIDTH, SAMPLES, RUNS = 128, 128, 8


def render_both(folder, width=WIDTH, samples=SAMPLES, runs=RUNS):
    """Our images and Mitsuba's, each of shape (runs, height, width, 3), and which pixels see no emitter."""
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ht.HittableWarning)
        scene = ht.load(folder / "scene.xml")
    full_width, full_height = scene.settings["size"]
    size = width, width * full_height // full_width
    ours = [ht.render(scene, size=size, samples=samples, seed=seed, threads=THREADS).rgb for seed in range(runs)]

    # Mitsuba 3 refuses the files in the old dialect, which have edited twins for it.
    twin = folder / "scene_mi3.xml"
    reference = mi.load_file(str(twin if twin.exists() else folder / "scene.xml"))
    parameters = mi.traverse(reference.sensors()[0])
    parameters["film.size"] = size
    parameters.update()
    theirs = [np.array(mi.render(reference, spp=samples, seed=seed))[..., :3] for seed in range(runs)]
    emission = np.array(mi.render(reference, integrator=mi.load_dict({"type": "path", "max_depth": 1}), spp=256))
    padded = np.pad(emission[..., :3].any(axis=2), 1)
    near_light = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).any(axis=(2, 3))
    return np.array(ours), np.array(theirs), ~near_light


def agreement(ours, theirs, kept):
    """The ratio of the means for each channel, and its standard error."""
    a, b = (images[:, kept].mean(axis=1, dtype=float) for images in (ours, theirs))
    variance = sum(means.var(axis=0, ddof=1) / means.mean(axis=0) ** 2 for means in (a, b))
    return a.mean(axis=0) / b.mean(axis=0), np.sqrt(variance / len(a))


def main():
    if not DATA.is_dir():
        print(f"skipped: needs the third-party scenes in {DATA}")
        return
    import drjit

    drjit.set_thread_count(THREADS)
    for name, tolerance in TOLERANCES.items():
        ratios, errors = agreement(*render_both(DATA / name))
        verdict = "within" if (abs(ratios - 1) <= tolerance + 3 * errors).all() else "NOT within"
        figures = " ".join(f"{ratio:.4f}" for ratio in ratios)
        print(f"{name}: R G B {figures}, standard error {errors.max():.4f}: {verdict} {tolerance:.0%} and 3 errors")


if __name__ == "__main__":
    main()
