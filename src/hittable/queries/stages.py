"""The stages that load a caller's float64 rays, and store float64 hits."""

import enum
import math
from typing import Annotated, Any

import numpy as np

from hittable.accel.intersect.coincidence import NO_RANK, PLANE, RANK, coincide, copy_plane, may_coincide, takes_over
from hittable.accel.intersect.surfaces import facing, largest
from hittable.accel.layouts import BVH, LAST, MISS, QUERY, RAY, SURFACE
from hittable.accel.rays import HitKey
from hittable.compiler.codegen.dtypes import F64, I32, I64, U8
from hittable.compiler.intrinsics.blocks import fetch_and_add, on_gpu
from hittable.compiler.intrinsics.columns import CAPACITY, Span, one_by_one, sift
from hittable.compiler.intrinsics.lanes import bits_as_int, f32, f64, where
from hittable.compiler.intrinsics.memory import Pointer, View, layout, local, pointer_to
from hittable.compiler.targets.parameters import Array, Offset, Struct
from hittable.kernel import Vec3, dot
from hittable.runtime.queues import Item, Queue

NEEDS = frozenset({"exact", "point", "error", "normal", "shading", "uv", "primitive", "owner"})

IGNORED = math.inf
"""A surface that is given this error is within rounding of the ray's end, and so is skipped."""

_DOUBLES = np.dtype(("f8", 3))
_PREVIOUS = layout(t="f4", owner="i4", placement="i4")
CAST = layout(
    ray=RAY, surface=SURFACE, number="i4", front=_PREVIOUS, back=_PREVIOUS, first=PLANE, best=RANK, precedence="i4"
)
"""`first` and `best` are among faces that coincide. A filter may give a hit a `precedence` other than 0."""

_OWN_WORDS = (CAST.itemsize - RAY.itemsize - SURFACE.itemsize) // 4

_Segment = tuple[Vec3, Vec3, float, float, float]

_DONE = -1
"""This replaces the number of a ray that is finished."""

FRAME = layout(origin=_DOUBLES, low=_DOUBLES, high=_DOUBLES)
"""A frame is the accelerator's origin and bounds."""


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
    placement=pointer_to(I32),  # this and the next are null unless they are wanted
    part_primitive=pointer_to(I32),
    places=pointer_to(I64),  # on a GPU: where each ray's next crossing goes
    sources=pointer_to(),  # on a GPU: the caller's arrays
    first="i8",  # the number of its first ray among all
    total="i4",
    loaded="i4",
    found="i4",
    room="i4",
)
"""A task is one wave's input and output arrays. It comes before the queue of rays."""

TASK_BYTES = 192
RAYS = Queue(TASK_BYTES, CAST)


class QueryKind(enum.Enum):
    CLOSEST_HIT = enum.auto()
    ANY_HIT = enum.auto()
    """This only sets `front_face`, to say that there is a hit."""
    ALL_HITS = enum.auto()
    CONTAINS = enum.auto()
    """This only sets `front_face`, to say that the origin is in a solid."""


class QueryWave(Struct):
    """The arguments of every query stage. `id_shifts` and `is_mesh` are indexed by placement."""

    kind: QueryKind
    frame: Annotated[Array, FRAME]
    id_shifts: Annotated[Array, I32]
    is_mesh: Annotated[Array, U8]
    rays: Queue = RAYS
    start: Offset = 0

    @property
    def task(self) -> Any:
        return self.start.cast(TASK)[0]


def segment_of(wave: QueryWave, number: int) -> _Segment:
    """Return a ray's start, unit direction and length; then its t at that start, and t per unit of length.

    It starts no sooner than just before the world's bounds, so that a distant origin costs no precision.
    """
    task, frame = wave.task, wave.frame[0]
    origin, direction = task.origins[number] - frame.origin, task.directions[number]
    shrink = 1.0 / largest(direction)
    t_per_length = shrink / math.sqrt(dot(direction * shrink, direction * shrink))
    start = task.t_min[number]
    for low, high, position, step in zip(frame.low, frame.high, origin, direction, strict=True):
        entry = (where(step > 0.0, low, high) - position) / step
        start = where((entry > start) & (entry < math.inf) & (step != 0.0), entry, start)
    extent = (task.t_max[number] - start) / t_per_length
    return origin + start * direction, direction * t_per_length, extent, start, t_per_length


def load_rays(wave: QueryWave) -> None:
    """Refill the queue of rays. Each counts as a miss until it is found to hit."""
    task, count = wave.task, wave.rays.count
    start = task.loaded
    task.loaded = end = min(start + CAPACITY - count[0], task.total)
    one_by_one(start, end, _load_ray, wave)


