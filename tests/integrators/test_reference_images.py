"""The path tracer converges to Mitsuba's images."""

import functools

import pytest
from reference_images import NAMES, assert_mean_matches, assert_pixels_match, renders_of

pytestmark = pytest.mark.parametrize("name", NAMES)
cached_renders = functools.cache(renders_of)


def test_every_pixel(name):
    assert_pixels_match(name, cached_renders(name))


def test_the_image_mean(name):
    assert_mean_matches(name, cached_renders(name))
