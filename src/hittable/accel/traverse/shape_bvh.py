"""Trees whose leaves are tested by other kernels: shapes of any class, and instances of other trees."""

import enum
from typing import Annotated, Any

from hittable.accel.layouts import BVH, INSTANCE, LAST, MISS, PART, QUERY
from hittable.accel.rays import Search, times
from hittable.accel.traverse.single_ray import intersect_box, slabs_of, traverse
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits, lowest_bit, where
from hittable.compiler.intrinsics.memory import Pointer, local, spill
from hittable.compiler.targets.parameters import Array, Matrix, Struct
from hittable.kernel import Vec3, length
from hittable.runtime.queues import Queue


class Root(Struct):
    """Where a stage's traversal starts: the fields of an INSTANCE, and the box of its target."""

    target: Annotated[Array, BVH]
    position: Vec3
    to_local: Matrix
    placement: int
    row: int
    low: Vec3
    high: Vec3
    faults: Annotated[Array, I32]


class BvhKind(enum.Enum):
    """What a tree is. The first two have their own, faster walk at the root."""

    TRIANGLES = enum.auto()
    PARTS = enum.auto()
    OTHER = enum.auto()


def part_of(bvh: Any, leaf: int, query: Any) -> Any:
    """The part that holds a leaf, with `query` told which of its rows the leaf has."""
    part, first = bvh.parts, leaf >> 3
    while first >= part[0].end:
        part += 1
    query.first, query.count = first - part[0].start, (leaf & 7) + 1
    return part[0]


def intersect(first: Pointer, second: Pointer) -> bool:
    """Trace a query through a tree of parts. Returns whether the search is over."""
    bvh, query = first.cast(BVH)[0], second.cast(QUERY)[0]

    def visit(leaf: int) -> Any:
        part = part_of(bvh, leaf, query)
        return part.intersect.call(part, query) != 0

    for k in range(bvh.unbounded_count):
        if visit(bvh.extra_leaves[k]):
            return True
    slabs = slabs_of(query.origin, query.direction)
    return not bvh.nodes.is_null() and traverse(bvh.nodes, slabs, query, visit, lambda _: None)


def set_ray(query: Any, origin: Vec3, direction: Vec3) -> None:
    scale = length(direction)
    query.origin, query.direction, query.unit_direction, query.scale = (
        origin,
        direction,
        direction * (1.0 / scale),
        scale,
    )


def enter_instance(first: Pointer, second: Pointer, kernel_name: str) -> Any:
    """Hand the query, in the instance's own frame, to that kernel of its target. A leaf has one instance."""
    query = second.cast(QUERY)[0]
    instance = first.cast(PART)[0].rows.cast(INSTANCE)[query.first]
    outside = query.origin, query.direction, query.unit_direction, query.scale, query.base
    set_ray(
        query, times(instance.to_local, query.origin - instance.position), times(instance.to_local, query.direction)
    )
    query.base, query.first, query.count = query.base + instance.placement, instance.row, 1
    result = getattr(instance.target[0], kernel_name).call(instance.target, query)
    query.origin, query.direction, query.unit_direction, query.scale, query.base = outside
    return result


def trace_query(target: Pointer, query: Any, ray: Any, search: Search) -> None:
    """Trace a query that has been aimed, from the ray's cursor and best crossing, and give the ray the answer."""
    query.any_hit, query.t, query.placement, query.primitive = search is Search.ANY, ray.t, ray.placement, ray.primitive
    cursor = (ray.t_min, ray.after_placement, ray.after_primitive) if search is Search.NEXT else (0.0, LAST, 0)
    query.t_min, query.after_placement, query.after_primitive = cursor
    target[0].intersect.call(target, query)
    if search is Search.ANY:
        ray.t = where(query.placement == MISS, query.t, -1.0)
    else:
        ray.t, ray.placement, ray.primitive = query.t, query.placement, query.primitive


def ray_in_root(root: Root, ray: Any) -> tuple[Vec3, Vec3, Any, bool, float]:
    """The ray and its slabs in the root's frame, whether it meets the root's box, and where it leaves that."""
    origin, direction = (times(root.to_local, ray.origin - root.position), times(root.to_local, ray.direction))
    slabs = slabs_of(origin, direction)
    near, far = intersect_box(slabs, root.low, root.high, ray.t)
    return origin, direction, slabs, near <= far, far


def traverse_singly(rays: Queue, root: Root, search: Search) -> None:
    """Hand the rays to the root one at a time: on a GPU, and for a root that is not a plain tree."""
    each(0, rays.count[0], _trace_span, root, rays, search)


def _trace_span(span: Span, root: Root, rays: Any, search: Search) -> None:
    origin, direction, _, hits_box, _ = ray_in_root(root, rays[span].ray)
    _trace_lanes(span.first, active_bits(hits_box), root, rays, spill((origin, direction)), search)


def _trace_lanes(first: int, lanes: int, root: Root, rays: Any, spilled: Any, search: Search) -> None:
    query, target = local(QUERY)[0], root.target
    query.faults, query.base = root.faults, root.placement
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        set_ray(query, *spilled[k])
        query.first, query.count = root.row, 1
        trace_query(target, query, rays[first + k].ray, search)
