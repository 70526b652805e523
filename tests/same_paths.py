"""Compares two renders that took the same random numbers, on different devices or at different SIMD widths.

They differ only by rounding: in which products are fused with a sum, and in the order in which a sample's terms are
added. Division and square roots are correctly rounded on every device, and the other functions are our own polynomials.
A sample's terms are not negative, so their order costs a few units in the last place. Fusing does no more to any one
operation, but a path can amplify that in two ways:

- It falls on the other side of an edge or a threshold, and goes another way. `REROUTED` bounds the share that do.
- Grazing hits and small curved mirrors magnify the error, by a factor that exceeds k for about 1/k of paths. So the
  share whose relative error is over x is at most `drift` / x.

The constants were measured on 393,216 paths of each scene, between code that fuses no product (HITTABLE_CPU=generic)
and code that fuses all it can. A GPU's assembler fuses others, which makes errors of the same size. Each limit is
at least 1.5 times the worst scene's share, and a count of pixels may then reach its binomial quantile.
"""

import numpy as np
from scipy import stats

REROUTED = 3e-4
REROUTED_AT_FIRST_HIT = 3e-5
DRIFT = 5e-8
DRIFT_IN_FINE_GEOMETRY = 3e-6
"""For scenes of many small mirrors, dense meshes or rippled implicit surfaces."""

FALSE_ALARM = 1e-6
TOLERANCES = 1e-5, 1e-4, 1e-3, 1e-2
SINGLE_PATHS = {"size": (96, 64), "samples": 1, "bounces": 7}
"""Settings under which a pixel is one path, so that a rerouted one hides nothing. The last bounces have roulette."""


def most_outliers(pixels, share):
    return stats.binom.isf(FALSE_ALARM, pixels, min(share, 1))


def assert_same_values(actual, expected, samples=1, drift=DRIFT, rerouted=REROUTED):
    """Errors are relative to a pixel's largest channel, or to the image's mean where that is larger."""
    assert actual.shape == expected.shape
    actual, expected = (np.atleast_3d(values).astype(float) for values in (actual, expected))
    scale = np.maximum(abs(expected).max(axis=2, keepdims=True), abs(expected).mean())
    errors = (actual - expected) / scale
    worst = abs(errors).max(axis=2)
    assert abs(actual).max() <= 10 * samples * abs(expected).max(), "NaN, or more light than a rerouted path explains"
    for tolerance in TOLERANCES:
        count, limit = (worst > tolerance).sum(), most_outliers(worst.size, samples * rerouted + drift / tolerance)
        assert count <= limit, f"{count} of {worst.size} pixels differ by over {tolerance}; rounding explains {limit}"
    # An error is as likely to have either sign, so Hoeffding's inequality bounds their sum. Outliers would swamp it.
    # Equal pixels may all be rounded alike, which the second term allows.
    for kept in (errors[worst <= tolerance] for tolerance in TOLERANCES):
        noise = np.sqrt(2 * np.log(2 / FALSE_ALARM) * np.square(kept).sum(axis=0))
        bias = abs(kept.sum(axis=0))
        assert (bias <= noise + 4 * np.finfo(np.float32).eps * len(kept)).all(), f"the mean is off by {kept.mean(0)}"


def assert_same_image(actual, expected, samples=1, drift=DRIFT):
    assert expected.rgb.std() > 0.01, "a blank image proves nothing"
    assert_same_values(actual.rgb, expected.rgb, samples, drift)
    assert_same_values(actual.alpha, expected.alpha, samples, drift, REROUTED_AT_FIRST_HIT)


PASSES = ["depth", "distance", "position", "normal", "albedo", "uv", "object_id", "primitive"]
PASSES += ["flow", "local_position", "material_id", "part_id"]


def assert_same_passes(actual, expected):
    """All but the albedo come from one camera ray, which goes another way only within rounding of an edge."""
    same = (actual["object_id"] == expected["object_id"]) & (actual["primitive"] == expected["primitive"])
    assert (~same).sum() <= most_outliers(same.size, REROUTED_AT_FIRST_HIT), f"{(~same).sum()} ids differ"
    hit = expected["object_id"] >= 0
    for name in ("depth", "distance", "position", "normal", "uv", "local_position"):
        np.testing.assert_array_equal(actual[name][same & ~hit], expected[name][same & ~hit], name)
        assert_same_values(actual[name][same & hit][None], expected[name][same & hit][None], rerouted=0)
    np.testing.assert_allclose(actual["flow"][same], expected["flow"][same], rtol=0, atol=0.01)
    assert all(np.array_equal(actual[name][same], expected[name][same]) for name in ("material_id", "part_id"))
    assert_same_values(actual["albedo"], expected["albedo"])
