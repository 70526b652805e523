"""The caustic photon map: photons sorted by their cell, and the estimate of the radiance that they bring to a vertex.

A vertex looks up one cell, near it by a random offset, and takes one of its photons at random. That has a constant
cost, and since each cell serves many samples it adds little noise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.rays import times
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.lanes import i32, u32
from hittable.compiler.intrinsics.memory import VECTOR, allocate, layout, pointer_to
from hittable.kernel import dot
from hittable.kernel.basis import basis
from hittable.materials.lobes import BLACK
from hittable.runtime.queues import Item
from hittable.sampling import sobol
from hittable.wavefront import media
from hittable.wavefront.alpha import is_passed
from hittable.wavefront.caustics.photon_grid import GRID, Cell, at_time, cell_at, section_area, to_grid, wanted_size
from hittable.wavefront.specular_chain import SHARES, photon_share
from hittable.wavefront.stages.shadow_catcher import is_reference
from hittable.wavefront.vertex import Vertex
from hittable.wavefront.wave import Wave, is_nonzero

PHOTON = layout(
    point=VECTOR,
    key="i4",  # of its cell
    normal=VECTOR,
    bounces="i4",
    direction=VECTOR,  # back toward the light
    brightness="f4",  # as `photon_share` takes it
    irradiance=VECTOR,  # its flux over the area of its cell's face; in a volume, the fluence that it brings
    number="i4",  # in the order of emission
)
_CELL = layout(key="i4", first="i4", count="i4", unused="i4")

ROUND = layout(
    shares=SHARES,
    grid=GRID,
    photons=pointer_to(PHOTON),
    cells=pointer_to(_CELL),  # sorted by key, or null if there are no photons
    buckets=pointer_to(I32),  # the first cell whose key has these leading bits, or -1
    shift="i4",
)
"""What the samples of one round share."""

_NONE = -1
_FREE_PATHS = 4.0
"""Times the tolerance, the most free paths across a cell. A larger one would lose light through a solid's surface."""


def sorted_by_cell(photons: NDArray[Any], places: NDArray[np.intp]) -> tuple[dict[str, NDArray[Any]], int]:
    """Return the tables of a ROUND, and its shift, for the photons at some places of an array."""
    keys = photons["key"][places]
    order = np.argsort(keys.astype(np.int64) << 32 | photons["number"][places])  # as a GPU leaves them in any order
    keys, ordered = keys[order], allocate(len(places), PHOTON)
    whole = np.dtype((np.void, PHOTON.itemsize))  # which is copied at once, and not field by field
    np.take(photons.view(whole), places[order], out=ordered.view(whole), mode="clip")
    firsts = np.flatnonzero(np.diff(keys, prepend=_NONE))
    cells, bits = allocate(len(firsts) + 1, _CELL), len(firsts).bit_length() + 1
    cells["key"], cells["first"][:-1] = np.concatenate([keys[firsts], [2**31 - 1]]), firsts
    cells["count"][:-1] = np.diff(firsts, append=len(keys))
    leading, buckets = keys[firsts] >> (31 - bits), allocate(1 << bits, np.int32)
    starts = np.flatnonzero(np.diff(leading, prepend=_NONE))
    buckets[:] = _NONE
    buckets[leading[starts]] = starts
    return {"photons": ordered, "cells": cells, "buckets": buckets}, 31 - bits


def choose_photon(item: Item, wave: Wave) -> None:
    """Choose a photon in place of a vertex's light sample: `index` is its place, and `probability` its chance."""
    table, surface, light = wave.unit.round.cast(ROUND)[0], item.surface, item.light
    light.index = _NONE
    if table.cells.is_null():
        return
    grid, u = table.grid, wave.sampler(item).get_3d("photon")
    time, share = wave.time_of(item), 1.0 / grid.time_bins if wave.has_time else 1.0
    if wave.has_volumes and surface.normal == BLACK:
        index, count = _one_in(table, at_time(grid, volume_cell(table, item), time), u.z)
        light.index, light.probability = index, share / max(count, 1)
        return
    center, normal = to_grid(grid, surface.point), times(grid.rotation, surface.normal)
    (tangent, bitangent), spread = basis(normal), 0.7 * wanted_size(grid, center)
    point = center + spread * ((u.x - 0.5) * tangent + (u.y - 0.5) * bitangent)
    cell = cell_at(grid, point)
    index, count = _one_in(table, at_time(grid, cell, time), u.z)
    if index != _NONE:
        photon = table.photons[index]
        height = abs(dot(photon.point - surface.point, surface.normal))
        if height < 0.35 * cell.size * grid.unit and abs(dot(photon.normal, surface.normal)) > 0.5:
            light.index, light.probability = index, share * section_area(cell, point, normal) / count


def volume_cell(table: Any, item: Item) -> Cell:
    """Return the cell of a collision in a volume. Each volume has its own, and they are small beside its free path."""
    grid, largest = table.grid, _FREE_PATHS * table.shares.tolerance * item.surface.error
    cell = cell_at(grid, to_grid(grid, item.surface.point), largest / grid.unit)
    volume = sobol.mixed(u32(item.row + 1)) + u32(int(item.collision[0]))
    return cell._replace(key=cell.key ^ i32(sobol.mixed(volume) >> 1))


def _one_in(table: Any, cell: Cell, u: float) -> tuple[int, int]:
    """Return the place of one of a cell's photons, or _NONE, and how many it has."""
    number = table.buckets[cell.key >> table.shift]
    if number == _NONE:
        return _NONE, 0
    while table.cells[number].key < cell.key:
        number += 1
    found = table.cells[number]
    if found.key != cell.key or found.count == 0:
        return _NONE, 0
    return found.first + min(int(u * found.count), found.count - 1), found.count


def add_photon(vertex: Vertex, bounces: int) -> None:
    """Add the radiance of the photon that a vertex has chosen."""
    light, path, hit = vertex.item.light, vertex.path, vertex.hit
    if light.index == _NONE or is_reference(path) or is_passed(vertex) or vertex.is_black:
        return
    photon = vertex.wave.unit.round.cast(ROUND)[0].photons[light.index]
    value, pdf = vertex.evaluate_bsdf(photon.direction)
    cosine, transmits = dot(photon.direction, hit.geometric_normal), media.transmits(hit, photon.direction)
    cosine = 1.0 if vertex.material._is_volume else cosine
    if path.depth + photon.bounces < bounces and is_nonzero(value) and (cosine < 0.0) == transmits:
        weight = photon_share(photon.brightness, pdf) / (light.probability * max(abs(cosine), 0.01))
        radiance = path.throughput * value * photon.irradiance * weight
        if vertex.boundary is not None:
            radiance = media.leaving(radiance, path.media, vertex.boundary, transmits, 0.0)
        if vertex.check_finite(value, pdf):
            vertex.add_radiance(radiance)
