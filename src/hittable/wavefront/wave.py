"""A wave: the paths that one CPU thread or GPU thread block has in flight, and the work unit that they belong to."""

import functools
import math
from typing import Annotated, Any

import numpy as np

from hittable.accel.layouts import LAST, MISS, RAY, SURFACE
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.blocks import fetch_and_add, on_gpu
from hittable.compiler.intrinsics.columns import STRIDE
from hittable.compiler.intrinsics.lanes import active_bits, lane_numbers, lowest_bit, spread, where
from hittable.compiler.intrinsics.memory import VECTOR, Layout, Pointer, layout, pointer_to, spill
from hittable.compiler.objects.methods import all_finite
from hittable.compiler.targets.parameters import Array, HostOnly, Offset, Struct
from hittable.kernel import Vec3
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import HEADER_BYTES, Item, Queue, aligned
from hittable.sampling.sampler import Sampler
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import LIGHT_U, Column
from hittable.wavefront.solids import SolidSizes
from hittable.wavefront.volume_layouts import SEGMENT

WORK_UNIT = layout(
    x="i4",
    y="i4",
    width="i4",
    first_sample="i4",
    samples="i4",
    first_slot="i4",  # a slot is one sample of one pixel; on a GPU, several waves share out a unit's
    next_slot="i4",
    end_slot="i4",
    sums=pointer_to(),  # of each pixel's slots
    pixels=pointer_to(np.dtype(("i4", 2))),  # the x and y of each, or null for a tile
    slots=pointer_to(np.dtype(("f4", 4))),  # radiance, and whether the camera ray missed
    round=pointer_to(),  # the record of its round of samples, in an integrator that has rounds
)
"""The header of a wave's memory."""

_HIT: dict[str, Any] = {"ray": RAY, "surface": SURFACE, "group": "i4", "row": "i4"}
"""`group` is the number of the hit's `MaterialGroup`, and `row` is where its material's words begin."""

SHADOW_RAY = layout(**_HIT, slot="i4", throughput=VECTOR, length="f4", key="u4", order="u4", medium="f4")
"""`throughput` is the light that it adds to its slot if it arrives. The last three are for volumes."""

_LIGHT_SAMPLE = layout(
    index="i4",
    probability="f4",  # of choosing that light
    target=VECTOR,  # a point; the direction if `is_distant`
    is_distant="i4",
    value=VECTOR,  # radiance / pdf, or zero
    pdf="f4",
    normal=VECTOR,  # with `gloss`, the `Receiver` that the light BVH chose for
    gloss=VECTOR,
)
_CAMERA_MEDIA = layout(is_set="i4", origin=VECTOR, time="f4", media=MEDIA.dtype)
_STATE_BYTES = 128
"""State is padded to a multiple of this, so that the stages that ignore it share their code between integrators."""


@functools.cache
def _path_layout(state: tuple[Column, ...]) -> Layout:
    """Lay out a path. The fields of its hit's material, with their textures' values, run on from `fields`.

    Where faces of solids coincide, a path `has_beyond`: the media past them all.
    """
    columns = {column.name: column.dtype for column in state}
    columns |= {"has_beyond": "i4", "beyond": MEDIA.dtype} if MEDIA in state else {}
    padding = "u1", -layout(**columns).itemsize % _STATE_BYTES
    return layout(**_HIT, **columns, padding=padding, light=_LIGHT_SAMPLE, emission_weight="f4", fields="f4")


class SortedHits(Struct):
    """The hits on material groups `first` to `end`. `ends` holds where each group's begin and end in `queue`."""

    queue: Queue
    ends: Offset
    first: int
    end: int

    def __getitem__(self, index: Any) -> Item:
        return self.queue[index]

    def extent(self) -> tuple[int, int]:
        return self.ends.cast(I32)[self.first], self.ends.cast(I32)[self.end]


