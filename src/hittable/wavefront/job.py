"""What a stage is told about the scene, and about its own part in it."""

import numpy as np

from hittable.accel.layouts import PLACEMENT
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, layout, pointer_to

MATERIAL = layout(shader="i4", start="i4", step="i4", unused="i4")
"""Its words begin at `start` plus `step` times the primitive."""

SOURCE = layout(kind="i4", placement="i4", row="i4", unused="i4")
"""A lamp, which is one emitting shape or face; or a light, with `row` its first word."""

LIGHT_BOUNDS = layout(center=VECTOR, radius_squared="f4", lean=VECTOR, power="f4")
"""Some sources. `lean` is the mean of the directions that they face, and `power` the intensity of a flat one."""

AREA_LIGHT_KEY = layout(placement="i4", row="i4", source="i4", unused="i4")

JOB = layout(
    placements=pointer_to(PLACEMENT),
    faults=pointer_to(I32),
    materials=pointer_to(MATERIAL),  # the default, and then the world's
    material_words=pointer_to(F32),
    sources=pointer_to(SOURCE),  # the leaves of the light tree, and then the distant lights
    clusters=pointer_to(LIGHT_BOUNDS),  # the tree: the children of k are 2k and 2k + 1
    lamp_keys=pointer_to(AREA_LIGHT_KEY),  # sorted
    lamp_count="i4",
    tree_depth="i4",
    leaf_count="i4",
    distant_count="i4",
    width="i4",
    height="i4",
    seed=("u4", 2),
    bounces="i4",
    clamp="f4",
    ao_distance="f4",
    to_background=MATRIX,
    ambient=np.dtype(("f4", (3, 3))),  # how irradiance / pi grows along x, y and z
    mean_ambient=VECTOR,
    first_shader="i4",
    end_shader="i4",
    kind="i4",
    source="i4",
    rows=pointer_to(F32),  # of the stage's camera, background or lights
    count="i4",
    shift=VECTOR,  # from the world's frame to that of the stage's class
)
