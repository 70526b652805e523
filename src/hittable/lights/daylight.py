"""The clear sky, with its sun."""

import math
import warnings
from typing import Annotated, Self

import numpy as np

from hittable.errors import HittableWarning
from hittable.fields.color import LUMINANCE
from hittable.fields.derived import derived
from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NOT_NEGATIVE, Color, Limits, Vector
from hittable.fields.plugin import ensure
from hittable.fields.table import Table
from hittable.kernel import Vec3, dot
from hittable.kernel.basis import basis
from hittable.kernel.cone import around, versine_between, versine_of
from hittable.kernel.sampling import ALMOST_ONE, on_circle
from hittable.lights.background import TO_LOCAL, Background
from hittable.lights.environment_map import PiecewiseConstant, piecewise_constant
from hittable.lights.hosek_wilkie.model import SkyChannel, sky_channels, sun_irradiance

SMALLEST_SUN = 0.05
"""In degrees. float32 directions are too coarse for `_MARGIN` to hold round a smaller disc."""

_MARGIN = 1.004
"""The sampled cone is wider than the disc, so that rounding never gives the sun's radiance with the sky's pdf."""

_ROWS, _COLUMNS = 64, 32
"""The cells that the sky is sampled by. They are of equal area, in rows from the nadir up."""

_SKY_WEIGHT = 0.1
"""The sky gets fewer light samples than its share of the power, since sampling the BSDF finds it too."""

_BLACK = Vec3(0.0, 0.0, 0.0)


