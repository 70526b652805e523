"""The stages that take a caller's float64 rays in, and give float64 hits back."""

import enum
import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from hittable.accel.intersect.surfaces import facing, largest
from hittable.accel.layouts import BVH, LAST, MISS, RAY, SURFACE
from hittable.accel.traverse import point_queries
from hittable.compiler.codegen.dtypes import F64, I32, I64, U8
from hittable.compiler.intrinsics.blocks import fetch_and_add, on_gpu
from hittable.compiler.intrinsics.columns import CAPACITY, Span, append, one_by_one, sift
from hittable.compiler.intrinsics.lanes import bits_as_int, f32, f64, where
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, pointer_to
from hittable.compiler.targets.parameters import Array, Offset, Struct
from hittable.kernel import Vec3, dot
from hittable.runtime.queues import Queue

NEEDS = frozenset({"exact", "point", "error", "normal", "shading", "uv", "primitive", "owner"})

IGNORED = math.inf
"""A surface that is given this error is within rounding of the ray's end, and so is passed."""

_DOUBLES = np.dtype(("f8", 3))
_PREVIOUS = layout(t="f4", owner="i4", placement="i4")
CAST = layout(ray=RAY, surface=SURFACE, number="i4", front=_PREVIOUS, back=_PREVIOUS)

_DONE = -1
"""In place of the number of a ray that goes no further."""

FRAME = layout(origin=_DOUBLES, low=_DOUBLES, high=_DOUBLES)
"""The world's origin and box."""

Frame: TypeAlias = Annotated[Row, FRAME]

TASK = layout(
    origins=pointer_to(_DOUBLES),
    directions=pointer_to(_DOUBLES),
    t_min=pointer_to(F64),
    t_max=pointer_to(F64),
    ray=pointer_to(I64),
    t=pointer_to(F64),
    point=pointer_to(_DOUBLES),
    normal=pointer_to(np.dtype(("f4", 3))),
    front_face=pointer_to(U8),
    uv=pointer_to(np.dtype(("f4", 2))),
    primitive=pointer_to(I32),
    object_id=pointer_to(I32),
    places=pointer_to(I64),  # on a GPU: where each ray's next crossing goes
    sources=pointer_to(),  # on a GPU: the caller's arrays
    first="i8",  # the number of its first ray among all
    total="i4",
    loaded="i4",
    found="i4",
    room="i4",
)
"""One wave's arrays. It stands before the set of rays."""

TASK_BYTES = 192
RAYS = Queue(TASK_BYTES, CAST)


class Identities(Struct):
    """The object id of each owner, and whether each placement is a mesh."""

    object_ids: Annotated[Array, I32]
    is_mesh: Annotated[Array, U8]


class QueryKind(enum.Enum):
    CLOSEST_HIT = enum.auto()
    ANY_HIT = enum.auto()
    """Only sets `front_face`, to say that there is a hit."""
    ALL_HITS = enum.auto()
    CONTAINS = enum.auto()
    """Only sets `front_face`, to say that the origin is in a solid."""


def _segment(frame: Frame, task: Any, number: int) -> tuple[Vec3, Vec3, float, float, float]:
    """Where the ray starts, its unit direction and its length; then t at the start, and t per unit of length.

    It starts no sooner than just before the world's box, so that a far-off origin costs no precision.
    """
    origin, direction = task.origins[number] - frame.origin, task.directions[number]
    shrink = 1.0 / largest(direction)
    t_per_length = shrink / math.sqrt(dot(direction * shrink, direction * shrink))
    start = task.t_min[number]
    for low, high, position, step in zip(frame.low, frame.high, origin, direction, strict=True):
        entry = (where(step > 0.0, low, high) - position) / step
        start = where((entry > start) & (entry < math.inf) & (step != 0.0), entry, start)
    return (
        origin + start * direction,
        direction * t_per_length,
        (task.t_max[number] - start) / t_per_length,
        start,
        t_per_length,
    )


def load_rays(wave: Offset, rays: Queue, frame: Frame, kind: QueryKind) -> None:
    """Top the set of rays up. Each counts as a miss until it is found to hit."""
    task, count = wave.cast(TASK)[0], rays.count
    start = task.loaded
    task.loaded = end = min(start + CAPACITY - count[0], task.total)
    one_by_one(start, end, _load_ray, frame, task, count, rays, kind)


def _load_ray(number: int, frame: Frame, task: Any, count: Pointer, rays: Any, kind: QueryKind) -> None:
    if kind is QueryKind.CLOSEST_HIT:
        task.t[number], task.point[number] = math.inf, math.nan
        task.primitive[number], task.object_id[number] = -1, -1
    origin, unit_direction, t_max, _, _ = _segment(frame, task, number)
    if t_max > 0.0 and abs(origin.x) + abs(origin.y) + abs(origin.z) + dot(unit_direction, unit_direction) < 1e30:
        item = rays[fetch_and_add(count, 1)]
        item.number, item.front.placement, item.back.placement = number, MISS, MISS
        _set_ray(item.ray, origin, unit_direction, t_max, (0.0, LAST, 0))


