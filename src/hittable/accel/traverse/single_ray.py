"""The BVH traversal loop: depth first through 8-wide nodes, nearest child first, for one ray, packet or point."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from hittable.accel.layouts import LINKS, MAX_DEPTH, NODE_WORDS, STACK_SIZE
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.lanes import (
    bits,
    bits_as_int,
    count_bits,
    i32,
    lane,
    lane_numbers,
    lowest_bit,
    permute,
    shuffle,
    u32,
    where,
)
from hittable.compiler.intrinsics.memory import Pointer, layout, local
from hittable.kernel import Vec3

NODE = layout(words=("f4", NODE_WORDS))
_SIBLINGS = layout(parent="i4", order="u4", nearest="i4")
"""The children of a node that wait for a visit. `order` has four bits for each, 8 and its number, the next lowest.
`nearest` is at most the key of any."""

_LEAST_DIRECTION = 1e-18
_PADDING = 2.0**-22

SORTING_NETWORK = (
    (2, 3, 0, 1, 6, 7, 4, 5),
    (4, 5, 6, 7, 0, 1, 2, 3),
    (1, 0, 3, 2, 5, 4, 7, 6),
    (0, 1, 4, 5, 2, 3, 6, 7),
    (0, 4, 2, 6, 1, 5, 3, 7),
    (0, 2, 1, 4, 3, 6, 5, 7),
)
"""Each row is a round of the network, and gives the SIMD lane that each lane is compared with."""


NodeTest = Callable[[Pointer, float], tuple[Any, Any]]
"""Given a node and a limit, this returns which of its boxes are within the limit, and how far off each is."""


class SlabTest(Protocol):
    """One axis of a test against a node's eight boxes: the t at which a ray enters and leaves each box's slab."""

    def near(self, node: Pointer) -> Any: ...

    def far(self, node: Pointer) -> Any: ...


class Slab(NamedTuple):
    """A ray's slab test on one axis. It meets the plane at x when t is `x * inverse` plus `entering` or `leaving`."""

    inverse: float
    entering: float
    leaving: float
    near_side: int

    def near(self, node: Pointer) -> Any:
        return node.vector(self.near_side, 8) * self.inverse + self.entering

    def far(self, node: Pointer) -> Any:
        return node.vector(self.near_side ^ 8, 8) * self.inverse + self.leaving


def _slab(origin: float, direction: float, first_word: int) -> Slab:
    inverse = 1.0 / where(abs(direction) > _LEAST_DIRECTION, direction, _LEAST_DIRECTION)
    shift, near_side = origin * inverse, first_word + 8 * i32(inverse < 0)
    return Slab(inverse, -shift - abs(shift) * _PADDING, -shift + abs(shift) * _PADDING, near_side)


def slabs_of(origin: Vec3, direction: Vec3) -> tuple[Slab, ...]:
    return tuple(_slab(origin[axis], direction[axis], 16 * axis) for axis in range(3))


def intersect_box(slabs: tuple[Slab, ...], low: Vec3, high: Vec3, t_max: float) -> tuple[float, float]:
    """Return where a ray enters and leaves a box, clamped to 0 and `t_max`. It misses if it leaves first."""
    near, far = 0.0, t_max
    for slab, a, b in zip(slabs, low, high, strict=True):
        near = max(near, min(a * slab.inverse, b * slab.inverse) + slab.entering)
        far = min(far, max(a * slab.inverse, b * slab.inverse) + slab.leaving)
    return near, far


def node_at(nodes: Pointer, link: int) -> Pointer:
    return (nodes.cast(NODE) + link).cast(nodes.element)


def vectors_at(words: Pointer, first: int, step: int = 8) -> Vec3:
    """Load eight vectors from a node or a pack, one in each SIMD lane. Their axes are `step` words apart."""
    return Vec3(*[words.vector(first + step * axis, 8) for axis in range(3)])


def intersect_children(node: Pointer, slabs: Sequence[SlabTest], t_min: float, t_max: float) -> tuple[Any, Any]:
    """Return which of a node's boxes the ray hits, and where it enters each."""
    x, y, z = [slab.near(node) for slab in slabs]
    near = max(max(t_min, x), max(y, z))
    x, y, z = [slab.far(node) for slab in slabs]
    return near <= min(min(t_max, x), min(y, z)), near


