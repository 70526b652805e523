"""Testing the leaves that many rays have come to, a ray to each lane."""

from typing import Annotated

from hittable.accel.intersect.shapes import ShapeTest, intersect_rows
from hittable.accel.layouts import PART, QUERY, RAY
from hittable.accel.rays import Search
from hittable.accel.traverse.shape_bvh import set_ray, trace_query
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Columns, Span, each
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, local, pointer_to
from hittable.compiler.objects.forms import Form
from hittable.kernel import length
from hittable.kernel.ray import Ray
from hittable.runtime.queues import HEADER_BYTES

MOST_VISITS = 128

INTERSECTOR = layout(kernel=pointer_to(), target=pointer_to(PART), faults=pointer_to(I32), base="i4")
"""One of this file's kernels, and what it is given: a part of the root's tree, and that tree's first placement."""

_VISIT = layout(ray=RAY, number="i4", first="i4", count="i4")
_STRIDE = MOST_VISITS + 16
BATCH_BYTES = HEADER_BYTES + _VISIT.itemsize * _STRIDE


def batch_in(memory: Pointer) -> tuple[Pointer, Columns]:
    """The count and the columns of the visits. A ray is in the tree's frame, and `number` says which it is."""
    return memory.cast(I32), Columns(memory + HEADER_BYTES, _VISIT, _STRIDE)


def intersect_shapes(intersector: Annotated[Row, INTERSECTOR], batch: Pointer, form: Form, search: Search) -> None:
    (count, visits), part = batch_in(batch), intersector.target[0]

    def intersect(span: Span) -> None:
        visit, scale = visits[span], length(visits[span].ray.direction)
        ray, placement = Ray(visit.ray.origin, visit.ray.direction * (1.0 / scale)), intersector.base + part.placement
        test = ShapeTest(visit.ray, ray, scale, placement, intersector.faults, form, search)
        intersect_rows(test, part.rows, visit.first, visit.count)

    each(0, count[0], intersect)


def intersect_instances(intersector: Annotated[Row, INTERSECTOR], batch: Pointer, search: Search) -> None:
    (count, visits), query = batch_in(batch), local(QUERY)[0]
    query.faults, query.base = intersector.faults, intersector.base
    for k in range(count[0]):
        ray = visits[k].ray
        set_ray(query, ray.origin, ray.direction)
        query.first = visits[k].first
        trace_query(intersector.target, query, ray, search)
