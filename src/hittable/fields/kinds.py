"""The annotations that make a field."""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

from hittable.kernel.vec3 import Vec3


class Kind(enum.Enum):
    """What a field holds."""

    FLOAT = "float"
    INT = "int"
    BOOL = "bool"
    CHOICE = "choice"
    POINT = "point"
    VECTOR = "vector"
    COLOR = "color"
    SCALAR = "scalar"
    TABLE = "table"
    PAIR = "pair"
    FILE = "file"


Point: TypeAlias = Annotated[Vec3, Kind.POINT]
"""A position. It moves when a far-off scene is recentred."""

Vector: TypeAlias = Annotated[Vec3, Kind.VECTOR]
"""A direction or an offset."""

Color: TypeAlias = Annotated[Vec3, Kind.COLOR]
"""Linear RGB, one number for grey, or an sRGB string; in a material, also a texture."""

Scalar: TypeAlias = Annotated[float, Kind.SCALAR]
"""A number; in a material, also a texture."""

Pair: TypeAlias = Annotated[tuple[float, float], Kind.PAIR]
"""A number for u and one for v, or one for both."""


@dataclass(frozen=True, slots=True)
class ReadBy:
    """Goes in `Annotated` to make a field that holds what `read` makes of its value: a file, if it has no kind."""

    read: Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Limits:
    """Goes in `Annotated` to keep a number, or each of a vector's, finite and in a range."""

    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False

    def admit(self, value: Any) -> Any:
        """Whether the number, or each number of the array, is in range."""
        if self.exclusive:
            return (self.low < value) & (value < self.high)
        return (self.low <= value) & (value <= self.high) & (abs(value) < math.inf)

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"{'strictly ' if self.exclusive else ''}between {self.low:g} and {self.high:g}"
        if self.low > -math.inf:
            return f"finite and {'above' if self.exclusive else 'at least'} {self.low:g}"
        return "finite"


FINITE = Limits(exclusive=True)
POSITIVE = Limits(0.0, exclusive=True)
NOT_NEGATIVE = Limits(0.0)
FRACTION = Limits(0.0, 1.0)


class Passing(enum.Enum):
    """Goes in `Annotated` to say how the constructor takes a field."""

    KEYWORD_ONLY = enum.auto()


KEYWORD_ONLY = Passing.KEYWORD_ONLY


class Use(enum.Enum):
    """Goes in `Annotated` to qualify a `Color`."""

    UNTEXTURED = enum.auto()
    """It is read where there is no hit."""

    NON_COLOR = enum.auto()
    """Its three numbers are not light, so nothing given for it is taken for sRGB."""


UNTEXTURED = Use.UNTEXTURED
NON_COLOR = Use.NON_COLOR


class Varying:
    """Marks what may stand in a `Color` or `Scalar` field and gives it a value at each hit: a texture."""

    def _as_raw(self) -> Self:
        """What stands in for it in a field whose numbers are not light."""
        return self
