"""The arguments of a render, with their defaults and limits."""

import math
from dataclasses import dataclass

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.whole_number import whole_number
from hittable.fields.wording import near_miss
from hittable.tracing.threads import MOST_THREADS

INTEGRATORS = ("path", "whitted", "normals", "ao")
FILTERS = ("tent", "box", "gaussian")
MAX_SIDE = 65536
MAX_PIXELS = 2**28
MAX_SAMPLES = 2**30
MAX_BOUNCES = 2**20
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Settings:
    """How to render. Every value is checked, and held as a plain Python one."""

    size: tuple[int, int] = (640, 480)
    samples: int = 64
    bounces: int = 50
    integrator: str = "path"
    seed: int = 0
    filter: str = "tent"
    clamp: float = math.inf
    ao_distance: float = math.inf
    threads: int | None = None  # None is every core

    def __post_init__(self) -> None:
        checked = {
            "size": _size(self.size),
            "samples": whole_number("samples", self.samples, 1, MAX_SAMPLES),
            "bounces": whole_number("bounces", self.bounces, 0, MAX_BOUNCES),
            "integrator": _choice("integrator", self.integrator, INTEGRATORS),
            "seed": whole_number("seed", self.seed, 0, MAX_SEED),
            "filter": _choice("filter", self.filter, FILTERS),
            "clamp": _above_zero("clamp", self.clamp),
            "ao_distance": _above_zero("ao_distance", self.ao_distance),
            "threads": None if self.threads is None else whole_number("threads", self.threads, 1, MOST_THREADS),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _above_zero(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating) or not value > 0:
        raise InvalidValueError(f"{name} must be a number above 0, not {value!r}")
    return float(min(value, math.inf))


def _size(value: object) -> tuple[int, int]:
    sides = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(sides, tuple | list) or len(sides) != 2:
        raise InvalidValueError(f"size must be two whole numbers, the width and the height, not {value!r}")
    width = whole_number("the width in size", sides[0], 1, MAX_SIDE)
    height = whole_number("the height in size", sides[1], 1, MAX_SIDE)
    if width * height > MAX_PIXELS:
        raise InvalidValueError(f"size must be at most {MAX_PIXELS} pixels in all, not {width} x {height}")
    return width, height


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    hint = near_miss(value, choices)
    raise InvalidValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{hint}")
