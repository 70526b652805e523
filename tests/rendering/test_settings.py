import numpy as np
import pytest

from hittable.errors import InvalidValueError
from hittable.rendering.settings import Settings


def test_numpy_integers_become_plain_ones():
    settings = Settings(size=np.array([4, 3]), samples=np.uint8(7), seed=np.int64(2**63 - 1))
    assert (settings.size, settings.samples, settings.seed) == ((4, 3), 7, 2**63 - 1)
    assert {type(value) for value in (*settings.size, settings.samples, settings.seed)} == {int}


def test_the_limits_themselves_are_allowed():
    assert Settings(size=[65536, 4096], samples=2**30, bounces=0).size == (65536, 4096)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("size", 64),
        ("size", "64"),
        ("size", (1, 2, 3)),
        ("size", (0, 1)),
        ("size", (1, 65537)),
        ("size", (65536, 4097)),
        ("size", np.array([4.0, 3.0])),
        ("samples", 0),
        ("samples", 2**30 + 1),
        ("samples", 4.0),
        ("samples", True),
        ("bounces", -1),
        ("bounces", 2**20 + 1),
        ("seed", -1),
        ("seed", np.uint64(2**63)),
        ("threads", 0),
        ("integrator", None),
        ("filter", "lanczos"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(InvalidValueError, match=name):
        Settings(**{name: value})


def test_a_typo_gets_its_near_miss():
    with pytest.raises(InvalidValueError, match="did you mean 'normals'"):
        Settings(integrator="Normal")
