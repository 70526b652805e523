"""Optical flow: how far what each pixel shows moves on the image, from time 0 to time 1."""

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.moving_camera import MovingCamera
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.cameras.panorama_camera import PanoramaCamera
from hittable.cameras.projection import Projection

_SKY = 1e100
"""A miss shows a point this far along its ray, so that only a turn or a change of lens moves it."""


class Flow:
    """Finds the flow in a camera's image of one size. `world_moves` is whether anything else moves."""

    def __init__(self, camera: BaseCamera, size: tuple[int, int], world_moves: bool) -> None:
        self._size, self._end = size, camera.end if isinstance(camera, MovingCamera) else camera
        self._is_still = self._end is camera
        self._project = Projection(self._end, size[0] / size[1]) if world_moves or not self._is_still else None

    def of(self, first: int, directions: Floats, points: Floats, moved: Floats) -> NDArray[np.float32]:
        """Return the columns and rows that consecutive pixels move by, from pixel number `first` on.

        points: what they show, or NaN for a miss.
        moved: how far those go by time 1.
        """
        (width, height), result = self._size, np.zeros((len(points), 2), np.float32)
        if self._project is None:
            return result
        later = points + moved
        if self._is_still:
            still = np.flatnonzero((moved[:, 0] == 0) & (moved[:, 1] == 0) & (moved[:, 2] == 0))
        else:
            still = np.flatnonzero(np.isnan(points[:, 0]))
            later[still] = sky = directions.take(still, axis=0) * _SKY
            if not isinstance(self._end, OrthographicCamera):  # which shows no part of the sky in any one place
                still = still[(sky[:, 0] == 0) & (sky[:, 1] == 0) & (sky[:, 2] == 0)]  # the lens sees nothing there
        x, y = self._project(later)
        numbers = np.arange(first, first + len(points), dtype=np.int32)
        rows = numbers // width
        across = x * width - 0.5 - (numbers - rows * width)
        if isinstance(self._end, PanoramaCamera):
            across = (across + 0.5 * width) % width - 0.5 * width
        with np.errstate(over="ignore"):  # as the sky does in an orthographic camera
            result[:, 0], result[:, 1] = across, y * height - 0.5 - rows
        result[still] = 0.0
        return result
