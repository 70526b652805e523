"""Deciding which lights are so small that their caustics need photons."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import LUMINANCE
from hittable.fields.methods import provides
from hittable.kernel import Vec3
from hittable.lights.light import Light
from hittable.scene.sites import union
from hittable.textures.evaluation import with_held_textures
from hittable.wavefront.boxes import Corners, are_inside
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.environment import EnvironmentLight
from hittable.wavefront.lights.light_bounds import bounds_of

Points = NDArray[np.float64]
Falloff = Callable[[Points], NDArray[np.float64]]

SMALL_SOLID_ANGLE = 0.02
"""The solid angle, in steradians, below which a scene's only light is left to photons."""

_LEAST_SHARE = 0.02
"""Lights that a path can hit get photons only if the small ones give this share of the irradiance."""

_MOST_LIGHTS, _BRIGHTEST = 64, 16
_BACKGROUND_POINTS = 32


def irradiance_if_small(
    boxes: Corners,
    lit_region: Corners,
    origin: NDArray[np.float64],
    area_lights: Sequence[AreaLights],
    lights: Sequence[Light],
    environment: EnvironmentLight | None,
) -> float | None:
    """Return the irradiance around the casters in some boxes, or None if no light is small enough to need photons.

    Only the image's noise depends on it, so it is estimated roughly, in plain Python.
    """
    corners = _some_corners(union(boxes))
    falloff = partial(_falloff, boxes, corners, _some_corners(lit_region))
    try:
        samples = [*_of_lights(lights, falloff, corners, origin), *_of_environment(environment)]
    except Exception:  # where compiled code gives NaN, Python raises; and compiling explains any other failure
        samples = [(1.0, math.inf)]
    parts = [np.array(samples).reshape(-1, 2).T, *(_of_area_lights(some, falloff, corners) for some in area_lights)]
    irradiance, radiance = np.concatenate(parts, axis=1)
    total = max(float(irradiance.sum()), 1e-30)
    is_small = _is_small(radiance, total)
    is_needed = np.isinf(radiance).any() or irradiance[is_small].sum() > _LEAST_SHARE * total
    return total if is_needed else None


def brightest_small(bounds: NDArray[Any], irradiance: float) -> NDArray[Any]:
    """Return the brightest few of some LIGHT_BOUNDS, among those that photons serve under this irradiance."""
    small = bounds[_is_small(_radiance(bounds), irradiance)]
    return small[np.argsort(-small["power"], kind="stable")[:_BRIGHTEST]]  # type: ignore[no-any-return]


def _is_small(radiance: NDArray[np.float64], irradiance: float) -> Any:
    return radiance > 0.5 * irradiance / SMALL_SOLID_ANGLE


def _radiance(bounds: NDArray[Any]) -> Any:
    return bounds["power"].astype(np.float64) / (3 * bounds["radius_squared"].astype(np.float64) + 1e-200)


def _some_corners(box: Corners) -> Points:
    return np.array(list(itertools.product(*zip(box[:3], box[3:], strict=True))))[[0, 3, 5, 6]]


def _squared_distances(positions: Points, corners: Points) -> Any:
    return np.median(np.square(positions[:, None] - corners).sum(axis=2), axis=1)


def _luminance(color: Any) -> float:
    return float(np.nan_to_num(np.dot(np.zeros(3) + color, LUMINANCE), posinf=0.0))


def _of_lights(
    lights: Sequence[Light], falloff: Falloff, points: Points, origin: Points
) -> Iterator[tuple[float, float]]:
    """Yield the irradiance and the radiance of some of the lights."""
    for k, light in enumerate(lights):
        value = pdf = 0.0
        has_disc = provides(type(light), "seen_along")
        if has_disc or k < _MOST_LIGHTS:
            single = with_held_textures(light)
            samples = [single.illuminate(Vec3(*point), Vec3(0.5, 0.5, 0.5)) for point in (points + origin).tolist()]
            value, pdf = float(np.median([_luminance(sample[2]) for sample in samples])), samples[0][3]
            if (distance := samples[0][1]) < math.inf:
                value *= falloff(points[:1] + distance * np.array(samples[0][0]))[0]
        yield value, value * pdf if has_disc and pdf > 0.0 else math.inf


def _of_environment(environment: EnvironmentLight | None) -> Iterator[tuple[float, float]]:
    background: Any = environment and environment.background.batch.members[0]
    for k in range(_BACKGROUND_POINTS if background else 0):
        direction, pdf = background.sample(Vec3((k + 0.5) / _BACKGROUND_POINTS, k * 0.618034 % 1.0, k * 0.414214 % 1.0))
        if pdf > 0.0:
            radiance = _luminance(background.radiance(Vec3(*direction)))
            yield 0.25 * radiance / (pdf * _BACKGROUND_POINTS), radiance


def _of_area_lights(lights: AreaLights, falloff: Falloff, points: Points) -> NDArray[np.float64]:
    step = max(len(lights.measured) // 4096, 1)
    bounds = bounds_of(lights.measured[::step])
    power, center, squared = (bounds[name].astype(np.float64) for name in ("power", "center", "radius_squared"))
    distances = _squared_distances(center, points) + squared
    return np.array([0.5 * step * falloff(center) * power / distances, _radiance(bounds)])


def _falloff(boxes: Corners, corners: Points, lit_corners: Points, positions: Points) -> NDArray[np.float64]:
    """Return a factor for the irradiance of lights at some positions. One in a bulb shines on things far from it."""
    ratios = _squared_distances(positions, corners) / np.maximum(_squared_distances(positions, lit_corners), 1e-200)
    return np.where(are_inside(boxes, positions), np.clip(ratios, 0.01, 1.0), 1.0)
