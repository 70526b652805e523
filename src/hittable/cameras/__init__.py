"""Cameras, which turn a position on the image into a ray."""

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.moving_camera import MovingCamera

BaseCamera._moving_class = MovingCamera
