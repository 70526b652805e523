"""The image-based environment light."""

import math
from typing import Annotated, NamedTuple

from hittable.fields.derived import derived
from hittable.fields.kinds import FINITE, NOT_NEGATIVE, ReadBy
from hittable.fields.table import Table
from hittable.kernel import Vec3, lerp
from hittable.kernel.sampling import on_circle
from hittable.lights.background import Background
from hittable.lights.environment_map import EnvironmentMap, PiecewiseConstant

_MIN_SINE = 1e-7


class _Cell(NamedTuple):
    """A position in the map: a cell, by its top left corner, and the fractions down and across it."""

    row: int
    column: int
    down: float
    across: float


class Environment(Background):
    """A latitude-longitude image all round the scene, with its top straight up.

    Its middle lies toward +Z, its edges meet toward -Z, and +X is a quarter of the way from its left edge.

    file: a path, usually .hdr or .exr, the bytes of a file, or an array. Floats are radiance, and 8 or 16 bits sRGB.
        Negative and NaN values count as 0.
    rotation: degrees about the vertical, anticlockwise from above.
    intensity: multiplies its radiance.

    It reads what a `Bitmap` does, within the same limits, and is laid out as Mitsuba's `envmap` is. An infinite value
    counts as the largest finite one. The image is blended bilinearly, across the seam and over the poles, and is
    importance sampled in proportion to that blend.

    It takes about 24 bytes a pixel. Another of the same unchanged file shares those tables, so turning it from frame to
    frame costs nothing.
    """

    file: Annotated[EnvironmentMap, ReadBy(EnvironmentMap.of)]
    rotation: Annotated[float, FINITE] = 0.0
    intensity: Annotated[float, NOT_NEGATIVE] = 1.0

    @derived
    def _turns(self) -> float:
        return self.rotation / 360.0 % 1.0

    @derived
    def _marginal(self) -> PiecewiseConstant:
        return self.file.marginal

    @derived
    def _conditional(self) -> PiecewiseConstant:
        return self.file.conditional

    @derived
    def _sines(self) -> Table:
        return self.file.sines

    def radiance(self, direction: Vec3) -> Vec3:
        cell, _ = self._cell_at(direction)
        return Vec3(self._bilerp(cell, 0), self._bilerp(cell, 1), self._bilerp(cell, 2)) * self.intensity

    def pdf(self, direction: Vec3) -> float:
        cell, sine = self._cell_at(direction)
        return self._per_solid_angle(self._bilerp(cell, 3), cell.row, sine)

    def sample(self, u: Vec3) -> tuple[Vec3, float]:
        row, down = self._marginal.sample(0, u.x)
        column, across = self._conditional.sample(row, u.y)
        # Following the blend within the cell keeps radiance / pdf level across a sun a few texels wide.
        top_left, top_right, bottom_left, bottom_right = self._corners(row, column, 3)
        across = _sample_linear(top_left + bottom_left, top_right + bottom_right, across)
        top, bottom = lerp(top_left, top_right, across), lerp(bottom_left, bottom_right, across)
        down = _sample_linear(top, bottom, down)

        height, width = self.file.shape[0] - 2, self.file.shape[1]
        start, end = _edges(row, height)
        polar = (start + (end - start) * down) * (math.pi / height)
        sine = max(math.sin(polar), _MIN_SINE)
        z, x = on_circle(sine, (column + 0.5 + across) / width - self._turns)
        return Vec3(x, math.cos(polar), -z), self._per_solid_angle(lerp(top, bottom, down), row, sine)

    def _cell_at(self, direction: Vec3) -> tuple[_Cell, float]:
        """Returns the position in the map that a direction falls on, and the sine of its angle from the pole."""
        height, width = self.file.shape[0] - 2, self.file.shape[1]
        sine = math.sqrt(direction.x * direction.x + direction.z * direction.z)
        x = (math.atan2(direction.x, -direction.z) * (1.0 / math.tau) + self._turns) % 1.0 * width - 0.5
        y = min(math.atan2(sine, direction.y) * (1.0 / math.pi), 1.0) * height
        row, column = int(y + 0.5), math.floor(x)
        start, end = _edges(row, height)
        down = min(max((y - start) / (end - start), 0.0), 1.0)
        return _Cell(row, width - 1 if column < 0 else column, down, x - column), max(sine, _MIN_SINE)

    def _corners(self, row: int, column: int, channel: int) -> list[float]:
        right = column + 1 if column + 1 < self.file.shape[1] else 0
        return [self.file[i, j, channel] for i in (row, row + 1) for j in (column, right)]

    def _bilerp(self, cell: _Cell, channel: int) -> float:
        a, b, c, d = self._corners(cell.row, cell.column, channel)
        return lerp(lerp(a, b, cell.across), lerp(c, d, cell.across), cell.down)

    def _per_solid_angle(self, density: float, row: int, sine: float) -> float:
        middle: float = self._sines[row]
        return density * middle / sine


def _edges(row: int, height: int) -> tuple[float, float]:
    """Where a row of cells starts and ends, in texels from the top."""
    return max(row - 0.5, 0.0), min(row + 0.5, float(height))


def _sample_linear(first: float, last: float, u: float) -> float:
    """Samples a number from 0 to 1 with a density that runs linearly from `first` to `last`."""
    a = first / (first + last)
    return min(u / max(a + math.sqrt(lerp(a * a, (1.0 - a) * (1.0 - a), u)), 1e-20), 1.0)
