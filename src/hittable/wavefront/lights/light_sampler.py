"""Choosing one light for each vertex: the environment, a distant light, or one from the light BVH."""

from typing import Annotated, Any

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.lanes import spread, where, width
from hittable.compiler.intrinsics.memory import layout
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import dot
from hittable.kernel.sampling import ALMOST_ONE
from hittable.runtime.queues import Item
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.lights.light_bvh import LightBvh, Receiver
from hittable.wavefront.wave import Wave

LIGHT = layout(kind="i4", placement="i4", row="i4", cap="i4")
"""One emitting shape or triangle, or one `Light`, or the environment. Each `kind` has its own sampling stage.

For the cap of a clipped solid, `cap` is the number of its rectangle.
"""

AREA_LIGHT_KEY = layout(placement="i4", row="i4", index="i4", unused="i4")


class LightSampler(Struct):
    """A scene's lights: the leaves of the light BVH, the distant `Light` objects, and then any environment.

    keys: the leaves', sorted.
    bvh_probability, distant_probability, environment_probability: of choosing the BVH, and each of the others.
    alphas: as in `Probes`, if it `has_gloss`.
    """

    lights: Annotated[Array, LIGHT]
    keys: Annotated[Array, AREA_LIGHT_KEY]
    bvh: LightBvh
    distant_count: int
    has_bvh: bool
    bvh_probability: float
    distant_probability: float
    environment_probability: float
    alphas: Annotated[Array, F32] = None
    has_gloss: bool = False


def choose_light(item: Item, wave: Wave, sampler: LightSampler) -> None:
    surface, light, numbers = item.surface, item.light, wave.sampler(item)
    u, first_distant, count = spread(0.5, width()), sampler.bvh.leaf_count, sampler.distant_count
    likeliest = max(sampler.bvh_probability, sampler.distant_probability, sampler.environment_probability)
    if sampler.has_bvh or likeliest < 1.0:
        u = numbers.get_fourth("light")
    index, probability = first_distant + count, sampler.environment_probability
    if sampler.has_bvh:
        normal = surface.shading if wave.has_shading_normals else surface.normal
        light.normal = where(dot(item.ray.direction, surface.normal) < 0.0, normal, -normal)
    if sampler.has_gloss:
        light.gloss = -sampler.alphas[item.row] * item.ray.direction
    if u < sampler.bvh_probability:
        index, probability = 0, sampler.bvh_probability
        if sampler.has_bvh:
            receiver = Receiver(surface.point, light.normal, light.gloss if sampler.has_gloss else None)
            u = min(u / probability, ALMOST_ONE)
            index, probability = light_bvh.sample(sampler.bvh, receiver, numbers, u, probability)
    elif count > 0 and u < 1.0 - sampler.environment_probability:
        probability = sampler.distant_probability
        index = first_distant + min(int((u - sampler.bvh_probability) / probability), count - 1)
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
