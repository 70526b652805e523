"""Watertight ray-triangle intersection, eight triangles at once (Woop, Benthin and Wald, 2013)."""

from typing import Any, NamedTuple

from hittable.accel.layouts import FACE_NUMBERS, PACK_WORDS
from hittable.accel.rays import just_past, record_hit
from hittable.compiler.codegen.dtypes import F32, I32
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
    inverse_z: float


def sheared(origin: Vec3, direction: Vec3) -> Sheared:
    x, y, z = abs(direction)

    def turned(v: Any) -> Any:
        return where((x > y) & (x > z), Vec3(v[1], v[2], v[0]), where(y > z, Vec3(v[2], v[0], v[1]), Vec3(*v)))

    direction = turned(direction)
    inverse, columns = 1.0 / direction.z, turned((0, 8, 16))
    return Sheared(columns, turned(origin), direction, -direction.x * inverse, -direction.y * inverse, inverse)


def accurate_cross(a: Vec3, b: Vec3) -> Vec3:
    """Return a cross product without the cancellation that tilts a thin triangle's normal (Kahan's method)."""

    def difference(p: float, q: float, r: float, s: float) -> Any:
        rounded = exact_product(r, s)
        return mul_add(p, q, -rounded) + mul_add(-r, s, rounded)

    return Vec3(difference(a.y, b.z, a.z, b.y), difference(a.z, b.x, a.x, b.z), difference(a.x, b.y, a.y, b.x))


def projected(pack: Pointer, ray: Sheared) -> tuple[list[Vec3], list[Vec3], tuple[Any, Any, Any]]:
    """Return a pack's vertices, the same in ray space, and the edge function opposite to each."""
    corners = [Vec3(*[pack.vector(first + column, 8) for column in ray.columns]) for first in (0, 24, 48)]
    offsets = [corner - ray.origin for corner in corners]
    a, b, c = seen = [Vec3(mul_add(ray.shear_x, z, x), mul_add(ray.shear_y, z, y), z) for x, y, z in offsets]

    def side(start: Vec3, end: Vec3) -> Any:
        # Never fused: two triangles must get exactly opposite values for the edge that they share.
        return exact_product(end.x, start.y) - exact_product(end.y, start.x)

    return corners, seen, (side(b, c), side(c, a), side(a, b))


def pack_at(packs: Pointer, leaf: int) -> Pointer:
    return (packs.cast(_PACK) + leaf).cast(F32)


def passed_through(pack: Pointer, ray: Sheared) -> Any:
    """Return a bit for each triangle that the ray's line intersects."""
    u, v, w = projected(pack, ray)[2]
    return bits((min(u, v, w) >= 0.0) ^ (max(u, v, w) <= 0.0))


def _reproducible_dot(a: Vec3, b: Vec3) -> Any:
    """Return a dot product that rounds alike wherever it is inlined. A cursor would repeat a hit whose t changed."""
    return mul_add(a.x, b.x, mul_add(a.y, b.y, exact_product(a.z, b.z)))


def distances(pack: Pointer, ray: Sheared) -> Any:
    corners, (a, b, c), _ = projected(pack, ray)
    # The plane gives t to within the rounding of the vertices, which u, v and w do not for a thin triangle.
    normal = accurate_cross(corners[1] - corners[0], corners[2] - corners[0])
    scaled = normal * (1.0 / _reproducible_dot(ray.direction, normal))  # first, so that no length is cubed
    t = _reproducible_dot(corners[0] - ray.origin, scaled)
    first, second, third = a.z * ray.inverse_z, b.z * ray.inverse_z, c.z * ray.inverse_z
    return min(max(t, min(first, second, third)), max(first, second, third))


def in_range(t: Any, query: View) -> Any:
    return bits((t >= query.t_min) & (t <= just_past(query.t)))


def record_hits(pack: Pointer, t: Any, hits: int, query: View, placement: int) -> bool:
    found = False
    while hits:
        k = lowest_bit(hits)
        hits &= hits - 1
        found |= record_hit(query, lane(t, k), placement, pack.cast(I32)[FACE_NUMBERS + k])
    return found


def intersect_pack(pack: Pointer, ray: Sheared, query: View, placement: int) -> bool:
    """Intersect a ray with eight triangles. Returns whether the query has a new closest hit."""
    if not (passed := passed_through(pack, ray)):
        return False
    t = distances(pack, ray)
    return record_hits(pack, t, passed & in_range(t, query), query, placement)


def signed_crossings(pack: Pointer, ray: Sheared) -> tuple[int, Any]:
    """Return a bit for each triangle that the ray hits, and 1 or -1 for the side. A shared edge counts once."""
    corners, (a, b, c), sides = projected(pack, ray)

    def tie_broken(side: Any, start: Vec3, end: Vec3) -> Any:
        return where(side != 0.0, side, where(start.y != end.y, start.y - end.y, end.x - start.x))

    u, v, w = tie_broken(sides[0], b, c), tie_broken(sides[1], c, a), tie_broken(sides[2], a, b)
    inside = (u > 0.0) & (v > 0.0) & (w > 0.0) | (u < 0.0) & (v < 0.0) & (w < 0.0)
    normal = accurate_cross(corners[1] - corners[0], corners[2] - corners[0])
    is_ahead = (dot(corners[0] - ray.origin, normal) > 0.0) == (dot(ray.direction, normal) > 0.0)
    return bits(inside & is_ahead), where(u > 0.0, 1, -1)
