"""Small renders whose pixels are measurements."""

import numpy as np

import hittable as ht


def probe(position, look_at, height=1e-3):
    """A camera that sees one spot."""
    return ht.OrthographicCamera(position, look_at, height=height)


def measured(scene, samples=256, size=(16, 16), **settings):
    """The mean radiance and its standard error. Pixels are independent, so their spread gives it."""
    pixels = ht.render(scene, size=size, samples=samples, filter="box", **settings).rgb.reshape(-1, 3).astype(float)
    return pixels.mean(axis=0), pixels.std(axis=0) / np.sqrt(len(pixels) - 1)


def assert_reads(scene, expected, precision=0.01, **settings):
    """Within four standard errors, which must themselves be within `precision` of the value."""
    mean, error = measured(scene, **settings)
    assert (4 * error <= precision * np.max(expected) + 1e-9).all(), f"too noisy to tell: {mean} +- {error}"
    assert (abs(mean - expected) <= 4 * error + 1e-4 * np.max(expected) + 1e-9).all(), (
        f"{mean} +- {error}, not {expected}"
    )


def blocks(rgb, count=4):
    height, width, _ = rgb.shape
    return rgb.reshape(count, height // count, count, width // count, 3).mean(axis=(1, 3))


class OnlyScatters(ht.Lambertian):
    """Finds light only by chance, since it marks its directions as ones that `evaluate` does not cover."""

    def scatter(self, ray, hit, u):
        return super().scatter(ray, hit, u)._replace(pdf=0.0)

    def evaluate(self, ray, hit, direction):
        return 0.0, 0.0
