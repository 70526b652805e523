"""Telling another image from other noise."""

import numpy as np
import pytest

from hittable.film.film import Film
from hittable.rendering.checkpoint.retracing import differ, pixels_to_retrace, work_behind


def film_of(grey):
    film = Film(grey.shape[::-1], 1)
    film.sums[..., :3], film.sums[..., -1], film.taken[:] = grey[..., None], 1, 1
    return film


def differs(old, new):
    return differ(film_of(old), film_of(new), pixels_to_retrace(film_of(old)))


@pytest.mark.parametrize("sigma", [0.1, 1.0, 3.0])
def test_other_noise_is_no_difference_even_with_fireflies(sigma):
    chance = np.random.default_rng(1)
    assert not any(differs(*chance.lognormal(0, sigma, (2, 120, 160))) for _ in range(10))


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_a_tenth_more_light_on_a_hundredth_of_the_image_is_one(scale):
    old, new = np.random.default_rng(2).normal(1, 0.02, (2, 480, 640)) * scale
    assert not differs(old, new) and not differs(old, old * 1.01)
    new[100:148, 300:364] *= 1.1
    assert differs(old, new)


def test_each_pixel_is_given_the_samples_that_it_had():
    film = film_of(np.ones((2, 3)))
    film.taken[:] = [[0, 4, 9], [9, 4, 1]]
    taken = np.zeros((2, 3), int)
    for unit in work_behind(film, pixels_to_retrace(film)):
        assert (taken[unit.pixels[:, 1], unit.pixels[:, 0]] == unit.first_sample).all()
        taken[unit.pixels[:, 1], unit.pixels[:, 0]] += unit.samples
    assert np.array_equal(taken, film.taken)
