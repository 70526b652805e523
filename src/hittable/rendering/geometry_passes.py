"""The passes that come from the one ray through each pixel's centre."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.layouts import MISS
from hittable.cameras.base_camera import Floats
from hittable.cameras.clipped_camera import clipping_of
from hittable.cameras.flow import Flow
from hittable.cameras.opencv import calibration_of
from hittable.cameras.pixel_rays import PixelRays
from hittable.fields.cached_property import cached_property
from hittable.geometry.hittable import Hittable
from hittable.images.image import Image
from hittable.images.passes import LABELS, LENGTHS, POSITIONS
from hittable.queries.hits import HIT_ARRAYS, PLACED_HIT_ARRAYS, ArrayTypes
from hittable.queries.query_runner import query_runner
from hittable.queries.ray_arrays import RayArrays
from hittable.queries.stages import IGNORED, RAYS, QueryKind
from hittable.rendering.placed_points import PlacedPoints
from hittable.runtime.program import attributes_read
from hittable.runtime.queues import Item, each_item
from hittable.runtime.threads import in_parallel
from hittable.wavefront.alpha import AlphaTest, alpha_of, material_at
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.hit_record import columns_for
from hittable.wavefront.materials import MATERIAL_COLUMNS
from hittable.wavefront.stages.crossings import classifying_stages

_CHUNK = 32768
_TYPES: ArrayTypes = {
    **dict.fromkeys(LENGTHS, (np.float32, ())),
    **dict.fromkeys(POSITIONS, (np.float64, (3,))),
    **dict.fromkeys(LABELS, (np.int32, ())),
    **dict.fromkeys(("uv", "flow"), (np.float32, (2,))),
    "normal": (np.float32, (3,)),
}
_SOURCES = {"distance": "t", "position": "point", "local_position": "local"}
_PLACED = frozenset({"flow", "local_position", "material_id", "part_id"})
"""These passes need each hit's placement."""


def _ignore_transparent(item: Item, test: AlphaTest) -> None:
    """Have a ray pass a surface of one material group if its alpha is under a half."""
    if item.ray.placement != MISS:
        number, row = test.table.find(item.surface)
        if number == test.number:
            material, front_face = material_at(item.ray, item.surface, test, row)
            if material.to_camera == "hidden" or alpha_of(material, front_face) < 0.5:
                item.surface.error = IGNORED


class GeometryPasses:
    """Casts rays to the first surface that is mostly opaque. `objects` lists what their `object_id` refers to."""

    def __init__(self, scene: CompiledScene) -> None:
        self._scene, materials = scene, scene.materials
        filters = [
            each_item(x.form.title, RAYS, _ignore_transparent, AlphaTest.of(x, materials))
            for x in materials.groups
            if x.has_alpha
        ]
        filters += classifying_stages(RAYS, scene)
        columns = columns_for(attributes_read(filters, scene.device), materials.has_shading_normals) | MATERIAL_COLUMNS
        columns = columns if filters else frozenset()
        self._runner = query_runner(scene.accelerator, QueryKind.CLOSEST_HIT, 1, filters, columns)

    @cached_property
    def objects(self) -> tuple[Hittable, ...]:
        return self._scene.accelerator.ids.objects()

    @cached_property
    def _placed(self) -> PlacedPoints:
        return PlacedPoints(self._scene.accelerator)

    def prepare(self, names: Collection[str]) -> tuple[PixelRays, PlacedPoints | None, Flow | None]:
        """Compile what those passes need, which a render does early, so that no error waits for the samples."""
        camera, size, placed = self._scene.camera, self._scene.size, None if _PLACED.isdisjoint(names) else self._placed
        flow = Flow(camera, size, placed.has_motion) if placed and "flow" in names else None
        return PixelRays(camera, size), placed, flow

    def label(self, image: Image) -> None:
        """Tell an image what the ids in its passes stand for, and what a dataset records of its camera."""
        if "object_id" in image:
            image.objects, image._ids = self.objects, self._scene.accelerator.ids
            image._calibration = calibration_of(self._scene.camera, self._scene.size)
        image.parts = self._placed.parts.used if "part_id" in image else ()
        image.materials = self._placed.materials.used if "material_id" in image else ()

    def cast(self, origins: Floats, directions: Floats, arrays: ArrayTypes = HIT_ARRAYS) -> dict[str, NDArray[Any]]:
        """Cast rays of the scene's present camera, between its clipping planes."""
        span: Any = 0.0, np.inf
        if clipping := clipping_of(self._scene.camera):
            span = np.divide.outer((clipping.near, clipping.far), np.maximum(directions @ clipping.axis, 1e-6))
        rays = RayArrays("render", origins=origins, directions=directions, t_min=span[0], t_max=span[1])
        return self._runner.for_each_ray(rays, arrays)

    def traced(self, names: Collection[str], tick: Callable[[], None] = lambda: None) -> dict[str, NDArray[Any]]:
        """Return those passes, for the scene's present camera. `tick` is called now and then, and may raise."""
        rays, placed, flow = self.prepare(names)
        (width, height), axis, passes = self._scene.size, self._scene.camera.depth_axis(), dict[str, NDArray[Any]]()
        for name in names:
            passes[name] = np.empty((width * height, *_TYPES[name][1]), _TYPES[name][0])

        def trace(start: int) -> None:
            tick()
            end = min(start + _CHUNK, width * height)
            origins, directions = rays.between(start, end)
            hits = self.cast(origins, directions, PLACED_HIT_ARRAYS if placed else HIT_ARRAYS)
            hits |= placed.look_up(hits) if placed else {}
            for name, array in passes.items():
                if name == "depth":
                    array[start:end] = _depth(hits["t"], directions, axis)
                elif flow and name == "flow":
                    array[start:end] = flow.of(start, directions, hits["point"], hits["moved"])
                elif placed and name in ("material_id", "part_id"):
                    labels = placed.parts if name == "part_id" else placed.materials
                    array[start:end] = labels.ids(hits["placement"], hits["member"])
                else:
                    array[start:end] = hits[_SOURCES.get(name, name)]

        in_parallel(trace, range(0, width * height, _CHUNK), self._scene.threads)
        return {name: array.reshape(height, width, *array.shape[1:]) for name, array in passes.items()}


def _depth(distances: Floats, directions: Floats, axis: Any) -> Floats:
    if axis is None:
        return distances
    cosines = directions[:, 0] * axis[0] + directions[:, 1] * axis[1] + directions[:, 2] * axis[2]
    return distances * np.where(np.isfinite(distances), cosines, 1.0)
