import numpy as np
import pytest

from hittable.film.denoising import denoised
from hittable.film.film import CatcherBuffers, FilmBuffers


def test_a_caught_shadow_is_even_up_to_the_edge_of_an_object():
    share = np.tile(np.clip(abs(np.arange(32.0) - 16) / 2 - 1.25, 0, 1), (32, 1))  # a bar hides the middle
    hidden, black = np.repeat(1 - share[..., None], 3, axis=2), np.zeros((32, 32, 3))
    catch = CatcherBuffers(black, share, np.where(hidden == 1, 1.0, 0.3))
    buffers = FilmBuffers(0.5 * hidden, 0 * share, catch, True)
    light = denoised(buffers, 1 - 0.5 * hidden, black + np.array([0, 1, 0]), 1, False).catch.light
    middle = np.s_[8:24, 8:24]  # the filter errs at an image's borders
    assert light[middle][share[middle] > 0] == pytest.approx(0.3, abs=0.02)
