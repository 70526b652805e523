"""The levels of combined solids and of cut-aways."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.kernels import kernel
from hittable.scene.contents import Operation, check_count, joined
from hittable.tracing import carving
from hittable.tracing.layouts import CAP, CARVED, INVERTED
from hittable.tracing.level import Level, Store
from hittable.tracing.surfaces import ROUNDING
from hittable.tracing.walking import Walk


def combination_level(store: Store, operation: Operation, first: Level, second: Level | None) -> Level:
    box, origin, sites = first.placed_box, first.origin, [first.sites]
    if second is not None:
        sites.append(second.sites.copy())
        if operation is Operation.DIFFERENCE:
            sites[1]["flags"] ^= INVERTED
        else:
            if _size(second.box) < _size(first.box):
                origin = second.origin
            low = np.maximum(box[:3], second.placed_box[:3])
            box = np.concatenate([low, np.maximum(low, np.minimum(box[3:], second.placed_box[3:]))])
    fields = {"first": _operand(first, origin, 0), "operation": operation}
    if second is not None:
        fields["second"] = _operand(second, origin, len(first.sites))
    return _level(store, "CSG", carving.walk_combination, carving.in_combination, fields, origin, box, sites)


def cut_level(store: Store, whole: Level, point: NDArray[np.float64], normal: NDArray[np.float64]) -> Level:
    """Each site has a twin for its cap, which keeps the material and the id, and holds the plane in its own frame."""
    caps, origin = whole.sites.copy(), whole.origin
    gradient = normal @ caps["matrix"][:, :3, :3]
    heights = (point - caps["matrix"][:, :3, 3]) @ normal
    caps["cap"] = np.column_stack([gradient, heights]) / np.linalg.norm(gradient, axis=1, keepdims=True)
    caps["flags"] = CAP
    fields = {"first": _operand(whole, origin, 0), "normal": normal, "caps": len(caps)}
    fields["height"] = normal @ (point - origin)
    return _level(
        store, "clipped", carving.walk_cut, carving.in_cut, fields, origin, whole.placed_box, [whole.sites, caps]
    )


def _size(box: NDArray[np.float64]) -> float:
    return float((box[3:] - box[:3]).max())


def _operand(level: Level, origin: NDArray[np.float64], first_site: int) -> tuple[Any, ...]:
    return level.target, level.origin - origin, np.identity(3), first_site, level.row


def _level(
    store: Store,
    title: str,
    walk: Callable[..., Any],
    inside: Callable[..., Any],
    fields: dict[str, Any],
    origin: NDArray[np.float64],
    placed_box: NDArray[np.float64],
    some_sites: list[NDArray[Any]],
) -> Level:
    check_count(sum(map(len, some_sites)))
    box, sites = placed_box - np.tile(origin, 2), joined(some_sites)
    magnitude = np.abs(box[np.isfinite(box)]).max(initial=0.0)
    sites["flags"] |= CARVED
    # A ray is rounded in this frame too, which a hit's own matrix knows nothing of.
    shrinking = np.abs(np.linalg.inv(sites["matrix"][:, :3, :3])).max(axis=(1, 2), initial=0.0)
    sites["slack"] = np.maximum(sites["slack"], 6.0 * ROUNDING * magnitude * shrinking)
    record = {"walk": kernel(title, walk).address, "magnitude": magnitude, **fields}
    target = store.hold(carving.NODE, [record], [lambda: kernel(title, inside)])
    store.allow_point_queries()
    return Level(target, Walk.OTHER, origin, box, sites)
