"""Packet traversal: coherent rays, such as one pixel's, test each BVH node once, by interval arithmetic."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.rays import just_past
from hittable.accel.traverse.single_ray import Slab, traverse
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.lanes import active_bits, greatest, lane, least, width
from hittable.compiler.intrinsics.memory import Pointer, View, local
from hittable.kernel import Vec3

_MOST_LEAVES = 16
"""A packet that reaches this many leaves is too wide for the geometry, and its rays join the stream instead."""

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


def are_coherent(origin: Vec3, direction: Vec3, slabs: tuple[Slab, ...], far: float, gap: float) -> bool:
    """Return whether all SIMD lanes have rays, in one octant, that stay within `gap` of the first as far as `far`."""
    apart = sum(abs(origin - lane(origin, 0))) + sum(abs(direction - lane(direction, 0))) * greatest(far)
    sides = sum([slab.near_side << k for k, slab in enumerate(slabs)])
    return bool(active_bits((apart < gap) & (sides == lane(sides, 0))) == (1 << width()) - 1)


def traverse_packet(
    nodes: Pointer, origin: Vec3, slabs: tuple[Slab, ...], ray: View, test: Callable[[int], None]
) -> bool:
    """Call `test(leaf)` for each leaf that any of the rays may hit. Returns false if the packet was given up."""
    visits = local(I32)
    visits[0] = 0

    def visit(leaf: int) -> Any:
        test(leaf)
        visits[0] += 1
        return visits[0] == _MOST_LEAVES

    packet = [_packet_slab(*pair) for pair in zip(origin, slabs, strict=True)]
    return not traverse(nodes, packet, 0.0, lambda: just_past(greatest(ray.t)), visit)