def _load_ray(number: int, wave: QueryWave) -> None:
    task = wave.task
    if wave.kind is QueryKind.CLOSEST_HIT:
        task.t[number], task.point[number] = math.inf, math.nan
        task.primitive[number], task.object_id[number] = -1, -1
        if not task.placement.is_null():
            task.placement[number], task.part_primitive[number] = MISS, -1
    origin, unit_direction, t_max, _, _ = segment_of(wave, number)
    if t_max > 0.0 and abs(origin.x) + abs(origin.y) + abs(origin.z) + dot(unit_direction, unit_direction) < 1e30:
        item = wave.rays[fetch_and_add(wave.rays.count, 1)]
        item.number, item.front.placement, item.back.placement = number, MISS, MISS
        item.best.precedence, item.precedence = NO_RANK, 0
        _set_ray(item.ray, origin, unit_direction, t_max, (0.0, LAST, 0))


def _set_ray(ray: View, origin: Vec3, unit_direction: Vec3, t_max: float, cursor: HitKey) -> None:
    ray.origin, ray.direction, ray.t, ray.placement, ray.second_t = origin, unit_direction, t_max, MISS, math.inf
    (ray.t_min, ray.after_placement, ray.after_primitive), ray.time = cursor, 0.0


def record_results(wave: QueryWave) -> bool:
    """Record the hits, and keep the rays that go on. Returns whether there is more to do, and room for it."""
    task, count = wave.task, wave.rays.count
    one_by_one(0, count[0], _record, wave)
    sift(count, _read, _keep, wave.rays)
    return bool((count[0] > 0 or task.loaded < task.total) and task.found + CAPACITY <= task.room)


def _record(k: int, wave: QueryWave) -> None:
    item, ray = wave.rays[k], wave.rays[k].ray
    if ray.placement != MISS:
        segment = segment_of(wave, item.number)
        if _continues(wave, item, segment):
            _set_ray(ray, ray.origin, ray.direction, segment[2], (ray.t, ray.placement, ray.primitive))
            item.precedence = 0
            return
    item.number = _DONE


def _read(first: int, rays: Queue) -> tuple[list[Any], list[Any]]:
    item = rays[Span(first)]
    return item.words("ray", RAY.itemsize // 4), item.words("number", _OWN_WORDS)


def _keep(words: tuple[list[Any], list[Any]], rays: Queue) -> None:
    if bits_as_int(words[1][0]) != _DONE:
        item = rays.push()
        item.set_words("ray", words[0])
        item.set_words("number", words[1])


def _continues(wave: QueryWave, item: Item, segment: _Segment) -> bool:
    """Record a hit, unless it is within rounding of either end of the ray. Returns whether to find the next."""
    ray, surface, (origin, unit_direction, t_max, start, t_per_length) = item.ray, item.surface, segment
    task, kind, normal, rough = wave.task, wave.kind, f64(surface.normal), f64(ray.t)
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
    if kind is QueryKind.CLOSEST_HIT:
        if item.best.precedence == NO_RANK:
            copy_plane(surface, item.first)
        elif not coincide(item.first, surface):
            return False
        if not takes_over(item.best, ray, surface, item.precedence):
            return bool(may_coincide(ray, surface))
    else:
        is_later = (item.front.placement != MISS) | (item.back.placement != MISS)
        if _repeats(wave, item, item.front if front_face else item.back, 2.0 * margin):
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
    task.primitive[place], task.object_id[place] = surface.primitive, surface.owner + wave.id_shifts[ray.placement]
    if not task.placement.is_null():
        task.placement[place], task.part_primitive[place] = ray.placement, ray.primitive
    return kind is QueryKind.ALL_HITS or bool(may_coincide(ray, surface))


def _repeats(wave: QueryWave, item: Item, previous: View, margin: float) -> bool:
    """Return whether this is the last hit again, on another of the faces that meet at an edge or a vertex."""
    ray, owner = item.ray, item.surface.owner
    same = (previous.placement == ray.placement) & (previous.owner == owner) & (ray.t - previous.t <= margin)
    previous.t, previous.owner, previous.placement = ray.t, owner, ray.placement
    return bool(same & (wave.is_mesh[ray.placement] != 0))


def contain_points(wave: QueryWave, root: Annotated[Array, BVH]) -> None:
    one_by_one(0, wave.task.total, _contain_point, wave, root)
    wave.task.loaded = wave.task.total


def _contain_point(number: int, wave: QueryWave, root: Pointer) -> None:
    query, point = local(QUERY)[0], f32(wave.task.origins[number] - wave.frame[0].origin)
    query.base, query.origin, query.direction = 0, point, Vec3(0.0, 0.0, 1.0)  # instances transform a direction too
    wave.task.front_face[number] = sum(abs(point)) < 1e30 and root[0].contains.call(root, query) != 0