class Wave(Struct):
    """The layout of a wave's memory, and the features of the scene that its stages are compiled for.

    paths: the rays to be traced.
    hits: those that hit, sorted by material group.
    shadow_rays: those of next event estimation.
    glass_rays: those that may meet glass, which are paths.
    segments: one for each ray of the queue that is being tracked, if the wave `has_volumes`.
    stack: paths that wait for room, in an integrator that splits them.
    has_alpha: whether rays may pass through a surface, and so carry a cursor.
    has_shading_normals: whether any shading normal differs from the geometric one.
    has_time: whether rays carry their time.
    solid_sizes: None unless solids of different media may overlap.
    """

    memory: Offset
    paths_start: Offset
    glass_rays: Queue
    group_ends: Offset
    counter_words: Offset
    camera_words: Offset
    stack: Queue
    segments: Queue
    faults: Annotated[Array, I32]
    state: tuple[Column, ...]
    counter_names: tuple[str, ...]
    dimensions: tuple[str, ...]
    has_alpha: bool
    has_shading_normals: bool
    has_volumes: bool
    has_time: bool
    nbytes: HostOnly[int]
    solid_sizes: SolidSizes | None = None

    @classmethod
    def laid_out(
        cls,
        state: tuple[Column, ...],
        counters: tuple[str, ...],
        stack_size: int,
        groups: int,
        words: int,
        has_glass_rays: bool,
        has_volumes: bool,
        **rest: Any,
    ) -> "Wave":
        """Make room for an integrator's declarations, and for `groups` material groups of up to `words` words."""
        _, paths, hits = _queues(0, state)
        ends = hits.start + hits.nbytes + 4 * words * STRIDE
        counter_words = ends + 4 * (groups + 1)
        waiting = layout(ray=RAY, **{column.name: column.dtype for column in state})
        camera_words = counter_words + 4 * len(counters)
        stack = Queue(aligned(camera_words + _CAMERA_MEDIA.itemsize), waiting, stack_size and stack_size + 16)
        glass_rays = Queue(aligned(stack.start + stack.nbytes), paths.layout)
        size = glass_rays.start + (glass_rays.nbytes if has_glass_rays else HEADER_BYTES)
        segments = Queue(aligned(size), SEGMENT)
        size = segments.start + segments.nbytes if has_volumes else size
        places = 0, paths.start, glass_rays, ends, counter_words, camera_words, stack, segments
        return cls(*places, has_volumes=has_volumes, state=state, counter_names=counters, nbytes=size, **rest)

    @property
    def unit(self) -> Any:
        return self.memory.cast(WORK_UNIT)[0]

    @property
    def shadow_rays(self) -> Queue:
        return _queues(self.memory, self.state)[0]

    @property
    def paths(self) -> Queue:
        return Queue(self.paths_start, _path_layout(self.state))

    @property
    def hits(self) -> Queue:
        return _queues(self.memory, self.state)[2]

    @property
    def counters(self) -> Any:
        """The integers that the integrator declared for the whole wave, by name."""
        return self.counter_words.cast(layout(**dict.fromkeys(self.counter_names, "i4")))[0]

    @property
    def camera_media(self) -> Any:
        """The last origin of a camera ray for which the media were found, and those media."""
        return self.camera_words.cast(_CAMERA_MEDIA)[0]

    def solid_size(self, ray: Any) -> Any:
        """Return the size of the solid that a ray has hit, or None if it does not matter."""
        return self.solid_sizes and self.solid_sizes.at(ray.placement, ray.primitive)

    @property
    def first_cursor(self) -> tuple[float, int, int] | None:
        """The cursor of a new ray, where rays have one."""
        return (0.0, LAST, 0) if self.has_alpha else None

    def time_of(self, item: Item) -> Any:
        """Return the time of an item's ray, or None if rays have none."""
        return item.ray.time if self.has_time else None

    def hits_on(self, first_group: int, end_group: int | None = None) -> SortedHits:
        """Return the hits on one material group, or on a range of them."""
        return SortedHits(self.hits, self.group_ends, first_group, first_group + 1 if end_group is None else end_group)

    def carries(self, column: Column) -> bool:
        return any(each.name == column.name for each in self.state)

    def sampler(self, path: Any) -> Sampler:
        light_u = getattr(path, LIGHT_U.name, None) if self.carries(LIGHT_U) else None
        return Sampler(path.key, path.order, self.dimensions, light_u)


def _queues(memory: Any, state: tuple[Column, ...]) -> tuple[Queue, Queue, Queue]:
    path, first = _path_layout(state), 128
    second = first + Queue(0, SHADOW_RAY).nbytes
    third = second + Queue(0, path).nbytes
    return Queue(memory + first, SHADOW_RAY), Queue(memory + second, path), Queue(memory + third, path)


def set_ray(item: Item, origin: Vec3, direction: Vec3, cursor: Any, length: float = math.inf, time: Any = None) -> None:
    """Start a ray. `cursor` is the crossing on it to go on from. It and `time` are None where rays have none."""
    ray = item.ray
    ray.origin, ray.direction, ray.t, ray.placement, ray.second_t = origin, direction, length, MISS, math.inf
    if cursor is not None:
        ray.t_min, ray.after_placement, ray.after_primitive = cursor
    if time is not None:
        ray.time = time


def add_radiance(wave: Wave, slot: int, radiance: Vec3, missed: Any = 0.0) -> None:
    """Add to each active lane's sample."""
    if on_gpu():
        for k, number in enumerate((*radiance, missed)):
            if number != 0.0:
                fetch_and_add((wave.unit.slots + slot).cast(F32) + k, number)
    else:
        _add_lanes(wave.unit.slots, active_bits(True), spill((slot, (*radiance, missed))))


def _add_lanes(slots: Pointer, lanes: int, spilled: Any) -> None:
    while lanes:
        slot, numbers = spilled[lowest_bit(lanes)]
        lanes &= lanes - 1
        addition = spread(numbers[0], 4)
        for k in (1, 2, 3):
            addition = where(lane_numbers(4) == k, numbers[k], addition)
        sample = (slots + slot).cast(F32)
        sample[0] = sample.vector(0, 4) + addition


def coverage_of(wave: Wave, throughput: Vec3) -> float:
    """Return the weight of a camera ray in alpha. Only a volume gives it colour, by weights whose mean is 1."""
    return (throughput.x + throughput.y + throughput.z) * (1.0 / 3.0) if wave.has_volumes else throughput.y


def drop_sample(wave: Wave, slot: int) -> None:
    """Leave a sample out of its pixel."""
    add_radiance(wave, slot, Vec3(math.nan, 0.0, 0.0))


def check_finite(wave: Wave, slot: int, owner: Any, *values: Any) -> bool:
    """Return whether what a class gave is finite. If not, drop the sample and report the class of `owner`."""
    finite = all_finite(values)
    if not finite:
        wave.faults[fault_number(owner)] = 1
        drop_sample(wave, slot)
    return bool(finite)


def is_nonzero(color: Vec3) -> bool:
    return color.x + color.y + color.z > 0.0
