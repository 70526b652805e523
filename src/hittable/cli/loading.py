"""Loading a file, with its camera and lighting as the flags ask."""

import dataclasses
from pathlib import Path
from typing import Any

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.cameras.subject import Subject
from hittable.cli.scene_overrides import SceneOverrides
from hittable.errors import InvalidValueError
from hittable.formats.load import load
from hittable.lights.studio import Studio
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene


def load_with_overrides(file: Path, overrides: SceneOverrides, settings: dict[str, Any]) -> Scene:
    """Load a scene and apply the flags' overrides."""
    scene = load(
        file, define=overrides.define, time=overrides.time, animation=overrides.animation, variant=overrides.variant
    )
    apply_overrides(file, scene, overrides)
    if overrides.view is not None:
        scene.camera = automatic_camera(Subject.of(scene), scene, overrides, settings)
    return scene


def apply_overrides(file: Path, scene: Scene, overrides: SceneOverrides) -> Scene:
    """Change a scene's lighting and camera. One that the flags want framed is left with no camera."""
    scene.up = overrides.up or scene.up
    if overrides.lighting == "studio":
        scene.background, scene.lights = Studio(), ()
    elif overrides.lighting == "file" and (scene.background is None or scene._has_default_lighting):
        scene.background = 0.0
    if isinstance(overrides.camera, int):
        if overrides.camera >= (count := len(scene._cameras)):
            has = "no camera" if count == 0 else "only camera 0" if count == 1 else f"cameras 0 to {count - 1}"
            raise InvalidValueError(f"{file}: --camera {overrides.camera} is out of range: the file has {has}")
        scene.camera = scene._cameras[overrides.camera]
    elif overrides.camera == "auto" or overrides.view is not None:
        scene.camera = None
    elif overrides.camera is not None:
        scene.camera = _parsed_camera(overrides.camera)
    return scene


def _parsed_camera(text: str) -> BaseCamera | None:
    from hittable.formats.xml.document import parse_document  # a model does without these
    from hittable.formats.xml.names import element_classes
    from hittable.formats.xml.scene import scene_of

    element = parse_document(text.encode(errors="replace"), Path("--camera"))
    if not issubclass(element_classes().get(element.tag, object), BaseCamera):
        raise element.error(f"<{element.tag}> is not a camera; hittable list shows those that there are")
    return scene_of(dataclasses.replace(element, tag="hittable", attributes={}, children=[element])).camera


def automatic_camera(subject: Subject, scene: Scene, overrides: SceneOverrides, settings: dict[str, Any]) -> Camera:
    """Frame a subject from the flags' view, for a scene's image."""
    width, height = Settings(**scene.settings | settings).size
    view: dict[str, Any] = dict(zip(("azimuth", "elevation"), overrides.view or (), strict=False))
    return Camera.framing(subject, up=scene.up, aspect=width / height, **view)
