"""Ray queries from NumPy."""

import functools
import math
from collections.abc import Iterable
from typing import Any, Literal, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.accel.accelerator import Accelerator
from hittable.fields.possible_reads import possible_reads
from hittable.fields.staleness import forget_stale
from hittable.geometry.group import as_world
from hittable.geometry.hittable import Hittable
from hittable.queries.hits import NEAREST_ARRAYS, PLACED_HIT_ARRAYS, ArrayTypes, Crossings, Hits, NearestPoints
from hittable.queries.kept_rays import Detail, KeptRays, Runner
from hittable.queries.query_runner import query_runner
from hittable.queries.ray_arrays import RayArrays
from hittable.queries.stages import QueryKind
from hittable.runtime.names import device_named
from hittable.runtime.threads import thread_count
from hittable.scene.origin import origin_seen_from
from hittable.scene.scene import Scene
from hittable.scene.sites import sites_of, union

_BOOLEAN: ArrayTypes = {"front_face": (np.bool_, ())}
_Query = QueryKind | Detail | Literal["nearest", "signed_distance"]


class _OnGpu(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


Numbers = ArrayLike | _OnGpu


class RayCaster:
    """Traces many rays at once, compiled, through a snapshot of `world`.

    Origins and directions are arrays of shape (..., 3). They broadcast against each other, `t_min` and `t_max`.
    A hit has `t_min < t < t_max`, in lengths of its direction. A surface that passes within rounding of either end is
    not hit, so a ray may start or end at a returned point. A ray that is infinite, NaN or without a direction misses.

    threads: how many to use; None is every core.
    device: "cpu", "cuda" or a GPU such as "cuda:1". If an argument is an array on the GPU, so are the results.

    `objects` lists what `object_id` refers to: each outermost named hittable, and each shape or mesh outside those.
    One that is instanced is there once for each instance.

    - Materials do not change what is hit, so glass, `opacity` and `backface` do not let a ray through. What moves is
      seen where it is at time 0.
    - Of faces that coincide, `cast` gives one that faces the ray, and of several, that of the last object. So does
      `Hittable.hit`, while `cast_all` gives them all.
    - Rounding is about a millionth of a shape's coordinates. A returned `t` may be the next `t_min`, which may be
      negative but not -inf.
    - Hits are found in float32 and refined in float64. A distant origin costs no precision unless the world is
      unbounded. If the world has clusters of objects that are very far apart, each call is precise at the one where
      most of its rays start. With arrays on a GPU, that is the cluster with the most objects.
    - Only the results, which keep a copy of the arguments, take memory in proportion to the number of rays.
    - Several threads may share a caster, but each process must make its own.
    """

    objects: tuple[Hittable, ...]

    def __init__(
        self, world: Hittable | Iterable[Hittable] | Scene, *, threads: int | None = None, device: str = "cpu"
    ) -> None:
        self._threads = thread_count(threads)
        forget_stale()
        self._use(Accelerator(as_world("RayCaster", "world", world), self._threads, device_named(device)))

    def _use(self, world: Accelerator) -> None:
        self._world, self._reads = world, possible_reads(form.cls for form in world.kinds if form)
        self.objects = world.ids.objects()
        boxes = self._world.root.item_boxes
        self._sites = np.array([union(boxes[site]) for site in sites_of(boxes) if len(site)]).reshape(-1, 6)
        self._worlds = {self._world.origin.tobytes(): self._world}
        self._runners: dict[tuple[Accelerator, _Query], Runner] = {}

    def cast(self, origins: Numbers, directions: Numbers, t_min: Numbers = 0.0, t_max: Numbers = math.inf) -> Hits:
        """The closest hit of each ray."""
        rays = RayArrays("cast", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        world = self._world_for(rays, QueryKind.CLOSEST_HIT)
        arrays = self._runner(world, QueryKind.CLOSEST_HIT).for_each_ray(rays, PLACED_HIT_ARRAYS)
        world.faults.warn()
        kept = self._kept(rays, arrays, world, QueryKind.CLOSEST_HIT)
        return Hits(**arrays, _objects=self.objects, _kept=kept)

    def occluded(
        self, origins: Numbers, directions: Numbers, t_min: Numbers = 0.0, t_max: Numbers = math.inf
    ) -> NDArray[np.bool_]:
        """Whether each ray hits anything."""
        rays = RayArrays("occluded", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        return self._answers(rays, QueryKind.ANY_HIT, _BOOLEAN)["front_face"]

    def cast_all(
        self, origins: Numbers, directions: Numbers, t_min: Numbers = 0.0, t_max: Numbers = math.inf
    ) -> Crossings:
        """Every crossing of each ray, in order. An edge or a vertex that faces share is crossed once."""
        rays = RayArrays("cast_all", origins=origins, directions=directions, t_min=t_min, t_max=t_max)
        world = self._world_for(rays, QueryKind.ALL_HITS)
        arrays = self._runner(world, QueryKind.ALL_HITS).crossings(rays)
        world.faults.warn()
        kept = self._kept(rays, arrays, world, QueryKind.ALL_HITS)
        return Crossings(**arrays, _objects=self.objects, _kept=kept)

    def contains(self, points: Numbers) -> NDArray[np.bool_]:
        """Whether each point is inside a solid: a shape with `contains`, a mesh that winds round it, or CSG."""
        given = RayArrays("contains", {"origins": "points"}, origins=points)
        return self._answers(given, QueryKind.CONTAINS, _BOOLEAN)["front_face"]

    def nearest(self, points: Numbers) -> NearestPoints:
        """The nearest point of any surface to each point. Each shape needs `nearest_point`, and CSG is refused.

        Every surface that a ray can hit counts, even one that is buried in another solid of a group. A world with a
        clipped hittable or an `Isosurface` is refused too.

        The search is in float32, so a distance is right to about a millionth of the world's size, wherever that world
        is. A point with NaN gives NaN, and one that is more than 1e18 away gives inf. Give a tilted `Plane` a `point`
        near your points, since its error grows with the distance from that.

        A shape that is scaled unevenly or sheared takes a search of its own: some microseconds a point at scales of 1,
        2 and 3, and up to 30 milliseconds at 1, 1 and 100. It is refused if the ratios of its greatest scale to the
        other two multiply to more than a million. Meshes have neither that cost nor that limit.
        """
        given = RayArrays("nearest", {"origins": "points"}, origins=points)
        arrays = self._answers(given, "nearest", NEAREST_ARRAYS)
        return NearestPoints(distance=arrays.pop("t"), **arrays, _objects=self.objects)

    def signed_distance(self, points: Numbers) -> NDArray[np.float64]:
        """The distance that `nearest` gives, but negative where `contains` is true."""
        given = RayArrays("signed_distance", {"origins": "points"}, origins=points)
        return self._answers(given, "signed_distance", {"t": NEAREST_ARRAYS["t"]})["t"]

    def _answers(self, rays: RayArrays, kind: _Query, types: ArrayTypes) -> dict[str, NDArray[Any]]:
        world = self._world_for(rays, kind)
        arrays = self._runner(world, kind).for_each_ray(rays, types)
        world.faults.warn(stacklevel=4)
        return arrays

    def _kept(self, rays: RayArrays, arrays: dict[str, Any], world: Accelerator, kind: QueryKind) -> KeptRays:
        return KeptRays(rays, arrays, world, self._runner(world, kind), functools.partial(self._runner, world))

    def _world_for(self, rays: RayArrays, kind: _Query) -> Accelerator:
        world = self._world_near(rays)
        # Code that is compiled now has today's globals in it, so its boxes must too.
        if (world, kind) not in self._runners and not self._reads.unchanged():
            forget_stale()
            self._use(self._world.rebuilt())
            world = self._world_near(rays)
        return world

    def _world_near(self, rays: RayArrays) -> Accelerator:
        """Return the world about an origin at the site where most of the rays start."""
        if len(self._sites) < 2:
            return self._world
        origin = origin_seen_from(rays.typical_origin(), self._sites, self._world.origin)
        if origin.tobytes() not in self._worlds:
            self._worlds.setdefault(origin.tobytes(), self._world.about(origin))
        return self._worlds[origin.tobytes()]

    def _runner(self, world: Accelerator, kind: _Query) -> Runner:
        if (world, kind) not in self._runners:
            self._runners[world, kind] = _compiled(world, kind, self._threads)
        return self._runners[world, kind]

    def __reduce__(self) -> NoReturn:
        raise TypeError("a RayCaster holds machine code and cannot be pickled; send its world, and make one from that")

    def __repr__(self) -> str:
        return f"<RayCaster of {len(self.objects)} objects>"


def _compiled(world: Accelerator, kind: _Query, threads: int) -> Runner:
    """Compile a query. The code of those that most programs never ask is imported only now."""
    if isinstance(kind, QueryKind):
        return query_runner(world, kind, threads)
    if kind == "albedo":
        from hittable.queries.albedos import albedo_runner

        forget_stale()
        return albedo_runner(world, threads)
    if kind == "geometric_normal":
        from hittable.queries.hit_details import geometric_normal_runner

        return geometric_normal_runner(world, threads)
    from hittable.queries.nearest_points import nearest_runner

    return nearest_runner(world, kind == "signed_distance", threads)
