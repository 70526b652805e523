"""Next event estimation: the tables of all that a scene samples for direct light, and the stages that use them."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.compiler.objects.batch import Batch, batches
from hittable.errors import InvalidValueError
from hittable.fields.color import LUMINANCE
from hittable.fields.methods import provides
from hittable.kernel import Vec3
from hittable.lights.light import Light
from hittable.runtime.program import Stage, Stages
from hittable.runtime.queues import Items, each_item
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.lights.area import AreaLights, sample_area_light, weigh_emission
from hittable.wavefront.lights.environment import EnvironmentLight, sample_environment
from hittable.wavefront.lights.light_bounds import bounds_of
from hittable.wavefront.lights.light_bvh import LIGHT_BOUNDS
from hittable.wavefront.lights.light_sampler import AREA_LIGHT_KEY, LIGHT, LightSampler
from hittable.wavefront.lights.punctual import add_distant_lights, sample_light
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.wave import Wave

_AREA_KEYS = "placement", "row", "cap"


class DirectLighting:
    """Some area lights, some `Light` objects and perhaps the environment, and the `sampler` that chooses among them.

    Unless it `is_random`, there is no light BVH, and each light is sampled at its middle. `count` is of all the lights,
    and `bounds` are the LIGHT_BOUNDS of those that have a place. `suns` are the lights that rays can see.

    There are three classes of lights: those in the light BVH, the distant ones, and the environment. `choices` counts
    what there is to choose among in each, where the BVH is one. At first all the choices are equally likely.
    """

    def __init__(
        self,
        accelerator: Accelerator,
        area_lights: Sequence[AreaLights],
        lights: Sequence[Light],
        environment: EnvironmentLight | None,
        is_random: bool = True,
    ) -> None:
        self._area_lights, self._environment, self._is_random = area_lights, environment, is_random
        by_form = [batch for batch, _ in batches(lights)]
        self._lights = [ObjectRows.of(batch.members, accelerator) for batch in by_form]
        self.suns = [lights for lights in self._lights if provides(lights.form.cls, "seen_along")]
        near = [_entries(k, *(some.measured[x] for x in _AREA_KEYS)) for k, some in enumerate(area_lights)]
        bounds, distant = [bounds_of(some.measured) for some in area_lights], []
        for kind, batch in enumerate(by_form, len(area_lights)):
            entries = _entries(kind, -1, np.arange(len(batch.members)))
            if is_random and provides(batch.form.cls, "beam") and not provides(batch.form.cls, "seen_along"):
                beams = _beam_bounds(batch, accelerator.origin)
                near.append(entries[beams["power"] > 0])
                bounds.append(beams[beams["power"] > 0])
            else:
                distant.append(entries)
        if environment:
            distant.append(_entries(len(area_lights) + len(by_form), -1, np.zeros(1)))
        self.bounds = _joined(bounds, LIGHT_BOUNDS)
        bvh, order = light_bvh.build(self.bounds)
        leaves = _joined([*near, _entries(-1, -1, np.zeros(len(order) - sum(map(len, near))))], LIGHT)[order]
        keys, by_key = allocate(len(leaves), AREA_LIGHT_KEY), np.lexsort((leaves["row"], leaves["placement"]))
        keys["placement"], keys["row"], keys["index"] = leaves["placement"][by_key], leaves["row"][by_key], by_key
        entries = allocated(_joined([leaves, *distant], LIGHT), LIGHT)
        self.count = len(entries)
        self.choices = np.array([len(leaves) > 0, self.count - len(leaves) - bool(environment), bool(environment)])
        bvh_share, distant_share, sky_share = (self.choices > 0) / max(self.choices.sum(), 1)
        self.sampler = LightSampler(
            entries, keys, bvh, int(self.choices[1]), len(leaves) > 1, bvh_share, distant_share, sky_share
        )

    @property
    def has_several_classes(self) -> bool:
        return bool(np.count_nonzero(self.choices) > 1)

    def classes_of(self, indices: NDArray[np.int32]) -> NDArray[np.intp]:
        """Return the class of each of some lights."""
        return np.searchsorted(self.sampler.bvh.leaf_count + np.array([0, self.choices[1]]), indices, "right")

    def with_shares(self, shares: NDArray[np.float64]) -> Self:
        """Return a copy that chooses each class of lights with these probabilities."""
        bvh, distant, environment = shares / np.maximum(self.choices, 1)
        return self._with(bvh_probability=bvh, distant_probability=distant, environment_probability=environment)

    def with_gloss(self, alphas: NDArray[np.float32] | None) -> Self:
        """Return a copy whose BVH favours the lights that a glossy surface reflects, given the alphas of `Probes`."""
        return self._with(alphas=alphas, has_gloss=alphas is not None)

    def _with(self, **changes: Any) -> Self:
        lighting = copy.copy(self)
        lighting.sampler = dataclasses.replace(self.sampler, **changes)
        return lighting

    def sampling_stages(self, wave: Wave, hits: Items) -> Stages:
        """List the stages that sample a point on the light which each of the hits has chosen."""
        stages, sampler = Stages(), self.sampler
        for kind, some in enumerate(self._area_lights):
            own = np.flatnonzero(sampler.lights["kind"] == kind).tolist()
            which = (True, own[0]) if len(own) == 1 else (False, kind)
            stage = each_item(some.title, hits, sample_area_light, wave, sampler, some, *which)
            stages.append(stage.calling(some.callees))
        for kind, lights in enumerate(self._lights, len(self._area_lights)):
            stages.append(
                each_item(lights.form.title, hits, sample_light, wave, sampler, kind, lights, self._is_random)
            )
        if environment := self._environment:
            stages.append(each_item(environment.title, hits, sample_environment, wave, environment, self.count - 1))
        return stages

    def emission_weight_stages(self, wave: Wave) -> Stages:
        """List the stages that give an MIS weight to each hit on an area light."""
        return [
            each_item(some.title, wave.hits_on(some.group.number), weigh_emission, wave, self.sampler, some)
            for some in self._area_lights
        ]

    def miss_stages(self, wave: Wave, are_seen: bool, are_sampled: bool) -> Stages:
        """List the stages that add the lights in the sky, such as a sun's disc, to the paths that missed."""
        return [
            Stage(lights.form.title, add_distant_lights, wave, lights, are_seen, self.sampler if are_sampled else None)
            for lights in self.suns
        ]


