"""The rays through the centres of a camera's pixels, in float64."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.frame import LENS_CENTER
from hittable.compiler.codegen.dtypes import F64
from hittable.compiler.intrinsics import lanes
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, layout, pointer_to
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, from_float64
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.kernels import kernel
from hittable.fields.plugin import Plugin
from hittable.kernel import Ray, Vec3, unit

_DOUBLES = pointer_to(np.dtype(("f8", 3)))
_JOB = layout(
    numbers=pointer_to(F64), origins=_DOUBLES, directions=_DOUBLES, width="i4", height="i4", start="i4", count="i4"
)
_RAY = Ray(TRIPLE, TRIPLE)


class PixelRays:
    """Generates a camera's rays for an image of one size, with `ray_through` compiled."""

    def __init__(self, camera: Plugin, size: tuple[int, int]) -> None:
        self._batch, self._size = Batch.of([camera]), size
        self._numbers = np.array(self._batch.numbers[0], np.float64)
        self._run = kernel(self._batch.form.title, _write, self._batch.form, real=F64)

    def between(self, start: int, end: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Returns the origins and directions for pixels `start` to `end`, counted by rows from the top left."""
        origins, directions = np.empty((end - start, 3)), np.empty((end - start, 3))
        addresses = map(address_of, (self._numbers, origins, directions))
        self._run(np.array([(*addresses, *self._size, start, end - start)], _JOB))
        return origins, directions


def _write(job: Annotated[Row, _JOB], _: Pointer, form: Form) -> None:
    camera, width, height = from_float64(form, job.numbers.__getitem__), job.width, job.height
    for first in range(0, job.count, lanes.width()):
        row, column = divmod(job.start + min(first + lanes.lane_numbers(lanes.width()), job.count - 1), width)
        place = (column + 0.5) / width, (row + 0.5) / height
        origin, direction = invoke(camera, "ray_through", _RAY, *place, width / height, LENS_CENTER)
        direction = direction if direction == Vec3(0.0, 0.0, 0.0) else unit(direction)
        for k in range(lanes.width()):
            if first + k < job.count:
                job.origins[first + k], job.directions[first + k] = lanes.lane((origin, direction), k)
