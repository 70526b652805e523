"""What stream traversal does with the rays that have reached leaves: of triangles, of instances, or of shapes."""

from typing import Any

from hittable.accel.filters import UNFILTERED, Filters, filter_at
from hittable.accel.intersect import triangles
from hittable.accel.layouts import MISS, PACK_WORDS, StructureKind
from hittable.accel.rays import copy_hit, just_past, occlude, record_hit
from hittable.accel.traverse.leaf_batches import BATCH_STRIDE
from hittable.accel.traverse.shape_bvh import in_instance
from hittable.accel.traverse.stream_state import Stream, each_step, enqueue, new_visits, set_frame, sheared_in
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import STRIDE, Span, each
from hittable.compiler.intrinsics.lanes import bits, bits_as_int, where, width
from hittable.compiler.intrinsics.memory import Pointer, View, layout, local
from hittable.kernel import Vec3
from hittable.runtime.queues import Item, for_each, new_queue

_PIERCED = layout(step="i4", triangle="i4")


def intersect_triangles(stream: Stream) -> None:
    """Find the triangles that each ray's line pierces, a pack at a time; then their distances, a vector at a time."""
    steps, lanes, pierced = stream.at_triangles, local(I32, BATCH_STRIDE), new_queue(_PIERCED, STRIDE)

    def pack_of(k: int) -> Pointer:
        return triangles.pack_at(stream.frames[steps[k].frame].packs, ~steps[k].link)

    def test(k: int) -> None:
        ray = sheared_in(stream.frames[steps[k].frame])
        lanes[k] = bits(triangles.is_pierced(triangles.pack_corners(pack_of(k), ray), ray))

    def list_pierced(span: Span) -> None:
        rest = lanes.vector(span.first, width())
        while rest:
            item = pierced.push()
            item.step, item.triangle = span.index, (bits_as_int(rest & -rest) >> 23) - 127  # its float's exponent
            rest &= rest - 1

    each_step(steps, test, pack_of, PACK_WORDS)
    each(0, steps.count[0], list_pierced)
    for_each(pierced, lambda item: _measure(stream, steps[item.step], item.triangle))
    _filter(stream, stream.root.filters)
    for k in range(stream.hits.count[0]):
        hit = stream.hits[k]
        keep_hit(stream, stream.rays[hit.ray].ray, hit.t, hit.placement, hit.primitive)
    stream.hits.count[0] = 0


def _measure(stream: Stream, step: Item, k: int) -> None:
    """Queue the hit on a pack's triangle, if it is within its ray's range."""
    filters = stream.root.filters
    frame = stream.frames[step.frame]
    packs = frame.packs if stream.root.has_instances else stream.root.bvh.target[0].packs
    pack, sheared, ray = triangles.pack_at(packs, ~step.link), sheared_in(frame), stream.rays[frame.ray].ray
    t = triangles.distance_to(triangles.triangle_corners(pack, k, sheared), sheared)
    hit = frame.ray, t, frame.placement, triangles.face_number(pack, k)
    if is_in_range(stream, t, frame.t_min, ray):
        if filters.count and (number := filter_at(filters.table, hit[2], hit[3])) != UNFILTERED:
            item = stream.candidates.push()
            item.number, item.ray.t, item.ray.placement, item.ray.primitive = hit
            item.filter, item.ray.origin, item.ray.direction, item.ray.time = (
                number,
                ray.origin,
                ray.direction,
                ray.time,
            )
        else:
            _add_hit(stream, *hit)


def is_in_range(stream: Stream, t: float, t_min: float, ray: View) -> Any:
    return where(stream.root.is_any != 0, (t > 0.0) & (t < ray.t), (t >= t_min) & (t <= just_past(ray.t)))


def keep_hit(stream: Stream, ray: View, t: float, placement: int, primitive: int) -> None:
    if stream.root.is_any:
        occlude(ray, t, placement, primitive)
    else:
        record_hit(ray, t, placement, primitive)


def _add_hit(stream: Stream, ray: int, t: float, placement: int, primitive: int) -> None:
    hit = stream.hits.push()
    hit.ray, hit.t, hit.placement, hit.primitive = ray, t, placement, primitive


def _filter(stream: Stream, filters: Filters) -> None:
    def keep(item: Item) -> None:
        if item.alpha != 0.0:
            placement = where((stream.root.is_any != 0) & (item.alpha >= 1.0), MISS, item.ray.placement)
            _add_hit(stream, item.number, item.ray.t, placement, item.ray.primitive)

    if stream.candidates.count[0]:
        for k in range(filters.count):
            filters.steps[k].kernel.call(filters.steps[k].arguments, stream.candidates.start)
        for_each(stream.candidates, keep)
        stream.candidates.count[0] = 0


def enter_instances(stream: Stream) -> None:
    """Send the rays that have reached a mesh's instance to the root of its BVH, and the others to `at_parts`."""
    root = stream.root

    def enter(step: Item) -> None:
        instance, outer = root.instances[(~step.link >> 3) - root.first_instance], stream.frames[step.frame]
        if instance.kind == StructureKind.TRIANGLES.value:
            ray = in_instance(instance, outer.origin, outer.direction, root.bvh.time_of(stream.rays[outer.ray].ray))
            placement = root.bvh.placement + instance.placement
            set_frame(stream.frames[step.frame + 1], outer, ray, instance.target[0], placement, step.top, True)
            enqueue(stream.at_nodes, step.frame + 1, step.top, 0)
        else:
            enqueue(stream.at_parts, step.frame, step.top, step.link)

    for_each(stream.at_instances, enter)
    stream.at_instances.count[0] = 0


def intersect_parts(stream: Stream) -> None:
    """Give each part's kernel the rays that have reached its leaves."""
    visits, steps = new_visits(stream), stream.at_parts

    def add_visit(span: Span, start: int, end: int) -> None:
        leaf = ~steps[span].link
        if start <= leaf >> 3 < end:
            visit = visits.push()
            visit.number, visit.first, visit.count = steps[span].frame, (leaf >> 3) - start, (leaf & 7) + 1

    for number in range(stream.root.intersector_count):
        intersector, visits.count[0] = stream.root.intersectors[number], 0
        each(0, steps.count[0], add_visit, intersector.target[0].start, intersector.target[0].end)
        for k in range(visits.count[0]):
            visit, frame = visits[k], stream.frames[visits[k].number]
            visit.number = frame.ray
            copy_ray(stream, stream.rays[frame.ray].ray, frame.origin, frame.direction, visit.ray)
        intersector.kernel.call(intersector, visits.start)
        for k in range(visits.count[0]):
            copy_hit(visits[k].ray, stream.rays[visits[k].number].ray)


def copy_ray(stream: Stream, ray: View, origin: Vec3, direction: Vec3, copy: View) -> None:
    copy.origin, copy.direction = origin, direction
    copy_hit(ray, copy)
    if stream.root.bvh.has_motion:
        copy.time = ray.time
    if stream.root.has_cursors:
        copy.t_min, copy.after_placement, copy.after_primitive = ray.t_min, ray.after_placement, ray.after_primitive
