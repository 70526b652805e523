"""The viewer's scene, which is built once and rendered from any camera pose."""

import dataclasses
import math
from typing import Any

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.subject import Subject
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.kernel import Vec3
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings, settings_for
from hittable.scene.scene import Scene
from hittable.viewer.camera_controller import CameraController, ray_at
from hittable.viewer.messages import Arguments, Display, Surface
from hittable.viewer.pose import Pose, length_text
from hittable.viewer.worker.camera_text import as_python, as_xml
from hittable.viewer.worker.framing import fitted, home_view
from hittable.viewer.worker.render_command import render_command

_DEFAULT_SIZE = 960, 720
_MOST_PIXELS = 1920 * 1200
_FEWEST_SAMPLES = 1024


class InteractiveScene:
    """The viewer's render job, with its camera controls. What a pass needs is compiled when it is first shown."""

    def __init__(
        self, scene: Scene, settings: dict[str, Any], is_framed: bool, arguments: Arguments | None = None
    ) -> None:
        self._own, self._arguments = settings_for(scene, settings), arguments
        if "size" not in scene.settings | settings and not (scene.camera and scene.camera.native_image_size()):
            self._own = dataclasses.replace(self._own, size=_DEFAULT_SIZE)
        self.job = job = RenderJob().update(scene, _for_a_screen(self._own, scene))
        is_automatic, (width, height) = is_framed or scene.camera is None, job.settings.size
        camera, self._subject = job.scene.camera, Subject.of(scene)
        home = home_view(
            camera, width / height, scene.up, self._subject, is_automatic, lambda *rays: job.geometry.cast(*rays)["t"]
        )
        self.controller = CameraController(camera, home)

    def fitted(self, pose: Pose) -> Pose:
        return fitted(self.controller.home, pose, self._subject)

    def code(self, camera: BaseCamera, pose: Pose, layer: str, display: Display) -> dict[str, str | None]:
        """Return the texts that reproduce a view, and the name of the class that its camera stands in for."""
        controller, command = self.controller, None
        is_own = camera is controller.camera
        camera = controller.rounded(camera, pose) if is_own else camera
        if self._arguments:
            command = render_command(self._arguments, None if is_own else camera, self._own, layer, display)
        replaced = None if is_own or type(camera) is type(controller.still) else type(controller.still).__name__
        return {"command": command, "xml": as_xml(camera), "python": as_python(camera), "standsInFor": replaced}

    def surface_at(self, camera: BaseCamera, x: float, y: float) -> Surface | None:
        """Return what a place in the image shows."""
        origin, direction = ray_at(camera, x, y, self.controller.home.aspect)
        hits = self.job.geometry.cast(np.array([origin]), np.array([direction]))
        hit = {name: array[0] for name, array in hits.items()}
        if hit["object_id"] < 0:
            return None
        item, point = self.job.geometry.objects[hit["object_id"]], Vec3(*hit["point"].tolist())
        details = {"Class": type(_unwrapped(item)).__name__, "Object id": str(hit["object_id"])}
        if hit["primitive"] > 0 or isinstance(_unwrapped(item), Mesh):
            details["Primitive"] = str(hit["primitive"])
        details["Point"] = " ".join(length_text(number, hit["t"]) for number in point)
        return Surface(point, item.name or f"Unnamed {details['Class']}", details)


def _unwrapped(item: Hittable) -> Hittable:
    """Return what an instance, or a group of one, stands for."""
    while len(children := item._children()) == 1:
        item = children[0]
    return item


def _for_a_screen(own: Settings, scene: Scene) -> Settings:
    """Return the scene's own settings, but for the rules for stopping, and at a size that a screen can show."""
    width, height = own.size
    shrink = max(math.sqrt(width * height / _MOST_PIXELS), 1.0)
    size = max(round(width / shrink), 1), max(round(height / shrink), 1)
    samples = max(scene.settings.get("samples") or 0, _FEWEST_SAMPLES)
    return dataclasses.replace(
        own, size=size, samples=samples, noise=0.0, time_limit=math.inf, device="cpu", passes=(), denoise=False
    )
