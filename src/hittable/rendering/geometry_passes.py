"""The passes that come from the one ray through each pixel's centre."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.layouts import MISS
from hittable.cameras.clipped_camera import clipping_of
from hittable.cameras.pixel_rays import PixelRays
from hittable.fields.cached_property import cached_property
from hittable.geometry.hittable import Hittable
from hittable.queries.hits import HIT_ARRAYS
from hittable.queries.query_runner import query_runner
from hittable.queries.ray_arrays import RayArrays
from hittable.queries.stages import IGNORED, RAYS, QueryKind
from hittable.runtime.program import attributes_read
from hittable.runtime.queues import Item, each_item
from hittable.runtime.threads import in_parallel
from hittable.wavefront.alpha import AlphaTest, alpha_of, material_at
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.hit_record import columns_for
from hittable.wavefront.materials import MATERIAL_COLUMNS
from hittable.wavefront.stages.crossings import classifying_stages

_CHUNK = 16384
_SOURCES = {
    "depth": ("t", np.float32),
    "distance": ("t", np.float32),
    "position": ("point", np.float64),
    "normal": ("normal", np.float32),
    "uv": ("uv", np.float32),
    "object_id": ("object_id", np.int32),
    "primitive": ("primitive", np.int32),
}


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

    def prepare(self) -> None:
        """Compile the camera's rays."""
        PixelRays(self._scene.camera, (1, 1))

    def cast(self, origins: NDArray[np.float64], directions: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """Cast rays of the scene's present camera, between its clipping planes."""
        span: Any = 0.0, np.inf
        if clipping := clipping_of(self._scene.camera):
            span = np.divide.outer((clipping.near, clipping.far), np.maximum(directions @ clipping.axis, 1e-6))
        rays = RayArrays("render", origins=origins, directions=directions, t_min=span[0], t_max=span[1])
        return self._runner.for_each_ray(rays, HIT_ARRAYS)

    def traced(self, names: Collection[str]) -> dict[str, NDArray[Any]]:
        """Return those passes, for the scene's present camera."""
        camera, (width, height) = self._scene.camera, self._scene.size
        rays, axis = PixelRays(camera, (width, height)), camera.depth_axis()
        tails = {name: HIT_ARRAYS[_SOURCES[name][0]][1] for name in names}
        passes = {name: np.empty((width * height, *tail), _SOURCES[name][1]) for name, tail in tails.items()}

        def trace(start: int) -> None:
            end = min(start + _CHUNK, width * height)
            origins, directions = rays.between(start, end)
            hits = self.cast(origins, directions)
            for name, array in passes.items():
                array[start:end] = _depth(hits["t"], directions, axis) if name == "depth" else hits[_SOURCES[name][0]]

        in_parallel(trace, range(0, width * height, _CHUNK), self._scene.threads)
        return {name: array.reshape(height, width, *tails[name]) for name, array in passes.items()}


def _depth(distances: NDArray[np.float64], directions: NDArray[np.float64], axis: Any) -> NDArray[np.float64]:
    if axis is None:
        return distances
    return distances * np.where(np.isfinite(distances), np.einsum("nk,k->n", directions, axis), 1.0)
