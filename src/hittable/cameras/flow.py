"""Optical flow: how far what each pixel shows moves on the image, from time 0 to time 1."""

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.moving_camera import MovingCamera
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.cameras.panorama_camera import PanoramaCamera
from hittable.errors import InvalidValueError
from hittable.fields.methods import provides

_SKY = 1e100
"""A miss shows a point this far along its ray, so that only a turn or a change of lens moves it."""


def require_projection(camera: BaseCamera) -> None:
    cls = type(camera.end if isinstance(camera, MovingCamera) else camera)
    if not provides(cls, "project_to_ndc"):
        raise InvalidValueError(f"the pass 'flow' needs {cls.__name__} to define its own project_to_ndc")


def flow(
    camera: BaseCamera, size: tuple[int, int], first: int, directions: Floats, points: Floats, moved: Floats
) -> NDArray[np.float32]:
    """Return the columns and rows that consecutive pixels move by, from pixel number `first` on.

    points: what they show, or NaN for a miss.
    moved: how far those go by time 1.
    """
    (width, height), end = size, camera.end if isinstance(camera, MovingCamera) else camera
    later, is_miss = points + moved, np.isnan(points[:, 0])
    if end is camera:
        is_still = (moved[:, 0] == 0) & (moved[:, 1] == 0) & (moved[:, 2] == 0)
        if is_still.all():
            return np.zeros((len(points), 2), np.float32)
    else:
        misses = np.flatnonzero(is_miss)
        later[misses], is_still = directions[misses] * _SKY, is_miss
        if not isinstance(end, OrthographicCamera):  # which shows no part of the sky in any one place
            is_still[misses] = ~directions[misses].any(axis=1)
    with np.errstate(all="ignore"):
        x, y = end._seen_at(later, width / height)
    rows, columns = np.divmod(np.arange(first, first + len(points), dtype=np.int32), width)
    result = np.empty((len(points), 2), np.float32)
    across = x * width - (columns + 0.5)
    result[:, 0] = (across + 0.5 * width) % width - 0.5 * width if isinstance(end, PanoramaCamera) else across
    result[:, 1] = y * height - (rows + 0.5)
    result[is_still] = 0.0
    return result