def _entries(kind: int, placements: Any, rows: NDArray[Any], caps: Any = 0) -> NDArray[Any]:
    entries = np.zeros(len(rows), LIGHT)
    entries["kind"], entries["placement"], entries["row"], entries["cap"] = kind, placements, rows, caps
    return entries


def _joined(arrays: list[NDArray[Any]], kind: np.dtype[Any]) -> NDArray[Any]:
    return np.concatenate([np.empty(0, kind), *arrays])


def _beam_bounds(batch: Batch, origin: NDArray[np.float64]) -> NDArray[Any]:
    """Return the LIGHT_BOUNDS of each light, from its `beam`."""
    rows: list[list[float]] = []
    for light in batch.members:
        try:
            position, intensity, axis, angle = light.beam()
            rows.append([*Vec3(*position), *(Vec3(0.0, 0.0, 0.0) + intensity), *Vec3(*axis), float(angle)])
        except (TypeError, ValueError) as error:
            raise InvalidValueError(
                f"{batch.form.title}.beam must return (position, intensity, axis, angle): {error}"
            ) from None
    position, intensity, axis, angle = np.hsplit(np.array(rows), [3, 6, 9])
    flatness = np.clip(2.0 - angle / 180.0, 0.0, 1.0)
    bounds = np.zeros(len(rows), LIGHT_BOUNDS)
    bounds["center"] = position - origin
    bounds["axis"] = flatness * axis / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-300)
    bounds["power"] = intensity @ np.array(LUMINANCE) / (0.25 + 0.75 * flatness[:, 0])
    return bounds
