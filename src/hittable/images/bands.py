"""Working through a large picture some rows at a time, so that NumPy's temporary arrays stay small."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PIXELS = 2**20


def bands(height: int, width: int) -> list[slice]:
    step = max(_PIXELS // width, 1)
    return [slice(top, top + step) for top in range(0, height, step)]


def in_bands(height: int, width: int, make: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
    """The array whose rows `make` gives."""
    first, *others = bands(height, width)
    top = make(first)
    whole = np.empty((height, *top.shape[1:]), top.dtype)
    whole[first] = top
    for rows in others:
        whole[rows] = make(rows)
    return whole
