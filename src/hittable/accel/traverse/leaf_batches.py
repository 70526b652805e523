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

SINGLES = layout(kernel=pointer_to(), target=pointer_to(PART), faults=pointer_to(I32), number="i4")
"""This is a part whose shapes are instanced one by one, and the `intersect_singles` of its form."""

INTERSECTOR = layout(
    kernel=pointer_to(),
    target=pointer_to(PART),
    faults=pointer_to(I32),
    solids=pointer_to(SOLID),
    singles=pointer_to(SINGLES),
    solid_count="i4",
    singles_count="i4",
    base="i4",
)
"""An intersector is one of these kernels, a part of the root BVH, and that BVH's first placement.

Instances of its `solids` and `singles` are traced in batches, and other instances one ray at a time.
"""

VISIT = layout(ray=RAY, number="i4", first="i4", count="i4", part="i4", row="i4", placement="i4")
"""The last three are for a visit to an instance. `part` is the `number` of its SINGLES, or -1."""


def batch_in(memory: Pointer) -> Queue:
    """View memory as a queue of visits to leaves. A ray is in the BVH's frame, and `number` says which it is."""
    return Queue(memory, VISIT, BATCH_STRIDE)


def _shape_test(visit: Item, placement: int, faults: Pointer, form: Form, search: Search) -> ShapeTest:
    scale = length(visit.ray.direction)
    ray = Ray(visit.ray.origin, visit.ray.direction * (1.0 / scale))
    return ShapeTest(visit.ray, ray, scale, placement, faults, form, search)


def intersect_shapes(intersector: Annotated[Row, INTERSECTOR], batch: Pointer, form: Form, search: Search) -> None:
    def intersect(visit: Item) -> None:
        part = intersector.target[0]
        test = _shape_test(visit, intersector.base + part.placement, intersector.faults, form, search)
        intersect_rows(test, part.rows, visit.first, visit.count)

    for_each(batch_in(batch), intersect)


def intersect_singles(singles: Annotated[Row, SINGLES], batch: Pointer, form: Form, search: Search) -> None:
    """Settle the visits to instances of one part's shapes. Their rays are in the instances' frames."""

    def intersect(visit: Item) -> None:
        if visit.part == singles.number:
            test, visit.count = _shape_test(visit, visit.placement, singles.faults, form, search), 0
            intersect_rows(test, singles.target[0].rows, visit.row, 1)

    for_each(batch_in(batch), intersect)


def intersect_instances(
    intersector: Annotated[Row, INTERSECTOR], batch: Pointer, search: Search, has_motion: bool
) -> None:
    visits, query = batch_in(batch), local(QUERY)[0]
    instances, rays = intersector.target[0].rows.cast(INSTANCE), batch_csg.new_batch(scratch_of(visits))

    def enter(visit: Item) -> None:
        ray, instance = visit.ray, instances[visit.first]
        ray.origin, ray.direction = in_instance(instance, ray.origin, ray.direction, ray.time if has_motion else None)
        visit.part, visit.row, visit.placement = -1, instance.row, intersector.base + instance.placement
        for k in range(intersector.singles_count):
            if i64(instance.target.address) == i64(intersector.singles[k].target.address):
                visit.part = k

    def add(span: Span, solid: Row) -> None:
        visit, instance = visits[span], instances[visits[span].first]
        if i64(instance.target.address) == i64(solid.node.address):
            in_node, visit.count = (visit.ray.origin, visit.ray.direction), 0
            batch_csg.add_ray(rays, visit.ray, span.index, in_node, visit.placement, search)

    for_each(visits, enter)
    for k in range(intersector.singles_count):
        intersector.singles[k].kernel.call(intersector.singles + k, batch)
    for k in range(intersector.solid_count):
        each(0, visits.count[0], add, intersector.solids[k])
        batch_csg.trace_batch(intersector.solids[k], rays, visits)
    query.faults = intersector.faults
    for k in range(visits.count[0]):
        if visits[k].count:
            set_ray(query, visits[k].ray.origin, visits[k].ray.direction)
            query.base, query.first, query.count = visits[k].placement, visits[k].row, 1
            trace_query(instances[visits[k].first].target, query, visits[k].ray, search)
