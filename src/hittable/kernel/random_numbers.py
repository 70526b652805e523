"""The random numbers of methods that have no `u`. In compiled code they come from the path's sampler."""

import random
from collections.abc import Callable
from typing import Any

from hittable.kernel.vec3 import Vec3


def random_triple() -> Vec3:
    """Returns three numbers in [0, 1), to stand for a `u`."""
    return Vec3(random.random(), random.random(), random.random())


def drawing_from(u: Vec3 | None, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function. In compiled code, the first three random numbers that it draws are those of `u`, if given."""
    return function(*arguments, **keywords)


def has_drawn() -> bool:
    """In compiled code, whether the method that is running has drawn a random number so far. Otherwise False."""
    return False
