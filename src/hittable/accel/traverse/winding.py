"""Point queries on a mesh that is not closed, by fast winding numbers (Barill and others, 2018)."""

import math
from typing import Any

from hittable.accel.intersect.triangles import accurate_cross, pack_at
from hittable.accel.layouts import DIPOLES, LINKS, STACK_SIZE
from hittable.accel.traverse.single_ray import node_at, vectors_at
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.lanes import bits, lane, lowest_bit, spread, where
from hittable.compiler.intrinsics.memory import Pointer, Row, local
from hittable.kernel import Vec3, dot, length


def winding_number(mesh: Row, point: Vec3) -> float:
    """Return an OPEN_MESH's winding number at a point. Near faces count exactly, and a far subtree as one dipole."""
    stack, top, angles = local(I32, STACK_SIZE), 1, spread(0.0, 8)
    stack[0] = 0
    while top:
        top -= 1
        link = stack[top]
        if link < 0:
            angles += _solid_angles(pack_at(mesh.packs, ~link), point)
            continue
        dipoles = (mesh.dipoles.cast(DIPOLES) + link).cast(F32)
        offset = vectors_at(dipoles, 24) - point
        distance = length(offset)
        inverse, far = 1.0 / distance, dipoles.vector(48, 8)
        angles += where(distance > far, dot(vectors_at(dipoles, 0), offset * inverse) * inverse * inverse, 0.0)
        near = bits((distance <= far) & (far > 0.0))
        while near:
            stack[top] = (node_at(mesh.nodes, link) + LINKS).cast(I32)[lowest_bit(near)]
            top, near = top + 1, near & near - 1
    total: float = sum([lane(angles, k) for k in range(8)])
    return total * (0.25 / math.pi)


def _solid_angles(pack: Pointer, point: Vec3) -> Any:
    """Return the signed solid angle of each triangle of a pack, by Van Oosterom and Strackee's formula."""
    corners = [vectors_at(pack, first) for first in (0, 24, 48)]
    inverses = [1.0 / length(corner - point) for corner in corners]
    a, b, c = [(corner - point) * inverse for corner, inverse in zip(corners, inverses, strict=True)]
    # The triple product of three nearly parallel directions would cancel; that with two edges is the same.
    volume = dot(a, accurate_cross(corners[1] - corners[0], corners[2] - corners[0])) * inverses[1] * inverses[2]
    angle = 2.0 * math.atan2(volume, dot(a + b, a + c))
    return where(math.isnan(angle), 0.0, angle)
