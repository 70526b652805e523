"""Devices by the names that callers give them."""

import functools
import re

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss
from hittable.runtime.device import CPU, Device
from hittable.runtime.gpu import Gpu


def checked_device(name: object) -> str:
    if isinstance(name, str) and re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", name):
        return str(name)
    hint = "; did you mean 'cuda'?" if name == "gpu" else near_miss(name, ("cpu", "cuda"))
    raise InvalidValueError(f"device must be 'cpu', 'cuda' or a GPU such as 'cuda:1', not {brief(name)}{hint}")


def device_named(name: object) -> Device:
    kind, _, number = checked_device(name).partition(":")
    return CPU if kind == "cpu" else open_gpu(int(number or 0))


open_gpu = functools.cache(Gpu)
