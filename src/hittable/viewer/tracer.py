"""One scene, built once, and traced from wherever the viewer stands."""

import dataclasses
import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.film.film import Film
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.integrators.guides import Guide
from hittable.integrators.pipeline import Pipeline
from hittable.kernel import Vec3
from hittable.queries.cast_program import casts_of
from hittable.queries.hits import HIT_ARRAYS
from hittable.queries.ray_arrays import RayArrays
from hittable.rendering.executors.threads import IntegratorProgram, ThreadExecutor
from hittable.rendering.geometry_passes import GeometryPasses
from hittable.rendering.settings import Settings, settings_for
from hittable.runtime.program import Program
from hittable.runtime.threads import thread_count
from hittable.scene.scene import Scene
from hittable.viewer.rig import Rig

_DEFAULT_SIZE = 960, 720
_MOST_PIXELS = 1920 * 1200
_FEWEST_SAMPLES = 1024


class Tracer:
    """Making one compiles what the picture needs. What the passes need waits until they are asked for."""

    def __init__(self, scene: Scene, arguments: dict[str, Any], is_framed: bool) -> None:
        self.settings = _settings(scene, arguments)
        self.threads, (width, height) = thread_count(self.settings.threads), self.settings.size
        self._pipeline = Pipeline(scene, self.settings)
        self._executors: dict[Hashable, tuple[ThreadExecutor, IntegratorProgram]] = {}
        self.faults, camera = self._pipeline.world.faults, self._pipeline.camera
        self.executor(camera, (1, 1), "picture")
        is_automatic = is_framed or scene.camera is None
        self.rig = Rig(scene, camera, width / height, is_automatic, lambda *rays: self._cast(*rays)["t"])

    def executor(self, camera: BaseCamera, size: tuple[int, int], layer: str) -> ThreadExecutor:
        """With a new film. Crews last as long as the process, since closing one stops its program for good."""
        is_albedo = layer == "albedo"
        key = self._pipeline.aim(camera, size), is_albedo
        if key not in self._executors:
            routine = self._pipeline.guide(Guide.ALBEDO_PASS) if is_albedo else self._pipeline.picture()
            self._executors[key] = ThreadExecutor(routine, (1, 1), self.threads), routine
        executor, routine = self._executors[key]
        executor.film = Film(size, routine.planes)
        return executor

    def geometry(self, camera: BaseCamera, size: tuple[int, int], layer: str) -> NDArray[Any]:
        return GeometryPasses(self._casting[0], camera, size, [layer]).traced(self.threads)[layer]

    def object_at(self, camera: BaseCamera, x: float, y: float) -> tuple[Vec3, dict[str, Any]] | None:
        """The point that a place in the picture shows, and what the page says about it."""
        origin, direction = self.rig.ray(camera, x, y)
        hit = {name: array[0] for name, array in self._cast(np.array([origin]), np.array([direction])).items()}
        if hit["object_id"] < 0:
            return None
        item, point = self._casting[1][hit["object_id"]], Vec3(*hit["point"].tolist())
        decimals = max(3 - math.floor(math.log10(hit["t"])), 0)
        details = {"Class": type(_unwrapped(item)).__name__, "Object id": str(hit["object_id"])}
        if hit["primitive"] > 0 or isinstance(_unwrapped(item), Mesh):
            details["Primitive"] = str(hit["primitive"])
        details["Point"] = " ".join(f"{number:z.{decimals}f}" for number in point)
        details["Distance"] = f"{hit['t']:.{decimals}f}"
        return point, {"name": item.name or f"Unnamed {details['Class']}", "details": details}

    @cached_property
    def _casting(self) -> tuple[Program, list[Hittable]]:
        objects, ids = self._pipeline.world.visible_objects()
        return self._pipeline.casting(ids), objects

    def _cast(self, origins: Floats, directions: Floats) -> dict[str, NDArray[Any]]:
        rays = RayArrays("view", origins=origins, directions=directions, t_min=0.0, t_max=np.inf)
        return casts_of(self._casting[0], 1).for_each_ray(rays, HIT_ARRAYS)


def _unwrapped(item: Hittable) -> Hittable:
    """What an instance, or a group of one, stands for."""
    while len(children := item._children()) == 1:
        item = children[0]
    return item


def _settings(scene: Scene, arguments: dict[str, Any]) -> Settings:
    """The scene's own, but for the rules for stopping, and at a size that a screen can show."""
    own = settings_for(scene, arguments)
    has_size = "size" in scene.settings | arguments or (scene.camera and scene.camera.native_image_size())
    width, height = own.size if has_size else _DEFAULT_SIZE
    shrink = max(math.sqrt(width * height / _MOST_PIXELS), 1.0)
    size = max(round(width / shrink), 1), max(round(height / shrink), 1)
    samples = max(scene.settings.get("samples") or 0, _FEWEST_SAMPLES)
    return dataclasses.replace(own, size=size, samples=samples, noise=0.0, time_limit=math.inf, device="cpu")
