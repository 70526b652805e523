"""The passes that come from the one ray through each pixel's centre."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.layouts import MISS
from hittable.accel.rays import ray_set
from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.pixel_rays import PixelRays
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.queries.cast_program import casts_of
from hittable.queries.hits import HIT_ARRAYS
from hittable.queries.ray_arrays import RayArrays
from hittable.queries.stages import IGNORED
from hittable.runtime.program import Program
from hittable.runtime.threads import in_parallel
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.job import JOB
from hittable.wavefront.stages.sorting import material_at
from hittable.wavefront.stages.textures import material_in
from hittable.wavefront.vertex import coverage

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


def ignore_cut_outs(first: Pointer, second: Pointer, form: Form, smooth: bool) -> None:
    """Of one shader's surfaces, have the rays pass those that are less than half opaque."""
    count, rays = ray_set(second)
    each(0, count[0], _ignore_cut_out, rays, first.cast(JOB)[0], form, smooth)


def _ignore_cut_out(span: Span, rays: Any, job: Any, form: Form, smooth: bool) -> None:
    item = rays[span]
    if item.ray.placement != MISS:
        shader, row = material_at(job, item.surface)
        if shader == job.first_shader:
            hit = hit_on(item.surface, item.ray.direction, item.ray.t, job.shift, smooth)
            if coverage(material_in(form, job, row, hit)[0], hit.front_face) < 0.5:
                item.surface.error = IGNORED


class GeometryPasses:
    """`program` casts the rays."""

    def __init__(self, program: Program, camera: BaseCamera, size: tuple[int, int], names: Collection[str]) -> None:
        self._program, self._size, self._names = program, size, names
        self._rays = PixelRays(camera, size)
        self._axis = camera.depth_axis()

    def traced(self, threads: int) -> dict[str, NDArray[Any]]:
        (width, height), casts = self._size, casts_of(self._program, 1)
        tails = {name: HIT_ARRAYS[_SOURCES[name][0]][1] for name in self._names}
        passes = {name: np.empty((width * height, *tail), _SOURCES[name][1]) for name, tail in tails.items()}

        def trace(start: int) -> None:
            end = min(start + _CHUNK, width * height)
            origins, directions = self._rays.between(start, end)
            rays = RayArrays("render", origins=origins, directions=directions, t_min=0.0, t_max=np.inf)
            hits = casts.for_each_ray(rays, HIT_ARRAYS)
            for name, array in passes.items():
                array[start:end] = self._depth(hits["t"], directions) if name == "depth" else hits[_SOURCES[name][0]]

        in_parallel(trace, range(0, width * height, _CHUNK), threads)
        return {name: array.reshape(height, width, *tails[name]) for name, array in passes.items()}

    def _depth(self, distances: NDArray[np.float64], directions: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._axis is None:
            return distances
        return distances * np.where(np.isfinite(distances), np.einsum("nk,k->n", directions, self._axis), 1.0)
