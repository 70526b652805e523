"""Far-off geometry is moved near zero in float64 before it is narrowed to float32."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hittable.fields.field import fields_of
from hittable.fields.kinds import Kind, Varying
from hittable.fields.plugin import Plugin
from hittable.scene.sites import finite_sample, without_outliers

_NEAR = 16
"""Within this many of its sizes of zero, geometry stays where it is."""

_IN_SIGHT = 256
"""An origin suits a viewpoint that is within this many times the distance of the nearest thing."""

Movable = TypeVar("Movable", bound=Plugin)


def origins_near(centers: NDArray[np.float64], sizes: Any) -> NDArray[np.float64]:
    """Return an origin near each centre, or 0. It is a multiple of a power of two, which keeps round numbers round."""
    grid = np.exp2(np.ceil(np.log2(np.maximum(sizes, 1e-30))))
    is_far = np.abs(centers).max(axis=-1, keepdims=True) > _NEAR * grid
    return np.where(is_far, np.round(centers / grid) * grid + 0.0, 0.0)


def origin_of(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return an origin near a finite box, or near each of several."""
    low, high = boxes[..., :3], boxes[..., 3:]
    return origins_near((low + high) / 2, (high - low).max(axis=-1, keepdims=True))


def origin_among(boxes: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return an origin near the smaller of the (N, 6) boxes, which need the precision; None if none is bounded."""
    boxes = without_outliers(finite_sample(boxes))
    if not len(boxes):
        return None
    sizes = (boxes[:, 3:] - boxes[:, :3]).max(axis=1)
    small = sizes <= np.median(sizes)
    centers = (boxes[small, :3] + boxes[small, 3:]) / 2
    middle = np.median(centers, axis=0)
    return origins_near(middle, max(sizes[small].max(), np.median(np.abs(centers - middle).max(axis=1))))


def origin_seen_from(
    viewpoint: NDArray[np.float64], boxes: NDArray[np.float64], usual: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the `usual` origin, or one by the nearest of some finite boxes if that would be too coarse from here."""
    reaches = np.maximum(viewpoint - boxes[:, :3], boxes[:, 3:] - viewpoint).max(axis=1)
    is_coarse = np.abs(viewpoint - usual).max() > _IN_SIGHT * reaches.min(initial=np.inf)
    return origin_of(boxes[reaches.argmin()]) if is_coarse else usual


def points_of(plugin: Plugin) -> list[Any]:
    """Return the values of an object's `Point` fields, and of its textures'. Without any, it cannot be moved."""
    found = []
    for field in fields_of(plugin) if plugin._is_movable else ():
        value = getattr(plugin, field.name)
        if value is not None:
            found += [value] if field.kind is Kind.POINT else points_of(value) if isinstance(value, Varying) else []  # type: ignore[arg-type]
    return found


def recentred(plugin: Movable, origin: NDArray[np.float64]) -> Movable:
    if not (origin.any() and plugin._is_movable):
        return plugin
    changes = {}
    for field in fields_of(plugin):
        value = getattr(plugin, field.name)
        if field.kind is Kind.POINT and value is not None:
            changes[field.name] = np.asarray(value) - origin
        elif isinstance(value, Varying):
            changes[field.name] = recentred(value, origin)  # type: ignore[type-var]
    return plugin._replace(**changes) if changes else plugin
