"""The gradient noise texture."""

import math
from typing import Annotated, Literal

from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, POSITIVE, Color, Limits
from hittable.kernel import Hit, Vec3, clamp, lerp
from hittable.textures.texture import Texture

# Hashes keep to 31 bits, on which Python's integers and compiled code's wrapping ones agree.
_BITS = 0x7FFFFFFF
_STRIDES = 0x1E35A7BD, 0x2C1B3C6D, 0x297A2D39


class Noise(Texture):
    """Gradient noise: it wanders smoothly between two colours, and is half of each on average.

    low, high: the colours.
    scale: about how many of the largest blotches there are to a unit of length.
    octaves: layers of noise, each twice as fine as the last.
    gain: the strength of each layer relative to the last.
    seed: chooses the pattern.
    space: "solid" fills the shape's own coordinates; "uv" covers its texture coordinates.
    """

    low: Color = Vec3(0.0, 0.0, 0.0)
    high: Color = Vec3(1.0, 1.0, 1.0)
    scale: Annotated[float, POSITIVE] = 1.0
    octaves: Annotated[int, Limits(1, 16)] = 4
    gain: Annotated[float, FRACTION, KEYWORD_ONLY] = 0.5
    seed: Annotated[int, KEYWORD_ONLY] = 0
    space: Annotated[Literal["solid", "uv"], KEYWORD_ONLY] = "solid"

    def value_at(self, hit: Hit) -> Vec3:
        point = self.scale * (hit.local_point if self.space == "solid" else Vec3(hit.uv[0], hit.uv[1], 0.0))
        total, power, strength = 0.0, 0.0, 1.0
        for octave in range(self.octaves):
            point += Vec3(0.37, 0.71, 0.19)  # or every layer would be zero at whole numbers
            total += strength * _gradient_noise(point, _hash(self.seed * 16 + octave))
            power += strength * strength
            point, strength = point * 2.0, strength * self.gain
        return lerp(self.low, self.high, clamp(0.5 + total / math.sqrt(power)))


def _hash(number: int) -> int:
    number &= _BITS
    number = (number ^ number >> 15) * 0x2C1B3C6D & _BITS
    number = (number ^ number >> 13) * 0x297A2D39 & _BITS
    return number ^ number >> 15


def _gradient_noise(point: Vec3, seed: int) -> float:
    cell = [math.floor(t) for t in point]
    x, y, z = [t - whole for t, whole in zip(point, cell, strict=True)]
    first = seed + sum([whole * stride for whole, stride in zip(cell, _STRIDES, strict=True)])

    def corner(i: int, j: int, k: int) -> float:
        bits = _hash(first + i * _STRIDES[0] + j * _STRIDES[1] + k * _STRIDES[2])
        a, b, c = (bits & 1023) - 511.5, (bits >> 10 & 1023) - 511.5, (bits >> 20 & 1023) - 511.5
        return (a * (x - i) + b * (y - j) + c * (z - k)) * (1.0 / 511.5)

    s, t, r = [t * t * t * (10.0 + t * (6.0 * t - 15.0)) for t in (x, y, z)]
    near, far = [
        lerp(lerp(corner(0, 0, k), corner(1, 0, k), s), lerp(corner(0, 1, k), corner(1, 1, k), s), t) for k in (0, 1)
    ]
    return lerp(near, far, r)