class Daylight(Background):
    """A clear sky with its sun, by Hosek and Wilkie's model. It is black once the sun is below the horizon.

    direction: the way that the sun's light travels, in the scene's coordinates. None is from above the front left.
    turbidity: the haze, from 1 to 10: 2 is a very clear day, 3 a clear one and 6 a warm and humid one.
    albedo: the ground's colour, which also brightens the sky.
    ground: whether a matte ground, lit by the sun and the sky, lies below the horizon. If not, that half is black.
    sky_intensity, sun_intensity: multiply their radiance.
    sun_angle: the sun's diameter in degrees. A larger one gives the same light, with softer shadows.
    zenith: the direction of the top of the sky. None is the scene's `up`.

    A high sun gives an irradiance of about 1.3, so a white floor shows as about 0.5. The sun is an evenly bright disc.
    The model has no twilight, and a sun below the horizon gives a warning. Where the model gives a low sun a negative
    blue, this has 0.

    The sky is from "An Analytic Model for Full Spectral Sky-Dome Radiance" (2012), and the sun from "Adding a
    Solar-Radiance Function to the Hosek-Wilkie Skylight Model" (2013). Their figures are in the RGB form and the units
    that Mitsuba distributes, under their BSD licence.
    """

    direction: Vector | None = None
    turbidity: Annotated[float, Limits(1.0, 10.0)] = 3.0
    albedo: Annotated[Color, FRACTION, KEYWORD_ONLY] = Vec3(0.3, 0.3, 0.3)
    ground: Annotated[bool, KEYWORD_ONLY] = True
    sky_intensity: Annotated[float, NOT_NEGATIVE, KEYWORD_ONLY] = 1.0
    sun_intensity: Annotated[float, NOT_NEGATIVE, KEYWORD_ONLY] = 1.0
    sun_angle: Annotated[float, Limits(SMALLEST_SUN, 179.0), KEYWORD_ONLY] = 0.5358
    zenith: Annotated[Vector | None, KEYWORD_ONLY] = None

    def __post_init__(self) -> None:
        ensure(self.direction is None or any(self.direction), "direction cannot be zero")
        ensure(self.zenith is None or any(self.zenith), "zenith cannot be zero")

    def _in_scene(self, up: str) -> Self:
        given = {"direction": self.direction, "zenith": self.zenith}
        turned = {name: TO_LOCAL[up] @ vector for name, vector in given.items() if vector is not None}
        local = self if up == "y" else self._replace(**turned)
        if local._elevation < 0.0 and (self.sky_intensity or self.sun_intensity):
            message = "Daylight is black, since its sun is below the horizon; direction is the way that light travels"
            warnings.warn(message, HittableWarning, stacklevel=1)
        return local

    @derived
    def _sun(self) -> Vec3:
        direction = self.direction or Vec3(0.4, -0.7, -0.6)
        return direction / -math.hypot(*direction)

    @derived
    def _axes(self) -> tuple[Vec3, Vec3, Vec3]:
        """Two level directions, and the zenith."""
        zenith = self.zenith or Vec3(0.0, 1.0, 0.0)
        return *basis(zenith := zenith / math.hypot(*zenith)), zenith

    @derived
    def _elevation(self) -> float:
        x, y, z = (dot(self._sun, axis) for axis in self._axes)
        return math.atan2(z, math.hypot(x, y))

    @derived
    def _channels(self) -> tuple[SkyChannel, ...]:
        factor = self.sky_intensity * (self._elevation >= 0.0)
        channels = sky_channels(max(self._elevation, 0.0), self.turbidity, self.albedo)
        return tuple(channel._replace(scale=channel.scale * factor) for channel in channels)

    @derived
    def _sun_irradiance(self) -> Vec3:
        return sun_irradiance(self._elevation, self.turbidity) * (self.sun_intensity * (self._elevation >= 0.0))

    @derived
    def _disc(self) -> tuple[float, Vec3]:
        """The sun's 1 - cosine at its rim, and its radiance."""
        rim = versine_of(self.sun_angle)
        return rim, self._sun_irradiance / (math.tau * rim)

    @derived
    def _sky_cells(self) -> Table:
        """The sky's radiance in the middle of each cell above the horizon."""
        heights = ((np.arange(_ROWS // 2) + 0.5) / (_ROWS // 2)).tolist()
        turns = [(column + 0.5) / _COLUMNS for column in range(_COLUMNS)]
        return Table([[self._sky(self._toward(height, turn), height) for turn in turns] for height in heights])

    @derived
    def _ground(self) -> Vec3:
        rows = self._sky_cells.array.mean(axis=1, dtype=float)
        from_sky = Vec3(*np.average(rows, axis=0, weights=np.arange(len(rows)) + 0.5).tolist())
        from_sun = self._sun_irradiance * (math.sin(self._elevation) / math.pi)
        return self.albedo * (from_sky + from_sun) if self.ground else _BLACK

    @derived
    def _cell_pdfs(self) -> Table:
        sky = self._sky_cells.array.astype(float) @ LUMINANCE
        cells = np.vstack([np.full_like(sky, dot(self._ground, Vec3(*LUMINANCE))), sky])
        cells += 0.01 * cells.mean() or 1.0  # so that no direction has a pdf of 0
        return Table(cells / (cells.mean() * 2.0 * math.tau))

    @derived
    def _distributions(self) -> tuple[PiecewiseConstant, PiecewiseConstant]:
        """That of the rows, and that of the cells within each."""
        cells = self._cell_pdfs.array
        return piecewise_constant(cells.sum(axis=1)[None]), piecewise_constant(cells)

    @derived
    def _p_sun(self) -> float:
        sun = dot(self._sun_irradiance, Vec3(*LUMINANCE))
        sky = float((self._sky_cells.array.astype(float) @ LUMINANCE).mean()) * math.tau
        return min(sun / (sun + _SKY_WEIGHT * sky), 63 / 64) if sun else 0.0

    def radiance(self, direction: Vec3) -> Vec3:
        height, (rim, sun) = dot(direction, self._axes[2]), self._disc
        if height < 0.0:
            return self._ground
        return self._sky(direction, height) + (sun if versine_between(direction, self._sun) <= rim else _BLACK)

    def sample(self, u: Vec3) -> tuple[Vec3, float]:
        # Choosing by u.x keeps the samples of each part stratified.
        if u.x < self._p_sun:
            direction = around(self._sun, _MARGIN * self._disc[0] * (u.x / self._p_sun), u.y)
        else:
            rows, columns = self._distributions
            row, rise = rows.sample(0, min((u.x - self._p_sun) / (1.0 - self._p_sun), ALMOST_ONE))
            column, across = columns.sample(row, u.y)
            direction = self._toward((row + rise) * (2.0 / _ROWS) - 1.0, (column + across) * (1.0 / _COLUMNS))
        return direction, self.pdf(direction)

    def pdf(self, direction: Vec3) -> float:
        x, y, height = [dot(direction, axis) for axis in self._axes]
        row, column = int((height + 1.0) * (_ROWS / 2)), int(math.atan2(y, x) * (1.0 / math.tau) % 1.0 * _COLUMNS)
        cone = _MARGIN * self._disc[0]
        of_sun = 1.0 / (math.tau * cone) if versine_between(direction, self._sun) <= cone else 0.0
        pdf: float = (1.0 - self._p_sun) * self._cell_pdfs[row, column] + self._p_sun * of_sun
        return pdf

    def _sky(self, direction: Vec3, height: float) -> Vec3:
        versine = min(versine_between(direction, self._sun), 2.0)
        gamma = 2.0 * math.asin(math.sqrt(0.5 * versine))
        return Vec3(*[channel.radiance(height, 1.0 - versine, gamma) for channel in self._channels])

    def _toward(self, height: float, turns: float) -> Vec3:
        x, y = on_circle(math.sqrt(max(1.0 - height * height, 0.0)), turns)
        return x * self._axes[0] + y * self._axes[1] + height * self._axes[2]
