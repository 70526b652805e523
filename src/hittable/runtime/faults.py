"""Recording the faults of classes, such as returning NaN. A kernel sets a flag, and the host warns once it is done."""

import warnings
import zlib
from collections.abc import Iterable

import numpy as np

from hittable.compiler.codegen.structures import Record, staged
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.objects.forms import Form
from hittable.errors import HittableWarning
from hittable.runtime.device import Device

_FLAGS = 65536


@staged
def fault_number(owner: Form | Record) -> int:
    """Return a class's flag. It depends on the name alone, so that its code does not depend on the scene."""
    return zlib.crc32(owner.cls.__name__.encode()) % _FLAGS


class Faults:
    """`flags` says which classes have returned NaN. `messages` tells of the checks in users' code that have failed."""

    def __init__(self, device: Device) -> None:
        self._device, self.flags = device, allocate(_FLAGS, np.int32)
        self.messages: set[str] = set()
        self._titles: dict[int, str] = {}

    def watch(self, forms: Iterable[Form]) -> None:
        for form in forms:
            self._titles |= {fault_number(each): each.title for each in (form, *form.inner_forms())}

    def warn(self, stacklevel: int = 3) -> None:
        for message in sorted(self.messages.copy()):  # other threads may be adding to it
            self.messages.discard(message)
            warnings.warn(message, HittableWarning, stacklevel=stacklevel)
        self._device.fetch(self.flags)
        for number, title in self._titles.items():
            if self.flags[number]:
                self.flags[number] = 0
                self._device.send(self.flags)
                message = f"{title} returned NaN or infinity for some rays, and those results were dropped"
                warnings.warn(message, HittableWarning, stacklevel=stacklevel)
