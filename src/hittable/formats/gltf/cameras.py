"""glTF's cameras, which look along their node's -Z with +Y up."""

import math

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.formats.gltf.entries import Entry
from hittable.geometry.transform import Matrix


def camera_at(camera: Entry, matrix: Matrix) -> BaseCamera:
    _, up, backward, position = matrix[:3].T
    look_at = position - backward / np.linalg.norm(backward)
    kind = camera.choice("type", ("perspective", "orthographic"))
    with camera.blamed():
        if kind == "perspective":
            return Camera(position, look_at, up / np.linalg.norm(up), math.degrees(camera.child(kind).number("yfov")))
        return OrthographicCamera(
            position, look_at, up / np.linalg.norm(up), 2 * abs(camera.child(kind).number("ymag"))
        )
