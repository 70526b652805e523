"""The frames of a turntable animation."""

import copy
from collections.abc import Iterator

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.camera import Camera
from hittable.cameras.pixel_rays import PixelRays
from hittable.cameras.subject import Subject
from hittable.errors import InvalidValueError
from hittable.geometry.support import BOX_DIRECTIONS, bounds_from, support_of
from hittable.geometry.transform import rotation, translation
from hittable.kernel import length
from hittable.lights.studio import Studio
from hittable.scene.scene import Scene, background_of
from hittable.wavefront.material_groups import SceneMaterials

_MOST_FITTED = 24
"""The most views that the framing is tried from. Its margin covers those in between."""


def all_round_framing(scene: Scene, count: int, aspect: float, view: tuple[float, float] = (35.0, 25.0)) -> Camera:
    """Return the automatic camera, drawn back until the world fits in each of `count` frames."""
    azimuths = view[0] + np.linspace(0, 360, min(count, _MOST_FITTED), endpoint=False)
    objects, shadows = scene._framed_leaves()
    subject = Subject([*objects, *shadows])
    subject.center = Subject(objects).center  # or they would swing from side to side
    cameras = [Camera.framing(subject, azimuth, view[1], scene.up, aspect=aspect) for azimuth in azimuths]
    first, distances = cameras[0], [length(each.position - each.look_at) for each in cameras]
    return first._replace(position=first.look_at + (first.position - first.look_at) * (max(distances) / distances[0]))


def turntable(scene: Scene, camera: BaseCamera, count: int, threads: int | None) -> Iterator[Scene]:
    """Yield scenes whose camera circles anticlockwise. A studio's lights go with it, to light each side alike."""
    up = np.identity(3)[1 if scene.up == "y" else 2]
    pivot, background = _pivot(scene, camera, up), scene.background
    if background is None:
        groups = SceneMaterials(Accelerator(scene.world, threads)).groups
        background = background_of(scene, any(group.is_emissive for group in groups))
    for degrees in np.linspace(0, 360, count, endpoint=False).tolist():
        frame = copy.copy(scene)
        frame.camera = camera.rigidly_moved(translation(pivot) @ rotation(up, degrees) @ translation(-pivot))
        if frame.camera is None:
            raise InvalidValueError(f"a turntable cannot move a {type(camera).__name__}, which has no Point field")
        if isinstance(background, Studio):
            frame.background = background._replace(rotation=background.rotation + degrees)
        yield frame


def _pivot(scene: Scene, camera: BaseCamera, up: Floats) -> Floats:
    """Return what the camera looks at. Many files give only a direction, and then the world gives the distance."""
    low, high = map(np.array, bounds_from(support_of(scene._framed_leaves()[0], BOX_DIRECTIONS, finite_only=True)))
    middle = (low + high) / 2 if (low <= high).all() else np.zeros(3)
    if (look_at := getattr(camera, "look_at", None)) is not None:
        target: Floats = np.array(look_at)
        if (low > high).any() or ((low <= target) & (target <= high))[up == 0].all():
            return target
    origin, direction = (array[0] for array in PixelRays(camera, (1, 1)).between(0, 1))
    level = direction * (1 - up)
    along = (middle - origin) @ level
    pivot: Floats = origin + level * (along / (level @ level)) if along > 0 and level @ level > 1e-6 else middle
    return pivot
