"""Trees whose leaves are tested by other kernels: shapes of any class, and instances of other trees."""

import enum
from typing import Annotated, Any

from hittable.accel.layouts import INSTANCE, LAST, MISS, PART, QUERY, TREE
from hittable.accel.rays import Search, times
from hittable.accel.traverse.single_ray import slabs_of, span_in, traverse
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits, lowest_bit, where
from hittable.compiler.intrinsics.memory import Pointer, local, spill
from hittable.compiler.targets.parameters import Array, Matrix, Struct
from hittable.kernel import Vec3, length
from hittable.runtime.queues import Queue


class Root(Struct):
    """Where a stage's traversal starts: the fields of an INSTANCE, and the box of its target."""

    target: Annotated[Array, TREE]
    position: Vec3
    to_local: Matrix
    placement: int
    row: int
    low: Vec3
    high: Vec3
    faults: Annotated[Array, I32]


class Walk(enum.Enum):
    """What a tree is. The first two have their own, faster walk at the root."""

    TRIANGLES = enum.auto()
    PARTS = enum.auto()
    OTHER = enum.auto()


def part_of(tree: Any, leaf: int, query: Any) -> Any:
    """The part that holds a leaf, with `query` told which of its rows the leaf has."""
    part, first = tree.parts, leaf >> 3
    while first >= part[0].end:
        part += 1
    query.first, query.count = first - part[0].start, (leaf & 7) + 1
    return part[0]


def walk(first: Pointer, second: Pointer) -> bool:
    """Trace a query through a tree of parts. Returns whether the search is over."""
    tree, query = first.cast(TREE)[0], second.cast(QUERY)[0]

    def visit(leaf: int) -> Any:
        part = part_of(tree, leaf, query)
        return part.walk.call(part, query) != 0

    for k in range(tree.unbounded_count):
        if visit(tree.loose[k]):
            return True
    slabs = slabs_of(query.origin, query.direction)
    return not tree.nodes.is_null() and traverse(tree.nodes, slabs, query, visit, lambda _: None)


def aim(query: Any, origin: Vec3, direction: Vec3) -> None:
    stretch = length(direction)
    query.origin, query.direction, query.heading, query.stretch = (
        origin,
        direction,
        direction * (1.0 / stretch),
        stretch,
    )


def enter_instance(first: Pointer, second: Pointer, kernel_name: str) -> Any:
    """Hand the query, in the instance's own frame, to that kernel of its target. A leaf has one instance."""
    query = second.cast(QUERY)[0]
    instance = first.cast(PART)[0].rows.cast(INSTANCE)[query.first]
    outside = query.origin, query.direction, query.heading, query.stretch, query.base
    aim(query, times(instance.to_local, query.origin - instance.position), times(instance.to_local, query.direction))
    query.base, query.first, query.count = query.base + instance.placement, instance.row, 1
    result = getattr(instance.target[0], kernel_name).call(instance.target, query)
    query.origin, query.direction, query.heading, query.stretch, query.base = outside
    return result


def ask(target: Pointer, query: Any, ray: Any, search: Search) -> None:
    """Trace a query that has been aimed, from the ray's cursor and best crossing, and give the ray the answer."""
    query.any_hit, query.t, query.placement, query.primitive = search is Search.ANY, ray.t, ray.placement, ray.primitive
    cursor = (ray.t_min, ray.after_placement, ray.after_primitive) if search is Search.NEXT else (0.0, LAST, 0)
    query.t_min, query.after_placement, query.after_primitive = cursor
    target[0].walk.call(target, query)
    if search is Search.ANY:
        ray.t = where(query.placement == MISS, query.t, -1.0)
    else:
        ray.t, ray.placement, ray.primitive = query.t, query.placement, query.primitive


def entering(root: Root, ray: Any) -> tuple[Vec3, Vec3, Any, bool, float]:
    """The ray and its slabs in the root's frame, whether it meets the root's box, and where it leaves that."""
    origin, direction = (times(root.to_local, ray.origin - root.position), times(root.to_local, ray.direction))
    slabs = slabs_of(origin, direction)
    near, far = span_in(slabs, root.low, root.high, ray.t)
    return origin, direction, slabs, near <= far, far


def trace_each(rays: Queue, root: Root, search: Search) -> None:
    """Hand the rays to the root one at a time: on a GPU, and for a root that is not a plain tree."""
    each(0, rays.count[0], _trace_span, root, rays, search)


def _trace_span(span: Span, root: Root, rays: Any, search: Search) -> None:
    origin, direction, _, meets_box, _ = entering(root, rays[span].ray)
    _walk_lanes(span.first, active_bits(meets_box), root, rays, spill((origin, direction)), search)


def _walk_lanes(first: int, lanes: int, root: Root, rays: Any, spilled: Any, search: Search) -> None:
    query, target = local(QUERY)[0], root.target
    query.faults, query.base = root.faults, root.placement
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        aim(query, *spilled[k])
        query.first, query.count = root.row, 1
        ask(target, query, rays[first + k].ray, search)
