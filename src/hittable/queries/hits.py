"""The results of casting many rays, and of searching from many points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.geometry.hittable import Hittable

if TYPE_CHECKING:
    from hittable.queries.kept_rays import Detail, KeptRays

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

CROSSING_ARRAYS: ArrayTypes = {**PLACED_HIT_ARRAYS, "ray": (np.int64, ())}
NEAREST_ARRAYS: ArrayTypes = {name: HIT_ARRAYS[name] for name in ("t", "point", "normal", "primitive", "object_id")}


@dataclass(frozen=True, eq=False, repr=False)
class Hits:
    """Arrays with the shape of the rays.

    t, point: float64, with `origin + t * direction == point`. On a miss they are inf and NaN.
    normal: the shading normal, facing the ray; zero on a miss.
    front_face: whether the ray came from outside.
    uv: texture coordinates.
    primitive: your own row or face number; -1 on a miss.
    object_id: an index into the caster's `objects`; -1 on a miss.

    `geometric_normal` and `albedo` do not change if you change the rays or these arrays before you read them.
    Read them before you pickle the hits. A cast that does not read `albedo` compiles no material, and a material
    without `albedo_at` gives the mean weight of 256 calls of `scatter`.

    `normal`, `geometric_normal`, `uv` and `albedo` are float32. On a miss `uv` is zero, and `front_face` is false.
    """

    t: NDArray[np.float64]
    point: NDArray[np.float64]
    normal: NDArray[np.float32]
    front_face: NDArray[np.bool_]
    uv: NDArray[np.float32]
    primitive: NDArray[np.int32]
    object_id: NDArray[np.int32]
    _objects: Sequence[Hittable] = field(kw_only=True)
    _kept: "KeptRays | None" = field(kw_only=True, default=None)

    @cached_property
    def name(self) -> NDArray[np.object_]:
        """Each object's name; None on a miss, and for an object without one."""
        return _names(self._objects, self.object_id)

    @cached_property
    def geometric_normal(self) -> NDArray[np.float32]:
        """The surface's own normal, without smoothing, facing the ray; zero on a miss. It is found when first read."""
        return self._detail("geometric_normal")

    @cached_property
    def albedo(self) -> NDArray[np.float32]:
        """The share of linear RGB light that the material scatters; zero on a miss. It is found when first read."""
        return self._detail("albedo")

    def _detail(self, name: "Detail") -> NDArray[np.float32]:
        if self._kept is None:
            raise InvalidValueError(f"these hits were pickled or deep-copied; read {name} before that, to keep it")
        return self._kept.evaluate(name)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        count = np.count_nonzero(np.asarray(self.object_id) >= 0)
        return f"<{type(self).__name__} of shape {self.t.shape}: {count} hit>"


@dataclass(frozen=True, eq=False, repr=False)
class Crossings(Hits):
    """Flat arrays of every crossing, by ray and then by t.

    ray: whose it is, as an index into the broadcast rays once they are flattened.
    """

    ray: NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class NearestPoints:
    """The nearest point of any surface to each of some points, as arrays with the shape of those.

    point, distance: float64. In an empty world they are NaN and inf.
    normal: the outward geometric normal there; on an edge, that of one of its faces.
    primitive: your own row or face number; -1 if nothing is found.
    object_id: an index into the caster's `objects`; -1 if nothing is found.
    """

    point: NDArray[np.float64]
    distance: NDArray[np.float64]
    normal: NDArray[np.float32]
    primitive: NDArray[np.int32]
    object_id: NDArray[np.int32]
    _objects: Sequence[Hittable] = field(kw_only=True)

    @cached_property
    def name(self) -> NDArray[np.object_]:
        """Each object's name; None for an object without one."""
        return _names(self._objects, self.object_id)

    def __repr__(self) -> str:
        return f"<NearestPoints of shape {self.distance.shape}>"


def _names(objects: Sequence[Hittable], object_id: NDArray[np.int32]) -> NDArray[np.object_]:
    names = np.array([*(item.name for item in objects), None], object)
    return np.asarray(names[np.asarray(object_id)], object)
