"""Splitting a large image into bands of rows, so that NumPy's temporary arrays stay small."""

_PIXELS = 2**20


def bands(height: int, width: int) -> list[slice]:
    step = max(_PIXELS // width, 1)
    return [slice(top, top + step) for top in range(0, height, step)]
