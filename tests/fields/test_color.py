import numpy as np
import pytest
from pytest import approx

import hittable as ht

MIDDLE_GRAY = 0.2158605  # sRGB 128 of 255


def test_strings_are_srgb():
    assert ht.Lambertian("#ff8000").albedo == approx((1, MIDDLE_GRAY, 0))
    assert ht.Lambertian(["gray", "red"]).albedo == approx(np.array([[MIDDLE_GRAY] * 3, [1, 0, 0]]))


def test_srgb_drops_alpha_and_scales_bytes():
    expected = np.array([[1, MIDDLE_GRAY, 5 / 255 / 12.92]])
    assert ht.srgb([[1, 128 / 255, 5 / 255, 0.5]]) == approx(expected)
    assert ht.srgb(np.array([[255, 128, 5]], np.uint8)) == approx(expected)


@pytest.mark.parametrize("values", [(255, 0, 0), (0, np.nan, 0), "red"])
def test_srgb_refuses_what_it_cannot_read(values):
    with pytest.raises(ht.HittableError, match="srgb"):
        ht.srgb(values)
