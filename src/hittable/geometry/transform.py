"""Affine transforms, as read-only 4x4 float64 matrices that multiply column vectors."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import argument, numbers, read_only
from hittable.fields.kinds import Kind
from hittable.fields.wording import brief
from hittable.kernel import Vec3

Matrix: TypeAlias = NDArray[np.float64]

IDENTITY: Matrix = read_only(np.eye(4), np.float64)
_IDENTITY_ROWS = IDENTITY.tolist()

LAST_ROW_ROUNDING = 1e-6
"""A matrix that was computed in float32 may miss (0, 0, 0, 1) by this much."""

# Squashing one direction by more than this against another leaves too few digits of the inverse.
_MIN_SINGULAR_VALUE_RATIO = 1e-12
_QUARTER_TURNS = ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0))


def translation(offset: Any) -> Matrix:
    """Moves by `offset`."""
    return _affine(IDENTITY[:3, :3], argument("translated", "offset", Kind.VECTOR, offset))


def scaling(factor: Any) -> Matrix:
    """Scales about the origin by one factor, or by one for each axis. A negative factor mirrors."""
    factors = three_or_one("scaled", "factor", factor)
    if 0 in factors:
        raise InvalidValueError(f"scaled: factor must not be zero, which is singular, but is {brief(factor)}")
    return _affine(np.diag(factors))


def rotation(axis: Any, degrees: float) -> Matrix:
    """Turns about an axis through the origin, anticlockwise when it points at the viewer. Quarter turns are exact."""
    axis = argument("rotated", "axis", Kind.VECTOR, axis)
    degrees = math.fmod(argument("rotated", "degrees", Kind.FLOAT, degrees), 360.0)
    if not any(axis):
        raise InvalidValueError("rotated: axis must not be zero")
    x, y, z = direction = np.array(axis) / math.hypot(*axis)
    if degrees % 90 == 0:
        cosine, sine = _QUARTER_TURNS[int(degrees // 90)]
    else:
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    along = np.outer(direction, direction)
    return _affine(along + cosine * (np.eye(3) - along) + sine * np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]))


def checked(owner: str, matrix: Any) -> Matrix:
    """Returns a caller's 4x4, 3x4 or 3x3 matrix as a 4x4, or raises unless it is affine and invertible."""
    if type(matrix) is np.ndarray and matrix.shape == (4, 4) and matrix.dtype == np.float64 and _is_plain(matrix):
        return read_only(matrix + 0.0, np.float64)
    try:
        given = numbers(matrix, "a 4 x 4 matrix").astype(np.float64)
    except InvalidValueError as error:
        raise InvalidValueError(f"{owner}: the transform {error}") from None
    if given.shape not in ((4, 4), (3, 4), (3, 3)):
        raise InvalidValueError(f"{owner}: the transform must be 4 x 4, 3 x 4 or 3 x 3, not {brief(given)}")
    if not np.isfinite(given).all():
        raise InvalidValueError(f"{owner}: the transform must be finite")
    if len(given) == 4 and abs(given[3] - IDENTITY[3]).max() > LAST_ROW_ROUNDING:
        hint = "" if given[:3, 3].any() else "; if that row is a translation, transpose the matrix"
        last_row = brief(tuple(given[3]))
        raise InvalidValueError(f"{owner}: the transform is projective: it ends in {last_row}, not (0, 0, 0, 1){hint}")
    most, _, least = np.linalg.svd(given[:3, :3], compute_uv=False)
    if least <= _MIN_SINGULAR_VALUE_RATIO * most:
        raise InvalidValueError(f"{owner}: the transform is singular: it flattens space, so it cannot be inverted")
    return _affine(given[:3, :3], given[:3, 3] if given.shape[1] == 4 else 0.0)


def _is_plain(matrix: Matrix) -> bool:
    """Whether it is affine and far from singular. The full check would take most of the time of posing an instance."""
    a, b, c, x, d, e, f, y, g, h, i, z, *last_row = matrix.ravel().tolist()
    size, determinant = (
        math.hypot(a, b, c, d, e, f, g, h, i),
        a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g),
    )
    is_sound = 1e-50 < size < 1e50 and abs(determinant) > 1e-6 * size**3
    return is_sound and last_row == [0, 0, 0, 1] and math.isfinite(x + y + z)


def is_identity(matrix: Matrix) -> bool:
    """Whether it changes nothing. Lists compare several times as fast as arrays this small."""
    return bool(matrix.tolist() == _IDENTITY_ROWS)


def inverse(matrix: Matrix) -> Matrix:
    """The transform that undoes `matrix`."""
    linear = np.linalg.inv(matrix[:3, :3])
    return _affine(linear, -linear @ matrix[:3, 3])


def transformed_point(matrix: Matrix, point: Any) -> Vec3:
    return Vec3(*(matrix[:3] @ (*point, 1.0)).tolist())


def three_or_one(owner: str, name: str, value: Any) -> Any:
    """A Vec3 from three numbers, or from one that serves for every axis."""
    if isinstance(value, (int, float, np.number)):
        value = (value,) * 3
    return argument(owner, name, Kind.VECTOR, value)


def describe(matrix: Matrix) -> list[tuple[str, Any]]:
    """What the transform does, as keys and values for a repr. Parts that do nothing are left out."""
    linear, offset = matrix[:3, :3], matrix[:3, 3]
    parts: list[tuple[str, Any]] = []
    if (linear != np.diag(linear.diagonal())).any():
        parts.append(("linear", tuple(tuple(float(f"{entry:.4g}") for entry in row) for row in linear)))
    elif (linear.diagonal() != 1).any():
        parts.append(("scale", tuple(linear.diagonal())))
    if offset.any():
        parts.append(("translation", tuple(offset)))
    return parts


def _affine(linear: Any, offset: Any = 0.0) -> Matrix:
    matrix = IDENTITY.copy()
    matrix[:3, :3] = linear
    matrix[:3, 3] = offset
    matrix += 0.0  # turns -0.0 into 0.0
    matrix.flags.writeable = False
    return matrix
