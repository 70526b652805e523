"""The leaf intersection kernels of stream traversal, which take a batch of rays that have reached leaves."""

from typing import Annotated

from hittable.accel.intersect.shapes import ShapeTest, intersect_rows
from hittable.accel.layouts import INSTANCE, PART, QUERY, RAY
from hittable.accel.rays import Search, scratch_of
from hittable.accel.traverse import batch_csg
from hittable.accel.traverse.batch_csg import SOLID
from hittable.accel.traverse.shape_bvh import in_instance, set_ray, trace_query
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import i64
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, local, pointer_to
from hittable.compiler.objects.forms import Form
from hittable.kernel import Ray, length
from hittable.runtime.queues import Item, Queue, for_each

IN_FLIGHT = 128
"""The number of rays that stream traversal advances together."""

BATCH_STRIDE = IN_FLIGHT + 16

INTERSECTOR = layout(
    kernel=pointer_to(),
    target=pointer_to(PART),
    faults=pointer_to(I32),
    solids=pointer_to(SOLID),
    solid_count="i4",
    base="i4",
)
"""An intersector is one of these kernels, a part of the root BVH, and that BVH's first placement.

Instances of its `solids` are traced in batches, and other instances one ray at a time.
"""

VISIT = layout(ray=RAY, number="i4", first="i4", count="i4")


def batch_in(memory: Pointer) -> Queue:
    """View memory as a queue of visits to leaves. A ray is in the BVH's frame, and `number` says which it is."""
    return Queue(memory, VISIT, BATCH_STRIDE)


def intersect_shapes(intersector: Annotated[Row, INTERSECTOR], batch: Pointer, form: Form, search: Search) -> None:
    def intersect(visit: Item) -> None:
        part, scale = intersector.target[0], length(visit.ray.direction)
        ray, placement = Ray(visit.ray.origin, visit.ray.direction * (1.0 / scale)), intersector.base + part.placement
        test = ShapeTest(visit.ray, ray, scale, placement, intersector.faults, form, search)
        intersect_rows(test, part.rows, visit.first, visit.count)

    for_each(batch_in(batch), intersect)


def intersect_instances(
    intersector: Annotated[Row, INTERSECTOR], batch: Pointer, search: Search, has_motion: bool
) -> None:
    visits, query = batch_in(batch), local(QUERY)[0]
    instances, rays = intersector.target[0].rows.cast(INSTANCE), batch_csg.new_batch(scratch_of(visits))

    def enter(visit: Item) -> None:
        ray, time = visit.ray, visit.ray.time if has_motion else None
        ray.origin, ray.direction = in_instance(instances[visit.first], ray.origin, ray.direction, time)

    def add(span: Span, solid: Row) -> None:
        visit, instance = visits[span], instances[visits[span].first]
        if i64(instance.target.address) == i64(solid.node.address):
            in_node, visit.count = (visit.ray.origin, visit.ray.direction), 0
            batch_csg.add_ray(rays, visit.ray, span.index, in_node, intersector.base + instance.placement, search)

    for_each(visits, enter)
    for k in range(intersector.solid_count):
        each(0, visits.count[0], add, intersector.solids[k])
        batch_csg.trace_batch(intersector.solids[k], rays, visits)
    query.faults = intersector.faults
    for k in range(visits.count[0]):
        if visits[k].count:
            set_ray(query, visits[k].ray.origin, visits[k].ray.direction)
            instance = instances[visits[k].first]
            query.base, query.first, query.count = intersector.base + instance.placement, instance.row, 1
            trace_query(instance.target, query, visits[k].ray, search)
