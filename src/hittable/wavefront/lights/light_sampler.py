"""Choosing one light for each vertex: a distant light, or one from the light BVH, each with the same probability."""

from typing import Annotated, Any

from hittable.compiler.intrinsics.lanes import spread, where, width
from hittable.compiler.intrinsics.memory import layout
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import dot
from hittable.runtime.queues import Item
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.lights.light_bvh import LightBvh
from hittable.wavefront.wave import Wave

LIGHT = layout(kind="i4", placement="i4", row="i4", cap="i4")
"""One emitting shape or triangle, or one `Light`, or the environment. Each `kind` has its own sampling stage.

For the cap of a clipped solid, `cap` is the number of its rectangle.
"""

AREA_LIGHT_KEY = layout(placement="i4", row="i4", index="i4", unused="i4")


class LightSampler(Struct):
    """A scene's lights: the leaves of the light BVH, and then the distant lights. `keys` are the leaves', sorted."""

    lights: Annotated[Array, LIGHT]
    keys: Annotated[Array, AREA_LIGHT_KEY]
    bvh: LightBvh
    distant_count: int
    has_bvh: bool


def _choices(sampler: LightSampler) -> int:
    return sampler.distant_count + min(sampler.bvh.leaf_count, 1)


def top_probability(sampler: LightSampler) -> Any:
    """Return the probability of each distant light, which is also that of the whole light BVH."""
    return 1.0 / _choices(sampler)


def choose_light(item: Item, wave: Wave, sampler: LightSampler) -> None:
    surface, light, numbers = item.surface, item.light, wave.sampler(item)
    scaled = numbers.get_fourth("light") * _choices(sampler)
    choice = int(scaled)
    index, probability = sampler.bvh.leaf_count + choice, top_probability(sampler)
    if choice >= sampler.distant_count:
        index = 0
        if sampler.has_bvh:
            normal = surface.shading if wave.has_shading_normals else surface.normal
            normal = where(dot(item.ray.direction, surface.normal) < 0.0, normal, -normal)
            index, probability = light_bvh.sample(
                sampler.bvh, surface.point, normal, numbers, scaled - choice, probability
            )
    light.index, light.probability, light.value = index, probability, 0.0


def area_light_index(sampler: LightSampler, placement: int, row: int) -> Any:
    """Find a primitive among the lights by bisection. Returns -1 for one that emits but is not sampled."""
    first, size = spread(0, width()), sampler.bvh.leaf_count
    while size > 1:
        key = sampler.keys[first + (size >> 1)]
        is_past = (key.placement > placement) | (key.placement == placement) & (key.row > row)
        first, size = where(is_past, first, first + (size >> 1)), size - (size >> 1)
    key = sampler.keys[first]
    return where((key.placement == placement) & (key.row == row), key.index, -1)
