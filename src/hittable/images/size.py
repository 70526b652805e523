"""Validating an image's size."""

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.convert import whole_number

MAX_SIDE = 65536
MAX_PIXELS = 2**28


def checked_size(value: object) -> tuple[int, int]:
    sides = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(sides, tuple | list) or len(sides) != 2:
        raise InvalidValueError(f"size must be two whole numbers, the width and the height, not {value!r}")
    width = whole_number("the width in size", sides[0], 1, MAX_SIDE)
    height = whole_number("the height in size", sides[1], 1, MAX_SIDE)
    if width * height > MAX_PIXELS:
        raise InvalidValueError(f"size must be at most {MAX_PIXELS} pixels in all, not {width} x {height}")
    return width, height
