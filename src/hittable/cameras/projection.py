"""Projecting many points for optical flow, which is compiled where NumPy would take many steps."""

from typing import Annotated, Any

import numpy as np

from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.calibrated_camera import CalibratedCamera
from hittable.compiler.codegen.dtypes import F64
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, layout, pointer_to
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, from_float64
from hittable.compiler.targets.kernels import kernel
from hittable.errors import InvalidValueError
from hittable.fields.methods import provides

_JOB = layout(
    numbers=pointer_to(F64), points=pointer_to(np.dtype(("f8", 3))), x=pointer_to(F64), y=pointer_to(F64), count="i4"
)


class Projection:
    """Gives what a camera's `project_to_ndc` does, but NaN beyond where a calibrated lens folds back."""

    def __init__(self, camera: BaseCamera, aspect: float) -> None:
        self._camera: Any = camera
        self._aspect, self._run, cls = aspect, None, type(camera)
        if not provides(cls, "project_to_ndc"):
            raise InvalidValueError(f"the pass 'flow' needs {cls.__name__} to define its own project_to_ndc")
        if cls.project_to_ndc is CalibratedCamera.project_to_ndc:  # type: ignore[attr-defined]
            self._batch = Batch.of([camera])
            self._numbers = np.array(self._batch.numbers[0], np.float64)
            self._run = kernel(self._batch.form.title, _project, self._batch.form, real=F64)

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """Project a contiguous array of shape (n, 3)."""
        if self._run is None:
            with np.errstate(all="ignore"):
                return self._camera.project_to_ndc(points, self._aspect)  # type: ignore[no-any-return]
        x, y = np.empty((2, len(points)))
        self._run(np.array([(*map(address_of, (self._numbers, points, x, y)), len(points))], _JOB))
        return x, y


def _project(job: Annotated[Row, _JOB], _: Pointer, form: Form) -> None:
    camera = from_float64(form, job.numbers.__getitem__)
    for k in range(job.count):
        job.x[k], job.y[k] = camera._projected(job.points[k], camera._fold)
