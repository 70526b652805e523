"""Owen-scrambled Sobol points, after Burley's "Practical Hash-based Owen Scrambling".

Dimensions come in fours, each shuffled and scrambled by its own hashes. The first two are Sobol's, and all four are a
(0, 4)-sequence in base 4, as in Ahmed and others' "SZ Sequences". So the samples that choose one lobe or one light
still have evenly spread directions. `order` is a sample's index with its bits reversed, `key` seeds the hashes, and
`hash_number` picks one of a key's.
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


def _pascal(index: Any, first_level: int = 0) -> Any:
    """Multiply digits of 2**first_level bits by Pascal's triangle modulo 2. For bits, this is Sobol's second matrix."""
    for level, mask in enumerate(_UPPER_HALVES[first_level:], first_level):
        index ^= index >> (1 << level) & mask
    return index


@staged
def _digits_times(index: Any, power: int) -> Any:
    """Multiply base-4 digit j by w**(power * j), in the field of four elements, where w * w = w + 1."""
    one, w, w_squared = (sum(1 << 2 * j for j in range(16) if power * j % 3 == k) for k in range(3))
    kept = one | one << 1 | w << 1 | w_squared
    return index & u32(kept) ^ index >> 1 & u32(w | w_squared) ^ index << 1 & u32((w | w_squared) << 1)


def _coordinate(index: Any, axis: int) -> Any:
    """Return one of a point's four coordinates, lowest bit first. The last two are Faure's in base 4."""
    if axis < 2:
        return _pascal(index) if axis else index
    return _digits_times(_pascal(_digits_times(index, axis - 1), 1), 1 - axis)


def sample_axis(key: Any, order: Any, hash_number: int, axis: int) -> Any:
    """Return one of four numbers that are stratified together. They take five hashes."""
    index = reverse_bits(_scrambled(order, key, hash_number))
    return _fraction(reverse_bits(_scrambled(_coordinate(index, axis), key, hash_number + 1 + axis)))


def sample_1d(key: Any, order: Any, hash_number: int) -> Any:
    return _fraction(_scrambled(order, key, hash_number))


def sample_3d(key: Any, order: Any, hash_number: int) -> Vec3:
    return Vec3(*[sample_axis(key, order, hash_number, axis) for axis in range(3)])


def unscrambled_third(order: Any) -> Any:
    """Return a z that is stratified together with the x and y of `unscrambled`."""
    return _fraction(reverse_bits(_coordinate(reverse_bits(order), 2)))


def unscrambled(order: Any, start: int) -> Vec3:
    """Return a point of one pattern that all pixels share, which begins at `start` / 2**32."""
    x, y = order ^ u32(start), reverse_bits(_pascal(reverse_bits(order))) ^ u32(start)
    return Vec3(_fraction(x), _fraction(y), 0.5)


def lattice(index: int, count: int) -> Vec3:
    """Return one of `count` evenly spread points. `count` is a power of two."""
    y, z = _fraction(order_of(index)), _fraction(reverse_bits(_pascal(u32(index))))
    return Vec3(index / count, y, z) + 0.5 / count
