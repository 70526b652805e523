"""The checks of a calibrated camera's fields. Each message is prefixed with the class and the field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import FARTHEST, IN_REACH
from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers, read_only
from hittable.fields.table import Table
from hittable.fields.wording import brief
from hittable.geometry.transform import LAST_ROW_ROUNDING
from hittable.images.size import MAX_PIXELS, MAX_SIDE, checked_size

_ROUNDING = 2e-3
"""A rotation that was printed with three decimals still counts as one."""


class Matrix(Table):
    """A small float64 array, which indexes and multiplies as NumPy's do. A map's coordinates do not fit a float32."""

    __slots__ = ()

    def __init__(self, values: NDArray[Any]) -> None:
        self._array = read_only(values, np.float64)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __matmul__(self, other: Any) -> Any:
        return self._array @ other

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self._array,)

    def __repr__(self) -> str:
        return repr(self._array.tolist())


def _finite(value: Any, expected: str) -> NDArray[np.float64]:
    array = numbers(value, expected).astype(np.float64)
    if not np.isfinite(array).all():
        raise InvalidValueError("must be finite")
    return array


def _rows(value: Any, expected: str, heights: tuple[int, ...], width: int) -> NDArray[np.float64]:
    """Reads a matrix of one of these heights. It may be flat, as in many calibration files."""
    array = _finite(value, expected)
    if array.size not in [height * width for height in heights] or np.squeeze(array).shape[1:] not in ((), (width,)):
        raise InvalidValueError(f"must be {expected}, not {brief(array)}")
    return array.reshape(-1, width)


def intrinsics(value: Any) -> Matrix:
    matrix = _rows(value, "a 3 x 3 matrix", (3,), 3)
    if matrix[1, 0] or matrix[2, :2].any() or abs(matrix[2, 2] - 1) > LAST_ROW_ROUNDING:
        hint = "; it looks transposed" if matrix[2, :2].any() and not matrix[:2, 2].any() else ""
        raise InvalidValueError(f"must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], not {matrix.tolist()}{hint}")
    matrix[2, 2] = 1.0
    if not (matrix[0, 0] and matrix[1, 1]):
        raise InvalidValueError(f"must have fx and fy other than 0, not {matrix[0, 0]:g} and {matrix[1, 1]:g}")
    return Matrix(matrix)


def pose(value: Any) -> Matrix:
    matrix = np.vstack([_rows(value, "a 4 x 4 or 3 x 4 matrix", (3, 4), 4), (0, 0, 0, 1)])
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > LAST_ROW_ROUNDING:
        hint = "" if matrix[:3, 3].any() else "; if that row is a translation, transpose the matrix"
        raise InvalidValueError(f"must end in (0, 0, 0, 1), not {brief(tuple(matrix[3]))}{hint}")
    rotation = matrix[:3, :3]
    if np.abs(rotation @ rotation.T - np.identity(3)).max() > _ROUNDING:
        raise InvalidValueError("must be a rotation and a translation, but it scales or shears")
    if np.linalg.det(rotation) < 0:
        raise InvalidValueError("must not mirror: the camera's x points right, its y down and its z forward")
    if np.abs(matrix[:3, 3]).max() > FARTHEST:
        raise InvalidValueError(f"must have a translation {IN_REACH}, not {brief(tuple(matrix[:3, 3].tolist()))}")
    return Matrix(matrix[[0, 1, 2, -1]])


def coefficients(value: Any) -> Matrix:
    expected = "OpenCV's 4, 5, 8, 12 or 14 coefficients: k1, k2, p1, p2, k3 to k6, s1 to s4, tau_x and tau_y"
    array = _finite(value, expected).ravel()
    if len(array) not in (4, 5, 8, 12, 14):
        raise InvalidValueError(f"must be {expected}, not {len(array)} numbers")
    if (np.abs(array[12:]) >= 0.5 * np.pi).any():
        raise InvalidValueError(
            f"must tilt the sensor by less than a right angle, in radians, not {array[12:].tolist()}"
        )
    return Matrix(array if array[8:].any() else array[:8])


def resolution(value: Any) -> tuple[int, int]:
    try:
        return checked_size(value)
    except InvalidValueError:
        limits = f"from 1 to {MAX_SIDE}, with at most {MAX_PIXELS} pixels"
        raise InvalidValueError(f"must be a whole width and height, {limits}, not {brief(value)}") from None
