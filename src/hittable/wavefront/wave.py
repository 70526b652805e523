"""One thread's memory: its unit of work, and its paths, stored a field to a column."""

import math
from typing import Any, NamedTuple

import numpy as np

from hittable.accel.layouts import HEADER_BYTES, LAST, MISS, RAY, SURFACE
from hittable.accel.rays import ray_set, set_bytes
from hittable.compiler.codegen.dtypes import F32, F64, I32
from hittable.compiler.intrinsics.blocks import fetch_and_add, on_gpu
from hittable.compiler.intrinsics.columns import CAPACITY, STRIDE, Columns, Span, each
from hittable.compiler.intrinsics.lanes import active_bits, lane_numbers, lowest_bit, spread, where
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, layout, pointer_to, spill
from hittable.kernel import Vec3

MOST_MEDIA = 4
MEDIUM_WORDS = 5
MOST_BRANCHES = 64 * CAPACITY

SLOTS = 2**16
BEHIND, LIGHT = SLOTS, 2 * SLOTS
"""Shadow catchers have two more planes of slots, which begin here. The first is for what is seen behind them, and
its weight; the second for the light that reaches them, and what would with nothing in the way."""

_QUAD = np.dtype(("f4", 4))
_STATE = layout(
    throughput=VECTOR,  # of a shadow ray: the light that arrives if nothing is in the way
    slot="i4",
    key="u4",
    order="u4",
    depth="i4",
    pdf="f4",
    eta="f4",
    left_along=VECTOR,
    media=("f4", MEDIUM_WORDS * MOST_MEDIA),
)
_LIGHT = layout(
    source="i4",
    chance="f4",
    target=VECTOR,  # a point; the direction if `is_distant`
    is_distant="i4",
    value=VECTOR,  # radiance / pdf, or zero
    pdf="f4",
)
PATH = layout(ray=RAY, surface=SURFACE, state=_STATE, shader="i4", row="i4", light=_LIGHT, weight="f4", fields="f4")
"""`weight` is that of the hit's emission, or a shadow ray's reach. The material's fields begin at `fields`."""

UNIT = layout(
    x="i4",
    y="i4",
    width="i4",
    first_sample="i4",
    samples="i4",
    slot_count="i4",  # a slot is one sample of one pixel
    started="i4",
    turn="i4",  # the light whose turn it is, where each gets one
    sums=pointer_to(F64),  # of each pixel's slots
    places=pointer_to(np.dtype(("i4", 2))),  # of the pixels, if they are scattered
    slots=pointer_to(_QUAD),  # radiance, and whether the camera ray missed
    ends=pointer_to(I32),  # where each shader's paths begin and end in the sorted set
    branches=pointer_to(),
)

PATHS_AT = 128
SHADOWS_AT = PATHS_AT + set_bytes(PATH)
_SORTED_AT = SHADOWS_AT + set_bytes(PATH)
_BRANCH_STRIDE = MOST_BRANCHES + 16
BRANCH_BYTES = HEADER_BYTES + PATH.itemsize * _BRANCH_STRIDE


def wave_bytes(field_words: int) -> int:
    return _SORTED_AT + set_bytes(PATH) + 4 * field_words * STRIDE


class Features(NamedTuple):
    """What a scene uses. Stages are compiled without the rest."""

    media: bool = False
    cut_outs: bool = False
    """Rays may pass through a surface, and so carry a cursor."""
    smooth: bool = False
    """Some shading normal differs from the true one."""
    lights: bool = False
    light_tree: bool = False
    transparent: bool = False
    """The camera does not see the background."""


class Path(NamedTuple):
    """key, order: what its random numbers are made from.
    pdf: of the direction that it travels in; 0 where no light sample could have found the same.
    eta: the product of the refractions so far.
    left_along: the normal of the surface that it left.
    media: for each kind of solid that it is in, innermost first: the index, the absorption and how many; then zeros.
    """

    throughput: Vec3
    slot: int
    key: int
    order: int
    depth: int
    pdf: float
    eta: float
    left_along: Vec3
    media: tuple[float, ...]


class Rays(NamedTuple):
    count: Pointer  # type: ignore[assignment]
    items: Columns


class Wave(NamedTuple):
    unit: Any
    paths: Rays
    shadows: Rays
    sorted: Rays


def wave_in(memory: Pointer) -> Wave:
    paths, shadows, ordered = [Rays(*ray_set(memory + start, PATH)) for start in (PATHS_AT, SHADOWS_AT, _SORTED_AT)]
    return Wave(memory.cast(UNIT)[0], paths, shadows, ordered)


def branches_of(wave: Wave) -> Rays:
    """A stack of paths that wait for room in the wave."""
    memory = wave.unit.branches
    return Rays(memory.cast(I32), Columns(memory + HEADER_BYTES, PATH, _BRANCH_STRIDE))


def each_of(rays: Rays, body: Any, *arguments: Any) -> None:
    """Run `body(item, *arguments)` for all of a set."""
    each(0, rays.count[0], _with_item, rays.items, body, arguments)


def each_sorted(wave: Wave, job: Any, body: Any, *arguments: Any) -> None:
    """Run `body(item, wave, job, *arguments)` for the sorted paths of the job's shaders."""
    start, end = wave.unit.ends[job.first_shader], wave.unit.ends[job.end_shader]
    each(start, end, _with_item, wave.sorted.items, body, (wave, job, *arguments))


def _with_item(span: Span, items: Columns, body: Any, arguments: tuple[Any, ...]) -> None:
    body(items[span], *arguments)


def read_path(item: Any) -> Path:
    media = item.state.media
    if media[MEDIUM_WORDS] == 0.0:
        media = media[:MEDIUM_WORDS] + (0.0,) * (len(media) - MEDIUM_WORDS)
    else:
        media = item.state.media  # read again, so that it is read only here
    return Path(*[media if name == "media" else getattr(item.state, name) for name in Path._fields])


def write_path(item: Any, path: Path, features: Features) -> None:
    state = item.state
    state.throughput, state.slot, state.key, state.order, state.depth, state.pdf, state.eta = path[:7]
    if features.light_tree:
        state.left_along = path.left_along
    if features.media:
        state.set_words("media", path.media[: MEDIUM_WORDS + 1])
        if path.media[MEDIUM_WORDS] != 0.0:  # few paths are in two solids at once
            state.media = path.media


def aim(
    item: Any, origin: Vec3, direction: Vec3, features: Features, reach: float = math.inf, after: Any = None
) -> None:
    """`after` is a crossing on this very ray, to go on from."""
    ray = item.ray
    ray.origin, ray.direction, ray.t, ray.placement = origin, direction, reach, MISS
    if features.cut_outs:
        ray.t_min, ray.after_placement, ray.after_primitive = (0.0, LAST, 0) if after is None else after


def deposit(wave: Wave, slot: int, radiance: Vec3, missed: Any = 0.0) -> None:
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


def drop(wave: Wave, slot: int) -> None:
    """Leave the sample out of its pixel."""
    deposit(wave, slot, Vec3(math.nan, 0.0, 0.0))
