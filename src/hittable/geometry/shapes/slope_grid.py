"""Measures the Lipschitz constant of an implicit shape's function, on a grid that no promised feature can slip through.

Every ball whose diameter is 1/256 of the box's diagonal holds a point of the grid. However flat the function is
elsewhere, it must fall steeply between some two neighbours to change its sign there.
"""

import functools
import math
import weakref
from typing import Annotated, Any

import numpy as np

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.lanes import greatest, lane, lane_numbers, spread, where, width
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, Row, address_of, allocate, layout, pointer_to
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, invoke
from hittable.compiler.targets.kernels import Kernel, kernel
from hittable.compiler.targets.parameters import Array
from hittable.kernel import Vec3, clamp, length

_CELLS = 257
"""The box's diagonal is this many times a cell's. A prime keeps a pattern that fits the box out of step with it."""

_MOST_LANES = 16
_JOB = layout(
    row=pointer_to(F32),
    low=VECTOR,
    high=VECTOR,
    spacing="f4",
    cells=("i4", 3),
    pitch="i4",  # from one row of a plane of values to the next
    outside="f4",
    inside="f4",
    typical="f4",
)


def slopes_of(shape: Any, low: Vec3, high: Vec3) -> tuple[float, float, float]:
    """Return the steepest slope on the grid outside the solid, that inside it, and the mean slope at its surface.

    Only the edges and diagonals of cells are measured, so the gradient may be up to 1.24 times as steep.
    """
    batch = Batch.of([shape])
    run = kernel(batch.form.title, _measure, batch.form)
    return _measured(run, batch.rows().tobytes(), low, high, tuple(map(weakref.ref, batch.tables)))


@functools.lru_cache(maxsize=4096)
def _measured(run: Kernel, row: bytes, low: Vec3, high: Vec3, tables: object) -> tuple[float, float, float]:
    """Run the kernel. `tables` tells the cache apart two that have had the same address."""
    spacing, words = length(high - low) / (_CELLS * math.sqrt(3.0)), np.frombuffer(row, np.float32)
    cells = [math.ceil(side / spacing - 1e-6) or 1 for side in high - low]
    pitch = (cells[0] // _MOST_LANES + 1) * _MOST_LANES
    job = np.array([(address_of(words), low, high, spacing, cells, pitch, 0.0, 0.0, 0.0)], _JOB)
    run(job, allocate(2 * pitch * (cells[1] + 1), np.float32))
    return float(job["outside"][0]), float(job["inside"][0]), float(job["typical"][0])


def _measure(job: Annotated[Row, _JOB], planes: Annotated[Array, F32], form: Form) -> None:
    shape = unpack(form, job.row.words(word_count(form)))
    low, high, spacing, cells, pitch = job.low, job.high, job.spacing, job.cells, job.pitch
    outside = inside = total = count = spread(0.0, width())
    size = pitch * (cells.y + 1)
    for z in range(cells.z + 1):
        plane, last_plane = planes + (z & 1) * size, planes + (~z & 1) * size
        for y in range(cells.y + 1):
            for x in range(0, cells.x + 1, width()):
                point = clamp(low + spacing * Vec3(x + lane_numbers(width()), y, z), low, high)
                plane[y * pitch + x] = spread(invoke(shape, "distance_at", NUMBER, point), width())
        for y in range(cells.y if z else 0):
            for x in range(0, cells.x, width()):
                rise, least, most = _across_cells(last_plane + (y * pitch + x), plane + (y * pitch + x), pitch)
                is_cell = x + lane_numbers(width()) < cells.x
                outside = max(outside, where(is_cell & (most > 0.0), rise, 0.0))
                inside = max(inside, where(is_cell & (least <= 0.0), rise, 0.0))
                is_crossed = is_cell & (least <= 0.0) & (most > 0.0) & (rise < math.inf)
                total, count = total + where(is_crossed, rise, 0.0), count + where(is_crossed, 1.0, 0.0)
    job.outside, job.inside = greatest(outside) / spacing, greatest(inside) / spacing
    total, count = [sum([lane(x, k) for k in tuple(range(width()))]) for x in (total, count)]
    job.typical = total / max(count, 1.0) / spacing


def _across_cells(near: Pointer, far: Pointer, pitch: int) -> tuple[Any, Any, Any]:
    """Return the greatest rise in one spacing, and the least and greatest value, of a cell in each SIMD lane."""
    corners = [plane.vector(y + x, width()) for plane in (near, far) for y in (0, pitch) for x in (0, 1)]
    along_edges = max([abs(corners[k] - corners[0]) for k in (1, 2, 4)])
    along_diagonals = max([abs(corners[7 - k] - corners[k]) for k in (0, 1, 2, 3)])
    return max(along_edges, along_diagonals * 3.0**-0.5), min(corners), max(corners)
