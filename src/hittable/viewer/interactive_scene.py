"""The viewer's scene, which is built once and rendered from any camera pose."""

import dataclasses
import math
from typing import Any

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.kernel import Vec3
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings, settings_for
from hittable.scene.scene import Scene
from hittable.viewer.camera_controller import CameraController

_DEFAULT_SIZE = 960, 720
_MOST_PIXELS = 1920 * 1200
_FEWEST_SAMPLES = 1024


class InteractiveScene:
    """The viewer's render job, with its camera controls. What a pass needs is compiled when it is first shown."""

    def __init__(self, scene: Scene, arguments: dict[str, Any], is_framed: bool) -> None:
        self.job = job = RenderJob().update(scene, _settings(scene, arguments))
        is_automatic, (width, height) = is_framed or scene.camera is None, job.settings.size
        camera, aspect = job.scene.camera, width / height
        self.controller = CameraController(scene, camera, aspect, is_automatic, lambda *x: job.geometry.cast(*x)["t"])

    def object_at(self, camera: BaseCamera, x: float, y: float) -> tuple[Vec3, dict[str, Any]] | None:
        """Return the point that a place in the image shows, and what the page says about it."""
        origin, direction = self.controller.ray(camera, x, y)
        hits = self.job.geometry.cast(np.array([origin]), np.array([direction]))
        hit = {name: array[0] for name, array in hits.items()}
        if hit["object_id"] < 0:
            return None
        item, point = self.job.geometry.objects[hit["object_id"]], Vec3(*hit["point"].tolist())
        decimals = max(3 - math.floor(math.log10(hit["t"])), 0)
        details = {"Class": type(_unwrapped(item)).__name__, "Object id": str(hit["object_id"])}
        if hit["primitive"] > 0 or isinstance(_unwrapped(item), Mesh):
            details["Primitive"] = str(hit["primitive"])
        details["Point"] = " ".join(f"{number:z.{decimals}f}" for number in point)
        details["Distance"] = f"{hit['t']:.{decimals}f}"
        return point, {"name": item.name or f"Unnamed {details['Class']}", "details": details}


def _unwrapped(item: Hittable) -> Hittable:
    """Return what an instance, or a group of one, stands for."""
    while len(children := item._children()) == 1:
        item = children[0]
    return item


def _settings(scene: Scene, arguments: dict[str, Any]) -> Settings:
    """Return the scene's own settings, but for the rules for stopping, and at a size that a screen can show."""
    own = settings_for(scene, arguments)
    has_size = "size" in scene.settings | arguments or (scene.camera and scene.camera.native_image_size())
    width, height = own.size if has_size else _DEFAULT_SIZE
    shrink = max(math.sqrt(width * height / _MOST_PIXELS), 1.0)
    size = max(round(width / shrink), 1), max(round(height / shrink), 1)
    samples = max(scene.settings.get("samples") or 0, _FEWEST_SAMPLES)
    return dataclasses.replace(
        own, size=size, samples=samples, noise=0.0, time_limit=math.inf, device="cpu", passes=(), denoise=False
    )
