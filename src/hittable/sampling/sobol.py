"""Owen-scrambled Sobol points, after Burley's "Practical Hash-based Owen Scrambling".

Each pair of dimensions is Sobol's first two, shuffled and scrambled by its own hash. `order` is a sample's index with
its bits reversed, `key` seeds the hashes, and `hash_number` picks one of a key's.
"""

from typing import Any

from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.lanes import f32, i32, reverse_bits, u32
from hittable.kernel import Vec3

_GOLDEN = 0x9E3779B9
_UPPER_HALVES = (0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF)


def mixed(x: Any) -> Any:
    x = (x ^ x >> 16) * 0x21F0AAAD
    x = (x ^ x >> 15) * 0x735A2D97
    return x ^ x >> 15


def pixel_key(seed: tuple[int, int], pixel: int) -> Any:
    return mixed(mixed(u32(pixel) + u32(seed[0])) ^ u32(seed[1]))


def advanced(key: Any, hashes: int) -> Any:
    """Return the key whose first hash comes after so many of this key's."""
    return key + u32(hashes * _GOLDEN % 2**32)


def order_of(sample: int) -> Any:
    return reverse_bits(u32(sample))


def _scrambled(x: Any, key: Any, hash_number: int) -> Any:
    """Flip each bit by a hash of those below it. The constants are Vegdahl's."""
    seed = mixed(advanced(key, hash_number))
    x = ((x ^ x * 0x3D20ADEA) + seed) * (seed >> 16 | 1)
    x ^= x * 0x05526C56
    return x ^ x * 0x53A22864


def _fraction(x: Any) -> Any:
    return f32(i32(x >> 8)) * 2.0**-24


def _pascal(index: Any) -> Any:
    """Return Sobol's second dimension, lowest bit first. Its matrix is Pascal's triangle modulo 2."""
    for level, mask in enumerate(_UPPER_HALVES):
        index ^= index >> (1 << level) & mask
    return index


@staged
def _third(index: Any) -> Any:
    """Return Sobol's third dimension, lowest bit first, from the direction numbers of x**2 + x + 1."""
    column, following, total = 1, 3, u32(0)
    for bit in range(32):
        total ^= (index >> bit & 1) * u32(column)
        column, following = following, (following ^ column ^ column << 2) % 2**32
    return total


def sample_third(key: Any, order: Any, hash_number: int) -> Any:
    """Return another z for `sample_3d`, which is stratified together with its x and y, and takes longer."""
    index = reverse_bits(_scrambled(order, key, hash_number))
    return _fraction(reverse_bits(_scrambled(_third(index), mixed(key), hash_number)))


def unscrambled_third(order: Any) -> Any:
    """Return such a z for `unscrambled`."""
    return _fraction(reverse_bits(_third(reverse_bits(order))))


def sample_1d(key: Any, order: Any, hash_number: int) -> Any:
    return _fraction(_scrambled(order, key, hash_number))


def sample_3d(key: Any, order: Any, hash_number: int) -> Vec3:
    """Return three numbers, from four hashes: x and y are stratified as a pair, and z by itself."""
    index = reverse_bits(_scrambled(order, key, hash_number))
    x, y = [reverse_bits(_scrambled(bits, key, hash_number + k)) for k, bits in ((1, index), (2, _pascal(index)))]
    return Vec3(_fraction(x), _fraction(y), sample_1d(key, order, hash_number + 3))


def unscrambled(order: Any, start: int) -> Vec3:
    """Return a point of one pattern that all pixels share, which begins at `start` / 2**32."""
    x, y = order ^ u32(start), reverse_bits(_pascal(reverse_bits(order))) ^ u32(start)
    return Vec3(_fraction(x), _fraction(y), 0.5)


def lattice(index: int, count: int) -> Vec3:
    """Return one of `count` evenly spread points. `count` is a power of two."""
    y, z = _fraction(order_of(index)), _fraction(reverse_bits(_pascal(u32(index))))
    return Vec3(index / count, y, z) + 0.5 / count
