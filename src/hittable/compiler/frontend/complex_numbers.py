"""The class that stands for `complex` in compiled code."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Complex:
    real: float = 0.0
    imag: float = 0.0

    def __add__(self, other: Any) -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Any) -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __rsub__(self, other: Any) -> "Complex":
        return -self + other  # type: ignore[no-any-return]

    def __mul__(self, other: Any) -> "Complex":
        return Complex(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)

    def __truediv__(self, other: Any) -> "Complex":
        scale: float = 1.0 / (other.real * other.real + other.imag * other.imag)
        return self * Complex(other.real, -other.imag) * scale

    def __rtruediv__(self, other: Any) -> "Complex":
        return Complex(other.real, other.imag) / self

    def __pow__(self, exponent: float) -> "Complex":
        size, angle = abs(self) ** exponent, math.atan2(self.imag, self.real) * exponent
        return Complex(size * math.cos(angle), size * math.sin(angle))

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def __abs__(self) -> float:
        return math.hypot(self.real, self.imag)

    def __eq__(self, other: Any) -> Any:
        return (self.real == other.real) & (self.imag == other.imag)

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    __radd__, __rmul__ = __add__, __mul__
