"""The annotations that make a field."""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

from hittable.kernel import Vec3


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
    OBJECT = "object"
    """A shape, a material, a texture or another plugin, whose methods can be called."""
    ANY = "any"
    """Whatever it is given. The value decides how compiled code sees it."""
    KEYWORD = "keyword"
    """A shape's material, under a name of the class's own. Compiled code sees None."""

    __hash__ = object.__hash__  # an enum's own is written in Python, and packing rows calls it for every field


Point: TypeAlias = Annotated[Vec3, Kind.POINT]
"""A position. It moves when a far-off scene is recentred."""

Vector: TypeAlias = Annotated[Vec3, Kind.VECTOR]
"""A direction or an offset."""

Color: TypeAlias = Annotated[Vec3, Kind.COLOR]
"""Linear RGB, one number for grey, or an sRGB string; in a material, also a texture."""

Scalar: TypeAlias = Annotated[float, Kind.SCALAR]
"""A number; in a material, also a texture."""


@dataclass(frozen=True, slots=True)
class ReadBy:
    """A field's converter, given in `Annotated`. A field with a converter and no kind holds a file."""

    read: Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Limits:
    """The range of a field, as in `Annotated[float, Limits(0, 1)]`. Its number, or each of a vector's, must be finite.

    low, high: the ends of the range.
    exclusive: whether the ends themselves are refused.
    """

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


UNDECLARED = Kind.ANY, Kind.OBJECT
"""The kinds whose layout depends on the value that they are given."""


class Flag(enum.Enum):
    """An option of a field, which is given in `Annotated`."""

    KEYWORD_ONLY = "The constructor takes it only by keyword."
    SPECIALIZED = "Its default is compiled in for the objects that keep it, so branches on it cost them nothing."
    UNTEXTURED = "It takes no texture, because it is read where there is no hit."
    NON_COLOR = "Its three numbers are data, so nothing that is given for it is decoded from sRGB."


KEYWORD_ONLY = Flag.KEYWORD_ONLY
SPECIALIZED = Flag.SPECIALIZED
UNTEXTURED = Flag.UNTEXTURED
NON_COLOR = Flag.NON_COLOR


class Varying:
    """The base of `Texture`, by which the lower layers recognise a field's value that varies from hit to hit."""

    def as_non_color(self) -> Self:
        """Returns the texture to use in a `Scalar` or `NON_COLOR` field, where images are not decoded from sRGB."""
        return self
