"""The memory layouts that the host fills and that traversal and intersection kernels read."""

import enum
from typing import Annotated, TypeAlias

import numpy as np

from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, Row, layout, pointer_to

LEAF_SIZE = 8
NODE_WORDS = 64
"""A BVH node has eight boxes, as low x, high x, low y, high y, low z, high z; then eight links: a node, or ~leaf."""

LINKS = 48
MAX_SAH_DEPTH = 18
"""Deeper nodes are split at the median, which bounds the depth at 18 + 28 / 3 whatever the geometry. A GPU's thread
can then traverse instances within the 1 KB of stack that the driver gives it by default."""

MAX_DEPTH = MAX_SAH_DEPTH + 10
STACK_SIZE = 7 * MAX_DEPTH + 16
PACK_WORDS = 80
"""A pack is a leaf of eight triangles: x, y and z of each vertex, then the faces' numbers."""

FACE_NUMBERS = 72

MISS = -1
LAST = 2**31 - 1
"""This placement comes after every real one, so that a cursor that has it is a plain `t_min`."""

_KERNELS = dict.fromkeys(("intersect", "contains", "nearest"), pointer_to())

PART = layout(**_KERNELS, rows=pointer_to(F32), start="i4", end="i4", placement="i4")
"""A part is a BVH's shapes of one form, or its instances. A leaf is `first << 3 | count - 1`, over all parts' rows."""

ENTRY = layout(first="i4", material="i4", owner="i4", flags="i4")
"""An entry describes one shape or mesh of a part. `first` is the number, in the part, of its row or face 0."""

VERTEX_COLORED = -2
"""This is the `material` of a mesh that has vertex colours and no material. Anything else without one has -1."""

HAS_UVS, CLOSED = 1, 2
_FOUR = np.dtype(("f4", 4))
_AFFINE = np.dtype(("f4", 12))
TURNING_TERMS = "sine", "versine", "linear_sine", "linear_versine"

SEGMENT = layout(constant=_AFFINE, linear=_AFFINE, angle="f4", unused=VECTOR, **dict.fromkeys(TURNING_TERMS, _AFFINE))
"""A segment of a `Motion` has its angle, and the first three rows of each of its terms."""

MOTION = layout(segments=pointer_to(SEGMENT), count="i4", depth="i4")
"""Nested motions lie side by side, the outermost first, and `depth` says how many there are."""

MESH = layout(
    vertices=pointer_to(VECTOR),
    faces=pointer_to(layout(a="i4", b="i4", c="i4", entry="i4")),
    normals=pointer_to(VECTOR),
    uvs=pointer_to(_FOUR),  # both sets
    tangents=pointer_to(_FOUR),
    colors=pointer_to(VECTOR),
    vertex_changes=pointer_to(VECTOR),  # by time 1, in a mesh that deforms
    normal_changes=pointer_to(VECTOR),
    alphas=pointer_to(F32),
)

DIPOLES = layout(vector_area=("f4", (3, 8)), center=("f4", (3, 8)), far=("f4", 8))
"""Each of a node's eight subtrees looks like a small flat patch to a point that is more than `far` from its centre."""

OPEN_MESH = layout(
    nodes=pointer_to(F32), packs=pointer_to(F32), dipoles=pointer_to(F32), low=VECTOR, high=VECTOR, first="i4"
)
"""A mesh that is a solid but is not closed has its own BVH, of faces that are oriented alike. `first` is an ENTRY's."""

UNSPLIT = layout(nodes=pointer_to(F32), packs=pointer_to(F32), open_meshes=pointer_to(OPEN_MESH), open_count="i4")
"""Point queries use these BVHs of meshes, which are not presplit, so that no face is counted twice."""

BVH = layout(
    **_KERNELS,
    nodes=pointer_to(F32),
    packs=pointer_to(F32),
    mesh=pointer_to(MESH),
    unsplit=pointer_to(UNSPLIT),
    entries=pointer_to(ENTRY),
    parts=pointer_to(PART),
    extra_leaves=pointer_to(I32),  # leaves outside the BVH: the unbounded ones, then the listed
    unbounded_count="i4",
    extra_count="i4",
    node_changes="i8",  # in a mesh that deforms, the words from a node or a pack to its change by time 1
    pack_changes="i8",
)


