"""The arguments of a render, with their defaults and limits."""

import math
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.convert import whole_number
from hittable.fields.plugin import descendants_of
from hittable.fields.wording import near_miss
from hittable.film.filters import FILTERS
from hittable.images.passes import CHANNELS
from hittable.images.size import checked_size
from hittable.integrators import INTEGRATORS
from hittable.integrators.integrator import Integrator
from hittable.integrators.settings import IntegratorSettings
from hittable.runtime.names import checked_device
from hittable.runtime.threads import MOST_THREADS
from hittable.scene.scene import Scene

MAX_SAMPLES = 2**30
MAX_BOUNCES = 2**20
MAX_SEED = 2**63 - 1
FEWEST_ADAPTIVE = 16
"""The samples that every pixel gets before its noise is judged."""

_MOST_FOR_NOISE = 16384
_NUMBER = (int, float, np.integer, np.floating)


@dataclass(frozen=True)
class Settings(IntegratorSettings):
    """How to render. Every value is checked, and held as a plain Python one."""

    size: tuple[int, int] = (640, 480)
    samples: int = 64
    threads: int | None = None  # None is every core
    device: str = "cpu"
    compiled: bool = True
    passes: tuple[str, ...] = ()
    denoise: bool = False
    noise: float = 0.0
    time_limit: float = math.inf

    def __post_init__(self) -> None:
        checked = {
            "size": checked_size(self.size),
            "samples": whole_number("samples", self.samples, 1, MAX_SAMPLES),
            "bounces": whole_number("bounces", self.bounces, 0, MAX_BOUNCES),
            "integrator": _integrator(self.integrator),
            "seed": whole_number("seed", self.seed, 0, MAX_SEED),
            "filter": _choice("filter", self.filter, tuple(FILTERS)),
            "clamp": _above_zero("clamp", self.clamp),
            "ao_distance": _above_zero("ao_distance", self.ao_distance),
            "threads": None if self.threads is None else whole_number("threads", self.threads, 1, MOST_THREADS),
            "device": checked_device(self.device),
            "compiled": _flag("compiled", self.compiled),
            "passes": _passes(self.passes),
            "transparent": _flag("transparent", self.transparent),
            "shutter": _shutter(self.shutter),
            "denoise": _flag("denoise", self.denoise),
            "noise": _noise(self.noise),
            "time_limit": _above_zero("time_limit", self.time_limit),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def is_adaptive(self) -> bool:
        return self.noise > 0 and self.samples > FEWEST_ADAPTIVE


def settings_for(scene: Scene, arguments: Mapping[str, Any]) -> Settings:
    """Return the scene's own settings, overridden by the arguments that are not None."""
    names = [field.name for field in fields(Settings)]
    for name in scene.settings:
        if name not in names:
            hint = near_miss(name, names)
            raise InvalidValueError(f"the scene's settings have {name!r}, which render does not take{hint}")
    given = {name: value for name, value in arguments.items() if value is not None}
    chosen = scene.settings | given
    if "size" not in chosen and scene.camera and scene.camera.native_image_size():
        chosen["size"] = scene.camera.native_image_size()
    settings = Settings(**chosen)
    if scene.camera:
        scene.camera._check_size(settings.size)
    rules = {"noise": settings.noise > 0, "time_limit": settings.time_limit < math.inf}
    # A file's count of samples would cut short the caller's own rule for stopping.
    if "samples" not in given and any(
        is_set and (name in given or "samples" not in chosen) for name, is_set in rules.items()
    ):
        return replace(settings, samples=MAX_SAMPLES if rules["time_limit"] else _MOST_FOR_NOISE)
    return settings


def _above_zero(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, _NUMBER) or not value > 0:
        raise InvalidValueError(f"{name} must be a number above 0, not {value!r}")
    return math.inf if isinstance(value, int) and value > sys.float_info.max else float(value)


def _noise(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, _NUMBER) or not (value == 0 or 1e-9 <= value <= 1):
        raise InvalidValueError(f"noise must be a share of white such as 0.01, or 0 for no target, not {value!r}")
    return float(value)


def _shutter(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, _NUMBER) or not 0 <= value <= 1:
        raise InvalidValueError(f"shutter must be a time from 0, which is sharp, to 1, not {value!r}")
    return float(value)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InvalidValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _integrator(value: object) -> str | Integrator:
    if isinstance(value, type) and issubclass(value, Integrator):
        raise InvalidValueError(f"integrator must be an object, not a class; make one with {value.__name__}()")
    if isinstance(value, Integrator):
        return value
    own = {cls.__name__: cls for cls in descendants_of(Integrator) if cls.__name__ not in INTEGRATORS}
    name = _choice("integrator", value, (*INTEGRATORS, *own))
    return own[name]() if name in own else name


def _passes(value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, Iterable):
        raise InvalidValueError(f"passes must be a list of names such as 'depth', not {value!r}")
    chosen = [_choice("each of passes", name, tuple(CHANNELS)) for name in names]
    return tuple(dict.fromkeys(sorted(chosen) if isinstance(names, Set) else chosen))


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    hint = near_miss(value, choices)
    raise InvalidValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{hint}")
