"""Where photons are aimed: at patches of the faces of the boxes around specular surfaces.

A photon is made by sampling the lights from a point on a patch, as next event estimation does, and then runs from the
light toward that point. So every kind of light emits photons, and only toward what matters. Each ray that crosses a
box leaves it through one point, and a photon counts only if its first hit lies in its own box and in no earlier one.

Pilot passes find the patches that light the view, and how many photons they are worth: from one for each 128 samples to
one for each two. Narrow beams and lamps close to a box have their patches cut small beforehand, since a pilot would
miss them.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.parts import LARGEST_COORDINATE
from hittable.compiler.intrinsics.memory import VECTOR, allocate, layout
from hittable.fields.methods import provides
from hittable.lights.light import Light
from hittable.wavefront.boxes import Corners, half_areas
from hittable.wavefront.caustics.photon_grid import View

PATCH = layout(corner=VECTOR, box="i4", across=VECTOR, first="i4", up=VECTOR, count="i4", normal=VECTOR, area="f4")
"""A rectangle, and its range of a round's photons. `normal` points out of its box."""

_MOST_SHELLS = 6
_DEFENSIVE = 0.15
"""The share of photons that is spread evenly over the patches, for the caustics that the pilot pass has missed."""

_SPLIT = 4
_MOST_REFINED = 256
"""How many patches may be added for narrow beams and close lights."""

_CLEARANCE = 8
"""In a light's radii. From a face much closer than this, nearly all samples of the light would be grazing ones."""


def clear_of_lights(boxes: Corners, bounds: NDArray[Any]) -> Corners:
    """Grow the boxes that area lights are in or close to, so that photons leave them far from those lights."""
    for center, radius in zip(bounds["center"], np.sqrt(bounds["radius_squared"]), strict=True):
        is_close = np.linalg.norm(center - np.clip(center, boxes[:, :3], boxes[:, 3:]), axis=1) < 2 * radius
        low, high = center - _CLEARANCE * radius, center + _CLEARANCE * radius
        grown = np.hstack([np.minimum(boxes[:, :3], low), np.maximum(boxes[:, 3:], high)])
        boxes = np.where(is_close[:, None], grown, boxes)
    return boxes


def nested_about(view: View, boxes: Corners, scene: Corners) -> Corners:
    """Replace each box that is far larger than the view, as a sea's is, by parts of it that grow outward from there."""
    nested, scene_size = [], np.linalg.norm(scene[3:] - scene[:3])
    is_everywhere = np.abs(boxes).min(axis=1) >= LARGEST_COORDINATE  # a plane's box says nothing of where it is
    foci, radii = _nearest_views(view, np.where(is_everywhere[:, None], scene, boxes), scene)
    for box, focus, radius in zip(boxes, foci, np.maximum(radii, is_everywhere * scene_size / 2), strict=True):
        reach = min(np.abs(box - np.tile(focus, 2)).max(), max(256 * radius, 4 * scene_size))
        count = int(np.clip(np.log(reach / radius) / np.log(4.0), 0, _MOST_SHELLS))
        for half in np.geomspace(reach, radius, count + 1):
            cube = np.concatenate([focus - half, focus + half])
            part = np.concatenate([np.maximum(box[:3], cube[:3]), np.minimum(box[3:], cube[3:])])
            nested.append(part + 1e-4 * half * np.array([-1, -1, -1, 1, 1, 1]))
    return np.array(nested)[np.argsort(half_areas(np.array(nested)), kind="stable")]


def _nearest_views(view: View, boxes: Corners, scene: Corners) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return, for each box, the smallest ball on the view's axis that spans the view and reaches well into the box."""

    def radii(t: NDArray[np.float64]) -> Any:
        points = view.eye + t[..., None] * view.axis
        gaps = np.maximum(np.maximum(boxes[:, None, :3] - points, points - boxes[:, None, 3:]), 0.0)
        return np.maximum(np.linalg.norm(gaps, axis=-1), view.radius + min(view.radius_slope, 4.0) * t)

    farthest = np.abs(scene - np.tile(view.eye, 2)).max()
    low, high = np.zeros(len(boxes)), np.full(len(boxes), 2 * farthest) + 100 * radii(np.zeros((len(boxes), 1)))[:, 0]
    for _ in range(4):  # the radius is convex in t
        t = np.linspace(low, high, 33, axis=1)
        best, step = t[np.arange(len(t)), radii(t).argmin(axis=1)], (high - low) / 32
        low, high = np.maximum(best - step, 0.0), best + step
    return view.eye + best[:, None] * view.axis, np.maximum(3 * radii(best[:, None])[:, 0], 1e-3 * farthest + 1e-30)


