"""A ray."""

from typing import Any, NamedTuple, Self

from hittable.errors import InvalidValueError
from hittable.kernel.vec3 import Vec3


class _RayFields(NamedTuple):
    origin: Vec3
    direction: Vec3


class Ray(_RayFields):
    """The points `origin + t * direction`. Takes tuples, lists or arrays of three numbers.

    A caller's direction may have any length. The rays that methods are given have a direction of length 1.
    """

    __slots__ = ()

    def __new__(cls, origin: Any, direction: Any) -> Self:
        return tuple.__new__(cls, (_three_floats("origin", origin), _three_floats("direction", direction)))

    def at(self, t: float) -> Vec3:
        """The point at parameter `t`."""
        return self.origin + t * self.direction


def _three_floats(name: str, value: Any) -> Vec3:
    try:
        x, y, z = (value.x, value.y, value.z) if hasattr(value, "z") else value
        if not isinstance(x, str) and getattr(x, "ndim", 0) == 0:
            return Vec3(float(x), float(y), float(z))
    except (TypeError, ValueError):
        pass
    raise InvalidValueError(f"Ray: {name} must be three numbers, not {value!r}")
