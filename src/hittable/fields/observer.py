"""The CIE 1931 observer, which turns a spectrum into a colour."""

import numpy as np
from numpy.typing import NDArray

WAVELENGTHS = np.arange(360.0, 831.0)  # nanometres

# Gaussians (height, middle, width below, width above), after Wyman, Sloan and Shirley, 2013.
_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_RGB_FROM_XYZ = (3.240479, -1.53715, -0.498535), (-0.969256, 1.875991, 0.041556), (0.055648, -0.204043, 1.057311)


def rgb_weights() -> NDArray[np.float64]:
    """Returns what each of the `WAVELENGTHS` adds to linear red, green and blue. A flat spectrum has X = Y = Z = 1."""
    observer = np.zeros((3, len(WAVELENGTHS)))
    for curve, lobes in zip(observer, _LOBES, strict=True):
        for height, middle, below, above in lobes:
            curve += height * np.exp(
                -0.5 * ((WAVELENGTHS - middle) / np.where(middle > WAVELENGTHS, below, above)) ** 2
            )
    return np.asarray(np.array(_RGB_FROM_XYZ) @ (observer / observer.sum(axis=1, keepdims=True)))