def faces_of(boxes: Corners) -> NDArray[Any]:
    patches, axes = np.zeros((len(boxes), 2, 3), PATCH), np.identity(3)
    edges = (boxes[:, 3:] - boxes[:, :3])[:, None, None] * axes
    patches["corner"] = boxes[:, None, None, :3] + edges * np.array([0, 1])[:, None, None]
    patches["across"], patches["up"] = np.roll(edges, 1, axis=2), np.roll(edges, 2, axis=2)
    patches["box"], patches["normal"] = np.arange(len(boxes))[:, None, None], [-axes, axes]
    return patches.ravel()


def subdivided(
    patches: NDArray[Any], weights: NDArray[np.float64], is_split: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Split some patches, and share out their weights."""
    parts = np.repeat(patches[is_split], _SPLIT * _SPLIT).reshape(-1, _SPLIT, _SPLIT)
    parts["across"] /= _SPLIT
    parts["up"] /= _SPLIT
    parts["corner"] += parts["across"] * np.arange(_SPLIT)[:, None] + parts["up"] * np.arange(_SPLIT)[:, None, None]
    shares = np.repeat(weights[is_split] / _SPLIT**2, _SPLIT**2)
    return np.concatenate([patches[~is_split], parts.ravel()]), np.concatenate([weights[~is_split], shares])


def refined_near_lights(
    patches: NDArray[Any], lights: Sequence[Light], bounds: NDArray[Any], origin: NDArray[np.float64]
) -> NDArray[Any]:
    """Subdivide the patches whose light comes through a small part of them, which a pilot pass would miss.

    That is so for a narrow beam, and for a light that is close. `bounds` are the lights' LIGHT_BOUNDS.
    """
    spots: list[Any] = [x for x in lights if provides(type(x), "beam") and not provides(type(x), "seen_along")]
    beams = sorted((beam for spot in spots if 0.0 < (beam := spot.beam())[3] < 90.0), key=lambda beam: beam[3])
    measures = [
        *(partial(_beam_widths, np.array(apex) - origin, np.array(axis), angle) for apex, _, axis, angle in beams),
        *(partial(_distances, x["center"], math.sqrt(x["radius_squared"])) for x in bounds),
    ]
    most = len(patches) + _MOST_REFINED
    for measure in measures:
        while len(patches) < most:
            is_split = (patches["across"] + patches["up"]).max(axis=1) > _SPLIT * measure(patches)
            if not is_split.any():
                break
            patches = subdivided(patches, np.zeros(len(patches)), is_split)[0]
    return patches


def _beam_widths(apex: NDArray[np.float64], axis: NDArray[Any], angle: float, patches: NDArray[Any]) -> Any:
    """Return a cone's width where it leaves by each patch, or infinity if it does not."""
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = patches["normal"] @ axis
        lengths = _heights(apex, patches) / slopes
        radii = math.tan(math.radians(angle / 2)) * lengths * np.linalg.norm(axis)
        return np.where((slopes > 0.0) & (_gaps(apex + lengths[:, None] * axis, patches) < radii), 2 * radii, np.inf)


def _distances(center: NDArray[Any], radius: float, patches: NDArray[Any]) -> Any:
    """Return how far each patch is from a light, but at least its radius, or infinity if no light leaves by it."""
    return np.where(_heights(center, patches) > 0.0, np.maximum(_gaps(center, patches), radius), np.inf)


def _heights(point: NDArray[Any], patches: NDArray[Any]) -> Any:
    return ((patches["corner"] - point) * patches["normal"]).sum(axis=1)


def _gaps(points: NDArray[Any], patches: NDArray[Any]) -> Any:
    low = patches["corner"].astype(np.float64)
    return np.linalg.norm(points - np.clip(points, low, low + patches["across"] + patches["up"]), axis=1)


def shared_out(patches: NDArray[Any], weights: NDArray[np.float64], photons: int) -> NDArray[Any]:
    """Give the patches about so many photons, by their weights. A last entry with no area takes any further ones."""
    shares = weights / weights.sum() if weights.any() else np.full(len(patches), 1 / len(patches))
    counts = ((1 - _DEFENSIVE) * shares + _DEFENSIVE / len(patches)) * (photons - len(patches))
    table = allocate(len(patches) + 1, PATCH)
    table[:-1], table["count"] = patches, np.concatenate([counts.astype(np.int32) + 1, [1]])
    table["first"] = table["count"].cumsum() - table["count"]
    table["area"] = np.linalg.norm(table["across"].astype(float), axis=1) * np.linalg.norm(
        table["up"].astype(float), axis=1
    )
    return table
