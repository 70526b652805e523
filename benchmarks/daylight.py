"""How far `Daylight` is from Mitsuba's `sunsky`, and the noise of a matte floor under each."""

import itertools
import math

import numpy as np

import hittable as ht
from hittable.kernel import Vec3
from hittable.kernel.cone import around, versine_of

ELEVATIONS, TURBIDITIES = (1, 2, 5, 15, 30, 60, 90), (1, 2.5, 3, 6, 10)
SUN = versine_of(0.5358)


def errors(mi, elevation, turbidity, complex_sun=False, albedo=(0.3, 0.3, 0.3)):
    """The sky's largest error over 200 directions and the error of the sun's irradiance, over the brightest channel."""
    toward = Vec3(math.cos(math.radians(elevation)), 0.0, math.sin(math.radians(elevation)))
    ours = ht.Daylight(-toward, turbidity, albedo=albedo, zenith=(0, 0, 1))
    fields = {"turbidity": float(turbidity), "albedo": {"type": "rgb", "value": albedo}, "complex_sun": complex_sun}
    theirs = mi.load_dict({"type": "sunsky", "sun_direction": list(toward), **fields})

    def both(axis, versine, count):
        pairs, interaction = [], mi.SurfaceInteraction3f()
        for k in range(count):
            direction = around(axis, versine * (k + 0.5) / count, k * 0.618034)
            interaction.wi = list(-direction)
            pairs.append((ours.radiance(direction), np.maximum(theirs.eval(interaction), 0)))
        return np.array(pairs).transpose(1, 0, 2)

    sky, sun = both(Vec3(0.0, 0.0, 1.0), 1.0, 200), both(toward, SUN, 64).mean(axis=1)
    return (abs(sky[0] - sky[1]).max(axis=1) / sky[1].max(axis=1)).max(), abs(sun[0] - sun[1]).max() / sun[1].max()


def floor_noise(mi, elevation, samples=16):
    """The standard deviation over the mean of a floor's pixels, ours and Mitsuba's with a stratified sampler."""
    toward = [math.cos(math.radians(elevation)), 0.0, math.sin(math.radians(elevation))]
    scene = ht.Scene(ht.Plane(normal=(0, 0, 1)), ht.Camera((0, 0, 1)), ht.Daylight(-Vec3(*toward)), up="z")
    sensor = {
        "type": "perspective",
        "to_world": mi.ScalarTransform4f().look_at([0, 0, 1], [0, 0, 0], [0, 1, 0]),
        "film": {"type": "hdrfilm", "width": 64, "height": 64, "filter": {"type": "box"}},
        "sampler": {"type": "multijitter", "sample_count": samples},
    }
    parts = {"sky": {"type": "sunsky", "sun_direction": toward}, "floor": {"type": "rectangle"}, "sensor": sensor}
    theirs = mi.render(mi.load_dict({"type": "scene", "integrator": {"type": "path"}, **parts}))
    images = ht.render(scene, size=(64, 64), samples=samples, filter="box").rgb, np.array(theirs)
    return [image[..., 1].std() / image[..., 1].mean() for image in images]


def main():
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)  # its low sun has a negative blue, and it warns of each such sample
    print("| elevation | sky | sun | sun, beside `complex_sun` | our noise | Mitsuba's |\n" + "|---" * 6 + "|")
    for elevation in ELEVATIONS:
        cases = itertools.product((False, True), TURBIDITIES)
        found = np.reshape([errors(mi, elevation, haze, is_complex) for is_complex, haze in cases], (2, -1, 2)).max(1)
        cells = [*found[0], found[1, 1], *floor_noise(mi, elevation)]
        print(f"| {elevation} |", " | ".join(f"{cell:.2%}" for cell in cells), "|")


if __name__ == "__main__":
    main()
