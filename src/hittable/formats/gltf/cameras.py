"""glTF's cameras, which look along their node's -Z with +Y up."""

import math

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.errors import InvalidValueError
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.import_log import ImportLog
from hittable.geometry.transform import Matrix


def camera_at(camera: JsonObject, matrix: Matrix, log: ImportLog) -> BaseCamera | None:
    """Convert a camera. Returns None for a degenerate one, which is no reason to refuse the model."""
    _, up, backward, position = matrix[:3].T
    pose = position, position - backward / np.linalg.norm(backward), up / np.linalg.norm(up)
    kind = camera.choice("type", ("perspective", "orthographic"))
    try:
        if kind == "perspective":
            return Camera(*pose, math.degrees(camera.child(kind).number("yfov")))
        return OrthographicCamera(*pose, 2 * abs(camera.child(kind).number("ymag")))
    except InvalidValueError as error:
        log.add("cameras with no view are skipped", f"{camera.place} ({error})")
        return None
