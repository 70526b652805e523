"""Majorant grids: bounds on a volume's density in each cell of its box, by which rays skip empty space.

A `Grid` gives exact bounds. Any other texture is sampled, so it may pass them, which costs noise but no bias.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.rays import times
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import spread, u32, where, width
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.targets.parameters import Matrix, Offset
from hittable.errors import InvalidValueError
from hittable.kernel import Vec3
from hittable.runtime.device import Device
from hittable.runtime.program import Stage
from hittable.sampling import sobol
from hittable.scene.volumes import FilledSolid
from hittable.textures.grid import Grid
from hittable.textures.voxels import ranges_in
from hittable.wavefront.volumes.density import Density, density_at, words_of

MOST_CELLS = 32
_SAMPLE_BITS = 2
"""A cell has two to this power of samples along each axis."""

_LEAST_COLLISIONS = 2.0
"""Where samples found nothing, a ray across the box still looks so many times."""

_COLLISION_COST = 2.0
"""The time that evaluating a density takes, over that of stepping to the next cell."""

_MOST_CHECKED = 64


class Majorants(NamedTuple):
    """The least and the greatest density in each of n by n by n cells."""

    low: NDArray[Any]
    high: NDArray[Any]


def majorants_of(filled: FilledSolid, density: Density, entry: Any, cells: int, device: Device) -> Majorants:
    """Bound a density, in at most so many cells along each axis. `entry` is its VOLUME."""
    texture, size = filled.volume.density, np.linalg.norm(filled.frame[:3, :3] * np.ptp(filled.box, axis=0), axis=0)
    edges = list(np.linspace(filled.box[0], filled.box[1], cells + 1).T)
    if isinstance(texture, Grid) and (exact := texture._ranges(edges)):
        return _cheapest(Majorants(exact[0], exact[1] * (1.0 + 2.0**-16)), size.mean())
    low, high = _sampled(filled, density, entry, cells, device)
    high = np.maximum(high + 0.25 * (high - low), _LEAST_COLLISIONS / size.max())
    return _cheapest(Majorants(low, np.maximum(high * (1.0 + 2.0**-10), low + 0.5 / size.max())), size.mean())


def _cheapest(finest: Majorants, length: float) -> Majorants:
    """Merge cells for as long as the steps that this saves outweigh the null collisions that it adds."""
    levels = [finest]
    while (half := len(levels[-1].low) // 2) > 0:
        low, high = (x.reshape(half, 2, half, 2, half, 2) for x in levels[-1])
        levels.append(Majorants(low.min(axis=(1, 3, 5)), high.max(axis=(1, 3, 5))))
    return min(levels, key=lambda level: len(level.low) + _COLLISION_COST * length * level.high.mean(dtype=np.float64))


def _sampled(filled: FilledSolid, density: Density, entry: Any, cells: int, device: Device) -> Majorants:
    bits, (low, high) = cells.bit_length() - 1 + _SAMPLE_BITS, filled.box
    values, spacing = allocate(2 << 3 * bits, np.float32), (high - low) / 2**bits
    place = Vec3(*entry["position"]), filled.frame[:3, :3], Vec3(*low), Vec3(*spacing)
    Stage(type(filled.volume.density).__name__, _measure, 0, density, entry["row"], bits, *place).run(device, values)
    least, most = values.reshape(2, *(1 << bits,) * 3)
    _check(filled, least, float(np.nanmax(most, initial=0.0)), spacing)
    starts = np.arange(cells) << _SAMPLE_BITS
    spans = [
        np.column_stack([(starts - 1).clip(0), starts + (1 << _SAMPLE_BITS)])
    ] * 3  # with their neighbours' nearest
    return Majorants(ranges_in(np.fmax(least, 0.0), spans)[0], ranges_in(np.fmax(most, 0.0), spans)[1])


def _check(filled: FilledSolid, least: NDArray[Any], peak: float, spacing: NDArray[np.float64]) -> None:
    """Refuse a density that is negative or NaN inside its solid. In the rest of its box it may be anything."""
    suspects = np.flatnonzero(~(least >= -1e-4 * peak))
    for number in suspects[np.linspace(0, len(suspects) - 1, min(len(suspects), _MOST_CHECKED)).astype(int)]:
        point = filled.box[0] + (np.array(np.unravel_index(number, least.shape)) + 0.5) * spacing
        corners = point + 0.5 * spacing * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
        if all(
            filled.keeps(x) and filled.solid._contains(x)
            for x in corners @ filled.frame[:3, :3].T + filled.frame[:3, 3]
        ):
            given, place = type(filled.volume.density).__name__, ", ".join(f"{x:.3g}" for x in point)
            found = f"{given} gives {least.flat[number]:.3g} near ({place})"
            raise InvalidValueError(f"Volume: density must be finite and at least 0, but {found}")


def _measure(
    out: Offset,
    density: Density,
    row: int,
    bits: int,
    position: Vec3,
    to_world: Matrix,
    low: Vec3,
    spacing: Vec3,
) -> None:
    """Write the least channel at each point of a jittered lattice, and then the greatest."""
    words, count, last = words_of(density, row), 1 << 3 * bits, (1 << bits) - 1

    def write(span: Span) -> None:
        k, hashed = span.index, sobol.mixed(u32(span.index))
        jitter = Vec3(*[float(int(hashed >> shift) & 1023) for shift in (2, 12, 22)]) * (1.0 / 1024.0)
        offset = (Vec3(float(k >> 2 * bits), float(k >> bits & last), float(k & last)) + jitter) * spacing
        value, is_finite = density_at(density, words, position + times(to_world, offset), low + offset, 0, False)
        out.cast(F32)[span.first] = spread(where(is_finite, min(value), math.nan), width())
        out.cast(F32)[count + span.first] = spread(where(is_finite, max(value), 0.0), width())

    each(0, count, write)
