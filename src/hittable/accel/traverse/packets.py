"""Packet traversal: coherent rays, such as one pixel's, test each BVH node once, by interval arithmetic."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.filters import UNFILTERED, filter_at
from hittable.accel.intersect import triangles
from hittable.accel.layouts import LEAF_SIZE, StructureKind
from hittable.accel.rays import copy_hit, just_past
from hittable.accel.traverse.shape_bvh import in_instance
from hittable.accel.traverse.single_ray import Slab, slabs_of, traverse
from hittable.accel.traverse.stream_leaves import copy_ray, is_in_range, keep_hit
from hittable.accel.traverse.stream_state import Stream, new_visits
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span
from hittable.compiler.intrinsics.lanes import active_bits, bits, greatest, lane, least, width
from hittable.compiler.intrinsics.memory import Pointer, Row, View, local
from hittable.kernel import Vec3

_MOST_LEAVES = 16
"""A packet that reaches more leaves of a BVH is too wide for the geometry, and its rays join the stream instead."""

_ROUND_DOWN, _ROUND_UP = 1 - 2.0**-21, 1 + 2.0**-21
"""These factors cover the rounding in a packet's box test."""


class _PacketSlab(NamedTuple):
    """A packet's slab test on one axis, where all directions have one sign: the ranges of inverses and origins."""

    inverses: tuple[float, float]
    front: float
    back: float
    near_side: int

    def near(self, node: Pointer) -> Any:
        gap = node.vector(self.near_side, 8) - self.front
        return min(gap * self.inverses[0], gap * self.inverses[1]) * _ROUND_DOWN

    def far(self, node: Pointer) -> Any:
        gap = node.vector(self.near_side ^ 8, 8) - self.back
        return max(gap * self.inverses[0], gap * self.inverses[1]) * _ROUND_UP


def _packet_slab(origin: Any, slab: Slab) -> _PacketSlab:
    low, high, inverses = least(origin), greatest(origin), (least(slab.inverse), greatest(slab.inverse))
    return _PacketSlab(inverses, *((low, high) if inverses[0] < 0.0 else (high, low)), lane(slab.near_side, 0))


def widest_gap(box: NDArray[np.float64], node_count: int) -> float:
    """Return how far apart a packet's rays may be: a few nodes' width, if the BVH holds a surface."""
    return float(4 * (box[3:] - box[:3]).max() / np.sqrt(node_count))


def are_close(origin: Vec3, direction: Vec3, far: float, gap: float) -> bool:
    """Return whether all SIMD lanes have rays, which stay within `gap` of the first as far as `far`."""
    apart = sum(abs(origin - lane(origin, 0))) + sum(abs(direction - lane(direction, 0))) * greatest(far)
    return _in_all_lanes(apart < gap)


def _in_all_lanes(condition: Any) -> bool:
    return bool(active_bits(condition) == (1 << width()) - 1)


def trace_packet(stream: Stream, first: int, origin: Vec3, direction: Vec3) -> bool:
    """Trace a whole vector of rays, from number `first` on. Returns false if the packet was given up."""
    root, ray = stream.root, stream.rays[Span(first)].ray
    if not root.has_parts:
        return _trace_mesh(stream, ray, root.bvh.target[0], root.bvh.placement, origin, direction)

    def visit(leaf: int) -> bool:
        if root.has_instances and leaf >> 3 >= root.first_instance:
            instance = root.instances[(leaf >> 3) - root.first_instance]
            if instance.kind == StructureKind.TRIANGLES.value:
                if root.bvh.has_motion and not instance.motion.is_null():  # each ray meets it in another place
                    return False
                inside = in_instance(instance, origin, direction, None)
                return _trace_mesh(stream, ray, instance.target[0], root.bvh.placement + instance.placement, *inside)
        _visit_part(stream, ray, leaf, origin, direction)
        return True

    return _traverse(root.bvh.target[0].nodes, ray, origin, direction, visit)


def _traverse(nodes: Pointer, ray: View, origin: Vec3, direction: Vec3, visit: Callable[[int], bool]) -> bool:
    """Call `visit(leaf)` for each leaf that any ray may hit. Returns false if that does, or if there are too many."""
    slabs, visits = slabs_of(origin, direction), local(I32)
    octant = sum([slab.near_side << k for k, slab in enumerate(slabs)])
    if not _in_all_lanes(octant == lane(octant, 0)):
        return False
    visits[0] = 0

    def gives_up(leaf: int) -> Any:
        visits[0] += 1
        return visits[0] > _MOST_LEAVES or not visit(leaf)

    packet = [_packet_slab(*pair) for pair in zip(origin, slabs, strict=True)]
    return not traverse(nodes, packet, 0.0, lambda: just_past(greatest(ray.t)), gives_up)


def _trace_mesh(stream: Stream, ray: View, bvh: Row, placement: int, origin: Vec3, direction: Vec3) -> bool:
    sheared, filters = triangles.sheared(origin, direction), stream.root.filters
    if not _in_all_lanes(sheared.columns[0] == lane(sheared.columns[0], 0)):
        return False
    sheared = sheared._replace(columns=lane(sheared.columns, 0))

    def visit(leaf: int) -> bool:
        pack, k = triangles.pack_at(bvh.packs, leaf), 0
        while k < LEAF_SIZE and not math.isnan(pack[k]):
            corners = triangles.triangle_corners(pack, k, sheared)
            if bits(is_pierced := triangles.is_pierced(corners, sheared)):
                face = triangles.face_number(pack, k)
                if filters.count and filter_at(filters.table, placement, face) != UNFILTERED:
                    return False
                _record(stream, ray, is_pierced, triangles.distance_to(corners, sheared), placement, face)
            k += 1
        return True

    return _traverse(bvh.nodes, ray, origin, direction, visit)


def _record(stream: Stream, ray: View, is_pierced: bool, t: float, placement: int, face: int) -> None:
    if is_pierced & is_in_range(stream, t, ray.t_min, ray):
        keep_hit(stream, ray, t, placement, face)


def _visit_part(stream: Stream, ray: View, leaf: int, origin: Vec3, direction: Vec3) -> None:
    visits, intersector = new_visits(stream), stream.root.intersectors
    while leaf >> 3 >= intersector[0].target[0].end:
        intersector += 1
    visit = visits[Span(0)]
    visits.count[0], visit.first, visit.count = width(), (leaf >> 3) - intersector[0].target[0].start, (leaf & 7) + 1
    copy_ray(stream, ray, origin, direction, visit.ray)
    intersector[0].kernel.call(intersector, visits.start)
    copy_hit(visit.ray, ray)
