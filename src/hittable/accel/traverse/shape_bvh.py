"""Traversal of BVHs whose leaves are shapes of any class, or instances of other acceleration structures."""

import math
from typing import Annotated, Any, NamedTuple

from hittable.accel.intersect.motion import unmoved_ray
from hittable.accel.layouts import BVH, INSTANCE, LAST, MISS, MOTION, QUERY, BvhRow, PartRow, Query
from hittable.accel.rays import Search, copy_hit, just_past, occlude, times
from hittable.accel.traverse.single_ray import intersect_box, slabs_of, traverse
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits, lane_numbers, lowest_bit, where
from hittable.compiler.intrinsics.memory import Pointer, Spilled, View, local, spill
from hittable.compiler.targets.parameters import Array, Matrix, Struct
from hittable.kernel import Vec3, length
from hittable.runtime.queues import Queue


class Root(Struct):
    """The start of a stage's traversal: the fields of an INSTANCE, and the bounds of its target.

    has_motion: whether it or anything in it moves.
    """

    target: Annotated[Array, BVH]
    position: Vec3
    to_local: Matrix
    placement: int
    row: int
    low: Vec3
    high: Vec3
    faults: Annotated[Array, I32]
    motion: Annotated[Array, MOTION]
    has_motion: bool

    def time_of(self, ray: View) -> Any:
        return ray.time if self.has_motion else None


class _PointSlab(NamedTuple):
    """A point's slab test on one axis. Boxes that hold it get a t from 7 down to 0, so the last is visited first."""

    position: float
    low_side: int

    def near(self, node: Pointer) -> Any:
        return where(node.vector(self.low_side, 8) <= self.position, 7.0 - lane_numbers(8), math.inf)

    def far(self, node: Pointer) -> Any:
        return where(self.position <= node.vector(self.low_side + 8, 8), 7.0, -1.0)


def visit_leaf(bvh: BvhRow, leaf: int, query: Query, kernel_name: str) -> bool:
    """Find the part that holds a leaf, and run one of its kernels on the leaf's rows."""
    part, first = bvh.parts, leaf >> 3
    while first >= part[0].end:
        part += 1
    query.first, query.count = first - part[0].start, (leaf & 7) + 1
    return bool(getattr(part[0], kernel_name).call(part, query))


def intersect(bvh: BvhRow, query: Query) -> bool:
    """Intersect a ray with a BVH of shapes and instances. Returns whether the search is over."""
    for k in range(bvh.unbounded_count):
        if visit_leaf(bvh, bvh.extra_leaves[k], query, "intersect"):
            return True
    slabs = slabs_of(query.origin, query.direction)
    return not bvh.nodes.is_null() and traverse(
        bvh.nodes,
        slabs,
        query.t_min,
        lambda: just_past(query.t),
        lambda leaf: visit_leaf(bvh, leaf, query, "intersect"),
    )


def contains(bvh: BvhRow, query: Query) -> bool:
    """Return whether any shape or instance of a BVH contains the query's origin."""
    slabs = [_PointSlab(position, 16 * axis) for axis, position in enumerate(query.origin)]
    is_inside = not bvh.nodes.is_null() and traverse(
        bvh.nodes, slabs, 0.0, lambda: 7.0, lambda leaf: visit_leaf(bvh, leaf, query, "contains")
    )
    for k in range(bvh.extra_count):
        is_inside = is_inside or visit_leaf(bvh, bvh.extra_leaves[k], query, "contains")
    return is_inside


def set_ray(query: Query, origin: Vec3, direction: Vec3) -> None:
    query.origin, query.direction, query.scale = origin, direction, length(direction)
    query.unit_direction = direction * (1.0 / length(direction))


def in_instance(instance: Any, origin: Vec3, direction: Vec3, time: float | None) -> tuple[Vec3, Vec3]:
    origin, direction = times(instance.to_local, origin - instance.position), times(instance.to_local, direction)
    return unmoved_ray(instance.motion, time, origin, direction)


def enter_instance(part: PartRow, query: Query, kernel_name: str, has_motion: bool) -> Any:
    """Transform the query into an instance's frame, and run that kernel of its target. A leaf has one instance."""
    instance = part.rows.cast(INSTANCE)[query.first]
    outside = query.origin, query.direction, query.unit_direction, query.scale, query.base
    set_ray(query, *in_instance(instance, query.origin, query.direction, query.time if has_motion else None))
    query.base, query.first, query.count = query.base + instance.placement, instance.row, 1
    result = getattr(instance.target[0], kernel_name).call(instance.target, query)
    query.origin, query.direction, query.unit_direction, query.scale, query.base = outside
    return result


def trace_query(target: Pointer, query: Query, ray: View, search: Search) -> None:
    """Trace a query whose ray is set, from the cursor and closest hit in `ray`, and store the result there."""
    query.any_hit, query.time = search is Search.ANY, ray.time
    copy_hit(ray, query)
    cursor = (ray.t_min, ray.after_placement, ray.after_primitive) if search is Search.NEXT else (0.0, LAST, 0)
    query.t_min, query.after_placement, query.after_primitive = cursor
    target[0].intersect.call(target, query)
    if search is not Search.ANY:
        copy_hit(query, ray)
    elif query.placement != MISS:
        occlude(ray, query.t, query.placement, query.primitive)


def ray_in_root(root: Root, ray: View) -> tuple[Vec3, Vec3, bool, float]:
    """Return the ray in the root's frame, whether it hits the root's bounds, and where it leaves them."""
    origin, direction = in_instance(root, ray.origin, ray.direction, root.time_of(ray))
    near, far = intersect_box(slabs_of(origin, direction), root.low, root.high, just_past(ray.t))
    return origin, direction, near <= far, far


def traverse_singly(rays: Queue, root: Root, search: Search) -> None:
    """Trace a queue's rays one at a time: on a GPU, and for a root that is not a plain BVH."""
    each(0, rays.count[0], _trace_span, root, rays, search)


def _trace_span(span: Span, root: Root, rays: Queue, search: Search) -> None:
    origin, direction, hits_box, _ = ray_in_root(root, rays[span].ray)
    _trace_lanes(span.first, active_bits(hits_box), root, rays, spill((origin, direction)), search)


def _trace_lanes(first: int, lanes: int, root: Root, rays: Queue, spilled: Spilled, search: Search) -> None:
    query, target = local(QUERY)[0], root.target
    query.faults, query.base = root.faults, root.placement
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        set_ray(query, *spilled[k])
        query.first, query.count = root.row, 1
        trace_query(target, query, rays[first + k].ray, search)
