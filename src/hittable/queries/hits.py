"""The result of casting many rays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hittable.fields.cached_property import cached_property
from hittable.geometry.hittable import Hittable

ArrayTypes = Mapping[str, tuple[type, tuple[int, ...]]]
"""This gives the type of each array, and its shape after that of the rays."""

HIT_ARRAYS: ArrayTypes = {
    "t": (np.float64, ()),
    "point": (np.float64, (3,)),
    "normal": (np.float32, (3,)),
    "front_face": (np.bool_, ()),
    "uv": (np.float32, (2,)),
    "primitive": (np.int32, ()),
    "object_id": (np.int32, ()),
}
PLACED_HIT_ARRAYS: ArrayTypes = {**HIT_ARRAYS, "placement": (np.int32, ()), "part_primitive": (np.int32, ())}
"""These also give each hit as traversal does: its placement, and its face or row in that part. A miss has -1."""

CROSSING_ARRAYS: ArrayTypes = {**HIT_ARRAYS, "ray": (np.int64, ())}


@dataclass(frozen=True, eq=False, repr=False)
class Hits:
    """Arrays with the shape of the rays.

    t, point: float64, with `origin + t * direction == point`. On a miss they are inf and NaN.
    normal: the shading normal, facing the ray; zero on a miss.
    front_face: whether the ray came from outside.
    uv: texture coordinates.
    primitive: your own row or face number; -1 on a miss.
    object_id: an index into the caster's `objects`; -1 on a miss.
    """

    t: NDArray[np.float64]
    point: NDArray[np.float64]
    normal: NDArray[np.float32]
    front_face: NDArray[np.bool_]
    uv: NDArray[np.float32]
    primitive: NDArray[np.int32]
    object_id: NDArray[np.int32]
    _objects: Sequence[Hittable] = field(kw_only=True)

    @cached_property
    def name(self) -> NDArray[np.object_]:
        """Each object's name; None on a miss, and for an object without one."""
        names = np.array([*(item.name for item in self._objects), None], object)
        return np.asarray(names[np.asarray(self.object_id)], object)

    def __repr__(self) -> str:
        count = np.count_nonzero(np.asarray(self.object_id) >= 0)
        return f"<{type(self).__name__} of shape {self.t.shape}: {count} hit>"


@dataclass(frozen=True, eq=False, repr=False)
class Crossings(Hits):
    """Flat arrays of every crossing, by ray and then by t.

    ray: whose it is, as an index into the broadcast rays once they are flattened.
    """

    ray: NDArray[np.int64]
