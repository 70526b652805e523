"""Owen-scrambled Sobol points, after Burley's "Practical Hash-based Owen Scrambling".

Each pair of dimensions is the first two of Sobol's, shuffled and scrambled by its own hash. A number depends on the
seed, the pixel, the sample and the dimension, and on nothing else.
"""

from typing import Any

from hittable.compiler.intrinsics.lanes import f32, i32, reverse_bits, u32
from hittable.kernel import Vec3

PIXEL, LENS, SCATTER, LIGHT, SOURCE, ROULETTE, OPACITY = range(0, 28, 4)
"""What a number is for. Each use has up to four hashes."""

_GOLDEN = 0x9E3779B9
_UPPER_HALVES = (0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF)


def _mixed(x: Any) -> Any:
    x = (x ^ x >> 16) * 0x21F0AAAD
    x = (x ^ x >> 15) * 0x735A2D97
    return x ^ x >> 15


def first_key(seed: tuple[int, int], pixel: int) -> Any:
    return _mixed(_mixed(u32(pixel) + seed[0]) ^ seed[1])


def next_key(key: Any) -> Any:
    """For the next vertex of a path."""
    return key + u32(32 * _GOLDEN % 2**32)


def order_of(sample: int) -> Any:
    return reverse_bits(u32(sample))


def _scrambled(x: Any, key: Any, use: int) -> Any:
    """Each bit is flipped by a hash of those below it. The constants are Vegdahl's."""
    seed = _mixed(key + u32(use * _GOLDEN % 2**32))
    x = ((x ^ x * 0x3D20ADEA) + seed) * (seed >> 16 | 1)
    x ^= x * 0x05526C56
    return x ^ x * 0x53A22864


def _fraction(x: Any) -> Any:
    return f32(i32(x >> 8)) * 2.0**-24


def _pascal(index: Any) -> Any:
    """Sobol's second dimension, lowest bit first: Pascal's triangle modulo 2."""
    for level, mask in enumerate(_UPPER_HALVES):
        index ^= index >> (1 << level) & mask
    return index


def uniform(key: Any, order: Any, use: int) -> Any:
    return _fraction(_scrambled(order, key, use))


def uniforms(key: Any, order: Any, use: int) -> Vec3:
    """x and y are stratified as a pair, and z by itself."""
    index = reverse_bits(_scrambled(order, key, use))
    x, y = reverse_bits(_scrambled(index, key, use + 1)), reverse_bits(_scrambled(_pascal(index), key, use + 2))
    return Vec3(_fraction(x), _fraction(y), uniform(key, order, use + 3))


def regular(order: Any, start: int) -> Vec3:
    """The same pattern for every pixel, which begins at `start` / 2**32."""
    x, y = order ^ u32(start), reverse_bits(_pascal(reverse_bits(order))) ^ u32(start)
    return Vec3(_fraction(x), _fraction(y), 0.5)


def lattice(index: int, count: int) -> Vec3:
    """One of `count` evenly spread points, for a power of two."""
    y, z = _fraction(order_of(index)), _fraction(reverse_bits(_pascal(u32(index))))
    return Vec3(index / count, y, z) + 0.5 / count
