"""The kernels that compute the bounds of a mesh's faces, and pack the faces eight to a leaf."""

import math
from typing import Annotated

from hittable.accel.build.binned_sah import BOX
from hittable.accel.build.bvh import BOX_PADDING, NUMBER_MARK
from hittable.accel.intersect.triangles import pack_at
from hittable.accel.layouts import FACE_NUMBERS, MESH
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.lanes import bits_as_float, lane, lane_numbers, where
from hittable.compiler.intrinsics.memory import Pointer, Row, layout, pointer_to
from hittable.kernel import Vec3, cross

CHUNK = layout(
    mesh=pointer_to(MESH),
    area_ratio=pointer_to(F32),
    leaves=pointer_to(I32),
    order=pointer_to(I32),
    start="i4",
    end="i4",
)


def write_boxes(chunk: Annotated[Row, CHUNK], out: Pointer) -> None:
    mesh = chunk.mesh[0]
    for number in range(chunk.start, chunk.end):
        face = mesh.faces[number]
        a, b, c = [(mesh.vertices + corner).cast(F32).vector(0, 4) for corner in (face.a, face.b, face.c)]
        low, high = min(a, b, c), max(a, b, c)
        size = max(-low, high)
        padding = BOX_PADDING * max(lane(size, 0), lane(size, 1), lane(size, 2))
        box, is_axis = (out.cast(BOX) + number).cast(F32), lane_numbers(4) < 3
        box[0] = where(is_axis, low - padding, bits_as_float(number | NUMBER_MARK))
        box[4] = where(is_axis, -high - padding, 0.0)
        sides, (edge, other) = high - low, [Vec3(*[lane(x - a, k) for k in range(3)]) for x in (b, c)]
        area = sum([lane(sides, k) * lane(sides, (k + 1) % 3) for k in range(3)])
        chunk.area_ratio[number] = area / sum(abs(cross(edge, other)))


def write_packs(chunk: Annotated[Row, CHUNK], out: Pointer) -> None:
    mesh = chunk.mesh[0]
    for number in range(chunk.start, chunk.end):
        leaf, pack = chunk.leaves[number], pack_at(out, number)
        used = lane_numbers(8) <= leaf & 7
        numbers = chunk.order[(leaf >> 3) + where(used, lane_numbers(8), 0)]
        face = mesh.faces[numbers]
        for k, corner in enumerate((face.a, face.b, face.c)):
            for axis, coordinates in enumerate(mesh.vertices[corner]):
                pack[24 * k + 8 * axis] = where(used, coordinates, math.nan)
        pack.cast(I32)[FACE_NUMBERS] = numbers
