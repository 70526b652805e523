"""Three numbers, and their algebra."""

import math
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np

Triple: TypeAlias = tuple[float, float, float]


def _spread(operand: Any) -> Any:
    """The three numbers that an operand stands for."""
    if isinstance(operand, (tuple, list)):
        return operand
    if isinstance(operand, np.ndarray) and operand.ndim > 0:
        if operand.shape != (3,):
            raise TypeError(f"a Vec3 does not combine with an array of shape {operand.shape}; use np.asarray(vector)")
        return operand.tolist()
    if not isinstance(operand, (float, int)) and hasattr(operand, "z"):  # a user's own vector class
        return operand.x, operand.y, operand.z
    return operand, operand, operand


class Vec3(NamedTuple):
    """A point, direction or colour. Operators work by component, with a number or any three on either side."""

    # Nothing here converts or compares a component, so the compiler can pass symbolic numbers through.
    x: float
    y: float
    z: float

    def __add__(self, other: Triple | float) -> "Vec3":  # type: ignore[override]
        x, y, z = _spread(other)
        return Vec3(self.x + x, self.y + y, self.z + z)

    def __radd__(self, other: Triple | float) -> "Vec3":
        if isinstance(other, list):
            return NotImplemented  # so that `numbers += vector` extends the list, as it does for any tuple
        x, y, z = _spread(other)
        return Vec3(x + self.x, y + self.y, z + self.z)

    def __sub__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(self.x - x, self.y - y, self.z - z)

    def __rsub__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(x - self.x, y - self.y, z - self.z)

    def __mul__(self, other: Triple | float) -> "Vec3":  # type: ignore[override]
        x, y, z = _spread(other)
        return Vec3(self.x * x, self.y * y, self.z * z)

    def __rmul__(self, other: Triple | float) -> "Vec3":  # type: ignore[override]
        x, y, z = _spread(other)
        return Vec3(x * self.x, y * self.y, z * self.z)

    def __truediv__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(self.x / x, self.y / y, self.z / z)

    def __rtruediv__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(x / self.x, y / self.y, z / self.z)

    def __pow__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(self.x**x, self.y**y, self.z**z)

    def __rpow__(self, other: Triple | float) -> "Vec3":
        x, y, z = _spread(other)
        return Vec3(x**self.x, y**self.y, z**self.z)

    def __matmul__(self, other: Any) -> Any:
        return dot(self, other) if isinstance(other, tuple) and np.ndim(other[0]) == 0 else np.matmul(self, other)

    def __neg__(self) -> "Vec3":
        return Vec3(-self.x, -self.y, -self.z)

    def __pos__(self) -> "Vec3":
        return self

    def __abs__(self) -> "Vec3":
        return Vec3(abs(self.x), abs(self.y), abs(self.z))

    def __repr__(self) -> str:
        return f"Vec3({self.x!r}, {self.y!r}, {self.z!r})"


_REFLECTED = {
    np.add: Vec3.__radd__,
    np.subtract: Vec3.__rsub__,
    np.multiply: Vec3.__rmul__,
    np.true_divide: Vec3.__rtruediv__,
    np.power: Vec3.__rpow__,
}


def _array_ufunc(self: Vec3, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """Applies one of NumPy's elementwise functions, or `matmul`. A result of three floats is a Vec3 too."""
    if ufunc in _REFLECTED and method == "__call__" and not options and isinstance(inputs[0], np.generic):
        return _REFLECTED[ufunc](self, inputs[0].item())  # `numpy_number * vector`, whose components may be anything
    result = getattr(ufunc, method)(*[np.asarray(x) if isinstance(x, Vec3) else x for x in inputs], **options)
    is_vector = isinstance(result, np.ndarray) and result.shape == (3,) and result.dtype.kind != "b"
    return Vec3(*result.tolist()) if is_vector and "out" not in options else result


Vec3.__array_ufunc__ = _array_ufunc  # type: ignore[attr-defined]  # inside the class, mypy takes it for a field


def dot(a: Triple, b: Triple) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Triple, b: Triple) -> Vec3:
    """The right-handed vector product."""
    ax, ay, az = a
    bx, by, bz = b
    return Vec3(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def length(v: Triple) -> float:
    """The Euclidean length."""
    return math.sqrt(dot(v, v))


def unit(v: Triple) -> Vec3:
    """The direction of `v`, which must not be zero, with length 1."""
    scale = 1.0 / length(v)
    return Vec3(v[0] * scale, v[1] * scale, v[2] * scale)


@overload
def lerp(a: float, b: float, t: float) -> float: ...
@overload
def lerp(a: Triple, b: Triple | float, t: Triple | float) -> Vec3: ...
@overload
def lerp(a: float, b: Triple, t: Triple | float) -> Vec3: ...
def lerp(a: Any, b: Any, t: Any) -> Any:
    """Interpolates linearly, giving exactly `a` at t = 0 and `b` at t = 1. Takes numbers or vectors."""
    if isinstance(a, tuple) or isinstance(b, tuple) or isinstance(t, tuple):
        t = as_vec3(t)
    return (1.0 - t) * a + t * b


@overload
def clamp(value: float, low: float = 0.0, high: float = 1.0) -> float: ...
@overload
def clamp(value: Triple, low: Triple | float = 0.0, high: Triple | float = 1.0) -> Vec3: ...
def clamp(value: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    """The number, or each component of the vector, brought within [low, high]."""
    if isinstance(value, (tuple, np.ndarray)):
        low, high = as_vec3(low), as_vec3(high)
        return Vec3(
            min(max(value[0], low.x), high.x),
            min(max(value[1], low.y), high.y),
            min(max(value[2], low.z), high.z),
        )
    return min(max(value, low), high)


def as_vec3(value: Any) -> Vec3:
    """Converts a number, three numbers, or an object that has x, y and z."""
    if isinstance(value, (tuple, list, np.ndarray)):
        return Vec3(value[0], value[1], value[2])
    if not isinstance(value, (float, int)) and hasattr(value, "z"):
        return Vec3(value.x, value.y, value.z)
    return Vec3(value, value, value)
