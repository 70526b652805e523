"""Colour maps, as a texture and for arrays."""

import functools
import math
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.errors import InvalidValueError
from hittable.fields.color import srgb
from hittable.fields.convert import argument, convert, numbers
from hittable.fields.derived import derived
from hittable.fields.field import Field
from hittable.fields.kinds import FINITE, NOT_NEGATIVE, Kind, ReadBy, Scalar
from hittable.fields.plugin import ensure
from hittable.fields.table import Table
from hittable.fields.wording import brief, near_miss
from hittable.kernel import Hit, Vec3, clamp, lerp
from hittable.textures.texture import Texture

_LEVELS = 256
_DEFAULT = "viridis"


def _palette_of(colors: Any) -> Table:
    """Convert a colour map to rows of linear colours, which are evenly spaced."""
    if isinstance(colors, str):
        return _named(colors)
    rows: Any = None
    with suppress(InvalidValueError, TypeError):
        if callable(colors):
            rows = srgb(colors(np.linspace(0.0, 1.0, _LEVELS)))
        else:
            rows = np.array([argument("", "", Kind.COLOR, color, NOT_NEGATIVE) for color in colors])
    if np.shape(rows)[1:] != (3,) or len(rows) < 2:
        raise InvalidValueError(f"must be a colour map, its name, or two or more colours, not {brief(colors)}")
    return Table(rows)


@functools.lru_cache(64)
def _named(name: str) -> Table:
    import cmap  # slow to import

    catalog, stem = cmap.Catalog(), name.removesuffix("_r")
    try:
        forward = _palette_of(cmap.Colormap(catalog.resolve(stem)))
    except KeyError:
        hint = near_miss(stem, catalog.short_keys())
        raise InvalidValueError(f"must be the name of a colour map, not {brief(name)}{hint}") from None
    return forward if stem == name else Table(forward.array[::-1])


_COLORS = Field("colors", Kind.TABLE, read=_palette_of)


class ColorMap(Texture):
    """A texture's numbers as colours.

    values: the texture, such as a `Grid`.
    colors: the name of one of Matplotlib's maps or of the others that cmap has, with "_r" to reverse it; a colour map
        object; or a list of evenly spaced colours. None is "viridis".
    low, high: the numbers that get the first and the last colour. So do all beyond them.
    """

    values: Scalar
    colors: Annotated[Table | None, ReadBy(_palette_of)] = None
    low: Annotated[float, FINITE] = 0.0
    high: Annotated[float, FINITE] = 1.0

    def __post_init__(self) -> None:
        ensure(self.low != self.high, "low and high must differ")

    @derived
    def _palette(self) -> Table:
        return _named(_DEFAULT) if self.colors is None else self.colors

    def value_at(self, hit: Hit) -> Vec3:
        place = clamp((self.values - self.low) / (self.high - self.low)) * (len(self._palette) - 1)
        row = math.floor(place)
        before, after = [Vec3(*[self._palette[k, channel] for channel in (0, 1, 2)]) for k in (row, row + 1)]
        return lerp(before, after, place - row)


def color_map(
    values: ArrayLike, colors: Any = _DEFAULT, low: float | None = None, high: float | None = None
) -> NDArray[np.float32]:
    """Linear colours for an array of numbers, with a new last axis of three. They suit `color=`, and NaN stays NaN.

    So does what a masked array hides.

    colors: as for `ColorMap`.
    low, high: the numbers that get the first and the last colour. None is the least or the greatest that is finite.
    """
    palette = convert("color_map", _COLORS, colors).array
    try:
        given = np.where(np.ma.getmask(values), np.nan, numbers(values, "an array of numbers").astype(np.float64))
    except InvalidValueError as error:
        raise InvalidValueError(f"color_map: values {error}") from None
    finite = given[np.isfinite(given)] if np.isfinite(given).any() else np.zeros(1)
    low, high = (
        x if x is None else argument("color_map", name, Kind.FLOAT, x) for name, x in (("low", low), ("high", high))
    )
    first = finite.min(initial=math.inf if high is None else high) if low is None else low
    last = finite.max(initial=first) if high is None else high
    shares = (given - first) / (last - first) if last != first else np.heaviside(given - first, high is not None)
    stops = np.linspace(0.0, 1.0, len(palette))
    return np.stack([np.interp(shares, stops, channel) for channel in palette.T], axis=-1, dtype=np.float32)
