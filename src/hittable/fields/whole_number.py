"""The check of a count or a seed."""

import numpy as np

from hittable.errors import InvalidValueError


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not lowest <= int(value) <= highest:
        raise InvalidValueError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")
    return int(value)
