"""The tables of a scene's volumes, and the state of a ray's segment while it is tracked through them."""

from typing import Annotated, Any

import numpy as np

from hittable.accel.layouts import MOTION, RAY, SURFACE
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, layout, pointer_to
from hittable.compiler.targets.parameters import Array, Struct

NONE = -1
ANY_MEDIUM = -2.0

VOLUME = layout(
    group="i4",  # of its material, or NONE
    material="i4",
    row="i4",  # its material's words begin here, plus `step` times the primitive
    step="i4",
    medium="f4",  # the `medium_number` of the rays that it acts on, or ANY_MEDIUM
    position=VECTOR,  # of the low corner of its box, in the accelerator's frame
    to_local=MATRIX,
    motion=pointer_to(MOTION),  # of its textures, about that corner, or null
    low=VECTOR,  # that corner in its textures' coordinates
    cell_scale=VECTOR,  # cells of its majorant grid to a unit of those
    cells="i4",  # along each axis
    first_cell="i4",
    first_plane="i4",
    plane_count="i4",
    free_path="f4",  # the mean where it is densest
)
"""One filled solid, one scattering medium of `MEDIA`, or the fog."""

CELL = np.dtype(("f4", 2))
"""A cell of a majorant grid has the least and the greatest density that is expected in it."""

PLANE = np.dtype(("f4", 4))
"""A clipping plane keeps the points whose product with it is not positive."""

MOST_OPEN = 8
"""The most different volumes that a ray may have entered and not left."""

SEGMENT = layout(
    ray=RAY,  # which finds the boundaries of filled solids, and waits while its t is negative
    surface=SURFACE,
    length="f4",  # up to the nearest collision so far
    medium="f4",
    key="u4",
    order="u4",
    channel="i4",  # the colour by whose density distances are sampled
    is_done="i4",
    weight=VECTOR,  # the contribution over that channel's pdf
    pdf_ratios=VECTOR,  # each channel's pdf over that channel's
    weighted_until="f4",  # how far from the origin those two may depend on the volumes
    collision=layout(volume="i4", primitive="i4", count="f4"),
    interval=layout(volume="i4", primitive="i4", count="f4", start="f4", end="f4", group="i4"),
    crossed="i4",  # boundaries, by which each interval has its own random numbers
    overflow=layout(count="i4", t="f4"),
    open=("f4", 4 * MOST_OPEN),  # for each: its number, its primitive, how many of its solids, and since what t
)
"""The part of a ray before its first surface. `interval` is a stretch of it that lies in `count` solids of a volume."""


class VolumeTable(Struct):
    """A scene's volumes. The first is the fog, and the next are the scattering media, by their numbers.

    absorptions: the solid's own in each of those media.
    by_material: the volume of each material number in the accelerator of filled solids.
    most_open: 0 if there are no filled solids.
    has_motion: whether any volume's textures move.
    """

    entries: Annotated[Array, VOLUME]
    cells: Annotated[Array, CELL]
    planes: Annotated[Array, PLANE]
    absorptions: Annotated[Array, VECTOR]
    by_material: Annotated[Array, I32]
    most_open: Any
    has_media: bool
    most_planes: int
    has_motion: bool
