"""The grid that photons are counted in. Its cells are cubes of an octree, about two pixels wide wherever they lie.

Each round turns and scales the grid at random, so that no cell's edges show, and shrinks it a little, so that the
image converges (Knaus and Zwicker, 2011).

A photon's time is part of its cell's key.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.rays import times
from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.pixel_rays import PixelRays
from hittable.compiler.intrinsics.lanes import bits_as_float, bits_as_int, i32, u32, where
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, layout
from hittable.kernel import Vec3, dot, length
from hittable.sampling import sobol

GRID = layout(
    eye=VECTOR,
    unit="f4",
    rotation=MATRIX,
    axis=VECTOR,
    size="f4",
    size_slope="f4",
    radius="f4",
    radius_slope="f4",
    coarsening="f4",
    time_bins="f4",  # into which the shutter is cut, where rays have a time
    bins_per_time="f4",
)
"""The grid's frame has its zero at the `eye`, and `unit` is its unit of length. The rest is a `View`, in that frame."""

_PIXELS = 2.5
"""The largest that a cell may be. The smallest is half of that."""

_TIME_BINS = 24
"""A caustic that moves is only as sharp in time as this. The bins shrink as the cells do."""

_COARSENING = 0.03
"""How quickly cells grow with their distance from what the camera sees."""


class View(NamedTuple):
    """The cone that a camera sees, in the accelerator's frame. It has a `radius`, and its pixels a `size`, at the eye.

    The slopes say how these grow with distance.
    """

    eye: NDArray[np.float64]
    axis: NDArray[np.float64]
    size: float
    size_slope: float
    radius: float
    radius_slope: float

    @classmethod
    def of(cls, camera: BaseCamera, size: tuple[int, int], origin: NDArray[np.float64]) -> "View":
        width, height = size
        finer, middle = PixelRays(camera, (2 * width + 1, 2 * height + 1)), height * (2 * width + 1) + width
        rays = np.nan_to_num([np.vstack(finer.between(k, k + 1)) for k in (middle, middle + 1, middle + 2 * width + 1)])
        step, turn = np.linalg.norm(rays[1:] - rays[0], axis=2).sum(axis=0)
        half = math.hypot(width, height) / 2
        slope = math.tan(turn * half) if turn * half < 1.3 else math.inf
        return cls(rays[0, 0] - origin, rays[0, 1], step, turn if step or turn else 1e-3, step * half, slope)

    def importance(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """Return how much the light at some points matters to the image: 1 in view, and quickly less outside it."""
        if self.radius_slope == math.inf:
            return np.ones(len(points))
        offsets = points - self.eye
        along = offsets @ self.axis
        outside = np.linalg.norm(offsets - along[:, None] * self.axis, axis=1) - self.radius - self.radius_slope * along
        radii = self.radius + self.radius_slope * np.linalg.norm(offsets, axis=1)
        return np.square(1.0 / (1.0 + 4.0 * np.maximum(outside, 0.0) / radii))  # type: ignore[no-any-return]


def random_grid(
    view: View, scale: float, shrinking: float, shutter: float, random: np.random.Generator
) -> NDArray[Any]:
    """Return a GRID whose cells are `shrinking` times their first size. `scale` is any length in the scene."""
    rotation, unit = np.linalg.qr(random.normal(size=(3, 3)))[0], scale * 2.0 ** random.random()
    size, slope = (_PIXELS * shrinking * x for x in (view.size / unit, view.size_slope))
    is_cone = view.radius_slope < math.inf
    bounds = view.radius / unit, view.radius_slope if is_cone else 0.0, _COARSENING * shrinking * is_cone
    # `cell_at` needs the wanted size to change by less than half of any step.
    bins = round(_TIME_BINS / shrinking) if shutter else 1
    in_time = bins, bins / max(shutter, 1e-30)
    return np.array((view.eye, unit, rotation, rotation @ view.axis, size, min(slope, 0.25), *bounds, *in_time), GRID)


class Cell(NamedTuple):
    """A cell, in the grid's frame. `key` is a hash of it, with 31 bits."""

    center: Vec3
    size: float
    key: int


def to_grid(grid: Any, point: Vec3) -> Vec3:
    return times(grid.rotation, (point - grid.eye) * (1.0 / grid.unit))


def wanted_size(grid: Any, point: Vec3) -> Any:
    along = dot(point, grid.axis)
    outside = max(length(point - along * grid.axis) - grid.radius - grid.radius_slope * along, 0.0)
    return max(grid.size + grid.size_slope * length(point) + grid.coarsening * outside, 1e-30)


def cell_at(grid: Any, point: Vec3, largest: float | None = None) -> Cell:
    """Return the largest cube around a point that is no larger than is wanted at the cube's centre, or `largest`."""
    power = bits_as_float(bits_as_int(wanted_size(grid, point)) & 0x7F800000)
    size = 0.5 * power
    for candidate in (power, 2.0 * power):
        size = where(candidate <= wanted_size(grid, _center(point, candidate)), candidate, size)
    if largest is not None:
        size = min(size, bits_as_float(bits_as_int(largest) & 0x7F800000))
    center, key = _center(point, size), u32(bits_as_int(size))
    for coordinate in center:
        key = sobol.mixed(key + u32(bits_as_int(coordinate)))
    return Cell(center, size, i32(key >> 1))


def at_time(grid: Any, cell: Cell, time: float | None) -> Cell:
    """Return the part of a cell that holds the photons of about one time, if rays have one."""
    if time is None:
        return cell
    number = int(min(time * grid.bins_per_time, grid.time_bins - 1.0))
    return cell._replace(key=cell.key ^ i32(sobol.mixed(u32(number)) >> 1))


def _center(point: Vec3, size: float) -> Vec3:
    return Vec3(*[x // 1.0 + 0.5 for x in point * (1.0 / size)]) * size


def section_area(cell: Cell, point: Vec3, normal: Vec3) -> Any:
    """Return the area that a plane cuts from a cell, as a share of a face's."""
    a, b, c = [max(abs(x), 0.02) for x in normal]
    # How far the plane lies from the nearest corner.
    depth = 0.5 * (a + b + c) - abs(dot(point - cell.center, normal)) / cell.size
    corners = ((0.0, 1.0), (a, -1.0), (b, -1.0), (c, -1.0), (a + b, 1.0), (b + c, 1.0), (a + c, 1.0))
    return max(sum([sign * max(depth - x, 0.0) ** 2 for x, sign in corners]) / (2.0 * a * b * c), 0.03)
