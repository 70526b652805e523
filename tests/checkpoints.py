"""Reading a checkpoint as the reference describes it, and a scene for the tests of long jobs."""

import json

import numpy as np

import hittable as ht


def stored(path):
    with np.load(path, allow_pickle=False) as file:
        return {name: file[name] for name in file} | {"header": json.loads(file["header.json"])}


def garden(floor=None):
    parts = [ht.Sphere(color="tomato", name="ball"), ht.Plane((0, -1, 0), material=floor)]
    return ht.Scene(parts, ht.Camera((0, 1, 5), (0, 0, 0)), ht.Sky())


def assert_same(image, expected):
    """To float rounding. One sample in a thousand, lost or taken twice, is a thousand times that."""
    np.testing.assert_allclose(image.rgb, expected.rgb, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(image.alpha, expected.alpha, rtol=1e-6, atol=1e-9)
