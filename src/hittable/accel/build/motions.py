"""Setting acceleration structures in motion, and laying motions out for kernels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.structure import Arena, Structure
from hittable.accel.intersect.surfaces import ROUNDING
from hittable.accel.layouts import MOTION, SEGMENT, TURNING_TERMS
from hittable.compiler.intrinsics.memory import allocate
from hittable.geometry.motion import Motion, Motions
from hittable.geometry.transform import translation
from hittable.runtime.device import Device

_TERMS = "constant", "linear", *TURNING_TERMS


def moving_structure(arena: Arena, inner: Structure, motion: Motion) -> Structure:
    """Return a structure under a motion, which is in the frame that its origin is given in."""
    own, placements = motion.within(translation(inner.origin)), inner.placements.copy()
    matrices = placements["matrix"]
    inverses = np.linalg.inv(matrices)
    for k, terms in enumerate(inverses[:, None, None] @ motion.terms @ matrices[:, None, None]):
        placements["motion"][k] = arena.add_motion(Motion(terms, motion.angles), placements["motion"][k])
    if not arena.shutter:
        return dataclasses.replace(inner, placements=placements)
    finite = np.zeros(6) if (box := inner.placed_finite) is None else box - np.tile(inner.origin, 2)
    bounds, finite = own.swept(np.array([inner.bounds, finite]), arena.shutter)
    # Traversal and shading apply the motion in different ways, which round differently.
    placements["slack"] += 16.0 * ROUNDING * np.abs(finite).max() * np.abs(inverses[:, :3, :3]).max(axis=(1, 2))
    number = arena.add_motion(own, inner.motion)
    return dataclasses.replace(
        inner, placements=placements, bounds=bounds, nodes=None, motion=number, still=inner.still or inner
    )


def motion_addresses(arena: Arena, numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """Lay out the arena's motions with those numbers, and return the address of each, or null for NONE."""
    addresses, is_moving = np.zeros(len(numbers), np.uint64), (numbers >= 0) & (arena.shutter > 0)
    if is_moving.any():
        used, which = np.unique(numbers[is_moving], return_inverse=True)
        starts, tables = laid_out([arena.motions[number] for number in used], arena.device)
        addresses[is_moving] = starts[which]
        arena.memory += tables
    return addresses


def laid_out(nests: Sequence[Motions], device: Device) -> tuple[NDArray[np.uint64], list[NDArray[Any]]]:
    """Return the address of the first MOTION of each nest, and the arrays that those need."""
    motions = [motion for nest in nests for motion in nest]
    counts, depths = np.array([len(x.angles) for x in motions]), np.array([len(nest) for nest in nests])
    segments, records = allocate(counts.sum(), SEGMENT), allocate(len(motions), MOTION)
    terms = np.concatenate([x.terms for x in motions])[:, :, :3].reshape(-1, len(_TERMS), 12)
    segments["angle"] = np.concatenate([x.angles for x in motions])
    for k, name in enumerate(_TERMS):
        segments[name] = terms[:, k]
    records["segments"] = device.address_of(segments) + SEGMENT.itemsize * (np.cumsum(counts) - counts)
    records["count"], records["depth"] = counts, np.repeat(depths, depths)
    starts = device.address_of(records) + MOTION.itemsize * (np.cumsum(depths) - depths)
    return starts.astype(np.uint64), [segments, records]
