"""Testing the leaves that many rays have come to, a ray to each lane."""

from typing import Any

from hittable.accel.intersect.shapes import intersect_shape, read_shape
from hittable.accel.layouts import PART, QUERY, RAY
from hittable.accel.rays import Search
from hittable.accel.traverse.shape_bvh import set_ray, trace_query
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Columns, Span, each
from hittable.compiler.intrinsics.memory import Pointer, layout, local, pointer_to
from hittable.compiler.objects.forms import Form
from hittable.kernel import length
from hittable.kernel.ray import Ray
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import HEADER_BYTES

MOST_VISITS = 128

INTERSECTOR = layout(test=pointer_to(), target=pointer_to(PART), faults=pointer_to(I32), base="i4")
"""One of this file's kernels, and what it is given: a part of the root's tree, and that tree's first placement."""

_VISIT = layout(ray=RAY, number="i4", first="i4", count="i4")
_STRIDE = MOST_VISITS + 16
BATCH_BYTES = HEADER_BYTES + _VISIT.itemsize * _STRIDE


def batch_in(memory: Pointer) -> tuple[Pointer, Columns]:
    """The count and the columns of the visits. A ray is in the tree's frame, and `number` says which it is."""
    return memory.cast(I32), Columns(memory + HEADER_BYTES, _VISIT, _STRIDE)


def intersect_shapes(first: Pointer, second: Pointer, form: Form, search: Search) -> None:
    count, visits = batch_in(second)
    each(0, count[0], _intersect_span, first.cast(INTERSECTOR)[0], visits, form, search)


def _intersect_span(span: Span, intersector: Any, visits: Columns, form: Form, search: Search) -> None:
    visit, part = visits[span], intersector.target[0]
    rows, placement, fault = part.rows, intersector.base + part.placement, intersector.faults + fault_number(form)
    scale, row, end = length(visit.ray.direction), visit.first, visit.first + visit.count
    unit_direction = Ray(visit.ray.origin, visit.ray.direction * (1.0 / scale))
    while row < end:
        intersect_shape(visit.ray, read_shape(form, rows, row), unit_direction, scale, placement, row, fault, search)
        row += 1


def intersect_instances(first: Pointer, second: Pointer, search: Search) -> None:
    intersector, (count, visits), query = first.cast(INTERSECTOR)[0], batch_in(second), local(QUERY)[0]
    query.faults, query.base = intersector.faults, intersector.base
    for k in range(count[0]):
        ray = visits[k].ray
        set_ray(query, ray.origin, ray.direction)
        query.first = visits[k].first
        trace_query(intersector.target, query, ray, search)
