"""Traversal of a BVH of triangles, for one ray or one point."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hittable.accel.intersect.triangles import intersect_pack, pack_at, sheared, signed_crossings
from hittable.accel.layouts import CLOSED, FACE_NUMBERS, LAST, MISS, NODE_WORDS, PACK_WORDS, QUERY, BvhRow, Query
from hittable.accel.rays import just_past
from hittable.accel.traverse.operands import is_within
from hittable.accel.traverse.single_ray import Slab, SlabTest, node_at, slabs_of, traverse
from hittable.accel.traverse.winding import winding_number
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.lanes import lane, lowest_bit, mul_add, where
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, local
from hittable.kernel import Vec3

_OUTWARD = Vec3(0.2672612, 0.4082483, 0.8728716)
"""Point queries cast a ray in this direction, which lies in no plane that a modeller would choose."""

_WINDING = layout(entry="i4", turns="i4", face="i4")
_MOST_NESTED = 256


def intersect(bvh: BvhRow, query: Query, deforms: bool) -> bool:
    """Intersect a ray with a BVH of triangles. Returns whether the search is over."""
    nodes, packs, ray = bvh.nodes, bvh.packs, sheared(query.origin, query.direction)

    def visit(leaf: int) -> Any:
        return intersect_pack(_pack(bvh, packs, leaf, query, deforms), ray, query, query.base) & (query.any_hit != 0)

    slabs = _slabs(bvh, query, query.direction, deforms)
    return traverse(nodes, slabs, query.t_min, lambda: just_past(query.t), visit, prefetching(nodes, packs))


def prefetching(nodes: Pointer, packs: Pointer) -> Callable[[int], None]:
    """Return the function that starts to load the node or the pack which a link leads to."""

    def prefetch(link: int) -> None:
        child = where(link >= 0, node_at(nodes, link), pack_at(packs, ~link))
        for line in range(0, NODE_WORDS, 16):
            child.prefetch(line)

    return prefetch


class _DeformingSlab(NamedTuple):
    """A slab test against boxes that change evenly with time. `changes` is the words from a node to its change."""

    slab: Slab
    changes: int
    time: float

    def _planes(self, node: Pointer, side: int) -> Any:
        return mul_add(self.time, (node + self.changes).vector(side, 8), node.vector(side, 8)) * self.slab.inverse

    def near(self, node: Pointer) -> Any:
        return self._planes(node, self.slab.near_side) + self.slab.entering

    def far(self, node: Pointer) -> Any:
        return self._planes(node, self.slab.near_side ^ 8) + self.slab.leaving


def _slabs(bvh: BvhRow, query: Query, direction: Vec3, deforms: bool) -> Sequence[SlabTest]:
    slabs = slabs_of(query.origin, direction)
    return [_DeformingSlab(slab, bvh.node_changes, query.time) for slab in slabs] if deforms else slabs


def _pack(bvh: BvhRow, packs: Pointer, leaf: int, query: Query, deforms: bool) -> Pointer:
    """Return a leaf's triangles, as they are at the query's time if the mesh `deforms`."""
    pack = pack_at(packs, leaf)
    if not deforms:
        return pack
    posed = local(F32, PACK_WORDS)
    for first in tuple(range(0, FACE_NUMBERS, 8)):
        posed[first] = mul_add(query.time, (pack + bvh.pack_changes).vector(first, 8), pack.vector(first, 8))
    posed.cast(I32)[FACE_NUMBERS] = pack.cast(I32).vector(FACE_NUMBERS, 8)
    return posed


def contains(bvh: BvhRow, query: Query, has_open_meshes: bool, deforms: bool) -> bool:
    """Return whether any mesh of a BVH contains the query's origin."""
    return _in_closed_mesh(bvh, query, deforms) or (has_open_meshes and _in_open_mesh(bvh.unsplit[0], query))


def _in_open_mesh(unsplit: Row, query: Query) -> bool:
    for k in range(unsplit.open_count):
        mesh = unsplit.open_meshes[k]
        if is_within(query.origin, mesh.low, mesh.high) and abs(winding_number(mesh, query.origin)) > 0.5:
            query.placement, query.primitive = query.base, mesh.first + _face_seen(mesh, query.origin)
            return True
    return False


def _face_seen(mesh: Row, point: Vec3) -> int:
    """Return a face of an OPEN_MESH that is visible from a point, or 0 if the ray leaves by a hole."""
    probe, ray = local(QUERY)[0], sheared(point, _OUTWARD)
    probe.t_min, probe.after_placement, probe.after_primitive = 0.0, LAST, 0
    probe.t, probe.placement, probe.primitive = 3e38, MISS, 0

    def visit(leaf: int) -> bool:
        intersect_pack(pack_at(mesh.packs, leaf), ray, probe, 0)
        return False

    traverse(mesh.nodes, slabs_of(point, _OUTWARD), 0.0, lambda: probe.t, visit)
    return int(probe.primitive)


def _in_closed_mesh(bvh: BvhRow, query: Query, deforms: bool) -> bool:
    """Return whether a closed mesh's winding number at the point is not 0. Each is counted apart: they may overlap."""
    ray, packs = sheared(query.origin, _OUTWARD), bvh.unsplit[0].packs
    windings, count = local(_WINDING, _MOST_NESTED), local(I32)
    count[0] = 0

    def visit(leaf: int) -> bool:
        pack = _pack(bvh, packs, leaf, query, deforms)
        crossed, turns = signed_crossings(pack, ray)
        while crossed:
            k = lowest_bit(crossed)
            crossed &= crossed - 1
            face = pack.cast(I32)[FACE_NUMBERS + k]
            entry = bvh.mesh[0].faces[face].entry
            if bvh.entries[entry].flags & CLOSED:
                count[0] = _wind(windings, count[0], entry, lane(turns, k), face)
        return False

    traverse(bvh.unsplit[0].nodes, _slabs(bvh, query, _OUTWARD, deforms), 0.0, lambda: 3e38, visit)
    if count[0]:
        query.placement, query.primitive = query.base, windings[0].face
    return bool(count[0])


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