class StructureKind(enum.IntEnum):
    """What an acceleration structure is. On a CPU, all but OTHER have a method that traces many rays at once."""

    TRIANGLES = enum.auto()
    PARTS = enum.auto()
    """This is a BVH of shapes and instances."""
    CSG = enum.auto()
    OTHER = enum.auto()


INSTANCE = layout(
    target=pointer_to(BVH),
    position=VECTOR,
    to_local=MATRIX,
    placement="i4",
    row="i4",
    kind="i4",
    motion=pointer_to(MOTION),
)
"""An instance's `target` is a BVH, a CSG node, or a part and `row` one of its shapes. All begin with their kernels.
`kind` is the value of its `StructureKind`. `motion` is in the target's frame, and null if it is still."""

QUERY = layout(
    origin=VECTOR,
    direction=VECTOR,  # not normalised inside an instance, so that t means the same everywhere
    unit_direction=VECTOR,
    scale="f4",  # the length of `direction`
    base="i4",  # the first placement of the structure being traversed
    first="i4",  # the leaf being tested
    count="i4",
    any_hit="i4",
    t_min="f4",  # with the next two, the cursor: hits are ordered by (t, placement, primitive)
    after_placement="i4",
    after_primitive="i4",
    t="f4",  # with the next two, the closest hit so far
    placement="i4",
    primitive="i4",
    second_t="f4",  # as in RAY
    time="f4",
    faults=pointer_to(I32),
)
"""A query is one ray, or one point, on its way through nested structures. `intersect` kernels update its hit and
return whether the search is over; `contains` kernels test `origin`, and set `placement` and `primitive` if it is in."""

BvhRow: TypeAlias = Annotated[Row, BVH]
PartRow: TypeAlias = Annotated[Row, PART]
Query: TypeAlias = Annotated[Row, QUERY]

PLACEMENT = layout(
    kind="i4",
    flags="i4",
    rows=pointer_to(F32),  # for a mesh, its MESH
    entries=pointer_to(ENTRY),
    material="i4",
    owner="i4",
    position=VECTOR,
    to_local=MATRIX,
    to_world=MATRIX,
    local_origin=VECTOR,
    cap=_FOUR,  # the unit normal and the height of the plane that clipped it
    slack="f4",  # more error, from the frames of the CSG nodes that it is in, and from its motion
    motion=pointer_to(MOTION),  # as an INSTANCE has it
)
"""A placement is one part with its transform to the world. A hit is a placement and the number of a row or face."""

MOVED, OVERRIDES, ENTRY_PER_ROW, IN_CSG, INVERTED, CAP, SWEPT = 1, 2, 4, 8, 16, 32, 64
"""These are a placement's flags. A cap is SWEPT if its solid moves through its plane."""

SHAPE_EXTRAS = 4
"""After its fields, a shape's row has the greatest magnitude of its coordinates on each axis, and its number."""

RAY = layout(
    origin=VECTOR,
    direction=VECTOR,
    t="f4",  # t_max, then the hit's t. A ray whose t is negative is not traced
    placement="i4",
    primitive="i4",
    t_min="f4",
    after_placement="i4",
    after_primitive="i4",
    second_t="f4",  # of the second closest hit. It is known only as far as `just_past(t)`, and starts at infinity
    time="f4",  # written only in a scene that depends on it
)

SURFACE = layout(
    point=VECTOR,
    error="f4",  # a bound on the distance from `point` to the true surface, with that of a test for the next hit
    normal=VECTOR,  # outward
    shading=VECTOR,
    lift=VECTOR,  # from a flat face to the curved surface that its normals suggest
    uv=("f4", 2),
    uv2=("f4", 2),
    tangent=VECTOR,
    handedness="f4",
    local_point=VECTOR,
    color=VECTOR,
    alpha="f4",
    material="i4",
    primitive="i4",
    owner="i4",
    derivatives=("f4", 14),  # as a `Hit` has them
)

TRACED = layout(ray=RAY, surface=SURFACE)
"""These are the columns that tracing stages use. A caller's own may follow."""

HEADER = layout(count="i4", scratch=pointer_to(), goes_on="i4")
"""A queue of rays begins with this header. `scratch` is its thread's memory for stream traversal.

A stage that ends a loop over the queue sets `goes_on` if any ray needs another turn.
"""