def traverse(
    nodes: Pointer,
    slabs: Sequence[SlabTest],
    t_min: float,
    t_max: Callable[[], float],
    visit: Callable[[int], Any],
    prefetch: Callable[[int], None] = lambda _: None,
) -> bool:
    """Call `visit(leaf)` for each leaf that is hit before `t_max()`, until it returns true. Returns whether it did.

    `prefetch(link)` starts loading a child that will be visited later.
    """
    return traverse_with(nodes, lambda node, end: intersect_children(node, slabs, t_min, end), t_max, visit, prefetch)


def traverse_with(
    nodes: Pointer,
    test: NodeTest,
    t_max: Callable[[], float],
    visit: Callable[[int], Any],
    prefetch: Callable[[int], None] = lambda _: None,
) -> bool:
    """Do what `traverse` does, with any test of a node's boxes."""
    if on_gpu():
        return _traverse_by_levels(nodes, test, t_max, visit)
    stack, distances = local(I32, STACK_SIZE), local(I32, STACK_SIZE)
    link, top, limit = 0, 0, t_max()
    while True:
        if link >= 0:
            node = node_at(nodes, link)
            is_hit, near = test(node, limit)
            children, hits = (node + LINKS).cast(I32), bits(is_hit)
            if hits:
                if hits & hits - 1 == 0:
                    link = children[lowest_bit(hits)]
                    continue
                keys = _descending(child_keys(is_hit, near))
                distances[top], stack[top] = keys, permute(children.vector(0, 8), keys & 7)
                top += count_bits(hits) - 1
                link = stack[top]
                prefetch(stack[top - 1])
                continue
        elif visit(~link):
            return True
        else:
            limit = t_max()
        top -= 1
        while top >= 0 and distances[top] > bits_as_int(limit) | 7:
            top -= 1
        if top < 0:
            return False
        link = stack[top]


def _traverse_by_levels(
    nodes: Pointer, test: NodeTest, t_max: Callable[[], float], visit: Callable[[int], Any]
) -> bool:
    """Traverse with one entry on the stack for each level, since a GPU keeps a stack for each of many threads."""
    stack, top, limit = local(_SIBLINGS, MAX_DEPTH), 0, t_max()
    link, parent, order, nearest = 0, 0, u32(0), 0
    while True:
        if link >= 0:
            is_hit, near = test(node_at(nodes, link), limit)
            keys = _descending(child_keys(is_hit, near))
            if lane(keys, 0) >= 0:
                if order:
                    stack[top].parent, stack[top].order, stack[top].nearest = parent, order, nearest
                    top += 1
                parent, (order, nearest) = link, _in_order(keys)
        elif visit(~link):
            return True
        else:
            limit = t_max()
        while not order or nearest > bits_as_int(limit) | 7:
            if top == 0:
                return False
            top -= 1
            parent, order, nearest = stack[top].parent, stack[top].order, stack[top].nearest
        link = (node_at(nodes, parent) + LINKS).cast(I32)[i32(order & 7)]
        order >>= 4


@staged
def _in_order(keys: Any) -> tuple[Any, Any]:
    """Return the `order` of the children whose keys descend, and the second lowest key."""
    order, first, second = u32(0), 0, 0
    for k in range(8):
        key = lane(keys, k)
        order, first, second = where(key >= 0, (order << 4 | u32(key & 7 | 8), key, first), (order, first, second))
    return order, second


def child_keys(is_hit: Any, near: Any) -> Any:
    """Return what children sort by, or -1 for a miss. Floats from 0 up sort as ints; the low bits name the child."""
    return where(is_hit, bits_as_int(near) & 0x7FFFFFF8 | lane_numbers(8), -1)


@staged
def _descending(keys: Any) -> Any:
    for partners in SORTING_NETWORK:
        other = shuffle(keys, partners)
        larger, smaller = where(keys > other, keys, other), where(keys < other, keys, other)
        keys = shuffle(larger, tuple(k if partners[k] >= k else k + 8 for k in range(8)), smaller)
    return keys
