"""The sampler's four coordinates are a net."""

import itertools

import numpy as np
import pytest

from hittable.compiler.intrinsics.memory import layout
from hittable.runtime.device import CPU
from hittable.runtime.queues import Queue, each_item, run_over
from hittable.sampling import sobol

POINT = layout(sample="i4", u=("f4", 4))


def fill(item, pixel: int):
    key, order = sobol.pixel_key((3, 4), pixel), sobol.order_of(item.sample)
    item.u = (*sobol.sample_3d(key, order, 5), sobol.sample_axis(key, order, 5, 3))


def points(first, count, pixel):
    items = np.zeros(count, POINT)
    items["sample"] = first + np.arange(count)
    run_over(each_item("test", Queue(0, POINT), fill, pixel), items, CPU)
    return items["u"]


def fills_each_box_once(u, divisions):
    return len(np.unique((u * divisions).astype(int), axis=0)) == len(u) == np.prod(divisions)


@pytest.mark.parametrize("digits", [1, 3, 6])
def test_each_box_in_base_4_holds_one_point(digits):
    u = points(5 * 4**digits, 4**digits, pixel=digits)
    shapes = [shape for shape in itertools.product(range(digits + 1), repeat=4) if sum(shape) == digits]
    assert all(fills_each_box_once(u, 4 ** np.array(shape)) for shape in shapes)


@pytest.mark.parametrize("bits", [1, 3, 7])
def test_the_first_pair_and_each_coordinate_are_stratified_in_base_2(bits):
    u = points(2**bits, 2**bits, pixel=bits)
    assert all(fills_each_box_once(u, [2**k, 2 ** (bits - k), 1, 1]) for k in range(bits + 1))
    assert all(fills_each_box_once(u, 2 ** (bits * row)) for row in np.identity(4, int))
