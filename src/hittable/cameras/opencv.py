"""A camera as the numbers that OpenCV takes."""

from typing import Any

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.calibrated_camera import CalibratedCamera
from hittable.cameras.camera import Camera
from hittable.cameras.moving_camera import still


def calibration_of(camera: BaseCamera, size: tuple[int, int]) -> dict[str, Any]:
    """Return the fields of the `CalibratedCamera` that takes the same image at time 0, or nothing if none does."""
    camera, (width, height) = still(camera), size
    if isinstance(camera, Camera) and type(camera).ray_through is Camera.ray_through:
        focal = 0.5 * height / camera._half_height
        K = [(focal, 0, 0.5 * (width - 1)), (0, focal, 0.5 * (height - 1)), (0, 0, 1)]
        camera = CalibratedCamera.looking_at(K, size, camera.position, camera.look_at, camera.up)
    if not isinstance(camera, CalibratedCamera) or type(camera).ray_through is not CalibratedCamera.ray_through:
        return {}
    across, down = width / camera.size[0], height / camera.size[1]
    scaling = np.array([(across, 0, 0.5 * (across - 1)), (0, down, 0.5 * (down - 1)), (0, 0, 1)])
    return {
        "K": (scaling @ camera.K.array).tolist(),
        "world_to_camera": camera.world_to_camera.array.tolist(),
        "distortion": camera._coefficients() or [0.0] * 4,
        "model": camera.model,
    }
