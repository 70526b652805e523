"""The result of a render."""

import os

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import InvalidValueError
from hittable.images.writing import write_image


class Image:
    """A picture, top row first.

    `rgb` is linear float32 of shape (height, width, 3). `alpha`, of shape (height, width), is the share of each pixel
    that the scene's objects cover; it is 1 everywhere if not given.
    """

    def __init__(self, rgb: ArrayLike, alpha: ArrayLike | None = None) -> None:
        self.rgb: NDArray[np.float32] = _floats("rgb", rgb)
        if self.rgb.ndim != 3 or self.rgb.shape[2] != 3 or self.rgb.size == 0:
            raise InvalidValueError(f"rgb must have shape (height, width, 3), not {self.rgb.shape}")
        shape = self.rgb.shape[:2]
        self.alpha: NDArray[np.float32] = np.ones(shape, np.float32) if alpha is None else _floats("alpha", alpha)
        if self.alpha.shape != shape:
            raise InvalidValueError(f"alpha must have shape {shape}, to match rgb, not {self.alpha.shape}")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `rgb` in the format that the extension names: .png, .jpg, .jpeg, .ppm, .exr or .hdr.

        The first four are 8-bit sRGB, clipped at 1; the others are linear. A failure leaves an earlier file whole.
        """
        write_image(path, self.rgb)

    def __repr__(self) -> str:
        height, width = self.rgb.shape[:2]
        return f"<Image {width}x{height}>"


def _floats(name: str, values: ArrayLike) -> NDArray[np.float32]:
    try:
        return np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InvalidValueError(f"{name} must be an array of numbers: {error}") from None
