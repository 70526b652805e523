"""The environment as unshadowed ambient light: first-order spherical harmonics of its irradiance."""

import math
from typing import Any

import numpy as np

from hittable.accel.rays import transposed_times
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import spread, width
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.parameters import Matrix, Offset, Struct
from hittable.kernel import Vec3
from hittable.runtime.device import Device
from hittable.runtime.program import Stage
from hittable.sampling import sobol
from hittable.wavefront.lights.environment import EnvironmentLight, sample_background

_SAMPLES = 4096


class AmbientLight(Struct):
    """Irradiance / pi as a mean, and its slope along x, y and z. It is exact for a plain colour and for the sky."""

    mean: Vec3
    slope: Matrix

    @classmethod
    def of(cls, environment: EnvironmentLight, device: Device) -> "AmbientLight":
        columns = np.empty((6, _SAMPLES), np.float32)
        Stage(environment.title, _write_samples, 0, environment).run(device, columns)
        directions, values = np.split(np.nan_to_num(columns, posinf=0, neginf=0).astype(np.float64), 2)
        return cls(Vec3(*values.mean(axis=1) / (2 * math.tau)), directions @ values.T / (_SAMPLES * math.tau))


def ambient_at(ambient: AmbientLight, normal: Vec3) -> Any:
    return ambient.mean + transposed_times(ambient.slope, normal)


def _write_samples(out: Offset, environment: EnvironmentLight) -> None:
    """Write six columns: sampled directions, and their radiance over their pdf."""

    def write(span: Span) -> None:
        background, u = environment.background[0], sobol.lattice(span.index, _SAMPLES)
        direction, pdf = sample_background(background, u)
        value = invoke(background, "radiance", TRIPLE, direction) * (1.0 / pdf)
        for column, number in enumerate((*transposed_times(environment.to_local, direction), *value)):
            out.cast(F32)[column * _SAMPLES + span.first] = spread(number, width())

    each(0, _SAMPLES, write)
