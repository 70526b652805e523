"""A scene's lamps, lights and background as tables, with the stages that go with them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.objects.batch import Batch, batches
from hittable.compiler.objects.forms import word_count
from hittable.errors import InvalidValueError
from hittable.fields.plugin import provides
from hittable.kernel import Vec3
from hittable.lights.background import Background
from hittable.lights.light import Light
from hittable.lights.studio import Studio
from hittable.lights.uniform import Uniform
from hittable.scene.scene import Scene
from hittable.wavefront.builder import Stages
from hittable.wavefront.job import AREA_LIGHT_KEY, LIGHT_BOUNDS, SOURCE
from hittable.wavefront.lights import area, light_bvh, punctual
from hittable.wavefront.lights.area_search import AreaLights, as_clusters
from hittable.wavefront.shaders import Shader, lit_range
from hittable.wavefront.stages import shadow_catcher
from hittable.wavefront.stages.textures import LUMINANCE
from hittable.wavefront.wave import Features

_Y_UP = np.identity(3)
_Z_UP = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])


def background_of(scene: Scene, anything_glows: bool) -> Background:
    if isinstance(scene.background, Background):
        return scene.background
    if scene.background is None and not anything_glows and not scene.lights:
        return Studio()
    return Uniform(0.0 if scene.background is None else scene.background)


class EnvironmentLight:
    """The background."""

    def __init__(self, stages: Stages, background: Background, up: str) -> None:
        self._stages = stages
        self.form, self._fields = stages.placed([background])
        self.can_be_sampled = provides(self.form.cls, "sample") and provides(self.form.cls, "pdf")
        stages.share(to_background=_Z_UP if up == "z" else _Y_UP)

    def add_showing(self, is_sampled: bool, features: Features) -> None:
        self._stages.add(self.form.title, punctual.show_background, self.form, is_sampled, features, **self._fields)

    def add_sampling(self, **fields: Any) -> None:
        self._stages.add(self.form.title, punctual.sample_background, self.form, **self._fields, **fields)

    def add_catching(self, catcher: Shader, ambient: shadow_catcher.Ambient, features: Features, **fields: Any) -> None:
        constants = catcher.form.untextured(), self.form, ambient, features
        self._stages.add(catcher.form.title, shadow_catcher.catch_background, *constants, **self._fields | fields)

    def make_ambient(self) -> None:
        """Its irradiance as a constant and a slope, which is exact for a plain colour and for the sky."""
        columns = np.empty((6, punctual.SURVEY_POINTS), np.float32)
        stage = self._stages.device.stage(self.form.title, punctual.survey_background, self.form)
        self._stages.device.run(stage, self._stages.job(**self._fields), columns)
        directions, values = np.split(np.nan_to_num(columns, posinf=0, neginf=0).astype(np.float64), 2)
        slope = directions @ values.T / (values.shape[1] * math.tau)
        self._stages.share(mean_ambient=values.mean(axis=1) / (2 * math.tau), ambient=slope)


class LightSampler:
    """All that is sampled for direct light. A kind of source is one stage: some lamps, some lights, or the background.

    With `in_turn`, there is no tree, and each source is given to every path.
    """

    def __init__(
        self,
        stages: Stages,
        all_lamps: list[AreaLights],
        lights: list[Light],
        backdrop: EnvironmentLight | None,
        in_turn: bool,
    ) -> None:
        self._stages, self._lamps, self._backdrop, self._in_turn = stages, all_lamps, backdrop, in_turn
        self._batches = [batch for batch, _ in batches(lights)]
        self._placed = [stages.placed(batch.members) for batch in self._batches]
        near = [_sources(k, some.measured["placement"], some.measured["row"]) for k, some in enumerate(all_lamps)]
        clusters, distant = [as_clusters(some.measured) for some in all_lamps], []
        for kind, batch in enumerate(self._batches, len(all_lamps)):
            sources = _sources(kind, -1, np.arange(sum(batch.counts)) * word_count(batch.form))
            if in_turn or not provides(batch.form.cls, "beam") or provides(batch.form.cls, "seen_along"):
                distant.append(sources)
            else:
                beams = _beams(batch, stages.world.origin)
                near.append(sources[beams["power"] > 0])
                clusters.append(beams[beams["power"] > 0])
        if backdrop:
            distant.append(_sources(len(all_lamps) + len(self._batches), -1, np.zeros(1)))
        leaves = self._share_tree(_joined(near, SOURCE), _joined(clusters, LIGHT_BOUNDS))
        self._leaf_kinds = leaves["kind"]
        everything = _joined([leaves, *distant], SOURCE)
        stages.share(sources=everything, leaf_count=len(leaves), distant_count=len(everything) - len(leaves))
        self.is_dark, self.has_tree = not len(everything), len(leaves) > 1

    def _share_tree(self, sources: NDArray[Any], clusters: NDArray[Any]) -> NDArray[Any]:
        """Returns the sources in the order of the leaves."""
        if not len(sources):
            return sources
        tree, order = light_bvh.build(clusters)
        leaves = _joined([sources, _sources(-1, -1, np.zeros(len(order) - len(sources)))], SOURCE)[order]
        keys = np.zeros(len(leaves), AREA_LIGHT_KEY)
        keys["placement"], keys["row"], keys["source"] = leaves["placement"], leaves["row"], np.arange(len(leaves))
        keys = keys[np.lexsort((keys["row"], keys["placement"]))]
        self._stages.share(clusters=tree, tree_depth=len(leaves).bit_length() - 1, lamp_keys=keys, lamp_count=len(keys))
        return leaves

    def add_sampling(self, shaders: list[Shader]) -> None:
        lit = lit_range(shaders)
        for kind, some in enumerate(self._lamps):
            own = np.flatnonzero(self._leaf_kinds == kind)
            fields = {"kind": kind, "source": own[0] if len(own) else 0, "shift": shaders[some.shader].shift}
            self._stages.add(some.title, area.sample, some.kind, len(own) == 1, **fields, **lit)
        for kind, (form, fields) in enumerate(self._placed, len(self._lamps)):
            self._stages.add(form.title, punctual.sample_light, form, self._in_turn, kind=kind, **fields, **lit)
        if self._backdrop:
            self._backdrop.add_sampling(kind=len(self._lamps) + len(self._placed), **lit)

    def add_weighing(self, features: Features) -> None:
        for some in self._lamps:
            shape, own = some.kind.shape, {"first_shader": some.shader, "end_shader": some.shader + 1}
            kind = self._stages.world.kinds.index(shape)
            self._stages.add(some.title, area.weigh, shape, some.kind.by_angle, features, kind=kind, **own)

    def add_showing(self, features: Features) -> None:
        for form, fields in self._placed:
            if provides(form.cls, "seen_along"):
                self._stages.add(form.title, punctual.show_lights, form, features, **fields)


def _sources(kind: int, placements: Any, rows: NDArray[Any]) -> NDArray[Any]:
    sources = np.zeros(len(rows), SOURCE)
    sources["kind"], sources["placement"], sources["row"] = kind, placements, rows
    return sources


def _joined(arrays: list[NDArray[Any]], kind: np.dtype[Any]) -> NDArray[Any]:
    return np.concatenate([np.empty(0, kind), *arrays])


def _beams(batch: Batch, origin: NDArray[np.float64]) -> NDArray[Any]:
    rows = []
    for light in (
        member._row(k) for member, count in zip(batch.members, batch.counts, strict=True) for k in range(count)
    ):
        try:
            position, intensity, axis, angle = light.beam()
            rows.append([*Vec3(*position), *(Vec3(0.0, 0.0, 0.0) + intensity), *Vec3(*axis), float(angle)])
        except (TypeError, ValueError) as error:
            raise InvalidValueError(
                f"{batch.form.title}.beam must return (position, intensity, axis, angle): {error}"
            ) from None
    position, intensity, axis, angle = np.hsplit(np.array(rows), [3, 6, 9])
    flatness = np.clip(2.0 - angle / 180.0, 0.0, 1.0)
    beams = np.zeros(len(rows), LIGHT_BOUNDS)
    beams["center"] = position - origin
    beams["lean"] = flatness * axis / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-300)
    beams["power"] = intensity @ np.array(LUMINANCE) / (0.25 + 0.75 * flatness[:, 0])
    return beams
