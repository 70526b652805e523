"""The settings that integrators read."""

import math
from dataclasses import dataclass

from hittable.integrators.integrator import Integrator


@dataclass(frozen=True)
class IntegratorSettings:
    """The arguments of `render` that decide what one sample brings."""

    bounces: int = 50
    integrator: str | Integrator = "path"
    seed: int = 0
    filter: str = "tent"
    clamp: float = math.inf
    ao_distance: float = math.inf
    transparent: bool = False
    shutter: float = 1.0