def _set_ray(ray: Any, origin: Vec3, unit_direction: Vec3, t_max: float, cursor: tuple[float, int, int]) -> None:
    ray.origin, ray.direction, ray.t, ray.placement = origin, unit_direction, t_max, MISS
    ray.t_min, ray.after_placement, ray.after_primitive = cursor


def record_results(wave: Offset, rays: Queue, frame: Frame, ids: Identities, kind: QueryKind) -> bool:
    """Record the hits, and keep the rays that go on. Returns whether there is more to do, and room for it."""
    task, count = wave.cast(TASK)[0], rays.count
    one_by_one(0, count[0], _record, frame, ids, task, rays, kind)
    sift(count, _read, _keep, count, rays)
    return bool((count[0] > 0 or task.loaded < task.total) and task.found + CAPACITY <= task.room)


def _record(k: int, frame: Frame, ids: Identities, task: Any, rays: Any, kind: QueryKind) -> None:
    item, ray = rays[k], rays[k].ray
    if ray.placement != MISS:
        segment = _segment(frame, task, item.number)
        if _continues(ids, task, item, segment, kind):
            _set_ray(ray, ray.origin, ray.direction, segment[2], (ray.t, ray.placement, ray.primitive))
            return
    item.number = _DONE


def _read(first: int, _: Pointer, rays: Any) -> tuple[list[Any], list[Any]]:
    item = rays[Span(first)]
    return item.words("ray", RAY.itemsize // 4), item.words("number", 1 + 2 * _PREVIOUS.itemsize // 4)


def _keep(words: tuple[list[Any], list[Any]], count: Pointer, rays: Any) -> None:
    if bits_as_int(words[1][0]) != _DONE:
        item = rays[append(count)]
        item.set_words("ray", words[0])
        item.set_words("number", words[1])


def _continues(ids: Identities, task: Any, item: Any, segment: Any, kind: QueryKind) -> bool:
    """A surface that passes within rounding of either end of the ray is not hit."""
    ray, surface, (origin, unit_direction, t_max, start, t_per_length) = item.ray, item.surface, segment
    normal, rough = f64(surface.normal), f64(ray.t)
    slope, error = dot(unit_direction, normal), f64(surface.error)
    distance = dot(f64(surface.point) - origin, normal) / slope  # to the tangent plane, in float64
    if not abs(distance - rough) <= 1e-3 * rough + 64.0 * error:
        distance = rough
    margin = error / where(slope != 0.0, abs(slope), 1.0)  # a ray that lies in a face is hit at an edge
    if not margin < distance < t_max - margin:
        return True
    if kind is QueryKind.ANY_HIT:
        task.front_face[item.number] = 1
        return False
    front_face, _, shading = facing(ray.direction, surface.normal, surface.shading)
    place, t = item.number, start + distance * t_per_length
    if kind is QueryKind.ALL_HITS:
        is_later = (item.front.placement != MISS) | (item.back.placement != MISS)
        if _repeats(ids, item, item.front if front_face else item.back, 2.0 * margin):
            return True
        if on_gpu():
            place = task.places[item.number]
            task.places[item.number] = place + 1
            if task.ray.is_null():  # they are only being counted
                return True
            if is_later:
                t = max(t, task.t[place - 1])  # rounding must not upset their order
        else:
            place = task.found
            task.found = place + 1
        task.ray[place] = task.first + item.number
    task.t[place], task.point[place] = t, task.origins[item.number] + t * task.directions[item.number]
    task.normal[place], task.front_face[place], task.uv[place] = shading, front_face, surface.uv
    task.primitive[place], task.object_id[place] = surface.primitive, ids.object_ids[surface.owner]
    return kind is QueryKind.ALL_HITS


def _repeats(ids: Identities, item: Any, previous: Any, margin: float) -> bool:
    """Whether this is the last crossing again, on another of the faces that meet at an edge or a vertex."""
    ray, owner = item.ray, item.surface.owner
    same = (previous.placement == ray.placement) & (previous.owner == owner) & (ray.t - previous.t <= margin)
    previous.t, previous.owner, previous.placement = ray.t, owner, ray.placement
    return bool(same & (ids.is_mesh[ray.placement] != 0))


def test_points(wave: Offset, frame: Frame, root: Annotated[Array, BVH]) -> None:
    task = wave.cast(TASK)[0]
    one_by_one(0, task.total, _test_point, frame, root, task)
    task.loaded = task.total


def _test_point(number: int, frame: Frame, root: Pointer, task: Any) -> None:
    task.front_face[number] = point_queries.contains_point(root, f32(task.origins[number] - frame.origin))
