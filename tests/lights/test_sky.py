from pytest import approx

import hittable as ht
from hittable.kernel import Vec3


def test_the_sky_runs_from_white_to_blue_with_height():
    assert ht.Sky().radiance(Vec3(0, -1, 0)) == (1, 1, 1)
    assert ht.Sky().radiance(Vec3(0, 1, 0)) == (0.5, 0.7, 1)
    assert ht.Sky().radiance(Vec3(0.8, 0.6, 0)) == approx((0.6, 0.76, 1))
