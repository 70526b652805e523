"""Point queries. A kernel says whether a solid contains `query.origin`, and if so sets its placement and primitive."""

from typing import Any

from hittable.accel.build.binned_sah import STACK_SIZE
from hittable.accel.intersect import triangles
from hittable.accel.intersect.shapes import read_leaf, read_shape
from hittable.accel.layouts import BVH, CLOSED, FACE_NUMBERS, LINKS, PART, QUERY
from hittable.accel.traverse.shape_bvh import part_of
from hittable.accel.traverse.single_ray import node_at, slabs_of, traverse
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.lanes import bits, i32, lane, lowest_bit, spread, where
from hittable.compiler.intrinsics.memory import Pointer, layout, local, pointer
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import has, invoke
from hittable.kernel import Vec3, dot

_OUTWARD = Vec3(0.2672612, 0.4082483, 0.8728716)
"""The way out of a mesh. It lies in no plane that a modeller would choose."""

_WINDING = layout(entry="i4", turns="i4", face="i4")
_MOST_NESTED = 256


def in_shapes(first: Pointer, second: Pointer, form: Form) -> bool:
    part, query = first.cast(PART)[0], second.cast(QUERY)[0]
    if not has(form.cls, "contains"):
        return False
    if on_gpu():
        contains = 0
        for k in range(query.count):
            contains |= i32(invoke(read_shape(form, part.rows, query.first + k), "contains", True, query.origin)) << k
    else:
        shape = read_leaf(form, part.rows, query.first, query.count)
        contains = bits(spread(invoke(shape, "contains", True, query.origin), 8))
    if contains:
        query.placement, query.primitive = query.base + part.placement, query.first + lowest_bit(contains)
    return bool(contains)


def in_bvh(first: Pointer, second: Pointer) -> bool:
    bvh, query = first.cast(BVH)[0], second.cast(QUERY)[0]
    point, waiting, top = query.origin, local(I32, STACK_SIZE), 0

    def visit(leaf: int) -> Any:
        part = part_of(bvh, leaf, query)
        return part.contains.call(part, query) != 0

    if not bvh.nodes.is_null():
        waiting[0], top = 0, 1
    while top:
        top -= 1
        if waiting[top] >= 0:
            node = node_at(bvh.nodes, waiting[top])
            x, y, z = [(node.vector(16 * k, 8) <= p) & (p <= node.vector(16 * k + 8, 8)) for k, p in enumerate(point)]
            children = bits(x & y & z)
            while children:
                waiting[top] = node.cast(I32)[LINKS + lowest_bit(children)]
                top, children = top + 1, children & children - 1
        elif visit(~waiting[top]):
            return True
    for k in range(bvh.extra_count):  # noqa: SIM110
        if visit(bvh.extra_leaves[k]):
            return True
    return False


def in_meshes(first: Pointer, second: Pointer) -> bool:
    """Whether a closed mesh winds round the point. The tree's meshes are counted apart, since they may overlap."""
    bvh, query = first.cast(BVH)[0], second.cast(QUERY)[0]
    ray, packs = triangles.sheared(query.origin, _OUTWARD), bvh.unsplit[0].packs
    windings, count, span = local(_WINDING, _MOST_NESTED), local(I32), local(QUERY)[0]
    count[0], span.t_min, span.t = 0, 0.0, 3e38

    def visit(leaf: int) -> bool:
        pack = triangles.pack_at(packs, leaf)
        crossed, turns = _crossings(pack, ray)
        while crossed:
            k = lowest_bit(crossed)
            crossed &= crossed - 1
            face = pack.cast(I32)[FACE_NUMBERS + k]
            entry = bvh.mesh[0].faces[face].entry
            if bvh.entries[entry].flags & CLOSED:
                count[0] = _wind(windings, count[0], entry, lane(turns, k), face)
        return False

    traverse(bvh.unsplit[0].nodes, slabs_of(query.origin, _OUTWARD), span, visit, lambda _: None)
    if count[0]:
        query.placement, query.primitive = query.base, windings[0].face
    return bool(count[0])


def _crossings(pack: Pointer, ray: triangles.Sheared) -> tuple[int, Any]:
    """The bits of the triangles that the ray crosses, and 1 or -1 for the side. An edge belongs to one of its two."""
    corners, (a, b, c), sides = triangles.projected(pack, ray)

    def settled(side: Any, start: Vec3, end: Vec3) -> Any:
        return where(side != 0.0, side, where(start.y != end.y, start.y - end.y, end.x - start.x))

    u, v, w = settled(sides[0], b, c), settled(sides[1], c, a), settled(sides[2], a, b)
    contains = (u > 0.0) & (v > 0.0) & (w > 0.0) | (u < 0.0) & (v < 0.0) & (w < 0.0)
    normal = triangles.accurate_cross(corners[1] - corners[0], corners[2] - corners[0])
    is_ahead = (dot(corners[0] - ray.origin, normal) > 0.0) == (dot(ray.direction, normal) > 0.0)
    return bits(contains & is_ahead), where(u > 0.0, 1, -1)


def _wind(windings: Pointer, count: int, entry: int, turns: int, face: int) -> int:
    """Add to a mesh's winding number, in a list of those that are not zero. Returns the list's length."""
    for k in range(count):
        own, last = windings[k], windings[count - 1]
        if own.entry == entry:
            own.turns += turns
            if own.turns:
                return count
            own.entry, own.turns, own.face = last.entry, last.turns, last.face
            return count - 1
    new = windings[min(count, _MOST_NESTED - 1)]
    new.entry, new.turns, new.face = entry, turns, face
    return min(count + 1, _MOST_NESTED)


def contains_point(bvh: Pointer, point: Vec3) -> bool:
    query = local(QUERY)[0]
    query.base, query.origin, query.direction = 0, point, _OUTWARD
    return bool(sum(abs(point)) < 1e30 and bvh[0].contains.call(bvh, pointer(query)) != 0)
