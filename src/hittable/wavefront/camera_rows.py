"""A camera as the rows that the stage of camera rays reads."""

from typing import Annotated, Any

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.motions import laid_out
from hittable.accel.intersect.motion import moved_ray, unmoved_ray
from hittable.accel.layouts import MOTION
from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.moving_camera import MovingCamera
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.parameters import Array, HostOnly, Struct
from hittable.geometry.transform import translation
from hittable.kernel import Ray, Vec3, unit
from hittable.wavefront.object_rows import ObjectRows

_RAY = Ray(TRIPLE, TRIPLE)


class CameraRows(Struct):
    """The camera at time 0. If it moves, `end` is the one at time 1, and `motion` leads from one pose to the other."""

    start: ObjectRows
    end: ObjectRows | None = None
    motion: Annotated[Array, MOTION] = None
    memory: HostOnly[Any] = None

    @classmethod
    def of(cls, camera: BaseCamera, aspect: float, accelerator: Accelerator) -> "CameraRows":
        if not isinstance(camera, MovingCamera):
            return cls(_rows(camera, accelerator))
        if not accelerator.shutter:
            return cls(_rows(camera.start, accelerator))
        motion = camera._motion(aspect).within(translation(accelerator.origin))
        (address,), memory = laid_out([[motion]], accelerator.device)
        return cls(_rows(camera.start, accelerator), _rows(camera.end, accelerator), address, memory)


def _rows(camera: BaseCamera, accelerator: Accelerator) -> ObjectRows:
    moved = camera.rigidly_moved(translation(-accelerator.origin)) if np.any(accelerator.origin) else None
    return ObjectRows.of([moved or camera], accelerator, are_moved=moved is not None)


def camera_ray(cameras: CameraRows, camera: Any, time: float, *place: Any) -> Ray:
    """Return the ray in the accelerator's frame, whose direction may have any length. `camera` is the row of `start`.

    place: the arguments of `ray_through`.
    """
    origin, direction = invoke(camera, "ray_through", _RAY, *place)
    origin -= cameras.start.shift
    if cameras.end is None or direction == Vec3(0.0, 0.0, 0.0):
        return Ray(origin, direction)
    last = invoke(cameras.end[0], "ray_through", _RAY, *place)
    if last.direction == Vec3(0.0, 0.0, 0.0):
        return last  # type: ignore[no-any-return]
    # What still differs once the motion is undone is the change in the lens.
    last = Ray(*unmoved_ray(cameras.motion, 1.0, last.origin - cameras.end.shift, unit(last.direction)))
    origin, direction = [a + time * (b - a) for a, b in zip((origin, unit(direction)), last, strict=True)]
    return Ray(*moved_ray(cameras.motion[0], time, origin, direction))
