"""Watertight ray-triangle intersection, eight triangles at once (Woop, Benthin and Wald, 2013)."""

import math
from typing import Any, NamedTuple

from hittable.accel.layouts import FACE_NUMBERS, PACK_WORDS
from hittable.accel.rays import just_past, record_hit, reproducible_dot
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.lanes import bits, exact_product, lane, lowest_bit, mul_add, where
from hittable.compiler.intrinsics.memory import Pointer, View, layout
from hittable.kernel import Vec3, dot

_PACK = layout(words=("f4", PACK_WORDS))


class Sheared(NamedTuple):
    """A ray with its axes permuted so that z is its direction's largest, and the shear that aligns it with z."""

    columns: tuple[int, int, int]
    origin: Vec3
    direction: Vec3
    shear_x: float
    shear_y: float


def sheared(origin: Vec3, direction: Vec3) -> Sheared:
    x, y, z = abs(direction)

    def turned(v: Any) -> Any:
        return where((x > y) & (x > z), Vec3(v[1], v[2], v[0]), where(y > z, Vec3(v[2], v[0], v[1]), Vec3(*v)))

    direction = turned(direction)
    inverse, columns = 1.0 / direction.z, turned((0, 8, 16))
    return Sheared(columns, turned(origin), direction, -direction.x * inverse, -direction.y * inverse)


def accurate_cross(a: Vec3, b: Vec3) -> Vec3:
    """Return a cross product without the cancellation that tilts a thin triangle's normal (Kahan's method)."""

    def difference(p: float, q: float, r: float, s: float) -> Any:
        rounded = exact_product(r, s)
        return mul_add(p, q, -rounded) + mul_add(-r, s, rounded)

    return Vec3(difference(a.y, b.z, a.z, b.y), difference(a.z, b.x, a.x, b.z), difference(a.x, b.y, a.y, b.x))


def pack_at(packs: Pointer, leaf: int) -> Pointer:
    return (packs.cast(_PACK) + leaf).cast(F32)


def pack_corners(pack: Pointer, ray: Sheared, lanes: int = 8) -> list[Vec3]:
    """Return the vertices of a pack's triangles, one triangle in each SIMD lane, with the ray's order of axes."""
    return [Vec3(*[pack.vector(first + column, lanes) for column in ray.columns]) for first in (0, 24, 48)]


def triangle_corners(pack: Pointer, k: int, ray: Sheared) -> list[Vec3]:
    """Return the vertices of one triangle of a pack, with the ray's order of axes."""
    axes = [pack + (k + column) for column in ray.columns]
    return [Vec3(*[axis[first] for axis in axes]) for first in (0, 24, 48)]


def face_number(pack: Pointer, k: int) -> Any:
    return (pack.cast(I32) + k)[FACE_NUMBERS]


def _projected(corners: list[Vec3], ray: Sheared) -> tuple[list[Vec3], tuple[Any, Any, Any]]:
    """Return the vertices in ray space, and the edge function opposite to each."""
    offsets = [corner - ray.origin for corner in corners]
    a, b, c = seen = [Vec3(mul_add(ray.shear_x, z, x), mul_add(ray.shear_y, z, y), z) for x, y, z in offsets]

    def side(start: Vec3, end: Vec3) -> Any:
        # Never fused: two triangles must get exactly opposite values for the edge that they share.
        return exact_product(end.x, start.y) - exact_product(end.y, start.x)

    return seen, (side(b, c), side(c, a), side(a, b))


def is_pierced(corners: list[Vec3], ray: Sheared) -> Any:
    """Return whether the ray's line intersects a triangle."""
    u, v, w = _projected(corners, ray)[1]
    return (min(u, v, w) >= 0.0) ^ (max(u, v, w) <= 0.0)


def distance_to(corners: list[Vec3], ray: Sheared) -> Any:
    # The plane gives t to within the rounding of the vertices, which u, v and w do not for a thin triangle.
    normal = accurate_cross(corners[1] - corners[0], corners[2] - corners[0])
    scaled = normal * (1.0 / reproducible_dot(ray.direction, normal))  # first, so that no length is cubed
    t = reproducible_dot(corners[0] - ray.origin, scaled)
    first, second, third = [(corner.z - ray.origin.z) * (1.0 / ray.direction.z) for corner in corners]
    return min(max(t, min(first, second, third)), max(first, second, third))


def intersect_pack(pack: Pointer, ray: Sheared, query: View, placement: int) -> bool:
    """Intersect a ray with eight triangles. Returns whether the query has a new closest hit."""
    if on_gpu():
        return _intersect_in_halves(pack, ray, query, placement)
    corners = pack_corners(pack, ray)
    if not (hits := bits(is_pierced(corners, ray))):
        return False
    t, found = distance_to(corners, ray), False
    hits &= bits((t >= query.t_min) & (t <= just_past(query.t)))
    while hits:
        k = lowest_bit(hits)
        hits &= hits - 1
        found |= record_hit(query, lane(t, k), placement, face_number(pack, k))
    return found


def _intersect_in_halves(pack: Pointer, ray: Sheared, query: View, placement: int) -> bool:
    """Test four triangles at a time and measure only those that are hit, which needs half of the registers."""
    hits, found = 0, False
    for first in range(0, 4 if math.isnan(pack[4]) else 8, 4):
        hits |= bits(is_pierced(pack_corners(pack + first, ray, 4), ray)) << first
    while hits:
        k = lowest_bit(hits)
        hits &= hits - 1
        t = distance_to(triangle_corners(pack, k, ray), ray)
        if query.t_min <= t <= just_past(query.t):
            found |= record_hit(query, t, placement, face_number(pack, k))
    return found


def signed_crossings(pack: Pointer, ray: Sheared) -> tuple[int, Any]:
    """Return a bit for each triangle that the ray hits, and 1 or -1 for the side. A shared edge counts once."""
    corners = pack_corners(pack, ray)
    (a, b, c), sides = _projected(corners, ray)

    def tie_broken(side: Any, start: Vec3, end: Vec3) -> Any:
        return where(side != 0.0, side, where(start.y != end.y, start.y - end.y, end.x - start.x))

    u, v, w = tie_broken(sides[0], b, c), tie_broken(sides[1], c, a), tie_broken(sides[2], a, b)
    inside = (u > 0.0) & (v > 0.0) & (w > 0.0) | (u < 0.0) & (v < 0.0) & (w < 0.0)
    normal = accurate_cross(corners[1] - corners[0], corners[2] - corners[0])
    is_ahead = (dot(corners[0] - ray.origin, normal) > 0.0) == (dot(ray.direction, normal) > 0.0)
    return bits(inside & is_ahead), where(u > 0.0, 1, -1)
